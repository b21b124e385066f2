"""NumPy's .npy and .npz. An .npz holds a game losslessly, and nothing is ever unpickled."""

import io
import json
import math
import zipfile
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from selfplay.common.arrays import check_entries
from selfplay.common.errors import InputError, unknown
from selfplay.games.formats.fields import ARRAYS, KEYS, game_of
from selfplay.games.game import Game
from selfplay.games.tables.cells.files import check_bytes, unpacking


def to_bytes(game: Game) -> bytes:
    """The numbers as arrays, and all the rest as JSON text in the array `about`."""
    fields = game.fields()
    arrays = {key: fields.pop(key) for key in ARRAYS if key in fields}
    arrays |= {f"edges_{axis}": edges for axis, edges in enumerate(fields.pop("edges") or [])}
    buffer = io.BytesIO()
    np.savez(buffer, **arrays, about=np.array(json.dumps(fields).encode()))
    return buffer.getvalue()


def from_bytes(data: bytes, name: str = "game") -> Game:
    """A game from `to_bytes`, or from `np.savez` with the keywords of `Game`."""
    with unpacking(".npz"), zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = archive.infolist()
        check_bytes(sum(member.file_size for member in members), "Unpacked, the file")
        arrays = {}
        for member in members:
            key = member.filename.removesuffix(".npy")
            with archive.open(member) as stream:
                arrays[key] = _array(stream, member.file_size, f"The array {key!r}")
        fields = _fields(arrays)
    return game_of(fields, name)


def from_npy(data: bytes, name: str = "game") -> Game:
    """A bare array holds payoffs."""
    with unpacking(".npy"):
        payoff = _array(io.BytesIO(data), len(data), "The array")
    return Game(payoff=payoff, name=name)


def _fields(arrays: dict[str, Any]) -> dict[str, Any]:
    if arrays.keys() == {"arr_0"}:  # saved without a name, so like an .npy
        return {"payoff": arrays["arr_0"]}
    fields = dict(json.loads(arrays.pop("about").item())) if "about" in arrays else {}
    for key in ("edges", "labels"):
        per_feature: list[Any] = []
        while f"{key}_{len(per_feature)}" in arrays:
            per_feature.append(arrays.pop(f"{key}_{len(per_feature)}").tolist())
        if per_feature:
            fields[key] = per_feature
    for key, array in arrays.items():
        if key not in KEYS or key in fields:
            raise unknown("array", key, [known for known in KEYS if known not in fields])
        text = array.astype(str) if array.dtype.kind == "S" else array
        fields[key] = text if key in ARRAYS else text.tolist()
    return fields


def _array(stream: IO[bytes], size: int, what: str) -> Any:
    """One array, whose header is checked before anything is allocated."""
    major, _ = npy.read_magic(stream)
    read_header = npy.read_array_header_1_0 if major == 1 else npy.read_array_header_2_0
    shape, _, dtype = read_header(stream)
    if dtype.hasobject:
        raise InputError(
            f"{what} holds pickled Python objects, which are never loaded. "
            "Save it as numbers or text, as with array.astype(float)."
        )
    check_entries(math.prod(shape), what)
    if math.prod(shape) * dtype.itemsize > size:
        raise InputError(f"{what} is cut short: the file is too small for shape {shape}.")
    stream.seek(0)
    return npy.read_array(stream, allow_pickle=False)
