"""The limit on a file's size, and the one way in which a file's bytes are read."""

from pathlib import Path

from selfplay.games.errors import InputError

MAX_BYTES = 2_000_000_000


def check_bytes(size: int, what: str = "The file") -> None:
    """Refuse data past the limit. Call it before reading or unpacking."""
    if size > MAX_BYTES:
        raise InputError(
            f"{what} takes {size:,} bytes, and the limit is {MAX_BYTES:,}. "
            "Use fewer rows, or keep a large game as .npz."
        )


def read_bytes(path: Path) -> bytes:
    try:
        check_bytes(path.stat().st_size)
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read the file: {error.strerror}.") from None
    if not data:
        raise InputError("The file is empty.")
    return data
