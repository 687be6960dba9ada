"""How armwise compiles: Numba's options and its disk cache, in one place."""

import hashlib
import logging
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, cast

import numba
from numba.core import caching
from numba.core.runtime import rtsys

from armwise.kernels.compiler.pipelines import Kernel, Routine

Function = TypeVar("Function", bound=Callable[..., Any])

# No fastmath: kernels meet infinities, and sums must not depend on how they were vectorised.
# Unless `forceinline` is set, a function takes it from whichever caller happens to compile it first.
_OPTIONS = {"error_model": "numpy", "nogil": True, "forceinline": False, "no_cfunc_wrapper": True}
_INTERNAL = {"no_cpython_wrapper": True, "pipeline_class": Routine, **_OPTIONS}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep the machine code on disk."""
    return _cached(function, _nrt=True)


def routine(function: Function) -> Function:
    """Compile a function that only other compiled functions call."""
    return cast(Function, numba.njit(_nrt=True, **_INTERNAL)(function))


def inlined(function: Function) -> Function:
    """A small routine for inner loops. It is copied into its callers and cannot allocate."""
    return cast(Function, numba.njit(_nrt=False, **_INTERNAL | {"forceinline": True})(function))


def outlined(function: Function) -> Function:
    """A larger routine for inner loops, compiled once and called. It cannot allocate."""
    return cast(Function, numba.njit(_nrt=False, **_INTERNAL)(function))


def step(function: Function) -> Function:
    """A kernel for the simulator's inner loop. It cannot allocate, so it counts no references.

    It may call a `kernel` or a `routine`, but not one that returns an array.
    """
    return _cached(function, _nrt=False)


def allocating_step(function: Function) -> Function:
    """A `step` that may allocate, at a small cost for each array that it is given."""
    return _cached(function, _nrt=True)


def _cached(function: Function, **options: bool) -> Function:
    dispatcher = numba.njit(pipeline_class=Kernel, **options, **_OPTIONS)(function)
    with suppress(RuntimeError):  # no folder can be written, so each process compiles for itself
        dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    """Numba notices edits only in a kernel's own file; this notices them in its imports too.

    Numba still picks the folder, and uses the user's own where the package is read-only.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file._source_stamp = _fingerprint(function.__module__)

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first import its whole compiler, and SciPy, which cached code does not need.
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            found = self._load_overload(signature, context)
        if found is None:
            _announce_compiling()
        return found


@cache
def _announce_compiling() -> None:
    logging.getLogger("armwise").warning(
        "Compiling for this computer, once. It can take 20 seconds."
    )


@cache
def _fingerprint(module: str) -> str:
    """A hash of a module's source, and of every armwise module that it imports, however deeply."""
    sources, waiting = {}, [module]
    while waiting:
        if (name := waiting.pop()) not in sources:
            sources[name], imports = _read(name)
            waiting += imports
    return hashlib.sha256(repr(sorted(sources.items())).encode()).hexdigest()


@cache
def _read(name: str) -> tuple[str, list[str]]:
    """The source's hash and imports. Its text shows them all, also those of bare constants."""
    module = sys.modules[name]
    source = Path(str(module.__file__)).read_text(encoding="utf-8")
    imports = re.findall(r"^from (armwise[\w.]*) import", source, re.MULTILINE)
    if not hasattr(module, "__path__"):  # a package also holds whatever anyone has imported
        whole = (value.__name__ for value in vars(module).values() if isinstance(value, ModuleType))
        imports += [one for one in whole if one.startswith("armwise.")]
    return hashlib.sha256(source.encode()).hexdigest(), imports
