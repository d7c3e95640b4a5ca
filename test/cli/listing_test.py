"""`decode` for people: --insn-trace, the names of exceptions, and text that fits a terminal."""

import fcntl
import os
import pty
import re
import struct
import subprocess
import termios
import unittest
from collections import Counter

import etm_bytes as etm
import workload
from common import (ARMTRACE, CROSS, EMULATOR, ENVIRONMENT, PROGRAMS, armtrace, compile_script,
                    cross_compile, decode, execute, main, pick, read_csv, scratch, shared,
                    skip_without)
from etm_bytes import E, N, SYNC, address, board, exception, t32_address, v4_unit
from etm_runs import BUSY, Trace, run
from pages import TEXT, capture, hostile, link, page_data

INSTRUCTION_FAULT, DATA_FAULT, M_HARD_FAULT, M_SYSTICK = 11, 12, 3, 15
V3_SYNC = bytes(5) + b"\x80"
CRASH = """\
cpu  address location   instruction
             crash.S:8  bl      middle
  0 0x401000 _start+0x0 bl      0x401004 <middle>
             crash.S:13 mov     x1, #0
  0 0x401004 middle+0x0 mov     x1, #0x0
             crash.S:14 bl      leaf
  0 0x401008 middle+0x4 bl      0x40100c <leaf>
             crash.S:19 add     x0, x0, #1
  0 0x40100c leaf+0x0   add     x0, x0, #0x1
             crash.S:20 ldr     x0, [x1]
  0 0x401010 leaf+0x4   [data-fault] ldr     x0, [x1]

Last fault: data-fault at leaf+0x4, crash.S:20

Open calls, innermost first:
  leaf+0x4    crash.S:20  ldr     x0, [x1]
  middle+0x4  crash.S:14  bl      leaf
  _start+0x0  crash.S:8   bl      middle
"""
# At 0x1000. The constant at 0x1014 ends in what would be an IT instruction.
THUMB = [("4804", "ldr     r0, [pc, #0x10]  @ =0xbf080000"), ("2800", "cmp     r0, #0x0"),
         ("bf0c", "ite     eq"), ("2101", "moveq   r1, #0x1"), ("f240 0102", "movwne  r1, #0x2"),
         ("f3ef 8208", "mrs     r2, msp"), ("e002", "b       0x1018"), ("bf00", "nop"),
         ("0000 bf08", ".word   0xbf080000"), ("2303", "movs    r3, #0x3"),
         ("6818", "ldr     r0, [r3]")]


def setUpModule():
    if "no-disassembler" in armtrace("decode", Trace().path, "--insn-trace", "--last", 9).stderr:
        skip_without("LLVM")


def a64_start(value):
    return SYNC + b"\x04\x81\x31" + address(value)


def t32_start(value):
    return SYNC + b"\x04\x81\x00" + t32_address(value)


def t32_exception(number, preferred_return):
    info = [number << 1 & 0x3E | 0x81, number >> 5] if number > 31 else [number << 1 | 1]
    return bytes([0x06, *info]) + t32_address(preferred_return)


def v3_exception(number, cancels=False):
    """A branch to 0x1000 in A32 state."""
    return bytes([0x81, 0x90, 0x80, 0x80, 0x48, cancels << 5 | (number & 15) << 1
                  | (number > 15) << 7, *([number >> 4] if number > 15 else [])])


