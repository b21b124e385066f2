"""The compiled side of a user's learner. It forwards each round to a server, in a Message.

The user's object is asked for its strategy once per round. Any other query (from a measure,
`best-response`, or the second half of an alternating round) gets that same answer, or one from a
copy (stand_in.py).
"""

from typing import Any, NamedTuple

import numpy as np

from selfplay.agents.learner import Observation
from selfplay.common.arrays import Floats, Ints
from selfplay.games.contexts import MISSING_X
from selfplay.kernels import Scratch, struct
from selfplay.kernels.calls import call, in_lanes, leave_lanes
from selfplay.kernels.maths import (
    Bits,
    choose,
    copy,
    fill,
    least,
    natural,
    random_bits,
    total,
)

# Probabilities may have been rounded to two places, as in [0.33, 0.33, 0.33].
ROUNDING, MOST_ROUNDING = 0.00501, 0.05

# The words of a message, and its numbers.
REQUEST, REPLY, CONTEXT, T, ACTION, OPPONENT_ACTION = range(6)
PROBABILITY, LOSS = range(2)
# The requests. The last two ask a stand-in for its strategy: within play, and at a checkpoint.
UPDATE, STRATEGY, QUESTION, MEASURE = range(4)
# The replies. Only a stand-in may give no answer.
FAILED, DONE, NO_ANSWER = range(3)


class Message(NamedTuple):
    words: Ints
    numbers: Floats
    x: Floats  # the features that the player sees, if it asks for them
    their_mix: Floats  # [opponent's action], if it asks for that. The match's loop writes it
    vector: Floats  # [choice]: the losses going out, or the strategy coming back


@struct
class Channel(NamedTuple):
    """An update rule that passes the losses on to the server, and proposes its latest answers.

    After a failure it sends nothing, so that the message keeps what failed.
    """

    message: Scratch[Message]
    addresses: Ints  # of the server's code and state, which a copy writes again
    calls: Scratch[Ints]  # with `late`, a Watchdog's
    late: Scratch[Ints]
    failed: Scratch[Ints]  # one flag
    played: Ints  # one number: the rounds that are over
    offset: float  # with `unit`, turns a scaled loss into what the user is shown
    unit: float
    estimates: bool  # whether the losses are estimates from one loss, which was turned already
    answers: Scratch[Floats]  # [row, choice]

    def propose(self, row: int, out: Floats) -> None:
        copy(self.answers[row], out)

    def observe(self, row: int, strategy: Floats, losses: Floats, t: int) -> None:
        for choice in range(len(losses)):
            loss = losses[choice]
            self.message.vector[choice] = loss if self.estimates else self.shown(loss)
        self.send(UPDATE, row)

    def shown(self, loss: float) -> float:
        return self.offset + self.unit * loss

    def fetch(self, request: int, row: int, x: Floats, out: Floats) -> bool:
        """Ask for a strategy, and give whether one came."""
        if self.failed[0]:
            return False
        vector = self.message.vector
        copy(x, self.message.x)
        if not self.send(request, row):
            return False
        mass = total(vector)
        if not (abs(mass - 1) <= min(ROUNDING * len(vector), MOST_ROUNDING) and least(vector) >= 0):
            leave_lanes()
            self.failed[0] |= request == STRATEGY
            return False
        copy(vector, out)
        if abs(mass - 1) > 1e-15:  # mostly it is not, and play need not wait for a division
            for choice in range(len(out)):
                out[choice] /= mass
        return True

    def send(self, request: int, row: int) -> bool:
        words, x = self.message.words, self.message.x
        words[REQUEST], words[CONTEXT], words[T] = request, row, self.played[0] + 1
        words[REPLY] = DONE  # unless the server says otherwise
        for i in range(len(x)):
            x[i] = np.nan if x[i] == MISSING_X else x[i]
        self.calls[0] += 1
        call(self.addresses[0], (self.addresses[1],))
        self.calls[0] += 1
        reply = words[REPLY]
        self.failed[0] = reply == FAILED or self.late[0]
        return bool(reply == DONE)


