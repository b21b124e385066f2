"""What the tests of matches share."""

import dataclasses

import numpy as np


def differences(first, second):
    """The fields in which two results differ by as much as a bit."""
    names = {field.name for field in dataclasses.fields(first)} - {
        "game",
        "settings",
        "measures",
        "_classes",
    }
    ours, theirs = ({n: getattr(r, n) for n in names} | r.measures for r in (first, second))
    return sorted(name for name in ours | theirs if not np.array_equal(ours[name], theirs[name]))


class Listener:
    """Plays one mix, and keeps what each update tells it."""

    def __init__(self, mix=None):
        self.mix = mix

    def start(self, contexts, actions, rng):
        self.mix, self.heard = self.mix or [1 / actions] * actions, Log()

    def strategy(self, context):
        return self.mix

    def update(self, context, losses, *, t):
        self.heard.append({"context": context, "losses": losses, "t": t})


class Log(list):
    def __getitem__(self, name):
        return np.array([entry[name] for entry in self])
