"""Each copy of an object starts as the original did, wherever it keeps its state."""

import functools

import numpy as np
import pytest

from selfplay.common.originals import Original
from selfplay.common.snapshot import whole_copy

# Each counts its calls.
COUNTERS = {
    "closure": "def make():\n s = []\n return lambda: s.append(1) or len(s)\nit = make()",
    "nonlocal": "def make():\n n = 0\n def f():\n  nonlocal n\n  n += 1\n  return n\n return f\n"
    "it = make()",
    "default": "def it(s=[]): return s.append(1) or len(s)",
    "keyword default": "def it(*, s=[]): return s.append(1) or len(s)",
    "function attribute": "def it():\n it.n += 1\n return it.n\nit.n = 0",
    "new function attribute": "def it():\n it.n = getattr(it, 'n', 0) + 1\n return it.n",
    "partial": "it = functools.partial(lambda s: s.append(1) or len(s), [])",
    "iterator": "it = iter(range(1, 9)).__next__",
    "decorated": "def logged(f):\n return functools.wraps(f)(lambda: f())\n"
    "@logged\ndef it(s=[]): return s.append(1) or len(s)",
    "closure over self": "class A:\n def __init__(self):\n  self.s = []\n"
    "  self.size = lambda: len(self.s)\n def f(self): return self.s.append(1) or self.size()\n"
    "it = A().f",
    "view": "class A:\n def __init__(self):\n  self.t = np.zeros((2, 2))\n  self.r = self.t[0]\n"
    " def __call__(self):\n  self.t += 1\n  return self.r[0]\nit = A()",
    "list on the class": "class A:\n s = []\n def __call__(self): return self.s.append(1) or "
    "len(A.s)\nclass B(A): pass\nit = B()",
    "number on the class": "class A:\n n = 0\n def __call__(self):\n  A.n += 1\n  return A.n\n"
    "it = A()",
    "flag on the class": "class A:\n _used = False\n def __call__(self):\n"
    "  was, A._used = A._used, True\n  return 1 + was\nit = A()",
    "new on the class": "class A:\n def __call__(self):\n  A.n = getattr(A, 'n', 0) + 1\n"
    "  return A.n\nit = A()",
    "method's default": "class A:\n def __call__(self, s=[]): return s.append(1) or len(s)\n"
    "it = A()",
    "method's closure": "def make():\n s = []\n class A:\n"
    "  def __call__(self): return s.append(1) or len(s)\n return A()\nit = make()",
}


def defined(source):
    exec(source, variables := {"__name__": "__main__", "functools": functools, "np": np})
    return whole_copy(variables["it"])


@pytest.mark.parametrize("way", COUNTERS)
def test_no_copy_sees_what_an_earlier_one_did(way):
    original = Original(defined(COUNTERS[way]))
    for _ in range(3):
        counter = original.copy()
        assert [counter(), counter()] == [1, 2]


def test_two_copies_of_a_closure_do_not_share_it():
    original = Original(defined(COUNTERS["closure"]))
    first, other = original.copy(), original.copy()
    assert [first(), other(), first()] == [1, 1, 2]


def test_classes_plain_functions_and_caches_stay_the_same_objects():
    source = """
import dataclasses, enum, typing, pydantic
class Style(enum.Enum):
    BOLD = [1]
class Pair(typing.NamedTuple):
    x: int = 1
class Config(pydantic.BaseModel):
    depth: int = 3
@dataclasses.dataclass(frozen=True, slots=True)
class Bot:
    style: Style
    parts: list = dataclasses.field(default_factory=lambda: [Pair(), Config()])
it = [Bot(Style.BOLD), lambda x=1: x, functools.cache(lambda: object())]
"""
    bot, function, cached = defined(source)
    original = Original([bot, function, cached])
    for _ in range(2):
        copy = original.copy()
        assert (copy, copy[0].parts is bot.parts) == ([bot, function, cached], False)
        assert type(bot)(bot.style) == bot
