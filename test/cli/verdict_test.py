"""`diff` finds how much work each side did, and gives one verdict on the misses for that work."""

import functools
import unittest

from common import armtrace, main, pick
from comparisons import (INSERTED, SOURCE, Build, capture, changes, diff, saved, sides,
                         unknown_code)

GATE = "--fail-on-regression"
STEADY = [(20000, 1000)] * 6
WORDS = {"regressed": "Regressed:", "improved": "Improved:", "unchanged": "Unchanged:",
         "too-few": "Too few samples to tell:", None: "No verdict:"}
STATUSES = {"regressed": 1, "improved": 0, "unchanged": 0, "too-few": 2, None: 2}


@functools.lru_cache(maxsize=None)
def builds():
    return Build(SOURCE), Build(INSERTED + SOURCE)


def run_of(build, counts):
    """A capture with these branches and misses at the labelled branches."""
    return capture(build.path, {build.sites[label]: pair for label, pair in counts.items()},
                   identifier=build.build_id)


def usual(**others):
    return dict.fromkeys(("first", "second", "clamp", "clamp2", "start"), (20000, 1000)) | others


def times(factor, counts):
    return [(factor * branches, factor * misses) for branches, misses in counts]


class Judged(unittest.TestCase):
    def judge(self, verdict, *arguments):
        """Checks that the JSON, the text and the gate agree, and returns the JSON."""
        report = diff(*arguments, GATE, status=STATUSES[verdict])
        self.assertEqual((report["verdict"], report["totals"]["verdict"]), (verdict, verdict))
        self.text = armtrace("diff", *arguments, GATE, status=STATUSES[verdict]).stdout
        self.assertTrue(self.text.startswith(WORDS[verdict]), self.text)
        return report


