"""Code that is not what ran, under true traces: qemu's runs in three instruction sets, as
simulated ETMv4 that is encoded here from LLVM's disassembly, and real ETMv3 and PTM captures."""

import functools
import itertools
import os
import random
import re
import shutil
import struct
import unittest
from collections import namedtuple

import etm_bytes as etm
from common import PROGRAMS, armtrace, execute, main, scratch, shared, stats, warnings
from etm_runs import need

START = 0x10000
SEEDS = int(os.environ.get("ARMTRACE_SEEDS", 6))
SYSTEM_CALL = 2

# `unit` is the least size of an instruction, and `ahead` what a branch adds to its displacement.
Isa = namedtuple("Isa", "triple cpu qemu architecture nop unit ahead")
ISAS = {
    "a64": Isa("aarch64-linux-gnu", "cortex-a53", "qemu-aarch64", "armv8-a", "1f2003d5", 4, 0),
    "a32": Isa("armv7a-linux-gnueabi", "cortex-a15", "qemu-arm", "armv8-a", "00f020e3", 4, 8),
    "t32": Isa("thumbv7a-linux-gnueabi", "cortex-a15", "qemu-arm", "armv8-r", "00bf", 2, 4),
}
CONDITION = r"\.?(eq|ne|hs|lo|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)"
CONDITIONAL = re.compile(rf"\w+?{CONDITION}\b|[ct]bn?z")
DIRECT = re.compile(rf"(bl?({CONDITION})?(\.w)?|[ct]bn?z)\t")
INDIRECT = re.compile(rf"ret|bl?r\t|bl?x({CONDITION})?\t|tb[bh]\t|pop.*pc"
                      rf"|(movs?|ldr|adds?)({CONDITION})?(\.w)?\tpc")


def is_branch(text):
    return bool(DIRECT.match(text) or INDIRECT.match(text))


class Code(namedtuple("Code", "isa data start")):
    def at(self, address):
        """The bytes of one instruction."""
        rest = self.data[address - self.start:]
        return rest[:2 if self.isa.unit == 2 and rest[1] < 0xE8 else 4]

    def replaced(self, address, new):
        offset = address - self.start
        return self._replace(data=self.data[:offset] + new + self.data[offset + len(new):])

    def addresses(self, start, end):
        while start < end:
            yield start
            start += len(self.at(start))

    def disassemble(self, addresses):
        """LLVM's text for each address. It is empty for what LLVM takes for no instruction."""
        addresses = sorted(set(addresses))
        groups = "".join(f"[{' '.join(map(hex, self.at(each)))}]\n" for each in addresses)
        result = execute([need("llvm-mc-19"), "--disassemble", f"-triple={self.isa.triple}",
                          f"-mcpu={self.isa.cpu}"], input=groups.encode(), status=None)
        invalid = set(map(int, re.findall(r":(\d+):\d+: warning: invalid", result.stderr)))
        texts = iter(re.findall(r"(?m)^\t(\w.*)", result.stdout))
        return {address: "" if line in invalid else next(texts)
                for line, address in enumerate(addresses, 1)}

    def address_packet(self, value):
        if self.isa.unit == 2:
            return struct.pack("<BBBH", 0x9B, value >> 1 & 0x7F, value >> 8 & 0xFF, value >> 16)
        return struct.pack("<BBBH", 0x9A, value >> 2 & 0x7F, value >> 9 & 0x7F, value >> 16)

    def packets(self, address, text, after):
        """For one step of a path, which the instruction must allow."""
        following = address + len(self.at(address))
        if text.startswith("svc"):
            exception = bytes([0x06, SYSTEM_CALL << 1 | 1]) + self.address_packet(following)
            return exception + (b"\x04" + self.address_packet(after) if after else b"")
        if not is_branch(text):
            assert after == following, f"{text} at {address:#x} leads to {after}"
            return etm.E if text.startswith("isb") else b""
        if after == following and CONDITIONAL.match(text):
            return etm.N
        if INDIRECT.match(text):
            return etm.E + self.address_packet(after)
        displacement = int(text.split("#")[-1], 0)
        assert after == address + self.isa.ahead + displacement, f"{text} at {address:#x}"
        return etm.E

    def trace_of(self, path):
        texts = self.disassemble(path)
        context = b"\x81\x30" if self.isa is ISAS["a64"] else b"\x81\x20"
        steps = (self.packets(address, texts[address], after)
                 for address, after in zip(path, path[1:] + [None]))
        return etm.SYNC + b"\x04" + context + self.address_packet(path[0]) + b"".join(steps)


