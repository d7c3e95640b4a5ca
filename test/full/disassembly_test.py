"""32-bit code and recent A64 against qemu's log, llvm-objdump and llvm-addr2line.

The traces are simulated from the log, by an encoder that knows only what llvm-objdump prints.
"""

import re
import struct
import unittest
from collections import Counter

from common import (armtrace, compile_script, decode, execute, main, pick, read_csv, scratch,
                    shared)
from etm_bytes import E, N, SYNC, board, t32_address, v4_unit
from etm_runs import need

CONDITION = "(eq|ne|hs|lo|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)?"
BRANCH = re.compile(rf"(bl?x?{CONDITION}(\.w)?|cbn?z|tb[bh]) |\w+(\.w)? (pc,|.*\{{.*pc\}})")
DATA = re.compile(r"\.(word|short|byte) ")
FRAME = re.compile(r"\n(\w+)\n.*:(\d+)")
SOURCE = r"""
#define APART __attribute__((noinline))
volatile unsigned sink;
static inline unsigned mix(unsigned x) { return x > 0x12345678 ? x - 0x9e3779b9 : x * 0x01000193; }
APART unsigned choose(unsigned x) {
    switch (x & 7) {
    case 0: sink = 1; return x + 1;
    case 1: sink += 2; return mix(x);
    case 2: return sink ^ x;
    case 3: sink = x; return 0xbf08cafe;
    case 4: return mix(sink);
    default: return x >> 3;
    }
}
APART float scale(float x) { return x * -0.533f + 3.14159f; }
APART OTHER unsigned other(unsigned x) { return x & 1 ? mix(x) : choose(x + 0x40021000); }
__attribute__((section(".late"))) void never(void) { sink = mix(sink); }
void _start(void) {
    for (unsigned i = 0, x = 1; i < 40; i++)
        sink = x = other(choose(x + i)) + (unsigned)scale((float)i);
    __asm__ volatile("mov r0, #0; mov r7, #1; svc #0");
}
"""
BUILDS = {"t32": ["-mthumb", "-Oz", '-DOTHER=__attribute__((target("arm")))'],
          "a32": ["-marm", "-O2", '-DOTHER=__attribute__((target("thumb")))']}


def compile_text(text, *options):
    source, elf = scratch(".c"), scratch(".elf")
    source.write_text(text)
    execute([need("clang-19"), "-g", "-nostdlib", "-static", "-fuse-ld=lld", *options, source,
             "-o", elf])
    return elf


def plain(text):
    """Without comments and names, and with all numbers in one base."""
    text = " ".join(re.split(r" *(?:<|@|//)", text)[0].split())
    return re.sub(r"\b0x\w+", lambda number: str(int(number[0], 16)), text)


def objdump(elf):
    """The size and text at each address, and the addresses that hold T32."""
    listing, thumb = {}, set()
    for line in execute([need("llvm-objdump-19"), "-dz", elf]).stdout.splitlines():
        if match := re.match(r" *(\w+): +([0-9a-f ]+)\t(.*)", line):
            address, parts = int(match[1], 16), match[2].split()
            listing[address] = len("".join(parts)) // 2, plain(match[3])
            if len(parts[0]) == 4:
                thumb.add(address)
    return listing, thumb


def annotate(*arguments):
    return read_csv(armtrace("annotate", *arguments, "--format=csv").stdout)


def annotate_all(listing, *arguments):
    return annotate(*arguments, "--addr-range", f"{min(listing)},{max(listing) + 1}")


def ours(rows, name):
    return [(int(row[name], 16), plain(row["instruction"])) for row in rows]


class Run32:
    def __init__(self, options):
        self.elf = compile_text(SOURCE, "--target=armv7a-linux-gnueabihf", *options)
        self.listing, self.thumb = objdump(self.elf)
        log, qemu = scratch(".log"), need("qemu-arm")
        renamed = "-one-insn-per-tb" in execute([qemu, "-h"], status=None).stdout
        execute([qemu, "-one-insn-per-tb" if renamed else "-singlestep", "-d", "exec,nochain", "-D",
                 log, self.elf])
        self.path = [int(address, 16) for address
                     in re.findall(r"^Trace .*?/(\w+)/", log.read_text(), re.MULTILINE)]
        self.arguments = board(self.trace(), unit=v4_unit("armv7-a"))

    def address(self, value):
        if value in self.thumb:
            return t32_address(value)
        return struct.pack("<BBBH", 0x9A, value >> 2 & 0x7F, value >> 9 & 0x7F, value >> 16)

    def trace(self):
        """Every taken branch has its target. The last instruction is the call that exits."""
        trace = SYNC + b"\x04\x81\x00" + self.address(self.path[0])
        for address, after in zip(self.path, self.path[1:]):
            size, text = self.listing[address]
            if BRANCH.match(text):
                falls_through = after == address + size and not text.startswith("tb")
                trace += N if falls_through else E + self.address(after)
        end = self.path[-1] + self.listing[self.path[-1]][0]
        return trace + b"\x06\x05" + self.address(end)

    def annotate(self, elf):
        return annotate_all(self.listing, *self.arguments, "--elf", elf)


