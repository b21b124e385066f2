"""Read installed packages' metadata directly, since importlib.metadata takes a second."""

import re
from functools import lru_cache
from importlib.metadata import Distribution
from importlib.util import find_spec
from pathlib import Path


def places_of(package: str) -> list[Path]:
    """The folders, or the one file, that an import of a top-level name finds."""
    try:
        spec = find_spec(package)
    except (ImportError, ValueError):
        return []
    found = [*(spec.submodule_search_locations or [str(spec.origin)])] if spec else []
    return [Path(place) for place in found if Path(place).exists()]


def dist_infos_of(place: Path) -> list[Path]:
    return _dist_infos_in(place.parent, place.parent.stat().st_mtime_ns).get(place.name, [])


def listed_in(dist_info: Path) -> list[str]:
    """Its version and files, without what differs between two installs of one wheel."""
    lines = (line for line in _record_of(dist_info) if not line.startswith(("../", dist_info.name)))
    return [dist_info.name, *sorted(line for line in lines if ".pyc," not in line)]


def may_depend(package: str, others: set[str]) -> set[str]:
    """Those of the others that it declares, or all if nobody has noted that."""
    if not (dist_infos := _all_dist_infos(package)):
        return others
    lines = (line for notes in dist_infos for line in Distribution.at(notes).requires or ())
    required = {_normal(re.split(r"[^\w.-]", line)[0]) for line in lines}
    return {
        other
        for other in others
        if any(_normal(notes.name.split("-")[0]) in required for notes in _all_dist_infos(other))
    }


def _all_dist_infos(package: str) -> list[Path]:
    return [notes for place in places_of(package) for notes in dist_infos_of(place)]


@lru_cache(16)
def _dist_infos_in(folder: Path, changed: int) -> dict[str, list[Path]]:
    """By the names of the folder's entries."""
    found: dict[str, list[Path]] = {}
    for notes in sorted(folder.glob("*.dist-info")):
        for entry in {line.partition(",")[0].partition("/")[0] for line in _record_of(notes)}:
            found.setdefault(entry, []).append(notes)
    return found


def _record_of(dist_info: Path) -> list[str]:
    return (Distribution.at(dist_info).read_text("RECORD") or "").splitlines()


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name).lower()
