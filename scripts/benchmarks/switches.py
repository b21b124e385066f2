"""The time of the EStochAd family on thresholds and stumps, beside another copy of selfplay.

Usage: python -m benchmarks.switches [FOLDER], where FOLDER holds the other copy.
"""

from benchmarks.copies import compare

PLAY = "sp.play(line, {!r}, policies='thresholds', rounds=2**{})"
CLASSIFY = "sp.classify(x, y, learner={!r}, policies='stumps')"
WORK = {
    "`estochad+`, thresholds, 2^17 rounds": PLAY.format("estochad+", 17),
    "`estochad+`, thresholds, 2^20 rounds": PLAY.format("estochad+", 20),
    "`estochad`, thresholds, 2^17 rounds": PLAY.format("estochad", 17),
    "`estochad`, stumps, 20,000 rows × 30 features": CLASSIFY.format("estochad"),
    "`estochad+`, stumps, 20,000 rows × 30 features": CLASSIFY.format("estochad+"),
}
SETUP = """
line, rng = sp.load_game("random:8x3x3,seed=7,continuous"), np.random.default_rng(0)
x = rng.random((20_000, 30))
y = (x[:, 3] < 0.4) ^ (rng.random(len(x)) < 0.1)
"""

if __name__ == "__main__":
    compare("time", SETUP, {name: (statement, 1) for name, statement in WORK.items()})
