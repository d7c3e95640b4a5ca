"""`stats --view memory` and `--view sharing`, on simulated captures."""

import functools
import re
import unittest

from common import (CROSS, PROGRAMS, START, armtrace, compile_script, cross_compile, decode,
                    execute, generate, main, pick, read_csv, shared, stats, warnings)
from pages import page_data

HIT = "events=retired,0x14"
DRAM = "events=retired,0x33c"
HEAP = 0xAAAAC0000000


class App:
    def __init__(self, pie):
        self.path = cross_compile("-pie" if pie else "-no-pie", PROGRAMS / "memory.c")
        self.bias = 0xAAAAB0000000 if pie else 0
        self.start = self.bias or 0x400000
        listing = execute([CROSS + "nm", self.path]).stdout
        self.at = {name: self.bias + int(value, 16)
                   for value, name in re.findall(r"(\w+) \w (\S+)", listing)}

    def script(self, body, head=START):
        """Threads 7, 8 and 9 are one process, and 20 is another."""
        lines = ["capture cpus=4", head]
        for pid in (7, 20):
            lines += [f"comm pid={pid} name=app exec",
                      f'mmap pid={pid} start={self.start} size=0x1000 path="{self.path}"']
        lines += ["fork pid=7 tid=8 ptid=7", "fork pid=7 tid=9 ptid=7", *body]
        return compile_script("\n".join(lines) + "\n")

    def spe(self, op, function, rest, tid=7):
        return f"spe op={op} pc={self.at[function]} context={tid} ts=1000+10 {rest}"


@functools.lru_cache(maxsize=None)
def app(pie=True):
    return App(pie)


def memory(*arguments):
    report = stats("--view", "memory", *arguments)
    for name in ("loads", "l1_misses", "latency_samples"):
        assert sum(pick(report["rows"], name)) == report["totals"][name], name
    return report


def sharing(*arguments):
    return stats("--view", "sharing", *arguments)


def page_tables(view, capture):
    """The rows of each table of the HTML page."""
    page = armtrace("stats", "--view", view, "--format", "html", capture).stdout
    return [section["rows"] for section in page_data(page)["sections"]
            if section["type"] == "table"]


def slow_loads(head=START):
    spe, at = app().spe, app().at
    return app().script([
        spe("load", "stream", f"{HIT} va={at['initialised']} latency=4 source=0 repeat=1000"),
        spe("store", "stream", f"{HIT} va={at['initialised']} latency=900 repeat=50"),
        spe("load", "stream", "events=0x14 latency=4000 repeat=500"),
        spe("branch", "stream", "latency=4000 repeat=500"),
        "trace cpu=0",
        spe("load", "chase", f"{DRAM} va={at['table']}+64 latency=201+1 source=14 repeat=100", 8),
        spe("load", "chase", f"{HIT} va={at['table']} latency=1+1 repeat=100", 8),
        "trace cpu=1"], head)


