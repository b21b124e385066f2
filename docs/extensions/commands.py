"""The commands' reference, as Markdown made from their help texts."""

import inspect
import re
from collections import defaultdict
from typing import Any

import typer

from selfplay.cli import app


def commands_markdown() -> str:
    """Options that --help shows in a panel of their own are listed once, after the commands."""
    parts: list[str] = []
    panels: dict[str, list[str]] = defaultdict(list)
    for name, command in typer.main.get_command(app).commands.items():
        arguments = [
            parameter for parameter in command.params if parameter.param_type_name == "argument"
        ]
        usage = " ".join(["selfplay", name, *map(_usage, arguments), "[OPTIONS]"])
        parts += [f"## selfplay {name}", f"```text\n{usage}\n```"]
        parts.append(_escaped(inspect.cleandoc(command.help)))
        shared = defaultdict(list)
        for parameter in command.params:
            if panel := parameter.rich_help_panel:
                panels[panel].append(_described(parameter))
                shared[panel].append(f"`{parameter.opts[0]}`")
            else:
                parts.append(_described(parameter))
        for panel, flags in shared.items():
            anchor = panel.lower().replace(" ", "-")
            parts.append(f"[{panel}](#{anchor})\n: {', '.join(flags)}")
    for panel, descriptions in panels.items():
        parts += [f"## {panel}", *dict.fromkeys(descriptions)]
    return "\n\n".join(parts)


def _usage(argument: Any) -> str:
    name = argument.metavar or argument.name.upper()
    return name if argument.required or name.startswith("[") else f"[{name}]"


def _described(parameter: Any) -> str:
    """An item of a definition list."""
    term = parameter.metavar or parameter.name.upper()
    if parameter.param_type_name == "option":
        flags = ", ".join([*parameter.opts, *parameter.secondary_opts])
        term = flags if parameter.is_flag else f"{flags} {term}"
    default = parameter.default
    if isinstance(parameter.show_default, str):
        ending = f" Default: {parameter.show_default}."
    elif default is None or default is False:
        ending = ""
    else:
        typed = " ".join(map(str, default)) if isinstance(default, tuple) else default
        ending = f" Default: `{typed}`."
    return f"`{term}`\n: {_escaped(parameter.help + ending)}"


def _escaped(text: str) -> str:
    """A help text is plain but for its backticks."""
    return re.sub(r"(`[^`]*`)|([*_<\[])", lambda found: found[1] or f"\\{found[2]}", text)
