"""The operations view and misses per thousand, on simulated captures."""

import re
import shlex
import unittest
from collections import Counter, defaultdict

from common import (START, armtrace, compile_script, decode, generate, main, pick, program, scratch,
                    stats, warnings)
from etm_runs import Trace
from weights_test import DENSE, SPARSE, capture, two_pmus, unknown

L1_HIT, L1_MISS, DRAM = "retired,0x14", "retired,0x1c", "retired,0x33c"
SUMS = {"latency_total": "latency", "issue_latency_total": "issue_latency",
        "translation_latency_total": "translation_latency"}
EVENTS = {"l1_misses": "L1D-REFILL", "llc_misses": "LLC-REFILL", "tlb_misses": "TLB-REFILL"}


def spe(count, text, place="odd"):
    return f"spe pc={program().pc(place)} context=1 ts=1000 {text} repeat={count}\n"


def workload(branch_misses, slow_loads, scale=10):
    """Of each 1,000 operations, 200 are branches and 300 loads. The rest wait for the loads."""
    wait = 2 + 10 * slow_loads
    parts = [(branch_misses, "op=branch events=retired,mispred latency=5 issue=4"),
             (200 - branch_misses, "op=branch latency=5 issue=4"),
             (slow_loads, f"op=load events={DRAM} latency={wait + 300} issue={wait} xlat=20"),
             (15, f"op=load events={L1_MISS} latency=16 issue=4 xlat=1"),
             (285 - slow_loads, f"op=load events={L1_HIT} latency=8 issue=4 xlat=1"),
             (500, f"op=other latency={wait + 1} issue={wait}")]
    return "".join(spe(count * scale, text) for count, text in parts if count)


def operations(*arguments):
    return stats(*arguments, "--view", "operations")


def add_up(rows, key):
    """The same counts, from the rows of `decode`."""
    sums = defaultdict(Counter)
    for row in rows:
        if row["retired"]:
            counts = sums[key(row)]
            counts["operations"] += 1
            counts["branch_misses"] += row["op"] == "branch" and "MISPRED" in row["events"]
            counts.update({name: row[field] or 0 for name, field in SUMS.items()})
            counts.update({name: word in row["events"] for name, word in EVENTS.items()})
    return sums


