"""Reads tables of counts as JSON, and writes what SciPy makes of each."""

import json
import sys

from scipy import stats


def answer(old_misses, old_branches, new_misses, new_branches):
    a, b = old_misses / old_branches, new_misses / new_branches
    old = stats.binomtest(old_misses, old_branches, a).proportion_ci(method="wilson")
    new = stats.binomtest(new_misses, new_branches, b).proportion_ci(method="wilson")
    table = [[old_misses, old_branches - old_misses], [new_misses, new_branches - new_misses]]
    return {"change_low": b - a - ((b - new.low) ** 2 + (old.high - a) ** 2) ** 0.5,
            "change_high": b - a + ((new.high - b) ** 2 + (a - old.low) ** 2) ** 0.5,
            "p_value": stats.fisher_exact(table)[1]}


def is_testable(old_misses, old_branches, new_misses, new_branches):
    smaller = min(old_branches, new_branches) / (old_branches + new_branches)
    return smaller ** (old_misses + new_misses) <= 0.02


tables = json.load(sys.stdin)
answers = [answer(*counts) | {"q_value": 1} for counts in tables]
# SciPy has no weighted form of Benjamini and Hochberg's rule, so this follows the manual.
tested = [(each, counts[1] + counts[3]) for each, counts in zip(answers, tables)
          if is_testable(*counts)]
samples = sum(count for _, count in tested)
scaled = [each["p_value"] / (0.85 * count / samples + 0.15 / len(tested)) for each, count in tested]
adjusted = scaled / stats.rankdata(scaled, "max")
for (each, _), own in zip(tested, scaled):
    least = min(q for other, q in zip(scaled, adjusted) if other >= own)
    each["q_value"] = max(min(least, 1), each["p_value"])
json.dump(answers, sys.stdout)
