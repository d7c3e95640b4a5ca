"""Call chains, folded stacks, the timeline and reports on calls, against qemu's stack pointer."""

import functools
import json
import unittest
from collections import Counter
from pathlib import Path

from common import CROSS, armtrace, decode, execute, main, scratch, stats
from etm_runs import need
from stack_truth import SWITCHING, SYSCALL, Run

SOURCES = Path(__file__).absolute().with_name("stack_programs")
BUSY = "--interrupts 60 --threads 2 --cpus 3 --quantum 500 --sync 200 --timestamps 50 --vary"
IRQ, CUT = "[irq]", "[cut]"
KERNEL_TIME = 200  # that the simulator spends in each exception; an instruction takes 1


@functools.lru_cache(maxsize=None)
def run(source, *options):
    elf = scratch() / "app"
    elf.parent.mkdir()
    compiler = need(CROSS + ("g++" if source.endswith(".cc") else "gcc"))
    execute([compiler, *options, "-static-pie", "-o", elf, SOURCES / source])
    return Run(elf)


def folded(*arguments):
    lines = armtrace("export", *arguments, "--to", "folded").stdout.splitlines()
    return {tuple(stack.split(";")[1:]): int(weight)
            for stack, weight in (line.rsplit(" ", 1) for line in lines)}


def view(*arguments):
    """By name, as the truth is, so static functions of one name are added up."""
    rows = {}
    for row in stats(*arguments, "--view", "calls")["rows"]:
        first = rows.setdefault(row["symbol"] or "[app]", row)
        for key, value in row.items():
            if first is not row and value and key.startswith(("calls", "self_", "inclusive_")):
                first[key] = (first[key] or 0) + value
            elif value and key == "longest_instructions":
                first[key] = max(first[key] or 0, value)
    return rows


def chains(*arguments):
    """The stack at each instruction, outermost first."""
    rows = decode(*arguments, "--itrace=i1g1024", "-F", "symbol,callers")
    return [(*reversed(row["callers"].split(" < ") if row["callers"] else ()),
             row["symbol"] or "[app]") for row in rows]


def without_exceptions(stack):
    return tuple(name for name in stack if name != SYSCALL)


def expect_true_or_cut(case, found, history):
    for step, (stack, true) in enumerate(zip(found, map(without_exceptions, history))):
        if stack[0] == CUT:
            stack, true = stack[1:], true[1 - len(stack):]
        case.assertEqual(stack, true, step)


