"""Patches a driver or a test runner just after the application has imported it.

This is all that a process without them loads, so it imports next to nothing.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any, Sequence

# Read at the start, since tests often change the environment and the working directory.
NOTES_FILE = os.environ.get("UNKNOT_NOTES", "")
CODE_FOLDERS = [folder for folder in os.environ.get("UNKNOT_CODE", "").split("\n") if folder]
START_FOLDER = os.getcwd()
PRELOAD_FOLDER = os.path.dirname(os.path.abspath(__file__))

# For each module to patch, the preload's module whose patch() does it.
PATCHERS = {
    "asyncpg": "_unknot_asyncpg",
    "psycopg": "_unknot_psycopg",
    "psycopg2": "_unknot_psycopg2",
    "unittest": "_unknot_tests",
}


def watch() -> None:
    if sys.version_info < (3, 8) or not os.access(NOTES_FILE, os.W_OK):
        return
    if any(isinstance(finder, Finder) for finder in sys.meta_path):
        return
    sys.meta_path.insert(0, Finder())
    for name in PATCHERS.keys() & sys.modules.keys():  # a .pth file can come first
        patch(name)


def patch(name: str) -> None:
    try:
        __import__(PATCHERS[name]).patch(sys.modules[name])
    except Exception:
        pass


class Finder:
    """Also finds the preload's own modules, whose folder is no longer on sys.path."""

    def __init__(self) -> None:
        self.searching: set[str] = set()  # other tools' finders ask this one in their turn

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name.startswith("_unknot_"):
            from importlib.machinery import PathFinder

            return PathFinder.find_spec(name, [PRELOAD_FOLDER])
        if name not in PATCHERS or name in self.searching or name in sys.modules:
            return None
        self.searching.add(name)
        try:
            return find_and_wrap(name, path, target)
        finally:
            self.searching.discard(name)

    def invalidate_caches(self) -> None:
        pass


def find_and_wrap(
    name: str, path: Sequence[str] | None, target: ModuleType | None
) -> ModuleSpec | None:
    for finder in list(sys.meta_path):
        spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
        if spec is None:
            continue
        if hasattr(spec.loader, "exec_module"):
            loader: Any = PatchingLoader(spec)
            spec.loader = loader
        return spec
    return None


class PatchingLoader:
    """Stands in for a module's loader, and puts that back before the module runs."""

    def __init__(self, spec: ModuleSpec) -> None:
        self._spec = spec
        self._loader: Any = spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_loader"), name)

    def exec_module(self, module: ModuleType) -> None:
        self._spec.loader = module.__loader__ = self._loader
        self._loader.exec_module(module)
        patch(self._spec.name)
