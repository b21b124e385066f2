"""Is a new setting of Stockfish better than the old one? The exit code is 0 only if it is.

    apt install stockfish; pip install chess
    python examples/chess_gate.py && echo promoted

The same gate as a command, for two of that file's entrants:

    selfplay compare examples/chess_engines.py "800 nodes" "200 nodes" --elo 0,50
"""

import sys

from chess_engines import STOCKFISH, Engine, contexts, load, play

import selfplay as sp

new = Engine("new", STOCKFISH, nodes=600)
old = Engine("old", STOCKFISH, nodes=400)

if __name__ == "__main__":
    gate = sp.compare(new, old, play, load=load, contexts=contexts, elo=(0, 50))
    print(gate)
    sys.exit(0 if gate.verdict == "better" else 3)
