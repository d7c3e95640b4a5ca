"""The emulated build and the native one give the same bytes."""

import os
import unittest

from common import armtrace, execute, generate, main, shared
from etm_runs import BUSY, Trace, run

NATIVE = os.environ["ARMTRACE_NATIVE"]
EVERY_CAPTURE = ["stats", "stats --by branch --format json", "decode --format jsonl", "dump"]
WITH_CODE = [*EVERY_CAPTURE, "info", "decode --itrace=b", "stats --by line,cpu --format csv",
             "stats --format html", "annotate", "export --to folded"]
COMPARISONS = ["diff", "diff --by branch --format json"]


class Reports(unittest.TestCase):
    def check(self, commands, *captures, status=0):
        for command in commands:
            words = [*command.split(), *captures]
            with self.subTest(words=words):
                native = execute([NATIVE, *words], status=status)
                emulated = armtrace(*words, status=native.returncode)
                self.assertTrue(native.stdout or native.stderr or status is None)
                self.assertEqual(emulated.stderr, native.stderr)
                for ours, theirs in zip(emulated.stdout.split("\n"), native.stdout.split("\n")):
                    self.assertEqual(ours, theirs)
                self.assertEqual(len(emulated.stdout), len(native.stdout))

    def test_simulated_spe(self):
        old, new = (generate("--records=40000", f"--seed={seed}") for seed in (1, 2))
        views = [f"stats --view {view} --format json" for view in ("memory", "sharing")]
        self.check(WITH_CODE + views, old)
        self.check(COMPARISONS, old, new)
        self.check(COMPARISONS, "--old", old, "--old", new, "--new", new, "--new", old)

    def test_simulated_etm(self):
        old, new = (Trace(BUSY, [run(seed)]).path for seed in (1, 2))
        for engine in ("fast", "opencsd"):
            self.check([*WITH_CODE, "stats --predictor tage"], old, "--engine", engine)
        self.check(COMPARISONS, old, new, "--predictor", "gshare")

    def test_real_spe(self):
        captures = sorted(shared("captures/spe").glob("*.spe"))
        self.assertTrue(captures)
        for capture in captures:
            self.check(EVERY_CAPTURE, capture, "--input-type", "spe")

    def test_real_coresight(self):
        captures = sorted(shared("captures/snapshots").iterdir())
        self.assertTrue(captures)
        for capture in captures:
            self.check(EVERY_CAPTURE[1:], capture, status=None)


if __name__ == "__main__":
    main()
