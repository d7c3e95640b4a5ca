"""The fast engine beside OpenCSD: the same output, hand-overs, and one block on many threads."""

import json
import random
import struct
import unittest

import etm_bytes as etm
from common import armtrace, decode, main, pick, shared, stats, warnings
from etm_bytes import E, N, NOP, RET, SYNC, jump
from etm_runs import BUSY, Trace
from snapshots_test import LARGE, newer_ranges, our_ranges

COMMANDS = (["decode", "--ranges"], ["decode", "--itrace=b"], ["stats", "--by", "branch"])
# OpenCSD 1.3 misreads this one, and the fast engine takes it.
MISREAD = {"ete-ite-instr": "ETB_2"}
START = 0x400000
TRANSACTION = b"\x0a\x0b"


def shares(capture, *options):
    report = json.loads(armtrace("info", "--format", "json", capture, *options).stdout)
    return dict(pick(report["engines"], "engine", "bytes"))


def looping(*payloads, code=(NOP, jump(-1))):
    blocks = (etm.block(SYNC + etm.trace_on(START) + payload, time=time)
              for time, payload in enumerate(payloads, 1))
    return etm.capture(etm.mmap(START, code) + "".join(blocks))


class Alike(unittest.TestCase):
    def check(self, capture, commands=COMMANDS):
        for command in commands:
            ours, theirs = (armtrace(*command, capture, "--format", "csv", "--engine", engine)
                            for engine in ("auto", "opencsd"))
            self.assertTrue(ours.stdout == theirs.stdout, command)
            self.assertEqual(ours.stderr, theirs.stderr)

    def test_shared_captures(self):
        for folder in ("snapshots", "simpleperf"):
            for capture in shared(f"captures/{folder}").iterdir():
                if capture.name not in MISREAD:
                    with self.subTest(capture.name):
                        self.check(capture, COMMANDS[2:] if capture.name == LARGE else COMMANDS)

    def test_every_range_of_the_large_capture(self):
        result = armtrace("stats", "--verify", shared("captures/snapshots") / LARGE)
        self.assertIn("agree on 1740344 ranges", result.stderr)

    def test_where_opencsd_is_wrong_a_newer_listing_agrees(self):
        for name, buffer in MISREAD.items():
            (ours,) = our_ranges(shared("captures/snapshots") / name)[buffer].values()
            self.assertEqual([row[:3] for row in ours], newer_ranges(name, buffer), name)

    def test_runs_under_qemu(self):
        for options in ("", "--broadcast", BUSY + " --return-stack --overflows 50 --cycles 20",
                        BUSY + " --ete --return-stack --framing raw --block 512",
                        BUSY + " --ete --source-addresses", BUSY + " --block 1024 --wrap 512",
                        BUSY + " --per-thread"):
            with self.subTest(options):
                trace = Trace(options)
                self.check(trace.path)
                self.assertEqual(shares(trace.path)["opencsd"], 0)


class HandOver(unittest.TestCase):
    def setUp(self):
        # The fast engine has met more than a piece of the second block when it refuses it.
        self.capture = looping(3 * E, 20000 * E + TRANSACTION + 5 * E, 7 * E)

    def test_nothing_is_lost_or_repeated(self):
        self.assertEqual(len(decode(self.capture, "--ranges")), 20015)
        self.assertEqual(stats(self.capture)["totals"]["ranges"], 20015)

    def test_info_gives_each_share(self):
        opening = len(SYNC + etm.trace_on(START))
        self.assertEqual(shares(self.capture),
                         {"fast": 2 * opening + 10, "opencsd": opening + 20007})
        self.assertEqual(shares(self.capture, "--engine", "opencsd")["fast"], 0)

    def test_the_fast_engine_alone_fails(self):
        for command in COMMANDS:
            result = armtrace(*command, self.capture, "--engine", "fast", status=None)
            self.assertNotEqual(result.returncode, 0)
            self.assertRegex(result.stderr, "trace id 0x10 in the block at offset .*: the fast "
                                            "engine does not decode transactions\n.*--engine auto")

    def test_each_reason_is_named(self):
        for name, reason in {"TC2": "ETMv3", "Snowball": "PTM", "ete_spec_1": "speculative trace",
                             "q_elem": "Q elements", "armv8_1m_branches": "not A-profile"}.items():
            result = armtrace("stats", shared("captures/snapshots") / name, "--engine", "fast",
                              status=None)
            self.assertRegex(result.stderr, f"fast engine does not decode .*{reason}")


