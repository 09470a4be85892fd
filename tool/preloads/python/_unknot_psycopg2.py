"""Puts a span around each call of psycopg2 that talks to the server.

Its connection and cursor are C types, which refuse setattr. Handing out subclasses instead would
change what type() says, and miss objects that are made without a factory. So the methods are
replaced in the types' own dictionaries, which all subclasses inherit from. That happens straight
after the import, before the interpreter has cached any lookup of them. The originals stay alive
in their wrappers, so even a cached one would only cost a note.
"""

from __future__ import annotations

import functools
import gc
from types import MethodDescriptorType, ModuleType
from typing import Any, Callable

from _unknot_notes import close_span, hide_wrapper, note_request, open_span

_STATEMENTS = ("execute", "executemany", "callproc", "copy_from", "copy_to", "copy_expert")
_FETCHES = ("fetchone", "fetchmany", "fetchall", "scroll")
_ENDINGS = ("commit", "rollback", "tpc_prepare", "tpc_commit", "tpc_rollback")  # `with` calls these


def patch(psycopg2: ModuleType) -> None:
    connection = psycopg2.extensions.connection
    cursor = psycopg2.extensions.cursor

    def of_connection(self: Any, *_: Any) -> int:
        return int(connection.get_backend_pid(self))

    def of_cursor(self: Any, query: object = None, *_: Any) -> int | None:
        pid = of_connection(self.connection)
        if not self.connection.async_:
            return pid
        # This call returns before its answer. The text is known up to the first parameter.
        text = query.encode() if isinstance(query, str) else query
        if isinstance(text, bytes):
            note_request(pid, text.partition(b"%")[0])
        return None

    def of_named_cursor(self: Any, *_: Any) -> int | None:
        """Only a cursor on the server sends anything to fetch rows, and it locks them then."""
        return of_connection(self.connection) if self.name else None

    _replace(connection, _ENDINGS, of_connection)
    _replace(cursor, _STATEMENTS, of_cursor)
    _replace(cursor, _FETCHES, of_named_cursor)


def _replace(c_type: type, names: tuple[str, ...], backend_pid: Callable[..., int | None]) -> None:
    (methods,) = gc.get_referents(vars(c_type))  # the dictionary behind the read-only view
    for name in names:
        if isinstance(methods.get(name), MethodDescriptorType):
            methods[name] = _in_span(methods[name], backend_pid)


def _in_span(
    method: Callable[..., Any], backend_pid: Callable[..., int | None]
) -> Callable[..., Any]:
    @functools.wraps(method)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        span = open_span(lambda: backend_pid(*args))
        try:
            return method(*args, **kwargs)
        except BaseException as error:
            hide_wrapper(error)
            raise
        finally:
            close_span(span)

    return wrapper
