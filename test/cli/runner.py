"""Runs a file's tests, and ends with the lines that test/tools/harness/summary.py adds up."""

import re
import sys
import unittest

SKIPPED = 77


def names_in(suite):
    if isinstance(suite, unittest.TestCase):
        return [suite.id()]
    return [name for each in suite for name in names_in(each)]


def affected(test, names):
    """The tests that an outcome belongs to. That of a fixture belongs to all who share it."""
    name = getattr(test, "test_case", test).id()
    if fixture := re.fullmatch(r"\w+ \((.*)\)", name):
        return [each for each in names if each.startswith(fixture[1] + ".")]
    return [name]


class Runner(unittest.TextTestRunner):
    def run(self, test):
        """A test passes only if all of it ran: one skipped subtest makes it a skipped test."""
        names = names_in(test)
        result = super().run(test)
        broken = [each for each, _ in result.failures + result.errors] + result.unexpectedSuccesses
        failed = {name for each in broken for name in affected(each, names)}
        skipped = {name: reason for each, reason in reversed(result.skipped)
                   for name in affected(each, names) if name not in failed}
        passed = set(names) - failed - set(skipped)
        for name, reason in sorted(skipped.items()):
            print(f"skipped {name.removeprefix('__main__.')}: {reason}")
        print(f"{len(passed)} passed, {len(failed)} failed, {len(skipped)} skipped")
        if failed or not names:
            sys.exit(1)
        sys.exit(0 if passed else SKIPPED)


def main():
    unittest.main(testRunner=Runner)
