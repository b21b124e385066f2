"""The command predict, and the option --export that gives it a strategy."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer
from typer import Argument

from selfplay.cli import options
from selfplay.common.errors import unknown

app = typer.Typer()


def new_file(path: Path, suffixes: Sequence[str], overwrite: bool) -> Path:
    """Refuse a bad name now, and not after the work."""
    from selfplay.games.tables.cells.files import check_absent, naming

    with naming(path := path.expanduser()):
        if path.suffix.lower() not in suffixes:
            raise unknown("format to write", path.suffix, suffixes)
        if not overwrite:
            check_absent(path)
    return path


class Exporter(NamedTuple):
    path: Path
    seat: int
    overwrite: bool

    @classmethod
    def of(cls, path: Path | None, player: str, overwrite: bool) -> "Exporter | None":
        if path is None:
            return None
        from selfplay.games.prediction.predictor import seat_of

        return cls(new_file(path, (".json", ".csv"), overwrite), seat_of(player), overwrite)

    def write(self, played: Any, strategies: Sequence[Any]) -> None:
        """From a Solution or a Result, and its two strategies on the game's own contexts."""
        from selfplay.games.formats.csv_writer import strategy_lines
        from selfplay.games.tables.cells.files import naming, write_whole

        game, player, caveat = played.game, "ab"[self.seat], ""
        if self.path.suffix.lower() == ".json":
            model = played.predictor(player)
            model.save(self.path, overwrite=self.overwrite)
            caveat = model.caveat()
        else:
            view, actions = game.views[self.seat], (game.actions_a, game.actions_b)[self.seat]
            mixes = strategies[self.seat].reshape(game.grid.size, -1)[view.first_cells]
            with naming(self.path):
                write_whole(
                    self.path, strategy_lines(view.contexts, mixes, actions), self.overwrite
                )
        which = f" with seed {played.seed}" if hasattr(played, "seed") else ""
        said = f"Wrote {player.upper()}'s strategy{which} to {self.path}. {caveat}"
        print(said.rstrip(), file=sys.stderr)


@app.command()
def predict(
    predictor: Annotated[
        Path, Argument(metavar="FILE.json", help="A strategy that --export wrote.")
    ],
    data: Annotated[
        Path, Argument(metavar="DATA.csv", help="A table with a column for each feature.")
    ],
    header: options.Header = None,
    decimal: options.Decimal = None,
    separator: options.Separator = None,
    as_json: options.Json = False,
) -> None:
    """Print a saved strategy's action probabilities for each row of a table, as CSV.

    In Python, use `sp.load_predictor`.
    """
    from selfplay.games.formats.csv_writer import probability_lines
    from selfplay.games.prediction.predictor import load_predictor
    from selfplay.games.prediction.table_input import predict_table
    from selfplay.games.tables.cells.options import Reading

    model = load_predictor(predictor)
    reading = Reading.of({"header": header, "decimal": decimal, "separator": separator})
    lines, chances, notes = predict_table(model, data.expanduser(), reading)
    for note in notes:
        print(f"Note: {note}", file=sys.stderr)
    if as_json:
        print(
            json.dumps(
                {"actions": model.actions, "lines": lines, "probabilities": chances.tolist()}
            )
        )
    else:
        rows = ([str(line)] for line in lines)
        sys.stdout.writelines(probability_lines(["line"], rows, chances, model.actions))
