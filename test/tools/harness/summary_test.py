"""Passes, failures and skips are counted as what they are, in both kinds of suite."""

import os
import shlex
import subprocess
import sys
import tempfile
import textwrap
import unittest
from pathlib import Path

from runner import main

SUMMARY = Path(__file__).absolute().with_name("summary.py")
SPECIMEN = [*shlex.split(os.environ["ARMTRACE_EMULATOR"]), os.environ["SPECIMEN"]]
ENVIRONMENT = {name: value for name, value in os.environ.items()
               if name not in ("ARMTRACE_REQUIRE_SHARED", "CK_RUN_CASE")}


class Summary(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)

    def python(self, body):
        path = self.folder / "suite.py"
        path.write_text("import unittest, runner\nclass Suite(unittest.TestCase):\n"
                        + textwrap.indent(textwrap.dedent(body), "    ") + "\nrunner.main()\n")
        return [sys.executable, path]

    def expect(self, command, status, totals, **environment):
        """Runs the command as ctest's only suite, and returns all that was printed."""
        words = " ".join(f"[[{word}]]" for word in command)
        (self.folder / "CTestTestfile.cmake").write_text(
            f"add_test(suite {words})\n"
            "set_tests_properties(suite PROPERTIES SKIP_RETURN_CODE 77)\n")
        result = subprocess.run([sys.executable, SUMMARY, "--output-on-failure"], cwd=self.folder,
                                text=True, capture_output=True, env={**ENVIRONMENT, **environment})
        self.assertEqual(result.stdout.splitlines()[-1], totals, result.stdout)
        self.assertEqual(result.returncode != 0, status != 0)
        return result.stdout

    def test_check_tests_of_each_outcome(self):
        output = self.expect(SPECIMEN, 1, "1 passed, 1 failed, 1 skipped")
        self.assertRegex(output, r"specimen\.c:\d+: fails: as planned")
        self.assertRegex(output, r" 1  .*/no-such-capture is missing \(suite\)")

    def test_a_check_suite_that_only_skips(self):
        output = self.expect(SPECIMEN, 0, "0 passed, 0 failed, 1 skipped", CK_RUN_CASE="skips")
        self.assertIn("***Skipped", output)

    def test_a_required_capture_is_a_failure(self):
        self.expect(SPECIMEN, 1, "1 passed, 2 failed, 0 skipped", ARMTRACE_REQUIRE_SHARED="1")

    def test_skipped_subtests_are_no_pass(self):
        output = self.expect(self.python("""
            def test_parts(self):
                for part in range(3):
                    with self.subTest(part):
                        self.skipTest("no parts")"""), 0, "0 passed, 0 failed, 1 skipped")
        self.assertIn("***Skipped", output)
        self.assertIn(" 1  no parts (suite)", output)

    def test_a_skipped_fixture_skips_each_of_its_tests(self):
        self.expect(self.python("""
            @classmethod
            def setUpClass(cls):
                raise unittest.SkipTest("no fixture")
            def test_one(self): pass
            def test_two(self): pass"""), 0, "0 passed, 0 failed, 2 skipped")

    def test_a_failed_subtest_outweighs_a_skipped_one(self):
        self.expect(self.python("""
            def test_whole(self): pass
            def test_parts(self):
                for outcome in self.skipTest, self.fail, self.fail:
                    with self.subTest():
                        outcome("as planned")"""), 1, "1 passed, 1 failed, 0 skipped")

    def test_a_suite_that_runs_nothing_or_ends_badly_fails(self):
        for command in (self.python("pass"), ["true"], ["false"], [self.folder / "missing"],
                        ["sh", "-c", "echo 0 passed, 0 failed, 0 skipped; exit 1"]):
            with self.subTest(command):
                self.expect(command, 1, "0 passed, 1 failed, 0 skipped")


if __name__ == "__main__":
    main()
