"""`diff` pairs the same code in two builds, and never pairs by guess."""

import functools
import json
import re
import shutil
import unittest
from pathlib import Path

from common import (CROSS, PROGRAMS, START, armtrace, compile_script, cross_compile, execute, main,
                    pick, scratch)
from comparisons import INSERTED, SOURCE, Build, capture, changes, codes, diff, saved

BASELINE = Path(__file__).absolute().parent / "baseline.json"
STATIC = """extern volatile int sink;
static __attribute__((noipa)) void helper(int a)
{{
    if (a > 1) // @{0}
        sink = 5;{1}
}}
void call_{0}(int a) {{ helper(a); }}
"""


@functools.lru_cache(maxsize=None)
def app():
    return Build(SOURCE)


def function(*lines, before="", name="_start"):
    body = "".join(f"    {line}\n" for line in lines)
    return (f"volatile int sink, other;\n{before}\n"
            f"__attribute__((noipa)) void {name}(int a, int b)\n{{\n{body}}}\n")


def pairs(old, new, by="branch"):
    """The labels of the old and new branches in each row, which a baseline must give too.

    Each label has a bit of its own in the misses, so a row's sum says which it holds.
    """
    bits = {label: 1 << i for i, label in enumerate(sorted({*old.sites, *new.sites}))}
    runs = old.capture(**bits), new.capture(**bits)

    def labels(side):
        return " ".join(label for label in bits if side and side["misses"] & bits[label])

    found = [sorted((labels(row["old"]), labels(row["new"])) for row in diff(*pair, by=by)["rows"])
             for pair in (runs, [saved(run) for run in runs])]
    assert found[0] == found[1], f"baselines give {found[1]}, and captures {found[0]}"
    return found[0]


def same(*labels):
    return sorted((label, label) for label in labels)


NO_COPIES = "-Og"  # of branches, which -O2 makes as it lays out blocks
A, B, C = ("if (a & 4) sink = 2; // @a", "if (b > 7) sink = 3; // @b",
           "if (a == 900) sink = 4; // @c")


class Edits(unittest.TestCase):
    def check(self, old, new, wanted):
        for strip in None, "-g":
            with self.subTest(strip=strip):
                builds = [Build(source, flags=[NO_COPIES], strip=strip) for source in (old, new)]
                self.assertEqual(pairs(*builds), sorted(wanted))

    def test_a_line_is_inserted_or_deleted(self):
        self.check(function(A, B), function(C, A, B), same("a", "b") + [("", "c")])
        self.check(function(A, C, B), function(A, B), same("a", "b") + [("c", "")])

    def test_lines_change_places(self):
        self.check(function(A, B, C), function(C, B, A), same("a", "b", "c"))

    def test_tests_that_differ_only_in_their_operands_change_places(self):
        first, second = "if (a) sink = 1; // @a", "if (b) other = 2; // @b"
        self.check(function(first, second), function(second, first), same("a", "b"))

    def test_a_condition_is_inverted_and_moved(self):
        inverted = "if (b < 8) other = 1; else sink = 3; // @b"
        self.check(function(A, B), function(inverted, A), same("a", "b"))

    def test_a_constant_changes(self):
        self.check(function(A, B, C), function("", A, B.replace("7", "70"), C), same("a", "b", "c"))

    def test_one_more_of_equal_lines_makes_a_group(self):
        lines = [f"if (other == 5) sink = 1; // @{label}" for label in "xyz"]
        old, new = Build(function(A, *lines[:2], C)), Build(function(A, *lines, C))
        self.assertEqual(pairs(old, new), same("a", "c") + [("x y", "x y z")])
        self.assertIn("group", pick(diff(old.capture(), new.capture())["rows"], "matched_by"))

    def test_a_function_is_renamed(self):
        start = "void _start(void) {}\n"
        self.check(function(A, B, name="before") + start, function(A, B, C, name="after") + start,
                   same("a", "b") + [("", "c")])

    def test_an_unrelated_function_is_no_renaming(self):
        start = "void _start(void) {}\n"
        self.check(function(A, name="before") + start, function(C, name="after") + start,
                   [("a", ""), ("", "c")])

    def test_an_alias_becomes_the_name(self):
        alias = 'void work(int, int) __attribute__((weak, alias("fast")));\nvoid _start(void) {}\n'
        old = Build(function(A, name="work") + "void _start(void) {}\n", strip="-g")
        new = Build(function(C, name="fast") + alias, strip="-g")
        self.assertEqual(pairs(old, new, by="function"), [("a", "c")])

    def test_a_long_function_gains_a_line(self):
        lines = [f"if (other == {i}) sink = 1;" + " // @x" * (i == 5) + " // @y" * (i == 390)
                 for i in range(1, 400)]
        self.check(function(*lines), function(*lines[:200], B, *lines[200:]),
                   same("x", "y") + [("", "b")])


