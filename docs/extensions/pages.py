"""A Sphinx extension that adds to the pages what only the site needs.

So the files stay plain Markdown, which reads well in a repository.
"""

import re
from pathlib import Path

from pygments.lexers.special import TextLexer
from sphinx.application import Sphinx

from docs.extensions.api import api_markdown
from docs.extensions.commands import commands_markdown

FOLDERS = ("guides", "reference", "background", "development")
_LINK = re.compile(r"\[([^][]+)\]\((\.\./[\w./-]+)\)")
_TITLED_BLOCK = re.compile(r'^```(\w+) title="(.+)"$', re.MULTILINE)


def setup(app: Sphinx) -> dict[str, bool]:
    for language in ("output", "csv"):
        app.add_lexer(language, TextLexer)
    app.connect("source-read", _complete)
    return {"parallel_read_safe": True}


def _complete(app: Sphinx, page: str, source: list[str]) -> None:
    text = _TITLED_BLOCK.sub(r"```{code-block} \1\n:caption: '`\2`'\n", source[0])
    # The site has no page for a folder of the repository, so a link to one becomes its text.
    here = (app.srcdir / page).parent
    text = _LINK.sub(lambda link: link[1] if (here / link[2]).is_dir() else link[0], text)
    if page == "docs/index":
        text += "\n" + _sidebar(text, Path(app.confdir))
    elif page == "docs/reference/api":
        text += "\n" + api_markdown()
    elif page == "docs/reference/commands":
        text += "\n" + commands_markdown()
    source[0] = text


def _sidebar(index: str, docs: Path) -> str:
    """Each folder's pages in the order in which the index links to them, and then any others."""
    linked = re.findall(r"\]\(([\w/-]+)\.md", index)
    trees = [["Overview <../README>", "tutorial", "../CHANGELOG"]]
    for folder in FOLDERS:
        pages = sorted(f"{folder}/{path.stem}" for path in (docs / folder).glob("*.md"))
        ordered = dict.fromkeys([*(page for page in linked if page in pages), *pages])
        trees.append([f":caption: {folder.capitalize()}", *ordered])
    return "\n".join("\n".join(["```{toctree}", ":hidden:", *tree, "```"]) for tree in trees)
