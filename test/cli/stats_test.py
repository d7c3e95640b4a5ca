"""The rows, filters and formats of `stats`."""

import unittest

import workload
from common import (START, armtrace, compile_script, counts, decode, generate, main, pick, program,
                    read_csv, stats)
from workload import SECOND

VALUES = {"branches", "misses", "taken", "biased", "sampling_interval", "miss_rate",
          "miss_rate_low", "miss_rate_high", "misses_per_thousand"}


class OnWorkload(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.app, cls.capture = program(), compile_script(workload.script())

    def rows(self, *arguments):
        return stats(self.capture, *arguments)["rows"]


class Rows(OnWorkload):
    def test_totals(self):
        report = stats(self.capture)
        self.assertEqual(set(report), {"schema", "totals", "recording", "rows", "health"})
        self.assertEqual((report["schema"], report["health"]["warnings"]), (1, []))
        totals = report["totals"]
        self.assertEqual(counts(totals), (workload.BRANCHES, workload.MISSES, workload.TAKEN))
        self.assertEqual((totals["records"], totals["wrong_path_branches"]),
                         (workload.RECORDS, workload.WRONG_PATH))
        self.assertAlmostEqual(totals["miss_rate"], 37 / 310, places=4)

    def test_the_worst_branch(self):
        app, row = self.app, self.rows("--by", "branch")[0]
        self.assertEqual(
            pick([row], "dso", "build_id", "symbol", "address", "line", "kind", "biased",
                 "sampling_interval"),
            [(str(app.path), app.build_id, "choose", hex(app.address["odd"]), app.line["odd"],
              "conditional", False, 4096)])
        # The Wilson interval of 30 in 100.
        for name, value in (("miss_rate", 0.3), ("miss_rate_low", 0.2189),
                            ("miss_rate_high", 0.3958)):
            self.assertAlmostEqual(row[name], value, delta=0.0001)

    def test_each_key(self):
        line = self.app.line
        for key, column, expected in [
            ("function", "symbol", {"choose": (300, 35, 225), "_start": (10, 2, 10)}),
            ("line", "line", {line["odd"]: (100, 30, 30), line["less"]: (200, 5, 195),
                              line["call"]: (8, 0, 8), line["return"]: (2, 2, 2)}),
            ("dso", "dso", {str(self.app.path): (310, 37, 235)}),
            ("kind", "kind", {"conditional": (300, 35, 225), "call": (8, 0, 8),
                              "return": (2, 2, 2)}),
            ("cpu", "cpu", {0: (108, 30, 38), 1: (202, 7, 197)}),
            ("pid", "pid", {100: (300, 35, 225), 200: (10, 2, 10)}),
            ("tid", "tid", {101: (100, 30, 30), 102: (200, 5, 195), 200: (10, 2, 10)}),
            ("comm", "comm", {"server": (100, 30, 30), "worker": (200, 5, 195),
                              "client": (10, 2, 10)}),
            ("el", "el", {0: (310, 37, 235)}),
        ]:
            with self.subTest(key):
                self.assertEqual({row[column]: counts(row) for row in self.rows("--by", key)},
                                 expected)

    def test_keys_combine(self):
        self.assertEqual(pick(self.rows("--by", "cpu,function"), "cpu", "symbol", "branches"),
                         [(0, "choose", 100), (1, "choose", 200), (1, "_start", 2),
                          (0, "_start", 8)])

    def test_interval(self):
        rows = self.rows("--by", "pid", "--interval", "2s")
        self.assertEqual(sorted(pick(rows, "time", "pid", "branches")),
                         [(0, 100, 30), (2 * SECOND, 100, 75), (4 * SECOND, 100, 195),
                          (4 * SECOND, 200, 8), (6 * SECOND, 200, 2)])
        self.assertEqual(self.rows("--by", "pid", "--interval", "2000ms"), rows)

    def test_sort(self):
        for column, expected in (("misses", [100, 200, 2, 8]), ("branches", [200, 100, 8, 2]),
                                 ("miss_rate", [2, 100, 200, 8])):
            self.assertEqual(pick(self.rows("--by", "branch", "--sort", column), "branches"),
                             expected, column)

    def test_top_folds_the_rest(self):
        first, rest = self.rows("--by", "branch", "--top", 1)
        self.assertEqual((counts(first), first.get("folded")), ((100, 30, 30), None))
        self.assertEqual((counts(rest), rest["folded"]), ((210, 7, 205), 3))
        self.assertEqual(pick([rest], "dso", "symbol", "address", "line"), [(None,) * 4])
        self.assertEqual(self.rows("--by", "branch", "--top", 4), self.rows("--by", "branch"))

    def test_min_samples_folds_thin_rows(self):
        rows = self.rows("--by", "branch", "--min-samples", 100)
        self.assertEqual([(row["branches"], row.get("folded")) for row in rows],
                         [(100, None), (200, None), (10, 2)])
        rows = self.rows("--by", "branch", "--min-samples", 101, "--top", 1)
        self.assertEqual([(row["branches"], row.get("folded")) for row in rows],
                         [(200, None), (110, 3)])

    def test_captures_add_up(self):
        self.assertEqual(pick(self.rows(self.capture), "symbol", "branches", "misses"),
                         [("choose", 600, 70), ("_start", 20, 4)])


class Filters(OnWorkload):
    def test_stats_and_decode_keep_the_same_records(self):
        for options, records, branches in [
            ("--cpu 1", 206, 202), ("--cpu 0-1", 320, 310), ("--cpu 2,4-6", 0, 0),
            ("--pid 200", 20, 10), ("--tid 101,200", 120, 110), ("--comm worker,client", 220, 210),
            ("--comm work", 0, 0), ("--dso app", 320, 310), (f"--dso {self.app.path}", 320, 310),
            ("--dso libc.so.6", 0, 0), ("--symbol _start", 16, 10), ("--el 0", 320, 310),
            ("--el 1", 0, 0), ("--time 1.5,3.5", 75, 75), ("--time ,1.5", 30, 30),
            ("--time 4.5,", 20, 10), ("--time 1.0000095,1.0000195", 10, 10),
            ("--time 0%-100%", 320, 310), ("--cpu 1 --symbol choose --pid 100", 200, 200),
        ]:
            with self.subTest(options):
                totals = stats(self.capture, *options.split())["totals"]
                self.assertEqual((totals["records"], totals["branches"]), (records, branches))
                self.assertEqual(len(decode(self.capture, *options.split())), records)

    def test_shares_of_time_add_up(self):
        shares = [stats(self.capture, "--time", f"50%/{n}")["totals"]["records"] for n in (1, 2)]
        self.assertEqual(sum(shares), workload.RECORDS)
        self.assertNotIn(0, shares)

    def test_an_unknown_value_does_not_pass(self):
        capture = compile_script(f"{START}spe op=branch pc=0x10 ts=1\ntrace")
        self.assertEqual(len(decode(capture)), 1)
        self.assertEqual(decode(capture, "--pid", "0-100000"), [])
        self.assertIn("No branch passes the filters",
                      armtrace("stats", capture, "--pid", "0-100000").stdout)


class Formats(OnWorkload):
    def test_columns(self):
        for key, columns in {
            "dso": "dso build_id", "function": "dso build_id symbol function_address",
            "file": "file",
            "line": "file line", "outer-line": "outer_file outer_line",
            "own-line": "own_file own_line",
            "branch": "dso build_id symbol function_address address file line kind",
            "tid": "tid",
        }.items():
            with self.subTest(key):
                rows = self.rows("--by", key)
                self.assertEqual(set(rows[0]) - {"folded", "identity", "linkage_name"},
                                 set(columns.split()) | VALUES)
                result = armtrace("stats", self.capture, "--by", key, "--format=csv")
                table = read_csv(result.stdout)
                self.assertEqual(set(table[0]) - {"folded"},
                                 set(rows[0]) - {"folded", "linkage_name"})
                self.assertEqual([tuple(map(int, counts(row))) for row in table],
                                 [counts(row) for row in rows])

    def test_awkward_names(self):
        capture = compile_script(f"""{START}
            comm pid=1 name="=a,b \x1b[2J\\"
            spe op=branch pc=0x10 context=1 ts=1
            trace""")
        self.assertEqual(pick(stats(capture, "--by", "comm")["rows"], "comm"), ["=a,b \x1b[2J\\"])
        (row,) = read_csv(armtrace("stats", capture, "--by", "comm", "--format", "csv").stdout)
        self.assertEqual((row["comm"][:5], row["branches"]), ("'=a,b", "1"))
        self.assertNotIn("\x1b", armtrace("stats", capture, "--by", "comm").stdout)

    def test_the_summary_names_the_worst_branch(self):
        result = armtrace("stats", self.capture)
        for text in "choose", f"kinds.S:{self.app.line['odd']}", "conditional", "30.0":
            self.assertIn(text, result.stdout)
        self.assertNotIn("\x1b", result.stdout)
        self.assertEqual(result.stderr, "")


class Threads(unittest.TestCase):
    def check(self, capture):
        for command in ("stats", "stats --by branch,tid --format json", "dump",
                        "stats --by cpu --interval 50us --format csv", "decode --format csv",
                        "decode --itrace=i7ibl"):
            with self.subTest(command):
                one, eight = (armtrace(*command.split(), capture, "-j", n) for n in (1, 8))
                self.assertTrue(one.stdout)
                self.assertTrue(one.stdout == eight.stdout, "the outputs differ")
                self.assertEqual(one.stderr, eight.stderr)

    def test_long_buffers_with_damage_and_equal_times(self):
        app = program()
        buffers = "".join(
            f"spe op=branch bits=cond pc={app.pc('odd')} context=101 ts=10+6 repeat={records}\n"
            "bytes hex=ff\n"
            f"spe op=branch pc={app.pc('conditional')}+4 events=retired,mispred context=200 "
            f"ts={10 + 6 * records}+1 repeat=2000\ntrace cpu={cpu}\n"
            for cpu, records in enumerate((50000, 3000, 3000)))
        self.check(compile_script(f"capture cpus=3\n{START}{workload.threads()}{buffers}"))

    def test_generated_capture(self):
        self.check(generate("--elf", program().path, "--layout", "mixed", "--records", 18000))


if __name__ == "__main__":
    main()
