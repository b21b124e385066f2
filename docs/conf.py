"""Sphinx's settings. scripts/docs builds the site.

The source folder is the repository's root, so a relative link to the README, the changelog or an
example leads to the same file on the site as in the repository.
"""

import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT))

from selfplay import __version__  # noqa: E402

project = "selfplay"
release = __version__
extensions = ["myst_parser", "docs.extensions.pages"]

root_doc = "docs/index"
include_patterns = ["README.md", "CHANGELOG.md", "docs/**.md"]
exclude_patterns = [".*", "site", "results"]  # large folders, which need not be searched

myst_enable_extensions = ["deflist"]
myst_heading_anchors = 4
default_role = "code"
smartquotes = False  # it would turn --json into a dash, and curl the quotes of "full"
nitpicky = True
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"selfplay {release}"
html_show_copyright = False
html_copy_source = False
html_extra_path = ["extensions/index.html"]
html_static_path = ["extensions/manual.css"]
html_css_files = ["manual.css"]