@struct
class Relay(NamedTuple):
    """A player whose rule is a Channel. It brings a row's answer up to date before that is read."""

    player: Any
    key: int
    axes: Ints  # of the features that go into x
    rows: Ints  # [point]: with `points`, where it is asked at a checkpoint
    points: Floats  # [point, feature]
    their_mixes: Floats  # [point, opponent's action]: what it is shown there, if it asks
    measured: Floats  # [point, choice]: its answers
    asked_in: Ints  # [row]: the round of its answer
    asked_at: Scratch[Floats]  # [row, feature]: the x of its answer
    from_live: Ints  # [row]: whether the live object gave it
    last_played: Floats  # [row, choice]: the live object's last answer
    scratch: Scratch[Floats]  # [choice]

    def act(self, seen: Observation, bits: Bits, weight: float) -> Any:
        self.ask(seen, not seen.trial)
        return self.player.act(seen, bits, weight)

    def play_mix(self, seen: Observation, weight: float, out: Floats) -> None:
        # A trace keeps no answers, so there a look at the coming move must leave the bot as it is.
        self.ask(seen, not (in_lanes() and seen.trial))
        self.player.play_mix(seen, weight, out)

    def mix(self, seen: Observation, out: Floats) -> None:
        # With one context and no x, this round's call is the answer, and can be made now.
        foreseen = len(self.asked_in) == 1 and not self.features() and not self.sees_mix()
        self.ask(seen, not in_lanes() and foreseen)
        self.player.mix(seen, out)

    def sees_mix(self) -> bool:
        return len(self.player.rule.message.their_mix) > 0

    def features(self) -> int:
        """Unlike the length of `axes`, this is a constant in a specialised build."""
        return len(self.player.rule.message.x)

    def ask(self, seen: Observation, live: bool) -> None:
        channel, row = self.player.rule, self.player.choices.row_of(seen.cell)
        if not in_lanes():  # where nobody asks between a round's call and its update
            t = channel.played[0] + 1
            live = live and seen.t >= t  # or else the round is over, and the next is in question
            known = self.asked_in[row] == t and (
                self.from_live[row] or not (live or self.sees_mix())
            )
            for i in range(self.features()):
                known = known and self.asked_at[row, i] == seen.x[self.axes[i]]
            if known:
                return
            self.asked_in[row], self.from_live[row] = t, live
        elif live:
            channel.played[0] = seen.t - 1  # as it was. A trace now sees that both seats share t
        for i in range(self.features()):
            self.asked_at[row, i] = seen.x[self.axes[i]]
        self.fetch(STRATEGY if live else QUESTION, row, self.asked_at[row], channel.answers[row])
        if live:
            copy(channel.answers[row], self.last_played[row])

    def fetch(self, request: int, row: int, x: Floats, out: Floats) -> None:
        if not self.player.rule.fetch(request, row, x, out):
            copy(self.last_played[row], out)

    def learn(self, seen: Observation) -> None:
        channel, row = self.player.rule, self.player.choices.row_of(seen.cell)
        if channel.failed[0]:
            return
        message, loss = channel.message, channel.shown(seen.loss)
        for i in range(self.features()):
            message.x[i] = seen.x[self.axes[i]]
        message.words[OPPONENT_ACTION], message.numbers[LOSS] = seen.opponent_action, loss
        if seen.action >= 0:
            choice = self.choice_behind(seen, self.last_played[row])
            message.words[ACTION] = choice
            message.numbers[PROBABILITY] = self.last_played[row, choice]
        self.player.learn(
            Observation(
                seen.t, seen.cell, seen.x, seen.action, loss, seen.losses, -1, seen.final, False
            )
        )
        channel.played[0] += seen.final

    def choice_behind(self, seen: Observation, strategy: Floats) -> int:
        """Sample a policy that takes the played action. Any such policy gives the same play."""
        choices = self.player.choices
        if choices.is_direct():
            return natural(seen.action)
        fill(self.scratch, 0.0)
        for choice in range(len(strategy)):
            if choices.action_of(choice, seen.cell, seen.x) == seen.action:
                self.scratch[choice] = strategy[choice]
        return choose(self.scratch, total(self.scratch), random_bits(self.key, seen.t))

    def prepare(self) -> None:
        pass

    def publish(self) -> None:
        self.player.publish()
        for point in range(len(self.points)):
            copy(self.their_mixes[point], self.player.rule.message.their_mix)
            self.fetch(MEASURE, natural(self.rows[point]), self.points[point], self.measured[point])


def new_message(features: int, their_actions: int, choices: int) -> Message:
    words = np.zeros(OPPONENT_ACTION + 1, dtype=np.int64)
    return Message(words, *map(np.zeros, (LOSS + 1, features, their_actions, choices)))
