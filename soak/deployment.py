"""Servers and clients in one of three layouts, and the faults that can befall them."""

import os
import random
import re
import shutil
import signal
import subprocess
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import NamedTuple

from cutter import CUTS, Cutter, Trap
from servers import Pooler, Server, Site, wait_until

LAYOUTS = ["direct", "pgbouncer", "failover"]
CLIENTS = 3
SOURCE = Path(__file__).resolve().parent.parent

APP_SESSIONS = "FROM pg_stat_activity WHERE usename = 'app'"

# A commit then sleeps for 100 ms, deaf to a cancel, which takes effect after its tag has been sent.
SLOW_COMMITS = {
    "fsync": "on", "commit_delay": "100000", "commit_siblings": "0", "log_min_duration_statement": "50"
}

CANCEL_COMMITS = f"""
    SELECT pg_cancel_backend(pid) {APP_SESSIONS}
      AND query = 'COMMIT' AND state = 'active' AND query_start < now() - interval '20 ms';"""

# False if it found nothing to strike.
Fault = Callable[[], bool]


class Programs(NamedTuple):
    unknot: Path
    client: Path


def documented_grants() -> str:
    manual = (SOURCE / "docs/schema.md").read_text()
    return "\n".join(re.findall(r"^GRANT .*;$", manual, re.MULTILINE))


