"""Where trace and code disagree, no path is invented. The traces are simulated, or public."""

import itertools
import struct
import unittest

import etm_bytes as etm
from common import armtrace, decode, main, pick, read_csv, scratch, shared, stats, warnings
from etm_bytes import E, N, NOP, RET, SYNC, address, exception, jump
from etm_runs import Trace

START = 0x400000
SVC, HVC, SMC, BRANCH_IF_EQUAL = 0xD4000001, 0xD4000002, 0xD4000003, 0x54000040
DEBUG_HALT, CALL, TRAP, SYSTEM_ERROR, DATA_FAULT, IRQ = 1, 2, 3, 4, 12, 14
# A return that is no part of the code under test.
SAFE = START + 32
# So many stretches in a row must pass before the path is believed again after a mismatch.
PROBATION = 8


def capture(code, payload, after=PROBATION):
    """One true range, the payload from START, and more true ranges."""
    words = [*code, *[NOP] * (7 - len(code)), RET, RET]
    true = E + address(START)
    return etm.capture(etm.mmap(START, words) + etm.block(
        SYNC + etm.trace_on(SAFE) + true + payload + after * (address(SAFE) + E)
        + address(START)))


class A64(unittest.TestCase):
    def expect_gap(self, code, payload, place):
        path = capture(code, payload)
        for engine in "fast", "opencsd":
            options = path, "--engine", engine
            self.assertEqual(pick(decode("--ranges", *options), "start"),
                             [hex(SAFE)] * (1 + PROBATION), engine)
            report = stats(*options, "--strict", status=1)
            self.assertEqual(pick([report["totals"]], "instructions", "exact"),
                             [(1 + PROBATION, False)])
            self.assertIn(f", at {place} in ", warnings(report)["code-mismatch"][0])

    def test_an_unconditional_branch_that_is_not_taken(self):
        self.expect_gap([jump(1), NOP, jump(1)], E + N + E, "0x400004 to 0x400008")

    def test_an_address_after_a_direct_branch(self):
        self.expect_gap([jump(1), jump(1)], E + E, "0x400004")

    def test_no_address_after_an_indirect_branch(self):
        self.expect_gap([jump(1), RET], 3 * E, "0x400004")

    def test_an_exception_behind_the_path(self):
        self.expect_gap([jump(2)], E + exception(IRQ, START + 4), "0x400008 to 0x400004")

    def test_an_exception_beyond_a_branch(self):
        self.expect_gap([NOP, BRANCH_IF_EQUAL], exception(IRQ, START + 12), "0x400000 to 0x40000c")

    def test_a_source_address_beyond_an_unconditional_branch(self):
        source_address = b"\xb8" + address(START + 12)[1:]
        self.expect_gap([NOP, jump(4)], source_address, "0x400000 to 0x40000c")

    def test_a_system_call_without_its_exception(self):
        for call in SVC, HVC, SMC:
            self.expect_gap([call], E, "0x400000")

    def test_an_instruction_that_was_patched_into_a_call_leaves_the_path_true(self):
        for engine in "fast", "opencsd":
            path = capture([NOP, NOP], exception(CALL, START + 8), after=1)
            totals = stats(path, "--engine", engine)["totals"]
            self.assertEqual((totals["instructions"], totals["exact"]), (4, True))

    def test_a_call_exception_at_the_target_of_a_branch_that_skips_the_call(self):
        self.expect_gap([jump(2), SVC], E + exception(CALL, START + 8), "0x400000")

    def test_an_interrupt_or_a_fault_in_place_of_a_call_exception(self):
        for number in DATA_FAULT, IRQ:
            self.expect_gap([SVC], exception(number, START + 4), "0x400000 to 0x400004")

    def test_exceptions_that_fit_a_call_are_no_mismatch(self):
        after = START + 8
        cases = {
            "taken": (exception(CALL, after), 2),
            "trapped": (exception(TRAP, START + 4), 1),
            "trapped and passed": (exception(TRAP, after), 2),
            "interrupted on its return": (
                exception(CALL, after) + etm.trace_on(after) + exception(IRQ, after), 2),
            "synced": (SYNC + address(START) + exception(CALL, after), 2),
            "before trace began": (etm.trace_on(after) + exception(CALL, after), 0),
            "halted": (exception(DEBUG_HALT, after), 2),
            "with an error": (exception(SYSTEM_ERROR, after), 2),
        }
        for call, name, engine in itertools.product((SVC, HVC, SMC), cases, ("fast", "opencsd")):
            payload, count = cases[name]
            with self.subTest(f"{call:#x} {name}, {engine}"):
                report = stats(capture([NOP, call], payload, after=1), "--engine", engine)
                self.assertEqual(pick([report["totals"]], "instructions", "exact"),
                                 [(2 + count, True)])

    def test_zeros(self):
        self.expect_gap([0], E, "0x400000")

    def test_an_address_to_which_the_code_leads_is_no_mismatch(self):
        report = stats(capture([jump(1), jump(7)], E + E, after=1), "--strict")
        self.assertEqual(pick([report["totals"]], "instructions", "exact"), [(4, True)])

    def test_a_range_does_not_run_to_the_end_of_the_code(self):
        payload = SYNC + etm.trace_on(START) + 1000 * E + E
        path = etm.capture(etm.mmap(START, [*[jump(1)] * 1000, NOP, NOP]) + etm.block(payload))
        for engine in "fast", "opencsd":
            report = stats(path, "--engine", engine)
            self.assertEqual(pick([report["totals"]], "instructions", "exact"), [(1000, False)])
            self.assertIn("missing code 1 time; there is", warnings(report)["missing-code"][0])

    def test_a_path_with_damage_is_not_exact(self):
        reserved_header = b"\x08"
        path = capture([RET], E + reserved_header + SYNC + etm.trace_on(SAFE))
        for engine, view in itertools.product(("fast", "opencsd"), ("branch", "calls")):
            report = stats(path, "--engine", engine, "--view", view)
            self.assertEqual(list(warnings(report)), ["damaged-trace"])
            self.assertFalse(report["totals"]["exact"])

    def test_a_long_stretch_is_left_out_of_counts_and_exports(self):
        path = capture([jump(1), jump(-1)], 40000 * E + N)
        self.assertEqual(stats(path)["totals"]["instructions"], 1 + PROBATION)
        folded = armtrace("export", "--to", "folded", path).stdout
        self.assertEqual(sum(int(line.split()[-1]) for line in folded.splitlines()),
                         1 + PROBATION)

    def test_a_few_stretches_that_pass_after_a_mismatch_are_left_out(self):
        wrong, few = N, (PROBATION - 1) * (address(SAFE) + E)
        for payload, after, expected in ((wrong, 3, 1), (wrong, 4, 5),
                                         (wrong + few + address(START) + wrong, PROBATION, 9)):
            for engine in "fast", "opencsd":
                report = stats(capture([jump(1)], payload, after), "--engine", engine)
                self.assertEqual(report["totals"]["instructions"], expected)


