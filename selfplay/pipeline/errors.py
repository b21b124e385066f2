"""The error that ends an experiment whose input was good."""


class StoppedError(RuntimeError):
    """The disk or the cluster failed. The message says what to mend; the command exits with 1."""