class Run:
    """journey.c for one instruction set: its code, its path under qemu, and a trace of that."""

    def __init__(self, name, options="-O2"):
        self.name, self.isa, self.elf = name, ISAS[name], scratch()
        execute([need("clang-19"), f"--target={self.isa.triple}", f"-mcpu={self.isa.cpu}",
                 *["-mthumb"] * (name == "t32"), *options.split(), "-w", "-nostdlib", "-static",
                 "-fomit-frame-pointer", f"--ld-path={need('ld.lld-19')}",
                 f"-Wl,-Ttext={START:#x}", "-o", self.elf, PROGRAMS / "journey.c"])
        text = scratch()
        execute([need("llvm-objcopy-19"), "-O", "binary", "-j", ".text", self.elf, text])
        self.code = Code(self.isa, text.read_bytes(), START)

    @functools.cached_property
    def path(self):
        qemu, log = need(self.isa.qemu), scratch()
        renamed = "-one-insn-per-tb" in execute([qemu, "-h"], status=None).stdout
        execute([qemu, "-one-insn-per-tb" if renamed else "-singlestep", "-d", "exec,nochain",
                 "-D", log, self.elf])
        found = re.findall(r"(?m)^Trace .*?/(\w+)/", log.read_text())
        return [int(address, 16) for address in found]

    @functools.cached_property
    def branches(self):
        return [address for address, text in self.code.disassemble(self.path).items()
                if is_branch(text)]

    @functools.cached_property
    def trace(self):
        path = scratch(".bin")
        path.write_bytes(self.code.trace_of(self.path))
        return path

    @functools.cached_property
    def range_count(self):
        texts = self.code.disassemble(self.path)
        return sum(is_branch(texts[each]) or texts[each][:3] in ("isb", "svc")
                   for each in self.path)

    def arguments(self, code):
        """For the trace, with other code under it."""
        dump, config = scratch(".bin"), scratch(".yaml")
        dump.write_bytes(code.data)
        config.write_text(f"""version: 1
sinks: [{{name: sink, framing: raw}}]
trace_units:
  - {{cpu: 0, protocol: etmv4, architecture: {self.isa.architecture},
     registers: {{trcconfigr: 0x1, trcidr0: 0x28000ea1, trcidr2: 0x488}}}}
memory: [{{file: {dump}, address: {code.start}}}]
""")
        return self.trace, "--config", config


run = functools.lru_cache(maxsize=None)(Run)


def remove_a_branch(true, chance):
    address = chance.choice(true.branches)
    count = len(true.code.at(address)) // true.isa.unit
    return true.code.replaced(address, bytes.fromhex(true.isa.nop) * count)


def add_a_branch(true, chance):
    code = true.code
    address = chance.choice(sorted(set(true.path) - set(true.branches)))
    fitting = [code.at(each) for each in true.branches
               if len(code.at(each)) == len(code.at(address))]
    return code.replaced(address, chance.choice(fitting))


