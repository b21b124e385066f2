"""A league of UCI chess engines, with an opening book. Which settings does nobody beat?

    apt install stockfish; pip install chess
    python examples/chess_engines.py

It writes every game to results/games.pgn. `selfplay league examples/chess_engines.py --within 0.05`
holds the same league, and has the games in the column `pgn` of results/battles.csv.
"""

import random
import shutil
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import chess
import chess.engine
import chess.pgn

import selfplay as sp

STOCKFISH = shutil.which("stockfish") or "/usr/games/stockfish"
RANDOM_PLIES = 2  # after the book: at a fixed number of nodes, an opening has only one game
MOST_PLIES = 200  # and then it is a draw


@dataclass
class Engine:
    name: str
    path: str  # of any UCI engine. If that file is rebuilt, this entrant plays again
    nodes: int  # for each move
    options: dict = field(default_factory=dict)


entrants = {
    engine.name: engine
    for engine in [
        Engine("200 nodes", STOCKFISH, 200),
        Engine("800 nodes", STOCKFISH, 800),
        Engine("3,200 nodes", STOCKFISH, 3200),
        Engine("2,400 nodes, small hash", STOCKFISH, 2400, {"Hash": 1}),
    ]
}


def read_book(path):
    with open(path) as book:
        games = list(iter(lambda: chess.pgn.read_game(book), None))
    return {game.headers["Opening"]: list(game.mainline_moves()) for game in games}


contexts = read_book(Path(__file__).with_name("openings.pgn"))


@contextmanager
def load(engine):
    """Each worker starts an engine once, and the league closes it."""
    with chess.engine.SimpleEngine.popen_uci(engine.path, setpgrp=True) as process:
        process.configure(engine.options)
        yield engine, process


def play(white, black, seed, context):
    board, rng, game = chess.Board(), random.Random(seed), chess.pgn.Game()
    for move in context:
        board.push(move)
    for _ in range(RANDOM_PLIES):
        board.push(rng.choice(quiet_moves(board)))
    while not is_over(board):
        engine, process = white if board.turn == chess.WHITE else black
        # A new `game` clears the engine's hash table, so that no game depends on the one before.
        board.push(process.play(board, chess.engine.Limit(nodes=engine.nodes), game=game).move)

    result = board.result() if board.is_checkmate() else "1/2-1/2"
    game.add_line(board.move_stack)
    game.headers.update(White=white[0].name, Black=black[0].name, Round=str(seed), Result=result)
    return {"1-0": 1, "1/2-1/2": 0.5, "0-1": 0}[result], {"plies": board.ply(), "pgn": str(game)}


def quiet_moves(board):
    """Those to a square that the opponent does not attack, so that few openings are lost."""
    moves = list(board.legal_moves)
    return [m for m in moves if not board.is_attacked_by(not board.turn, m.to_square)] or moves


def is_over(board):
    drawn = board.is_repetition() or board.is_fifty_moves() or board.ply() >= MOST_PLIES
    return drawn or board.is_game_over()


if __name__ == "__main__":
    league = sp.league(entrants, play, load=load, contexts=contexts, within=0.05)
    Path("results/games.pgn").write_text("\n\n".join(league.log["pgn"]) + "\n")
    print(league)
