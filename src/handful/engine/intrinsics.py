"""Single processor instructions that Numba does not offer by name."""

from typing import Any

from numba import types
from numba.extending import intrinsic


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
