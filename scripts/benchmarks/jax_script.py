"""What a researcher would write in JAX: float64, compiled, and batched over games or contexts.

Drawn play cannot be batched, since each round needs the last. It keeps only the average
strategies. Its compiling is not timed.
"""

import os
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

os.environ["XLA_FLAGS"] = os.getenv("XLA_FLAGS", "") + " --xla_cpu_multi_thread_eigen=false"

import jax
import jax.numpy as jnp
import numpy as np

import selfplay as sp
from benchmarks.timing import Trial

jax.config.update("jax_enable_x64", True)
ETA = 0.1
BLOCK = 2**12  # rounds of drawn play in one call


def optimistic_hedge(totals: Any, mix: Any, losses: Any) -> tuple[Any, Any]:
    return totals + losses, jax.nn.softmax(-ETA * (totals + 2 * losses))


def regret_matching_plus(regrets: Any, mix: Any, losses: Any) -> tuple[Any, Any]:
    regrets = jnp.maximum(regrets + (mix * losses).sum() - losses, 0)
    mass = regrets.sum()
    return regrets, jnp.where(mass > 0, regrets / mass, 1 / len(mix))


RULES = {f"optimistic-hedge:eta={ETA}": optimistic_hedge, "regret-matching+": regret_matching_plus}


def _play(rule: Any, fused: bool, axis: int | None, loss: Any, rounds: Any) -> tuple[Any, Any]:
    def one_round(state: Any, loss: Any) -> Any:
        (memory_a, a, sum_a), (memory_b, b, sum_b) = state
        of_a, of_b = (
            ((loss * b).sum(1), (a[:, None] * loss).sum(0)) if fused else (loss @ b, a @ loss)
        )
        return (*rule(memory_a, a, of_a), sum_a + a), (*rule(memory_b, b, -of_b), sum_b + b)

    def start(loss: Any) -> Any:
        return tuple((jnp.zeros(n), jnp.full(n, 1 / n), jnp.zeros(n)) for n in loss.shape)

    if axis is not None:
        start, one_round = (jax.vmap(step, axis, axis) for step in (start, one_round))
    last = jax.lax.fori_loop(0, rounds, lambda _, state: one_round(state, loss), start(loss))
    return last[0][2] / rounds, last[1][2] / rounds


def _trial(agent: str, losses: np.ndarray, fused: bool, axis: int | None) -> Callable[[int], Trial]:
    given = jnp.asarray(losses[0] if axis is None else np.moveaxis(losses, 0, axis))
    play = jax.jit(partial(_play, RULES[agent], fused, axis)).lower(given, 1).compile()

    def trial(rounds: int) -> Trial:
        began = time.perf_counter()
        found = jax.block_until_ready(play(given, rounds))
        seconds = time.perf_counter() - began
        a, b = (mix[None] if axis is None else np.moveaxis(mix, axis, 0) for mix in found)
        worst, best = np.einsum("ga,gab->gb", a, losses), np.einsum("gab,gb->ga", losses, b)
        return seconds, float(np.mean(worst.max(1) - best.min(1)))

    return trial