class Memory(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.capture = slow_loads()

    def test_planted_slow_loads_rank_first(self):
        report = memory(self.capture)
        self.assertEqual(warnings(report), {})
        self.assertEqual(
            pick(report["rows"], "symbol", "loads", "stores", "latency_total", "l1_miss_rate",
                 "llc_miss_rate", "tlb_miss_rate", "latency_p50", "latency_p90", "latency_p99"),
            [("chase", 200, 0, 30100, 0.5, 1, 0.5, 100, 280, 298),
             ("stream", 1000, 50, 4000, 0, None, 0, 4, 4, 4)])

    def test_counting_by_place_equals_counting_each_access(self):
        """A key of the data takes the second way, and here all accesses have the same."""
        spe, variable = app().spe, app().at["initialised"]
        body = []
        for cpu, function in enumerate(("chase", "stream", "chase")):
            for op, events, latencies in (("load", HIT, "1+1"), ("load", DRAM, "3900+13"),
                                          ("load", DRAM, "4095"), ("store", DRAM, "5+3")):
                rest = f"{events} va={variable} latency={latencies} repeat={300 + cpu}"
                body.append(spe(op, function, rest, 7 + cpu))
            body += [spe("load", function, f"{HIT} va={variable}"), f"trace cpu={cpu}"]
        capture = app().script(body)
        for keys in ("instruction", "function", "dso,tid", "line,cpu"):
            for jobs in (1, 3):
                by_place = memory("--by", keys, "-j", jobs, capture)
                each = memory("--by", f"{keys},data", capture)
                self.assertEqual(by_place["totals"], each["totals"])
                names = list(by_place["rows"][0])
                self.assertEqual(pick(by_place["rows"], *names), pick(each["rows"], *names))

    def test_each_key(self):
        for key, column, first in [("instruction", "address", hex(app().at["chase"] - app().bias)),
                                   ("line", "file", str(PROGRAMS / "memory.c")),
                                   ("dso", "dso", str(app().path)), ("data", "data", "table"),
                                   ("cpu", "cpu", 1), ("tid", "tid", 8), ("comm", "comm", "app")]:
            with self.subTest(key):
                self.assertEqual(memory(self.capture, "--by", key)["rows"][0][column], first)

    def test_choosing_rows(self):
        for options, expected in [
            (["--sort", "loads"], [("stream", None), ("chase", None)]),
            (["--sort", "llc_miss_rate"], [("chase", None), ("stream", None)]),
            (["--top", "1"], [("chase", None), (None, 1)]),
            (["--min-samples", "201"], [("stream", None), (None, 1)]),
            (["--symbol", "stream"], [("stream", None)]),
            (["--cpu", "1"], [("chase", None)]),
            (["--tid", "7"], [("stream", None)]),
            (["--el", "1"], []),
        ]:
            with self.subTest(options):
                rows = memory(self.capture, *options)["rows"]
                self.assertEqual(pick(rows, "symbol", "folded"), expected)

    def test_intervals_and_several_captures(self):
        rows = memory(self.capture, self.capture, "--by", "pid", "--interval", "10us",
                      "--sort", "time")["rows"]
        self.assertEqual(pick(rows, "time", "loads"), [(0, 2200), (10000, 200)])

    def test_formats_agree(self):
        rows = memory(self.capture)["rows"]
        command = ["stats", "--view", "memory", self.capture]
        table = read_csv(armtrace(*command, "--format", "csv").stdout)
        self.assertEqual(list(table[0]), list(rows[0]))
        self.assertEqual(pick(table, "loads"), ["200", "1000"])
        self.assertRegex(armtrace(*command).stdout, r"88.3% +100 +280 +298 +200 +0 .* chase")
        self.assertEqual(pick(page_tables("memory", self.capture)[0], "symbol", "latency_p99"),
                         pick(rows, "symbol", "latency_p99"))

    def test_a_biased_recording_has_no_rates(self):
        for setting in ("config1=0x8", "config2=50"):
            report = memory(slow_loads(START.replace("jitter", f"jitter {setting}")))
            self.assertIn("loads and stores", warnings(report)["biased-filter"][0])
            self.assertEqual(pick([report["totals"], report["rows"][0]], "biased", "l1_misses",
                                  "l1_miss_rate"), [(True, 100, None)] * 2)

    def test_recording_only_loads_is_no_fault(self):
        capture = slow_loads(START.replace("jitter", "jitter,0x200000000"))
        self.assertIn("no-branches", warnings(stats(capture)))
        self.assertEqual(warnings(memory(capture)), {})

    def test_saturation(self):
        capture = app().script([app().spe("load", "chase", "latency=9 repeat=95"),
                                app().spe("load", "chase", "latency=4095 repeat=5"), "trace cpu=0"])
        self.assertEqual(pick(memory(capture)["rows"], "latency_p90_at_least", "latency_p99",
                              "latency_p99_at_least", "latency_saturated"),
                         [(False, 4095, True, 5)])
        self.assertIn(">=4,095", armtrace("stats", "--view", "memory", capture).stdout)

    def test_long_latencies_are_within_one_percent(self):
        capture = app().script([app().spe("load", "chase", "latency=5001+100 repeat=100"),
                                "trace cpu=0"])
        totals = memory(capture, "--cpu-model", "neoverse-v2")["totals"]
        self.assertAlmostEqual(totals["latency_p50"], 9901, delta=99)
        self.assertEqual(totals["latency_total"], sum(range(5001, 15001, 100)))

    def test_nothing_to_show(self):
        capture = app().script([app().spe("branch", "chase", ""), "trace cpu=0"])
        for view in ("memory", "sharing"):
            result = armtrace("stats", "--view", view, capture)
            self.assertIn("No loads", result.stdout)
            self.assertIn("no retired loads or stores", result.stderr)

    def test_coresight_is_refused(self):
        snapshot = next(shared("captures/snapshots").rglob("snapshot.ini")).parent
        for view in ("memory", "sharing"):
            result = armtrace("stats", "--view", view, snapshot, status=2)
            self.assertIn("CoreSight trace has no loads or stores", result.stderr)

    def test_options_of_another_view(self):
        for options, message in [(["memory", "--by", "kind"], "unknown key"),
                                 (["memory", "--sort", "taken"], "unknown column"),
                                 (["sharing", "--by", "cpu"], "does not apply"),
                                 (["memroy"], "memory")]:
            result = armtrace("stats", self.capture, "--view", *options, status=2)
            self.assertIn(message, result.stderr)


class Sources(unittest.TestCase):
    def test_each_cpu_has_its_own_names(self):
        head = START.replace("spe-info", "spe-cpu cpu=0 midr=0x410fd0c0\n"
                             "spe-cpu cpu=1 midr=0xc00fac40\nspe-info")
        spe = app().spe
        capture = app().script([
            spe("load", "chase", "source=8 repeat=5"), spe("load", "chase", "source=0x77 repeat=3"),
            spe("load", "chase", "repeat=2"), spe("store", "chase", "source=8 repeat=9"),
            "trace cpu=0", spe("load", "chase", "source=8 repeat=4"), "trace cpu=1"], head)
        names = {row["cpu"]: row["source"] for row in decode(capture, "-F", "cpu,source")
                 if row["source"] not in (None, "0x77")}
        self.assertEqual(pick(memory(capture, "--by", "source")["rows"], "source", "loads"),
                         [(names[0], 5), (names[1], 4), ("0x77", 3), (None, 2)])

    def test_the_generator_s_mix(self):
        capture = generate()
        report = memory(capture, "--by", "source", "--sort", "latency_p50")
        for row, least in zip(report["rows"], (260, 70, 14, 4)):
            self.assertIn(row["latency_p50"], range(least, least + 16))
        for row, share in zip(report["rows"], (1, 2, 3, 26)):
            self.assertAlmostEqual(row["loads"] / report["totals"]["loads"], share / 32, delta=0.01)
        for options in (["memory", "--by", "instruction,data"], ["sharing"]):
            one, many = (armtrace("stats", capture, "--format", "json", "-j", jobs, "--view",
                                  *options).stdout for jobs in (1, 5))
            self.assertEqual(one, many)


class Data(unittest.TestCase):
    def names(self, program, addresses, mappings=()):
        body = [program.spe("load", "chase", f"va={address} latency={100 - i}")
                for i, address in enumerate(addresses)]
        body.append(program.spe("load", "chase", ""))
        capture = program.script([*mappings, *body, "trace cpu=0"])
        return pick(memory(capture, "--by", "data")["rows"], "data", "data_kind")

    def test_variables_with_only_code_mapped(self):
        for program in (app(True), app(False)):
            at = program.at
            self.assertEqual(
                self.names(program, [at["constants"], at["initialised"] + 8, at["table"] + 300000,
                                     HEAP + 5000]),
                [("constants", "variable"), ("initialised", "variable"), ("table", "variable"),
                 (hex(HEAP + 4096), "page"), (None, None)])

    def test_data_mappings(self):
        bss = app().at["table"] + 8192 & ~4095
        mappings = [f'mmap pid=7 data start={start} size=0x50000 path="{path}"' for start, path in
                    [(bss, "//anon"), (HEAP, "[heap]"), (2 << 40, "//anon"), (3 << 40, "/no/file")]]
        self.assertEqual(
            self.names(app(), [bss + 8, HEAP + 5000, (2 << 40) + 9000, 3 << 40], mappings)[:4],
            [("table", "variable"), ("[heap]", "mapping"), (f"//anon@{2 << 40:#x}", "mapping"),
             ("/no/file", "mapping")])


def touches(*accesses):
    """Each is a CPU, a thread, an operation and the rest of its record."""
    return app().script([app().spe(op, "chase" if cpu else "stream", rest, tid)
                         + f"\ntrace cpu={cpu}" for cpu, tid, op, rest in accesses])


class Sharing(unittest.TestCase):
    def test_a_page_counts_all_the_sides_that_it_leaves_out(self):
        capture = touches(*((cpu, 7 + cpu, "store", f"va={HEAP + offset} latency=5")
                            for cpu in (0, 1) for offset in range(40)))
        page = armtrace("stats", "--view", "sharing", "--format", "html", capture).stdout
        sides = page_data(page)["sections"][1]
        self.assertEqual((len(sides["rows"]), sides["left_out"]), (8, 72))

    def test_the_costliest_of_very_many_sides_are_kept(self):
        sides = [(cpu, tid, offset) for cpu, tid in enumerate((7, 8, 9)) for offset in range(64)]
        latencies = [1 + number * 101 % len(sides) for number in range(len(sides))]
        capture = touches(*((cpu, tid, "store", f"va={HEAP + offset} latency={latency}")
                            for (cpu, tid, offset), latency in zip(sides, latencies)))
        kept = sharing(capture)["rows"][0]["sides"]
        self.assertEqual(pick(kept, "latency_total"), sorted(latencies, reverse=True)[:64])

    def test_planted_false_sharing_ranks_first(self):
        line = app().at["counters"]
        capture = touches((0, 7, "store", f"va={line} latency=200 repeat=50"),
                          (1, 8, "store", f"va={line + 8} latency=150 repeat=40"),
                          (2, 8, "store", f"va={line + 8} latency=150 repeat=10"),
                          (0, 7, "store", f"va={HEAP} latency=5 repeat=300"),
                          (1, 8, "load", f"va={HEAP} latency=5 repeat=300"),
                          (3, 9, "store", f"va={line + 64} latency=900 repeat=300"))
        rows = sharing(capture)["rows"]
        self.assertEqual(pick(rows, "verdict", "data_address", "offsets", "threads", "cpus"),
                         [("false", hex(line), [0, 8], 2, 3), ("true", hex(HEAP), [0], 2, 2)])
        self.assertEqual(pick(rows[0]["sides"], "offset", "tid", "cpus", "symbol", "data"),
                         [(0, 7, [0], "stream", "counters"), (8, 8, [1, 2], "chase", "counters")])
        command = ["stats", "--view", "sharing", capture]
        self.assertIn(f"False sharing at {line:#x}", armtrace(*command).stdout)
        table = read_csv(armtrace(*command, "--format", "csv").stdout)
        self.assertEqual(list(table[0]), list(rows[0]))
        self.assertIn("write +8 by 8 on 1,2 in chase", table[0]["sides"])
        lines, sides = page_tables("sharing", capture)
        self.assertEqual(pick(lines, "sharing"),
                         ["False sharing (may be true sharing: an access size is unknown)",
                          "True sharing"])
        self.assertEqual(pick(sides[:2], "offset", "cpus"), [(0, "0"), (8, "1,2")])
        self.assertEqual(pick(sharing(capture, "--top", "1", "--sort", "stores")["rows"], "verdict",
                              "stores", "folded"), [("true", 300, None), (None, 100, 1)])

    def test_verdicts(self):
        a, b, kernel = f"va={HEAP}", f"va={HEAP + 8}", "va=0xffff800000001000"
        for name, accesses, expected in [
            ("only readers", [(0, 7, "load", a), (1, 8, "load", a)], []),
            ("one CPU", [(0, 7, "store", a), (0, 8, "store", b)], []),
            ("a thread migrates", [(0, 7, "store", a), (1, 7, "store", b)], []),
            ("two processes", [(0, 7, "store", a), (1, 20, "store", a)], []),
            ("the next line", [(0, 7, "store", a), (1, 8, "store", f"va={HEAP + 64}")], []),
            ("two frames", [(0, 7, "store", f"{a} pa=4096"), (1, 8, "store", f"{a} pa=8192")], []),
            ("one frame", [(0, 7, "store", f"{a} pa=4096"), (1, 20, "load", "va=8 pa=4104")],
             ["false"]),
            ("the kernel", [(0, 7, "store", kernel), (1, 20, "load", kernel)], ["true"]),
            ("a tag", [(0, 7, "store", a), (1, 8, "load", f"va={HEAP | 5 << 56}")], ["true"]),
            ("an atomic load", [(0, 7, "load", f"{a} bits=6"), (1, 8, "load", a)], ["true"]),
            ("both read", [(0, 7, "store", a), (0, 7, "load", b), (1, 8, "load", b)], ["false"]),
            ("a bystander", [(0, 7, "store", a), (1, 8, "store", a), (2, 9, "load", b)], ["mixed"]),
        ]:
            with self.subTest(name):
                self.assertEqual(pick(sharing(touches(*accesses))["rows"], "verdict"), expected)

    def test_none_is_said(self):
        capture = touches((0, 7, "store", f"va={HEAP}"), (1, 8, "store", f"va={HEAP + 64}"))
        self.assertIn("No shared cache lines",
                      armtrace("stats", "--view", "sharing", capture).stdout)
        self.assertEqual(sharing(capture, capture)["totals"]["lines"], 0)

    def test_accesses_without_an_address(self):
        report = sharing(touches((0, 7, "store", ""), (1, 8, "store", "")))
        self.assertEqual((report["rows"], list(warnings(report))), ([], ["unplaced-accesses"]))

    def test_more_lines_than_memory_holds(self):
        count = 150000
        capture = touches((0, 7, "store", f"va={HEAP}+64 latency=1 repeat={count}"),
                          (1, 8, "load", f"va={HEAP + 8}+64 latency=1 repeat={count}"),
                          (1, 8, "load", f"va={HEAP + 6408} latency=9"))
        one, many = (sharing(capture, "--top", "3", "-j", jobs) for jobs in (1, 3))
        self.assertEqual(one, many)
        self.assertEqual(pick([one["totals"]], "lines", "loads"), [(count, count + 1)])
        self.assertEqual(one["rows"][0]["data_address"], hex(HEAP + 6400))


if __name__ == "__main__":
    main()
