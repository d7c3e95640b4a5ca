"""Packets and samples against those of a perf that knows today's SPE."""

import re
import unittest
from collections import Counter
from pathlib import Path

import flag_table
from common import (armtrace, compile_script, decode, execute, generate, main, packet_lines, shared,
                    stats)

SAMPLE = re.compile(r" *(\d+)/(\d+) +(\d+)\.(\d{9}): +(.*?) +([0-9a-f]+) +([0-9a-f]+) *")


def perf(*arguments):
    # Its first run installs it.
    return execute([shared("tools/new-perf"), *arguments], env=None, timeout=1200).stdout


def plain_flags(flags):
    """Without padding and the transaction's mark, which perf leaves empty."""
    return re.sub(r"\(x?\)", "", flags).strip()


def branches_of_perf(capture):
    output = perf("script", "-i", capture, "--itrace=b", "--ns", "-F", "pid,tid,time,flags,addr,ip")
    rows = []
    for line in output.splitlines():
        pid, tid, seconds, nanoseconds, flags, target, ip = SAMPLE.fullmatch(line).groups()
        rows.append((int(seconds + nanoseconds), int(pid), int(tid), int(ip, 16), int(target, 16),
                     plain_flags(flags)))
    return rows


def branches_of_armtrace(capture):
    return [(row["time"], row["pid"], row["tid"], int(row["ip"], 16), int(row["target"], 16),
             plain_flags(row["flags"])) for row in decode(capture, "--itrace=b")]


class AgainstPerf(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.mixed = generate("--layout", "mixed", "--records", 50000)

    def check(self, ours, theirs):
        """Reports the first difference only: a diff of such long lists takes minutes."""
        self.assertGreater(len(theirs), 200)
        for number, pair in enumerate(zip(ours, theirs)):
            self.assertEqual(*pair, f"item {number}")
        self.assertEqual(len(ours), len(theirs))

    def check_packets(self, capture):
        self.check(packet_lines(armtrace("dump", capture).stdout),
                   packet_lines(perf("report", "-D", "-i", capture)))

    def check_branches(self, capture):
        ours, theirs = branches_of_armtrace(capture), branches_of_perf(capture)
        # Records of two CPUs at the same time may come in either order.
        self.check([row[0] for row in ours], [row[0] for row in theirs])
        self.check(sorted(ours), sorted(theirs))

    def test_operations_by_function(self):
        """perf also counts what did not retire, and names a function by any of its aliases."""
        capture = generate("--records", 50000, "--wrong-path", 0)
        rows = stats(capture, "--view", "operations")["rows"]
        report = perf("report", "-i", capture, "--itrace=i1ifmt", "--stdio", "-n",
                      "--sort", "dso,sym")
        for event, column in (("instructions", "operations"), ("l1d-miss", "l1_misses"),
                              ("llc-miss", "llc_misses"), ("tlb-miss", "tlb_misses")):
            section = report.split(f"of event '{event}")[1].split("of event")[0]
            ours, theirs = Counter(), Counter()
            for count, dso, name in re.findall(r"(?m)^ +\S+% +(\d+) +(\S+) +\[.\] (\S+)", section):
                theirs[dso, None if name.startswith("0x") else name] += int(count)
            for row in rows:
                ours[Path(row["dso"]).name, row["symbol"]] += row[column]
            shared_names = ours.keys() & theirs.keys()
            self.assertGreater(len(shared_names), 0.8 * len(theirs))
            self.assertEqual({key: ours[key] for key in shared_names},
                             {key: theirs[key] for key in shared_names}, column)
            self.assertEqual(sorted((+ours).values()), sorted(theirs.values()), column)

    def test_packets_of_the_mixed_layout(self):
        self.check_packets(self.mixed)

    def test_branches_of_the_mixed_layout(self):
        self.check_branches(self.mixed)

    def test_every_combination_of_bits_and_events(self):
        capture = compile_script(flag_table.script())
        self.check_packets(capture)
        self.check_branches(capture)


if __name__ == "__main__":
    main()
