"""Putting a report in the results folder without destroying anything.

Every report that differs from those before gets a numbered folder, which never changes. The
latest is also copied to the top. So a file at the top may go only if such a folder has its twin.
Any other file there is the user's, and keeps its name and its place.
"""

import filecmp
import os
import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from selfplay.common.errors import StoppedError
from selfplay.common.locks import require_locks
from selfplay.common.progress import Watcher
from selfplay.store.database import FILE_NAME

ARCHIVE = "selfplay-reports"


def publish(write: Callable[[Path], Path], folder: Path, label: str, watcher: Watcher) -> Path:
    """Have `write` fill a new folder and name its page, and give that page's final path."""
    archive = folder / ARCHIVE
    draft = archive / ".draft"
    try:
        archive.mkdir(exist_ok=True)
        require_locks(archive)
        with FileLock(archive / ".lock"):
            shutil.rmtree(draft, ignore_errors=True)  # left by a driver that was killed
            draft.mkdir()
            try:
                page = write(draft).relative_to(draft)
                kept = _keep(draft, label)
                taken = _show(kept, folder)
            finally:
                shutil.rmtree(draft, ignore_errors=True)
    except OSError as error:
        remedy = " The matches are safe: fix that, and run `selfplay report` on the folder."
        raise StoppedError(
            f"Cannot write the report in {folder}: {error}.{remedy * (folder / FILE_NAME).exists()}"
        ) from error
    for name in taken:
        watcher.say(
            f"{folder / name} is your own file, so it was not overwritten. The report's "
            f"version is {kept / name}."
        )
    return (kept if page in taken else folder) / page


def _reports(archive: Path) -> list[Path]:
    return [path for path in archive.iterdir() if path.name.partition("-")[0].isdecimal()]


def _files(report: Path) -> set[Path]:
    return {path.relative_to(report) for path in report.rglob("*") if path.is_file()}


def _same(path: Path, other: Path) -> bool:
    filecmp.clear_cache()
    return path.is_file() and not path.is_symlink() and filecmp.cmp(path, other, shallow=False)


def _keep(draft: Path, label: str) -> Path:
    reports, names = _reports(draft.parent), _files(draft)
    for report in reports:
        if _files(report) == names and all(_same(report / name, draft / name) for name in names):
            return report
    number = max((int(report.name.partition("-")[0]) for report in reports), default=0) + 1
    return draft.rename(draft.with_name(f"{number:03}-{label}"))


def _show(latest: Path, folder: Path) -> list[Path]:
    """Put a report's files at the top, in place of earlier ones. Give the names that are taken."""
    names = {name for name in _files(latest) if not _same(folder / name, latest / name)}
    current = _files(latest) - names
    for report in _reports(latest.parent):
        for name in _files(report) - current:
            if _same(folder / name, report / name):
                (folder / name).unlink()
    taken = sorted(name for name in names if os.path.lexists(folder / name))
    for name in names.difference(taken):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        # Half a copy at the top would be taken for the user's own file.
        Path(shutil.copyfile(latest / name, latest.parent / ".copy")).replace(folder / name)
    return taken
