"""Work as bytes, on its way to a worker. None of this is ever stored."""

import io
import pickle
import sys
import sysconfig
from collections.abc import Container, Mapping
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from ray import cloudpickle

from selfplay.games.errors import InputError

_CloudPickler: type[pickle.Pickler] = cloudpickle.CloudPickler
_LIBRARY = Path(sysconfig.get_path("stdlib"))


def wrap(value: object, apart: Container[int] = ()) -> tuple[bytes, set[int]]:
    """`value` as bytes, without the objects whose ids are in `apart`, and which of them it needs.

    Classes and functions from users' own files travel whole, since a worker may lack the files.
    """
    buffer = io.BytesIO()
    needed: set[int] = set()
    own_modules: set[ModuleType] = set()

    class Pickler(_CloudPickler):  # type: ignore[misc,valid-type]
        def persistent_id(self, part: object) -> int | None:
            if id(part) not in apart:
                return None
            needed.add(id(part))
            return id(part)

        def reducer_override(self, part: object) -> Any:
            if isinstance(part, type | FunctionType | ModuleType):
                module = part if isinstance(part, ModuleType) else sys.modules.get(part.__module__)
                if module and _is_users(module):
                    cloudpickle.register_pickle_by_value(module)
                    own_modules.add(module)
            return super().reducer_override(part)

    try:
        # Protocol 5 keeps writable arrays writable, and so the same type to numba.
        Pickler(buffer, protocol=5).dump(value)
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(
            f"A learner or a policy class cannot be sent to Ray's workers: {error}. "
            "Have it open files and locks when it plays, or use 0 workers."
        ) from error
    finally:
        for module in own_modules:
            cloudpickle.unregister_pickle_by_value(module)
    return buffer.getvalue(), needed


def unwrap(data: Any, apart: Mapping[int, object]) -> Any:
    class Unpickler(pickle.Unpickler):
        def persistent_load(self, key: int) -> object:
            return apart[key]

    return Unpickler(io.BytesIO(data)).load()


def _is_users(module: ModuleType) -> bool:
    """Whether this is Python source that no installer put in place, and that travels by name."""
    name = module.__name__
    if name.partition(".")[0] == "selfplay" or name in cloudpickle.list_registry_pickle_by_value():
        return False
    file = Path(getattr(module, "__file__", None) or "")
    installed = file.is_relative_to(_LIBRARY) or {"site-packages", "dist-packages"} & {*file.parts}
    return file.suffix == ".py" and not installed and name in sys.modules
