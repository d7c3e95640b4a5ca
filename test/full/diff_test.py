"""`diff` on captures of full size, beside SciPy, and in simulation."""

import functools
import json
import random
import unittest
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from common import execute, generate, main, read_csv, scratch, skip_without
from comparisons import INSERTED, SOURCE, Build, changes, codes, diff, saved, sides

GATE = "--fail-on-regression"
PYTHON = "/usr/bin/python3"  # the one that a distribution's SciPy belongs to


@functools.lru_cache(maxsize=None)
def run(seed, *options):
    return generate("--records=400000", f"--seed={seed}", *options)


def planted(capture):
    return {site["address"]: "regressed" for site
            in read_csv(Path(f"{capture}.sites.tsv").read_text(), delimiter="\t")
            if site["regressed"] == "1"}


def report_of(counts):
    """A saved report with these misses and branches at successive addresses."""
    rows = [{"dso": "app", "build_id": "ab", "symbol": None, "address": hex(i), "file": None,
             "line": None, "kind": None, "branches": branches, "misses": misses, "taken": 0}
            for i, (misses, branches) in enumerate(counts)]
    path = scratch(".json")
    path.write_text(json.dumps({"schema": 1, "rows": rows, "totals": {
        name: sum(row[name] for row in rows) for name in ("branches", "misses", "taken")}}))
    return path


class Captures(unittest.TestCase):
    def check_found(self, old, new):
        found, wanted = changes(diff(*sides(old, new), GATE, status=1)), planted(self.regressed)
        found = {address: verdict for address, verdict in found.items() if verdict != "added"}
        print(f"{len(found.items() & wanted.items())} found, {len(found.keys() - wanted)} false")
        self.assertEqual(len(wanted), 10)
        self.assertLessEqual(wanted.items(), found.items())
        self.assertLessEqual(len(found), 12)

    def test_runs_that_differ_only_in_their_seed_are_quiet(self):
        with ThreadPoolExecutor(2) as pool:
            runs = list(pool.map(run, range(1, 22)))
        pairs = [*zip(runs, runs[1:]), *zip(runs, runs[2:]), (runs[-1], runs[0])]
        reports = [diff(*pair) for pair in pairs]
        claims = [set(changes(report).values()) for report in reports]
        verdicts = Counter(report["verdict"] for report in reports)
        print(f"{sum(map(bool, claims))} of {len(claims)} pairs flag a row; {dict(verdicts)}")
        self.assertLessEqual(sum(map(bool, claims)), 4)
        self.assertLessEqual(set(verdicts), {"unchanged", "too-few"})
        self.assertFalse(set().union(*claims) & {"added", "removed"})

    def test_regressions_are_found(self):
        self.regressed, again = run(30, "--regress=10"), run(31, "--regress=10")
        self.check_found([run(1)], [self.regressed])
        self.check_found([saved(run(1))], [self.regressed])
        self.check_found([run(1), run(2)], [self.regressed, again])

    def test_regressions_are_found_in_a_rebuild(self):
        source = SOURCE + "".join(
            f"void step{n}(int a, int b)\n{{\n" +
            "".join(f"    if (a & {1 << i})\n        clamp(b + sink);\n"
                    for i in range(n % 7 + 1)) +
            "}\n" for n in range(40))
        build, rebuild = Build(source, flags=["-O2"]), Build(INSERTED + source, flags=["-O2"])
        old = run(1, "--elf", build.path)
        for new in (build, rebuild):
            self.regressed = run(2, "--elf", new.path, "--regress=10")
            self.check_found([old], [self.regressed])
        self.check_found([saved(old)], [self.regressed])

    def test_filters_and_the_gate(self):
        for option in ("--event-filter=0x82", "--min-latency=9"):
            report = diff(run(1), run(2, option), GATE, status=2)
            self.assertEqual((report["totals"]["change"], changes(report)), (None, {}))
            self.assertIn("biased-filter", codes(report))
        report = diff(run(1), run(2, "--event-filter=2"), GATE)
        self.assertEqual(report["totals"]["verdict"], "unchanged")
        diff(run(1), run(2, "--records=2000"), GATE, status=2)


class Statistics(unittest.TestCase):
    def test_scipy_agrees(self):
        if not Path(PYTHON).exists() or execute([PYTHON, "-c", "import scipy"], None).returncode:
            skip_without("python3-scipy")
        small = [(0, 1), (1, 1), (1, 2), (0, 10), (3, 10), (10, 10), (0, 5000), (50, 1000),
                 (81, 1003), (5100, 100000)]
        tables = [(*old, *new) for old in small for new in small] + [
            (5000000, 10**8, 5006000, 10**8), (0, 10**9, 7, 10**9), (1, 3, 30000, 10**6),
            (30000000, 10**9, 60040000, 2 * 10**9)]
        script = Path(__file__).with_name("scipy_answers.py").absolute()
        answers = json.loads(execute([PYTHON, script], input=json.dumps(tables).encode()).stdout)
        rows = diff(report_of(table[:2] for table in tables),
                    report_of(table[2:] for table in tables), "--sort=address")["rows"]
        self.assertEqual(len(rows), len(tables))
        for table, row, answer in zip(tables, rows, answers):
            for name, value in answer.items():
                self.assertAlmostEqual(row[name], value, delta=1e-6 * abs(value) + 1e-290,
                                       msg=f"{name} of {table}")

    def test_intervals_cover_the_true_change(self):
        rng, rows = random.Random(1), 2000
        for branches, rates, runs, spread in ((20, (0.1, 0.3), 1, 0), (150, (0.05, 0.05), 1, 0),
                                              (500, (0.02, 0.04), 1, 0), (100, (0.2, 0.3), 3, 0),
                                              (100, (0.3, 0.4), 3, 0.08),
                                              (100, (0.3, 0.4), 5, 0.08)):
            def draw(rate):
                rate = rng.gauss(rate, spread)
                return sum(rng.random() < rate for _ in range(branches)), branches

            report = diff(*sides(*([report_of(draw(rate) for _ in range(rows))
                                    for _ in range(runs)] for rate in rates)))
            share = sum(row["change_low"] <= rates[1] - rates[0] <= row["change_high"]
                        for row in report["rows"]) / rows
            print(f"{share:.1%} cover: {runs} runs of {branches} at {rates}, spread {spread}")
            self.assertAlmostEqual(share, 0.95, delta=0.03)


if __name__ == "__main__":
    main()
