"""The right answers of the shared CoreSight cases, whose inputs are simulated."""

import functools
import os
import unittest

from common import armtrace, decode, execute, main, pick, scratch, shared, stats, warnings
from etm_runs import SIMULATOR, need


@functools.lru_cache(maxsize=None)
def folder():
    for tool in "qemu-aarch64", "aarch64-linux-gnu-g++", "clang-19", "ld.lld-19":
        need(tool)
    path = scratch()
    execute([shared("cases/coresight/make"), path],
            env={**os.environ, "PATH": f"{SIMULATOR.parent}:{os.environ['PATH']}"})
    return path


def thumb(trace, elf="thumb.elf", config="armv7-m.yaml"):
    return folder() / trace, "--elf", folder() / elf, "--config", folder() / config


class WrongCode(unittest.TestCase):
    def test_a_call_that_became_a_nop(self):
        trace = folder() / "phases.bin"
        true = stats(trace, "--elf", folder() / "phases", "--strict")["totals"]
        report = stats(trace, "--elf", folder() / "phases.patched")
        self.assertLess(report["totals"]["instructions"], true["instructions"])
        self.assertFalse(report["totals"]["exact"])
        self.assertEqual(set(warnings(report)), {"assumed-topology", "code-mismatch"})

    def test_an_exception_that_returns_into_an_instruction(self):
        """The same path without that fault has 45 instructions, and one stretch has 4."""
        report = stats(*thumb("thumb-mid.bin"))
        self.assertEqual(pick([report["totals"]], "instructions", "exact"), [(45 - 4, False)])
        self.assertNotIn("unused", pick(report["rows"], "symbol"))


class Thumb(unittest.TestCase):
    def test_a_narrow_instruction_ends_the_segment(self):
        totals = stats(*thumb("thumb.bin", "thumb-end.elf"))["totals"]
        self.assertEqual((totals["instructions"], totals["branches"]), (45, 19))

    def test_annotate_steps_by_instructions(self):
        text = armtrace("annotate", *thumb("thumb.bin"), "--symbol", "work").stdout
        self.assertRegex(text, "".join(rf" +6 .* {name}\b.*\n"
                                       for name in ("movw", "ldm", "adds", "bx")))

    def test_a_unit_that_speculates(self):
        for config in "speculating-v7-m.yaml", "speculating-v8-m.yaml":
            report = stats(*thumb("thumb-commit.bin", config=config))
            self.assertEqual(report["totals"]["instructions"], 22)


class Crashes(unittest.TestCase):
    def test_every_dump_ends_at_the_fault(self):
        for name in "linear.bin", "ring.bin", "stale.bin", "linear.gdb.txt", "linear.words.txt":
            rows = decode(folder() / name, "--elf", folder() / "crash", "--last", 1, "-F",
                          "symbol,exception")
            self.assertEqual(pick(rows, "symbol", "exception"), [("poll_reg", "data-fault")], name)

    def test_callers_outlast_interrupts(self):
        (row,) = decode(folder() / "crash.data", "--last", 1, "--itrace=bg", "-F", "callers")
        self.assertRegex(row["callers"], "board_run < main < .* < _start$")

    def test_stacks_unwind(self):
        for name in "longjmp.data", "throw.data":
            lines = armtrace("export", folder() / name, "--to", "folded").stdout.splitlines()
            (line,) = (line for line in lines if ";recover " in line)
            self.assertIn(";main;recover ", line)


class Cpus(unittest.TestCase):
    def test_one_path_on_more_cpus_is_no_regression(self):
        one, four = folder() / "one-cpu.data", folder() / "four-cpus.data"
        armtrace("diff", one, four, "--predictor", "tage", "--fail-on-regression", status=0)
        self.assertIn("from 4 CPUs", armtrace("stats", four).stdout)


if __name__ == "__main__":
    main()
