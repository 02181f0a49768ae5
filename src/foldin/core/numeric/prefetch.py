"""The processor's hint to start loading memory, for which Numba has no function of its own.

Call `prefetch(address)` inside a kernel. It changes no result, and no address can make it fail.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from foldin.core.numeric.arrays import Array
from foldin.core.numeric.kernel import kernel

LINE_BYTES = 64  # one hint loads one cache line


def _hint(*, for_writing: bool) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        pointer, flag = ir.PointerType(ir.IntType(8)), ir.IntType(32)
        signature = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [pointer], signature)
        keep_close, is_data = flag(3), flag(1)
        target = builder.inttoptr(arguments[0], pointer)
        builder.call(hint, [target, flag(int(for_writing)), keep_close, is_data])

    return intrinsic(lambda _typing_context, _address: (types.void(types.uintp), emit))


prefetch, prefetch_to_write = _hint(for_writing=False), _hint(for_writing=True)


@kernel
def prefetch_rows(array: Array, start: int, stop: int) -> None:
    """Start loading `array[start:stop]` into the processor's cache."""
    first, row_bytes = array.ctypes.data, array.strides[0]
    for offset in range(start * row_bytes, stop * row_bytes + LINE_BYTES - 1, LINE_BYTES):
        prefetch(first + np.uint64(offset))
