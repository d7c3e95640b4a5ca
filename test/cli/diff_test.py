"""`diff` is quiet when nothing changed, and right when something did."""

import functools
import json
import random
import unittest
from pathlib import Path

import etm_bytes as etm
from common import armtrace, main, pick, read_csv, scratch
from comparisons import (INSERTED, SOURCE, Build, Fork, changes, codes, diff, saved,
                         sides, unknown_code)

GATE = "--fail-on-regression"
BASELINE = Path(__file__).absolute().parent / "baseline.json"


@functools.lru_cache(maxsize=None)
def app():
    return Build(SOURCE)


@functools.lru_cache(maxsize=None)
def fork():
    return Fork()


class Verdicts(unittest.TestCase):
    def test_each_verdict(self):
        report = diff(unknown_code([(1000, 50), (1000, 300), (40000, 400), (9, 1), (5, 5)]),
                      unknown_code([(1000, 200), (1000, 100), (40000, 404), (9, 3)]))
        self.assertEqual(pick(report["rows"], "address", "verdict"),
                         [("0x0", "regressed"), ("0x8", "unchanged"), ("0xc", "too-few"),
                          ("0x10", "too-few"), ("0x4", "improved")])
        self.assertAlmostEqual(report["rows"][0]["cost"], 150)
        self.assertIsNone(report["rows"][3]["new"])

    def test_noise_is_quiet_and_planted_changes_are_found(self):
        rng = random.Random(1)
        rates = [0.5 * rng.random() ** 4 for _ in range(200)]

        def run(planted=0):
            return unknown_code([(150, sum(rng.random() < rate + 0.3 * (i < planted)
                                           for _ in range(150))) for i, rate in enumerate(rates)])

        runs = [run() for _ in range(6)]
        reports = [diff(*pair) for pair in zip(runs, runs[1:])]
        self.assertLessEqual(sum(len(changes(report)) for report in reports), 1)
        self.assertLessEqual(set(pick(reports, "verdict")), {"unchanged", "too-few"})
        wanted = {hex(4 * i): "regressed" for i in range(10)}
        for count in (1, 2, 3):
            found = changes(diff(*sides(runs[:count], [run(10) for _ in range(count)])))
            self.assertLessEqual(wanted.items(), found.items())
            self.assertLessEqual(len(found), 12)

    def test_two_runs_that_scatter_by_chance_do_not_hide_a_change(self):
        def run(misses):
            return unknown_code([(150, misses)] + [(150, 20)] * 100)

        self.assertEqual(changes(diff(*sides([run(0), run(0)], [run(36), run(52)]))),
                         {"0x0": "regressed"})

    def test_real_spread_between_runs_is_no_change(self):
        old = [app().capture(first=misses) for misses in (100, 300, 200)]
        new = [app().capture(first=misses, second=200) for misses in (350, 150, 280)]
        report = diff(*sides(old, new))
        self.assertEqual(changes(report), {app().sites["second"]: "regressed"})
        self.assertEqual(len(changes(diff(old[0], new[0]))), 2)
        self.assertIn("spread between runs (3 old, 3", armtrace("diff", *sides(old, new)).stdout)

    def test_spread_in_all_rows_is_quiet_even_where_few_runs_agree_by_chance(self):
        rng = random.Random(2)
        runs = [unknown_code([(300, round(rng.gauss(100, 20))) for _ in range(300)])
                for _ in range(4)]
        self.assertEqual(changes(diff(*sides(runs[:2], runs[2:]))), {})

    def test_a_shift_of_hot_code_is_mix(self):
        report = diff(unknown_code([(9000, 90), (1000, 300)]),
                      unknown_code([(1000, 10), (9000, 2700)]))
        self.assertEqual((changes(report), report["totals"]["verdict"]), ({}, "regressed"))
        self.assertAlmostEqual(report["totals"]["mix"], 0.232)
        self.assertAlmostEqual(report["totals"]["rate"], 0)

    def test_length_and_interval_do_not_matter(self):
        report = diff(app().capture("event index=0 period=1024"),
                      app().capture("event index=0 period=8192", samples=5000, first=150))
        self.assertEqual(changes(report), {app().sites["first"]: "regressed"})
        self.assertEqual(codes(report), set())

    def test_other_cpus_and_filters_get_a_warning_even_when_saved(self):
        plain = app().capture()
        for header, code in (("capture midr=0x410fd840", "different-cpus"),
                             ("event index=0 config1=2", "different-filters")):
            for old in (plain, saved(plain)):
                report = diff(old, app().capture(header))
                self.assertEqual((codes(report), report["totals"]["change"]), ({code}, 0))


