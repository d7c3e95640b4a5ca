"""BOLT, LLVM, AutoFDO and gcc take the exports, and the programs that they rebuild still run."""

import re
import unittest
from collections import Counter

from common import CROSS, EMULATOR, armtrace, execute, main, scratch
from etm_runs import SIMULATOR, need

ROUNDS, RARE = 4000, 400
INTERVAL, PASSES = 64, 40
SOURCE = """
#define STEP __attribute__((noinline))
static volatile unsigned long total = 1;

static inline long call_kernel(long number, long a, const void *b, long c)
{
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x2 __asm__("x2") = c;
    register const void *x1 __asm__("x1") = b;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2) : "memory");
    return x0;
}

static inline __attribute__((always_inline)) void stir(void) { total = total * 31 + 7; }
STEP void never(void) { total = 0; }
STEP void rare(void) { total += 3; }

STEP void hot(int round)
{
    if (round % 10 == 0)
        rare();
    if (round > 5000)
        never();
    stir();
}

STEP void work(void)
{
    for (volatile int round = 0; round < 4000; round++)
        hot(round);
}

void _start(void)
{
    work();
    char text[16];
    for (int i = 0; i < 16; i++)
        text[i] = (char)('a' + (total >> 4 * i & 15));
    call_kernel(64, 1, text, sizeof(text));
    for (;;)
        call_kernel(93, 0, 0, 0);
}
"""


def tool(name):
    return need(name + "-19")


class Program:
    """One way to build the program, and the captures of its run."""

    flags = ()

    @staticmethod
    def compiler():
        return tool("clang"), "--target=aarch64-linux-gnu"

    @classmethod
    def build(cls, name, *options):
        path = cls.folder / name
        result = execute([*cls.compiler(), "-O2", "-g", "-nostdlib",
                          "-Wl,--build-id,--emit-relocs", *cls.flags, *options, "-o", path,
                          cls.folder / "app.c"])
        return path, result.stderr

    @classmethod
    def setUpClass(cls):
        cls.folder, cls.qemu = scratch(), need("qemu-aarch64")
        need(CROSS + "ld")
        cls.folder.mkdir()
        (cls.folder / "app.c").write_text(SOURCE)
        cls.app, _ = cls.build("app")
        log = cls.folder / "log"
        renamed = "-one-insn-per-tb" in execute([cls.qemu, "-h"], status=None).stdout
        cls.answer = execute([cls.qemu, "-one-insn-per-tb" if renamed else "-singlestep",
                              "-d", "exec,nochain", "-D", log, cls.app]).stdout
        assert len(cls.answer) == 16
        for trace, options in ("spe", ("--interval", INTERVAL, "--passes", PASSES)), ("etm", ()):
            execute([*EMULATOR, SIMULATOR, trace, cls.app, log, cls.folder / trace, *options])

    def export(self, trace, kind):
        path = self.folder / f"{trace}.{kind}"
        armtrace("export", self.folder / trace, "--to", kind, "--dso", "app", "-o", path)
        return path

    def check_count(self, trace, found, runs):
        """ETM is exact. SPE is within five standard deviations."""
        expected = runs if trace == "etm" else runs * PASSES / INTERVAL
        self.assertAlmostEqual(found, expected, delta=0 if trace == "etm" else 5 * expected**0.5)


