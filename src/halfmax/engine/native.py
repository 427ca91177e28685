"""Compiling, caching and calling kernels.

Kernels are C functions that call each other by address. So each one compiles once and alone, a new formula
compiles only its own few lines, and the sampler's threads never take Python's lock. A kernel's data arrive as a
record of sizes and array addresses.
"""

import atexit
import ctypes
import hashlib
import os
import shutil
import sys
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numba
import numpy as np
import platformdirs
from filelock import FileLock
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, register_jitable

from halfmax.errors import InputError
from halfmax.system import try_writing_in

# In annotations: a C array of floats, and a record.
type Pointer = Any
type Struct = Any

FLOATS = types.CPointer(types.float64)
_INTEGERS = types.CPointer(types.int64)
_COMPILING = threading.RLock()
_DEFERRED: list[BaseException] = []

# Division by zero gives inf or nan, which the samplers reject, and never an exception.
helper = register_jitable(error_model="numpy")
# For inner loops, where a call would cost more than the work.
inlined = register_jitable(error_model="numpy", forceinline=True)
allocate = types.ExternalFunction("PyMem_RawCalloc", FLOATS(types.intp, types.intp))
release = types.ExternalFunction("PyMem_RawFree", types.void(FLOATS))


@intrinsic
def floats(_context: Any, address: Any) -> Any:
    return FLOATS(address), lambda _, builder, __, args: builder.inttoptr(args[0], ir.DoubleType().as_pointer())


@intrinsic
def integers(_context: Any, address: Any) -> Any:
    return _INTEGERS(address), lambda _, builder, __, args: builder.inttoptr(args[0], ir.IntType(64).as_pointer())


@intrinsic
def after(_context: Any, pointer: Any, count: Any) -> Any:
    """The array that starts `count` items into another."""
    return pointer(pointer, types.int64), lambda _, builder, __, args: builder.gep(args[0], [args[1]])


@intrinsic
def call(_context: Any, address: Any, arguments: Any) -> Any:
    """Call the kernel at an address with a tuple of arguments. Every kernel returns a float."""

    def generate(_: Any, builder: Any, __: Any, args: Any) -> Any:
        values = [builder.extract_value(args[1], index) for index in range(len(arguments))]
        function = ir.FunctionType(ir.DoubleType(), [value.type for value in values])
        return builder.call(builder.inttoptr(args[0], function.as_pointer()), values)

    return types.float64(address, arguments), generate


@intrinsic
def count_one(_context: Any, address: Any) -> Any:
    """Add one to the integer at an address, safely among threads."""

    def generate(_: Any, builder: Any, __: Any, args: Any) -> Any:
        integer = ir.IntType(64)
        return builder.atomic_rmw("add", builder.inttoptr(args[0], integer.as_pointer()), integer(1), "monotonic")

    return types.int64(address), generate


@cache
def cache_folder() -> Path:
    """One folder per version of the engine, since numba doesn't see changes in the files that a kernel calls."""
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    version = hashlib.sha256(sources + f"{sys.version}{numba.__version__}".encode()).hexdigest()[:16]
    folder = Path(os.environ.get("HALFMAX_CACHE") or platformdirs.user_cache_dir("halfmax")) / version
    try:
        folder.mkdir(parents=True, exist_ok=True)
        try_writing_in(folder)
    except OSError:
        folder = Path(tempfile.mkdtemp(prefix="halfmax-"))
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


class Kernel:
    """A function that is compiled, or loaded from the cache, when it is first needed."""

    def __init__(self, function: Callable[..., Any], signature: Any) -> None:
        self._function, self._signature = function, signature
        self._compiled: Any = None

    @property
    def compiled(self) -> Any:
        with _COMPILING:
            if self._compiled is None:
                self._compiled = self._compile()
        return self._compiled

    @cached_property
    def address(self) -> int:
        return int(self.compiled.address)

    def _compile(self) -> Any:
        # numba reads its cache folder when it meets a function. The user's other numba code keeps its own.
        config: Any = numba.config
        users_folder, config.CACHE_DIR = config.CACHE_DIR, str(cache_folder())
        try:
            with FileLock(cache_folder() / f"{self._function.__module__}.{self._function.__name__}.lock"):
                return numba.cfunc(self._signature, cache=True, error_model="numpy")(self._function)
        except (OSError, EOFError) as error:
            raise InputError(f"The cache in {cache_folder()} can't be used ({error}). Delete that folder.") from None
        finally:
            config.CACHE_DIR = users_folder


