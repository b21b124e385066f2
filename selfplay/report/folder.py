"""Replace a folder's report without losing anything else in it."""

import hashlib
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

LEDGER = ".report-files"  # the digest and name of each file that the report wrote
EARLIER = "earlier"


@contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """Give an empty draft folder, whose files move into `folder` once all are written.

    Two kinds of file go to earlier/ first: a user's own or edited file that has one of the new
    names, and a file of the last report that would pass for part of this one.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".draft-", dir=folder) as name:
        draft = Path(name)
        yield draft
        new = {path.name: _entry(path) for path in sorted(draft.iterdir())}
        ledger = folder / LEDGER
        old = ledger.read_text("utf-8").splitlines() if ledger.exists() else []
        ours = {*old, *new.values()}
        names = {entry.partition(" ")[2] for entry in ours}
        for path in [path for path in folder.iterdir() if path.name in names and path.is_file()]:
            if (path.name in new) != (_entry(path) in ours):
                _set_aside(path, tell=path.name in new)
        for file in new:
            (draft / file).replace(folder / file)
        (draft / LEDGER).write_text("\n".join(new.values()), "utf-8")
        (draft / LEDGER).replace(ledger)


def _entry(path: Path) -> str:
    with path.open("rb") as file:
        return f"{hashlib.file_digest(file, 'sha256').hexdigest()} {path.name}"


def _set_aside(path: Path, tell: bool) -> None:
    kept = path.parent / EARLIER / f"{path.stem}-{_entry(path)[:12]}{path.suffix}"
    kept.parent.mkdir(exist_ok=True)
    path.replace(kept)
    if tell:
        logging.getLogger(__name__).warning("The report needs the name %s: moved to %s", path, kept)
