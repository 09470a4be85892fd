"""Knows the running test of pytest, and of unittest and the runners built on it."""

from __future__ import annotations

import functools
import os
from _thread import get_ident
from types import ModuleType

_test_by_thread: dict[int, object] = {}


def current_test() -> str:
    pytest_name = os.environ.get("PYTEST_CURRENT_TEST")
    if pytest_name:
        return pytest_name[: -len(" (call)")] if pytest_name.endswith(" (call)") else pytest_name
    running = _test_by_thread.copy()
    if get_ident() in running:
        return str(running[get_ident()])
    # Another thread, such as a live server's, works for the test if there is only one.
    return str(running.popitem()[1]) if len(running) == 1 else ""


def patch(unittest: ModuleType) -> None:
    """Listens on the result rather than the test, so as to add no frame to a test's stack."""
    start_test = unittest.TestResult.startTest
    stop_test = unittest.TestResult.stopTest

    @functools.wraps(start_test)
    def start(self: object, test: object) -> None:
        _test_by_thread[get_ident()] = test
        start_test(self, test)

    @functools.wraps(stop_test)
    def stop(self: object, test: object) -> None:
        _test_by_thread.pop(get_ident(), None)
        stop_test(self, test)

    unittest.TestResult.startTest = start
    unittest.TestResult.stopTest = stop