class AgainstDecode(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.capture = generate("--layout", "mixed", "--records", 20000, "--wrong-path", 0.1)
        fields = "dso,symbol,address,op,cpu,retired,events," + ",".join(SUMS.values())
        cls.rows = decode(cls.capture, "--fields", fields)

    def test_rows(self):
        for by, names in (("function", ("dso", "symbol")), ("instruction", ("dso", "address")),
                          ("op", ("op",)), ("cpu,op", ("cpu", "op"))):
            expected = add_up(self.rows, lambda row: tuple(row[name] for name in names))
            found = defaultdict(Counter)
            for row in operations(self.capture, "--by", by)["rows"]:
                columns = "operations", "branch_misses", *SUMS, *EVENTS
                found[tuple(row[name] for name in names)].update(
                    {column: row[column] or 0 for column in columns})
            self.assertGreater(len(found), 3)
            self.assertEqual(found, expected, by)

    def test_misses_per_thousand_counts_only_what_retired(self):
        busiest = Counter(pick(self.rows, "symbol")).most_common(2)
        symbol = next(name for name, _ in busiest if name)
        for options, kept in (((), lambda row: True), (("--cpu", 1), lambda row: row["cpu"] == 1),
                              (("--symbol", symbol), lambda row: row["symbol"] == symbol)):
            sums = add_up(self.rows, kept)[True]
            expected = 1000 * sums["branch_misses"] / sums["operations"]
            report = stats(self.capture, *options)
            self.assertAlmostEqual(report["totals"]["misses_per_thousand"], expected, places=6)
            self.assertAlmostEqual(sum(pick(report["rows"], "misses_per_thousand")), expected, 5)
            totals = operations(self.capture, *options)["totals"]
            self.assertAlmostEqual(totals["branch_misses_per_thousand"], expected, places=6)

    def test_threads_do_not_matter(self):
        one, four = (armtrace("stats", self.capture, "--view", "operations", "--by", "line,comm",
                              "--format", "csv", "-j", jobs).stdout for jobs in (1, 4))
        self.assertEqual(one, four)


class Advice(unittest.TestCase):
    def advise(self, body):
        path = capture(DENSE, body)
        text = armtrace("stats", path, "--view", "operations").stdout
        return operations(path)["look_at"], text.split("\n\n")[1]

    def check(self, body, word, opening):
        found, text = self.advise(body)
        self.assertEqual((found, text[:len(opening)]), (word, opening))
        return text

    def test_branch_bound(self):
        self.check(workload(40, 0), "branches", "Look at branches first: 40.0 in 1,000 operations")

    def test_memory_bound_even_if_most_latency_is_waiting_to_issue(self):
        self.check(workload(1, 100), "memory", "Look at memory first: cache and TLB misses take 95")

    def test_neither(self):
        self.check(workload(1, 1), "neither", "Look at the hottest code first: only 1.0 in 1,000")

    def test_slow_arithmetic_is_not_memory(self):
        divisions = spe(5000, "op=other bits=2 latency=40 issue=4")
        self.check(workload(1, 10) + divisions, "neither", "Look at the hottest code")

    def test_both(self):
        self.check(workload(20, 15), "both", "Look at both ")
        self.assertIn("Then look at branches", self.check(workload(6, 100), "memory", "Look at m"))

    def test_a_few_samples_prove_nothing(self):
        slow = f"op=load events={DRAM} latency=4000 issue=4"
        for body in spe(50, "op=other latency=2"), workload(0, 0, 1).replace(L1_MISS, L1_HIT) + \
                spe(2, slow), spe(3, "op=branch events=retired,mispred"):
            self.check(body, None, "Too few samples")

    def test_memory_is_not_cleared_without_latencies(self):
        text = self.check(spe(2000, f"op=load events={DRAM}"), None, "Look at the hottest")
        self.assertIn("no latencies were recorded", text)

    def test_the_command_runs_and_keeps_the_filters(self):
        path = capture(DENSE, workload(0, 100)).rename(scratch(" it's.data"))
        text = armtrace("stats", path, "--view", "operations", "--pid", 1, "--top", 3).stdout
        words = shlex.split(re.search(r"For more on memory: (.*)", text)[1])
        self.assertEqual(words[:5], ["armtrace", "stats", str(path), "--pid", "1"])
        self.assertIn("Load latency", armtrace(*words[1:]).stdout)


class Rows(unittest.TestCase):
    def test_latency_is_split(self):
        body = spe(3, "op=load latency=100 issue=10 xlat=20") + spe(1, "op=other latency=4 issue=2")
        totals = operations(capture(DENSE, body))["totals"]
        self.assertEqual(pick([totals], "latency_mean", "issue_latency_mean",
                              "translation_latency_mean", "rest_latency_mean"), [(76, 8, 15, 53)])

    def test_unknown_and_saturated_latencies(self):
        path = capture(DENSE, spe(2, "op=other latency=4095") + spe(1, "op=branch"))
        self.assertEqual(pick(operations(path, "--by", "op")["rows"], "latency_total",
                              "issue_latency_total", "latency_saturated"),
                         [(8190, None, 2), (None, None, 0)])
        self.assertIn("saturated in 2", armtrace("stats", path, "--view", "operations").stdout)

    def test_mix_and_predicates(self):
        partial, empty = "events=retired,0x20000", "events=retired,0x40000"
        body = (spe(12, "op=other bits=0x2c") + spe(6, f"op=other bits=0x2c {partial}")
                + spe(2, f"op=other bits=0x2c {empty}") + spe(10, f"op=load bits=0xac {partial}")
                + spe(9, "op=store bits=0x28") + spe(8, "op=other bits=4")
                + spe(7, "op=other bits=2") + spe(6, "op=other bits=0x88")
                + spe(5, "op=load bits=4") + spe(4, "op=store bits=6") + spe(3, "op=load bits=0x12")
                + spe(2, "op=branch bits=cond,call") + spe(1, "") + spe(30, "op=other events=0x4"))
        rows = operations(capture(DENSE, body), "--by", "op")["rows"]
        self.assertEqual(
            pick(rows, "op", "op_variant", "operations", "partial_predicates", "empty_predicates"),
            [("other", "sve", 20, 6, 2), ("load", "sve", 10, 10, 0), ("store", "sve", 9, 0, 0),
             ("other", "simd", 8, None, None), ("other", "float", 7, None, None),
             ("other", "sme", 6, 0, 0), ("load", "simd", 5, None, None),
             ("store", "atomic", 4, None, None), ("load", None, 3, None, None),
             ("branch", None, 2, None, None), (None, None, 1, None, None)])
        self.assertEqual(pick(rows[:1], "partial_predicate_rate", "empty_predicate_rate"),
                         [(0.3, 0.1)])

    def test_unequal_intervals(self):
        dense = spe(400, "op=other latency=10")
        sparse = spe(90, "op=other latency=1", "call") + \
            spe(10, "op=branch events=retired,mispred latency=1", "call")
        for inputs in [capture(DENSE, dense), capture(SPARSE, sparse)], [two_pmus(dense, sparse)]:
            report = operations(*inputs, "--by", "instruction")
            self.assertEqual(pick(report["rows"], "operations"), [100, 400])
            self.assertAlmostEqual(report["rows"][0]["operation_share"], 800 / 1200)
            self.assertAlmostEqual(report["totals"]["latency_mean"], 4)
            self.assertAlmostEqual(report["totals"]["branch_misses_per_thousand"], 80 / 1.2)
            self.assertAlmostEqual(stats(*inputs)["totals"]["misses_per_thousand"], 80 / 1.2)
        report = operations(unknown(256), capture(SPARSE, sparse))
        self.assertEqual((report["look_at"], report["totals"]["l1_misses_per_thousand"]),
                         (None, None))

    def test_filters_that_drop_operations_leave_no_rates(self):
        for setting, is_fair in (("config1=2", True), ("config1=0x80", False),
                                 ("config2=50", False), ("config=0x100010001", False),
                                 ("config=0x700010001", False)):
            start = START.replace("\n", f"\nevent index=0 {setting}\n", 1)
            path = compile_script(start + workload(40, 0, 1) + "trace cpu=0")
            report = operations(path)
            expected = 40 if is_fair else None
            self.assertEqual(report["totals"]["branch_misses_per_thousand"], expected, setting)
            self.assertEqual(stats(path)["totals"]["misses_per_thousand"], expected)
            self.assertEqual(report["look_at"], "branches" if is_fair else None)
            self.assertEqual("biased-filter" in warnings(report), not is_fair)
            self.assertEqual(report["totals"]["operations"], 1000)

    def test_coresight_has_none(self):
        path = Trace().path
        self.assertIn("--view calls",
                      armtrace("stats", path, "--view", "operations", status=2).stderr)
        self.assertIsNone(stats(path, "--predictor", "tage")["totals"]["misses_per_thousand"])


if __name__ == "__main__":
    main()
