"""Adds the phrases of PostgreSQL's message catalogs to tool/log/phrases.tsv.

    python3 scripts/log_phrases.py /usr/share/locale/*/LC_MESSAGES/{postgres,libpq5}-*.mo

Rows are never removed, since older servers still write them.
"""

import argparse
import gettext
import re
import sys
from collections.abc import Iterator
from pathlib import Path

TABLE = Path(__file__).parent.parent / "tool/log/phrases.tsv"
HEADER = ("# Made by scripts/log_phrases.py from PostgreSQL's message catalogs, which are under the\n"
          "# PostgreSQL Licence. %1d is the first value, a number, and %2s the second, a text.\n")

SEVERITIES = {
    "log": ["LOG"],
    "error": ["ERROR", "FATAL"],
    "other_severity": ["PANIC", "WARNING", "NOTICE", "INFO", "DEBUG"],
}
FIELDS = {
    "detail": ["DETAIL:  ", "DETAIL:  %s\n"],
    "context": ["CONTEXT:  ", "CONTEXT:  %s\n"],
    "statement": ["STATEMENT:  "],
    "other_field": ["HINT:  ", "HINT:  %s\n", "QUERY:  ", "LOCATION:  %s:%d\n", "BACKTRACE:  "],
}
AFTER = "after %ld.%03d ms"
AT_TUPLE = 'tuple (%u,%u) in relation "%s"'
MOVED = "was already moved to another partition due to concurrent update"
PHRASES = {
    "still_waiting": [f"process %d still waiting for %s on %s {AFTER}",
                      f"process %d avoided deadlock for %s on %s by rearranging queue order {AFTER}"],
    "acquired": [f"process %d acquired %s on %s {AFTER}"],
    "detected_deadlock": [f"process %d detected deadlock while waiting for %s on %s {AFTER}"],
    "other_lock_message": [f"process %d failed to acquire %s on %s {AFTER}",
                           "process %d could not obtain %s on %s"],
    "deadlock": ["deadlock detected"],
    "lock_timeout": ["canceling statement due to lock timeout"],
    "nowait_failure": ['could not obtain lock on relation "%s"',
                       'could not obtain lock on relation "%s.%s"',
                       'could not obtain lock on row in relation "%s"'],
    "serialization_failure": [
        "could not serialize access due to concurrent update",
        "could not serialize access due to concurrent delete",
        "could not serialize access due to read/write dependencies among transactions",
        *(f"tuple to be {verb} {MOVED}" for verb in ("locked", "updated", "deleted", "merged")),
        "canceling statement due to conflict with recovery",
        "terminating connection due to conflict with recovery"],
    "cancellation": ["canceling statement due to statement timeout",
                     "canceling statement due to user request"],
    "position": [" at character %d"],
    "waits_for": ["Process %d waits for %s on %s; blocked by process %d."],
    "process_query": ["Process %d: %s"],
    "transaction": ["transaction %u"],
    "relation": ["relation %u of database %u"],
    "tuple": ["tuple (%u,%u) of relation %u of database %u"],
    "advisory": ["advisory lock [%u,%u,%u,%u]"],
    "speculative_insert": ["speculative token %u of transaction %u"],
    "at_key": [f"while {doing} {AT_TUPLE}" for doing in
               ("inserting index", "checking uniqueness of", "checking exclusion constraint on")],
    "at_row": [*(f"while {doing} {AT_TUPLE}" for doing in
                 ("updating", "deleting", "locking", "rechecking updated")),
               'while locking updated version (%u,%u) of tuple in relation "%s"'],
}


def as_pattern(message: str) -> str:
    """Numbers the values, since a translation may put them in another order."""
    places = iter(range(1, 10))

    def numbered(found: re.Match[str]) -> str:
        return f"%{found[1] or next(places)}{'s' if found[2] == 's' else 'd'}"

    return re.sub(r"%(?:(\d)\$)?0?\d?l?([dus])", numbered, message).rstrip()


def rows_of(catalog: gettext.NullTranslations) -> Iterator[str]:
    for kind, messages in (SEVERITIES | FIELDS).items():
        for message in messages:
            yield f"{kind}\t{catalog.gettext(message).split(':')[0].split('：')[0]}"
    for kind, messages in PHRASES.items():
        for message in messages:
            # An entry's kind is decided by its first line, and a translation may have two.
            lines = as_pattern(catalog.gettext(message)).split("\n")
            yield f"{kind}\t{lines[0]}"
            yield f"{kind}\t" + "\\n".join(lines)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("catalogs", type=Path, nargs="+", help=".mo files")
    parser.add_argument("--check", action="store_true", help="only list the rows that are missing")
    arguments = parser.parse_args()

    rows = set(rows_of(gettext.NullTranslations()))
    for path in arguments.catalogs:
        with path.open("rb") as file:
            rows.update(rows_of(gettext.GNUTranslations(file)))
    known = {row for row in TABLE.read_text("utf-8").splitlines() if not row.startswith("#")}
    if arguments.check:
        sys.stdout.writelines(f"missing: {row}\n" for row in sorted(rows - known))
        return 1 if rows - known else 0
    TABLE.write_text(HEADER + "".join(f"{row}\n" for row in sorted(rows | known)), "utf-8")
    return 0


if __name__ == "__main__":
    sys.exit(main())
