"""`go tool pprof` reads the exports of simulated captures, and finds the figures of `stats`."""

import re
import unittest
from collections import Counter

import functions_test
import pages
from common import CROSS, PROGRAMS, armtrace, execute, generate, main, scratch, stats
from etm_runs import Trace, need, run
from operations_test import spe
from weights_test import DENSE, capture, two_pmus

LAMBDAS = """volatile int sink;
extern "C" void _start(int a)
{
    auto first = [](int x) __attribute__((always_inline)) { sink = x; };
    auto second = [](int x) __attribute__((always_inline)) { sink = x + 1; };
    first(a);
    second(a);
}
"""


def export(*arguments):
    path = scratch(".pb.gz")
    armtrace("export", *arguments, "--to", "pprof", "-o", path)
    return path


def pprof(*arguments):
    result = execute([need("go"), "tool", "pprof", *arguments])
    assert not result.stderr, result.stderr
    return result.stdout


def by_function(profile, sample_type, *options):
    text = pprof("-top", "-noinlines", "-nodefraction=0", "-nodecount=0",
                 f"-sample_index={sample_type}", *options, profile)
    rows = re.findall(r"(?m)^ *(\d+)(?:cycles)? +\S+% +\S+% +\S+ +\S+% +(.*)$", text)
    return +Counter({name: int(count) for count, name in rows})


def without_labels(found):
    return sorted((re.sub(r"( at 0x\w+| \(\S+\))?( in \S+)?$", "", label), count)
                  for label, count in found.items())


def expected(report, column):
    return sorted((row["symbol"] or f"[{(row['dso'] or 'unknown').rsplit('/', 1)[-1]}]",
                   row[column]) for row in report["rows"] if row[column])


class Pprof(unittest.TestCase):
    def test_spe(self):
        path = generate("--layout", "mixed", "--records", 20000)
        for options in (), ("--dso", "libm.so.6", "--cpu", "0-1"):
            profile, branches = export(path, *options), stats(path, *options)
            operations = stats(path, *options, "--view", "operations")
            for sample_type, report, column in (
                    ("branches", branches, "branches"), ("misses", branches, "misses"),
                    ("operations", operations, "operations"),
                    ("latency", operations, "latency_total"),
                    *((name, operations, name) for name in ("l1_misses", "llc_misses",
                                                            "tlb_misses"))):
                found = by_function(profile, sample_type)
                self.assertEqual(without_labels(found), expected(report, column), sample_type)
                self.assertEqual(sum(found.values()), report["totals"][column])
                self.assertGreater(len(found), 3)
        self.assertEqual(export(path, "-j", 1).read_bytes(), export(path, "-j", 4).read_bytes())

    def test_coresight(self):
        path = Trace().path
        profile, report = export(path), stats(path)
        for column in "instructions", "branches", "taken":
            self.assertEqual(without_labels(by_function(profile, column)),
                             expected(report, column), column)
        self.assertEqual(sum(by_function(profile, "instructions").values()), len(run().path))

    def test_inlined_frames_are_those_of_addr2line(self):
        binary = pages.link(PROGRAMS / "inlined.c")
        path = pages.capture(binary, [f"op=other pc={pages.TEXT}+4 repeat=10"])
        raw = pprof("-raw", export(path))
        locations = raw[raw.index("Locations"):raw.index("Mappings")]
        deepest = 0
        found = re.findall(r"(?s) \d+: (0x\w+) M=\d+ (.*?)(?=\n +\d+: 0x|\Z)", locations)
        answers = execute([CROSS + "addr2line", "-afi", "-e", binary,
                           *(address for address, _ in found)]).stdout
        for (address, text), answer in zip(found, re.split(r"(?m)^0x\w+\n", answers)[1:]):
            frames = re.findall(r"(\S+) (\S+:\d+) s=", text)
            self.assertEqual(frames, re.findall(r"(\S+)\n(\S+:\d+)", answer), address)
            deepest = max(deepest, len(frames))
        self.assertEqual(deepest, 3)

    def test_namesakes_keep_their_rows(self):
        found = by_function(export(functions_test.capture()), "branches")
        self.assertEqual([found[label] for label in functions_test.Namesakes.LABELS], [400] * 4)

    def test_inlined_lambdas_keep_their_rows(self):
        source = scratch(".cc")
        source.write_text(LAMBDAS)
        binary = pages.link(source)
        path = pages.capture(binary, [f"op=other pc={pages.TEXT}+4 repeat=8"])
        names = re.findall(r"operator\(\) \(\S+:(\d+)\) \(inline\)", pprof("-top", export(path)))
        self.assertCountEqual(names, ["4", "5"])

    def test_unequal_intervals_and_no_latency(self):
        profile = export(two_pmus(spe(400, "op=other"), spe(100, "op=other", "call")))
        self.assertEqual(sum(by_function(profile, "operations").values()), 400 + 8 * 100)
        self.assertNotIn("latency", pprof("-raw", profile))

    def test_labels_and_unknown_code(self):
        body = spe(5, "op=other") + 'comm pid=2 name="a b"\nspe pc=0x10 context=2 ts=2000 op=other'
        profile = export(capture(DENSE, body))
        self.assertEqual(by_function(profile, "operations", "-tagfocus=comm=a b"), {"[unknown]": 1})

    def test_an_empty_export_is_an_error(self):
        result = armtrace("export", capture(DENSE, spe(5, "op=other")), "--to", "pprof",
                          "--symbol", "absent", status=2)
        self.assertIn("nothing ran in the selected code", result.stderr)


if __name__ == "__main__":
    main()
