"""Functions of one name, long names and inlined lines, in simulated captures."""

import functools
import json
import re
import unittest

from common import (CROSS, START, armtrace, compile_script, cross_compile, execute, generate, main,
                    pick, scratch, stats, warnings)

# Store<VeryLong...<int>, ...>::find, as a C++ compiler would name it.
ARGUMENTS = "".join(f"42VeryLongNameOfATemplateArgumentWithNumber{n}IiE" for n in range(6))
LONG = f"_ZN7storage5StoreI{ARGUMENTS}E4findEv"
HEADER = """static inline __attribute__((always_inline)) void look_up(int key)
{
    if (key)
        sink = 5;
}
"""
FIRST = f"""volatile int sink;
#include "usr/include/table.h"
static __attribute__((used)) void parse(int a) {{ if (a) sink = 1; }}
void of_int(int a) __asm__("_Z4readi");
void of_int(int a) {{ if (a) sink = 2; }}
void of_long(int a) __asm__("_Z4readl");
void of_long(int a) {{ if (a) sink = 3; }}
void find(int a) __asm__("{LONG}");
void find(int a) {{ if (a) sink = 4; }}
static inline __attribute__((always_inline)) void serve(int a) {{ look_up(a); }}
void _start(int a) {{ serve(a); }}
"""
SECOND = """extern volatile int sink;
static __attribute__((used)) void parse(int a) { if (a) sink = 6; }
"""
# Its branch has no line, like code that clang merged.
THIRD = """.file 1 "third.c"
.text
.type dispatch, %function
dispatch:
    cbz x0, dispatch
.loc 1 7
    ret
.size dispatch, . - dispatch
"""
# Of 400 branches in each function, in the order of their addresses.
MISSES = [196, 10, 20, 30, 300, 0, 40]


@functools.lru_cache(maxsize=None)
def capture(padding=0):
    """`padding` lines and bytes ahead of all code make another build of the program."""
    folder = scratch()
    (folder / "usr/include").mkdir(parents=True)
    (folder / "usr/include/table.h").write_text(HEADER)
    sources = {"first.c": "\n" * padding + FIRST, "second.c": SECOND, "third.s": THIRD}
    for name, text in sources.items():
        (folder / name).write_text(text)
    pad = folder / "pad.s"
    pad.write_text(f".text\n.fill {padding}, 4, 0xd503201f\n")
    app = cross_compile("-no-pie", "-fno-toplevel-reorder", pad, *(folder / n for n in sources))
    listing = execute([CROSS + "objdump", "-d", app]).stdout
    branches = re.findall(r"^ +(\w+):.*\tcbn?z", listing, re.MULTILINE)
    assert len(branches) == len(MISSES), listing
    script = f'capture cpus=1\n{START}mmap pid=1 start=0x400000 size=0x10000 path="{app}"\n'
    for address, misses in zip(branches, MISSES):
        record = f"spe pc=0x{address} context=1 ts=1000"
        script += f"{record} op=branch bits=cond repeat={400 - misses}\n"
        if misses:
            script += f"{record} op=branch bits=cond events=retired,mispred repeat={misses}\n"
        script += f"{record} op=load va=0x5000 repeat=9\n"
    return compile_script(script + "trace cpu=0 time=2000\n")


def text(*arguments):
    return armtrace(*arguments).stdout


def baseline(*keys):
    path = scratch(".json")
    armtrace("stats", capture(), "--by", ",".join(["branch", *keys]), "--format", "json",
             "-o", path)
    return path


def compared(old, new, *options):
    return json.loads(text("diff", old, new, "--format", "json", *options))


