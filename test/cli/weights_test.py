"""Simulated samples of unequal intervals, across captures and across the PMUs of one."""

import json
import re
import unittest

from common import armtrace, compile_script, counts, main, pick, program, scratch, stats, warnings
from pages import page_data

DENSE, SPARSE = 1024, 8192


def records(place, hits, misses, latency=4):
    """As many loads as branches. A load that misses has the latency."""
    spe = f"spe pc={program().pc(place)} context=1 ts=1000"
    kinds = [(hits, "op=branch bits=cond events=retired,0x40"),
             (misses, "op=branch bits=cond events=retired,mispred"),
             (hits, "op=load events=retired,0x4 latency=4"),
             (misses, f"op=load events=retired,0xc latency={latency}")]
    return "".join(f"{spe} {rest} repeat={count}\n" for count, rest in kinds if count)


def capture(period, body, header="", metadata="spe-info"):
    return compile_script(f"""
        {header}
        event index=0 config=timestamps,jitter period={period}
        time-conv
        {metadata}
        comm pid=1 name=app
        {program().mmap(1)}
        {body}
        trace cpu=0""")


def two_pmus(dense, sparse):
    header = f"""
        capture cpus=2
        pmu type=9 name=arm_spe_1
        event name=arm_spe_1// type=9 config=timestamps,jitter period={SPARSE}"""
    return capture(DENSE, f"{sparse}trace cpu=1\n{dense}", header,
                   "spe-cpu cpu=0\nspe-cpu cpu=1 pmu=9\nspe-info")


def unknown(period):
    return capture(period, records("odd", 90, 10), "capture omit=cmdline", "spe-info version=1")


def saved(*arguments):
    path = scratch(".json")
    armtrace("stats", *arguments, "--format", "json", "-o", path)
    return path


def diff(*arguments):
    return json.loads(armtrace("diff", *arguments, "--format", "json").stdout)


