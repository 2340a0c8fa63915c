"""Kernels, written once: interpreted while the work is small, compiled by Numba when it is not.

A kernel is a plain function within Numba's subset, marked with `@kernel`. It may call other kernels and
the bit functions below. Callers go through `choose`, and get the same result either way.
"""

import re
import sys
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast

from kbc import progress

F = TypeVar("F", bound=Callable[..., Any])

PATIENCE = 3_000_000
"""Inner-loop steps that a kernel may run interpreted: about as long as it takes to load Numba."""
_LOADED_PATIENCE = 100_000
"""The same once Numba is loaded: about as long as it takes to fetch one more kernel from the cache."""
_MARKED = re.compile(rb"@(jit\.)?(kernel|lean|inlined)\b")

_spent: dict[Callable[..., Any], float] = {}
_options: dict[Callable[..., Any], dict[str, bool]] = {}
_compiled: dict[Callable[..., Any], Any] = {}
_namespaces: dict[str, dict[str, Any]] = {}
_forced: ContextVar[bool | None] = ContextVar("forced", default=None)
_lock = threading.RLock()


def kernel(function: F) -> F:
    """Mark `function` as a kernel. It stays a plain function."""
    _spent[function] = 0
    return function


def lean(function: F) -> F:
    """Mark a kernel that allocates nothing. It is compiled without counting references to its arrays."""
    _options[function] = {"_nrt": False}
    return kernel(function)


def inner(function: F) -> F:
    """Mark a `lean` kernel that only other kernels call. With no way in from Python, it compiles sooner."""
    _options[function] = {"_nrt": False, "no_cpython_wrapper": True}
    return kernel(function)


def inlined(function: F) -> F:
    """Mark an `inner` kernel that becomes part of its callers, so that a call costs nothing."""
    _options[function] = {"_nrt": False, "forceinline": True, "no_cpython_wrapper": True}
    return kernel(function)


def choose(function: F, work: float) -> F:
    """The form of a kernel to run for about `work` inner-loop steps.

    Work adds up over calls, so that many small calls end up compiled as one large call does.
    """
    _spent[function] += work
    forced = _forced.get()
    worthwhile = _spent[function] > (_LOADED_PATIENCE if _compiled else PATIENCE)
    return compiled(function) if (worthwhile if forced is None else forced) else function


def expect(function: Callable[..., Any], work: float) -> None:
    """Say what many calls to come will add up to, so that the first of them are not interpreted in vain."""
    if work > PATIENCE:
        choose(function, work)


@contextmanager
def forced(compile: bool) -> Iterator[None]:
    """Run every kernel of the block compiled, or interpreted, whatever its work."""
    token = _forced.set(compile)
    try:
        yield
    finally:
        _forced.reset(token)


def popcount(word: Any) -> int:
    """The number of set bits in a 64-bit word."""
    return (int(word) & 0xFFFFFFFFFFFFFFFF).bit_count()


def lowest_bit(word: Any) -> int:
    """The index of the lowest set bit of a word that is not 0."""
    bits = int(word)
    return (bits & -bits).bit_length() - 1


def compiled(function: F) -> F:
    """The kernel as machine code, cached on disk. It releases the GIL."""
    with _lock:
        if function not in _compiled:
            _compile_module(function.__module__)
        return cast(F, _compiled[function])


def _compile_module(module: str) -> None:
    """Copy a module's kernels into a namespace of their own, where each name stands for the compiled form."""
    if module in _namespaces:
        return
    intrinsics = _start_numba()
    namespace = _namespaces[module] = dict(vars(sys.modules[module]))
    functions = {name: value for name, value in namespace.items() if isinstance(value, FunctionType)}
    for function in functions.values():
        if function in _spent and function.__module__ == module:
            copy = FunctionType(function.__code__, namespace)
            copy.__qualname__ += f"_{_stamp(Path(function.__code__.co_filename).parent)}"
            _compiled[function] = _dispatcher(copy, _options.get(function, {}))
    for name, function in functions.items():
        namespace[name] = compiled(function) if function in _spent else intrinsics.get(function, function)


@cache
def _stamp(package: Path) -> str:
    """A digest of a package's kernels, which becomes part of their names in the cache.

    Numba notices a change only in a kernel's own file, and not in those of the kernels that it calls.
    """
    sources = filter(_MARKED.search, map(Path.read_bytes, sorted(package.glob("*.py"))))
    return f"{zlib.crc32(b''.join([Path(__file__).read_bytes(), *sources])):08x}"


def _dispatcher(function: FunctionType, extra: dict[str, bool]) -> Any:
    import numba

    jit: Any = numba.njit
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **extra}
    try:
        return jit(cache=True, **options)(function)
    except RuntimeError:  # Neither the installation nor the user's cache folder can be written.
        return jit(**options)(function)


def _outlook() -> str:
    if all(dispatcher.stats.cache_path for dispatcher in [*_compiled.values()]):
        return "later runs reuse them"
    return "to keep them for later runs, set NUMBA_CACHE_DIR to a folder that you can write to"


@cache
def _start_numba() -> dict[Callable[..., Any], Any]:
    """Have Numba announce its first compilation, and return the bit functions as single instructions."""
    from numba import types
    from numba.core import event
    from numba.extending import intrinsic

    class Announcer(event.Listener):  # type: ignore[misc]
        said = False

        def on_start(self, _: object) -> None:
            if not self.said:
                self.said = True
                progress.announce(f"compiling kbc's kernels for this machine; {_outlook()}")

        def on_end(self, _: object) -> None:
            pass

    def instruction(emit: Callable[[Any, Any, Any], Any]) -> Any:
        def typed(_: Any, word: Any) -> Any:
            def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
                bits = context.cast(builder, arguments[0], word, types.uint64)
                return emit(context, builder, bits)

            return types.int64(word), generate

        return intrinsic(typed)

    event.register("numba:compile", Announcer())
    return {
        popcount: instruction(lambda context, builder, bits: builder.ctpop(bits)),
        lowest_bit: instruction(
            lambda context, builder, bits: builder.cttz(bits, context.get_constant(types.boolean, True))
        ),
    }
