"""Runs unknot's clients through injected faults, and checks that all they were told is true."""

import argparse
import os
import random
import signal
import sys
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import checker
import queue_checker
from deployment import LAYOUTS, SOURCE, Deployment, Programs

COMMON_FAULTS_PER_RARE_ONE = 7
SECONDS_ALLOWED_PER_FAULT = 3


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/soak", description=__doc__)
    parser.add_argument("--faults", type=int, default=400, help="in each layout (default 400)")
    parser.add_argument("--seed", type=int, default=1, help="chooses the faults and the work")
    parser.add_argument("--layout", choices=LAYOUTS, action="append", help="by default all")
    parser.add_argument("--plant-bug", action="store_true",
                        help="rerun transactions whose outcome is unknown, which must be caught")
    parser.add_argument("--build", type=Path, default=SOURCE / "build", help=argparse.SUPPRESS)
    parser.add_argument("--client", type=Path, help="another build of soak_client")
    return parser.parse_args()


def inject(deployment: Deployment, count: int, chance: random.Random) -> Counter[str]:
    """The rare faults take turns, so that a short run has each. Only those that strike count."""
    struck: Counter[str] = Counter()
    rare = list(deployment.rare_faults.items())
    cycle_length = max(1, min(COMMON_FAULTS_PER_RARE_ONE + 1, count // len(rare)))
    deadline = time.monotonic() + 60 + count * SECONDS_ALLOWED_PER_FAULT
    while struck.total() < count:
        if time.monotonic() > deadline:
            raise TimeoutError("the clients have stopped making progress")
        cycle, place = divmod(struck.total(), cycle_length)
        name, fault = chance.choice(list(deployment.common_faults.items()))
        if place == (cycle_length - 1) // 2:
            name, fault = rare[cycle % len(rare)]
        time.sleep(chance.uniform(0, 0.08))
        struck[name] += fault()
    return struck


def tally(counts: Counter[str]) -> str:
    return ", ".join(f"{name} {count}" for name, count in sorted(counts.items()))


def soak(layout: str, arguments: argparse.Namespace) -> bool:
    started = time.monotonic()
    chance = random.Random(f"{arguments.seed} {layout}")
    with ExitStack() as cleanup:
        client = arguments.client or arguments.build / "soak/soak_client"
        deployment = Deployment(layout, Programs(arguments.build / "unknot", client), chance, cleanup)
        deployment.start_clients("planted" if arguments.plant_bug else "run")
        struck = inject(deployment, arguments.faults, chance)
        deployment.wind_down()
        calls = checker.read_diary(deployment.diary.read_text().splitlines())
        stored = checker.read_stored(deployment.primary.query)
        chores = queue_checker.read_chores(deployment.primary.query)
    violations = checker.violations(calls, stored, behind_pooler=layout == "pgbouncer")
    violations += queue_checker.violations(chores)

    print(f"{layout}: {struck.total()} faults, {len(calls)} calls, "
          f"{len(stored.jobs) + len(chores.jobs)} jobs, {len(chores.ticks)} ticks, "
          f"{len(violations)} violations, {time.monotonic() - started:.0f} s")
    print("  faults:", tally(struck))
    print("  answers:", tally(Counter(event for call in calls.values() for event, _ in call.answers)))
    for violation in violations[:20]:
        print("  VIOLATION:", violation)
    sys.stdout.flush()
    return not violations


def main() -> int:
    arguments = parse_arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for name in [name for name in os.environ if name.startswith("PG") and name != "PG_BINDIR"]:
        del os.environ[name]
    results = [soak(layout, arguments) for layout in arguments.layout or LAYOUTS]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
