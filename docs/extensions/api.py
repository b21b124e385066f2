"""The Python API's reference, as reStructuredText made from the docstrings."""

import inspect
import re
from collections.abc import Iterator, Mapping
from textwrap import indent
from typing import Any

from sphinx.ext.napoleon import Config, GoogleDocstring

from docs.extensions.public import Entry, entries, returned_by

# A name goes under the heading with the longest prefix of its module's name.
HEADINGS = {
    "Games": ["games"],
    "Solving": ["games.api", "games.solving"],
    "Matches": ["match"],
    "Agents": ["agents", "match.check_agent"],
    "Runs, tournaments and studies": ["experiments"],
    "Rankings and leagues": ["experiments.rank", "leagues", "analysis"],
    "Strategies for new rows": ["games.prediction"],
    "Live play": ["live"],
    "Classification and regression": ["classification"],
    "Theory": ["claims", "games.policies"],
    "Other libraries": ["games.adapters"],
    "Errors": ["common.errors"],
    "Other names": [""],
}
_NAPOLEON = Config(
    napoleon_use_param=False,
    napoleon_use_keyword=False,
    napoleon_use_rtype=False,
    napoleon_custom_sections=[("Attributes", "params_style")],
)


def api_markdown() -> str:
    found = _with_results_after_functions(entries())
    targets = {}
    for entry in found:
        path = ".".join(filter(None, [entry.package, entry.name]))
        names = [f"sp.{entry.name}", *[entry.name] * (entry.name != entry.name.lower())]
        targets |= dict.fromkeys(names, path)
        targets |= {f"{entry.name}.{method}": f"{path}.{method}" for method in entry.methods}
    parts = []
    for heading in HEADINGS:
        texts = [_described(entry, targets) for entry in found if _heading_of(entry) == heading]
        if texts:
            parts += [f"## {heading}", "````{eval-rst}", *texts, "````"]
    return "\n\n".join(parts)


def _with_results_after_functions(found: list[Entry]) -> list[Entry]:
    """In the order of the source, but a result follows the first function that returns it."""
    by_value = {entry.value: entry for entry in found}

    def place(entry: Entry) -> tuple[bool, str, int]:
        line = entry.value.__code__.co_firstlineno if inspect.isfunction(entry.value) else 0
        return not entry.is_called, entry.value.__module__, line

    def ordered() -> Iterator[Any]:
        for entry in sorted(found, key=place):
            yield entry.value
            if inspect.isfunction(entry.value):
                yield from returned_by(entry.value)

    return [by_value[value] for value in dict.fromkeys(ordered())]


def _heading_of(entry: Entry) -> str:
    module = entry.value.__module__.removeprefix("selfplay.")
    fits = {start: title for title, starts in HEADINGS.items() for start in starts}
    return fits[max(filter(module.startswith, fits), key=len)]


def _described(entry: Entry, targets: Mapping[str, str]) -> str:
    kind = "class" if inspect.isclass(entry.value) else "function"
    signature = _signature(entry.value) if entry.is_called else ""
    body = [_docstring(entry.value, targets)]
    for name, method in entry.methods.items():
        text = indent(_docstring(method, targets), "   ")
        body.append(f".. py:method:: {name}{_signature(method)}\n\n{text}")
    head = f".. py:{kind}:: {entry.name}{signature}\n   :module: {entry.package or ''}"
    return head + "\n\n" + indent("\n\n".join(body), "   ")


def _signature(value: Any) -> str:
    """Without annotations: most are Any, and the docstring says what each parameter takes."""
    parameters = inspect.signature(value).parameters.values()
    bare = [
        parameter.replace(annotation=parameter.empty)
        for parameter in parameters
        if parameter.name != "self"
    ]
    return str(inspect.Signature(bare)).replace("<factory>", "...")


def _docstring(value: Any, targets: Mapping[str, str]) -> str:
    """Public names in backticks, and the paths of the manual's pages, become links."""

    def link(found: re.Match[str]) -> str:
        return f":py:obj:`{found[1]} <{targets[found[1]]}>`" if found[1] in targets else found[0]

    text = str(GoogleDocstring(inspect.getdoc(value) or "", _NAPOLEON)).replace("** -- ", "** – ")
    text = re.sub(r"(?<![:`])`([\w.]+)`", link, text)
    return re.sub(r"\b(docs/[\w/-]+)\.md", r":doc:`/\1`", text)
