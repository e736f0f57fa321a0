"""The one way that watchd compiles a kernel."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

__all__ = ["kernel"]

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk and release the GIL.

    There is no fast-math, so every CPU rounds alike and finds the same faces.
    """
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))
