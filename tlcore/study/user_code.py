"""The user's own code: load it from a file, pack it for the workers, and tell when it has changed.

A stored run is reused only while its method's fingerprint is the same. The fingerprint is a hash of three things: the
very bytes that the workers receive, the user's Python files, and the versions of the installed packages. It errs toward
recomputing, since an edit to any of those files retires the runs, whether or not a fit can reach it.
"""

import dis
import functools
import hashlib
import importlib
import io
import os
import pickle
import re
import site
import sys
import sysconfig
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from tlcore.data.cache import installed_packages

_TLCORE = Path(__file__).resolve().parents[1]
# A pickle holds only the variables that code names. Code that uses one of these may read any other.
_LOOKUPS = {"globals", "eval", "exec", "sys.modules"}
# cloudpickle gives each class a random tag of this form, which would make every process's bytes differ.
_CLASS_TAG = re.compile("[0-9a-f]{32}")
_CachedFunction = type(functools.cache(len))


@functools.cache
def _is_own(path: str) -> bool:
    """Whether a file or a folder is the user's, and no part of Python, of an installed package or of tlcore."""
    libraries = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages(), str(_TLCORE)]
    place = Path(path).resolve()
    in_library = any(place.is_relative_to(Path(folder).resolve()) for folder in libraries)
    return Path(path).is_absolute() and not in_library and "site-packages" not in place.parts


def _own_modules() -> dict[str, ModuleType]:
    """The loaded modules that come from the user's Python files, or from a folder of them."""
    found = {}
    for name, module in list(sys.modules.items()):
        variables = getattr(module, "__dict__", {})
        if file := variables.get("__file__"):
            places = [file] if file.endswith(".py") else []
        else:
            places = variables.get("__path__", []) if "." not in name or name.rpartition(".")[0] in found else []
        if name != "__main__" and not name.startswith("tlcore.") and any(map(_is_own, places)):
            found[name] = module
    return found


def _python_files(folder: Path) -> list[Path]:
    """The Python files in a folder and below it. A subfolder that holds none, such as one of data, is not searched."""
    found = []
    for place, subfolders, files in os.walk(folder):
        own = sorted(Path(place, file) for file in files if file.endswith(".py"))
        subfolders[:] = sorted(filter(str.isidentifier, subfolders)) if own or Path(place) == folder else []
        found += own
    return [file for file in found if file.is_file()]


@contextmanager
def _apart(folders: Iterable[str], modules: Mapping[str, ModuleType]) -> Iterator[None]:
    """Meanwhile, an import finds these `modules` and the files in these `folders`, and no other method's.

    What it imports of the user's is forgotten afterwards, so that the next import reads the file again.
    """
    hidden, path, bytecode = _own_modules(), sys.path[:], sys.dont_write_bytecode
    for name in hidden:
        del sys.modules[name]
    sys.modules.update(modules)
    sys.path[:0] = folders
    sys.dont_write_bytecode = True  # Python's cache can miss an edit that is made within a second
    importlib.invalidate_caches()
    try:
        yield
    finally:
        for name in {*_own_modules(), *modules}:
            sys.modules.pop(name, None)
        sys.modules.update(hidden)
        sys.path[:], sys.dont_write_bytecode = path, bytecode


@contextmanager
def loaded(file: Path) -> Iterator[ModuleType]:
    """The file as a module. It may import the files beside it."""
    if not file.is_file():
        raise ValueError(f"{file} does not exist.")
    module = ModuleType("_tlcore_method")
    module.__file__ = str(file.resolve())
    with _apart([str(file.resolve().parent)], {module.__name__: module}):
        exec(compile(file.read_bytes(), module.__file__, "exec"), vars(module))
        yield module


