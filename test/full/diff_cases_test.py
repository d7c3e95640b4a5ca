"""`diff` on pairs of programs whose right verdict is known. diff_cases/README.md has their form."""

import collections
import re
import shutil
import sys
import unittest
from pathlib import Path

import truth
from common import ARMTRACE, SCRATCH, armtrace, execute, main, shared

CASES = Path(__file__).absolute().with_name("diff_cases")
WORK = truth.workspace("ARMTRACE_KEEP_CASES", SCRATCH)

# Sampled misses on the old side. Showing that nothing changed takes more than finding a change.
MISSES = {"unchanged": 14000, "regressed": 2500, "improved": 2500}


class Case:
    def __init__(self, path):
        head, *self.files = re.split(r"^@@ ", path.read_text(), flags=re.MULTILINE)
        self.keys = dict(re.findall(r"^([a-z-]+): (.*)$", head, re.MULTILINE))
        self.verdict, self.culprit = self.keys["verdict"], self.keys.get("culprit")
        self.old, self.new = (WORK / "own" / path.stem / side for side in ("old", "new"))
        made_from = self.old.with_name(path.name)
        if not made_from.exists() or made_from.read_text() != path.read_text():
            self.record()
            shutil.copyfile(path, made_from)

    def build(self, folder):
        side, names = folder.name, []
        shutil.rmtree(folder, ignore_errors=True)
        for file in self.files:
            title, *lines = file.splitlines()
            names.append(title.split(" -> ")[0 if side == "old" else -1])
            source, left_out = folder / names[-1], "+" if side == "old" else "-"
            source.parent.mkdir(parents=True, exist_ok=True)
            source.write_text("".join(f"{line[1:]}\n" for line in lines if line[:1] != left_out))
        compiler = truth.GXX if names[0].endswith(".cpp") else truth.GCC
        if self.keys.get(f"{side}-compiler") == "clang":
            compiler = truth.CLANG
        truth.compile_in(folder, compiler, "-include", CASES / "case.h",
                         *self.keys.get(side, "").split(), *names, "-o", "app")

    def record(self):
        self.build(self.old)
        self.build(self.new)
        with truth.logged_run(self.old):
            passes = truth.passes_for(self.old, MISSES[self.verdict])
            truth.simulate(self.old, "perf.data", passes, seed=1)
        with truth.logged_run(self.new):
            truth.simulate(self.new, "perf.data", passes, seed=2)
            truth.simulate(self.new, "long.data", 3 * passes, seed=3)

    def true_growth(self):
        return truth.true_misses(self.new) / truth.true_misses(self.old) - 1

    def true_growth_of_culprit(self):
        """What the functions that `culprit` names gained, as a share of all the old misses."""
        misses = collections.Counter()
        for folder in self.old, self.new:
            branches = [branch for branch in truth.true_counts(folder) if branch.misses]
            for branch, frames in zip(branches, truth.frames(folder, branches)):
                if self.is_culprit(frames[-1]["FunctionName"], frames[-1]["FileName"]):
                    misses[folder] += branch.misses
        return (misses[self.new] - misses[self.old]) / truth.true_misses(self.old)

    def is_culprit(self, symbol, file):
        return (re.match(self.culprit, symbol or "")
                and (file is None or file.endswith(self.keys.get("culprit-file", ""))))

    def faults(self, old, new):
        """How the three reports of a pair differ from the truth."""
        status = int(self.verdict == "regressed")
        text = armtrace("diff", old, new, "--fail-on-regression", status=None)
        if not text.stdout.lower().startswith(self.verdict):
            yield f"says {text.stdout.split(':')[0][:20]}"
        if text.returncode != status:
            yield f"exit {text.returncode}"
        for by in "branch", "function":
            found, report = truth.compare(old, new, by)
            if (report.get("verdict"), found) != (self.verdict, status):
                yield f"by {by}, JSON {report.get('verdict')} and exit {found}"
            first = report["rows"][0]
            if self.culprit and not self.is_culprit(first["symbol"], first.get("file")):
                yield f"the first {by} is {first['symbol']}"
            if self.verdict == "unchanged" and "rows" not in self.keys:
                yield from (f"the {by} {row['symbol']} is {row['verdict']}"
                            for row in report["rows"]
                            if truth.is_flagged(row) and is_large(row, report["totals"]))


def is_large(row, totals):
    """Moving code changes which branches share a counter, so small rows do change for real."""
    return any(row[side] and row[side]["misses"] >= 0.03 * totals[side]["misses"]
               for side in ("old", "new"))


class Own(unittest.TestCase):
    def check_premise(self, case):
        """The simulator's counts must bear the case out, or it tests nothing."""
        growth = case.true_growth()
        message = f"the case is at fault: its true growth is {growth:+.1%}"
        if case.verdict == "unchanged":
            self.assertLess(abs(growth), 0.015, message)
        elif case.verdict == "improved":
            self.assertLess(growth, -0.15, message)
        else:
            self.assertTrue(growth > 0.15 or "total" in case.keys, message)
            self.assertGreater(case.true_growth_of_culprit(), 0.15, message)

    def check(self, path):
        case = Case(path)
        self.check_premise(case)
        old, new = case.old / "perf.data", case.new / "perf.data"
        ways = {"captures": (old, new), "baseline": (truth.save_baseline(old), new),
                "longer": (old, case.new / "long.data")}
        found = [f"{way}: {', '.join(faults)}" for way, pair in ways.items()
                 if (faults := list(dict.fromkeys(case.faults(*pair))))]
        print(f"{path.stem} ({case.verdict}, {case.true_growth():+.1%}):",
              "; ".join(found) or "right", flush=True)
        if WORK.is_relative_to(SCRATCH):
            shutil.rmtree(case.old.parent)
        self.assertFalse(found)


for each in sorted(CASES.glob("*.case")):
    setattr(Own, f"test_{each.stem.replace('-', '_')}", lambda self, path=each: self.check(path))


class Shared(unittest.TestCase):
    def test_the_shared_cases_are_right(self):
        shared("cases/diff")
        for name in truth.GCC[0], truth.CLANG[0], "qemu-aarch64":
            truth.tool(name)
        result = execute([sys.executable, shared("tools/diff-cases"), WORK / "shared", "--armtrace",
                          ARMTRACE, "--simulate", truth.SIMULATOR], status=None, timeout=900)
        print(result.stdout, end="", flush=True)
        self.assertEqual(result.returncode, 0, result.stderr)


if __name__ == "__main__":
    main()
