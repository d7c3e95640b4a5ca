"""Crash buffers: rings that have wrapped, old memory behind the trace, and hex dumps."""

import re
import struct
import unittest
from random import Random

from common import armtrace, decode, execute, main, pick, scratch, shared, stats, warnings
from etm_bytes import SYNC, E, N, board, exception, jump, timestamp, trace_on, v4_unit
from etm_runs import need, run
from rings import FRAME, public, saved, simulated, wrapped

RAW = "--framing raw --ete"
SINKS = ["", "--timestamps 0", "--cpus 3 --threads 2 --quantum 300", RAW, f"{RAW} --timestamps 0"]
IRQ = 14
SIZE, POINTER, BASE, LOOP = 2048, 0x530, 0x8_8000_0000, 0x1000


def codes(result):
    return set(re.findall(r"\[([a-z-]+)\]$", result.stderr, re.MULTILINE)) - {"assumed-topology"}


class Rings(unittest.TestCase):
    def test_a_ring_gives_the_rows_of_the_same_trace_in_order(self):
        for options in SINKS:
            with self.subTest(options):
                buffer = simulated(options)
                linear = buffer.data[-SIZE:]
                expected = buffer.decode(linear)
                self.assertEqual(codes(expected), set())
                found = buffer.decode(wrapped(linear, POINTER))
                self.assertEqual(found.stdout, expected.stdout)
                self.assertEqual(codes(found), {"wrapped-buffer"})
                self.assertIn(f"offset {POINTER:#x}", found.stderr)
                given = buffer.decode(wrapped(linear, POINTER), "--write-pointer", hex(POINTER))
                self.assertEqual((given.stdout, codes(given)), (expected.stdout, set()))

    def test_a_sink_that_was_not_flushed_has_no_last_row_without_its_pointer(self):
        buffer = simulated()
        linear = buffer.data[-SIZE - 40 * FRAME:-40 * FRAME]
        ring = wrapped(linear, POINTER)
        self.assertIsNone(buffer.last(ring))
        self.assertEqual(buffer.last(ring, "--write-pointer", POINTER),
                         buffer.last(linear, "--write-pointer", 0))
        report = stats(saved(ring), *buffer.options, "--strict", status=1)
        self.assertFalse(report["totals"]["exact"])
        low, high = re.findall(r"0x\w+", warnings(report)["unknown-seam"][0])
        self.assertTrue(int(low, 16) < POINTER <= int(high, 16), (low, high))

    def test_an_unflushed_ring_that_wrapped_by_a_few_bytes_is_not_taken_to_be_in_order(self):
        for options in SINKS:
            buffer = simulated(options)
            linear = buffer.data[-SIZE - 40 * FRAME:-40 * FRAME]
            for pointer in 0, FRAME, 2 * FRAME, SIZE - FRAME:
                with self.subTest(options=options, pointer=pointer):
                    self.assertIsNone(buffer.last(wrapped(linear, pointer)))
            # It is still read in its likeliest order.
            found, given = buffer.decode(linear), buffer.decode(linear, "--write-pointer", 0)
            self.assertEqual((found.stdout, codes(found)), (given.stdout, {"unknown-seam"}))

    def test_a_sink_that_filled_up_has_exact_counts_but_no_last_row(self):
        buffer = simulated()
        full = buffer.data[:SIZE]
        self.assertTrue(stats(saved(full), *buffer.options, "--strict")["totals"]["exact"])
        self.assertIn("it is full", buffer.decode(full, "--last", 1, status=2).stderr)
        self.assertIsNotNone(buffer.last(full + bytes(SIZE)))

    def test_old_memory_is_left_out(self):
        for options in SINKS:
            buffer = simulated(options)
            expected = buffer.decode(buffer.data).stdout
            fills = {"zeros": bytes(4096), "ones": b"\xff" * 4096, "atoms": b"\xcc" * 4096,
                     "poison": b"\xef\xbe\xad\xde" * 1024, "random": Random(1).randbytes(40000),
                     "older trace": buffer.data[35 * FRAME:] + bytes(512)}
            for name, fill in fills.items():
                with self.subTest(options=options, fill=name):
                    found = buffer.decode(buffer.data + fill)
                    self.assertEqual(found.stdout, expected)
                    self.assertEqual(codes(found), set() if name == "zeros" else {"old-memory"})

    def test_an_older_trace_behind_an_unflushed_one_gives_no_wrong_end(self):
        for options in SINKS:
            with self.subTest(options):
                self.assertEqual(simulated(options).cut_splices(Random(1), 8)["wrong"], 0)

    def test_trace_that_was_saved_up_to_its_end_is_in_order(self):
        random = Random(1)
        for options in "--timestamps 0", f"{RAW} --timestamps 0":
            buffer = simulated(options)
            for _ in range(12):
                newest = buffer.data[:random.randrange(1280, len(buffer.data) - 64, buffer.step)]
                with self.subTest(options=options, end=len(newest)):
                    self.assertEqual(buffer.last(newest), buffer.last(newest, "--write-pointer", 0))

    def test_each_sign_of_a_splice_is_enough(self):
        """The trace starts afresh at each sync, so the path fits in any order."""
        def period(ticks, size=400):
            return (SYNC + trace_on(LOOP) + timestamp(ticks)).ljust(size, E)

        def last(*periods, status):
            files = board(b"".join(periods), struct.pack("<I", jump(0)), v4_unit("armv8-a"))
            return armtrace("decode", *files, "--last", 1, status=status).stderr

        last(period(1), period(2), period(3), period(4), status=0)
        for name, periods in {
                "time": [period(2), period(3), period(1), period(4)],
                "a long period": [period(1), period(2, 700), period(3), period(4)],
                "no more syncs": [period(1), period(2), period(3), period(4, 700)],
                "a mismatch": [period(1) + N + E * 200]}.items():
            with self.subTest(name):
                self.assertIn("an older one", last(*periods, status=2))

    def test_a_reset_is_not_the_seam(self):
        """The sink goes on through it, and the clock starts again."""
        for options in "", "--timestamps 0":
            buffer = simulated(options)
            both = (buffer.data * 2)[-len(buffer.data) - SIZE:]
            unflushed = (buffer.data + buffer.data[:40 * FRAME])[-SIZE:]
            for pointer in 0, 0x130, POINTER:
                with self.subTest(options=options, pointer=pointer):
                    self.assertEqual(buffer.last(wrapped(both, pointer)), buffer.last(buffer.data))
                    self.assertIsNone(buffer.last(wrapped(unflushed, pointer)))
                    self.assertEqual(
                        buffer.last(wrapped(unflushed, pointer), "--write-pointer", pointer),
                        buffer.last(buffer.data[:40 * FRAME]))

    def test_a_flush_that_the_path_runs_past_is_not_the_seam(self):
        buffer, padding = simulated("--timestamps 0"), b"\x01" + bytes(FRAME - 1)
        linear = buffer.data[-SIZE - 40 * FRAME:-40 * FRAME]
        # After the padding, a frame must name its source again.
        starts = [at for at in range(0, SIZE - 256, FRAME) if linear[at] == 0x10 << 1 | 1]
        self.assertTrue(starts)
        for start in starts:
            paused = linear[:start] + padding + linear[start:]
            self.assertIsNone(buffer.last(wrapped(paused, POINTER)), start)

    def test_a_sync_that_exceptions_keep_waiting_is_no_splice(self):
        def period(size, end=b""):
            return (SYNC + trace_on(LOOP)).ljust(size, E) + end

        interrupts = 3 * (exception(IRQ, LOOP) + trace_on(LOOP))
        trace = 4 * period(200) + period(200, interrupts + E) + 4 * period(200)
        files = board(trace, struct.pack("<I", jump(0)), v4_unit("armv8-a"))
        self.assertEqual(codes(armtrace("decode", *files, "--last", 1)), set())

    def test_a_sync_that_was_half_written_is_no_splice(self):
        buffer = simulated(RAW)
        newest = buffer.data[:buffer.data.rindex(SYNC[:12]) + 5]
        self.assertEqual(buffer.last(newest), buffer.last(newest, "--write-pointer", 0))

    def test_a_mismatch_in_the_last_packets_is_no_splice(self):
        buffer = simulated(RAW)
        last_sync, data_fault = buffer.data.rindex(bytes(11) + b"\x80"), 12
        result = buffer.decode(buffer.data[:last_sync] + exception(data_fault, 4), "--last", 1)
        self.assertEqual(codes(result), {"code-mismatch"})

    def test_a_write_pointer_that_the_trace_contradicts_is_refused(self):
        for options in "", "--timestamps 0":
            buffer = simulated(options)
            ring = wrapped(buffer.data[-SIZE:], 0x540)
            for pointer, is_words in (0x150, True), (0x100, False), (0, False):
                message = buffer.decode(ring, "--write-pointer", pointer, status=2).stderr
                self.assertIn("ends at 0x540", message)
                self.assertEqual("end of the trace: give 0x540" in message, is_words)

    def test_the_configuration_is_found_by_trial(self):
        count = len(run().path)
        for options, words in (
                ("", "ETMv4 .* stack off"), ("--return-stack", "ETMv4 .* stack on"),
                (f"{RAW} --source-addresses --cycles 50", "ETE, .* stack off"),
                ("--ete --source-addresses", "ETE at .* stack off")):
            with self.subTest(options):
                buffer = simulated(options)
                report = stats(saved(buffer.data), *buffer.options, "--strict")
                self.assertEqual(report["totals"]["instructions"], count)
                self.assertRegex(warnings(report)["assumed-topology"][0], words)
                self.assertEqual(buffer.last(wrapped(buffer.data[-SIZE:], POINTER)),
                                 buffer.last(buffer.data))

    def test_threads_keep_their_callers_while_other_cpus_start_and_stop(self):
        buffer = simulated("--cpus 3 --threads 2 --quantum 300")
        rows = decode(saved(buffer.data), *buffer.options, "--call-trace")
        self.assertEqual(len(set(pick(rows, "trace_id"))), 3)
        self.assertNotIn("gap", pick(rows, "entry"))

    def test_the_bytes_add_up(self):
        buffer = simulated()
        whole = stats(saved(buffer.data), *buffer.options)["totals"]
        for data, options in ((buffer.data + Random(1).randbytes(9600), []),
                              (buffer.data * 2, ["--write-pointer", len(buffer.data)]),
                              (wrapped(buffer.data, POINTER), [])):
            self.assertEqual(stats(saved(data), *buffer.options, *options)["totals"], whole)

    def test_a_sink_in_yaml_takes_the_register_as_it_is(self):
        buffer, config = simulated(), scratch(".yaml")
        linear = buffer.data[-SIZE - 40 * FRAME:-40 * FRAME]
        for pointer in POINTER, BASE + POINTER, (BASE + POINTER) & 0xFFFFFFFF:
            config.write_text("version: 1\nsinks:\n"
                              f"  - {{name: etr, base_address: {BASE}, write_pointer: {pointer}}}")
            self.assertEqual(buffer.last(wrapped(linear, POINTER), "--config", config),
                             buffer.last(linear, "--write-pointer", 0))

    def test_a_bad_write_pointer_is_refused(self):
        buffer = simulated()
        for pointer, cause in (("0x80000530", "subtract"), ("0x14c", "inside a frame"),
                               ("00000530", "0x17f0"), ("5f0", "0x17f0")):
            result = buffer.decode(buffer.data, "--write-pointer", pointer, status=2)
            self.assertIn(cause, result.stderr)

    def test_public_traces_as_rings(self):
        for snapshot in "TC2", "juno_r1_1":
            buffer = public(snapshot, "cstrace.bin")
            self.assertEqual(buffer.cut_rings(Random(1), 4, 32768), {"true": 4})

    def test_older_protocols_need_a_config(self):
        for name in "TC2/cstrace.bin", "tc2-ptm-rstk-t32/PTM_0_2.bin":
            for options in [], ["--input-type", "etm"]:
                path = shared(f"captures/snapshots/{name}")
                result = armtrace("decode", path, *options, status=2)
                self.assertRegex(result.stderr, "--config")
                self.assertRegex(result.stderr, "ETMv3, PTM")


