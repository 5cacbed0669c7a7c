"""Maths for kernels that vectorises: exp, log and cos without branches, and loops over rows."""

import math
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from handful.arrays import Floats
from handful.engine.compile import inline_kernel, summing_kernel

# Constants in several parts, whose sum is exact to far more digits than one float holds.
_LN2 = (0.6931471805599453, 2.3190468138462996e-17)
_PI = (3.141592653589793, 1.2246467991473532e-16, -2.9947698097183397e-33)

# Taylor coefficients, highest power first.
_EXP = tuple(1 / math.factorial(k) for k in range(13, -1, -1))
_SIN = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(10, -1, -1))
_ATANH = tuple(2 / (2 * k + 1) for k in range(10, -1, -1))

_ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
_ROUNDER = 1.5 * 2.0**52  # adding this leaves a float's nearest integer in its low bits
_NEGLIGIBLE = -64.0  # the log of a probability that counts as zero
_F = np.float32

_LANES = 32


@intrinsic
def popcount(_: Any, word: Any) -> Any:
    """The number of set bits."""
    return types.int64(types.uint64), lambda _, builder, __, args: builder.ctpop(*args)


@intrinsic
def choose(_: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """One of two integers, by a conditional move. The compiler would turn an `if` into a branch."""

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        chosen = builder.select(*args)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return types.int64(types.boolean, types.int64, types.int64), build


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a*b + c with one rounding, in the type of c."""
    return c(c, c, c), lambda _, builder, __, args: builder.fma(*args)


@intrinsic
def bits_of(_: Any, number: Any) -> Any:
    """A float's bit pattern, as an integer of the same width."""
    return _bitcast(number, types.int64 if number.bitwidth == 64 else types.int32)


@intrinsic
def float_of(_: Any, bits: Any) -> Any:
    """The inverse of `bits_of`."""
    return _bitcast(bits, types.float64 if bits.bitwidth == 64 else types.float32)


def _bitcast(source: Any, target: Any) -> Any:
    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.bitcast(*args, context.get_value_type(target))

    return target(source), build


@inline_kernel
def polynomial(x: float, coefficients: tuple[float, ...]) -> float:
    total = coefficients[0]
    for coefficient in coefficients[1:]:
        total = fma(total, x, coefficient)
    return total


@inline_kernel
def exp(x: float) -> float:
    """For x up to 700."""
    x = x if x > -750.0 else -750.0
    k = np.rint(x * (1 / _LN2[0]))
    rest = fma(-k, _LN2[1], fma(-k, _LN2[0], x))
    # Scaled in two steps, since 2^k alone may be too small to be a normal float.
    half = np.floor(0.5 * k)
    return polynomial(rest, _EXP) * _two_to(half) * _two_to(k - half)


@inline_kernel
def _two_to(k: float) -> float:
    return float_of((bits_of(k + _ROUNDER) + 1023) << 52)


@inline_kernel
def quick_exp(x: np.float32) -> np.float32:
    """exp to six digits, for x up to 0. It stops at exp(-30), well clear of slow subnormals."""
    power = (x if x > _F(-30) else _F(-30)) * _F(1.442695041)
    whole = np.rint(power)
    r = (power - whole) * _F(0.6931471806)
    series = _F(1 / 6) + r * (_F(1 / 24) + r * (_F(1 / 120) + r * _F(1 / 720)))
    value = _F(1) + r * (_F(1) + r * (_F(0.5) + r * series))
    return float_of(np.int32(bits_of(value) + (np.int32(whole) << 23)))


@inline_kernel
def softmax_exp(x: Any) -> Any:
    """For x up to 0: `quick_exp` of a float32, and of a float64 `exp`, or 0 if that is tiny."""
    if isinstance(x, np.float32):
        return quick_exp(x)
    value = exp(x if x > _NEGLIGIBLE else _NEGLIGIBLE)
    return value if x > _NEGLIGIBLE else 0.0


@inline_kernel
def log(x: float) -> float:
    """For x above 0 and below 1e280."""
    bits = bits_of(x * 2.0**64)  # scaled, so that subnormal numbers have an exponent too
    k = (bits - _ROOT_HALF_BITS) >> 52
    mantissa = float_of(bits - (k << 52))
    s = (mantissa - 1.0) / (mantissa + 1.0)
    return fma(np.float64(np.int32(k - 64)), _LN2[0], s * polynomial(s * s, _ATANH))


@inline_kernel
def cos(x: float) -> float:
    """For |x| up to 1e12."""
    k = np.floor(x * (1 / _PI[0]))
    turns = k + 0.5
    rest = fma(-turns, _PI[2], fma(-turns, _PI[1], fma(-turns, _PI[0], x)))
    sine = rest * polynomial(rest * rest, _SIN)
    value = sine if bits_of(k + _ROUNDER) & 1 else -sine
    return 1.0 if abs(x) < 1e-8 else value  # cos 0 is exactly 1, which ties depend on


@inline_kernel
def remainder(a: float, b: float) -> float:
    """C's fmod, exactly, for |a/b| below 2^53."""
    rest = fma(-np.floor(abs(a) / abs(b)), abs(b), abs(a))
    return math.copysign(rest + abs(b) if rest < 0 else rest, a)


@inline_kernel
def padded(length: int) -> int:
    """The next length at which a vectorised loop has no slow tail of single steps."""
    return (length + _LANES - 1) // _LANES * _LANES


@summing_kernel
def total(a: Floats) -> float:
    result: Any = a.dtype.type(0)
    for i in range(len(a)):
        result += a[i]
    return result


@summing_kernel
def dot(a: Floats, b: Floats) -> float:
    """Over the length of `a`."""
    result: Any = a.dtype.type(0)
    for i in range(len(a)):
        result += a[i] * b[i]
    return result


@summing_kernel
def add_scaled(target: Floats, factor: float, source: Floats) -> None:
    """target += factor * source, over the length of `target`."""
    times = target.dtype.type(factor)
    for i in range(len(target)):
        target[i] += times * source[i]


@summing_kernel
def fill(target: Floats, value: float) -> None:
    for i in range(len(target)):
        target[i] = value


@summing_kernel
def copy_into(target: Floats, source: Floats) -> None:
    """Over the length of `source`."""
    for i in range(len(source)):
        target[i] = source[i]


@summing_kernel
def exponentiate(scores: Floats, highest: Floats, out: Floats) -> None:
    """A softmax before it is normalised: exp of how far each score lies below its row's highest.

    `scores` and `out` are (classes, rows), and may be one array. `highest` (rows,) is filled in.
    """
    for i in range(len(highest)):
        highest[i] = scores[0, i]
    for label in range(1, len(scores)):
        for i in range(len(highest)):
            highest[i] = scores[label, i] if scores[label, i] > highest[i] else highest[i]
    # Two loops, since one that read `scores` and wrote `out` would not vectorise in place.
    for label in range(len(scores)):
        row = out[label]
        for i in range(len(highest)):
            row[i] = scores[label, i] - highest[i]
        for i in range(len(highest)):
            row[i] = softmax_exp(row[i])
