"""Writes a note for each request of psycopg 3, as the driver sends or queues it.

All requests pass through three methods, whether they are synchronous or not, in a pipeline or not.
These run under the connection's lock, so the notes are in the order of sending.
"""

from __future__ import annotations

import functools
from types import ModuleType
from typing import Any, Callable

from _unknot_notes import hide_wrapper, note_request


def patch(psycopg: ModuleType) -> None:
    cursors = {*psycopg.Cursor.__mro__, *getattr(psycopg, "ClientCursor", object).__mro__}
    for cursor in cursors:
        _precede(cursor, "_execute_send", _note_query)
        _precede(cursor, "_send_query_prepared", _note_prepared)
    for connection in psycopg.Connection.__mro__:
        _precede(connection, "_exec_command", _note_command)


def _note_query(cursor: Any, query: Any, **_: Any) -> None:
    note_request(cursor.connection.pgconn.backend_pid, query.query)


def _note_prepared(cursor: Any, _name: bytes, query: Any, **_: Any) -> None:
    _note_query(cursor, query)


def _note_command(connection: Any, command: Any, *_args: Any, **_: Any) -> None:
    """The driver's own commands, such as COMMIT, SAVEPOINT and FETCH."""
    if isinstance(command, str):
        command = command.encode()
    elif not isinstance(command, bytes):
        command = command.as_bytes(connection)
    note_request(connection.pgconn.backend_pid, command)


def _precede(owner: type, name: str, note: Callable[..., None]) -> None:
    if name not in vars(owner):
        return
    method = vars(owner)[name]

    @functools.wraps(method)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        try:
            note(*args, **kwargs)
        except Exception:
            pass
        try:
            return method(*args, **kwargs)
        except BaseException as error:
            hide_wrapper(error)
            raise

    setattr(owner, name, wrapper)
