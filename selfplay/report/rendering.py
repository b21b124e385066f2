"""Templates. Everything that goes into one is escaped, but for tables, which escape themselves."""

import base64
import hashlib
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

_TEMPLATES = Environment(
    loader=PackageLoader("selfplay.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
# A page runs no script but the one with this hash, whatever a label holds.
_SCRIPT = (files("selfplay.report") / "templates" / "sort.js").read_text("utf-8")
_HASH = base64.b64encode(hashlib.sha256(_SCRIPT.encode()).digest()).decode()


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(values, script=_SCRIPT, script_hash=_HASH)