def on_terminal(columns, *arguments):
    """The lines of standard output, without their colours."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 50, columns, 0, 0))
    words = [*EMULATOR, ARMTRACE, *map(str, arguments)]
    output = b""
    with subprocess.Popen(words, stdout=theirs, stderr=subprocess.DEVNULL, env=ENVIRONMENT):
        os.close(theirs)
        try:
            while chunk := os.read(ours, 1 << 16):
                output += chunk
        except OSError:  # This is how a terminal says that its other end is closed.
            pass
    os.close(ours)
    return re.sub("\x1b\\[[0-9]*m", "", output.decode()).splitlines()


def instructions(*arguments):
    return [row for row in decode(*arguments, "--insn-trace") if row["event"] == "instructions"]


class RealRun(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.path = Trace("--interrupts 40").path
        cls.rows = decode(cls.path, "--insn-trace")

    def test_the_path_is_qemus_and_the_text_objdumps(self):
        rows = [row for row in self.rows if not row["exception"]]
        self.assertEqual([int(ip, 16) for ip in pick(rows, "ip")], run().path)
        listing = execute([CROSS + "objdump", "-d", run().elf]).stdout
        targets = dict(re.findall(r"^ +(\w+):\t.*[ \t](\w+) <.*", listing, re.MULTILINE))
        lines = (PROGRAMS / "journey.c").read_text().splitlines()
        for row in rows:
            mnemonic = row["instruction"].split()[0].replace("b.hs", "b.cs").replace("b.lo", "b.cc")
            expected = run().code[int(row["ip"], 16)]
            self.assertEqual((mnemonic, row["kind"], row["symbol"]),
                             (expected.mnemonic, expected.kind, expected.function))
            if target := targets.get(row["ip"][2:]):
                self.assertIn(f" 0x{target}", row["instruction"])
            self.assertEqual(row["source_text"], lines[row["line"] - 1].strip())

    def test_the_path_resumes_after_each_untraced_handler(self):
        self.assertEqual(set(pick(self.rows, "exception")), {None, "irq", "syscall"})
        for before, row in zip(self.rows, self.rows[1:]):
            self.assertEqual("tr strt" in (row["flags"] or ""), bool(before["exception"]))

    def test_last_rows_are_the_end_of_all_rows(self):
        fields = "-F", "-callchain,-callers"
        for count in 1, 2, 3, 7, 500, 10**9:
            self.assertEqual(decode(self.path, "--insn-trace", "--last", count, *fields),
                             self.rows[-count:])

    def test_filters_apply_to_each_instruction(self):
        [(hottest, _)] = Counter(run().path).most_common(1)
        symbol = run().code[hottest].function
        span = "--addr-range", f"{hottest:#x}+8"
        for option, keeps in ((span, lambda ip: hottest <= ip < hottest + 8),
                              (("--symbol", symbol), lambda ip: run().code[ip].function == symbol)):
            expected = [row["ip"] for row in self.rows if keeps(int(row["ip"], 16))]
            self.assertEqual(pick(decode(self.path, "--insn-trace", *option), "ip"), expected)
            self.assertEqual(pick(decode(self.path, "--insn-trace", *option, "--last", 5), "ip"),
                             expected[-5:])

    def test_threads_change_nothing(self):
        path = Trace(BUSY).path
        for options in [], ["--last", 30]:
            one, three = (armtrace("decode", path, "--insn-trace", *options, "-j", jobs).stdout
                          for jobs in (1, 3))
            self.assertEqual(one, three)
        self.assertEqual(one.count("Open calls"), 3)

    def test_inline_stack_is_addr2lines(self):
        elf = cross_compile("-O2", "-static", "-Wl,-Ttext=0x401000", PROGRAMS / "inlined.c")
        path = capture(elf, [f"op=other pc={TEXT}+4 repeat=8"])
        rows = dict(pick(decode(path, "-F", "address,inline_stack"), "address", "inline_stack"))
        text = execute([CROSS + "addr2line", "-aifs", "-e", elf, *rows]).stdout
        self.assertEqual([[(frame["function"], os.path.basename(frame["file"]), str(frame["line"]))
                           for frame in frames] for frames in rows.values()],
                         [re.findall(r"\n(\w+)\n(\S+):(\d+)", block)
                          for block in re.split(r"^0x", text, flags=re.MULTILINE)[1:]])
        self.assertEqual(max(map(len, rows.values())), 3)
        texts = read_csv(armtrace("decode", path, "-F", "inline_stack", "--format=csv").stdout)
        self.assertEqual(pick(texts, "inline_stack"), [
            " < ".join("{function} at {file}:{line}".format(**frame) for frame in frames)
            for frames in rows.values()])

    def test_mistakes(self):
        for options, message in (
                (["--insn-trace", "--ranges"], "different kind of row"),
                (["--addr-range", "0x20,0x10"], "START,END"), (["--addr-range", "0x20"], "START"),
                (["--addr-range", "0xffffffffffffff00+0x200"], "START")):
            self.assertIn(message, armtrace("decode", self.path, *options, status=2).stderr)
        self.assertIn("-F +instruction",
                      armtrace("decode", hostile(), "--insn-trace", status=2).stderr)


class Crash(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.elf = cross_compile("-static", "-Wl,-Ttext=0x401000", PROGRAMS / "crash.S")
        cls.faulted = a64_start(0x401000) + 2 * E + exception(DATA_FAULT, 0x401010)

    def text(self, trace, *options):
        return armtrace("decode", *board(trace, unit=v4_unit("armv8-a")), "--elf", self.elf,
                        "--insn-trace", *options).stdout

    def test_the_fault_and_the_open_calls(self):
        self.assertEqual(self.text(self.faulted, "--last", 20), CRASH)

    def test_a_handler_that_spins_does_not_hide_the_fault(self):
        text = self.text(self.faulted + address(0x401018) + 100 * E, "--last", 3)
        self.assertEqual(text.count(" b       0x401018\n"), 3)
        self.assertIn("Last fault: data-fault at leaf+0x4, crash.S:20\n"
                      "  The trace goes on for 100 instructions after it.\n", text)
        self.assertRegex(text,
                         r"handler\+0x0 .*\n  \[data-fault\]\n  leaf\+0x4 .*\n  middle\+0x4 ")

    def test_a_path_into_missing_code_is_not_the_end(self):
        text = self.text(a64_start(0x401014) + E + address(0x9000) + E + N, "--last", 1)
        self.assertRegex(text, r" ret\n +0x9000 +\(the path enters code that is not available\)\n")

    def test_a_return_to_no_code_faults_there_and_keeps_the_callers(self):
        for target in 0, 0x41414140:
            trace = (a64_start(0x401000) + 3 * E + address(target)
                     + exception(INSTRUCTION_FAULT, target))
            for engine in "fast", "opencsd":
                text = self.text(trace, "--last", 3, "--engine", engine)
                self.assertEqual(text.count(" ret\n"), 2)  # The source line, and the instruction.
                self.assertIn(f"Last fault: instruction-fault at {target:#x}\n", text)
                self.assertRegex(text, rf"first:\n  {target:#x}\n  middle\+0x4 .*\n  _start.*\n$")
            handled = self.text(trace + address(0x401018) + E, "--last", 1)
            self.assertRegex(handled, rf"\[instruction-fault\]\n  {target:#x}\n  middle\+0x4 ")

    def test_an_end_in_damage_is_marked(self):
        trace = a64_start(0x401000) + 2 * E
        for ending, is_marked in (b"", False), (b"\x05" + 9 * E, True):
            arguments = (*board(trace + ending, unit=v4_unit("armv8-a")), "--elf", self.elf,
                         "--last", 2)
            self.assertEqual("[lost-end]" in armtrace("decode", *arguments).stderr, is_marked)
            self.assertEqual("what ran last is unknown" in self.text(trace + ending, "--last", 2),
                             is_marked)

    def test_every_listing_warns_of_a_lost_end(self):
        def traced(ending=b"", flags=etm.RAW):
            block = etm.block(etm.SYNC + etm.trace_on(0x1000) + 200 * E + ending)
            return etm.capture(etm.mmap(0x1000, [etm.jump(0)])
                               + block.replace(f"flags={etm.RAW}", f"flags={flags}"))

        whole, cut = traced(), scratch(".data")
        content = whole.read_bytes()
        cut.write_bytes(content[:content.index(200 * E) + 100])
        truncated = traced(flags=etm.RAW | 1)
        for path in whole, cut, truncated, traced(etm.OVERFLOW):
            for rows in [], ["--insn-trace"], ["--call-trace"]:
                errors = armtrace("decode", path, "--last", 1, *rows).stderr
                self.assertEqual("[lost-end]" in errors, path != whole, errors)
        self.assertNotIn("[lost-end]", armtrace("decode", cut).stderr)

    def test_no_source(self):
        self.assertNotIn("bl      leaf", self.text(self.faulted, "--last", 20, "--no-source"))

    def test_etmv3_names_the_instruction_that_did_not_complete(self):
        """Two instructions are traced: a move, and a load or a system call."""
        load, call = 0xE5910000, 0xEF000000
        start = V3_SYNC + struct.pack("<BBI", 8, 0x21, 0x1000) + b"\x88"
        for second, packet, expected in (
                (load, v3_exception(12, cancels=True), [("0x1004", "data-fault")]),
                (load, v3_exception(14), [("0x1004", None), ("0x1008", "irq")]),
                (call, v3_exception(10), [("0x1004", None), ("0x1004", "syscall")])):
            code = struct.pack("<3I", 0xE3A01000, second, 0xEAFFFFFE)
            arguments = board(start + packet, code, "protocol: etmv3, registers: {etmcr: 0}")
            self.assertEqual(pick(decode(*arguments, "--insn-trace"), "ip", "exception"),
                             [("0x1000", None), *expected])


class Thumb(unittest.TestCase):
    """An interrupt comes inside an IT block, so that a range starts there."""

    @classmethod
    def setUpClass(cls):
        halves = [int(half, 16) for encoding, _ in THUMB for half in encoding.split()]
        trace = (t32_start(0x1000) + t32_exception(M_SYSTICK, 0x1008) + b"\x04"
                 + t32_address(0x1008) + E + t32_exception(M_HARD_FAULT, 0x101A))
        cls.arguments = board(trace, struct.pack(f"<{len(halves)}H", *halves), v4_unit("armv7-m"))
        cls.texts = [text for _, text in THUMB]

    def annotate(self, span):
        return read_csv(armtrace("annotate", *self.arguments, "--addr-range", span, "--format",
                                 "csv").stdout)

    def test_insn_trace(self):
        rows = decode(*self.arguments, "--insn-trace")
        self.assertEqual(pick(rows, "instruction"),
                         [*self.texts[:4], None, *self.texts[4:7], *self.texts[9:]])
        self.assertEqual([name for name in pick(rows, "exception") if name],
                         ["systick", "hard-fault"])
        self.assertEqual(pick(instructions(*self.arguments, "--last", 5), "instruction")[0],
                         "movwne  r1, #0x2")

    def test_a_range_that_runs_from_one_dump_into_the_next(self):
        trace, _, config = board(t32_start(0x1000) + E, bytes.fromhex("0120 0221"),
                                 v4_unit("armv7-m"))
        (config.parent / "more.bin").write_bytes(bytes.fromhex("40f20302 fee7"))
        config.write_text(config.read_text().replace(
            "0x1000}", "0x1000}, {file: more.bin, address: 0x1004}"))
        self.assertEqual(pick(instructions(trace, "--config", config), "ip", "instruction"),
                         [("0x1000", "movs    r0, #0x1"), ("0x1002", "movs    r1, #0x2"),
                          ("0x1004", "movw    r2, #0x3"), ("0x1008", "b       0x1008")])

    def test_a_page_leads_to_each_range(self):
        page = page_data(armtrace("annotate", *self.arguments, "--addr-range", "0x1000+4",
                                  "--addr-range", "0x1010+2", "--format=html").stdout)
        table, *listings = page["sections"]
        self.assertEqual(pick(table["rows"], "symbol"), ["0x1010-0x1012", "0x1000-0x1004"])
        self.assertEqual(pick(table["rows"], "symbol", "dso"), pick(listings, "symbol", "dso"))

    def test_annotate_a_memory_dump(self):
        rows = self.annotate("0,0x2000")
        self.assertEqual(pick(rows, "instruction"), self.texts)
        self.assertEqual("".join(pick(rows, "executed")), "11111110010")
        self.assertEqual(pick(self.annotate("0x100a-0x1012"), "address", "kind"),
                         [("0x100c", ""), ("0x1010", "jump")])
        self.assertIn("needs --addr-range", armtrace("annotate", *self.arguments, status=2).stderr)


class Exceptions(unittest.TestCase):
    """OpenCSD's words for each packet, which `dump` and trc_pkt_lister show, are the reference."""

    NAMES = {
        "pereset": "reset", "systemerror": "serror", "asyncdataabort": "serror", "svc": "syscall",
        "instdebug": "breakpoint", "datadebug": "watchpoint", "instfault": "instructionfault",
        "prefetchabort": "instructionfault", "undefinedinstr": "undefined", "lazyfppush": "lazyfp",
        "reserved": "other", "generic": "other"}

    def both(self, arguments):
        """Our names and OpenCSD's, in one spelling."""
        words = re.findall(r"(?:Exception\.; |Excep(?:tion)?=)([^;[\n]*)",
                           armtrace("dump", *arguments).stdout)
        theirs = [re.sub(r"\W", "", word).lower() for word in words]
        ours = pick(decode(*arguments, "-F", "exception"), "exception")
        return ([name.replace("-", "") for name in ours if name],
                [self.NAMES.get(word, word) for word in theirs])

    def check_each(self, numbers, encode, start, unit):
        """Callers leave out the numbers for which OpenCSD's table is outdated or out of step."""
        ours, theirs = self.both(board(start + b"".join(map(encode, numbers)), bytes(16), unit))
        self.assertEqual(len(ours), len(numbers))
        self.assertEqual(ours, theirs)

    def test_etmv4(self):
        self.check_each(range(16), lambda number: exception(number, 0x1000) + address(0x1000),
                        a64_start(0x1000), v4_unit("armv8-a"))

    def test_etmv4_m_profile(self):
        self.check_each([*range(1, 7), *range(8, 32), 0x208, 0x3EF],
                        lambda number: t32_exception(number, 0x1000) + t32_address(0x1000),
                        t32_start(0x1000), v4_unit("armv7-m"))

    def test_etmv3(self):
        start = V3_SYNC + struct.pack("<BBI", 8, 0x21, 0x1000)
        cores = {"armv7-r": range(1, 16), "armv7-m": [*range(1, 19), 24, 99]}
        for architecture, numbers in cores.items():
            unit = f"protocol: etmv3, architecture: {architecture}, registers: {{etmcr: 0}}"
            self.check_each(numbers, v3_exception, start, unit)

    def test_calls_are_told_apart_by_their_instruction(self):
        code = struct.pack("<4I", 0xD4000001, 0xD4000002, 0xD4000003, 0)
        trace = a64_start(0x1000) + b"".join(exception(2, ip) + address(ip)
                                             for ip in (0x1004, 0x1008, 0x100C))
        self.assertEqual(pick(decode(*board(trace, code), "-F", "exception"), "exception"),
                         ["syscall", "hvc", "smc"])

    def test_public_snapshots(self):
        for name in "juno_r1_1", "ete_mem", "001-ack_test", "Snowball", "trace_cov_a15":
            with self.subTest(name):
                ours, theirs = self.both([shared("captures/snapshots") / name])
                self.assertTrue(ours)
                merged = ["call" if each in ("syscall", "hvc", "smc") else each for each in ours]
                self.assertCountEqual(merged, theirs)


