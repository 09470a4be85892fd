"""Puts a span around each exchange of asyncpg's protocol object.

Connections, pools, prepared statements, cursors and transactions all send through it.
"""

from __future__ import annotations

import functools
from types import ModuleType
from typing import Any, Callable

from _unknot_notes import close_span, hide_wrapper, open_span

_EXCHANGES = ("query", "bind_execute", "bind_execute_many", "execute", "copy_in", "copy_out")


def patch(asyncpg: ModuleType) -> None:
    protocol = asyncpg.protocol.Protocol  # an ordinary subclass of the compiled one
    for name in _EXCHANGES:
        setattr(protocol, name, _in_span(getattr(protocol, name)))


def _in_span(method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    async def wrapper(protocol: Any, *args: Any, **kwargs: Any) -> Any:
        span = open_span(lambda: int(protocol.get_server_pid()))
        try:
            return await method(protocol, *args, **kwargs)
        except BaseException as error:
            hide_wrapper(error)
            raise
        finally:
            close_span(span)

    return wrapper
