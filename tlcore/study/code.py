"""Fingerprint an outside estimator's code, and carry that very code to workers.

A stored run is reused only while its method's fingerprint is the same, so the fingerprint follows everything that a
fit can reach from the estimator: its parameters, its classes, the functions that they call, and those functions'
constants, defaults, global variables and imports. It is taken from the code in memory, not from files, so it covers
notebook cells, and a module that was edited but not reloaded. Installed packages count by their files' sizes and dates.
"""

import dis
import functools
import hashlib
import importlib
import importlib.util
import io
import site
import sys
import sysconfig
import types
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

_PLAIN = (type(None), bool, int, float, complex, str, bytes, type(Ellipsis), range)
# What a function does is in these parts of its code object. File names and line numbers are left out.
_CODE_PARTS = (
    "co_code", "co_consts", "co_names", "co_varnames", "co_freevars", "co_argcount", "co_posonlyargcount",
    "co_kwonlyargcount", "co_flags", "co_exceptiontable",
)  # fmt: skip
# Marks an object whose contents cannot be read, so that no other process reuses a run that involves it.
_THIS_PROCESS = uuid.uuid4().hex
_CachedFunction = type(functools.cache(len))


@functools.cache
def _library_folders() -> tuple[Path, ...]:
    folders = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    return (*(Path(folder).resolve() for folder in folders), Path(__file__).resolve().parents[1])


@functools.cache
def _in_library(file: str) -> bool:
    path = Path(file).resolve()
    return any(path.is_relative_to(folder) for folder in _library_folders()) or "site-packages" in path.parts


def _is_own(module_name: str | None) -> bool:
    """Whether a module is the user's own Python source, as opposed to installed or compiled code."""
    if module_name is None or module_name.partition(".")[0] in sys.stdlib_module_names:
        return False
    module = sys.modules.get(module_name)
    if module is None or module_name == "__main__":
        return True
    file = getattr(module, "__file__", None) or next(iter(getattr(module, "__path__", ())), None)
    if file is None:  # made in memory: by the user, unless it lies inside an installed package
        return "." not in module_name or _is_own(module_name.partition(".")[0])
    return not _in_library(file) and Path(file).suffix not in {".so", ".pyd"}


@functools.cache
def _package_stamp(name: str) -> str:
    """Changes when an installed package is upgraded, reinstalled or edited."""
    spec = None
    if name not in sys.stdlib_module_names:
        with suppress(ImportError, ValueError):
            spec = importlib.util.find_spec(name)
    if spec is None:
        return sys.version
    files = [file for folder in spec.submodule_search_locations or () for file in sorted(Path(folder).rglob("*.py"))]
    if spec.has_location and spec.origin:
        files.append(Path(spec.origin))
    return hashlib.sha256(
        repr([(stat.st_size, stat.st_mtime_ns) for stat in map(Path.stat, files)]).encode()
    ).hexdigest()


def _instructions(code: types.CodeType) -> Iterator[dis.Instruction]:
    """Those of a function, and of the functions and comprehensions inside it."""
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _instructions(constant)


def _imported_names(function: types.FunctionType) -> Iterator[str]:
    """The modules that a function may import as it runs."""
    steps = [step for step in _instructions(function.__code__) if step.opname != "EXTENDED_ARG"]
    for place, step in enumerate(steps):
        if step.opname == "IMPORT_NAME":
            # An import is preceded by its number of leading dots, and by the names taken from the module.
            dots, names = steps[place - 2].argval, steps[place - 1].argval
            with suppress(ImportError):
                module = importlib.util.resolve_name("." * dots + step.argval, function.__globals__.get("__package__"))
                yield module.partition(".")[0]
                yield module
                yield from (f"{module}.{name}" for name in names or ())