def fastest(agent: str, losses: np.ndarray, rounds: int) -> Callable[[int], Trial]:
    """A trial of the quickest way to write it, on games shaped [game, A, B] with losses in [0, 1].

    The ways are the batch on the first axis or on the last, and products by `@` or by sums.
    A trial gives the seconds for the whole batch, and the games' mean gap.
    """
    axes = [None] if len(losses) == 1 else [0, -1]
    ways = [_trial(agent, losses, fused, axis) for fused in (False, True) for axis in axes]
    best = min(ways, key=lambda trial: min(trial(min(rounds // 4, 2**13)) for _ in range(3)))
    return lambda _: best(rounds)


@partial(jax.jit, static_argnames="bandit", donate_argnames="state")
def _drawn_rounds(state: Any, loss: Any, contexts: Any, draws: Any, etas: Any, bandit: bool) -> Any:
    """state[context] holds both players' total losses, and then the sums of their mixes."""

    def one_round(state: Any, given: Any) -> tuple[Any, None]:
        context, draw, eta = given
        here, matrix = state[context], loss[context]
        mixes = jax.nn.softmax(-eta * here[:2], axis=1)
        below = jnp.zeros(2)
        a, b = actions = sum((below := below + share) < draw for share in mixes.T[:-1])
        if bandit:  # the estimate is centred, which lowers its variance
            taken = actions[:, None] == jnp.arange(len(matrix))
            suffered = (matrix[a, b] - 0.5) * jnp.array([[1], [-1]])
            losses = taken * suffered / (mixes + eta / 2)
        else:
            losses = jnp.stack([matrix[:, b], -matrix[a]])
        return state.at[context].set(here + jnp.concatenate([losses, mixes])), None

    return jax.lax.scan(one_round, state, (contexts, draws, etas))[0]


def drawn_until_gap(game: sp.Game, feedback: str, step: float, target: float, seed: int) -> Trial:
    """Hedge, or Exp3 under bandit feedback, in each context of a square game, with η = step/√t.

    Like our matches, it looks at the gap twice for each doubling of the rounds.
    """
    loss, rng = jnp.asarray((game.loss - game.loss.min()) / game.range), np.random.default_rng(seed)
    count, actions, _ = game.loss.shape

    def play(state: Any, done: int) -> Any:
        contexts = rng.choice(count, BLOCK, p=game.probs)
        etas = step / np.sqrt(np.arange(done, done + BLOCK) + 1)
        draws = rng.random((BLOCK, 2))
        return _drawn_rounds(state, loss, contexts, draws, etas, feedback == "bandit")

    play(jnp.zeros((count, 4, actions)), 0).block_until_ready()
    state, seconds, done = jnp.zeros((count, 4, actions)), 0.0, 0
    for half in range(24, 48):
        began = time.perf_counter()
        while done < 2 ** (half / 2):
            state, done = play(state, done), done + BLOCK
        sums = np.array(state)[:, 2:]
        seconds += time.perf_counter() - began
        gap = sp.nash_gap(game, *(sums / sums.sum(2, keepdims=True)).swapaxes(0, 1))
        if gap <= target:
            return seconds, gap
    raise RuntimeError(f"JAX did not reach a gap of {target}")


def _bandit_match(rounds: int, loss: Any, pull: Any, key: Any) -> Any:
    """The learner of own_learners.py in self-play, under Bernoulli noise. It gives the last gap."""
    actions = len(loss)

    def moved(mix: Any, t: Any, action: Any, suffered: Any) -> Any:
        estimate = (jnp.arange(actions) == action) * suffered / (mix + t**-0.375)
        weights = mix * jnp.exp(-(t**-0.625) * (pull * t**-0.125 * jnp.log(mix) + estimate))
        return jnp.maximum(weights / weights.sum(), 1 / (actions * (t + 1) ** 2))

    def one_round(mixes: Any, given: Any) -> tuple[Any, None]:
        (t, draws), (of_a, of_b) = given, mixes
        a, b = (jnp.sum(jnp.cumsum(mix)[:-1] < draws[seat]) for seat, mix in enumerate(mixes))
        lost_a, lost_b = draws[2] < loss[a, b], draws[3] < 1 - loss[a, b]
        return (moved(of_a, t, a, lost_a), moved(of_b, t, b, lost_b)), None

    given = jnp.arange(1.0, rounds + 1), jax.random.uniform(key, (rounds, 4))
    a, b = jax.lax.scan(one_round, (jnp.full(actions, 1 / actions),) * 2, given)[0]
    return (a @ loss).max() - (loss @ b).min()


def bandit_sweep(losses: np.ndarray, pulls: Sequence[float], rounds: int) -> Callable[[int], Trial]:
    """A trial of every game with every pull, all in one batch."""
    over_games = jax.vmap(partial(_bandit_match, rounds), (0, None, 0))
    sweep = jax.jit(jax.vmap(over_games, (None, 0, None)))

    def trial(seed: int) -> Trial:
        keys, began = jax.random.split(jax.random.key(seed), len(losses)), time.perf_counter()
        gap = float(sweep(jnp.asarray(losses), jnp.asarray(pulls), keys).mean())
        return time.perf_counter() - began, gap

    trial(0)  # compiles
    return trial


def _softmax_matches(rounds: int, losses: Any, key: Any) -> Any:
    """The manual's softmax in drawn self-play. As ours do, the games share one seed's draws."""
    _, contexts, actions, _ = losses.shape
    losses = jnp.moveaxis(losses, 0, -1)  # with the games last, a context's rows are one block

    def one_round(state: Any, draws: Any) -> tuple[Any, None]:
        context = (draws[2] * contexts).astype(int)
        here, matrix = state[context], losses[context]
        mixes = jax.nn.softmax(-0.02 * here[:2], axis=1)
        below = jnp.zeros_like(mixes[:, 0])
        drawn = sum((below := below + mixes[:, k]) < draws[:2, None] for k in range(actions - 1))
        a, b = taken = drawn[:, None] == jnp.arange(actions)[:, None]
        shown = jnp.stack([(matrix * b).sum(1), -(matrix * a[:, None]).sum(0)])
        return state.at[context].set(here + jnp.concatenate([shown, taken])), None

    start = jnp.zeros((contexts, 4, actions, losses.shape[-1]))
    return jax.lax.scan(one_round, start, jax.random.uniform(key, (rounds, 3)))[0][:, 2:]


def softmax_sweep(losses: np.ndarray, rounds: int) -> Callable[[int], Trial]:
    """A trial on games shaped [game, context, A, B], all in one batch."""
    play = jax.jit(partial(_softmax_matches, rounds))

    def trial(seed: int) -> Trial:
        began = time.perf_counter()
        counts = np.array(play(jnp.asarray(losses), jax.random.key(seed)))
        seconds = time.perf_counter() - began
        a, b = (counts / counts.sum(2, keepdims=True)).swapaxes(0, 1)
        worst, best = np.einsum("cag,gcab->gcb", a, losses), np.einsum("gcab,cbg->gca", losses, b)
        return seconds, float(np.mean(worst.max(2) - best.min(2)))

    trial(0)  # compiles
    return trial


def _with_steps(rounds: int, loss: Any, steps: Any) -> tuple[Any, Any]:
    """Optimistic Hedge with each step size. Two matrix products serve them all."""

    def moved(player: Any, losses: Any) -> Any:
        totals, mix, sums = player
        return totals + losses, jax.nn.softmax(-steps[:, None] * (totals + 2 * losses)), sums + mix

    def one_round(_: Any, players: Any) -> Any:
        a, b = players
        return moved(a, b[1] @ transposed), moved(b, -(a[1] @ loss))

    transposed, zeros = loss.T, jnp.zeros((len(steps), len(loss)))
    a, b = jax.lax.fori_loop(0, rounds, one_round, ((zeros, zeros + 1 / len(loss), zeros),) * 2)
    return a[2] / rounds, b[2] / rounds


def step_sweep(loss: np.ndarray, steps: Sequence[float], rounds: int) -> Callable[[int], Trial]:
    play = jax.jit(partial(_with_steps, rounds))

    def trial(_: int) -> Trial:
        began = time.perf_counter()
        a, b = map(np.array, play(jnp.asarray(loss), jnp.asarray(steps)))
        return time.perf_counter() - began, float(np.mean((a @ loss).max(1) - (b @ loss.T).min(1)))

    trial(0)  # compiles
    return trial
