"""Checks the queue of queue.sql: its ticks, its limits, its snoozes and its jobs' effects."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

Rows = list[list[str]]

SECOND = 1_000_000
TICK = SECOND // 4
RUNNING, RUNNING_FOR_KEY = 3, 2
PER_SECOND, PER_SECOND_FOR_KEY = 40, 10


@dataclass
class Chores:
    """Times are in microseconds."""

    jobs: Rows
    effects: Rows
    starts: Rows
    ticks: Rows
    schedule: Rows


def micros(column: str) -> str:
    return f"(extract(epoch FROM {column}) * {SECOND})::bigint"


def read_chores(query: Callable[[str], Rows]) -> Chores:
    return Chores(
        jobs=query("""SELECT id, state, coalesce(nullif(limit_key, ''), '-'), attempts
                      FROM unknot.jobs WHERE queue = 'chores'"""),
        effects=query("SELECT job FROM chores"),
        starts=query(f"""SELECT job, coalesce(nullif(limit_key, ''), '-'), {micros("started_at")},
                                running, running_for_key FROM starts ORDER BY started_at"""),
        ticks=query(f"SELECT {micros('tick')} FROM unknot.jobs WHERE tick IS NOT NULL ORDER BY 1"),
        schedule=query(f"SELECT {micros('starts_at')}, {micros('next_at')} FROM last_schedule"),
    )


def check_ticks(chores: Chores) -> Iterator[str]:
    starts_at, next_at = map(int, chores.schedule[0])
    expected = list(range(starts_at + TICK, next_at, TICK))
    if not expected or [int(tick) for tick, in chores.ticks] != expected:
        yield f"there are {len(chores.ticks)} ticks, and not each of the {len(expected)} once"


def check_rate(what: str, starts: Rows, most: int) -> Iterator[str]:
    times = [int(row[2]) for row in starts]
    if any(later - earlier < SECOND for earlier, later in zip(times, times[most:])):
        yield f"{what} started more than {most} jobs in a second"


def check_limits(chores: Chores) -> Iterator[str]:
    yield from check_rate("the queue", chores.starts, PER_SECOND)
    for key in {row[1] for row in chores.starts} - {"-"}:
        its_starts = [row for row in chores.starts if row[1] == key]
        yield from check_rate(f"key {key}", its_starts, PER_SECOND_FOR_KEY)
    for job, key, _, running, running_for_key in chores.starts:
        if int(running) > RUNNING or (key != "-" and int(running_for_key) > RUNNING_FOR_KEY):
            yield f"job {job} started with too many running"


def check_effects(chores: Chores) -> Iterator[str]:
    effects = Counter(job for job, in chores.effects)
    starts = Counter(row[0] for row in chores.starts)
    for job, state, _, _ in chores.jobs:
        if state != "completed" or effects[job] != 1:
            yield f"chore {job} is {state}, and had its effect {effects[job]} times"
    if not any(key == "b" and int(attempts) < starts[job] for job, _, key, attempts in chores.jobs):
        yield "no snooze ever spared an attempt"


def violations(chores: Chores) -> list[str]:
    return [*check_ticks(chores), *check_limits(chores), *check_effects(chores)]