class Cores32(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.runs = {name: Run32(options) for name, options in BUILDS.items()}

    def each(self):
        for name, run in self.runs.items():
            stripped = scratch(".elf")
            execute([need("llvm-strip-19"), "-o", stripped, run.elf])
            yield name, run, stripped

    def test_insn_trace(self):
        for name, run, stripped in self.each():
            for elf in run.elf, stripped:
                with self.subTest(name, stripped=elf is stripped):
                    *rows, last = decode(*run.arguments, "--elf", elf, "--insn-trace")
                    self.assertEqual(ours(rows, "ip"),
                                     [(address, run.listing[address][1]) for address in run.path])
                    self.assertEqual((last["exception"], int(last["ip"], 16)),
                                     ("syscall", run.path[-1]))

    def test_annotate_follows_mapping_symbols(self):
        for name, run, _ in self.each():
            with self.subTest(name):
                rows = run.annotate(run.elf)
                # The two cut data into words at different places.
                self.assertEqual([row for row in ours(rows, "address") if not DATA.match(row[1])],
                                 [(address, text) for address, (_, text) in run.listing.items()
                                  if not DATA.match(text)])
                texts = "\n".join(pick(rows, "instruction"))
                self.assertRegex(texts, r"(?m)^\.word")
                self.assertRegex(texts, r"(?m)^it")

    def test_annotate_counts_with_and_without_symbols(self):
        for name, run, stripped in self.each():
            for elf in run.elf, stripped:
                with self.subTest(name, stripped=elf is stripped):
                    rows = [row for row in run.annotate(elf) if row["executed"] != "0"]
                    counts = {int(row["address"], 16): int(row["executed"]) for row in rows}
                    self.assertEqual(counts, Counter(run.path))
                    self.assertEqual(dict(ours(rows, "address")),
                                     {address: run.listing[address][1] for address in run.path})

    def test_inline_stack(self):
        run = self.runs["t32"]
        rows = decode(*run.arguments, "--elf", run.elf, "--insn-trace", "-F", "+inline_stack")
        stacks = {row["address"]: row["inline_stack"] for row in rows if row["inline_stack"]}
        text = execute([need("llvm-addr2line-19"), "-aif", "-e", run.elf, *stacks]).stdout
        self.assertEqual([[(frame["function"], frame["line"] or 0) for frame in frames]
                          for frames in stacks.values()],
                         [[(name, int(line)) for name, line in FRAME.findall(block)]
                          for block in re.split(r"(?m)^0x", text)[1:]])
        self.assertGreater(len(stacks), 0.9 * len(set(run.path)))
        self.assertGreater(max(map(len, stacks.values())), 1)

    def test_the_shared_cortex_m_case(self):
        folder, elf = shared("cases/coresight"), scratch(".elf")
        execute([need("clang-19"), "--target=thumbv7m-none-eabi", "-nostdlib", "-fuse-ld=lld",
                 "-Wl,-Ttext=0x8000000,-e,main", folder / "thumb.s", "-o", elf])
        rows = annotate(folder / "thumb.bin", "--elf", elf, "--config", folder / "armv7-m.yaml",
                        "--symbol", "work")
        self.assertEqual([(row["instruction"].split()[0], row["executed"]) for row in rows],
                         [("movw", "6"), ("ldm.w", "6"), ("adds", "6"), ("bx", "6")])


class RecentCores(unittest.TestCase):
    LOOPS = """
        _Atomic int count; float a[999], b[999];
        __attribute__((noinline)) void leaf(void) { count += 2; }
        void _start(int n) {
            for (int i = 0; i < n; i++) if (b[i] > 0) a[i] *= b[i];
            leaf();
            count = 1;
        }"""

    def check(self, elf, arguments, *mnemonics):
        listing, _ = objdump(elf)
        rows = annotate_all(listing, *arguments)
        self.assertEqual(dict(ours(rows, "address")),
                         {address: text for address, (_, text) in listing.items()})
        for mnemonic in mnemonics:
            self.assertRegex("\n".join(pick(rows, "instruction")), f"(?m)^{mnemonic}")

    def test_neoverse_v2(self):
        elf = compile_text(self.LOOPS, "--target=aarch64-linux-gnu", "-O3", "-mcpu=neoverse-v2",
                           "-mbranch-protection=standard", "-Wl,-Ttext=0x401000", "-ffast-math")
        records = scratch(".spe")
        compile_script("capture raw\nspe op=other pc=0x401000 repeat=9\n", records)
        self.check(elf, [records, "--input-type=spe", "--elf", elf], "ldadd", "ld1w", "paciasp")

    def test_cortex_m55(self):
        elf = compile_text(self.LOOPS, "--target=thumbv8.1m.main-none-eabihf", "-O3", "-ffast-math",
                           "-mcpu=cortex-m55", "-Wl,-Ttext=0x1000")
        trace = SYNC + b"\x04\x81\x00" + t32_address(0x1000) + b"\x06\x1f" + t32_address(0x1004)
        self.check(elf, [*board(trace, unit=v4_unit("armv8.1-m")), "--elf", elf], "le", "vpt|vpst")


if __name__ == "__main__":
    main()