class Thumb(unittest.TestCase):
    NOP, RETURN, IF_EQUAL, WIDE = [0xBF00], [0x4770], [0xBF08], [0xF240, 0x0101]
    SVC, SEMIHOSTING, HVC, SMC = [0xDF00], [0xDFAB], [0xF7E0, 0x8000], [0xF7F0, 0x8000]

    def report(self, halfwords, payload, architecture="armv7-m", depth=0):
        trace, code, config = scratch(".bin"), scratch(".bin"), scratch(".yaml")
        trace.write_bytes(SYNC + b"\x04\x81\x00" + self.address(0) + payload)
        code.write_bytes(struct.pack(f"<{len(halfwords)}H", *halfwords))
        config.write_text(f"""version: 1
sinks: [{{name: sink, framing: raw}}]
trace_units:
  - {{protocol: etmv4, architecture: {architecture},
     registers: {{trcconfigr: 1, trcidr0: 0x80006e1, trcidr2: 4, trcidr8: {depth}}}}}
memory: [{{file: {code}, address: {START}}}]
""")
        report = stats(trace, "--config", config)
        return report["totals"]["instructions"], sorted(warnings(report).keys() - {"decoder-limit"})

    @staticmethod
    def address(offset):
        return struct.pack("<BBBH", 0x9B, offset >> 1, 0, START >> 16)

    def exception(self, number, offset):
        return bytes([0x06, number << 1 | 1]) + self.address(offset)

    def test_a_narrow_instruction_can_end_the_code(self):
        self.assertEqual(self.report(self.NOP + self.RETURN, E), (2, []))

    def test_a_branch_is_conditional_only_in_an_it_block(self):
        self.assertEqual(self.report(self.IF_EQUAL + 2 * self.RETURN, N + E), (3, []))
        self.assertEqual(self.report(self.NOP + 2 * self.RETURN, N + E), (0, ["code-mismatch"]))

    def test_an_exception_comes_between_instructions(self):
        code = self.WIDE + 9 * self.NOP + self.RETURN
        self.assertEqual(self.report(code, b"\x06\x1f" + self.address(4)), (1, []))
        self.assertEqual(self.report(code, b"\x06\x1f" + self.address(2)), (0, ["code-mismatch"]))

    def test_a_call_exception_needs_its_instruction(self):
        def report(code, payload=b""):
            payload += self.exception(CALL, 2 * len(code))
            return self.report(code + self.RETURN, payload, "armv8-r")

        for call in self.SVC, self.SEMIHOSTING, self.HVC, self.SMC:
            self.assertEqual(report(self.NOP + call), (2, []))
        self.assertEqual(report(self.IF_EQUAL + self.SVC), (2, []))
        self.assertEqual(report(self.IF_EQUAL + self.SVC + self.NOP), (0, ["code-mismatch"]))
        call_past_the_next = [0xF000, 0xF801]
        self.assertEqual(report(call_past_the_next + self.SVC, E), (0, ["code-mismatch"]))

    def test_an_interrupt_follows_only_a_call_that_may_make_no_exception(self):
        for code, expected in ((self.IF_EQUAL + self.SVC, (2, [])),
                               (self.NOP + self.SEMIHOSTING, (2, [])),
                               (self.NOP + self.SVC, (0, ["code-mismatch"]))):
            self.assertEqual(self.report(code + self.RETURN, self.exception(IRQ, 4), "armv8-r"),
                             expected)

    def test_an_m_profile_core_takes_any_exception_after_any_instruction(self):
        nmi, svcall, systick = 2, 11, 15
        for code, number in itertools.product((self.NOP, self.SVC), (nmi, svcall, systick)):
            self.assertEqual(self.report(code + self.RETURN, self.exception(number, 2)), (1, []))

    def test_padding_that_ends_in_a_return_is_no_path(self):
        call_and_return = 2 * E + self.address(0)
        self.assertEqual(self.report(999 * self.NOP + self.RETURN, 3 * call_and_return + E),
                         (0, ["code-mismatch"]))

    def test_an_exception_return_is_committed_on_every_m_profile_core(self):
        payload = E + b"\x07" + self.address(0) + E + b"\x2d\x03"
        for architecture in "armv7-m", "armv8-m", "armv8.1-m":
            self.assertEqual(self.report(self.NOP + self.RETURN, payload, architecture, 8), (4, []))

    def test_speculative_trace_is_checked_too(self):
        payload = E + self.address(2) + N + E + self.address(0) + E + b"\x2d\x04"
        self.assertEqual(self.report(3 * self.RETURN, payload, depth=8), (1, ["code-mismatch"]))


class Totals(unittest.TestCase):
    def sums(self, path):
        listings = (armtrace("decode", path, "--format", "csv", "-F", "ip,cycles", *rows).stdout
                    for rows in (["--ranges"], [], ["--itrace=b"], ["--itrace=c"], ["--itrace=i1"],
                                 ["--itrace=i100"], ["--itrace=i7c"], ["--itrace=i3b"]))
        return {sum(int(row["cycles"] or 0) for row in read_csv(text)) for text in listings}

    def test_cycles_add_up_alike_whichever_rows_are_listed(self):
        (simulated,) = self.sums(Trace("--cycles 4 --interrupts 40").path)
        self.assertGreater(simulated, 0)
        self.assertEqual(self.sums(shared("captures/snapshots/TC2")), {123620})

    def test_cpus_that_share_a_sink_are_counted(self):
        self.assertIn("from 3 CPUs", armtrace("stats", Trace("--cpus 3 --quantum 150").path).stdout)

    def test_a32_code_returns_as_often_as_it_calls(self):
        kinds = pick(decode(shared("captures/snapshots/Snowball")), "kind")
        self.assertEqual([kinds.count(kind) for kind in ("call", "return", "exception-return")],
                         [321, 254, 22])


if __name__ == "__main__":
    main()
