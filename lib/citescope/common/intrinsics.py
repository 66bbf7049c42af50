"""What the text kernels need and Numba lacks. It is written in LLVM's portable form, so any processor runs it."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from citescope.common.kernel import kernel

BLOCK = 64
ONE_BIT, ALL_BITS = np.uint64(1), np.uint64(2**64 - 1)
_BYTE, _BITS = ir.IntType(8), ir.IntType(64)
_VECTOR = ir.VectorType(_BYTE, BLOCK)

# These kernels allocate nothing. Without reference counts, a call that passes arrays costs no more than one in C.
text_kernel = kernel(_nrt=False)
# A plain signed integer. Given a literal or an unsigned one instead, Numba compiles the kernel that takes it again.
as_int: Callable[[Any], int] = np.int64  # type: ignore[assignment]


def _address(context: Any, builder: Any, array_type: Any, array: Any, at: Any) -> Any:
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [at])


def _load(kind: Any, context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    address = _address(context, builder, signature.args[0], *arguments[:2])
    return builder.load(builder.bitcast(address, kind.as_pointer()), align=1)


@intrinsic
def mask_bytes_in_range(_: Any, data: Any, at: Any, low: Any, high: Any) -> Any:
    """One bit for each of the BLOCK bytes from `at`, set where low <= byte <= high."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def spread(byte: Any) -> Any:
            first = builder.insert_element(_VECTOR(ir.Undefined), byte, ir.IntType(32)(0))
            return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), BLOCK)(None))

        above = builder.sub(_load(_VECTOR, context, builder, signature, arguments), spread(arguments[2]))
        inside = builder.icmp_unsigned("<=", above, spread(builder.sub(arguments[3], arguments[2])))
        return builder.bitcast(inside, _BITS)

    return types.uint64(data, types.int64, types.uint8, types.uint8), generate


@text_kernel
def mask_letters(data: np.ndarray, at: int) -> np.uint64:
    return mask_bytes_in_range(data, at, ord("a"), ord("z")) | mask_bytes_in_range(data, at, ord("A"), ord("Z"))


@intrinsic
def load_uint64(_: Any, data: Any, at: Any) -> Any:
    """The bytes from `at` as one little-endian number."""
    return types.uint64(data, types.int64), lambda *call: _load(_BITS, *call)


@intrinsic
def find_lowest_bit(_: Any, bits: Any) -> Any:
    """The place of the lowest bit that is set."""
    return types.int64(types.uint64), lambda _, builder, __, values: builder.cttz(values[0], cgutils.false_bit)


@intrinsic
def copy_bytes(_: Any, source: Any, start: Any, target: Any, at: Any, count: Any) -> Any:
    """target[at : at + count] = source[start : start + count]"""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        origin = _address(context, builder, signature.args[0], *arguments[:2])
        destination = _address(context, builder, signature.args[2], *arguments[2:4])
        cgutils.raw_memmove(builder, destination, origin, arguments[4], 1)
        return context.get_dummy_value()

    return types.void(source, types.int64, target, types.int64, types.int64), generate
