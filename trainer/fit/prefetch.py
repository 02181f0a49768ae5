"""The processor's hint to start loading memory, for which Numba has no function of its own.

Call `prefetch(address)` inside a kernel. It changes no result, and no address can make it fail.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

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
