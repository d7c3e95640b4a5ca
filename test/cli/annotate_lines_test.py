"""`annotate` on a long interpreter: hot regions, inlined code, targets and the sums of lines."""

import functools
import re
import unittest

from annotate_test import annotate, page, tables
from common import PROGRAMS, armtrace, main, pick, stats
from pages import TEXT, capture, link

SOURCE = PROGRAMS / "dispatch.c"
LINES = {found[1]: number for number, text in enumerate(SOURCE.read_text().splitlines(), 1)
         if (found := re.search(r"/\* (\w+) \*/", text))}


@functools.lru_cache(maxsize=None)
def binary():
    return link(SOURCE, "-O1")


@functools.lru_cache(maxsize=None)
def code():
    return annotate(capture(binary(), [f"op=other pc={TEXT}"]))["rows"]


def at_line(name, **wanted):
    return [row["address"] for row in code() if row["line"] == LINES[name]
            and all(row[key] == value for key, value in wanted.items())]


@functools.lru_cache(maxsize=None)
def sampled():
    """The cold line's branches are too many to list, and those that miss most are listed first."""
    jump = next(row["address"] for row in code() if row["kind"] == "indirect-jump")
    records = [f"op=other pc={at_line('inlined')[0]} latency=7 repeat=500"]
    for target, count in ((at_line("inlined")[0], 40), (at_line("inlined")[1], 20),
                          (at_line("shift")[0], 30), (0x7000, 10)):
        records.append(f"op=branch bits=indirect pc={jump} target={target} repeat={count}")
    for index, address in enumerate(at_line("cold", kind="conditional")):
        records.append(f"op=branch bits=cond pc={address} repeat=2")
        if index < 20:
            records.append(f"op=branch bits=cond pc={address} events=retired,mispred")
    return capture(binary(), records)


def addresses(text):
    return re.findall(r"(?m)^[^>]*? (0x\w+)   ", text)


class Interpreter(unittest.TestCase):
    def test_every_instruction_has_its_samples_and_latency(self):
        rows = annotate(sampled())["rows"]
        sums = stats(sampled(), "--view", "operations", "--by", "instruction")["rows"]
        self.assertEqual(
            {row["address"]: (row["operations"], row["operation_latency_total"])
             for row in rows if row["operations"]},
            {row["address"]: (row["operations"], row["latency_total"]) for row in sums})
        self.assertRegex(armtrace("annotate", sampled()).stdout,
                         rf"\n +500 +7 +{at_line('inlined')[0]} ")

    def test_text_has_the_hot_regions_unless_asked_for_all(self):
        everything = pick(annotate(sampled())["rows"], "address")
        self.assertGreater(len(everything), 800)
        whole = armtrace("annotate", sampled(), "--all").stdout
        self.assertEqual(addresses(whole), everything)
        self.assertNotIn("left out", whole)
        text = armtrace("annotate", sampled()).stdout
        shown = addresses(text)
        self.assertLessEqual(len(shown), 200)
        self.assertLessEqual({at_line("inlined")[0], *at_line("cold", kind="conditional")[:20]},
                             set(shown))
        gaps = re.findall(r"\(([\d,]+) instructions? left out\)", text)
        self.assertEqual(len(shown) + sum(int(gap.replace(",", "")) for gap in gaps),
                         len(everything))
        self.assertIn("and 100% of its misses; --all", text)

    def test_inlined_code_is_under_the_line_that_called_it(self):
        self.assertRegex(armtrace("annotate", sampled()).stdout,
                         rf"dispatch.c:{LINES['add']}  stir\(7\).*\n"
                         rf" +dispatch.c:{LINES['inlined']}    total = total \* 31.*\n"
                         rf".* {at_line('inlined')[0]}      \S")
        self.assertEqual({row["outer_line"] for row in code() if row["line"] == LINES["inlined"]},
                         {LINES["add"]})

    def test_a_dispatch_jump_lists_its_targets_by_line(self):
        [jump] = [row for row in annotate(sampled())["rows"] if row["target_lines"]]
        self.assertEqual(pick(jump["target_lines"], "line", "count", "share"),
                         [(LINES["add"], 60, 0.6), (LINES["shift"], 30, 0.3)])
        self.assertRegex(armtrace("annotate", sampled()).stdout,
                         rf"-> 60.0% dispatch.c:{LINES['add']}  stir.*\n"
                         rf" +-> 30.0% dispatch.c:{LINES['shift']}  total.*\n +-> 10.0% elsewhere")

    def test_a_line_is_summed_before_the_listing_is_cut(self):
        [expected] = [row for row in stats(sampled(), "--by", "line")["rows"]
                      if row["line"] == LINES["cold"]]
        names = "branches", "misses", "miss_rate", "miss_rate_low", "miss_rate_high"
        # A branch that has a row in the page's table is never cut.
        for command in ["stats", "--top", "5"], ["annotate"]:
            [function] = tables(page(*command, sampled()), "code")
            listed = sum(row.get("branches", 0) for row in function["rows"])
            self.assertGreater(function["left_out_branches"], 0)
            self.assertEqual(listed + function["left_out_branches"], expected["branches"] + 100)
            found = [row for row in function["lines"] if row["line"] == LINES["cold"]]
            self.assertEqual(pick(found, *names), pick([expected], *names))
        self.assertEqual(pick(function["calling_lines"], "line", "operations"),
                         [(LINES["add"], 500)])


if __name__ == "__main__":
    main()
