"""Compares what the clients were told with what is stored. It uses none of unknot's code."""

from bisect import bisect
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal

Rows = list[list[str]]

ACCOUNTS = 10
OPENING_BALANCE = Decimal(1000)
LIMITS = {"1": Decimal("-Infinity"), "2": Decimal(-500), "3": Decimal(900)}
TRANSFERS = {"transfer", "legs", "sql", "invoice"}


@dataclass
class Call:
    """One request, with every time that it was sent."""

    kind: str
    contents: str
    asked_at: int
    answered_at: int = 0
    sent: int = 0
    answers: list[tuple[str, str]] = field(default_factory=list)

    def details(self, event: str) -> list[str]:
        return [detail for name, detail in self.answers if name == event]

    def must_be_absent(self) -> bool:
        """A failure speaks only for its own try. A refusal speaks for the earlier ones too."""
        return bool(self.details("refused")) or len(self.details("failed")) == self.sent


@dataclass
class Stored:
    balances: Rows
    journal: Rows
    legs: Rows
    invoices: Rows
    counter: Rows
    turns: Rows
    tally: Rows
    jobs: Rows
    receipts: Rows


def read_diary(lines: Iterable[str]) -> dict[str, Call]:
    calls: dict[str, Call] = {}
    for position, line in enumerate(lines):
        kind, name, event, detail = line.rstrip("\n").split(" ", 3)
        call = calls.setdefault(name, Call(kind, detail, position))
        if event == "asked":
            call.sent += 1
        else:
            call.answers.append((event, detail))
            call.answered_at = position
    return calls


def read_stored(query: Callable[[str], Rows]) -> Stored:
    return Stored(
        balances=query("SELECT id, balance FROM accounts"),
        journal=query("""
            SELECT coalesce(part_of, id),
                   string_agg(concat_ws(' ', from_account, to_account, amount), ' ' ORDER BY position)
            FROM unknot.transfers GROUP BY 1"""),
        legs=query("""SELECT position, from_account, to_account, amount, from_balance, to_balance
                      FROM unknot.transfers ORDER BY position"""),
        invoices=query("SELECT id, number FROM invoices"),
        counter=query("SELECT coalesce(max(last_number), 0) FROM unknot.counters"),
        turns=query("SELECT id, tally FROM turns"),
        tally=query("SELECT total FROM tally"),
        jobs=query("SELECT payload #>> '{}', state FROM unknot.jobs WHERE queue = 'receipts'"),
        receipts=query("SELECT invoice FROM receipts"),
    )


def check_money(stored: Stored) -> Iterator[str]:
    expected = {str(account): OPENING_BALANCE for account in range(1, ACCOUNTS + 1)}
    for position, source, target, amount, *afterwards in stored.legs:
        expected[source] -= Decimal(amount)
        expected[target] += Decimal(amount)
        if [Decimal(balance) for balance in afterwards] != [expected[source], expected[target]]:
            yield f"the leg at {position} notes the wrong balances"
        if expected[source] < LIMITS.get(source, 0):
            yield f"the leg at {position} left account {source} overdrawn"
    if sum(Decimal(balance) for _, balance in stored.balances) != ACCOUNTS * OPENING_BALANCE:
        yield "money was made or lost"
    for account, balance in stored.balances:
        if Decimal(balance) != expected[account]:
            yield f"account {account} has {balance}, and by the journal {expected[account]}"


def check_followers(calls: dict[str, Call], stored: Stored) -> Iterator[str]:
    positions = [int(row[0]) for row in stored.legs]
    for name, call in calls.items():
        for page in call.details("done") if call.kind == "follow" else []:
            after, last, size = map(int, page.split())
            if bisect(positions, last) - bisect(positions, after) != size:
                yield f"follower {name} skipped or made up a leg between {after} and {last}"


def check_presence(calls: dict[str, Call], kinds: set[str], rows: Rows) -> Iterator[str]:
    copies = Counter(row[0] for row in rows)
    for name in copies.keys() - calls.keys():
        yield f"{name} is stored, and nobody asked for it"
    for name, call in calls.items():
        if call.kind not in kinds:
            continue
        if copies[name] > 1:
            yield f"{call.kind} {name} was done {copies[name]} times"
        if call.details("done") and not copies[name]:
            yield f"{call.kind} {name} was acknowledged, and is missing"
        if call.must_be_absent() and copies[name]:
            yield f"{call.kind} {name} was refused, and is stored: {call.answers}"


def check_contents(calls: dict[str, Call], stored: Stored) -> Iterator[str]:
    for name, *contents in stored.journal:
        if name in calls and " ".join(contents) != calls[name].contents:
            yield f"transfer {name} is stored with other contents"
    for name, number in stored.invoices + stored.turns:
        if name in calls and set(calls[name].details("done")) - {number}:
            yield f"{name} has number {number}, and its caller was told another"


def check_gapless(what: str, rows: Rows, last: Rows) -> Iterator[str]:
    if sorted(int(number) for _, number in rows) != list(range(1, int(last[0][0]) + 1)):
        yield f"the {what} are not numbered 1 to {last[0][0]}"


def check_jobs(calls: dict[str, Call], stored: Stored) -> Iterator[str]:
    invoices = Counter(row[0] for row in stored.invoices)
    payments = [row for row in stored.journal if row[0] in calls and calls[row[0]].kind == "invoice"]
    for what, rows in ("payment", payments), ("job", stored.jobs), ("receipt", stored.receipts):
        copies = Counter(row[0] for row in rows)
        for name in (copies - invoices) + (invoices - copies):
            yield f"invoice {name} is stored {invoices[name]} times, and its {what} {copies[name]}"
    for name, state in stored.jobs:
        if state != "completed":
            yield f"the job of invoice {name} is {state}"


def check_fencing(calls: dict[str, Call]) -> Iterator[str]:
    """A frozen holder reports late, so only a grant known to be earlier must have a lower token."""
    grants = sorted(
        ((int(token), call) for call in calls.values() if call.kind == "lead"
         for token in call.details("done")),
        key=lambda grant: grant[0],
    )
    previous_token, latest_ask = 0, -1
    for token, call in grants:
        if token == previous_token or call.answered_at < latest_ask:
            yield f"the fencing tokens do not rise at {token}"
        previous_token, latest_ask = token, max(latest_ask, call.asked_at)


def check_answers(calls: dict[str, Call], behind_pooler: bool) -> Iterator[str]:
    working = {call.kind for call in calls.values() if call.details("done")}
    for name, call in calls.items():
        for message in call.details("surprise"):
            if behind_pooler and call.kind == "lead" and "pooler" in message:
                working.add("lead")
            else:
                yield f"{call.kind} {name} got an error that no caller should see: {message}"
        if behind_pooler and call.kind == "lead" and call.details("done"):
            yield f"session lock {name} was granted behind a pooler"
    for kind in (TRANSFERS | {"turn", "lead", "follow", "chore"}) - working:
        yield f"no {kind} ever succeeded, so nothing is shown about it"


def violations(calls: dict[str, Call], stored: Stored, behind_pooler: bool = False) -> list[str]:
    return [
        *check_money(stored),
        *check_presence(calls, TRANSFERS, stored.journal),
        *check_followers(calls, stored),
        *check_presence(calls, {"turn"}, stored.turns),
        *check_contents(calls, stored),
        *check_gapless("invoices", stored.invoices, stored.counter),
        *check_gapless("turns", stored.turns, stored.tally),
        *check_jobs(calls, stored),
        *check_fencing(calls),
        *check_answers(calls, behind_pooler),
    ]