def swap_two_parts(true, chance):
    code, size = true.code, true.isa.unit * chance.randint(6, 24)
    first, second = (size * index for index in chance.sample(range(len(code.data) // size), 2))
    return (code.replaced(START + first, code.data[second:second + size])
            .replaced(START + second, code.data[first:first + size]))


def shift(true, chance):
    distance = true.isa.unit * chance.choice([-1, 1]) * chance.randint(1, 12)
    return true.code._replace(start=START + distance)


def swap_the_build(true, chance):
    return run(true.name, chance.choice(["-O1", "-Os", "-O2 -DSEED=2"])).code


def decoded_ranges(code, arguments):
    """Each as the addresses of its instructions."""
    text = armtrace("decode", "--ranges", "--format", "csv", "-F", "start,end", *arguments).stdout
    expand = functools.lru_cache(maxsize=None)(
        lambda line: list(code.addresses(*(int(part, 16) for part in line.split(",")))))
    return [expand(line) for line in text.splitlines()[1:]]


class UnderQemu(unittest.TestCase):
    def check(self, true, code):
        """What must hold for any code. Returns the path, and whether it is called exact."""
        arguments = true.arguments(code)
        report, ranges = stats(*arguments), decoded_ranges(code, arguments)
        path = [address for each in ranges for address in each]
        self.assertEqual(report["totals"]["instructions"], len(path))
        # It could have run: no range passes a branch, and each has an element of the trace.
        inner = code.disassemble(address for each in ranges for address in each[:-1])
        self.assertEqual([text for text in inner.values() if is_branch(text)], [])
        self.assertLessEqual(len(ranges), true.range_count)
        is_exact = report["totals"]["exact"]
        self.assertEqual(is_exact, not warnings(report).keys() & {"code-mismatch", "missing-code"})
        if true.name == "a64":
            self.assertEqual(stats(*arguments, "--engine", "opencsd"), report)
        return path, is_exact

    def changed(self, *changes):
        for name, change, seed in itertools.product(ISAS, changes, range(SEEDS)):
            code = change(run(name), random.Random(seed))
            yield self.subTest(f"{name}, {change.__name__}, seed {seed}"), run(name), code

    def test_the_right_code_gives_the_true_path(self):
        for true in map(run, ISAS):
            self.assertEqual(self.check(true, true.code), (true.path, True), true.name)

    def test_shifted_or_rebuilt_code_is_exact_only_if_it_gives_the_truth(self):
        for case, true, code in self.changed(shift, swap_the_build):
            with case:
                path, is_exact = self.check(true, code)
                self.assertTrue(not is_exact or path == true.path)

    def test_patched_code_is_exact_only_if_no_decoder_could_tell(self):
        """A small change can give a program whose own trace is the same, byte for byte."""
        for case, true, code in self.changed(remove_a_branch, add_a_branch, swap_two_parts):
            with case:
                path, is_exact = self.check(true, code)
                if is_exact and path != true.path:
                    self.assertTrue(code.trace_of(path) == true.trace.read_bytes())


class OnHardware(unittest.TestCase):
    DUMPS = {"TC2": "kernel_dump.bin", "Snowball": "kernel_dump.bin",
             "tc2-ptm-rstk-t32": "mem_Cortex-A15_0_1_RO_CODE.bin"}

    def test_shifted_code_is_noticed_in_every_source(self):
        for name, dump in self.DUMPS.items():
            original, copy = shared("captures/snapshots") / name, scratch()
            shutil.copytree(original, copy, copy_function=shutil.copyfile)
            code = (original / dump).read_bytes()
            ids = armtrace("decode", "--ranges", "--format", "csv", "-F", "trace_id", original)
            for trace_id in set(ids.stdout.split()[1:]):
                truth = stats(original, "--trace-id", trace_id)
                self.assertNotIn("code-mismatch", warnings(truth))
                for distance in -64, -4, 4, 12, 4096:
                    with self.subTest(f"{name}, source {trace_id}, by {distance}"):
                        (copy / dump).write_bytes(code[distance:] + code[:distance])
                        report = stats(copy, "--trace-id", trace_id, "--strict", status=1)
                        self.assertIn("code-mismatch", warnings(report))
                        self.assertFalse(report["totals"]["exact"])
                        self.assertLessEqual(report["totals"]["instructions"],
                                             truth["totals"]["instructions"])


if __name__ == "__main__":
    main()
