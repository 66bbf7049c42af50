"""Software prefetching. On a large graph the search is bound by the latency of random memory access."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from citescope.common.kernel import kernel

# Below this many nodes, what the search reads at random stays in the processor's cache.
PREFETCH_MIN_NODES = 60_000


@intrinsic
def prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """Start loading `array[index]`. It is only a hint, so it never changes a result."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        pointer, word = ir.IntType(8).as_pointer(), ir.IntType(32)
        address = builder.bitcast(builder.gep(data, [context.cast(builder, arguments[1], index, types.intp)]), pointer)
        function_type = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
        read_access, high_locality, data_cache = word(0), word(3), word(1)
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], function_type)
        builder.call(function, [address, read_access, high_locality, data_cache])

    return types.void(array, index), generate_code


@kernel(forceinline=True)
def prefetch_neighbors(
    indptr: np.ndarray, indices: np.ndarray, order: np.ndarray, position: Any, labels: np.ndarray
) -> None:
    """Prefetch the row bounds 12 nodes ahead in `order`, the row 8 ahead, and the neighbours' labels 4 ahead."""
    prefetch(indptr, order[position + 12])
    start = indptr[order[position + 8]]
    prefetch(indices, start)
    prefetch(indices, start + 16)
    node = order[position + 4]
    for edge in range(indptr[node], indptr[node + 1]):
        prefetch(labels, indices[edge])
