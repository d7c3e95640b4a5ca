"""`diff --view memory`, from captures and from baselines."""

import functools
import json
import unittest

from common import armtrace, main, pick, scratch
from memory_test import DRAM, HIT, app

GATE = "--fail-on-regression"
TLB_WALK = "events=retired,0x34"


@functools.lru_cache(maxsize=None)
def capture(misses=100, walks=0, scale=1):
    """Only the load in `chase` changes."""
    spe, at = app().spe, app().at
    table, other = f"va={at['table']}", f"va={at['initialised']}"
    records = [("load", "chase", f"{DRAM} {table} latency=200", misses),
               ("load", "chase", f"{TLB_WALK} {table} latency=40", walks),
               ("load", "chase", f"{HIT} {table} latency=4", 2000 - misses - walks),
               ("load", "stream", f"{DRAM} {other} latency=200", 200),
               ("load", "stream", f"{HIT} {other} latency=4", 2800),
               ("store", "_start", f"{HIT} va={at['counters']}", 1000)]
    lines = [spe(op, function, f"{rest} repeat={count * scale}")
             for op, function, rest, count in records if count]
    return app().script([*lines, "trace cpu=0"])


def saved(*arguments, by="instruction"):
    path = scratch(".json")
    armtrace("stats", "--view=memory", "--by", by, "--format=json", "-o", path, *arguments)
    return path


def diff(*arguments):
    return json.loads(armtrace("diff", "--view=memory", "--format=json", *arguments).stdout)


def regressed(report, key):
    return [row[key] for row in report["rows"] if row["verdict"] == "regressed"]


class Comparison(unittest.TestCase):
    def test_a_rise_in_one_loads_misses_is_found(self):
        new = capture(misses=500, scale=2)
        for old in (capture(), saved(capture(), by="instruction,data")):
            for by, key, culprit in (("function", "symbol", "chase"), ("data", "data", "table"),
                                     ("instruction", "symbol", "chase"), ("line", "line", 12)):
                with self.subTest(old=old.suffix, by=by):
                    report = diff(old, new, "--by", by)
                    self.assertEqual(regressed(report, key), [culprit])
                    self.assertAlmostEqual(report["rows"][0]["extra_misses"], 800, delta=1)
            text = armtrace("diff", "--view=memory", old, new, GATE, status=1).stdout
            self.assertIn("chase", text)

    def test_the_metric_says_which_misses_count(self):
        for metric, culprits in (("l1", []), ("llc", []), ("tlb", ["chase"])):
            report = diff(saved(capture()), capture(walks=400), "--metric", metric)
            self.assertEqual(regressed(report, "symbol"), culprits)

    def test_a_baseline_has_the_mean_latency_and_no_percentiles(self):
        row = diff(saved(capture()), capture(), "--symbol=chase")["rows"][0]
        both = row["old"], row["new"]
        self.assertEqual(pick(both, "latency_mean", "latency_total", "latency_p99"),
                         [(13.8, 27600, None), (13.8, 27600, 200)])

    def test_a_baseline_keeps_its_filter_runs_and_reference(self):
        old, new = [capture(50), capture(200)], capture(500, scale=3)
        baseline = saved(*old, "--symbol=chase")
        self.assertEqual(pick(json.loads(baseline.read_text())["reference"], "symbol"),
                         ["stream", "_start"])
        expected = diff("--old", old[0], "--old", old[1], "--new", new, "--symbol=chase")
        report = diff(baseline, new)
        self.assertEqual(report["work"], expected["work"])
        for name in ("extra_misses", "growth_low", "dispersion"):
            self.assertEqual(report["totals"][name], expected["totals"][name])

    def test_what_cannot_be_compared_is_refused(self):
        run, branches = capture(), scratch(".json")
        armtrace("stats", "--by=branch", "--format=json", "-o", branches, run)
        for arguments, message in (
                ((run, "--view=sharing"), "--view sharing has no misses to compare"),
                ((saved(run),), "report of the memory view, and not of the branch view"),
                ((branches, "--view=memory"), "report of the branch view"),
                ((saved(run), "--view=memory", "--by=data"), "the rows have no 'data'"),
                ((saved(run, by="function"), "--view=memory"), "--view memory --by instruction"),
                ((saved(run, by="instruction,source"), "--view=memory"), "has no stores")):
            with self.subTest(message):
                self.assertIn(message, armtrace("diff", *arguments, run, status=2).stderr)


if __name__ == "__main__":
    main()
