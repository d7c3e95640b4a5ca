"""Which rows of a line table show that a line ran. full/lcov_test.py compares with gcov."""

import re
import unittest

from common import CROSS, PROGRAMS, armtrace, cross_compile, execute, main
from etm_bytes import SYNC, E, N, block, capture, trace_on


def line_counts(atoms):
    path = cross_compile("-static", PROGRAMS / "statements.S")
    start = int(re.search(r"(\w+) T _start", execute([CROSS + "nm", path]).stdout)[1], 16)
    script = f'mmap pid=7 start=0x400000 size=0x1000 path="{path}"\n'
    trace = capture(script + block(SYNC + trace_on(start) + atoms))
    text = armtrace("export", trace, "--to", "lcov").stdout
    return {int(line): int(count) for line, count in re.findall(r"^DA:(\d+),(\d+)", text, re.M)}


class Statements(unittest.TestCase):
    def test_what_was_hoisted_covers_nothing(self):
        self.assertEqual(line_counts(2 * (E + E)), {10: 2, 13: 0, 14: 2, 16: 2, 17: 2})

    def test_a_line_counts_only_the_runs_that_passed_its_guard(self):
        counts = line_counts(E + E + N + E)
        self.assertEqual((counts[11], counts[12], counts[14]), (1, 1, 2))


if __name__ == "__main__":
    main()
