"""Every example in the manual runs and prints what its page says, and every link leads somewhere.

A block marked `output` is what the example before it prints, with ... for what is left out. In the
paragraph after such a block, each decimal number must be one that the example printed.
"""

import doctest
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(
    r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```$(?=\n*((?!```).*?)?(?:\n\n|```|\Z))',
    re.MULTILINE | re.DOTALL,
)
DECIMAL = re.compile(r"(?<![\w.])\d[\d,]*\.\d+(?:e[-+]?\d+)?")
END = "<end of example>"


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def program_of(page):
    """One Python program that writes the page's files and runs its examples, in order."""
    steps = ["import pathlib as _paths, subprocess as _shell"]
    for language, title, text, _ in BLOCK.findall(page.read_text()):
        if title:
            steps.append(f"_paths.Path({title!r}).parent.mkdir(parents=True, exist_ok=True)")
            steps.append(f"_paths.Path({title!r}).write_text({text!r})")
        elif language == "sh":
            steps.append(f"_shell.run(['sh', '-ec', {text!r}], check=True)\nprint({END!r})")
        elif language == "python":
            steps.append(f"{text}\nprint({END!r})")
    return "\n".join(steps) if len(steps) > 1 else None


def drift(page_text, printed):
    """What the page quotes from its examples, but they did not print."""
    outputs, checker = iter(printed.split(END)), doctest.OutputChecker()
    for language, title, text, paragraph in BLOCK.findall(page_text):
        if language in ("sh", "python") and not title:
            output = next(outputs)
        elif language == "output":
            flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
            if not checker.check_output(text.strip(), output.strip(), flags):
                yield f"The page shows\n{text}but the example printed\n{output}"
            numbers = [float(number.replace(",", "")) for number in DECIMAL.findall(output)]
            for quoted in DECIMAL.findall(paragraph):
                digits = len(quoted.partition(".")[2])
                form = f".{quoted.index('e') - 2}e" if "e" in quoted else f".{digits}f"
                if float(quoted.replace(",", "")) not in [float(f"{n:{form}}") for n in numbers]:
                    yield f"The page quotes {quoted}, but the example printed\n{output}"


@pytest.mark.slow
@pytest.mark.parametrize("page", list(filter(program_of, PAGES)), ids=name_of)
def test_the_examples_print_what_the_page_says(page, tmp_path):
    (tmp_path / "page.py").write_text(program_of(page))
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = [sys.executable, "-u", "page.py"]
    environment = os.environ | {"PATH": path, "COLUMNS": "100"}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    faults = list(drift(page.read_text(), done.stdout))
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize(
    ("printed", "faults"), [("V 0.254 and 1", 0), ("V 0.264 and 1", 1), ("W 0.254", 1)]
)
def test_a_number_that_drifts_is_noticed(printed, faults):
    page = "```sh\nx\n```\n\n```output\nV ...\n```\n\nSo V is 0.25.\n\nA step of 0.1.\n"
    assert len(list(drift(page, printed + END))) == faults


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_links_lead_somewhere(page):
    for target, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text())
    ):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.+)$", BLOCK.sub("", linked.read_text()), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
