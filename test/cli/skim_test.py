"""The shortcuts through a long CoreSight trace, each beside the plain way to the same answer."""

import copy
import functools
import json
import random
import re
import unittest
from collections import Counter

import etm_bytes as etm
from common import CROSS, armtrace, execute, main, pick, scratch, stats
from etm_bytes import E, N, NOP, RET, SYNC, address, jump, timestamp
from etm_runs import BUSY, Trace, group, run

START = 0x400000
DATA_FAULT = 12
B_EQ = 0x54000000
INDIRECT = "return", "indirect-jump", "indirect-call"
ALL_ROWS = 1 << 40  # so many that no trace is skipped


def listing(capture, *options):
    """The rows of each CPU, and the warnings that do not come from --last itself."""
    result = armtrace("decode", "--format", "jsonl", capture, *options)
    rows = group(map(json.loads, result.stdout.splitlines()), lambda row: row["cpu"])
    return rows, re.sub(r".*\[lost-end\]\n.*\n", "", result.stderr)


def endings(capture, rows, *options):
    """What follows each CPU's last instruction: its last fault and its open calls."""
    result = armtrace("decode", "--insn-trace", "--last", rows, capture, *options)
    return re.findall(r"^(?:Last fault|Open calls).*\n(?:  .*\n)*", result.stdout, re.MULTILINE)


class Checks(unittest.TestCase):
    def check_tail(self, capture, *options, threads=(2,)):
        whole, messages = listing(capture, *options)
        self.assertTrue(whole)
        for count in threads:
            self.assertEqual(listing(capture, "--last", 9, "-j", count, *options),
                             ({cpu: rows[-9:] for cpu, rows in whole.items()}, messages))

    def check_calls(self, capture, threads=(2,)):
        options = capture, "--view", "calls", "--by", "tid,function"
        plain = stats(*options, "--engine", "opencsd")
        for count in threads:
            report = stats(*options, "-j", count)
            self.assertEqual((report["rows"], report["totals"]), (plain["rows"], plain["totals"]))


@functools.lru_cache(maxsize=None)
def busy(options):
    return Trace(f"{BUSY} {options}", [run(1), run(2), run(1)]).path


class Programs(Checks):
    FORMS = ("--cycles 20", "--return-stack --overflows 50", "--ete --source-addresses",
             "--block 1024 --wrap 512", "--per-thread", "--per-thread --cycles 20")

    def test_last_rows(self):
        for form in self.FORMS:
            for rows in ((), ("--ranges", "-F", "+cpu"), ("--itrace=bg",),
                         ("--insn-trace", "-F", "cpu,tid,ip,flags,cycles,callchain")):
                with self.subTest(form=form, rows=rows):
                    self.check_tail(busy(form), *rows)

    def test_filters_that_keep_only_early_rows(self):
        capture = busy(self.FORMS[0])
        first = next(iter(listing(capture)[0].values()))[20]
        self.check_tail(capture, "--symbol", first["symbol"])
        self.check_tail(capture, "--tid", first["tid"])
        self.check_tail(capture, "--cpu", first["cpu"])

    def test_warnings_count_the_samples_that_were_skipped(self):
        stripped = copy.copy(run(2))
        stripped.elf = scratch(".elf")
        execute([CROSS + "strip", "-o", stripped.elf, run(2).elf])
        capture = Trace(BUSY, [run(1), stripped, run(1)]).path
        self.assertIn("[stripped-binary]", listing(capture)[1])
        self.check_tail(capture)
        self.check_tail(capture, "--ranges", "-F", "+cpu,+symbol")

    def test_open_calls(self):
        for form in self.FORMS:
            with self.subTest(form):
                self.assertTrue(whole := endings(busy(form), ALL_ROWS))
                self.assertEqual(endings(busy(form), 3), whole)

    def test_calls(self):
        for form in self.FORMS:
            with self.subTest(form):
                self.check_calls(busy(form))

    def test_targets_of_indirect_branches(self):
        capture = busy(self.FORMS[1])
        branches = [row for rows in listing(capture)[0].values() for row in rows
                    if row["kind"] in INDIRECT and row["target"]]
        for symbol, rows in list(group(branches, lambda row: row["symbol"]).items())[:5]:
            result = armtrace("annotate", "--symbol", symbol, "--all", "--format", "json", capture)
            found = Counter()
            for row in json.loads(result.stdout)["rows"]:
                for target in row["target_counts"]:
                    found[row["address"], target["address"]] += target["count"]
            self.assertEqual(found, Counter(pick(rows, "ip", "target")))


