"""The tags of chess games in Portable Game Notation."""

import re

from selfplay.common.errors import InputError

_TOKEN = re.compile(
    r"""
    \[\s*(?P<tag>\w+)\s*"(?:(?P<escaped>(?:[^"\\\n]|\\.)*)|(?P<raw>.*?))"\s*\]  # or unescaped
    | (?P<comment>\{[^}]*\}?) | ;.* | ^%.*
    | (?P<moves>[^\s{;](?:[^\[{;%]+|\{[^}\n]*\})*+)
    """,
    re.MULTILINE | re.VERBOSE,
)
_ENDING = re.compile(r"(?:1-0|0-1|1/2-1/2|\*)$")
_NEXT_GAME = re.compile(r'\n\s*\n\[\w+ ".*"\]\s*\n\[\w+ "')


def pgn_games(text: str) -> list[tuple[int, dict[str, str]]]:
    """Each game's first line and its tags. Its moves end it, and so does a repeated tag."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    games: list[tuple[int, dict[str, str]]] = []
    game: dict[str, str] = {}
    line, counted, ended = 1, 0, True
    for token in _TOKEN.finditer(text):
        if name := token["tag"]:
            if ended or name in game:
                line, counted = line + text.count("\n", counted, token.start()), token.start()
                games.append((line, game := {}))
            game[name], ended = token["raw"] or re.sub(r'\\(["\\])', r"\1", token["escaped"]), False
        elif moves := token["moves"]:
            ended = True
            if "Result" not in game and (ending := _ENDING.search(moves.rstrip())):
                game["Result"] = ending[0]
        elif token["comment"] and _NEXT_GAME.search(token["comment"]):
            start = text.count("\n", 0, token.start()) + 1
            raise InputError(f"The comment on line {start} runs into the next game. Close its {{.")
    return games
