"""Throwaway servers on loopback, which admit the role `app` by SCRAM, with or without TLS."""

import os
import random
import secrets
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

# PostgreSQL and PgBouncer refuse to run as root.
ACCOUNT = "postgres" if os.geteuid() == 0 else None


def wait_until(what: str, condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"timed out waiting until {what}")
        time.sleep(0.01)


def free_port() -> int:
    """Below the ephemeral range, so that no client takes it while its server is down."""
    while True:
        port = random.SystemRandom().randrange(20_000, 32_000)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


def server_binaries() -> Path:
    if "PG_BINDIR" in os.environ:
        return Path(os.environ["PG_BINDIR"])
    installed = Path("/usr/lib/postgresql").glob("*/bin/initdb")
    return max(installed, key=lambda path: int(path.parts[-3])).parent


class Site:
    """The private directory that holds all of one run's files."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="unknot-soak-", dir="/tmp"))
        self.password = secrets.token_hex(16)
        self._binaries = server_binaries()
        if ACCOUNT:
            shutil.chown(self.path, ACCOUNT)

    def run(self, program: str, *arguments: str | Path, text: str = "") -> str:
        own = self._binaries / program
        done = subprocess.run(
            [own if own.exists() else program, *arguments],
            input=text, capture_output=True, text=True, user=ACCOUNT, cwd=self.path, check=False,
        )
        if done.returncode != 0:
            raise RuntimeError(f"{program} failed: {done.stdout}{done.stderr}")
        return done.stdout

    def make_certificate(self) -> None:
        self.run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                 "-nodes", "-subj", "/CN=127.0.0.1", "-keyout", "tls.key", "-out", "tls.crt")


class Server:
    def __init__(self, site: Site) -> None:
        self._site = site
        self.port = free_port()
        self._data = site.path / f"data-{self.port}"
        self.admin = f"host={site.path} port={self.port} user=postgres dbname=postgres"

    def create(self) -> None:
        self._site.run("initdb", self._data, "--username=postgres", "--encoding=UTF8",
                       "--locale=C", "--no-sync", "--auth-local=trust", "--auth-host=scram-sha-256")
        # Only the server crashes here, never the kernel, so fsync would add nothing but time.
        with (self._data / "postgresql.conf").open("a") as settings:
            settings.write(f"""
                listen_addresses = '127.0.0.1'
                unix_socket_directories = '{self._site.path}'
                ssl = on
                ssl_cert_file = '{self._site.path}/tls.crt'
                ssl_key_file = '{self._site.path}/tls.key'
                fsync = off
                max_wal_size = 64MB
                wal_keep_size = 64MB
                """)

    def recreate_as_standby_of(self, primary: "Server") -> None:
        shutil.rmtree(self._data, ignore_errors=True)
        self._site.run("pg_basebackup", "--dbname", primary.admin, "--pgdata", self._data,
                       "--write-recovery-conf", "--checkpoint=fast", "--no-sync")

    def start(self) -> None:
        self._control("start", "--log", f"{self._data}.log", "--options", f"-p {self.port}")

    def crash(self) -> None:
        self._control("stop", "--mode=immediate")

    def promote(self) -> None:
        self._control("promote")

    def stop_if_running(self) -> None:
        if (self._data / "postmaster.pid").exists():
            self.crash()

    def query(self, sql: str) -> list[list[str]]:
        printed = self._site.run("psql", "-XAtq", "-v", "ON_ERROR_STOP=1", self.admin, text=sql)
        return [line.split("|") for line in printed.splitlines()]

    def _control(self, action: str, *arguments: str) -> None:
        self._site.run("pg_ctl", action, "--wait", "--pgdata", self._data, *arguments)


class Pooler:
    """PgBouncer in transaction mode, with fewer server connections than there are callers."""

    def __init__(self, site: Site, server: Server) -> None:
        self.port = free_port()
        self._site = site
        (site.path / "users.txt").write_text(f'"app" "{site.password}"\n')
        (site.path / "pgbouncer.ini").write_text(f"""[databases]
            postgres = host=127.0.0.1 port={server.port}
            [pgbouncer]
            listen_addr = 127.0.0.1
            listen_port = {self.port}
            unix_socket_dir =
            auth_type = scram-sha-256
            auth_file = users.txt
            client_tls_sslmode = allow
            client_tls_cert_file = tls.crt
            client_tls_key_file = tls.key
            pool_mode = transaction
            default_pool_size = 8
            server_login_retry = 0.1
            """)
        self.start()

    def start(self) -> None:
        self._process = subprocess.Popen(
            ["/usr/sbin/pgbouncer", "--quiet", "pgbouncer.ini"], user=ACCOUNT, cwd=self._site.path
        )
        wait_until("PgBouncer listens", self._is_listening)

    def crash(self) -> None:
        self._process.kill()
        self._process.wait()

    def _is_listening(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