class Work(Judged):
    def test_a_longer_run_did_more_work(self):
        report = self.judge("unchanged", unknown_code(STEADY), unknown_code(times(3, STEADY)))
        work = report["work"]
        self.assertEqual((work["basis"], work["ratio"]), ("inferred", 3))
        self.assertTrue(2.9 < work["ratio_low"] < 3 < work["ratio_high"] < 3.1, work)
        self.assertAlmostEqual(report["totals"]["extra_misses"], 0)

    def test_another_reading_of_the_work_is_named(self):
        def warning(report):
            return [each["message"] for each in report["health"]["new"]["warnings"]
                    if each["code"] == "doubtful-work"]

        old = unknown_code(STEADY * 4)
        mostly_twice = unknown_code(times(2, STEADY * 3) + STEADY)
        self.assertRegex(warning(self.judge("improved", old, mostly_twice))[0], "6 of 24.* by 75%")
        self.assertFalse(warning(self.judge("regressed", old, mostly_twice, "--work=same")))
        cut_short = unknown_code([(10000, 600)] * 24)
        self.assertRegex(warning(self.judge("improved", old, cut_short, "--work=same"))[0],
                         "24 of 24.* 0.50 times.* by 20%")
        self.assertFalse(warning(self.judge("unchanged", old, old)))

    def test_a_shorter_interval_is_not_more_work(self):
        old = builds()[0].capture("event index=0 period=4096", samples=10000)
        new = builds()[0].capture("event index=0 period=1024", samples=40000)
        for options in ([], ["--work=same"], ["--work=7,7"]):
            report = self.judge("unchanged", old, new, *options)
            self.assertAlmostEqual(report["work"]["ratio"], 1)
            self.assertAlmostEqual(report["totals"]["growth"], 0)

    def test_a_far_shorter_run_is_not_taken_for_more_work_than_it_did(self):
        long = unknown_code([(200, 10)] * 400)
        short = unknown_code([(2 * (i % 4 == 0), int(i % 40 == 0)) for i in range(400)])
        report = self.judge("too-few", long, short)
        self.assertAlmostEqual(report["work"]["ratio"], 1 / 400)

    def test_code_that_disagrees_does_not_move_the_ratio(self):
        report = diff(unknown_code(STEADY + [(50000, 0)]), unknown_code(STEADY + [(200000, 0)]))
        self.assertAlmostEqual(report["work"]["ratio"], 1)

    def test_given_work_replaces_the_inferred(self):
        pair = unknown_code(STEADY), unknown_code(times(2, STEADY))
        for verdict, work, growth in (("regressed", "same", 1), ("unchanged", "600,1200", 0),
                                      ("improved", "1,4", -0.5)):
            report = self.judge(verdict, *pair, "--work", work)
            self.assertEqual(report["work"]["basis"], "given")
            self.assertAlmostEqual(report["totals"]["growth"], growth)

    def test_the_same_work_means_in_each_run(self):
        run = unknown_code(STEADY)
        report = self.judge("unchanged", *sides([run], [run, saved(run), run]), "--work=same")
        self.assertAlmostEqual(report["totals"]["growth"], 0)

    def test_without_agreement_one_build_counts_branches_and_two_ask(self):
        old, new = builds()
        counts = {label: (4000 << i, 400 << i) for i, label in enumerate(usual())}
        reversed_counts = dict(zip(counts, reversed(counts.values())))
        report = self.judge("unchanged", run_of(old, counts), run_of(old, reversed_counts))
        self.assertEqual(report["work"]["basis"], "branches")
        self.assertIn("is used as the measure of work", self.text)

        pair = run_of(old, counts), run_of(new, reversed_counts)
        report = self.judge(None, *pair)
        self.assertEqual(set(report["work"].values()), {None})
        self.assertIsNone(report["totals"]["growth"])
        self.assertIn("--work", self.text)
        self.judge("unchanged", *pair, "--work=same")

    def test_an_unsure_ratio_widens_the_interval(self):
        pair = [unknown_code([(60, 0)] * 3 + [(count, count)]) for count in (10000, 20000)]
        inferred, given = (diff(*pair, *options)["totals"] for options in ([], ["--work=same"]))
        self.assertEqual(inferred["growth"], given["growth"])
        self.assertLess(inferred["growth_low"], given["growth_low"] - 0.2)

    def test_bad_values_are_refused(self):
        run = unknown_code(STEADY)
        for option in ("--work=2", "--work=0,1", "--work=1,-1", "--work=nan,1", "--work=1,2,3",
                       "--min-growth=-1", "--min-growth=much"):
            self.assertIn(option.partition("=")[0],
                          armtrace("diff", run, run, option, status=2).stderr)


class Overall(Judged):
    def test_a_filter_that_one_side_cannot_apply_gives_no_verdict(self):
        old, new = Build(SOURCE, strip="--strip-all"), builds()[1]
        self.judge(None, run_of(old, usual(start=(20000, 9000))),
                   run_of(new, usual(first=(20000, 3000))), "--symbol=scan", "--work=same")
        self.assertIn("no symbols", self.text)

    def test_easy_branches_decide_nothing(self):
        with_easy = unknown_code(STEADY + [(200000, 0)])
        report = self.judge("unchanged", with_easy, unknown_code(STEADY))
        self.assertGreater(report["totals"]["change"], 0.03)

    def test_easy_branches_hide_nothing(self):
        doubled = unknown_code([(20000, 2000)] * 6 + [(200000, 0)])
        report = self.judge("regressed", unknown_code(STEADY), doubled)
        self.assertLess(report["totals"]["change"], 0)
        self.assertAlmostEqual(report["totals"]["growth"], 1)
        self.assertIn("misses rose 100", self.text)

    def test_worse_code_counts_even_if_other_code_improved(self):
        new = unknown_code([(20000, 1600), (20000, 100)] + STEADY[2:])
        report = self.judge("regressed", unknown_code(STEADY), new)
        self.assertAlmostEqual(report["totals"]["growth"], -0.05)
        self.assertRegex(self.text, "got worse by 10.0%.* overall misses changed by -5")

    def test_a_branch_that_hardly_ever_missed_counts_in_full(self):
        old = unknown_code([(4000, 3), (4000, 2000)] + [(4000, 10)] * 4)
        new = unknown_code([(4000, 900), (4000, 3)] + [(4000, 10)] * 4)
        self.judge("regressed", old, new)

    def test_new_code_counts_and_is_listed_from_a_baseline_too(self):
        old, new = run_of(builds()[0], usual()), run_of(builds()[1], usual(inserted=(2000, 900)))
        for baseline in (old, saved(old)):
            row = self.judge("regressed", baseline, new)["rows"][0]
            self.assertEqual(pick([row], "symbol", "extra_misses", "cause"),
                             [("inserted", 900, "new")])
            self.assertRegex(self.text, r"\+900 .*inserted")
        self.judge("improved", new, old)

    def test_a_few_misses_in_start_up_code_decide_nothing(self):
        old, new = (unknown_code(STEADY + [(100, misses)]) for misses in (0, 90))
        self.assertEqual(changes(self.judge("unchanged", old, new)), {"0x18": "regressed"})
        strict = "--min-growth=0", "--min-change=0.5"
        self.judge("regressed", old, new, *strict)
        self.judge("unchanged", old, old, *strict)

    def test_the_least_growth_and_an_explicit_least_change(self):
        pair = unknown_code(STEADY), unknown_code([(20000, 1080)] * 6)
        self.judge("regressed", *pair)
        self.judge("unchanged", *pair, "--min-growth=10")
        self.judge("unchanged", *pair, "--min-change=0.5")

    def test_a_clear_improvement_passes_with_few_samples(self):
        self.judge("improved", unknown_code([(200, 60)] * 6), unknown_code([(200, 10)] * 6))
        self.judge("too-few", unknown_code([(200, 60)] * 6), unknown_code([(200, 58)] * 6))