class Moves(unittest.TestCase):
    @staticmethod
    def helper(how):
        return f"static inline __attribute__(({how})) void helper(int a)\n{{\n{A}\n}}"

    def test_an_inlined_function_counts_towards_its_caller_on_both_sides(self):
        for strip in None, "-g":
            old, new = (Build(function("helper(a);", B, before=self.helper(how)), strip=strip)
                        for how in ("noinline", "always_inline"))
            self.assertEqual(pairs(old, new), same("a", "b"))
            self.assertEqual(pairs(old, new, by="function"), same("a b"))
            self.assertEqual(pairs(new, old, by="function"), same("a", "b"))

    def test_copies_are_merged_only_where_the_inlining_differs(self):
        old, new = (Build(function("helper(a);", "helper(b);", before=self.helper(how)))
                    for how in ("noinline", "always_inline"))
        self.assertEqual(pairs(old, new), [("a", "a a2")])
        moved = Build(function(B, "helper(a);", "helper(b);", before=self.helper("always_inline")))
        self.assertEqual(pairs(new, moved), [("", "b")] + same("a", "a2"))

    def test_code_that_one_side_did_not_sample_is_not_new(self):
        part = ('static void rest(int a) asm("_start.cold");\n'
                f"static __attribute__((noipa)) void rest(int a)\n{{\n{A}\n}}")
        for call, before in ("rest(a);", part), ("helper(a);", self.helper("noinline")):
            old = Build(function(B, call, before=before), strip="-g")
            new = Build(function(B, call, C, before=before), strip="-g")
            report = diff(old.capture(a=None), new.capture(c=None))
            rows = [row for row in report["rows"] if not row["old"]]
            self.assertEqual(pick(rows, "address", "verdict"), [(new.sites["a"], "too-few")])

    def test_a_new_function_is_not_named_after_what_it_inlines(self):
        helper = self.helper("always_inline")
        fresh = function("helper(b);", "if (b == 77) other = 1; // @new", before=helper,
                         name="fresh")
        start = f"__attribute__((noipa)) void _start(int a, int b)\n{{\n{B}\n%s\n}}\n"
        old = Build(function(before=helper, name="idle") + start % "helper(a);")
        new = Build(fresh + start % "fresh(a, b);\nhelper(a);")
        rows = diff(old.capture(), new.capture(new=900), by="function")["rows"]
        self.assertEqual(pick(rows[:1], "symbol", "verdict"), [("fresh", "added")])

    def test_code_is_moved_into_a_new_function(self):
        new = Build(function("helper(a);", B, before=self.helper("noinline")))
        self.assertEqual(pairs(Build(function(A, B)), new), same("a", "b"))

    def test_unrolled_copies_are_one_row(self):
        old, new = (Build(function(f"for (int i = 0; i < {count}; i++)",
                                   "    if (other & 4) sink = 2; // @a"))
                    for count in ("b", 2))
        self.assertEqual(pairs(old, new), [("a", "a a2")])

    def test_static_functions_of_one_name_keep_their_own_rows(self):
        left, right = STATIC.format("left", ""), STATIC.format("right", "")
        old, new = (Build(text + function(), left, right) for text in ("", INSERTED))
        self.assertEqual(pairs(old, new, by="function"), [("", "inserted")] + same("left", "right"))


