"""`diff` across rebuilds of Lua, judged by the simulator's true counts. Every run does one job."""

import collections
import functools
import itertools
import math
import unittest

import lua_builds
import truth
from common import CROSS, execute, main
from lua_builds import BUILDS, CULPRIT, CULPRIT_FILE, PASSES, WORK

PAIRS = list(itertools.combinations(BUILDS, 2))

# The old capture, the new one, and the true ratio of their work.
LENGTHS = {"equal": ("perf.data", "perf.data", 1), "new longer": ("perf.data", "long.data", 3),
           "old longer": ("long.data", "perf.data", 1 / 3)}

NOISE = 3.5  # standard deviations


def setUpModule():
    lua_builds.prepare()


def source_name(symbol):
    """Without what a compiler adds to its copies, such as .part.0 and .lto_priv.1."""
    return (symbol or "").split(".")[0]


class Build:
    """The true misses of one pass, by the function in which each branch was written."""

    def __init__(self, name):
        folder = WORK / name
        branches = truth.true_counts(folder)
        self.frames = dict(zip((each.address for each in branches), truth.frames(folder, branches)))
        self.misses, self.holds = collections.Counter(), collections.defaultdict(set)
        for branch in branches:
            names = [source_name(frame["FunctionName"]) for frame in self.frames[branch.address]]
            self.misses[names[0]] += branch.misses
            self.holds[names[-1]].add(names[0])
        aliases = collections.defaultdict(set)
        for line in execute([CROSS + "nm", "--defined-only", folder / "app"]).stdout.splitlines():
            aliases[line.split()[0]].add(source_name(line.split()[-1]))
        for names in aliases.values():
            self.holds.update(dict.fromkeys(names, set().union(*(self.holds[n] for n in names))))
        self.total = sum(self.misses.values())


build = functools.lru_cache(maxsize=None)(Build)


@functools.lru_cache(maxsize=None)
def rebuilds():
    """The names of two builds, their lengths, and the report by function."""
    return [(old, new, length,
             truth.compare(WORK / old / before, WORK / new / after, "function")[1])
            for old, new in PAIRS for length, (before, after, _) in LENGTHS.items()]


def explained(old, new, row, sign):
    """What the code in a function truly gained in a pass, or with a negative sign lost.

    Each function that is inlined into it counts wherever it ran, so code that moved adds nothing.
    """
    name = source_name(row["symbol"])
    return sum(max(sign * (new.misses[each] - old.misses[each]), 0)
               for each in {name} | old.holds[name] | new.holds[name])


class Rebuilds(unittest.TestCase):
    def test_every_build_gives_the_same_output(self):
        outputs = {(WORK / f"{name}{kind}/output").read_text()
                   for name in BUILDS for kind in ("", "-toss")}
        self.assertEqual(len(outputs), 1)

    def test_the_work_is_inferred_within_three_percent(self):
        for old, new, length, report in rebuilds():
            with self.subTest(old=old, new=new, length=length):
                self.assertEqual(report["work"]["basis"], "inferred")
                error = report["work"]["ratio"] / LENGTHS[length][2] - 1
                print(f"{old} to {new}, {length}: work is off by {error:+.2%}")
                self.assertLess(abs(error), 0.03)

    def test_the_interval_holds_the_true_growth(self):
        """
        Right 95% intervals would leave out the truth in three or more of 18 independent pairs one
        time in 17. So two may, but neither by over half its reach, and none may be too wide to use.
        """
        outside = []
        for old, new, length, report in rebuilds():
            growth = build(new).total / build(old).total - 1
            low, high = report["totals"]["growth_low"], report["totals"]["growth_high"]
            with self.subTest(old=old, new=new, length=length):
                print(f"{old} to {new}, {length}: growth {growth:+.2%}, "
                      f"interval {low:+.2%} to {high:+.2%}, {report['verdict']}")
                outside += [(old, new, length)] * (not low <= growth <= high)
                self.assertLess(abs(growth - (low + high) / 2), 0.75 * (high - low))
                self.assertLess(high - low, 0.1)
        self.assertLessEqual(len(outside), 2, outside)

    def test_the_gate_trips_only_if_enough_code_truly_got_worse(self):
        for old, new, length, report in rebuilds():
            worse = sum((build(new).misses - build(old).misses).values()) / build(old).total
            print(f"{old} to {new}, {length}: {report['verdict']}; "
                  f"the functions that got worse add {worse:.1%}")
            with self.subTest(old=old, new=new, length=length):
                self.assertNotIn(report["verdict"], (None, "too-few"))
                self.assertTrue(report["verdict"] != "regressed" or worse >= 0.05)

    def test_no_function_is_flagged_for_code_that_only_moved(self):
        """
        A rebuild does change some functions' misses. A flag stands if the truth lies within the
        row's sampling noise. The rows were picked from thousands, so a few small ones may not.
        """
        flagged, unexplained = 0, []
        for old, new, length, report in rebuilds():
            scale = truth.INTERVAL / PASSES / (3 if length == "new longer" else 1)
            for row in filter(truth.is_flagged, report["rows"]):
                flagged += 1
                before, after = (row[side]["misses"] if row[side] else 0 for side in ("old", "new"))
                noise = math.sqrt(after + before * LENGTHS[length][2] ** 2) * scale
                claimed = abs(row["extra_misses"]) * scale
                true = explained(build(old), build(new), row, math.copysign(1, row["extra_misses"]))
                if claimed - NOISE * noise > true:
                    unexplained.append(f"{old} to {new}, {length}: {row['symbol']} "
                                       f"{row['verdict']} by {claimed:.0f}, not {true}")
                    self.assertLess(claimed, 0.005 * build(old).total, unexplained[-1])
        print(f"{flagged} flagged, {len(unexplained)} of them unexplained", *unexplained, sep="\n")
        self.assertLessEqual(len(unexplained), 0.01 * flagged, unexplained)


class PlantedToss(unittest.TestCase):
    def check(self, old):
        for name in BUILDS:
            folder = WORK / f"{name}-toss"
            lines = (folder / CULPRIT_FILE).read_text().splitlines()
            line = lines.index(lua_builds.TOSS.splitlines()[-1]) + 1
            copies = {address: source_name(frames[-1]["FunctionName"])
                      for address, frames in build(folder.name).frames.items()
                      if (frames[0]["FunctionName"], frames[0]["Line"]) == (CULPRIT, line)}
            for by in "branch", "function":
                with self.subTest(new=folder.name, by=by):
                    status, report = truth.compare(old, folder / "perf.data", by)
                    first = report["rows"][0]
                    print(f"{old.suffix} to {folder.name}: {report['verdict']}; the first {by} is",
                          *(first.get(key) for key in ("symbol", "line", "verdict")))
                    self.assertEqual((report["verdict"], status), ("regressed", 1))
                    self.assertIn(first["verdict"], ("regressed", "added"))
                    if by == "branch":
                        self.assertTrue(first["address"] in copies or first["line"] == line, first)
                    else:
                        self.assertIn(source_name(first["symbol"]), {CULPRIT, *copies.values()})

    def test_it_ranks_first_from_captures(self):
        self.check(WORK / "O2/perf.data")

    def test_it_ranks_first_from_a_baseline(self):
        self.check(truth.save_baseline(WORK / "O2/perf.data"))


if __name__ == "__main__":
    main()