class OnDemand:
    """A kernel that is not compiled until another kernel first needs it, and gets its address from `demanded`."""

    def __init__(self, wanted: Kernel) -> None:
        self._wanted, self._callback = wanted, ctypes.CFUNCTYPE(ctypes.c_double)(self._provide)
        self._addresses = np.array([0, ctypes.cast(self._callback, ctypes.c_void_p).value], dtype=np.int64)
        self.address = int(self._addresses.ctypes.data)

    def _provide(self) -> float:
        try:
            # A sampler's thread may have too small a stack for the compiler.
            with ThreadPoolExecutor(1) as pool:
                self._addresses[0] = pool.submit(lambda: self._wanted.address).result()
        except BaseException as error:
            _DEFERRED.append(error)
        return 0.0


@helper
def demanded(on_demand: int) -> int:
    """The kernel's address, or 0 if it couldn't be compiled."""
    addresses = integers(on_demand)
    if not addresses[0]:
        call(addresses[1], ())
    return addresses[0]


def raise_deferred() -> None:
    """Raise what went wrong in Python while a kernel was waiting for it, since no exception passes through C."""
    if errors := _DEFERRED[:]:
        _DEFERRED.clear()
        raise errors[0]


def kernel(*argument_types: Any, returns: Any = types.float64) -> Callable[[Callable[..., Any]], Kernel]:
    return lambda function: Kernel(function, returns(*argument_types))


def record_type(integer_fields: str, float_fields: str = "") -> Any:
    """A numba record whose integer fields hold sizes, or the addresses of arrays, kernels and other records."""
    fields = [(name, "i8") for name in integer_fields.split()] + [(name, "f8") for name in float_fields.split()]
    return numba.from_dtype(np.dtype(fields, align=True))


def record_reader(layout: Any) -> Any:
    """A function for kernels, from an address or an array to the record of this type that lies there."""

    def read(_context: Any, address: Any) -> Any:
        def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
            convert = builder.bitcast if address == FLOATS else builder.inttoptr
            return convert(args[0], context.get_value_type(layout))

        return layout(address), generate

    return intrinsic(read)


@cache
def _numpy_type(layout: Any) -> np.dtype:
    return layout.dtype


def address_of(array: np.ndarray) -> int:
    """For a writable, contiguous array. It is three times as fast as asking numpy, which shows in thousands of fits."""
    return ctypes.addressof(ctypes.c_char.from_buffer(array)) if array.size else 0


class Record:
    """A filled record. It keeps alive the arrays that it points to."""

    def __init__(self, layout: Any, **fields: Any) -> None:
        self._layout, self._fields, numbers = layout, fields, []
        kind = _numpy_type(layout)
        for name in kind.names or ():
            if isinstance(value := fields[name], np.ndarray):
                fields[name] = value = np.array(value, np.float64 if value.dtype.kind == "f" else np.int64, order="C")
                numbers.append(address_of(value))
            else:
                numbers.append(getattr(value, "address", value))
        self._memory = np.array([tuple(numbers)], kind)
        self.address = address_of(self._memory)

    def __getitem__(self, name: str) -> Any:
        return self._fields[name]

    def changed(self, **fields: Any) -> "Record":
        """A copy, with arrays of its own."""
        return Record(self._layout, **self._fields | fields)

    @property
    def memory(self) -> np.ndarray:
        return self._memory


def as_python_function(compiled: Kernel, arguments: int) -> Callable[..., float]:
    """A kernel of integer arguments, callable without Python's lock."""
    return ctypes.CFUNCTYPE(ctypes.c_double, *[ctypes.c_int64] * arguments)(compiled.address)