class LargeBlock(Checks):
    """It is tried in slices of about 1 MiB, and decoded in chunks of 64 KiB."""

    # A call that stays open leads to a loop. That calls a function, in which a branch may skip.
    CODE = (jump(2, link=True), NOP, jump(2, link=True), jump(-1), B_EQ | 2 << 5, NOP, jump(1), RET)
    LOOP = START + 8
    THREADS = (1, 3)

    def capture(self, sync_spacing, middle=b""):
        """Timestamps fill most of it, so that events are waiting at most seams."""
        chance = random.Random(sync_spacing)
        trace = bytearray(SYNC + etm.trace_on(START) + E)
        trace += etm.exception(DATA_FAULT, self.LOOP) + etm.trace_on(self.LOOP)
        synced = 0
        while len(trace) < 3 << 20:
            if len(trace) - synced > sync_spacing:
                synced = len(trace)
                trace += SYNC + etm.trace_on(self.LOOP)[1:]
            if middle and len(trace) > 2 << 20:
                trace += middle + SYNC + etm.trace_on(self.LOOP)
                middle = b""
            trace += E + chance.choice((E, N)) + E + E + address(self.LOOP + 4)
            trace += timestamp(len(trace)) * chance.choice((0, 0, 0, 160)) + E
        return etm.capture(etm.mmap(START, self.CODE) + etm.block(trace + E + E),
                           units=((0, etm.CONTEXT_IDS | etm.TIMESTAMPS),))

    def check(self, capture):
        self.check_tail(capture, threads=self.THREADS)
        self.check_calls(capture, self.THREADS)
        whole = endings(capture, ALL_ROWS)
        self.assertIn("The trace goes on for", whole[0])
        for count in self.THREADS:
            self.assertEqual(endings(capture, 5, "-j", count), whole)

    def test_frequent_syncs(self):
        self.check(self.capture(4096))

    def test_syncs_too_rare_for_a_slice_to_find(self):
        self.check(self.capture(1 << 30))

    def test_damage_and_overflow(self):
        self.check(self.capture(4096, b"\x08" + 5 * E + SYNC + etm.OVERFLOW))

    def test_a_mismatch(self):
        self.check(self.capture(4096, N))

    def test_a_hand_over(self):
        self.check(self.capture(4096, b"\x0a\x0b"))


class Segments(unittest.TestCase):
    """The frames of a large block are surveyed in segments of 1 MiB."""

    @staticmethod
    def frame(data, source=None):
        """Fourteen bytes after the id of a source, or fifteen without."""
        data = bytes([source << 1] if source else []) + data
        flags = sum((byte & 1) << i for i, byte in enumerate(data[::2]))
        frame = bytearray(byte & (0xFF if i % 2 else 0xFE) for i, byte in enumerate(data))
        frame[0] |= bool(source)
        return bytes([*frame, flags])

    def test_threads_change_nothing(self):
        opening = SYNC + b"\x04\x81\x30" + address(0x1000) + E
        start = self.frame(opening[:14], 1) + self.frame(opening[14:], 1)
        own, other, unnamed = self.frame(14 * E, 1), self.frame(14 * E, 2), self.frame(15 * E)
        barrier = b"\xff\xff\xff\x7f" * 4
        # The second segment starts far from any id, and the fourth has a break.
        trace = (start + own * 30000 + unnamed * 50000 + (own + other) * 70000 + barrier + start
                 + own * 110000 + b"cut")
        buffer, *options = etm.board(trace, jump(0).to_bytes(4, "little"),
                                     etm.v4_unit("armv8-a"))
        options[1].write_text(options[1].read_text().replace("raw", "frames"))
        one, many = (stats(buffer, *options, "-j", count) for count in (1, 3))
        self.assertEqual(one["totals"]["ranges"], 2 + 14 * 210000 + 15 * 50000)
        self.assertEqual(many, one)


class Divergence(unittest.TestCase):
    """Paths are compared by digests of their sections."""

    SECTION = 1 << 18

    @staticmethod
    def capture(turns, ending):
        """A call, and then a branch to itself that is taken so many times."""
        code = (jump(2, link=True), NOP, B_EQ, jump(-1))
        payload = SYNC + etm.trace_on(START) + E + turns * E + ending
        return etm.capture(etm.mmap(START, code) + etm.block(payload))

    @staticmethod
    def compare(old, new):
        result = armtrace("diff", old, new, "--first-divergence", "--format", "json")
        return json.loads(result.stdout)["divergence"]

    def test_around_the_end_of_a_section(self):
        old = self.capture(2 * self.SECTION + 9, b"")
        for before in (self.SECTION - 1, self.SECTION, self.SECTION + 1, 2 * self.SECTION + 3):
            with self.subTest(before):
                found = self.compare(old, self.capture(before - 1, N + 3 * E))
                self.assertEqual(found["branches_before"], before)
                self.assertEqual((found["old"]["taken"], found["new"]["taken"]), (True, False))
                self.assertEqual(found["new"]["next_branch"]["address"], hex(START + 12))
                self.assertEqual(pick(found["calls"], "address"), [hex(START)])

    def test_a_path_that_ends_with_its_section(self):
        old, new = self.capture(self.SECTION - 1, b""), self.capture(self.SECTION, b"")
        found = self.compare(old, new)
        self.assertEqual(found["branches_before"], self.SECTION - 1)
        self.assertIsNone(found["old"]["next_branch"])
        self.assertIsNone(self.compare(new, new))


if __name__ == "__main__":
    main()
