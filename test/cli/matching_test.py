"""`diff` pairs the same code in two builds, and never pairs by guess."""

import functools
import json
import re
import shutil
import unittest
from pathlib import Path

from common import CROSS, PROGRAMS, cross_compile, execute, main, pick, scratch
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
            found = changes(diff(*pair))
            self.assertEqual({key: found[key] for key in found if found[key] != "added"}, wanted)

    def test_code_inserted_ahead_under_another_version(self):
        for old, new in (("app", "app"), ("libapp.so.1.2", "libapp.so.1.10"), ("app-1", "app-v2"),
                         ("app-1.9", "app-2.0rc1")):
            self.check(Build(SOURCE, name=old), Build(INSERTED + SOURCE, name=new), "second",
                       "source", ["inserted"], first=400)

    def test_binaries_of_other_names_are_not_paired(self):
        report = diff(app().capture(), Build(INSERTED + SOURCE, name="other").capture(first=300))
        self.assertEqual((changes(report), codes(report)), ({}, {"unpaired-binaries"}))

    def test_inlined_copies_stay_apart(self):
        self.check(app(), Build("\n\n" + SOURCE), "clamp2", "source", clamp=400)

    def test_lines_inserted_in_the_function(self):
        self.check(app(), Build(SOURCE.replace("    if (a & 4)", "\n\n    if (a & 4)")), "first",
                   "control-flow", second=400)

    def test_another_flag_and_another_name_for_the_source(self):
        self.check(Build(SOURCE, flags=["-O0"], stem="other"), app(), "second", "source", first=400)

    def test_without_lines(self):
        for old in (app(), Build(SOURCE, strip="-g")):
            self.check(old, Build(INSERTED + SOURCE, strip="-g"), "second", "control-flow",
                       ["inserted"], first=400)

    def test_without_lines_changed_flow_is_compared_as_a_function(self):
        report = diff(app().capture(), Build(SOURCE, flags=["-O0"], strip="-g").capture(first=400))
        self.assertEqual(changes(report, "symbol"), {"scan": "regressed"})
        self.assertEqual(pick(report["rows"][:1], "address", "matched_by"), [(None, "function")])
        self.assertIn("coarse-match", codes(report))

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
            self.assertEqual(changes(diff(old, new, by=by), "symbol"), {"inserted": "removed"})

    def test_a_stripped_or_missing_side_is_compared_as_a_binary(self):
        gone = Build(INSERTED + SOURCE)
        captures = [gone.capture(), Build(INSERTED + SOURCE, strip="-s").capture()]
        gone.path.unlink()
        for old in captures + [saved(each) for each in captures]:
            for by in ("branch", "function"):
                report = diff(old, app().capture(first=400), by=by)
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


if __name__ == "__main__":
    main()
