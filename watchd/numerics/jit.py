"""The one way that watchd compiles a kernel."""

import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

__all__ = ["kernel"]

Function = TypeVar("Function", bound=Callable[..., Any])


class _Cache(FunctionCache):
    """A kernel can always be compiled again, so no fault of the cache is worth a failure."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # a damaged pickle can raise anything
            _report(f"the compiled kernels in {self.cache_path} are damaged, and are being rebuilt")
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            super().save_overload(signature, compiled)
        except Exception:  # a full disk, or a damaged index that couldn't be replaced
            _report(
                f"can't write to {self.cache_path}, so starts are slow: check its disk and mode"
            )


@cache
def _report(text: str) -> None:
    """Once, and not for every kernel."""
    logging.getLogger(__name__).warning("%s", text)


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk and release the GIL.

    There is no fast-math, so every CPU rounds alike and finds the same faces.
    """
    dispatcher = numba.njit(nogil=True, error_model="numpy")(function)
    dispatcher._cache = _Cache(function)  # all that `cache=True` does, with Numba's own class
    return cast(Function, dispatcher)
