"""Compiled code reads from a packed struct just what Python put into it."""

import pickle
from typing import NamedTuple

import numpy as np
import pytest

from selfplay.kernels import Packed, entry, run, struct


@struct
class Scaler(NamedTuple):
    factor: float
    negate: bool

    def apply(self, value):
        return -self.factor * value if self.negate else self.factor * value


class State(NamedTuple):
    offset: int
    table: bytes
    scaler: Scaler
    cube: np.ndarray
    out: np.ndarray


def _weigh(state):
    cube = state.cube
    for i in range(cube.shape[0]):
        for j in range(cube.shape[1]):
            for k in range(cube.shape[2]):
                state.out[i] += state.scaler.apply(cube[i, j, k]) * state.table[j] * (k + 1)
    return state.offset + cube.size


def state_of(shape, negate=False, offset=-(2**40)):
    cube = np.random.default_rng(shape).integers(-9, 9, shape).astype(float)
    return State(offset, bytes([3, 250, 7]), Scaler(0.5, negate), cube, np.zeros(shape[0]))


def by_numpy(state):
    table, places = np.frombuffer(state.table, np.uint8), np.arange(1, state.cube.shape[2] + 1)
    return state.scaler.apply(np.einsum("ijk,j,k->i", state.cube, table, places))


@pytest.mark.parametrize("negate", [False, True])
@pytest.mark.parametrize("shape", [(2, 3, 1), (2, 3, 16), (40, 3, 17)])
def test_the_specialised_build_and_the_general_one_read_every_kind_of_field(shape, negate):
    special, general = state_of(shape, negate), Packed(state_of(shape, negate))
    answers = run(_weigh, special), entry(_weigh, general.pointer_type()).call(general.address)
    assert answers == (special.offset + special.cube.size,) * 2
    assert special.out.tolist() == general.state.out.tolist() == by_numpy(special).tolist()


def test_a_larger_state_can_be_stored_at_the_same_address():
    packed, larger = Packed(state_of((2, 3, 4))), state_of((50, 3, 30), negate=True, offset=1)
    address, call = packed.address, entry(_weigh, packed.pointer_type()).call
    packed.store(larger)
    assert call(address) == 1 + 4500
    assert larger.out.tolist() == by_numpy(larger).tolist()


def test_a_copy_has_arrays_of_its_own():
    packed = Packed(state_of((2, 3, 4)))
    copy = pickle.loads(pickle.dumps(packed))
    entry(_weigh, copy.pointer_type()).call(copy.address)
    assert copy.state.out.tolist() == by_numpy(copy.state).tolist()
    assert not packed.state.out.any()