class Program:
    """The tests of one program."""

    source, options = None, ("-O2",)

    @classmethod
    def setUpClass(cls):
        cls.truth = run(cls.source, *cls.options)
        cls.busy = cls.truth.trace(BUSY)

    def expect_same(self, found, true):
        """Of two dictionaries, which are too large for unittest to show the difference of."""
        wrong = [(key, found.get(key), true.get(key)) for key in {**found, **true}
                 if found.get(key) != true.get(key)]
        self.assertFalse(wrong[:3], f"{len(wrong)} differ")

    def test_folded_stacks(self):
        self.expect_same(folded(self.busy),
                         {stack: 2 * count for stack, count in self.truth.folded.items()})

    def test_call_chains(self):
        self.expect_same(dict(enumerate(chains(self.busy, "--tid", 1000))),
                         dict(enumerate(map(without_exceptions, self.truth.history))))

    def test_the_view(self):
        rows = view(self.truth.trace("--timestamps 0 --interrupts 60"))
        del rows[IRQ]
        found = {name: (row["calls"], row["self_instructions"], row["inclusive_instructions"],
                        row["longest_instructions"]) for name, row in rows.items()}
        self.expect_same(found, self.truth.rows())
        self.assertEqual({row["self_time"] for row in rows.values()}, {None})

    def test_times_and_cycles(self):
        path = self.truth.trace("--interrupts 500 --cycles 20")
        rows = view(path)
        ranges = decode(path, "--ranges", "-F", "cycles")
        self.assertEqual(sum(row["self_cycles"] for row in rows.values()),
                         sum(row["cycles"] or 0 for row in ranges))
        interrupts, _ = rows.pop(IRQ), rows.pop(SYSCALL)
        self.assertEqual(interrupts["self_time"], KERNEL_TIME * interrupts["calls"])
        for name, row in rows.items():
            self.assertEqual(row["self_time"], row["self_instructions"], name)

    def test_the_call_trace(self):
        rows = decode(self.busy, "--call-trace", "--tid", 1001)
        calls = [(row["symbol"] or (f"[{row['exception']}]" if row["exception"] else "[app]"),
                  row["instructions"]) for row in rows
                 if row["entry"] == "call" and row["exception"] != "irq"]
        self.expect_same(Counter(name for name, _ in calls), +self.truth.calls)
        self.expect_same(Counter(call for call in calls if call[1] is not None),
                         Counter((name, length) for name, lengths in self.truth.lengths.items()
                                 for length in lengths))

    def test_the_timeline(self):
        text = armtrace("export", self.truth.trace("--timestamps 0"), "--to", "perfetto").stdout
        found, stack, clock = Counter(), [], 0
        for event in json.loads(text)["traceEvents"]:
            if event["ph"] != "M":
                found[tuple(stack)] += round(1000 * event["ts"]) - clock
                clock = round(1000 * event["ts"])
                stack.append(event["name"]) if event["ph"] == "B" else stack.pop()
        self.expect_same(+found, self.truth.folded)
        self.assertEqual(stack, [])

    def test_a_stack_is_right_as_far_as_it_goes_when_trace_is_lost(self):
        table = scratch(".tsv")
        path = self.truth.trace(f"--overflows 300 --interrupts 100 --ranges {table}")
        rows = [line.split("\t") for line in table.read_text().splitlines()]
        steps = [int(row[4]) + i for row in rows if row[0] == "range" for i in range(int(row[8]))]
        found = chains(path)
        self.assertEqual(len(found), len(steps))
        self.assertGreater(sum(stack[0] == CUT for stack in found), 0)
        expect_true_or_cut(self, found, [self.truth.history[step] for step in steps])

    def test_without_symbols_the_callers_are_the_same_as_far_as_they_go(self):
        stripped, path = scratch(), self.truth.trace("--to buffer")
        execute([CROSS + "strip", "-o", stripped, self.truth.elf])
        named, nameless = (
            decode(path, "--elf", f"{elf}@{self.truth.bias:#x}", "--itrace=i1g1024", "-F",
                   "symbol,callchain,callchain_cut") for elf in (self.truth.elf, stripped))
        self.assertEqual(len(named), len(nameless))
        for true, found in zip(named, nameless):
            chain = found["callchain"]
            if true["symbol"] not in SWITCHING and not true["callchain_cut"]:
                depth = len(chain) if found["callchain_cut"] else None
                self.assertEqual(chain, true["callchain"][:depth])

    def test_a_stack_is_right_as_far_as_it_goes_wherever_the_trace_starts(self):
        for size in range(300, 1500, 200):
            found = chains(self.truth.trace(f"--wrap {size // 16 * 16} --sync 100"))
            expect_true_or_cut(self, found, self.truth.history[-len(found):])


class Calls(Program, unittest.TestCase):
    source = "calls.c"

    def test_a_trace_that_starts_deep_gets_its_callers_from_the_returns(self):
        found = chains(self.truth.trace("--wrap 1024 --sync 100"))
        true = self.truth.history[-len(found):]
        self.assertGreater(len(true[0]), 10)
        self.assertEqual(found[0], (CUT, *true[0][true[0].index("main") - 1:]))


class Jumps(Program, unittest.TestCase):
    source = "jumps.c"


class UnoptimisedJumps(Jumps):
    options = "-O0",


class Throws(Program, unittest.TestCase):
    source = "throws.cc"


class Coroutines(Program, unittest.TestCase):
    source = "coroutines.c"


class Tasks(Program, unittest.TestCase):
    source = "tasks.c"


class Rethrows(unittest.TestCase):
    def test_a_stack_is_cut_until_the_returns_show_where_a_jump_landed(self):
        truth = run("rethrows.c", "-O2")
        path = truth.trace()
        found = chains(path)
        self.assertEqual(len(found), len(truth.history))
        expect_true_or_cut(self, found, truth.history)
        self.assertEqual(folded(path), Counter(found))
        # The last jump of each error is proven, so only the cleaning up is cut.
        cut = Counter(stack for stack in found if stack[0] == CUT)
        self.assertLess(0, cut[CUT, "descend", "spin"])
        self.assertLess(cut[CUT, "descend", "spin"], 5 * 50)


if __name__ == "__main__":
    main()
