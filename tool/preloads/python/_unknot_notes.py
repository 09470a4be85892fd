"""Writes the notes that tell unknot where statements come from. Nothing here raises."""

from __future__ import annotations

import json
import os
import posix  # unlike os, it is left alone by tests that mock the file system
import re
from _thread import RLock  # type: ignore[attr-defined]
from typing import Callable

from _unknot_imports import NOTES_FILE
from _unknot_stack import application_stack
from _unknot_tests import current_test

_LEADING_ASCII = re.compile(rb"[\x01-\x7f]{0,120}")
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode

_lock = RLock()
_open_spans: dict[int, int] = {}  # how many, for each backend


def note_request(pid: int, sql: bytes) -> None:
    """Stands for the connection's next request that starts with this text."""
    start = _LEADING_ASCII.match(sql)
    _write({"pid": pid, "sql": start.group().decode() if start else "", **_origin()})


def open_span(backend_pid: Callable[[], int | None]) -> int | None:
    """All that the connection sends until close_span comes from here. Returns what that takes."""
    try:
        pid = backend_pid()
        if not pid:
            return None
        origin = _origin()
        with _lock:
            others = _open_spans.get(pid, 0)
            _open_spans[pid] = others + 1
            # Of calls that overlap on a shared connection, there is no telling which sends first.
            _write({"pid": pid} if others else {"pid": pid, **origin})
        return pid
    except Exception:
        return None


def close_span(pid: int | None) -> None:
    if pid is None:
        return
    with _lock:
        others = _open_spans.pop(pid, 1) - 1
        if others:
            _open_spans[pid] = others
        _write({"pid": pid})


def hide_wrapper(error: BaseException) -> None:
    """Takes the frame that caught the error out of its traceback. It works from Python 3.11."""
    traceback = error.__traceback__
    BaseException.with_traceback(error, traceback.tb_next if traceback else None)


def _origin() -> dict[str, object]:
    origin: dict[str, object] = {"stack": []}
    try:
        origin["stack"] = application_stack()
        test = current_test()
        if test:
            origin["test"] = test
    except Exception:
        pass
    return origin


def _write(note: dict[str, object]) -> None:
    # A descriptor that stayed open could be closed by the application, and its number reused.
    try:
        line = (_encode(note) + "\n").encode("utf-8", "replace")
        descriptor = posix.open(NOTES_FILE, os.O_WRONLY | os.O_APPEND)
        try:
            posix.write(descriptor, line)
        finally:
            posix.close(descriptor)
    except Exception:
        pass


def _forget_other_threads() -> None:
    global _lock
    _lock = RLock()
    _open_spans.clear()


os.register_at_fork(after_in_child=_forget_other_threads)
