"""A baseline gives what its captures would: their filter, their runs and their losses.

The files in baselines/ were saved by the first release, from the captures that `fork` makes here.
"""

import functools
import json
import re
import unittest
from pathlib import Path

from common import (CROSS, PROGRAMS, START, armtrace, compile_script, cross_compile, execute, main,
                    pick, scratch, stats, warnings)
from comparisons import capture, codes, diff, saved, sides

GATE = "--fail-on-regression"
STORED = Path(__file__).absolute().parent / "baselines"
BUILD_ID = "5a" * 20
OVERLOADS = """volatile int sink;
void pick(int a) __asm__("_Z4picki");
void pick_long(long a) __asm__("_Z4pickl");
__attribute__((noipa)) void pick(int a) { if (a) sink = 1; }
__attribute__((noipa)) void pick_long(long a) { if (a) sink = 2; }
void _start(void) {}
"""


@functools.lru_cache(maxsize=None)
def binary():
    """programs/fork.S, and the addresses of its labels."""
    path = cross_compile("-no-pie", f"-Wl,--build-id=0x{BUILD_ID}", PROGRAMS / "fork.S",
                         f"-fdebug-prefix-map={PROGRAMS}=/src")
    listing = execute([CROSS + "nm", path]).stdout
    return path, {name: hex(int(value, 16))
                  for value, name in re.findall(r"(\w+) \w (\w+)", listing)}


@functools.lru_cache(maxsize=None)
def fork(misses=100, scale=1):
    """`misses` are those of the branch in `inner`. Nothing is sampled in `outer`."""
    path, labels = binary()
    counts = {labels["loop"]: (2000 * scale, 800 * scale), labels["first"]: (1000 * scale, 0),
              labels["decision"]: (2000 * scale, misses * scale)}
    return capture(path, counts, identifier=BUILD_ID)


def scripted(*lines):
    """Each line is the rest of a record at the branch in `inner`, or else one of the script's."""
    path, labels = binary()
    script = [f"capture cpus=2\n{START}"]
    for pid, name in ((7, "app"), (8, "other")):
        script += [f"comm pid={pid} name={name} exec",
                   f'mmap pid={pid} start=0x400000 size=0x10000 path="{path}"']
    record = f"spe op=branch bits=cond pc={labels['decision']} repeat=500 "
    script += [record + line if line.startswith("context") else line for line in lines]
    return compile_script("\n".join(script) + "\n")


@functools.lru_cache(maxsize=None)
def two_processes():
    return scripted("context=7 ts=1000+10", "trace cpu=0 time=7000",
                    "context=8 ts=8000+10 events=retired,mispred", "trace cpu=1 time=14000")


def judged(*arguments):
    report = diff(*arguments)
    return {name: report[name] for name in ("verdict", "work", "totals", "rows")}


def refusal(*arguments):
    return armtrace("diff", *arguments, status=2).stderr


class Filters(unittest.TestCase):
    def test_a_filter_applies_to_the_other_side(self):
        run = two_processes()
        for options in ("--cpu 1", "--comm app", "--time 0%-40%", "--time 60%/2 --el 0",
                        "--dso app --cpu 0-0"):
            with self.subTest(options):
                baseline = saved(run, *options.split())
                expected = judged(run, run, *options.split())
                self.assertIn(expected["totals"]["new"]["branches"], range(1, 1000))
                self.assertEqual(judged(baseline, run), expected)
                self.assertEqual(judged(run, baseline, *options.split()), expected)

    def test_work_is_inferred_from_the_code_that_a_filter_leaves_out(self):
        old, new = fork(), fork(misses=300, scale=3)
        expected = judged(old, new, "--symbol=inner")
        self.assertEqual(expected["verdict"], "regressed")
        self.assertEqual(pick(expected["rows"], "symbol"), ["inner"])
        filtered = saved(old, "--symbol=inner")
        reference = json.loads(filtered.read_text())["reference"]
        self.assertEqual(pick(reference, "branches"), [2000, 1000])
        self.assertEqual(judged(filtered, new), expected)
        self.assertEqual(judged(saved(old), new, "--symbol=inner"), expected)
        self.assertEqual(judged(saved(old), saved(new, "--symbol=inner")), expected)
        wider = saved(old, "--symbol=inner,_start")
        self.assertEqual(judged(wider, new, "--symbol=inner"), expected)

    def test_a_filter_cannot_select_more_than_was_saved(self):
        narrow, wide = saved(fork(), "--symbol=inner"), saved(fork(), "--symbol=inner,_start")
        for arguments in ((narrow, fork(), "--symbol=inner,_start"), (narrow, wide),
                          (wide, narrow)):
            self.assertIn(f"{narrow} was saved with --symbol inner, so", refusal(*arguments))

    def test_ids_and_times_of_one_run_are_not_applied_to_another(self):
        run = two_processes()
        for option in ("--pid 7", "--tid 7", "--time 0,0.000007"):
            baseline = saved(run, *option.split())
            self.assertIn(f"{option}, which does not carry over", refusal(baseline, run))
        first, second = saved(run, "--pid=7"), saved(run, "--pid=8")
        for arguments in ((first, run, "--pid=8"), (first, second)):
            totals = diff(*arguments)["totals"]
            self.assertEqual(pick([totals["old"], totals["new"]], "branches", "misses"),
                             [(500, 0), (500, 500)])

    def test_a_mangled_name_picks_one_overload(self):
        source = scratch(".c")
        source.write_text(OVERLOADS)
        path = cross_compile("-no-pie", source)
        listing = execute([CROSS + "objdump", "-d", path]).stdout
        first, second = re.findall(r"(\w+):\t\w+ \tcbn?z", listing)
        run = capture(path, {f"0x{first}": (100, 10), f"0x{second}": (200, 20)})
        for name, branches in (("_Z4picki", 100), ("_Z4pickl", 200), ("pick", 300)):
            report = diff(saved(run), run, "--symbol", name)
            self.assertEqual(report["totals"]["old"]["branches"], branches)
            self.assertEqual(report["totals"]["new"]["branches"], branches)


