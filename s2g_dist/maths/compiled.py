"""How kernels are compiled: serial, without the GIL, and cached on disk where that is possible."""

import functools
import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba as _numba

numba: Any = _numba  # its type stubs lack the options and the configuration used here

#: Compiled, a function takes NumPy's scalars for Python's, which its annotations cannot say. So it is typed Any.
Function = Callable[..., Any]

_COMMON: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_ANY_ORDER = {"reassoc", "contract", "nsz"}


def kernel(function: Function) -> Any:
    return _compile(function)


def bare(function: Function) -> Any:
    """For kernels that allocate nothing: without reference counts, passing arrays costs no atomics."""
    return _compile(function, _nrt=False)


def inlined(function: Function) -> Any:
    """For helpers of kernels. They must allocate nothing, and Python can call only their `py_func`."""
    return _helper(function)


def summing(function: Function) -> Any:
    """Lets sums of floats be vectorised. Their order is then fixed per CPU type, not by the source.

    Python must be its only caller. Called from a kernel, it rounds one way when fresh and another from the cache.
    """
    return _compile(function, fastmath=_ANY_ORDER)


def summing_inlined(function: Function) -> Any:
    return _helper(function, fastmath=_ANY_ORDER)


def _helper(function: Function, **options: Any) -> Any:
    # Leaving out the wrapper for Python saves much compiling.
    return numba.njit(function, _nrt=False, forceinline=True, no_cpython_wrapper=True, **_COMMON, **options)


def _compile(function: Function, **options: Any) -> Any:
    compiled = numba.njit(function, **_COMMON, **options)
    folder = _cache_folder(Path(function.__code__.co_filename).parent)
    if folder and not numba.config.DISABLE_JIT:
        callers_choice, numba.config.CACHE_DIR = numba.config.CACHE_DIR, folder
        try:
            compiled.enable_caching()
        finally:
            numba.config.CACHE_DIR = callers_choice
    return compiled


@functools.cache
def _cache_folder(package: Path) -> str | None:
    """A folder per state of the sources, because numba does not notice when a callee's file changes.

    None when the code runs from a zip or nothing is writable: numba's cache crashes in both cases.
    """
    if not package.is_dir():
        return None
    shared = [Path(__file__).with_name(f"{name}.py") for name in ("compiled", "fixed_point", "random")]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sorted([*package.glob("*.py"), *shared])))
    try:
        root = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
        folder = Path(root) / "s2g" / digest.hexdigest()[:16]
        folder.mkdir(parents=True, exist_ok=True)
    except (OSError, RuntimeError):
        return None
    return str(folder) if os.access(folder, os.W_OK) else None
