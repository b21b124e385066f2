"""How often each kind of league's certificate is wrong. This takes about half an hour."""

from benchmarks.timing import header, row
from tests.leagues.simulation import context_tables, is_wrong, joined, simulate, with_hidden_rivals

RUNS = 300

if __name__ == "__main__":
    header("league", f"wrong of {RUNS}: near equals", "hidden rivals", "whose wins also overrun")
    for name, sides, leads in (
        ("one population", 1, [0.0505]),
        ("two populations", 2, [0.0505]),
        ("by context", 1, [0.0505] * 4),
        ("by context, with the rival's lead in one", 1, [0.202, 0, 0, 0]),
        ("two populations by context", 2, [0.0505] * 3),
    ):
        near = 0
        for seed in range(RUNS):
            truth = context_tables(seed, len(leads), 6, 0.15, 0.1)
            truth = truth if sides == 1 else joined(0.5 + truth[:, :3, 3:])
            limit = {"within": 0.05} if seed % 2 else {"battles": 2000}
            near += is_wrong(truth, simulate(truth, seed, attackers=3 * (sides - 1), **limit))
        hidden = (
            sum(is_wrong(*with_hidden_rivals(seed, leads, sides, share)) for seed in range(RUNS))
            for share in (0, 0.1)
        )
        row(name, near, *hidden)
