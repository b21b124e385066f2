"""The league in selfplay.sqlite, held with --battles 120 --pairing all --battle-timeout 0.2."""

import random
import time
from pathlib import Path

entrants = {name: f"{name}.txt" for name in ("ant", "bee", "cat")}


def play(a, b, seed):
    first, second = float(Path(a).read_text()), float(Path(b).read_text())
    if seed % 20 == 0 and first < second:
        time.sleep(0.3)
    if seed % 20 == 1 and first < second:
        raise ValueError("no luck")
    return random.random() < first / (first + second)
