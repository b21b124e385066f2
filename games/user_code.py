"""Users' own classes, named as "file.py:Name"."""

import hashlib
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from selfplay.games.errors import InputError, unknown


def is_reference(text: str) -> bool:
    return ".py:" in text or text.endswith(".py")


def read_reference(text: str) -> tuple[Path, bytes, str]:
    """The file that "file.py:Name" names, its source, and what follows the colon."""
    stem, _, name = text.rpartition(".py:")
    if not stem or not name:
        raise InputError(f"{text!r} names no class. Write it as file.py:Name.")
    path = Path(f"{stem}.py").expanduser()
    try:
        return path, path.read_bytes(), name
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def class_in(path: Path, source: bytes, name: str) -> Any:
    """Run `source` as a module, once per process, and give its class `name`."""
    module_name = f"selfplay_user_{hashlib.sha256(source).hexdigest()[:16]}"
    if module_name not in sys.modules:
        module = sys.modules[module_name] = ModuleType(module_name)
        module.__file__ = str(path)
        try:
            exec(compile(source, path, "exec"), vars(module))
        except Exception as error:
            del sys.modules[module_name]
            raise InputError(f"{path} failed to load: {type(error).__name__}: {error}") from error
    members = vars(sys.modules[module_name])
    if name not in members:
        classes = [key for key, value in members.items() if isinstance(value, type)]
        raise unknown(f"class in {path}:", name, classes)
    return members[name]


def load_reference(text: str) -> Any:
    return class_in(*read_reference(text))