class Namesakes(unittest.TestCase):
    LABELS = ["parse (first.c)", "parse (second.c)", "read(int)", "read(long)"]

    def test_each_has_a_row(self):
        rows = [row for row in stats(capture())["rows"] if row["symbol"] in ("parse", "read")]
        self.assertEqual(pick(rows, "symbol", "misses"),
                         [("parse", 196), ("read", 20), ("read", 10), ("parse", 0)])
        self.assertEqual(len(set(pick(rows, "function_address"))), 4)

    def test_people_can_tell_them_apart_in_every_view(self):
        for options in (["--view", "branch"], ["--view", "memory"], ["--view", "operations"],
                        ["--format", "markdown"]):
            with self.subTest(options):
                report = text("stats", capture(), *options)
                self.assertEqual([label for label in self.LABELS if label not in report], [])
                self.assertNotIn("_start(", report)

    def test_two_builds_are_told_apart(self):
        ids = set(pick(stats(capture(), capture(3))["rows"], "build_id"))
        shown = re.findall(r"app \((\w+)\)", text("stats", capture(), capture(3)))
        self.assertEqual(set(shown), {build_id[:8] for build_id in ids})
        self.assertNotIn("app (", text("stats", capture()))

    def test_a_comparison_has_the_new_build_s_addresses(self):
        for old, new in (capture(), capture()), (capture(), capture(3)), (baseline(), capture(3)):
            wanted = pick(stats(new)["rows"], "symbol", "function_address", "misses")
            self.assertCountEqual([(row["symbol"], row["function_address"], row["old"]["misses"])
                                   for row in compared(old, new)["rows"]], wanted)

    def test_a_baseline_without_starts_takes_those_of_the_capture(self):
        old = baseline()
        old.write_text(re.sub(r'"function_address": ?"\w+",', "", old.read_text()))
        self.assertNotIn("function_address", old.read_text())
        self.assertEqual(compared(old, capture())["rows"], compared(capture(), capture())["rows"])

    def test_a_comparison_labels_them(self):
        report = text("diff", capture(), capture(3), "--work", "2,1")
        self.assertRegex(report, r"(?s)Functions.*parse \(first.c\).*Branches")

    def test_a_label_selects_only_its_function(self):
        [start] = [row["function_address"] for row in stats(capture())["rows"]
                   if row["misses"] == 196]
        old = baseline()
        for label, misses in zip([*self.LABELS, f"parse at {start}"], [196, 0, 10, 20, 196]):
            with self.subTest(label):
                report = stats(capture(), "--symbol", label)
                self.assertEqual(pick(report["rows"], "misses"), [misses])
                self.assertNotIn("unknown-name", warnings(report))
                [row] = compared(old, capture(), "--symbol", label)["rows"]
                self.assertEqual((row["old"]["misses"], row["new"]["misses"]), (misses, misses))
                self.assertIn(f"400 branches, {misses} misses",
                              text("annotate", capture(), "--symbol", label))
                records = text("decode", capture(), "--symbol", label, "--format", "csv")
                self.assertEqual(len(records.splitlines()), 1 + 409)
                stacks = text("export", capture(), "--symbol", label, "--to", "folded")
                self.assertEqual(len(stacks.splitlines()), 1)

    def test_a_label_that_fits_none_is_reported(self):
        for label in "read(double)", "parse (third.c)", "parse at 0x10", "parse(int)":
            with self.subTest(label):
                report = stats(capture(), "--symbol", label)
                self.assertEqual(report["rows"], [])
                self.assertIn("unknown-name", warnings(report))

    def test_a_label_is_followed_to_another_build_unless_it_is_an_address(self):
        for label, misses in ("parse (first.c)", 196), ("read(long)", 20):
            [row] = compared(baseline(), capture(3), "--symbol", label)["rows"]
            self.assertEqual((row["old"]["misses"], row["new"]["misses"]), (misses, misses))
        [row] = stats(capture(3), "--symbol", "read(long)")["rows"]
        result = armtrace("diff", capture(), capture(3), "--symbol",
                          f"read at {row['function_address']}", status=2)
        self.assertIn("give its mangled name, _Z4readl", result.stderr)

    def test_a_baseline_that_cannot_tell_says_so(self):
        old = baseline()
        old.write_text(old.read_text().replace('"linkage_name"', '"other"'))
        result = armtrace("diff", old, capture(), "--symbol", "read(int)", status=2)
        self.assertIn("cannot tell 'read(int)' from other functions", result.stderr)

    def test_a_baseline_of_one_namesake_lacks_the_others(self):
        one, both = scratch(".json"), scratch(".json")
        for path, name in (one, "read(int)"), (both, "read"):
            armtrace("stats", capture(), "--by", "branch", "--symbol", name, "--format", "json",
                     "-o", path)
        self.assertIn("lacks some",
                      armtrace("diff", one, capture(), "--symbol", "read", status=2).stderr)
        [row] = compared(both, capture(), "--symbol", "read(int)")["rows"]
        self.assertEqual(row["old"]["misses"], 10)

    def test_annotate_heads_them_with_their_labels(self):
        listing = text("annotate", capture(), "--symbol", "parse,read")
        self.assertCountEqual(re.findall(r"(?m)^(.*) in app: ", listing), self.LABELS)

    def test_a_name_without_its_scope_is_suggested_with_it(self):
        for command, status in ("stats", 0), ("annotate", 2):
            result = armtrace(command, capture(), "--symbol", "find", status=status)
            self.assertIn("did you mean 'storage::Store<", result.stderr)


