"""Libraries that are not installed by default."""

from importlib import import_module
from typing import Any


def require(module: str, package: str) -> Any:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"This adapter needs the package {package}. Install it with: pip install {package}",
            name=module,
        ) from error
