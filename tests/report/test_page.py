"""A page leads with its answer, judges what was asked for, and works in a browser and in LaTeX."""

import json
import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

import selfplay as sp
from selfplay.analysis import summarise
from selfplay.cli import app
from selfplay.common import text
from selfplay.common.text_table import Brief, TextTable
from selfplay.report import latex, tables
from selfplay.report.brief import brief_of
from selfplay.report.figures import gallery_of
from selfplay.report.rendering import render
from selfplay.store.records import Failure
from tests.analysis.synthetic import by_strength, experiment, group, result, round_robin, solved

QUICK = {"workers": 0, "report": False}
PENNIES = sp.Game(payoff=[[2, -1], [-1, 1]])


def sentences(answer):
    return len(re.findall(r"\.(?: [A-Z\d]|$)", answer))


def shown(summary):
    return [plate.name for plate in gallery_of(summary).plates if not plate.folded]


def noisy(g, seed):
    luck = np.random.default_rng([seed, len(g.a.name)]).lognormal(0, 0.1)
    return result(g, seed, (luck - 1) / 100, lambda n: luck / np.sqrt(n), mine=lambda n: luck * n)


def test_a_class_tournament_has_one_table_and_a_line_for_each_failure():
    names = ["a", "b", "c", *(f"bad {i}" for i in range(8))]
    groups, play = round_robin(names), by_strength({"a": 0, "b": 0.1, "c": 0.2}, 0.01)
    failures = [Failure(groups[3 + i], 0, f"bad {i}", 5, f"Traceback\nError {i}") for i in range(8)]
    made = experiment(
        groups,
        lambda g, seed: None if "bad" in g.a.name + g.b.name else play(g, seed),
        "tournament",
        failures,
    )
    brief = brief_of(summary := summarise(made))
    assert brief.answer.startswith("c won")
    assert brief.answer.endswith("8 agents did not finish.")
    assert sentences(brief.answer) == 2
    assert [[row[1] for row in table.rows] for table in brief.tables] == [["c", "b", "a"]]
    assert [failure.line[-7:] for failure in brief.failures] == [f"Error {i}" for i in range(8)]
    assert "equilibrium" not in " ".join(brief.details)
    assert shown(summary) == ["ranking", "head-to-head"]


@pytest.mark.parametrize(
    ("agents", "figures"),
    [
        (["a"], ["loss", "gap", "measure-mine"]),
        (["a", "bb"], ["comparison"]),
        (["h:eta=1", "h:eta=20", "h:eta=300"], ["comparison", "sweep"]),
    ],
)
def test_a_run_leads_with_its_verdict_and_a_study_with_its_comparison(agents, figures):
    summary = summarise(experiment([group(a=agent) for agent in agents], noisy))
    brief = brief_of(summary)
    assert 1 <= sentences(brief.answer) <= 2
    (table,) = brief.tables
    first = "Nash gap" if agents[1:] else "Verdict"
    assert (table.header[table.labels], len(table.rows)) == (first, len(agents))
    assert shown(summary) == figures


@pytest.mark.parametrize(
    ("value", "error", "written"),
    [
        (0.031684, 0.0062, "0.0317"),
        (-1234.5, 260, "−1,230"),
        (0.004, 0.37, "0.00"),
        (2.5, 0, "2.5"),
        (3.1416e-9, 2e-10, "3.14e-09"),
    ],
)
def test_a_figure_has_the_digits_that_its_error_supports(value, error, written):
    assert text.supported(value, error) == written


def test_the_latest_strategies_are_judged_with_nothing_played_again(tmp_path):
    """Hedge's average converges while it spirals out. A timid optimist is slow in both."""
    agents = ["hedge:eta=0.5", "optimistic-hedge:eta=0.03"]
    keys = {"games": PENNIES, "agents": agents, "feedback": "expected", "rounds": 3 * 10**5}
    keys |= {"out": tmp_path, **QUICK}
    average, latest = sp.study(**keys), sp.study(**keys, judge="latest")
    assert (average.played, latest.played) == (2, 0)
    groups = [results.to_json()["groups"] for results in (average, latest)]
    assert [[record["verdict"] for record in each] for each in groups] == [
        ["reached", "reached"],
        ["exploitable", "reached"],
    ]
    match = next(iter(latest))
    late = match.checkpoints >= match.rounds // 64
    slope = np.polyfit(np.log(match.checkpoints[late]), np.log(match.nash_gap_curve[late]), 1)[0]
    assert groups[0][0]["rate"] == pytest.approx(slope)
    assert [record["rate"] for record in groups[1]] == [None, None]  # a cycle, and a geometric fall
    assert brief_of(latest.summary).answer.startswith(f"{agents[1]} did best: the last-iterate gap")
    assert latest.plot().axes[0].get_ylabel() == "last-iterate gap"
    assert sp.load_results(tmp_path).to_json()["groups"] == groups[1]
    assert sp.load_results(tmp_path, judge="average").to_json()["groups"] == groups[0]
    with pytest.raises(sp.InputError, match="average, latest"):
        sp.load_results(tmp_path, judge="last")