class Gate(unittest.TestCase):
    def test_statuses(self):
        long, short = app().capture(samples=8000), app().capture(samples=100)
        armtrace("diff", long, long, GATE)
        self.assertIn("cannot rule out a regression",
                      armtrace("diff", short, long, GATE, status=2).stderr)
        armtrace("diff", short, long, GATE, "--min-change=5")
        armtrace("diff", long, app().capture(first=200))

    def test_it_judges_rows_that_are_not_shown(self):
        old, new = app().capture(samples=8000), app().capture(samples=8000, first=90, second=10)
        for form in ("text", "csv", "json"):
            armtrace("diff", old, new, GATE, "--top=1", "--format", form, status=1)
        armtrace("diff", old, new, GATE, "--by=function", status=1)

    def test_a_biased_filter_gets_no_verdict(self):
        for setting in ("config1=0x82", "config2=9"):
            biased = app().capture(f"event index=0 {setting}", first=500)
            for new in (biased, saved(biased)):
                report = diff(app().capture(), new, GATE, status=2)
                self.assertIn("biased-filter", codes(report))
                rows = [report["totals"], *report["rows"]]
                self.assertEqual(set(pick(rows, "verdict", "change")), {(None, None)})


class Rows(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.new = Build(INSERTED + SOURCE)
        cls.pair = app().capture(), cls.new.capture(first=300, start=10, inserted=None)

    def test_every_key_pairs_its_rows(self):
        for by in "branch line function file dso kind cpu pid tid comm el cpu,function".split():
            rows = diff(*self.pair, by=by)["rows"]
            self.assertEqual(rows[0]["verdict"], "regressed", by)
            self.assertTrue(all(row["old"] and row["new"] for row in rows), by)
        line = (INSERTED + SOURCE).splitlines().index("    if (a & 4) // @first") + 1
        self.assertEqual(diff(*self.pair, by="line")["rows"][0]["line"], line)

    def test_filters(self):
        for option, count in (("--symbol=scan", 4), ("--dso=app", 5), ("--cpu=1", 0),
                              ("--pid=7", 5), ("--tid=8", 0), ("--comm=app", 5), ("--el=1", 0),
                              ("--time=1,1.0005", 1)):
            self.assertEqual(len(diff(*self.pair, option)["rows"]), count, option)
        baseline = saved(self.pair[0])
        self.assertEqual(len(diff(baseline, self.pair[1], "--symbol=scan")["rows"]), 4)
        self.assertIn("lack", armtrace("diff", baseline, self.pair[1], "--cpu=0", status=2).stderr)

    def test_sort_and_top(self):
        rows = diff(*self.pair, "--sort=address", "--top=3")["rows"]
        self.assertEqual(pick(rows, "address"),
                         [self.new.sites[label] for label in ("first", "second", "clamp")] + [None])
        self.assertEqual(pick(diff(*self.pair, "--sort=miss_rate")["rows"], "change"),
                         [0.25, 0, 0, 0, -0.04])
        self.assertEqual(pick(diff(*self.pair, "--top=2")["rows"], "verdict", "folded"),
                         [("regressed", None), ("improved", None), (None, 3)])

    def test_intervals_count_from_the_start_of_each_run(self):
        later = app().capture(time=5 * 10**9, second=300)
        self.assertEqual(changes(diff(app().capture(), later, "--interval=1ms", by="dso"), "time"),
                         {1000000: "regressed"})
        self.assertIn("time", armtrace("diff", *self.pair, "--interval=1ms").stdout)

    def test_csv_has_the_json_rows(self):
        row = read_csv(armtrace("diff", *self.pair, "--format=csv").stdout)[0]
        self.assertEqual(pick([row], "symbol", "old_misses", "new_misses", "verdict"),
                         [("scan", "200", "450", "regressed")])

    def test_text(self):
        text = armtrace("diff", *self.pair).stdout
        self.assertRegex(text, r"^Regressed: .*1 function and 1 branch regressed.*\.\n")
        self.assertIn("only sampling noise", text)
        self.assertRegex(text, r"about [\d,]+ more samples")
        self.assertIn("  1 added or removed with no misses, ",
                      armtrace("diff", self.pair[0], self.new.capture(inserted=0)).stdout)


class Saved(unittest.TestCase):
    def test_a_report_or_a_capture_comes_from_a_pipe(self):
        run = app().capture()
        for piped in saved(run), run:
            result = armtrace("diff", "-", run, "--format=json", input=piped.read_bytes())
            self.assertEqual(json.loads(result.stdout)["totals"]["change"], 0)

    def test_a_name_that_was_cut_inside_a_character_matches_its_capture(self):
        run = scratch()
        run.write_bytes(app().capture().read_bytes().replace(b"app\0", b"ap\xc3\0"))
        rows = diff(saved(run, "--by=comm"), run, "--by=comm")["rows"]
        self.assertEqual(set(pick(rows, "comm", "change")), {("ap\ufffd", 0)})

    def test_folded_rows_get_a_warning(self):
        run = app().capture()
        self.assertIn("folded-rows", codes(diff(saved(run, "--top=2"), run)))

    def test_code_whose_rows_were_folded_is_not_taken_to_have_grown(self):
        run = unknown_code([(20000, 1000)] * 3 + [(10, 5)] * 50)
        rows = diff(saved(run, "--top=2"), run, by="dso")["rows"]
        self.assertEqual(pick(rows, "extra_misses"), [0])

    def test_unusable_reports_are_refused(self):
        text = BASELINE.read_text()
        by_function = armtrace("stats", app().capture(), "--format=json")
        for content in (text[:400], by_function.stdout, '{"schema": 2}', text.replace("v1:", "v9:"),
                        text.replace('"branches": 1000', '"branches": -1')):
            path = scratch(".json")
            path.write_text(content)
            self.assertIn(path.name, armtrace("diff", path, BASELINE, status=2).stderr)


class Traces(unittest.TestCase):
    def test_counts_are_exact_and_have_no_verdict(self):
        old, new = fork().trace(0), fork().trace(1, "--bias 0xaaaa00000000")
        for baseline in (old, saved(old)):
            rows = diff(baseline, new, GATE, status=2)["rows"]
            self.assertEqual([(row["address"], row["old"]["taken"], row["new"]["taken"])
                              for row in rows if row["old"] != row["new"]],
                             [(fork().labels["decision"], 0, 1)])
            self.assertEqual(set(pick(rows, "verdict")), {None})
        self.assertRegex(armtrace("diff", old, new).stdout, r"^The paths differ")
        self.assertRegex(armtrace("diff", *sides([old, old], [old])).stdout,
                         r"^The sides have unequal numbers of runs")

    def test_a_predictor_gives_verdicts(self):
        run = fork().trace(0, "--passes 20")
        baseline = saved(run, "--predictor=tage")
        totals = diff(baseline, run, "--predictor=tage", GATE, "--min-change=2")["totals"]
        self.assertEqual((totals["verdict"], totals["new"]["misses"]), ("unchanged", None))
        self.assertEqual(totals["old"]["modelled_misses"], totals["new"]["modelled_misses"])
        self.assertIn("predictor", armtrace("diff", baseline, run, status=2).stderr)

    def test_spe_against_etm_is_refused(self):
        pair = app().capture(), fork().trace(0)
        self.assertIn("SPE cannot be compared with CoreSight",
                      armtrace("diff", *pair, status=2).stderr)
        self.assertIn("no path", armtrace("diff", *pair, "--first-divergence", status=2).stderr)

    def parting(self, arguments):
        old = fork().trace(0, "--bias 0xaaaa00000000 --interrupts 3")
        new = fork().trace(arguments, "--bias 0xbbbb12340000 --interrupts 7 --seed 2")
        return json.loads(armtrace("diff", old, new, "--first-divergence", "--format=json").stdout)

    def test_first_divergence(self):
        found, labels = self.parting(1)["divergence"], fork().labels
        self.assertEqual((found["branch"]["address"], found["branches_before"]),
                         (labels["decision"], 202))
        self.assertEqual((found["old"]["taken"], found["new"]["taken"]), (False, True))
        self.assertEqual(pick(found["calls"], "address"), [labels["second"], labels["first"]])
        self.assertIsNone(self.parting(0)["divergence"])

    def test_cases_of_a_switch_that_fall_through_to_one_branch(self):
        self.assertEqual(self.parting(2)["divergence"]["branch"]["address"],
                         fork().labels["switch"])

    def assert_not_compared(self, old, new, obstacle):
        text = armtrace("diff", old, new, "--first-divergence").stdout
        self.assertRegex(text, r"^The paths (agree for .*, and )?cannot be compared")
        self.assertNotIn("taken", text)
        report = armtrace("diff", old, new, "--first-divergence", "--format=json").stdout
        found = json.loads(report)["divergence"]
        self.assertEqual((found["obstacle"], found["branch"], found["calls"]), (obstacle, None, []))
        return text, found["branches_before"]

    def test_a_gap_is_not_passed_off_as_a_parting(self):
        whole = fork().trace(0)
        for seed in range(1, 4):
            lossy = fork().trace(0, f"--overflows 30 --seed {seed}")
            for pair in (whole, lossy), (lossy, whole):
                text, _ = self.assert_not_compared(*pair, "discontinuous")
                self.assertIn("Some trace was lost", text)

    def test_a_path_that_goes_on_elsewhere_has_not_diverged(self):
        def trace(resume):
            code = etm.jump(1), etm.jump(1), etm.jump(1), etm.jump(1), etm.jump(0)
            payload = (etm.SYNC + etm.trace_on(0x1000) + 2 * etm.E + etm.exception(14, 0x1008)
                       + etm.trace_on(resume) + 3 * etm.E)
            return etm.capture(etm.mmap(0x1000, code) + etm.block(payload))

        _, equal = self.assert_not_compared(trace(0x1008), trace(0x100C), "discontinuous")
        self.assertEqual(equal, 2)

    def test_pieces_in_an_unknown_order_are_not_compared(self):
        # Most of the pieces stop and start in one loop, so they seem to join in any order.
        moving = "--cpus 3 --quantum 40"
        whole, unordered = fork().trace(0), fork().trace(0, moving + " --timestamps 0")
        self.assert_not_compared(whole, unordered, "unordered")
        self.assert_not_compared(unordered, fork().trace(1), "unordered")
        self.assertIn("[unordered-thread]",
                      armtrace("diff", whole, unordered, "--first-divergence").stderr)
        for options in moving, moving + " --timestamps 0 --per-thread":
            self.assertIn("The paths are the same for all", armtrace(
                "diff", whole, fork().trace(0, options), "--first-divergence").stdout)

    def test_the_calls_are_those_that_are_still_open(self):
        # The innermost of two calls returns straight to the outermost, as a C++ exception does.
        branch_if_equal = 0x54000040
        code = (etm.jump(3, link=True), etm.jump(4, link=True), etm.NOP,
                etm.jump(5, link=True), etm.NOP, branch_if_equal, etm.jump(0), etm.jump(0), etm.RET)
        start = etm.SYNC + etm.trace_on(0x1000) + 3 * etm.E + etm.address(0x1004) + etm.E
        old, new = (etm.capture(etm.mmap(0x1000, code) + etm.block(start + atom + etm.E))
                    for atom in (etm.E, etm.N))
        report = armtrace("diff", old, new, "--first-divergence", "--format=json").stdout
        found = json.loads(report)["divergence"]
        self.assertEqual(found["branch"]["address"], "0x1014")
        self.assertEqual(pick(found["calls"], "address", "kind"), [("0x1004", "call")])


if __name__ == "__main__":
    main()