def table(data, width, per_line, address, value, characters=None):
    """Lines of little-endian values, with the address, each value and the text in those formats."""
    lines = []
    for at in range(0, len(data), width * per_line):
        row = data[at:at + width * per_line]
        values = [int.from_bytes(row[i:i + width], "little") for i in range(0, len(row), width)]
        text = "".join(chr(byte) if 32 <= byte < 127 else "." for byte in row)
        lines.append(address.format(BASE + at, at) + "".join(map(value.format, values))
                     + (characters.format(text) if characters else ""))
    return "\n".join(lines) + "\n"


def gdb_words(data):
    return table(data, 4, 4, "{0:#x}:", "\t{:#010x}")


class HexDumps(unittest.TestCase):
    def setUp(self):
        self.buffer = simulated()
        self.data = self.buffer.data + bytes(256)
        self.expected = self.buffer.decode(self.data).stdout

    def expect_read(self, text, encoding="utf-8"):
        self.assertEqual(self.buffer.decode(text.encode(encoding)).stdout, self.expected)

    def expect_refused(self, lines, message):
        self.assertRegex(self.buffer.decode("\n".join(lines).encode(), status=2).stderr, message)

    def test_debuggers(self):
        forms = {
            "gdb words": ("(gdb) x/999xw buffer\n", 4, 4, "{0:#x}:", "\t{:#010x}"),
            "gdb bytes": ("", 1, 8, "{0:#x} <ns::ring<int, 2>::data+{1}>:", "    {:#04x}"),
            "gdb giants": ("$1 = 0x530\n(gdb) ", 8, 2, "\033[34m{0:#x}\033[m:", "\t{:#018x}"),
            "OpenOCD": ("> mdw 0x880000000 999\n", 4, 8, "{0:#x}: ", "{:08x} "),
            "U-Boot": ("=> md 880000000 400\n", 4, 4, "{0:08x}:", " {:08x}", "    {}"),
            "U-Boot halves": ("=> md.w 880000000\n", 2, 8, "{0:08x}:", " {:04x}", "  {}"),
            "Lauterbach": ("____address|________0________4\n", 4, 4, " ZSD:0000:{0:08X}|",
                           " {:08X}", " {}"),
            "J-Link": ("J-Link>mem32 0x880000000,400\n", 4, 4, "{0:08X} = ", "{:08X} "),
            "dmesg": ("[   11.9] etr: stop\n", 1, 16, "[   12.{1:06}] {1:08x}:", " {:02x}"),
            "dmesg words": ("", 4, 4, "[   12.{1:06}] [    T1] tmc etr0: {1:08x}:", " {:08x}"),
            "words": ("", 4, 1, "", "{:08X}"),
            "array": ("", 4, 4, "    ", "{:#010x}, "),
        }
        for name, (prompt, *form) in forms.items():
            with self.subTest(name):
                self.expect_read(prompt + table(self.data, *form) + "(gdb) quit\n")

    def test_dump_tools(self):
        path = saved(self.data)
        for tool, *options in (["xxd"], ["xxd", "-a"], ["xxd", "-e"], ["xxd", "-g4"], ["xxd", "-p"],
                               ["hexdump", "-C"], ["hexdump"], ["od", "-Ax", "-tx4"]):
            with self.subTest(tool=tool, options=options):
                self.expect_read(execute([need(tool), *options, path]).stdout)

    def test_text_as_windows_saves_it(self):
        for encoding in "utf-8-sig", "utf-16":
            self.expect_read(gdb_words(self.data).replace("\n", "\r\n"), encoding)

    def test_the_addresses_place_the_write_pointer(self):
        linear = self.buffer.data[-SIZE - 40 * FRAME:-40 * FRAME]
        text = gdb_words(wrapped(linear, POINTER)).encode()
        self.assertEqual(self.buffer.last(text, "--write-pointer", hex(BASE + POINTER)),
                         self.buffer.last(linear, "--write-pointer", 0))

    def test_holes_and_bad_lines_are_errors(self):
        lines = gdb_words(self.data).splitlines()
        self.expect_refused(lines[:9] + lines[10:], "line 10: .*has a hole.*0x880000090")
        self.expect_refused(lines[:9] + lines[8:], "line 10: .*goes back")
        for number in 1, 10, len(lines):
            spoiled = lines.copy()
            spoiled[number - 1] = lines[number - 1][:-1] + "?"
            self.expect_refused(spoiled, f"line {number}: .*cannot be read")
        words = [f"{word:08x}" for word, in struct.iter_unpack("<I", self.data)]
        for bad in "1234567", "1234567g", "123456", "timeout":
            self.expect_refused(words[:20] + [bad] + words[21:], "line 21: ")


if __name__ == "__main__":
    main()
