"""The package as users get it: built, and run away from the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.slow
def test_a_wheel_from_a_checkout_without_links_runs_the_main_job(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    for folder in ("selfplay", "games", "agents"):
        ignored = shutil.ignore_patterns("__pycache__", "games", "agents")
        shutil.copytree(ROOT / folder, source / folder, ignore=ignored)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    install = ["install", "--quiet", "--no-deps", "--no-build-isolation", "--target", site, source]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    assert {path.name.split("-")[0] for path in site.iterdir()} == {
        "bin",
        "selfplay",
        "selfplay_estochad",
    }

    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(site)}
        return subprocess.check_output([sys.executable, *arguments], cwd=site, env=environment)

    assert python("-c", "import selfplay.games as g; print(g.__file__)").startswith(bytes(site))
    job = ["run", "penalty-kicks", "--rounds", "1e5", "--seeds", "2", "--workers", "0", "--json"]
    answer = json.loads(python("-m", "selfplay", *job))
    assert answer["value_payoff"] == pytest.approx(79.573, abs=1e-3)
    assert -answer["matches"][0]["average_loss"] == pytest.approx(79.573, abs=0.5)
    assert (site / "results" / "report.html").exists()
