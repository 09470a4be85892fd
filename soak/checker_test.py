"""Each of the checker's rules can fail."""

import unittest
from dataclasses import replace

import queue_checker
from checker import Rows, Stored, read_diary, violations

DIARY = """\
transfer t1 asked 1 2 5.00
transfer t1 done applied
transfer t2 asked 1 2 9999.00
transfer t2 refused insufficient_funds
invoice i1 asked 2 1 5.00
invoice i1 done 1
legs m1 asked 4 5 1.00 5 4 1.00
legs m1 done applied
sql s1 asked 4 5 1.00
sql s1 unknown -
sql s2 asked 5 4 1.00 4 5 1.00
sql s2 done applied
follow f1 asked -
follow f1 done 0 4 3
chore c1 asked -
chore c1 done -
turn u1 asked -
turn u1 done 1
lead l1 asked -
lead l1 done 7
lead l2 asked -
lead l2 done 8"""

BALANCES = [[str(account), "1000.00"] for account in range(1, 11)]
JOURNAL = [["t1", "1 2 5.00"], ["i1", "2 1 5.00"], ["m1", "4 5 1.00 5 4 1.00"],
           ["s2", "5 4 1.00 4 5 1.00"]]
LEGS = [line.split() for line in ("1 1 2 5 995 1005", "2 2 1 5 1000 1000", "4 4 5 1 999 1001",
                                  "5 5 4 1 1000 1000", "6 5 4 1 999 1001", "7 4 5 1 1000 1000")]
SOUND = Stored(
    balances=BALANCES,
    journal=JOURNAL,
    legs=LEGS,
    invoices=[["i1", "1"]],
    counter=[["1"]],
    turns=[["u1", "1"]],
    tally=[["1"]],
    jobs=[["i1", "completed"]],
    receipts=[["i1"]],
)


def found(diary: str = DIARY, **damage: Rows) -> str:
    return "\n".join(violations(read_diary(diary.splitlines()), replace(SOUND, **damage)))


class Checker(unittest.TestCase):
    def test_passes_a_sound_run(self) -> None:
        self.assertEqual(found(), "")

    def test_sees_damage_to_what_is_stored(self) -> None:
        self.assertIn("made or lost", found(balances=[["1", "999.00"], *BALANCES[1:]]))
        self.assertIn("overdrawn", found(legs=[["1", "3", "2", "101", "899", "1101"]]))
        self.assertIn("wrong balances", found(legs=[["1", "1", "2", "5", "995", "1000"]]))
        self.assertIn("is missing", found(journal=JOURNAL[1:]))
        self.assertIn("by the journal", found(legs=LEGS[1:]))
        self.assertIn("done 2 times", found(journal=JOURNAL * 2))
        self.assertIn("was refused", found(journal=[*JOURNAL, ["t2", "1", "2", "9999.00"]]))
        self.assertIn("nobody asked", found(journal=[*JOURNAL, ["x", "1", "2", "1.00"]]))
        self.assertIn("other contents", found(journal=[["t1", "1", "3", "5.00"]]))
        self.assertIn("told another", found(invoices=[["i1", "2"]]))
        self.assertIn("invoices are not numbered", found(counter=[["2"]]))
        self.assertIn("turns are not numbered", found(tally=[["0"]]))
        self.assertIn("its job 0", found(jobs=[]))
        self.assertIn("is dead", found(jobs=[["i1", "dead"]]))
        self.assertIn("its receipt 2", found(receipts=[["i1"], ["i1"]]))

    def test_sees_wrong_answers(self) -> None:
        self.assertIn("skipped", found(DIARY.replace("0 4 3", "0 4 2")))
        self.assertIn("do not rise", found(DIARY.replace("done 8", "done 7")))
        self.assertIn("do not rise", found(DIARY.replace("done 8", "done 6")))
        self.assertIn("no caller should see", found(DIARY.replace("refused", "surprise")))
        self.assertIn("was refused", found(DIARY.replace("u1 done", "u1 failed")))
        self.assertIn("no turn ever", found(DIARY.replace("u1 done", "u1 unknown")))


CHORES = queue_checker.Chores(
    jobs=[["1", "completed", "b", "1"]],
    effects=[["1"]],
    starts=[["1", "b", "0", "3", "2"], ["1", "b", "100", "1", "1"]],
    ticks=[["250000"], ["500000"]],
    schedule=[["0", "750000"]],
)


def found_in_queue(**damage: Rows) -> str:
    return "\n".join(queue_checker.violations(replace(CHORES, **damage)))


class QueueChecker(unittest.TestCase):
    def test_passes_a_sound_run(self) -> None:
        self.assertEqual(found_in_queue(), "")

    def test_sees_damage(self) -> None:
        self.assertIn("1 ticks", found_in_queue(ticks=CHORES.ticks[1:]))
        self.assertIn("4 ticks", found_in_queue(ticks=CHORES.ticks * 2))
        self.assertIn("key b started more", found_in_queue(starts=CHORES.starts * 6))
        self.assertIn("the queue started more", found_in_queue(starts=CHORES.starts * 21))
        self.assertIn("too many running", found_in_queue(starts=[["1", "b", "0", "3", "3"]]))
        self.assertIn("too many running", found_in_queue(starts=[["1", "-", "0", "4", "1"]]))
        self.assertIn("effect 2 times", found_in_queue(effects=[["1"], ["1"]]))
        self.assertIn("no snooze", found_in_queue(jobs=[["1", "completed", "b", "2"]]))


if __name__ == "__main__":
    unittest.main()
