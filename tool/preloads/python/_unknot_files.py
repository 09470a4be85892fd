"""Tells the application's files from those of libraries."""

from __future__ import annotations

import functools
import os
import re
import sys

from _unknot_imports import CODE_FOLDERS, PRELOAD_FOLDER, START_FOLDER

# Matches up to the end of the innermost folder of installed packages.
_PACKAGES = re.compile(r".*/(site-packages|dist-packages|__pypackages__|[^/]+\.egg)/")

# Code that was compiled from anything else, such as a template, has other lines than its file.
_SOURCE_SUFFIXES = ("", ".py", ".wsgi")

_LIBRARY_FOLDERS = [
    os.path.dirname(os.path.realpath(os.__file__)),
    os.path.realpath(PRELOAD_FOLDER),
]
_PREFIXES = (sys.prefix, sys.base_prefix, "/usr", "/usr/local", os.path.expanduser("~/.local"))
_SCRIPT_FOLDERS = [os.path.realpath(os.path.join(prefix, "bin")) for prefix in _PREFIXES]


@functools.lru_cache(maxsize=None)
def application_path(filename: str) -> str | None:
    """The real path for a code object's file name, or None if it is not the application's."""
    if filename.startswith("<") or os.path.splitext(filename)[1] not in _SOURCE_SUFFIXES:
        return None
    path = os.path.realpath(os.path.join(START_FOLDER, filename))
    if not os.path.isfile(path):
        return None
    # The innermost folder decides, since each kind can lie within the other.
    return path if _depth(path, CODE_FOLDERS) >= _library_depth(path) else None


def _library_depth(path: str) -> int:
    packages = _PACKAGES.match(path)
    folders = _LIBRARY_FOLDERS + _SCRIPT_FOLDERS + ([packages.group()] if packages else [])
    return _depth(path, folders)


def _depth(path: str, folders: list[str]) -> int:
    """How deep the innermost of the folders that hold the path is, or 0 if none does."""
    prefixes = (os.path.join(folder, "") for folder in folders)
    return max((prefix.count("/") for prefix in prefixes if path.startswith(prefix)), default=0)