def test_a_sweep_names_the_best_by_the_gap_that_is_judged():
    def play(g, seed):
        made = result(g, seed, gap=lambda n: g.a.options["eta"] / n)
        latest = 1 / g.a.options["eta"] / made.checkpoints
        return replace(made, latest_gap_curve=latest, latest_gap_low_curve=latest)

    made = experiment([group(a=f"h:eta={eta}", feedback="expected") for eta in (1, 2)], play)
    average, latest = (brief_of(summarise(replace(made, judge=j))) for j in ("average", "latest"))
    assert "Nash gap was lowest at eta = 1." in average.details[0]
    assert "the best is h:eta=2 instead" in average.details[-1]
    assert "last-iterate gap was lowest at eta = 2." in latest.details[0]


def test_judge_is_an_option_of_the_commands(tmp_path):
    words = ["--workers", "0", "--rounds", "100", "--feedback", "bandit", "--judge", "latest"]
    done = CliRunner().invoke(app, ["run", "oneill", *words, "--out", str(tmp_path), "--json"])
    found = json.loads(done.stdout)
    assert (found["judge"], found["groups"][0]["judged"]) == ("latest", "latest_gap")
    assert "--judge latest" in found["command"]
    assert (tmp_path / "latest-gap.pdf").exists()


@pytest.mark.parametrize("feedback", ["bandit", "exact"])
def test_a_result_keeps_the_strategies_of_its_latest_gap(feedback, tmp_path):
    loss = np.random.default_rng(0).random((3, 2, 4))
    agent = {"bandit": "exp4-ix", "exact": "hedge"}[feedback]
    keys = {"rounds": 500, "feedback": feedback, "seeds": 1, "out": tmp_path}
    (match,) = sp.run(sp.Game(loss=loss), agent, **keys, **QUICK)
    most = np.einsum("cab,ca->cb", loss, match.latest_a).max(1)
    least = np.einsum("cab,cb->ca", loss, match.latest_b).min(1)
    assert match.latest_gap == pytest.approx((most - least).mean())


def test_a_named_agent_keeps_the_options_that_are_swept(tmp_path):
    agents = [{"name": "Ours=hedge", "eta": [0.1, 0.3]}, "Theirs=hedge:eta=1"]
    keys = {"games": PENNIES, "rounds": 50, "seeds": 2, "out": tmp_path, **QUICK}
    results = sp.study(agents=agents, **keys)
    ours = ["Ours=hedge:eta=0.1", "Ours=hedge:eta=0.3"]
    assert list(results.frame().a.unique()) == [*ours, "Theirs"]
    (table,) = brief_of(sp.load_results(tmp_path).summary).tables
    assert {row[0] for row in table.rows} == {"Ours:eta=0.1", "Ours:eta=0.3", "Theirs"}
    assert list(results.summary.sweeps[0].points) == [0.1, 0.3]
    against = sp.study(pairings=[[agents[0], "uniform"]], **keys)
    assert list(against.frame().a.unique()) == ours


def test_a_log_scale_of_regret_is_marked():
    def play(g, seed):
        made = result(g, seed)
        return replace(made, regret_a_curve=made.checkpoints * 1.0) if g.a.name == "lazy" else made

    summary = summarise(experiment([group(a=name) for name in ("a", "b", "lazy")], play))
    (plate,) = [plate for plate in gallery_of(summary).plates if plate.name == "regret"]
    axes = plate.draw().axes[0]
    assert "log scale where shaded" in axes.get_ylabel()
    assert axes.patches[0].get_y() == axes.yaxis.get_transform().linthresh


