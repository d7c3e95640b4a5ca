"""What can be told of the printed `perf record` lines without running them, as test/guest does."""

import re
import unittest

from common import main
from record_lines import record_lines

# These read kernel memory, lock more memory than a user may, or watch other users' programs.
PRIVILEGED = re.compile(r" --kcore| -m[ ,]|pa_enable=1|pct_enable=1| -a\b|/k\b")


class Lines(unittest.TestCase):
    def test_sudo_is_on_the_lines_that_need_it_and_no_others(self):
        self.assertGreater(len(record_lines()), 20)
        for line in record_lines():
            with self.subTest(line):
                self.assertEqual(line.startswith("sudo "), bool(PRIVILEGED.search(line)))

    def test_spe_has_a_period_and_jitter(self):
        lines = [line for line in record_lines() if "arm_spe" in line]
        self.assertGreater(len(lines), 5)
        for line in lines:
            with self.subTest(line):
                self.assertRegex(line, r"jitter=1\S* -c \d+")

    def test_coresight_traces_the_kernel_only_with_its_code(self):
        lines = [line for line in record_lines() if "cs_etm" in line]
        self.assertGreater(len(lines), 3)
        for line in lines:
            with self.subTest(line):
                self.assertRegex(line, r"cs_etm/[^/]*/u|--kcore")


if __name__ == "__main__":
    main()