class Rows(unittest.TestCase):
    def test_a_coin_toss_may_shift_a_little_in_a_rebuild(self):
        def verdict(build, misses, *options):
            old = run_of(builds()[0], usual(first=(100000, 50000)))
            rows = diff(old, run_of(build, usual(first=(100000, misses))), *options)["rows"]
            return rows[0]["verdict"]

        self.assertEqual(verdict(builds()[1], 51500), "unchanged")
        self.assertEqual(verdict(builds()[1], 53000), "regressed")
        self.assertEqual(verdict(builds()[1], 51500, "--min-change=0.5"), "regressed")
        self.assertEqual(verdict(builds()[0], 51500), "regressed")

    def test_rows_rank_by_extra_misses_and_say_why(self):
        old = unknown_code(STEADY + [(10000, 500), (10000, 500), (10000, 500), (10000, 500)])
        new = unknown_code(times(2, STEADY + [(10000, 900), (30000, 1500), (10000, 200),
                                              (2000, 100)]))
        rows = [row for row in diff(old, new)["rows"] if row["extra_misses"]]
        self.assertEqual(pick(rows, "extra_misses", "cause", "verdict"),
                         [(2000, "run more often", "unchanged"),
                          (800, "predicted worse", "regressed"),
                          (-600, "predicted better", "improved"),
                          (-800, "run less often", "too-few")])

    def test_a_function_is_judged_by_its_misses_and_not_its_rate(self):
        old = run_of(builds()[0], usual(first=(200000, 0)))
        new = run_of(builds()[0], usual(first=(20000, 0)))
        row = next(row for row in diff(old, new, by="function")["rows"] if row["symbol"] == "scan")
        self.assertGreater(row["change"], 0.02)
        self.assertEqual((row["verdict"], row["growth"]), ("unchanged", 0))

    def test_a_large_change_in_a_cold_branch_is_found_among_hot_ones(self):
        hot = [(2000, 100)] * 150
        report = diff(unknown_code(hot + [(40, 1)]), unknown_code(hot + [(40, 24)]))
        self.assertEqual(changes(report), {hex(4 * len(hot)): "regressed"})

    def test_rows_that_could_never_be_significant_do_not_raise_the_bar(self):
        rare = [(2, i % 2) for i in range(2000)]
        report = diff(unknown_code([(400, 40)] + rare), unknown_code([(400, 72)] + rare))
        self.assertEqual(changes(report), {"0x0": "regressed"})


if __name__ == "__main__":
    main()
