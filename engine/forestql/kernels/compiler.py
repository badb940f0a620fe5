"""How kernels are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core import cgutils
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])

# numba adds a wrap-around test to every signed index, so hot loops index with this.
index: Callable[[Any], Any] = numba.uint64


class OptionalCache(FunctionCache):
    """The cache only saves time, so a damaged file or a full disk must not stop the work."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # numba would first import all that it needs to compile, which takes a quarter of a short command's time.
        rtsys.initialize(target_context)
        try:
            return self._load_overload(sig, target_context)
        except Exception:  # Unpickling a damaged file can raise anything.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):  # Saving reads the index first, which may still be damaged.
            super().save_overload(sig, data)


def kernel(function: Function) -> Function:
    """Compile on first use and cache on disk if there is a folder to write to."""
    compiled: Any = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # How numba says that there is none.
        compiled._cache = OptionalCache(function)
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """A piece of a kernel. It takes no references, which would cost two atomic operations per array and call."""
    options: dict[str, Any] = {"forceinline": True, "error_model": "numpy", "_nrt": False}
    return cast(Function, numba.njit(**options)(function))


def _on_stack(_context: Any, kind: Any, count: Any) -> Any:
    """Space for a constant `count` of numbers on the stack, which the compiler can keep in registers."""

    def allocate(context: Any, builder: Any, _signature: Any, _arguments: Any) -> Any:
        return cgutils.alloca_once(builder, context.get_data_type(kind.dtype), size=count.literal_value)

    return numba.types.CPointer(kind.dtype)(kind, count), allocate


on_stack: Any = intrinsic(prefer_literal=True)(_on_stack)