class LongNames(unittest.TestCase):
    def test_text_fits_and_keeps_the_own_name(self):
        for command in (["stats"], ["stats", "--view", "memory"], ["decode"],
                        ["stats", "--format", "markdown"], ["diff", "--work", "9,1", capture()]):
            with self.subTest(command):
                output = text(*command, capture())
                self.assertLessEqual(max(map(len, output.splitlines())), 160)
                self.assertIn("storage::Store<...>::find", output)

    def test_patterns_select_in_captures_and_baselines(self):
        for pattern in "storage::Store::find", "...::Store<...>::find", "*::fi?d":
            with self.subTest(pattern):
                report = stats(capture(), "--symbol", pattern)
                self.assertEqual(pick(report["rows"], "misses"), [30])
                self.assertNotIn("unknown-name", warnings(report))
                rows = compared(baseline(), baseline(), "--symbol", pattern)["rows"]
                self.assertEqual([row["old"]["misses"] for row in rows], [30])

    def test_a_pattern_that_fits_nothing_is_reported(self):
        self.assertIn("unknown-name", warnings(stats(capture(), "--symbol", "*::lose")))
        result = armtrace("diff", baseline(), baseline(), "--symbol", "*::lose", status=None)
        self.assertIn("*::lose", result.stderr)


class Lines(unittest.TestCase):
    def worst(self, key, *options):
        row = stats(capture(), "--by", key, "--symbol", "_start", *options)["rows"][0]
        prefix = key.replace("-", "_").removesuffix("line")
        return row[prefix + "file"].split("/")[-1], row[prefix + "line"]

    def test_each_key_gives_its_frame_in_every_view(self):
        for view in "branch", "memory", "operations":
            self.assertEqual([self.worst(key, "--view", view)
                              for key in ("line", "own-line", "outer-line")],
                             [("table.h", 3), ("first.c", 10), ("first.c", 11)])

    def test_text_names_the_option_only_for_headers(self):
        self.assertIn("50.3% of the misses are in system headers; --by outer-line",
                      text("stats", capture()))
        self.assertIn("std::sort, use --by own-line", text("stats", capture()))
        self.assertNotIn("headers", text("stats", capture(), "--symbol", "parse"))
        self.assertNotIn("headers", text("stats", capture(), "--by", "outer-line"))

    def test_the_memory_view_explains_its_row_without_a_line(self):
        options = "stats", capture(), "--view", "memory", "--by", "line"
        self.assertIn("- are code without line information", text(*options))
        self.assertNotIn("without line", text(*options, "--symbol", "parse"))

    def test_the_memory_view_says_what_the_last_level_s_rate_is_of(self):
        path = generate("--layout", "mixed", "--records", 2000)
        self.assertRegex(text("stats", path, "--view", "memory"),
                         r"LLC miss \S+ \(of accesses that reach it\), TLB")

    def test_a_comparison_follows_lines_that_moved(self):
        for old in capture(), baseline("outer-line"):
            rows = compared(old, capture(3), "--by", "outer-line")["rows"]
            [row] = [row for row in rows if row["outer_line"] == 14]
            self.assertEqual((row["old"]["misses"], row["new"]["misses"]), (300, 300))

    def test_a_branch_without_a_line_is_near_one_only_for_people(self):
        self.assertRegex(text("stats", capture()), r"dispatch +near third.c:7 ")
        rows = stats(capture(), "--by", "branch", "--symbol", "dispatch")["rows"]
        self.assertEqual(pick(rows, "file", "line"), [(None, None)])
        self.assertNotIn("near", text("stats", capture(), "--by", "branch", "--format", "csv"))


if __name__ == "__main__":
    main()
