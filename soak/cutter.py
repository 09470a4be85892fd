"""A TCP proxy on loopback that breaks connections at chosen points of the protocol."""

import random
import re
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import suppress

from servers import free_port

CUTS = [
    "cut_anywhere",  # at a random byte in either direction, logins and TLS included
    "cut_before_commit",  # COMMIT never arrives
    "cut_during_commit",  # the client is cut off as COMMIT arrives
    "cut_after_commit",  # the answer to COMMIT never arrives
    "late_commit",  # COMMIT arrives some time after the client was cut off
    "stranded_commit",  # COMMIT never arrives, and the server is not told for a while
]

PARSE_OF_COMMIT = re.compile(rb"P\0\0\0.(\w*)\0COMMIT\0", re.DOTALL)
BIND = re.compile(rb"B\0\0..\0(\w+)\0", re.DOTALL)
ANSWER_TO_COMMIT = b"C\0\0\0\x0bCOMMIT\0"


class Trap:
    """One cut at a time, made by the first connection that reaches its point."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._cut = ""
        self._struck = threading.Event()
        self.fraction = 0.0

    def strike(self, cut: str, chance: random.Random) -> bool:
        self.fraction = chance.random()
        self._struck.clear()
        self._cut = cut
        self._struck.wait(1)
        with self._lock:
            has_struck, self._cut = not self._cut, ""
        return has_struck

    def spring(self, cuts: set[str]) -> str:
        with self._lock:
            if self._cut not in cuts:
                return ""
            cut, self._cut = self._cut, ""
            self._struck.set()
            return cut


def chunks_from(end: socket.socket) -> Iterator[bytes]:
    while chunk := end.recv(65536):
        yield chunk


def hang_up(end: socket.socket) -> None:
    with suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)


class Link:
    def __init__(self, client: socket.socket, server: socket.socket, trap: Trap) -> None:
        self._client, self._server, self._trap = client, server, trap
        self._prepared_commits: set[bytes] = set()

    def relay(self) -> None:
        for end in self._client, self._server:
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        answers = threading.Thread(target=self._relay_answers, daemon=True)
        answers.start()
        with suppress(OSError):
            self._relay_requests()
        hang_up(self._client)
        hang_up(self._server)
        answers.join()

    def _holds_commit(self, chunk: bytes) -> bool:
        parsed = PARSE_OF_COMMIT.findall(chunk)
        self._prepared_commits.update(parsed)
        return bool(parsed) or not self._prepared_commits.isdisjoint(BIND.findall(chunk))

    def _relay_requests(self) -> None:
        for chunk in chunks_from(self._client):
            cuts = set(CUTS) - {"cut_after_commit"} if self._holds_commit(chunk) else {"cut_anywhere"}
            if cut := self._trap.spring(cuts):
                self._cut_request(cut, chunk, self._trap.fraction)
                return
            self._server.sendall(chunk)

    def _cut_request(self, cut: str, chunk: bytes, fraction: float) -> None:
        hang_up(self._client)
        if cut in ("late_commit", "stranded_commit"):
            time.sleep(0.3 * fraction)
        if cut == "cut_anywhere":
            self._server.sendall(chunk[: int(len(chunk) * fraction)])
        elif cut in ("cut_during_commit", "late_commit"):
            self._server.sendall(chunk)

    def _relay_answers(self) -> None:
        with suppress(OSError):
            for chunk in chunks_from(self._server):
                commit_at = chunk.find(ANSWER_TO_COMMIT)
                cuts = {"cut_anywhere", "cut_after_commit"} if commit_at >= 0 else {"cut_anywhere"}
                if cut := self._trap.spring(cuts):
                    length = len(chunk) if cut == "cut_anywhere" else commit_at
                    self._client.sendall(chunk[: int(length * self._trap.fraction)])
                    break
                self._client.sendall(chunk)
        hang_up(self._client)


class Cutter:
    def __init__(self, target_port: int, trap: Trap) -> None:
        self._target_port, self._trap = target_port, trap
        self.clients: set[socket.socket] = set()
        self.port = free_port()
        self.listen()

    def listen(self) -> None:
        self._listener = socket.create_server(("127.0.0.1", self.port))
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self._acceptor.start()

    def stop_listening(self) -> None:
        """libpq tries its next host if one refuses, but not if one accepts and then hangs up."""
        hang_up(self._listener)
        self._acceptor.join()
        self._listener.close()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                self.clients.add(client)
                threading.Thread(target=self._serve, args=(client,), daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        with client, suppress(OSError):
            with socket.create_connection(("127.0.0.1", self._target_port)) as server:
                Link(client, server, self._trap).relay()
        self.clients.remove(client)
