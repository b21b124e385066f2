import re
from contextlib import contextmanager

import pytest

import selfplay as sp
from selfplay.cli.options import explained


@contextmanager
def refused(pattern):
    """The message must match as the command line shows it, with its suggested commands."""
    with pytest.raises(sp.InputError) as refusal:
        yield refusal
    assert re.search(pattern, explained(refusal.value), re.DOTALL)
