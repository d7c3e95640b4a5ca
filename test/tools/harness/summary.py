#!/usr/bin/env python3
"""Runs ctest in the current folder with the arguments given, and adds up the tests of its suites.

ctest counts suites, and calls one passed even if some of its tests were skipped. So each suite
ends with a line `skipped TEST: REASON` for each of those, and `N passed, N failed, N skipped`.
"""

import collections
import re
import subprocess
import sys
from pathlib import Path

LOG = Path("Testing/Temporary/LastTest.log")
FAILED = Path("Testing/Temporary/LastTestsFailed.log")
TOTALS = re.compile(r"^(\d+) passed, (\d+) failed, (\d+) skipped$", re.MULTILINE)
SKIP = re.compile(r"^skipped \S+: (.*)$", re.MULTILINE)


def read(path):
    return path.read_text(errors="replace") if path.exists() else ""


def main():
    LOG.unlink(missing_ok=True)
    FAILED.unlink(missing_ok=True)
    status = subprocess.run(["ctest", *sys.argv[1:]]).returncode
    parts = re.split(r"^\d+/\d+ Testing: (.*)$", read(LOG), flags=re.MULTILINE)
    outputs = dict(zip(parts[1::2], parts[2::2]))
    failed_suites = {line.partition(":")[2] for line in read(FAILED).splitlines()}

    passed = failed = skipped = 0
    reasons = collections.defaultdict(list)
    for suite in sorted(failed_suites | set(outputs)):
        output = outputs.get(suite, "")
        totals = TOTALS.findall(output)
        if not totals:
            print(f"The suite {suite} ended without its totals, so it counts as one failure.")
        passes, failures, skips = map(int, totals[-1]) if totals else (0, 1, 0)
        passed += passes
        # A suite can fail after its last test, as when a sanitizer finds a leak.
        failed += max(failures, suite in failed_suites)
        skipped += skips
        for reason in SKIP.findall(output):
            reasons[reason].append(suite)

    print(f"\nSkipped tests: {skipped or 'none'}")
    for reason, suites in sorted(reasons.items()):
        print(f"{len(suites):5}  {reason} ({', '.join(sorted(set(suites)))})")
    print(f"{passed} passed, {failed} failed, {skipped} skipped")
    return status or (1 if failed else 0)


if __name__ == "__main__":
    sys.exit(main())