class _Packer(cloudpickle.Pickler):
    """Pickles the user's functions and classes as they are in memory, and notes what it meets of them."""

    def __init__(self) -> None:
        self.stream = io.BytesIO()
        super().__init__(self.stream)
        #: The variables and modules that the code names, and the namespaces that it lies in.
        self.names: set[str] = set()
        self.namespaces: list[dict[str, Any]] = []

    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, _CachedFunction):  # by name, a worker would find some other version of it
            return functools.cache, (thing.__wrapped__,)
        recipe = super().reducer_override(thing)
        if isinstance(thing, CodeType):
            steps = dis.get_instructions(thing)
            self.names.update(step.argval for step in steps if step.opname in {"LOAD_GLOBAL", "IMPORT_NAME"})
            if {"sys", "modules"} <= set(thing.co_names):
                self.names.add("sys.modules")
        elif recipe is not NotImplemented and isinstance(thing, FunctionType):
            self.namespaces.append(thing.__globals__)
        elif recipe is not NotImplemented and isinstance(thing, type):
            build, arguments, *rest = recipe
            if "__slotnames__" in vars(thing):  # Python adds this when an instance is first copied
                rest[0][0].pop("__slotnames__", None)
            untagged = (None if isinstance(part, str) and _CLASS_TAG.fullmatch(part) else part for part in arguments)
            return build, tuple(untagged), *rest
        return recipe


def _import_folder(namespace: Mapping[str, Any]) -> str:
    """The folder from which the module with these variables was imported."""
    package = namespace.get("__package__") or ""
    return str(Path(namespace["__file__"]).resolve().parents[len(package.split(".")) if package else 0])


@dataclass(frozen=True)
class Parcel:
    """An outside estimator with its code. `pack` makes one.

    `content` is what a worker receives. It is None if that would not be all that a fit can reach, and the estimator is
    then fitted in this process. `folders` hold the user's Python files.
    """

    estimator: Any
    content: bytes | None
    folders: tuple[str, ...]
    modules: Mapping[str, ModuleType]
    fingerprint: str

    def __reduce__(self) -> tuple:
        return Parcel, (None, self.content, self.folders, {}, self.fingerprint)

    @contextmanager
    def opened(self) -> Iterator[Any]:
        """The estimator. Meanwhile, an import inside its functions finds its own files."""
        with _apart(self.folders, self.modules) if self.folders else nullcontext():
            if self.estimator is not None or self.content is None:
                yield self.estimator
                return
            unpacker = pickle.Unpickler(io.BytesIO(self.content))
            estimator, named_modules = unpacker.load(), unpacker.load()
            with _apart((), named_modules) if named_modules else nullcontext():
                yield estimator


@contextmanager
def _by_value(modules: Mapping[str, ModuleType]) -> Iterator[None]:
    """Meanwhile, cloudpickle packs what these modules define, in place of its name."""
    added = [modules[name] for name in modules.keys() - cloudpickle.list_registry_pickle_by_value()]
    added = [module for module in added if sys.modules.get(module.__name__) is module]
    for module in added:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in set(added):
            cloudpickle.unregister_pickle_by_value(module)


def pack(estimator: Any) -> Parcel:
    """The estimator with its code as it is now, and their fingerprint."""
    modules, packer, is_whole = _own_modules(), _Packer(), True
    try:
        with _by_value(modules):
            packer.dump(estimator)
            # The code may import these as it runs.
            packer.dump({name: modules[name] for name in sorted(packer.names & modules.keys())})
    except Exception:  # any object may refuse to be pickled, in its own way
        is_whole = False
    in_files = [variables for variables in packer.namespaces if _is_own(variables.get("__file__", ""))]
    in_cells = [variables for variables in packer.namespaces if not Path(variables.get("__file__", "")).is_absolute()]
    own = in_files + in_cells
    on_the_path = filter(_is_own, map(os.path.abspath, sys.path if own else []))
    folders = tuple(dict.fromkeys([*map(_import_folder, in_files), *on_the_path]))
    looks_up_names = bool(own and packer.names & _LOOKUPS)
    # If neither the content nor the files hold all of its code, no run of it can be reused.
    is_known = is_whole and not (looks_up_names and in_cells)

    content = packer.stream.getvalue()
    digest = hashlib.sha256(content if is_known else uuid.uuid4().bytes)
    digest.update(repr([sys.version, installed_packages()]).encode())
    for folder in (*folders, str(_TLCORE)):
        for file in _python_files(Path(folder)):
            digest.update(hashlib.sha256(file.read_bytes()).digest())
    can_travel = is_whole and not looks_up_names
    return Parcel(estimator, content if can_travel else None, folders, modules, digest.hexdigest()[:16])