class Text(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.sampled, cls.traced = compile_script(workload.script()), Trace(BUSY).path

    def commands(self):
        yield from ([path, *last] for path in (self.sampled, self.traced)
                    for last in ([], ["--last", 5]))
        yield self.traced, "--insn-trace", "--time", "0%-10%"
        yield self.traced, "--insn-trace", "--last", 5

    def test_it_has_titles_and_fits(self):
        for arguments in self.commands():
            with self.subTest(arguments):
                piped = armtrace("decode", *arguments).stdout.splitlines()
                self.assertRegex(piped[0], r"^ *time cpu comm +tid .*location")
                rows = [line for line in piped if "journey.c" not in line]
                self.assertLessEqual(max(map(len, rows)), 110)
                narrow = on_terminal(72, "decode", *arguments)
                self.assertEqual(len(narrow), len(piped))
                self.assertLessEqual(max(map(len, narrow)), 72)

    def test_the_reports_on_calls_fit(self):
        path = Trace("--cpus 2 --quantum 150 --interrupts 40 --cycles 9").path
        piped = armtrace("decode", path, "--call-trace").stdout.splitlines()
        for columns in 80, 100, 120:
            lines = on_terminal(columns, "decode", path, "--call-trace")
            self.assertEqual(len(lines), len(piped))
            self.assertLessEqual(max(map(len, lines)), columns)
            self.assertRegex(lines[0], r"duration .*call$")
            lines = on_terminal(columns, "stats", path, "--view", "calls", "--sort", "self_cycles")
            table = lines[next(i for i, line in enumerate(lines) if "function" in line):]
            self.assertLessEqual(max(map(len, table)), columns)
            self.assertRegex(table[0], r"calls .*total time +self cycles .*took +from +function")

    def test_a_long_name_gives_way_to_its_remark(self):
        renamed = scratch()
        execute([CROSS + "objcopy", "--redefine-sym", "_start=" + "größe_" * 30,
                 cross_compile("-static", PROGRAMS / "tasks.S"), renamed])
        start = int(re.search(r"(\w+) T grö", execute([CROSS + "nm", renamed]).stdout)[1], 16)
        path = etm.capture(f'mmap pid=7 start=0x400000 size=0x1000 path="{renamed}"\n'
                           + etm.block(SYNC + etm.trace_on(start) + E))
        piped = armtrace("decode", path, "--call-trace").stdout.splitlines()[1]
        rows = {width: on_terminal(width, "decode", path, "--call-trace")[1]
                for width in range(72, 80)}
        for columns, row in {**rows, 160: piped}.items():
            self.assertRegex(row, r" grö\w*\.\.  \(no return seen\)$")
            self.assertLessEqual(len(row), columns)

    def test_chosen_fields_in_a_pipe_have_no_titles(self):
        self.assertRegex(armtrace("decode", self.sampled, "-F", "ip").stdout, r"^( *0x\w+\n)+$")

    def test_a_name_is_cut_only_in_the_usual_fields(self):
        name = "größe_" * 20
        renamed = scratch()
        execute([CROSS + "objcopy", "--redefine-sym", f"_start={name}",
                 link(PROGRAMS / "annotated.S"), renamed])
        path = capture(renamed, [f"op=load pc={TEXT + 4}"])
        self.assertEqual(armtrace("decode", path, "-F", "location").stdout, f"{name}+0x4\n")
        piped = armtrace("decode", path).stdout.splitlines()[1]
        self.assertRegex(piped, r" grö\w*\.\.\w*e_\+0x4 ")
        self.assertLessEqual(len(piped), 160)
        for columns in range(72, 80):
            row = on_terminal(columns, "decode", path)[1]
            self.assertRegex(row, r" grö\w*\.\.\w*e_\+0x4 ")
            self.assertLessEqual(len(row), columns)


if __name__ == "__main__":
    main()