@pytest.mark.parametrize(("agents", "noise", "explained"), [(4, 1, 1), (4, 1e-4, 0), (15, 1, 0)])
def test_brackets_are_explained_only_where_they_are_drawn(agents, noise, explained):
    strengths = {f"a{i}": i / 100 for i in range(agents)}
    made = experiment(round_robin(strengths), by_strength(strengths, noise / 10), "tournament")
    (plate,) = [
        plate for plate in gallery_of(summarise(made)).plates if plate.name == "head-to-head"
    ]
    drawn = any("(" in cell.get_text() for cell in plate.draw().axes[0].texts)
    assert drawn == ("brackets" in plate.caption) == explained


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
@pytest.mark.parametrize("name", ["a", "regret-matching+:memory=1,eta=0.001", "W" + "long_" * 20])
def test_a_latex_table_has_intervals_and_fits_the_page(name, tmp_path):
    games = [solved(name=game, scale=scale) for game, scale in (("oneill", 1e-7), ("blotto", 900))]
    groups = [group(game, name, "other", rounds=n) for game in games for n in (100, 10**6)]
    source = latex.tabular(tables.groups_table(summarise(experiment(groups, noisy)).groups, 9))
    assert len(re.findall(r"\([^()]+ to [^()]+\)", source)) == 3 * len(groups)  # gaps and measure
    rivals = [replace(original, b=original.a) for original in groups]
    for played in (groups, groups + rivals):
        table = tables.paper_table(summarise(experiment(played, noisy)), 9)
        source += f"\n{latex.one_tabular(table, 'Rate')}"
    (tmp_path / "paper.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{source}\end{{document}}"
    )
    command = ["pdflatex", "-halt-on-error", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "Overfull \\hbox" not in done.stdout


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("chromium"), reason="needs a browser")
def test_a_click_sorts_a_table_and_labels_stay_text(tmp_path):
    cells = {"c": "1,000", "<img src=x>": "−2.5 ± 1", "a10": "–", "a9": "≥ 3e-05", "b": "20%"}
    table = TextTable("", ["Name", "Figure"], [list(row) for row in cells.items()], 1)
    (tmp_path / "page.html").write_text(render("page.html", brief=Brief("", tables=[table])))
    (tmp_path / "user.html").write_text(
        """<iframe src="page.html"></iframe><pre></pre><script>onload = () => {
        const page = frames[0].document, orders = [page.images.length];
        for (const column of [1, 1, 0]) {
            page.querySelectorAll("th")[column].click();
            orders.push([...page.querySelectorAll("td.label")].map(cell => cell.textContent[0]
                + cell.textContent.length).join(" "));
        }
        document.querySelector("pre").textContent = JSON.stringify(orders);
        }</script>"""
    )
    offline = ["--host-resolver-rules=MAP * ~NOTFOUND", "--disable-background-networking"]
    local = ["--no-sandbox", "--allow-file-access-from-files", f"--user-data-dir={tmp_path}/own"]
    command = ["chromium", "--headless", *offline, *local, "--dump-dom", "user.html"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    found = json.loads(re.search("<pre>(.*)</pre>", done.stdout)[1].replace("&lt;", "<"))
    assert found == [0, "<11 a2 b1 c1 a3", "c1 b1 a2 <11 a3", "<11 a2 a3 b1 c1"]


@pytest.mark.parametrize(
    ("agent", "rounds", "opening", "has_rate"),
    [
        ("omwu:eta=0.2", 150, "The last iterates are still converging", False),  # geometric
        ("hedge:eta=0.2", 2000, "The last iterates stayed exploitable", False),  # a spiral
        ("mmd:eta=0.3,alpha=0.3", 20_000, "The last iterates stayed exploitable", True),
    ],
)
def test_a_run_says_first_whether_it_is_converging(agent, rounds, opening, has_rate, tmp_path):
    keys = {"feedback": "exact", "initial": [0.25, 0.55, 0.2], "judge": "latest", "out": tmp_path}
    game = sp.Game(payoff=[[0, -1, 3], [1, 0, -1], [-3, 1, 0]])
    results = sp.run(game, agent, rounds=rounds, units="game", **keys, **QUICK)
    assert brief_of(results.summary).answer.startswith(opening)
    assert (results.to_json()["groups"][0]["rate"] is not None) == has_rate


def test_a_game_on_a_schedule_is_judged_by_regret_and_gets_no_verdict(tmp_path):
    game = sp.Game(loss=np.random.default_rng(0).random((2, 2, 2)), schedule=[0, 1], sees_a=[])
    keys = {"rounds": 500, "seeds": 3, "out": tmp_path, **QUICK}
    run = sp.run(game, "hedge", **keys)
    brief = brief_of(run.summary)
    assert brief.answer.startswith("The regret of A ended at")
    assert "equilibrium" not in brief.answer + str(brief.tables)
    assert run.to_json()["groups"][0]["verdict"] == "scheduled"
    study = sp.study(games=[game], pairings=[["uniform", ["hedge", "uniform"]]], **keys)
    assert brief_of(study.summary).answer.startswith("hedge did best: the regret of B")


def test_the_later_rounds_of_a_trajectory_leave_its_loop_in_view():
    result = sp.play(
        "rock-paper-scissors",
        "hedge:eta=0.1",
        feedback="exact",
        initial=[0.5, 0.25, 0.25],
        rounds=50_000,
    )
    axes = result.plot("trajectory").axes[0]
    assert len(axes.patches) == 1  # the triangle
    assert len(axes.lines[0].get_xdata()) > 400