class Rebuilds(unittest.TestCase):
    def check(self, old, new, label, matched_by, added=(), **misses):
        """The one regression is found, whichever sides are saved."""
        before, after = old.capture(**misses), new.capture(**{**misses, label: 200})
        wanted = {new.sites[label]: "regressed"}
        report = diff(before, after)
        self.assertEqual(changes(report), {**wanted, **{new.sites[x]: "added" for x in added}})
        row = report["rows"][0]
        self.assertEqual((row["matched_by"], row["old"]["branches"], row["new"]["misses"]),
                         (matched_by, 1000, 200))
        for pair in ((saved(before), after), (before, saved(after)), (saved(before), saved(after))):
            self.assertEqual(changes(diff(*pair)), changes(report))

    def test_code_inserted_ahead_under_another_version(self):
        for old, new in (("app", "app"), ("libapp.so.1.2", "libapp.so.1.10"), ("app-1", "app-v2"),
                         ("app-1.9", "app-2.0rc1")):
            self.check(Build(SOURCE, name=old), Build(INSERTED + SOURCE, name=new), "second",
                       "source", ["inserted"], first=400)

    def test_binaries_of_other_names_are_not_paired(self):
        report = diff(app().capture(), Build(INSERTED + SOURCE, name="other").capture(first=300))
        self.assertEqual((changes(report), codes(report)), ({}, {"unpaired-binaries"}))

    def test_binaries_of_other_names_give_no_measure_of_work(self):
        """The new build misses twice as often, among four times as many branches."""
        other = Build(SOURCE + "int more;\n", name="other")
        sides = app().capture(), other.capture(samples=4000, **dict.fromkeys(other.sites, 25))
        report = diff(*sides, "--fail-on-regression", status=2)
        self.assertEqual((report["verdict"], report["work"]["basis"]), (None, None))
        report = diff(*sides, "--fail-on-regression", "--work", "same", status=1)
        self.assertEqual(report["totals"]["growth"], 1)

    def test_a_shared_loader_gives_no_measure_of_other_programs_work(self):
        def run(program, samples):
            script = f"{START}comm pid=7 name=app exec\n"
            for start, path, count in ((0x400000, program, samples),
                                       (0x800000, f"/absent/ld.so build-id={'5a' * 20}", 200)):
                script += f"mmap pid=7 start={start} size=0x1000 path={path}\n"
                script += "".join(f"spe op=branch bits=cond pc={start + 4 * branch} context=7 ts=9 "
                                  f"repeat={count}\n" for branch in range(8))
            return compile_script(script + "trace cpu=0\n")

        self.assertEqual(diff(run("/absent/app", 900), run("/absent/app", 900))["work"]["basis"],
                         "inferred")
        self.assertIsNone(diff(run("/absent/app", 900), run("/absent/other", 300))["work"]["basis"])

    def test_inlined_copies_stay_apart(self):
        self.check(app(), Build("\n\n" + SOURCE), "clamp2", "source", clamp=400)

    def test_lines_inserted_in_the_function(self):
        self.check(app(), Build(SOURCE.replace("    if (a & 4)", "\n\n    if (a & 4)")), "first",
                   "source", second=400)

    def test_another_flag_and_another_name_for_the_source(self):
        self.check(Build(SOURCE, flags=["-O0"], stem="other"), app(), "second", "source", first=400)

    def test_without_lines(self):
        for old in (app(), Build(SOURCE, strip="-g")):
            self.check(old, Build(INSERTED + SOURCE, strip="-g"), "second", "control-flow",
                       ["inserted"], first=400)

    def test_without_lines_what_cannot_be_aligned_is_compared_as_a_function(self):
        old = Build(function("if (a == 11) sink = 1; // @x", "if (b == 12) sink = 2; // @y"),
                    strip="-g")
        new = Build(function("if (a * b > 3) sink = 8; // @x", "if (a + b < 0) sink = 9; // @y"),
                    strip="-g")
        report = diff(old.capture(), new.capture())
        self.assertEqual(pick(report["rows"], "symbol", "address", "matched_by"),
                         [("_start", None, "function")])
        warning, = [each for each in report["health"]["new"]["warnings"]
                    if each["code"] == "coarse-match"]
        self.assertIn("_start", warning["message"])

    def test_static_functions_of_one_name(self):
        left, right = STATIC.format("left", ""), STATIC.format("right", "")
        self.check(Build(SOURCE, left, right), Build("\n" + SOURCE, left, "\n" + right), "right",
                   "source", left=400)
        longer = STATIC.format("right", " if (sink) sink = 6;")
        self.check(Build(SOURCE, left, longer, strip="-g"),
                   Build(INSERTED + SOURCE, longer, left, strip="-g"), "right", "control-flow",
                   ["inserted"], left=400)

    def test_twins_without_lines_are_not_paired_by_guess(self):
        left, right = STATIC.format("left", ""), STATIC.format("right", "")
        report = diff(Build(SOURCE, left, right, strip="-g").capture(),
                      Build(INSERTED + SOURCE, right, left, strip="-g").capture())
        self.assertEqual([row["matched_by"] for row in report["rows"] if row["symbol"] == "helper"],
                         ["function"])

    def test_only_code_that_a_binary_lacks_is_removed(self):
        old, new = Build(INSERTED + SOURCE).capture(), app().capture(second=None, start=None)
        for by in ("branch", "function"):
            rows = diff(old, new, by=by)["rows"]
            self.assertEqual([row["symbol"] for row in rows if row["verdict"] == "removed"],
                             ["inserted"])

    def test_a_stripped_or_missing_side_is_compared_as_a_binary(self):
        gone = Build(INSERTED + SOURCE)
        captures = [gone.capture(), Build(INSERTED + SOURCE, strip="-s").capture()]
        gone.path.unlink()
        for old in captures + [saved(each) for each in captures]:
            for by in ("branch", "function"):
                report = diff(old, app().capture(first=400), "--work=same", by=by)
                self.assertEqual(pick(report["rows"], "symbol", "verdict"), [(None, "regressed")])
                self.assertIn("coarse-match", codes(report))

    def test_one_build_matches_though_a_side_lacks_the_file(self):
        counts = {address: (1000, 200 if label == "first" else 50)
                  for label, address in app().sites.items()}
        elsewhere = capture("/missing/other", counts, identifier=app().build_id)
        for old in (app().capture(), saved(app().capture())):
            report = diff(old, saved(elsewhere))
            self.assertEqual(changes(report), {app().sites["first"]: "regressed"})
            self.assertEqual(len(report["rows"]), len(counts))

    def test_each_side_has_its_symfs(self):
        new, roots, captures = Build(INSERTED + SOURCE), [scratch(), scratch()], []
        for build, root, misses in zip((app(), new), roots, (50, 200)):
            (root / "opt").mkdir(parents=True)
            shutil.copy(build.path, root / "opt/app")
            captures.append(capture("/opt/app", {build.sites["first"]: (1000, misses)},
                                    identifier=build.build_id))
        report = diff(*captures, "--old-symfs", roots[0], "--new-symfs", roots[1])
        self.assertEqual(changes(report), {new.sites["first"]: "regressed"})