class Stats(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        """The dense samples have more misses, and the sparse ones stand for more."""
        dense, sparse = records("odd", 7600, 400, 50), records("call", 700, 300, 200)
        cls.inputs = [capture(DENSE, dense), capture(SPARSE, sparse)], [two_pmus(dense, sparse)]
        cls.order = [hex(program().address[name]) for name in ("call", "odd")]

    def test_branches(self):
        for inputs in self.inputs:
            report = stats(*inputs, "--by", "branch")
            totals = report["totals"]
            self.assertEqual((counts(totals), warnings(report)), ((9000, 700, 700), {}))
            self.assertEqual((totals["miss_rate"], totals["sampling_interval"]), (0.175, None))
            self.assertTrue(0.15 < totals["miss_rate_low"] < 0.162, totals)
            self.assertTrue(0.188 < totals["miss_rate_high"] < 0.2, totals)
            self.assertEqual(pick(report["rows"], "miss_rate", "sampling_interval"),
                             [(0.3, SPARSE), (0.05, DENSE)])
            for column in "misses", "taken", "branches":
                rows = stats(*inputs, "--by", "branch", "--sort", column)["rows"]
                self.assertEqual(pick(rows, "address"), self.order)

    def test_intervals_far_apart(self):
        """By count, 1.43% of these miss."""
        totals = stats(capture(1024, records("odd", 63368, 632)),
                       capture(65536, records("odd", 702, 298)))["totals"]
        self.assertEqual((totals["branches"], totals["misses"]), (65000, 930))
        self.assertAlmostEqual(totals["miss_rate"], 0.154, 3)

    def test_shares_in_text(self):
        self.assertRegex(armtrace("stats", *self.inputs[1], "--by", "cpu").stdout, r"300 +85.7%")
        self.assertRegex(armtrace("stats", *self.inputs[1], "--by", "pid").stdout,
                         r"9,000 +17.5% .* 17.5%")

    def test_memory(self):
        for inputs in self.inputs:
            report = stats(*inputs, "--view", "memory", "--by", "instruction",
                           "--sort", "l1_misses")
            self.assertEqual(pick([report["totals"]], "loads", "l1_misses", "l1_miss_rate",
                                  "latency_p90", "latency_mean", "latency_total"),
                             [(9000, 700, 0.175, 200, 34.55, 113200)])
            self.assertEqual(pick(report["rows"], "address"), self.order)

    def test_the_memory_page(self):
        page = armtrace("stats", *self.inputs[1], "--view", "memory", "--by", "cpu",
                        "--format", "html").stdout
        [table] = page_data(page)["sections"]
        self.assertEqual(table["title"], "Loads and stores")
        self.assertIn(("latency_share", "portion"), pick(table["columns"], "name", "look"))
        self.assertAlmostEqual(table["rows"][0]["latency_share"], 8 * 62800 / (8 * 62800 + 50400))

    def test_sharing(self):
        def stores(line, thread, count):
            return (f"spe op=store pc={program().pc('odd')} context={thread} ts=1000 "
                    f"events=retired pa={line} latency=10 repeat={count}\n")

        path = two_pmus(stores(0x1000, 1, 20) + stores(0x2000, 1, 1),
                        stores(0x1000, 2, 1) + stores(0x2000, 2, 5))
        for order in [], ["--sort", "stores"], ["--sort", "latency_total"]:
            rows = stats(path, "--view", "sharing", *order)["rows"]
            self.assertEqual(pick(rows, "physical_address", "stores"),
                             [("0x2000", 6), ("0x1000", 21)])

    def test_the_exported_rate(self):
        trace = json.loads(armtrace("export", *self.inputs[1], "--to", "perfetto").stdout)
        self.assertEqual([event["args"]["percent"] for event in trace["traceEvents"]
                          if event["name"] == "miss rate"], [17.5])

    def test_profiles_count_a_sparse_sample_several_times(self):
        stacks = armtrace("export", *self.inputs[1], "--to", "folded").stdout
        self.assertEqual(sum(int(line.split()[-1]) for line in stacks.splitlines()), 32000)
        profile = armtrace("export", *self.inputs[1], "--to", "autofdo").stdout
        self.assertEqual(len(re.findall(r"^\w+:16000$", profile, re.MULTILINE)), 2)

    def test_annotate(self):
        path = two_pmus(records("odd", 7600, 400, 50), records("odd", 100, 1900, 200))
        rows = json.loads(armtrace("annotate", path, "--format", "json").stdout)["rows"]
        self.assertEqual(pick([row for row in rows if row["branches"]], "branches", "miss_rate",
                              "latency_p50"), [(10000, 0.65, 200)])

    def test_unknown_intervals_that_may_differ_give_no_rate(self):
        for other in unknown(2048), self.inputs[0][0]:
            report = stats(unknown(512), other)
            self.assertIsNone(report["totals"]["miss_rate"])
            self.assertIn("unequal-intervals", warnings(report))
            totals = stats(unknown(512), other, "--view", "memory")["totals"]
            self.assertEqual(pick([totals], "l1_miss_rate", "latency_mean", "latency_p50"),
                             [(None, None, None)])
        self.assertEqual(stats(unknown(512), unknown(512))["totals"]["miss_rate"], 0.1)


class Diff(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        """The same work and misses at one interval and at two, and then more misses."""
        cls.plain = capture(SPARSE, records("odd", 33000, 7000) + records("call", 4500, 0))
        dense = records("odd", 152000, 8000) + records("call", 36000, 0)
        cls.mixed = two_pmus(dense, records("odd", 14000, 6000))
        cls.worse = two_pmus(dense, records("odd", 12000, 8000))
        cls.parts = capture(DENSE, dense), capture(SPARSE, records("odd", 14000, 6000))

    def test_a_run_of_two_intervals(self):
        for view, key in ("branch", "branch"), ("memory", "instruction"):
            baseline = saved(self.mixed, "--view", view, "--by", key)
            for old in self.mixed, baseline:
                with self.subTest(view=view, old=old.suffix):
                    report = diff(old, self.plain, "--view", view)
                    self.assertEqual((report["verdict"], report["work"]["ratio"]), ("unchanged", 1))
                    self.assertEqual(pick([report["totals"]], "change", "growth"), [(0, 0)])
                    report = diff(old, self.worse, "--view", view, "--work", "same")
                    self.assertEqual(report["verdict"], "regressed")
                    self.assertAlmostEqual(report["totals"]["growth"], 2 / 7)

    def test_runs_of_different_intervals(self):
        baseline = saved(*self.parts, "--by", "branch")
        for old in ("--old", self.parts[0], "--old", self.parts[1]), ("--old", baseline):
            totals = diff(*old, "--new", self.plain)["totals"]
            self.assertEqual((totals["change"], totals["old"]["branches"]), (0, 216000))
            self.assertEqual(totals["old"]["miss_rate"], totals["new"]["miss_rate"])

    def test_jitter_at_a_shorter_interval_is_no_regression(self):
        """The core takes a sample in 1152 and in 8320 operations."""
        old = capture(DENSE, records("odd", 65000, 65000))
        same, worse = (capture(SPARSE, records("odd", 9000, misses)) for misses in (9000, 11000))
        self.assertEqual(diff(old, same)["verdict"], "unchanged")
        self.assertIn("No verdict: jitter", armtrace("diff", old, same, "--work", "same").stdout)
        self.assertEqual(diff(old, worse, "--work", "same")["verdict"], "regressed")

    def test_a_side_that_cannot_be_weighed_has_no_verdict(self):
        report = json.loads(saved(self.mixed, "--by", "branch").read_text())
        report["health"]["warnings"] = [{"code": "unequal-intervals", "message": "they differ"}]
        del report["longest_interval"]
        for row in report["rows"]:
            del row["longest_interval"], row["weights"]
        first_release = scratch(".json")
        first_release.write_text(json.dumps(report))
        for old in ("--old", first_release), ("--old", unknown(512), "--old", self.plain):
            report = diff(*old, "--new", self.plain)
            self.assertEqual((report["verdict"], report["totals"]["change"]), (None, None))

    def test_impossible_weights_are_refused(self):
        report = json.loads(saved(self.mixed, "--by", "branch").read_text())
        for weight in None, -1, 1, 1e30, 1e300:
            report["rows"][0]["weights"]["branches"] = weight
            path = scratch(".json")
            path.write_text(json.dumps(report))
            self.assertIn("row 1", armtrace("diff", path, self.plain, status=2).stderr)


if __name__ == "__main__":
    main()
