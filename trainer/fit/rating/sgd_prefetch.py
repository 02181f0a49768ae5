"""The processor's hint to start loading memory, for which Numba has no function of its own."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

LINE_BYTES = 64  # one hint loads one cache line


def _prefetch(_typing_context: Any, address: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        pointer, flag = ir.PointerType(ir.IntType(8)), ir.IntType(32)
        signature = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [pointer], signature)
        for_writing, keep_close, is_data = flag(1), flag(3), flag(1)
        target = builder.inttoptr(arguments[0], pointer)
        builder.call(hint, [target, for_writing, keep_close, is_data])

    return types.void(types.uintp), emit


prefetch = intrinsic(_prefetch)
"""`prefetch(address)`, inside a kernel. It changes no result, and no address can make it fail."""
