"""From what `play` returned or raised to a battle's outcome."""

import inspect
import json
import traceback
from collections.abc import Mapping
from typing import Any

from selfplay.common.text import listed, short
from selfplay.store.battles import Failure, Outcome, Score

OUR_COLUMNS = ("a", "b", "payoff", "seed", "context")
OUT_OF_RANGE = "but `results` says that they run from"
ROUNDING = 1e-9  # of the range, by which a result may pass its ends


def outcome_of(returned: Any, results: tuple[float, float], said: str = "play returned") -> Outcome:
    """`said` begins the message of a failure."""
    low, high = results
    has_columns = isinstance(returned, tuple) and len(returned) == 2
    result, columns = (
        returned if has_columns and isinstance(returned[1], Mapping) else (returned, {})
    )
    try:
        payoff = float(None if isinstance(result, str) else result)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        how = " To add to the log, return (result, {name: value})." * isinstance(result, tuple)
        how += " Await it, in an `async def play`." * inspect.isawaitable(result)
        return Failure(f"{said} {short(ascii(result))}, which is no number.{how}")
    if not abs(payoff - (kept := min(max(payoff, low), high))) <= ROUNDING * (high - low):
        return Failure(f"{said} {payoff:g}, {OUT_OF_RANGE} {low:g} to {high:g}.")
    if not columns:
        return Score(kept)
    for name in columns:
        if not isinstance(name, str) or name in OUR_COLUMNS:
            return Failure(
                f"{said} a column named {short(ascii(name))}. A name must be a string, and "
                f"the log already has {listed(OUR_COLUMNS)}."
            )
    try:
        return Score(kept, json.dumps(dict(columns), default=_plain))
    except (TypeError, ValueError) as error:
        return Failure(f"{said} a column that cannot be stored: {error}.")


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def overrun(timeout: float) -> Failure:
    return Failure(f"The battle overran battle_timeout, {timeout:g} seconds.", timeout)


def slow_load(timeout: float) -> Failure:
    return Failure(f"load took over {timeout:g} seconds.", timeout)


def failure_of(error: BaseException) -> Failure:
    """From users' code down. The last line names the error, even if its message has several."""
    frames = traceback.extract_tb(error.__traceback__)
    ours = [place for place, frame in enumerate(frames, 1) if "selfplay/leagues/" in frame.filename]
    lines = "".join(traceback.format_list(frames[max(ours, default=0) :]))
    text = f"{lines}{type(error).__name__}: {' '.join(str(error).split())}"
    return Failure(text.encode(errors="backslashreplace").decode())
