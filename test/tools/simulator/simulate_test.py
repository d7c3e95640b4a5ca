"""armtrace finds in a simulated capture what the simulator was asked to put there."""

import csv
import json
import os
import struct
import subprocess
import tempfile
import unittest
from pathlib import Path

from runner import main

BUILD = Path(os.environ["BUILD_DIR"])
SVC, RET, LOAD, STORE = 0xD4000001, 0xD65F03C0, 0xF9400000, 0xF9000000
CODE = [0x94000003,  # 0: bl 3
        0xB5FFFFE0,  # 1: cbnz x0, 0
        SVC, LOAD, STORE, RET,
        0xD4200000,  # 6: brk 0
        0]  # 7: udf 0
RUN = [0, 3, 4, 5, 1] * 100 + [2]
BASE, ENTRY = 0x400000, 0x400078


def simulate(*words):
    return subprocess.run([BUILD / "test/bin/armtrace-simulate", *map(str, words)],
                          capture_output=True)


def armtrace(*words):
    result = subprocess.run([BUILD / "bin/armtrace", *words, "--strict"], capture_output=True,
                            text=True, check=True)
    return result.stdout


def stats(capture, by):
    return json.loads(armtrace("stats", capture, "--by", by, "--format", "json"))


class Simulate(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.elf, self.log, self.capture = (Path(scratch.name) / n for n in ("elf", "log", "data"))

    def replay(self, run, *options, pie=False):
        size = ENTRY - BASE + 4 * len(CODE)
        self.elf.write_bytes(
            struct.pack("<16sHHI3QI6H", b"\x7fELF\2\1\1", 3 if pie else 2, 183, 1, ENTRY, 64, 0, 0,
                        64, 56, 1, 0, 0, 0)
            + struct.pack("<II6Q", 1, 5, 0, BASE, BASE, size, size, 4096)
            + struct.pack(f"<{len(CODE)}I", *CODE))
        start = ENTRY + (0x5500000000 if pie else 0)
        self.log.write_text("".join(f"Trace 0: 0x70 [0/{start + 4 * i:016x}/0/0] \n" for i in run))
        return simulate("spe", self.elf, self.log, self.capture, *options)

    def decoded(self, fields):
        return armtrace("decode", self.capture, "-F", fields, "--format", "csv").splitlines()[1:]

    def test_an_interval_of_one_gives_the_whole_run(self):
        self.assertEqual(self.replay(RUN, "--interval", 1, "--passes", 2).returncode, 0)
        kinds = ["branch", "branch", "other", "load", "store", "branch"]
        self.assertEqual(self.decoded("ip,op"),
                         [f"{ENTRY + 4 * i:#x},{kinds[i]}" for i in RUN * 2])

    def test_only_the_end_of_a_loop_is_mispredicted(self):
        self.replay(RUN, "--interval", 1)
        rows = stats(self.capture, "kind")["rows"]
        self.assertEqual({r["kind"]: (r["branches"], r["taken"], r["misses"]) for r in rows},
                         {"call": (100, 100, 0), "return": (100, 100, 0),
                          "conditional": (100, 99, 1)})

    def test_true_counts_are_those_of_one_pass_at_the_files_addresses(self):
        counts = self.log.with_name("counts")
        self.replay(RUN, "--passes", 3, "--counts", counts, pie=True)
        self.assertEqual(counts.read_text().splitlines(),
                         ["address\tbranches\tmisses", f"{ENTRY:#x}\t100\t0",
                          f"{ENTRY + 4:#x}\t100\t1", f"{ENTRY + 20:#x}\t100\t0"])
        self.assertEqual(self.replay(RUN, "--counts", self.log.parent).returncode, 2)

    def test_a_pie_stays_where_qemu_put_it_or_moves(self):
        for options, bias in (((), 0x5500000000), (("--bias", 0x70000), 0x70000)):
            self.replay(RUN, "--interval", 1, *options, pie=True)
            self.assertEqual(self.decoded("ip,address")[0], f"{ENTRY + bias:#x},{ENTRY:#x}")

    def test_a_log_that_does_not_fit_is_refused(self):
        for run, message in (([0, 3, 5], b"log:3: the previous instruction cannot lead"),
                             ([0, 9], b"log:2: 0x40009c is outside"), ([], b"no instruction")):
            result = self.replay(run)
            self.assertEqual(result.returncode, 2)
            self.assertIn(message, result.stderr)

    def test_bulk_has_what_was_asked_for(self):
        for cpus, processes in ((1, 1), (7, 3), (16, 301)):
            result = simulate("bulk", self.capture, "--records", 50001, "--cpus", cpus,
                              "--processes", processes, "--branches", 3000)
            for by, count in (("cpu", cpus), ("pid", processes), ("branch", 3000)):
                report = stats(self.capture, by)
                self.assertEqual(len(report["rows"]), count, by)
            for name in ("records", "branches", "misses", "taken"):
                self.assertIn(f" {report['totals'][name]} {name}", result.stderr.decode())
            self.assertEqual(report["totals"]["records"], 50001)

    def test_the_seed_decides_the_bytes(self):
        a, b, c = (simulate("bulk", "-", "--records", 100, "--seed", n).stdout for n in (1, 1, 2))
        self.assertEqual(a, b)
        self.assertNotEqual(a, c)

    def test_options_of_etm_that_conflict_are_refused(self):
        self.replay(RUN)
        for options, status in (("", 0), ("--to tape", 2), ("--framing tpiu", 2), ("--wrap 17", 2),
                                ("--cpus 200", 2), ("--source-addresses", 2), ("--ranges", 2),
                                ("--to buffer --sinks 2", 2), ("--to buffer --per-thread", 2)):
            result = simulate("etm", self.elf, self.log, self.capture, *options.split())
            self.assertEqual(result.returncode, status, options)

    def test_a_program_that_did_not_exit_ends_before_its_last_instruction(self):
        truth = self.log.with_name("ranges")
        for last, exception in ((3, "data-fault"), (4, "data-fault"), (5, "irq"),
                                (6, "breakpoint"), (7, "trap")):
            with self.subTest(exception):
                run = [0, 3, 4, 5, last] if last > 5 else [0, *range(3, last + 1)]
                self.replay(run)
                simulate("etm", self.elf, self.log, self.capture, "--ranges", truth, "--passes", 2)
                retired = 2 * (len(run) - 1)
                totals = stats(self.capture, "dso")["totals"]
                self.assertEqual((totals["instructions"], totals["exact"]), (retired, True))
                place = f"{ENTRY + 4 * last:#x}"
                self.assertEqual(self.decoded("ip,exception")[-1], f"{place},{exception}")
                events = list(csv.DictReader(truth.read_text().splitlines(), delimiter="\t"))
                self.assertEqual(sum(int(event["instructions"]) for event in events), retired)
                self.assertEqual((events[-1]["event"], events[-1]["start"]),
                                 ("interrupt" if exception == "irq" else "fault", place))
                listing = armtrace("decode", self.capture, "--insn-trace", "--last", "3")
                self.assertEqual("Last fault" in listing, exception != "irq")

    def test_bad_options_are_refused(self):
        for words in (["--cpus", 0], ["--cpus"], ["--cpu", 2], ["--passes", 2], ["extra"]):
            self.assertEqual(simulate("bulk", self.capture, *words).returncode, 2, words)
            self.assertFalse(self.capture.exists())


if __name__ == "__main__":
    main()
