"""Finds the application's frames that led to a statement, across greenlets and asyncio's tasks."""

from __future__ import annotations

import sys
from types import FrameType
from typing import Any, Iterator

from _unknot_files import application_path

MAX_FRAMES = 12
_MAX_TASKS = 8
_MAX_FUTURES_BETWEEN_TASKS = 3

# What lies beyond these only launched the tests, as manage.py does.
_TEST_RUNNERS = ("/unittest/suite.py", "/_pytest/runner.py")


def application_stack() -> list[tuple[str, int, str]]:
    stack = []
    for frame in _callers():
        code = frame.f_code
        path = application_path(code.co_filename)
        if path and frame.f_lineno:
            name = "" if code.co_name.startswith("<") else code.co_name
            stack.append((path, frame.f_lineno, name))
        if len(stack) == MAX_FRAMES or code.co_filename.endswith(_TEST_RUNNERS):
            break
    return stack


def _callers() -> Iterator[FrameType]:
    """Innermost first. The line that started the event loop did not ask for a task's statement."""
    task = _current_task()
    first_frame_of_task = getattr(task.get_coro(), "cr_frame", None) if task else None
    for frame in _running_frames():
        if frame.f_code.co_name == "greenlet_spawn":
            yield from _frames_of_waiting_greenlet(frame)
        yield frame
        if frame is first_frame_of_task:
            break
    for _ in range(_MAX_TASKS):
        task = task and _task_waiting_for(task, _MAX_FUTURES_BETWEEN_TASKS)
        if task is None:
            return
        yield from reversed(list(_suspended_frames(task.get_coro())))


def _outwards(frame: FrameType | None) -> Iterator[FrameType]:
    while frame is not None:
        yield frame
        frame = frame.f_back


def _running_frames() -> Iterator[FrameType]:
    yield from _outwards(sys._getframe())
    # SQLAlchemy's greenlets work for their parent. Others, such as gevent's, do not.
    greenlets = sys.modules.get("greenlet")
    current = greenlets.getcurrent() if greenlets else None
    if current is not None and type(current).__module__.startswith("sqlalchemy."):
        yield from _outwards(current.parent.gr_frame)


def _frames_of_waiting_greenlet(spawner: FrameType) -> Iterator[FrameType]:
    """SQLAlchemy runs synchronous code in a greenlet, and awaits the driver on its behalf."""
    frame = getattr(spawner.f_locals.get("context"), "gr_frame", None)
    return _outwards(frame)


def _current_task() -> Any:
    asyncio = sys.modules.get("asyncio")
    if asyncio is None or asyncio._get_running_loop() is None:
        return None
    return asyncio.current_task()


def _task_waiting_for(future: Any, hops_left: int) -> Any:
    """The one task that awaits the future, directly or through gather, shield or wait_for."""
    asyncio = sys.modules["asyncio"]
    waiters = set()
    for callback, _context in getattr(future, "_callbacks", None) or ():
        owner = getattr(callback, "__self__", None)
        if isinstance(owner, asyncio.Task):
            waiters.add(owner)
        elif hops_left > 0:
            for value in _captured_by(callback):
                if isinstance(value, asyncio.Future) and not isinstance(value, asyncio.Task):
                    waiters.add(_task_waiting_for(value, hops_left - 1))
    waiters.discard(None)
    return waiters.pop() if len(waiters) == 1 else None


def _captured_by(callback: Any) -> Iterator[object]:
    """The values that a partial function or a closure holds."""
    yield from getattr(callback, "args", ())
    for cell in getattr(callback, "__closure__", None) or ():
        try:
            yield cell.cell_contents
        except ValueError:  # the variable has no value yet
            pass


def _suspended_frames(coroutine: Any) -> Iterator[FrameType]:
    """Outermost first."""
    while getattr(coroutine, "cr_frame", None) is not None:
        yield coroutine.cr_frame
        coroutine = coroutine.cr_await