class Verify(unittest.TestCase):
    def test_agreement(self):
        result = armtrace("stats", "--verify", looping(3 * E, TRANSACTION + E))
        self.assertIn("agree on 3 ranges; blocks that only OpenCSD could decode: 1", result.stderr)

    def test_the_first_difference(self):
        """OpenCSD runs a source address from where it was before a return by the stack."""
        source_address = b"\xb8" + etm.address(START + 4)[1:]
        payload = SYNC + etm.trace_on(START) + 2 * E + source_address + 2 * E
        capture = etm.capture(
            etm.mmap(START, (jump(3, link=True), jump(1), jump(0), RET)) + etm.block(payload),
            units=((0, etm.CONTEXT_IDS | etm.RETURN_STACK),))
        if "decoder-limit" not in warnings(stats(capture, "--engine", "opencsd")):
            self.skipTest("this OpenCSD pops its return stack at a source address")
        for command in ("stats", "decode"):
            self.assertIn("after 3 ranges: fast gives 0x400008-0x40000c (taken), and OpenCSD "
                          "gives no more [engines-differ]",
                          armtrace(command, "--verify", capture, status=1).stderr)


class ReturnStack(unittest.TestCase):
    def test_an_empty_stack_does_not_crash_opencsd(self):
        payload = SYNC + etm.trace_on(START) + E + etm.exception(14, START)
        capture = etm.capture(etm.mmap(START, [RET]) + etm.block(payload),
                              units=((0, etm.CONTEXT_IDS | etm.RETURN_STACK),))
        for engine in ("fast", "opencsd"):
            report = stats(capture, "--engine", engine)
            self.assertEqual(report["totals"]["ranges"], 0)
            self.assertIn("code-mismatch", warnings(report))

    def test_a_return_from_missing_code_invents_no_path(self):
        # 0 calls 8, which calls missing code. That returns to 12, which returns to 4.
        code = (jump(2, link=True), jump(0), jump(0x10000, link=True), jump(1), RET)
        payload = 2 * E + E + etm.address(START + 16) + E + E + etm.address(START + 4) + E
        capture = etm.capture(
            etm.mmap(START, code) + etm.block(SYNC + etm.trace_on(START) + payload),
            units=((0, etm.CONTEXT_IDS | etm.RETURN_STACK),))
        self.assertEqual(pick(decode(capture, "--ranges"), "start"),
                         [hex(START + offset) for offset in (0, 8, 16, 4)])
        self.assertNotIn("damaged-trace", warnings(stats(capture)))


class LargeBlock(unittest.TestCase):
    """Slices are cut at multiples of 64 KiB, and each starts to decode 64 KiB early."""

    # A loop calls a function, in which a branch may skip an instruction.
    CODE = (jump(2, link=True), jump(-1), 0x54000040, NOP, RET)
    SEAM = 64 << 10

    def stretch(self, chance):
        """It starts at the loop and ends there; a thread switch comes with a call on the stack."""
        turns = b"".join(E + chance.choice((E, N)) + E + E for _ in range(chance.randrange(200)))
        switch = struct.pack("<BBI", 0x81, 0xB0, chance.choice((7, 8, 9)))
        return turns + E + switch + N + E + E

    def capture(self, sync_spacing, damaged=False, ending=b""):
        chance = random.Random(sync_spacing)
        stretches = [self.stretch(chance) for _ in range(50)]
        trace = bytearray()
        while len(trace) < 4 << 20:
            end = min(len(trace) + sync_spacing, 4 << 20)
            trace += SYNC + etm.trace_on(START)
            while len(trace) < end:
                trace += chance.choice(stretches)
        for seam in range(self.SEAM, len(trace) if damaged else 0, self.SEAM):
            trace[seam + chance.randrange(-3, 3)] = chance.choice(b"\x08\x00\x9d\x06")
        threads = "".join(f"comm pid=7 tid={tid} name=t{tid}\n" for tid in (8, 9))
        return etm.capture(threads + etm.mmap(START, self.CODE) + etm.block(trace + ending),
                           units=((0, etm.CONTEXT_IDS | etm.RETURN_STACK),))

    def check(self, capture):
        reports = [stats(capture, "--by", "tid,branch", "-j", each) for each in (1, 2, 8)]
        for report in reports[1:]:
            self.assertEqual(report, reports[0])
        self.assertEqual(set(pick(reports[0]["rows"], "tid")) & {7, 8, 9}, {7, 8, 9})
        self.assertGreater(reports[0]["totals"]["ranges"], 1 << 20)
        return reports[0]

    def test_frequent_syncs(self):
        capture = self.capture(4096)
        self.assertEqual(self.check(capture)["rows"],
                         stats(capture, "--by", "tid,branch", "--engine", "opencsd")["rows"])

    def test_syncs_too_rare_for_a_slice_to_find(self):
        for spacing in (300000, 1 << 30):
            self.assertEqual(self.check(self.capture(spacing))["health"]["skipped_bytes"], 0)

    def test_damage_at_every_seam(self):
        for spacing in (4096, 30000):
            self.assertIn("damaged-trace", warnings(self.check(self.capture(spacing, True))))

    def test_a_hand_over_in_the_last_slice(self):
        report = stats(self.capture(4096, ending=TRANSACTION), "-j", 8)
        self.assertEqual(report["totals"], stats(self.capture(4096), "-j", 8)["totals"])


if __name__ == "__main__":
    main()