class Stored(unittest.TestCase):
    def test_identities_are_those_of_the_stored_baseline(self):
        path = cross_compile("-no-pie", "-Wl,--build-id=0x" + "5a" * 20, "-Wl,-Ttext=0x401000",
                             PROGRAMS / "fork.S")
        stored = json.loads(BASELINE.read_text())["rows"]
        run = capture(path, {row["address"]: (row["branches"], row["misses"]) for row in stored})
        names = "address", "symbol", "line", "identity"
        self.assertEqual(pick(json.loads(saved(run).read_text())["rows"], *names),
                         pick(stored, *names))

    def test_the_stored_baseline_matches_a_relinked_program(self):
        path = cross_compile("-no-pie", PROGRAMS / "sort.c", PROGRAMS / "fork.S")
        path = path.rename(path.with_name("fork"))
        decision = re.search(r"(\w+) t decision", execute([CROSS + "nm", path]).stdout)[1]
        report = diff(BASELINE, capture(path, {"0x" + decision: (1000, 600)}))
        self.assertEqual(pick(report["rows"][:1], "symbol", "matched_by", "verdict"),
                         [("inner", "source", "regressed")])

    def test_a_report_with_outlines_of_another_version_is_matched_by_its_identities(self):
        new, path = Build(INSERTED + SOURCE), saved(app().capture())
        report = json.loads(path.read_text())
        report["outlines"][0]["version"] += 1
        path.write_text(json.dumps(report))
        self.assertEqual(changes(diff(path, new.capture(first=200))),
                         {new.sites["first"]: "regressed"})

    def test_damaged_outlines_are_refused(self):
        run = app().capture()
        path = saved(run)
        report = json.loads(path.read_text())
        good = report["outlines"][0]
        for damage in ({"data": good["data"][:-9]}, {"data": good["data"] + "A"}, {"data": "?"},
                       {"strings": []}, {"strings": [1]}):
            path.write_text(json.dumps({**report, "outlines": [{**good, **damage}]}))
            self.assertIn("outline 1", armtrace("diff", path, run, status=2).stderr)


if __name__ == "__main__":
    main()
