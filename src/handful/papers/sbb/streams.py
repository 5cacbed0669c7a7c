"""Random numbers for kernels. A stream is an array that holds one word of SplitMix64 state."""

import numpy as np

from handful.arrays import Bits, Ints
from handful.engine.compile import kernel, lean_kernel


def new_stream(seed: int) -> Bits:
    return np.array(np.random.SeedSequence(seed).generate_state(1, np.uint64), np.uint64)


@lean_kernel
def uniform(stream: Bits) -> float:
    """A number in [0, 1)."""
    stream[0] += np.uint64(0x9E3779B97F4A7C15)
    z = stream[0]
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((z ^ (z >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


@lean_kernel
def below(stream: Bits, n: int) -> int:
    return int(uniform(stream) * n)


@lean_kernel
def other_than(stream: Bits, n: int, taken: int) -> int:
    """A number below n that is not `taken`."""
    return (taken + 1 + below(stream, n - 1)) % n


@lean_kernel
def shuffle(stream: Bits, items: Ints) -> None:
    for last in range(len(items) - 1, 0, -1):
        other = below(stream, last + 1)
        items[last], items[other] = items[other], items[last]


@kernel
def shuffled(n: int, stream: Bits) -> Ints:
    order = np.arange(n)
    shuffle(stream, order)
    return order
