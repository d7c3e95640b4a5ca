"""The demo finds the unpredictable branch, and the fixed program has none."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from runner import main

BUILD = Path(os.environ["BUILD_DIR"])
HERE = Path(__file__).parent
CULPRIT = "    if (parcel->weight < VAN_LIMIT)"
LINE = (HERE / "parcels.c").read_text().splitlines().index(CULPRIT) + 1


def output(*words):
    return subprocess.check_output(words, text=True)


def branches(capture, *options):
    return json.loads(output(BUILD / "bin/armtrace", "stats", capture, "--strict", *options,
                             "--by", "branch", "--format", "json"))


class Demo(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        scratch = tempfile.TemporaryDirectory()
        cls.addClassCleanup(scratch.cleanup)
        cls.folder = Path(scratch.name)
        cls.text = output(HERE / "demo.sh", BUILD, cls.folder)
        cls.report = branches(cls.folder / "parcels.data")

    def test_the_text_names_the_culprit_and_the_simulation(self):
        self.assertIn("This capture is simulated", self.text)
        self.assertRegex(self.text, rf"route.*parcels\.c:{LINE}|parcels\.c:{LINE}.*route")
        self.assertIn(f"parcels.c:{LINE}\n{CULPRIT}\n", self.text)

    def test_one_branch_stands_out(self):
        worst, second = self.report["rows"][:2]
        self.assertEqual((worst["symbol"], Path(worst["file"]).name, worst["line"], worst["kind"]),
                         ("route", "parcels.c", LINE, "conditional"))
        self.assertAlmostEqual(worst["miss_rate"], 0.5, delta=0.06)
        self.assertGreater(worst["misses"], 5 * second["misses"])
        self.assertEqual(self.report["health"]["warnings"], [])

    def test_the_other_decisions_are_as_frequent_but_predictable(self):
        for function in ("check_address", "price", "pack", "main"):
            self.assertTrue(any(row["symbol"] == function and row["kind"] == "conditional"
                                and row["branches"] > 1000 and row["miss_rate_high"] < 0.05
                                for row in self.report["rows"]), function)

    def test_the_trace_counts_the_same_branch_exactly_and_models_its_misses(self):
        report = branches(self.folder / "parcels.etm.data", "--predictor", "tage")
        worst = report["rows"][0]
        self.assertEqual((worst["address"], worst["branches"], worst["misses"]),
                         (self.report["rows"][0]["address"], 8000, None))
        self.assertAlmostEqual(worst["modelled_miss_rate"], 0.5, delta=0.03)
        self.assertEqual(report["health"]["warnings"], [])
        self.assertRegex(self.text, r"(?s)simulated too.* 8,000 .* route ")

    def test_the_fix_keeps_the_answers_and_loses_the_misses(self):
        before, after = (line for line in self.text.splitlines() if "8000 parcels" in line)
        self.assertEqual(before, after)
        fixed = branches(self.folder / "fixed/parcels.data")
        self.assertEqual([row["kind"] for row in fixed["rows"] if row["symbol"] == "route"],
                         ["return"])
        self.assertLess(3 * fixed["totals"]["misses"], self.report["totals"]["misses"])

    def test_it_leaves_the_crash_that_the_guide_reads(self):
        text = output(BUILD / "bin/armtrace", "decode", self.folder / "etr.bin", "--elf",
                      self.folder / "firmware.elf", "--insn-trace", "--last", "3")
        self.assertIn("Last fault: data-fault at poll_device+0x4, firmware.c:12", text)
        self.assertRegex(text, r"first:\n  poll_device.*\n  start_console.*\n  boot.*\n$")

    def test_it_ends_with_the_diff_of_the_fix(self):
        last = self.text.rpartition("\n$ ")[2]
        self.assertRegex(last, r"^\S+ diff .*\nImproved: misses fell")
        self.assertRegex(last, rf"removed .* route +parcels\.c:{LINE} ")
        self.assertNotIn("regressed", last)


if __name__ == "__main__":
    main()
