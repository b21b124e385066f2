"""The page, the files beside it, the terminal and notebooks."""

import io
import re
import subprocess
import sys
import tracemalloc
from contextlib import redirect_stdout
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest

from selfplay.analysis import summarise
from selfplay.cli import terminal
from selfplay.report import (
    data,
    figures,
    latex,
    page,
    rendering,
    saving,
    style,
    tables,
    write_report,
)
from selfplay.report.brief import brief_of
from selfplay.store.records import Failure
from tests.analysis.synthetic import by_strength, experiment, group, result, round_robin, solved

pytestmark = pytest.mark.filterwarnings("error")

LABELS = ["<script>x</script>", "=1+1", r"_$\no{_%$", "[red]:cat:\x1b[2J", "../../up", "学習者 עם"]


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(source.replace(f"<script>{rendering._SCRIPT}</script>", "", 1))  # our own

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("href", "src")]

    def handle_data(self, data):
        self.text += data


def shown(summary):
    with redirect_stdout(io.StringIO()) as printed:
        terminal.show(brief_of(summary))
    return printed.getvalue()


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr(page, "gallery_of", lambda summary: figures.Gallery([], ""))


@pytest.fixture(scope="module")
def odd_labels(tmp_path_factory):
    """A tournament whose every name needs care somewhere, and its report's folder."""
    name = "../" + LABELS[0]
    game = solved(name=name, actions_a=LABELS[2::3], source=LABELS[0], notes=LABELS)
    groups = round_robin([*LABELS, "<b>fails"], [game], seeds=3)
    strengths = by_strength({label: i / 20 for i, label in enumerate(LABELS)}, noise=0.01)
    made = experiment(
        groups,
        lambda g, seed: None if "<b>fails" in (g.a.name, g.b.name) else strengths(g, seed),
        "tournament",
        [Failure(groups[-1], 2, "<b>fails", 17, "Traceback\nValueError: <i>")],
    )
    summary = summarise(replace(made, command="selfplay tournament '<script>'"))
    folder = tmp_path_factory.mktemp("labels") / "a" / "b" / "out"
    write_report(summary, folder)
    return summary, folder


@pytest.mark.slow
def test_labels_stay_text_in_html(odd_labels):
    summary, folder = odd_labels
    match = result(summary.experiment.groups[0], 0)
    for source in (
        (folder / "report.html").read_text(),
        brief_of(summary).html(),
        match._repr_html_(),
    ):
        parsed = Page(source)
        assert not parsed.tags & {"script", "b", "i"}
        assert LABELS[0] in parsed.text


def test_labels_stay_text_in_csv_and_exact_in_parquet(odd_labels):
    _, folder = odd_labels
    for name, column in (("matches", "a"), ("groups", "b"), ("curves", "a"), ("ranking", "agent")):
        labels = {*LABELS, "<b>fails"} if name == "ranking" else set(LABELS)
        assert set(pd.read_parquet(folder / f"{name}.parquet")[column]) == labels
        assert set(pd.read_csv(folder / f"{name}.csv")[column]) ^ labels == {"=1+1", "'=1+1"}


def test_labels_stay_text_in_latex(odd_labels):
    assert r"\_\$\textbackslash{}no\{\_\%\$" in (odd_labels[1] / "ranking.tex").read_text()
    assert latex.escape("[a]&b--c\n#") == r"{[}a{]}\&b-{}-c \#"


def test_labels_stay_text_in_the_terminal(odd_labels):
    text = shown(odd_labels[0])
    assert "[red]:cat:" in text
    assert "\x1b" not in text


def test_labels_stay_text_in_figures(odd_labels):
    (plate,) = [plate for plate in figures.gallery_of(odd_labels[0]).plates if plate.name == "gap"]
    entries = plate.draw().legends[0].get_texts()
    assert LABELS[2] in [entry.get_text().lstrip("\u200b") for entry in entries]
    assert not any(entry.get_parse_math() for entry in entries)


def test_labels_that_are_cut_stay_distinct():
    assert len(set(style.labels([f"{'a' * 40}{i}{'z' * 40}" for i in range(3)]))) == 3


def test_the_page_needs_no_other_file_and_links_to_all_beside_it(odd_labels):
    _, folder = odd_labels
    source = (folder / "report.html").read_text()
    links = {link for link in Page(source).links if not link.startswith("data:image/png")}
    written = {path for path in folder.parents[2].rglob("*") if path.is_file()}
    assert written == {folder / name for name in links | {"report.html"}}
    assert source.count('src="data:') == source.count("src=") == len(list(folder.glob("*.pdf")))
    assert {"ranking.png", "head-to-head.pdf", "loss.png", "gap.pdf", "groups.tex"} <= links


def test_the_page_leads_with_the_answer_and_what_is_missing(odd_labels):
    text = Page((odd_labels[1] / "report.html").read_text()).text
    order = [f"{LABELS[-1]} won", "Unfinished: 108 of 147", "Ranking: ", "<b>fails failed"]
    order += ["Traceback", "More figures", "Self-play, and", "Source:", "selfplay tournament"]
    places = [text.index(part) for part in order]
    assert places == sorted(places)