class Deployment:
    def __init__(
        self, layout: str, programs: Programs, chance: random.Random, cleanup: ExitStack
    ) -> None:
        self._programs, self._chance = programs, chance
        self._site = Site()
        cleanup.callback(shutil.rmtree, self._site.path)
        self.diary = self._site.path / "diary"
        self.primary, self._standby = Server(self._site), Server(self._site)
        cleanup.callback(self.primary.stop_if_running)
        cleanup.callback(self._standby.stop_if_running)
        self._create_database()

        self._trap = Trap()
        self.common_faults: dict[str, Fault] = {
            **{cut: partial(self._trap.strike, cut, chance) for cut in CUTS},
            "terminate_backend": self._terminate_backend,
        }
        self.rare_faults: dict[str, Fault] = {
            "kill_client": self._kill_client,
            "freeze_client": self._freeze_client,
            "crash_server": self._crash_server,
            "cancel_slow_commits": self._cancel_slow_commits,
        }
        ports = [self.primary.port]
        if layout == "pgbouncer":
            self._pooler = Pooler(self._site, self.primary)
            cleanup.callback(self._pooler.crash)
            self.rare_faults["crash_pooler"] = self._crash_pooler
            ports = [self._pooler.port]
        elif layout == "failover":
            self._add_standby()
            self.rare_faults["failover"] = self._fail_over
            self.rare_faults["failover_after_lost_standby"] = partial(
                self._fail_over_after_lost_standby, "pg_terminate_backend")
            self.rare_faults["failover_after_hidden_warning"] = partial(
                self._fail_over_after_lost_standby, "pg_cancel_backend")
            ports.append(self._standby.port)
        self._cutters = {port: Cutter(port, self._trap) for port in ports}

        self._clients: list[subprocess.Popen[bytes]] = []
        self._mode = "run"
        cleanup.callback(self._stop_clients)

    def start_clients(self, mode: str) -> None:
        self._mode = mode
        self._clients = [self._start_client(mode, slot) for slot in range(CLIENTS)]

    def wind_down(self) -> None:
        """Leaves every job run, and nothing in flight."""
        if statuses := [client.poll() for client in self._clients if client.poll() is not None]:
            raise RuntimeError(f"clients ended by themselves, with {statuses}")
        self._stop_clients()
        cutters = self._cutters.values()
        wait_until("no COMMIT is on its way", lambda: not any(one.clients for one in cutters))
        wait_until("no transaction is open", lambda: not self.primary.query(
            f"SELECT pid {APP_SESSIONS} AND xact_start IS NOT NULL"))
        self.primary.query("""
            CREATE TABLE last_schedule AS SELECT starts_at, next_at FROM unknot.schedules;
            SELECT unknot.remove_schedule('chores', 'tick')""")
        self._clients = [self._start_client("drain", 0)]
        if self._clients[0].wait(120) != 0:
            raise RuntimeError("the last jobs could not be run")

    def _create_database(self) -> None:
        self._site.make_certificate()
        self.primary.create()
        self.primary.start()
        subprocess.run([self._programs.unknot, "migrate", "-d", self.primary.admin],
                       check=True, stdout=subprocess.DEVNULL)
        self.primary.query(f"""
            {(SOURCE / "soak/schema.sql").read_text()}
            {(SOURCE / "soak/queue.sql").read_text()}
            CREATE ROLE app LOGIN PASSWORD '{self._site.password}';
            ALTER ROLE app SET client_min_messages = error;
            {documented_grants()}
            GRANT SELECT, INSERT, UPDATE ON invoices, receipts, chores, starts, turns, tally TO app;""")

    def _add_standby(self) -> None:
        self.primary.query("ALTER SYSTEM SET synchronous_standby_names = '*'; SELECT pg_reload_conf()")
        self._standby.recreate_as_standby_of(self.primary)
        self._standby.start()
        wait_until("the standby is synchronous", lambda: bool(self.primary.query(
            "SELECT pid FROM pg_stat_replication WHERE sync_state = 'sync'")))

    def _start_client(self, mode: str, slot: int) -> subprocess.Popen[bytes]:
        hosts = ",".join(f"127.0.0.1:{cutter.port}" for cutter in self._cutters.values())
        environment = {
            "DATABASE_URL": f"postgresql://app@{hosts}/postgres?target_session_attrs=read-write",
            "PGPASSWORD": self._site.password,
            # The cutter can find COMMIT only in the clear.
            "PGSSLMODE": "verify-full" if slot == 0 else "disable",
            "PGSSLROOTCERT": str(self._site.path / "tls.crt"),
        }
        name = f"{self._chance.getrandbits(48):x}"
        return subprocess.Popen([self._programs.client, mode, self.diary, name],
                                env=os.environ | environment)

    def _stop_clients(self) -> None:
        for client in self._clients:
            client.kill()
            client.wait()

    def _terminate_backend(self) -> bool:
        return [["t"]] == self.primary.query(f"""
            SELECT pg_terminate_backend(pid) FROM (
              SELECT pid {APP_SESSIONS} ORDER BY state = 'idle', random() LIMIT 1) AS victim""")

    def _cancel_slow_commits(self) -> bool:
        slow_down = "".join(f"ALTER SYSTEM SET {name} = {value};" for name, value in SLOW_COMMITS.items())
        restore = "".join(f"ALTER SYSTEM RESET {name};" for name in SLOW_COMMITS)
        rounds = 12 * f"SELECT pg_sleep(0.05); {CANCEL_COMMITS}"
        reload = "DO 'BEGIN PERFORM pg_reload_conf(); END';"
        return ["t"] in self.primary.query(f"{slow_down} {reload} {rounds} {restore} {reload}")

    def _kill_client(self) -> bool:
        slot = self._chance.randrange(CLIENTS)
        self._clients[slot].kill()
        if (status := self._clients[slot].wait()) != -signal.SIGKILL:
            raise RuntimeError(f"a client had ended by itself, with {status}")
        self._clients[slot] = self._start_client(self._mode, slot)
        return True

    def _freeze_client(self) -> bool:
        """Sometimes for longer than its leases and its session lock last."""
        client = self._chance.choice(self._clients)
        client.send_signal(signal.SIGSTOP)
        time.sleep(self._chance.uniform(0.1, 1.6))
        client.send_signal(signal.SIGCONT)
        return True

    def _crash_server(self) -> bool:
        self.primary.crash()
        self.primary.start()
        return True

    def _crash_pooler(self) -> bool:
        self._pooler.crash()
        self._pooler.start()
        return True

    def _fail_over(self) -> bool:
        self._take_down(self.primary)
        self._promote_standby()
        return True

    def _fail_over_after_lost_standby(self, end_wait: str) -> bool:
        """Commits that wait for the standby are made visible without it, and then lost.

        A cancelled wait succeeds, with a warning that the role's client_min_messages hides.
        """
        self._take_down(self._standby)
        for _ in range(4):
            time.sleep(0.1)
            self.primary.query(f"SELECT {end_wait}(pid) {APP_SESSIONS} AND wait_event = 'SyncRep'")
        self._take_down(self.primary)
        self._standby.start()
        self._cutters[self._standby.port].listen()
        self._promote_standby()
        return True

    def _promote_standby(self) -> None:
        self._standby.promote()
        self.primary, self._standby = self._standby, self.primary
        self._add_standby()
        self._cutters[self._standby.port].listen()

    def _take_down(self, server: Server) -> None:
        server.crash()
        self._cutters[server.port].stop_listening()