class Runs(unittest.TestCase):
    def test_several_captures_stay_apart(self):
        old, new = [fork(40), fork(100, scale=2), fork(220)], [fork(150)]
        for options in ([], ["--symbol=inner"]):
            expected = judged(*sides(old, new), *options)
            self.assertGreater(expected["totals"]["dispersion"], 2)
            self.assertEqual(judged(saved(*old, *options), *new), expected)

    def test_folded_rows_count_in_each_run_and_in_the_work(self):
        old, new = [fork(40), fork(220, scale=2)], fork(scale=3)
        expected, report = diff(*sides(old, [new])), diff(saved(*old, "--top=1"), new)
        self.assertEqual(report["totals"]["old"], expected["totals"]["old"])
        self.assertEqual(report["totals"]["dispersion"], expected["totals"]["dispersion"])
        self.assertAlmostEqual(report["work"]["ratio"], expected["work"]["ratio"])

    def test_more_runs_than_a_side_holds_are_added_up(self):
        baseline = saved(*[fork()] * 40)
        report = diff(*sides([baseline, baseline], [fork()]))
        self.assertEqual(report["totals"]["old"]["branches"], 80 * 5000)

    def test_a_row_without_its_runs_is_refused(self):
        baseline = saved(fork(), fork())
        report = json.loads(baseline.read_text())
        report["rows"][1]["runs"].pop()
        baseline.write_text(json.dumps(report))
        self.assertIn("row 2: 'runs' does not have the counts of 2 runs", refusal(baseline, fork()))


def lossy(flag):
    """One of its four buffers has the flag."""
    return scripted(*(line for flags in (f"flags={flag}", "", "", "")
                      for line in ("context=7 ts=1000+10", f"trace cpu=0 {flags}")))


def cut_off():
    path = scratch(".data")
    path.write_bytes(fork().read_bytes()[:100000])
    return path


class Loss(unittest.TestCase):
    def test_truncated_buffers_are_loss_and_collisions_are_not(self):
        for flag, share in (("truncated", 0.25), ("collision", 0)):
            for old in (lossy(flag), saved(lossy(flag)), saved(fork(), lossy(flag))):
                self.assertEqual(diff(old, fork())["health"]["old"]["lost_share"], share)

    def test_a_baseline_remembers_that_its_capture_was_cut_off(self):
        for old in (cut_off(), saved(cut_off()), saved(fork(), cut_off())):
            health = diff(old, fork())["health"]
            self.assertEqual(pick([health["old"], health["new"]], "cut_off"), [True, False])
            armtrace("diff", old, fork(), GATE, status=2)


class FirstRelease(unittest.TestCase):
    def test_three_captures_count_as_their_sum(self):
        report = diff(STORED / "three-runs.json", fork(misses=600))
        self.assertEqual(report["totals"]["old"]["branches"], 15000)
        self.assertEqual((report["verdict"], report["rows"][0]["symbol"]), ("regressed", "inner"))
        self.assertNotIn("unknown-filter", codes(report))

    def test_a_filter_on_symbols_is_inferred(self):
        for name, branches in (("inner.json", 2000), ("start.json", 3000)):
            report = diff(STORED / name, fork())
            self.assertIn("unknown-filter", codes(report))
            self.assertEqual(report["totals"]["new"]["branches"], branches)
            self.assertEqual(report["totals"]["change"], 0)
        told = diff(STORED / "inner.json", fork(), "--symbol=inner")
        self.assertNotIn("unknown-filter", codes(told))

    def test_loss_is_read_from_the_warnings(self):
        health = diff(STORED / "truncated.json", STORED / "cut-off.json")["health"]
        self.assertEqual((health["old"]["lost_share"], health["old"]["cut_off"]), (0.25, False))
        self.assertTrue(health["new"]["cut_off"])


class UnknownNames(unittest.TestCase):
    def test_every_command_warns_of_a_name_that_exists_nowhere(self):
        for command in ("stats", "annotate", "decode", "export --to folded", f"diff {fork()}"):
            for option, typo, meant in (("symbol", "iner", "inner"), ("dso", "apq", "app"),
                                        ("comm", "apq", "app")):
                with self.subTest(command=command, option=option):
                    text = armtrace(*command.split(), fork(), f"--{option}={meant},{typo}").stderr
                    self.assertEqual(text.count("[unknown-name]"), 1, text)
                    self.assertIn(f"'{typo}'", text)
                    self.assertIn(f"did you mean '{meant}'?", text)

    def test_a_name_needs_no_samples_and_only_one_capture(self):
        renamed = scripted("comm pid=7 name=brief time=5", "comm pid=7 name=last time=6")
        report = stats(fork(), renamed, "--symbol=outer", "--comm=brief")
        self.assertNotIn("unknown-name", warnings(report))
        self.assertIn("unknown-name", warnings(stats(fork(), "--comm=brief")))

    def test_the_gate_fails_only_for_a_name_on_neither_side(self):
        baseline = saved(fork(), "--symbol=inner,outer")
        self.assertNotIn("unknown-name", codes(diff(baseline, baseline)))
        for arguments in ((saved(fork()), fork(), "--symbol=inner,outr"),
                          (saved(fork(), "--symbol=inner,outr"), fork())):
            self.assertIn("unknown-name", codes(diff(*arguments)))
            self.assertIn("outr", refusal(*arguments, GATE))


if __name__ == "__main__":
    main()