def _is_special(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")


class Survey:
    """Everything that `estimator` can reach.

    `fingerprint` is its hash. `modules` are the user's own modules that hold any of it, and `imported` those of them
    that a function imports only as it runs.
    """

    def __init__(self, estimator: Any) -> None:
        self.modules: set[str] = set()
        self.imported: set[str] = set()
        self._digest = hashlib.sha256(sys.version.encode())
        self._seen: dict[int, tuple[int, Any]] = {}  # the objects are kept, so that their ids stay unique
        pending = [estimator]
        while pending:
            pending += reversed(self._visit(pending.pop()))
        self.fingerprint = self._digest.hexdigest()[:16]

    def _note(self, *facts: object) -> None:
        self._digest.update(repr(facts).encode())

    def _visit(self, thing: Any) -> list[Any]:
        """Add what is plain about `thing` to the hash, and return the parts that are still to be visited."""
        if type(thing) in _PLAIN:
            self._note(thing)
            return []
        if type(thing) is not tuple:  # whether two equal tuples are one object is up to the compiler
            if id(thing) in self._seen:
                self._note("again", self._seen[id(thing)][0])
                return []
            self._seen[id(thing)] = (len(self._seen), thing)
        parts = self._parts(thing)
        self._note(type(thing).__name__, len(parts))
        return parts

    def _parts(self, thing: Any) -> list[Any]:
        if type(thing) in (list, tuple):
            return list(thing)
        if type(thing) in (dict, types.MappingProxyType):
            return list(thing.items())
        if isinstance(thing, set | frozenset):
            return sorted(thing, key=repr)
        if isinstance(thing, np.ndarray) and not thing.dtype.hasobject:
            return [str(thing.dtype), thing.shape, hashlib.sha256(thing.tobytes()).hexdigest()]
        if "torch" in sys.modules and isinstance(thing, sys.modules["torch"].Tensor):
            return [str(thing.dtype), thing.requires_grad, thing.detach().cpu().to_dense().double().numpy()]
        if isinstance(thing, types.CodeType):
            return [getattr(thing, part) for part in _CODE_PARTS]
        if isinstance(thing, types.ModuleType):
            return self._module_parts(thing)
        if isinstance(thing, type):
            return self._class_parts(thing)
        if isinstance(thing, types.FunctionType):
            return self._function_parts(thing)
        if isinstance(thing, types.MethodType):
            return [thing.__func__, thing.__self__]
        if isinstance(thing, property):
            return [thing.fget, thing.fset]
        if isinstance(thing, functools.cached_property):
            return [thing.func]
        if isinstance(thing, staticmethod | classmethod | _CachedFunction):
            return [thing.__wrapped__]
        return self._state(thing)

    def _own(self, module_name: str | None) -> bool:
        """Whether the module is the user's. If it is not, its package's stamp joins the hash."""
        if _is_own(module_name):
            self.modules.add(str(module_name))
            return True
        self._note(module_name, _package_stamp((module_name or "builtins").partition(".")[0]))
        return False

    def _module_parts(self, module: types.ModuleType) -> list[Any]:
        if not self._own(module.__name__):
            return []
        return [(name, value) for name, value in vars(module).items() if not _is_special(name)]

    def _class_parts(self, cls: type) -> list[Any]:
        if not self._own(cls.__module__):
            return [cls.__qualname__]
        # Python adds special entries of its own as a class is used. Special methods are the user's.
        members = [
            (name, value)
            for name, value in vars(cls).items()
            if name != "_abc_impl"
            and (not _is_special(name) or hasattr(value, "__code__") or hasattr(value, "__func__"))
        ]
        return [cls.__qualname__, cls.__bases__, *members]

    def _function_parts(self, function: types.FunctionType) -> list[Any]:
        enclosed = []
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # a variable that is not yet assigned
                enclosed.append(cell.cell_contents)
        if not self._own(function.__globals__.get("__name__")):
            # A library's decorator encloses the user's function.
            return [function.__qualname__, *enclosed]
        code, variables = function.__code__, function.__globals__
        used = {step.argval for step in _instructions(code) if step.opname in {"LOAD_GLOBAL", "LOAD_NAME"}}
        found = [(name, variables[name]) for name in sorted(used) if name in variables]
        imports = [self._imported(name) for name in _imported_names(function)]
        return [code, function.__defaults__, function.__kwdefaults__, vars(function), *enclosed, *found, *imports]

    def _imported(self, name: str) -> Any:
        """The user's module `name`, loaded if need be. For a library, its stamp. None if it is no module."""
        package = name.partition(".")[0]
        try:
            spec = None if package in sys.stdlib_module_names else importlib.util.find_spec(package)
            place = spec and (spec.origin or next(iter(spec.submodule_search_locations or ()), None))
            if not place or _in_library(place):
                return _package_stamp(package)
            module = importlib.import_module(name)
        except (ImportError, ValueError):
            return None
        self.imported.add(name)
        return module

    def _state(self, thing: Any) -> list[Any]:
        """An ordinary object's class and contents, as pickle would take them."""
        try:
            recipe = thing.__reduce_ex__(4)
        except Exception:  # any class may refuse, in its own way
            return [type(thing), _THIS_PROCESS, id(thing)]
        if isinstance(recipe, str):  # a compiled function, known by its name
            self._own(getattr(thing, "__module__", None))
            return [recipe, getattr(thing, "__wrapped__", None)]
        return [type(thing), *(list(part) if isinstance(part, Iterator) else part for part in recipe)]


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, thing: Any) -> Any:
        # A cached function is otherwise pickled by name, and a worker would import some other version of it.
        if isinstance(thing, _CachedFunction) and _is_own(thing.__module__):
            return functools.cache, (thing.__wrapped__,)
        return super().reducer_override(thing)


class Parcel:
    """An estimator that, when pickled, takes the user's code along. Workers need no copy of the user's files."""

    def __init__(self, estimator: Any, imported: dict[str, types.ModuleType] | None = None) -> None:
        self.estimator, self.imported = estimator, imported or {}

    @functools.cached_property
    def _packed(self) -> bytes:
        survey, stream = Survey(self.estimator), io.BytesIO()
        already = cloudpickle.list_registry_pickle_by_value()
        modules = [sys.modules[name] for name in survey.modules - already if name in sys.modules]
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        try:
            _Pickler(stream).dump((self.estimator, {name: sys.modules[name] for name in survey.imported}))
        finally:
            for module in modules:
                cloudpickle.unregister_pickle_by_value(module)
        return stream.getvalue()

    def __reduce__(self) -> tuple:
        return _unpack, (self._packed,)

    @contextmanager
    def opened(self) -> Iterator[Any]:
        """The estimator. Meanwhile, an import inside its functions finds the modules that came with it."""
        hidden = {name: sys.modules[name] for name in self.imported if name in sys.modules}
        sys.modules.update(self.imported)
        try:
            yield self.estimator
        finally:
            for name in self.imported:
                del sys.modules[name]
            sys.modules.update(hidden)


def _unpack(packed: bytes) -> Parcel:
    return Parcel(*cloudpickle.loads(packed))