@pytest.mark.slow
def test_a_report_is_the_same_bytes_in_another_process_with_other_settings(tmp_path):
    script = f"""
import sys, matplotlib
matplotlib.rcParams.update({{"text.usetex": True, "font.size": 30, "savefig.bbox": "tight"}})
from selfplay.analysis import summarise
from selfplay.report import write_report
from tests.analysis.synthetic import *
write_report(summarise(experiment([group()], by_strength({{"a": 0}}, 0.01))), {str(tmp_path)!r})
assert "matplotlib.pyplot" not in sys.modules and matplotlib.rcParams["font.size"] == 30
"""
    subprocess.run([sys.executable, "-c", script], check=True, cwd=Path(__file__).parents[2])
    theirs = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    before = dict(matplotlib.rcParams.copy())
    write_report(summarise(experiment([group()], by_strength({"a": 0}, 0.01))), tmp_path / "again")
    assert {path.name: path.read_bytes() for path in (tmp_path / "again").iterdir()} == theirs
    assert dict(matplotlib.rcParams.copy()) == before


def test_the_files_agree_with_the_results_across_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(data, "BATCH", 2)
    groups = [group(a="a", seeds=1, rounds=3), group(a="a", seeds=3)]
    groups += [group(a="h:eta=0.5,rule=1", b="a"), group(a="h:eta=2,rule=ix", b="a")]

    def play(g, seed):
        return result(g, seed, excess=seed / 100)

    summary = summarise(experiment(groups, play))
    data.write_data(summary, tmp_path)
    losses = [play(g, seed).average_loss for g in groups for seed in g.seeds]
    sheet = pd.read_csv(tmp_path / "matches.csv", engine="pyarrow")
    for frame in (sheet, pd.read_parquet(tmp_path / "matches.parquet"), summary.frame()):
        assert frame.average_loss.tolist() == losses
        assert frame.a_eta.fillna(0).tolist() == [0] * 4 + [0.5] * 5 + [2] * 5
    assert [match["average_loss"] for match in summary.to_json()["matches"]] == losses
    keys = ["a", "rounds", "round"]
    means = pd.read_parquet(tmp_path / "match-curves.parquet").groupby(keys).average_loss.mean()
    curves = pd.read_csv(tmp_path / "curves.csv").set_index(keys).sort_index()
    np.testing.assert_allclose(curves.average_loss, means)
    assert pd.read_csv(tmp_path / "groups.csv").rate.isna().tolist() == [True, False, False, False]


def test_a_figure_may_be_missing_from_a_whole_batch(tmp_path, monkeypatch):
    monkeypatch.setattr(data, "BATCH", 1)
    groups = [group(rounds=3), group(), group(rounds=4)]  # too short for a rate, but for one
    data.write_data(summarise(experiment(groups)), tmp_path)
    rates = pd.read_parquet(tmp_path / "groups.parquet").rate
    np.testing.assert_allclose(rates, [np.nan, -0.5, np.nan])


def test_the_name_of_a_measure_is_no_formula(tmp_path):
    made = experiment([group()], lambda g, seed: result(g, seed, **{"=1+1": np.sqrt}))
    data.write_data(summarise(made), tmp_path)
    assert pd.read_csv(tmp_path / "groups.csv")["'=1+1"].tolist() == [64]
    assert pd.read_parquet(tmp_path / "groups.parquet")["=1+1"].tolist() == [64]


def test_nothing_finished_still_gives_a_page(tmp_path):
    summary = summarise(experiment(round_robin("ab"), lambda g, seed: None, "tournament"))
    assert "Unfinished: 0 of 20 matches" in write_report(summary, tmp_path).read_text()
    assert "no ranking" in shown(summary)
    assert summary.to_json()["matches"] == []


def test_a_large_study_is_capped_and_says_so(tmp_path, no_figures):
    games = [solved(name=f"game {i}") for i in range(250)]
    summary = summarise(experiment([group(game, seeds=2) for game in games]))
    source = write_report(summary, tmp_path).read_text()
    assert "The first 200 of 250 groups" in source
    assert len(re.findall("<tr>", source)) == 2 * 201  # the main columns, and all of them
    assert len(pd.read_csv(tmp_path / "groups.csv")) == 250
    gallery = figures.gallery_of(summary)
    assert len({plate.name for plate in gallery.plates}) == len(gallery.plates) == 18
    assert "first 3 of 250" in gallery.note
    assert len(shown(summary).splitlines()) < 35


def test_bounds_on_a_gap_that_round_alike_are_one_number():
    def play(g, seed):
        return result(g, seed, gap=lambda n: 0.1 + 0.0 * n, gap_low=lambda n: 0.09999 + 0.0 * n)

    table = tables.groups_table(summarise(experiment([group()], play)).groups, 5)
    assert " to " not in table.rows[0][table.header.index("Nash gap")]


def test_a_summary_does_not_hold_on_to_its_matches():
    def play(g, seed):
        return replace(result(g, seed), profile_a=np.zeros(100_000))

    tracemalloc.start()
    summary = summarise(experiment([group(seeds=500)], play))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert summary.finished == 500
    assert peak < 5e6  # the matches take 400 MB


@pytest.mark.skipif(sys.platform != "linux", reason="helpers are forks")
def test_helpers_save_the_same_bytes_and_their_errors_are_raised(tmp_path, monkeypatch):
    def saved(cores, folder):
        monkeypatch.setattr(saving, "_spare_cores", lambda: cores)
        jobs = [(style.new_figure(name, 1, 1).subplots().figure, folder / name) for name in "abc"]
        with saving.saving(jobs):
            pass
        return {path.name: path.read_bytes() for path in folder.iterdir()}

    for name in ("alone", "helped"):
        (tmp_path / name).mkdir()
    alone = saved(0, tmp_path / "alone")
    assert len(alone) == 6
    assert saved(2, tmp_path / "helped") == alone
    with pytest.raises(FileNotFoundError):
        saved(2, tmp_path / "missing")