class Layout(Program):
    """The tests of one way to link."""

    def check_bolt(self, trace):
        profile, rebuilt = self.folder / f"{trace}.fdata", self.folder / f"{trace}.bolted"
        # Under its versioned name, perf2bolt would write a binary and not a profile.
        report = execute([tool("perf2bolt"), self.app, "--pa", "-p", self.export(trace, "bolt"),
                          "--aggregate-only", "-o", profile]).stdout
        self.assertRegex(report, r"traces mismatching disassembled function contents: 0\b")
        calls, inside = Counter(), Counter()
        for line in profile.read_text().splitlines():
            _, source, offset, _, target, target_offset, _, count = line.split()
            if target_offset == "0" and source != target:
                calls[target] += int(count)
            elif source == target == "hot":
                inside[offset] += int(count)
        self.check_count(trace, calls["hot"], ROUNDS)
        self.check_count(trace, calls["rare"], RARE)
        self.assertNotIn("never", calls)
        # The two ways out of the first test, one of which falls through, add up to every call.
        self.check_count(trace, inside[min(inside, key=lambda text: int(text, 16))], ROUNDS)
        result = execute([tool("llvm-bolt"), self.app, "-data", profile, "-o", rebuilt,
                          "-reorder-blocks=ext-tsp", "-reorder-functions=cdsort"])
        self.assertRegex(result.stdout, r"[3-5] out of \d+ functions .* non-empty execution")
        self.assertNotRegex(result.stdout + result.stderr, "invalid .*profile")
        self.assertEqual(execute([self.qemu, rebuilt]).stdout, self.answer)

    def check_llvm(self, trace):
        profile = self.folder / f"{trace}.prof"
        execute([tool("llvm-profgen"), f"--binary={self.app}", "--format=text",
                 f"--unsymbolized-profile={self.export(trace, 'llvm')}", f"--output={profile}"])
        text = profile.read_text()
        entries = {name: int(count) for name, count in re.findall(r"(?m)^(\w+):\d+:(\d+)$", text)}
        self.assertEqual(next(iter(entries)), "hot")
        self.check_count(trace, entries["hot"], ROUNDS)
        self.check_count(trace, entries["rare"], RARE)
        self.assertFalse(entries.get("never"))
        self.check_count(trace, int(re.search(r"stir:\d+\n +0: (\d+)", text)[1]), ROUNDS)
        rebuilt, remarks = self.build(f"{trace}.optimised", f"-fprofile-sample-use={profile}",
                                      "-Rpass-analysis=sample-profile")
        self.assertRegex(remarks, r"Applied [1-9]\d* samples from profile")
        self.assertEqual(execute([self.qemu, rebuilt]).stdout, self.answer)

    def test_bolt_from_spe(self):
        self.check_bolt("spe")

    def test_bolt_from_etm(self):
        self.check_bolt("etm")

    def test_llvm_from_spe(self):
        self.check_llvm("spe")

    def test_llvm_from_etm(self):
        self.check_llvm("etm")

    def test_folded_spe_has_inlined_frames(self):
        self.assertIn(";app;hot;stir ", self.export("spe", "folded").read_text())


class Fixed(Layout, unittest.TestCase):
    flags = "-static", "-fno-pie"


class Pie(Layout, unittest.TestCase):
    flags = "-static-pie", "-fpie"


class LldFixed(Layout, unittest.TestCase):
    flags = *Fixed.flags, "-fuse-ld=lld"


class LldPie(Layout, unittest.TestCase):
    flags = *Pie.flags, "-fuse-ld=lld"


class AutoFdo(Program):
    """Debian's AutoFDO reads no DWARF 5."""

    def convert(self, trace, name, *options):
        execute([need(name), f"--binary={self.app}", "--profiler=text",
                 f"--profile={self.export(trace, 'autofdo')}", *options])

    def check_entries(self, trace, pattern, text):
        entries = {name: int(count) for name, count in re.findall(pattern, text, re.MULTILINE)}
        self.check_count(trace, entries["hot"], ROUNDS)
        self.check_count(trace, entries["rare"], RARE)
        self.assertNotIn("never", entries)


class GccFixed(AutoFdo, unittest.TestCase):
    flags = *Fixed.flags, "-gdwarf-4"

    @staticmethod
    def compiler():
        """gcc 12 changed the profile's strings, which Debian's AutoFDO writes in the older form."""
        return (need(CROSS + "gcc-11"),)

    def test_gcc_finds_the_hot_functions(self):
        for trace in "spe", "etm":
            profile, dump = self.folder / f"{trace}.gcov", self.folder / f"{trace}.dump"
            self.convert(trace, "create_gcov", f"--gcov={profile}", "--gcov_version=1")
            text = execute([need("dump_gcov"), "--gcov_version=1", profile]).stdout
            self.check_entries(trace, r"^(\w+) total:\d+ head:(\d+)$", text)
            self.check_count(trace, int(re.search(r"stir total:\d+\n +0: (\d+)", text)[1]), ROUNDS)
            rebuilt, _ = self.build(f"{trace}.optimised", f"-fauto-profile={profile}",
                                    f"-fdump-tree-optimized={dump}")
            hot = re.findall(r"(?m)^;; Function (\w+) .*\(hot\)$", dump.read_text())
            self.assertEqual(("hot" in hot, "never" in hot), (True, False))
            self.assertEqual(execute([self.qemu, rebuilt]).stdout, self.answer)


class GccPie(GccFixed):
    flags = *Pie.flags, "-gdwarf-4"


class ClangAutoFdo(AutoFdo, unittest.TestCase):
    flags = *Fixed.flags, "-gdwarf-4"

    def test_the_counts_are_read(self):
        """This AutoFDO garbles the names of inlined functions, so clang cannot take its result."""
        for trace in "spe", "etm":
            profile = self.folder / f"{trace}.prof"
            self.convert(trace, "create_llvm_prof", f"--out={profile}", "--format=text")
            self.check_entries(trace, r"^(\w+):\d+:(\d+)$", profile.read_text("latin-1"))


if __name__ == "__main__":
    main()
