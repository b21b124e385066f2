"""The error that a failing learner raises."""


class LearnerError(RuntimeError):
    """A learner raised, or gave something other than probabilities."""

    def __init__(self, learner: str, round: int, traceback: str) -> None:
        super().__init__(learner, round, traceback)
        self.learner, self.round, self.traceback = learner, round, traceback

    def __str__(self) -> str:
        return f"{self.learner} failed in round {self.round}:\n{self.traceback}"
