"""Which code ran: names come only from the file that was mapped."""

import functools
import lzma
import os
import re
import shutil
import socket
import struct
import unittest
import zipfile

import etm_bytes as etm
from common import (CROSS, START, armtrace, compile_script, cross_compile, decode, execute, main,
                    pick, scratch, stats, warnings)

BASE = 0xAAAA00000000
KERNEL = 0xFFFF800008000000


def assemble(text, *options):
    source = scratch(".S")
    source.write_text(text)
    return cross_compile(source, *options)


def function(name, body="nop\nret"):
    return f".type {name}, %function\n{name}:\n{body}\n.size {name}, . - {name}\n"


def address_of(path, name):
    listing = execute([CROSS + "nm", path]).stdout
    return int(re.search(rf"^(\w+) . {name}$", listing, re.MULTILINE)[1], 16)


def build_id(path):
    return re.search(r"Build ID: (\w+)", execute([CROSS + "readelf", "-n", path]).stdout)[1]


@functools.lru_cache(maxsize=None)
def build(name):
    """Libraries called `app` whose one function has this name, and lies at the same address."""
    return assemble(function(name) + f".data\n.ascii \"{name}\"\n", "-shared")


def branch(pid, address, time=1000):
    return f"spe op=branch bits=cond pc={address} context={pid} ts={time}\n"


def hot(pid, time=1000):
    return branch(pid, BASE + address_of(build("old"), "old"), time)


def mapping(pid, path, keys=""):
    return f'mmap pid={pid} start={BASE} size=0x30000 path="{path}" {keys}\n'


def capture(body, header=""):
    return compile_script(f"{header}\n{START}{body}\ntrace\n")


def names(*arguments):
    return pick(decode(*arguments), "symbol")


class WhichFile(unittest.TestCase):
    def test_a_deleted_file_takes_no_names_from_its_successor(self):
        data = capture(mapping(1, f"{build('new')} (deleted)") + hot(1))
        self.assertEqual(names(data), [None])
        self.assertIn("deleted", warnings(stats(data))["uncertain-binary"][0])
        self.assertEqual(names(data, "--elf", build("old")), ["old"])

    def test_a_deleted_file_is_found_by_its_build_id(self):
        old = build("old")
        data = capture(mapping(1, f"{old} (deleted)", f"build-id={build_id(old)}") + hot(1))
        self.assertEqual(names(data), ["old"])

    def two_files(self, listed, first, second):
        path = build("new")
        table = "".join(f"build-id path={path} id={build_id(build(name))}\n" for name in listed)
        return capture(table + mapping(1, path, first) + mapping(2, path, second)
                       + hot(1) + hot(2, 1001))

    def test_two_builds_at_one_path_get_no_names(self):
        for listed in ["old", "new"], []:
            with self.subTest(listed):
                data = self.two_files(listed, "inode=5", "inode=6")
                self.assertEqual(names(data), [None, None])
                self.assertEqual(names(data, "--elf", build("new")), [None, None])
                self.assertEqual(list(warnings(stats(data))), ["uncertain-binary"])
                self.assertEqual(names(data, "--pid", 1, "--elf", build("old")), ["old"])

    def test_containers_of_one_build_keep_their_names(self):
        data = self.two_files(["new", "new"], "minor=1 inode=5", "minor=2 inode=6 time=9")
        self.assertEqual(names(data), ["new", "new"])

    def test_a_listed_build_id_is_that_of_the_last_file_at_the_path(self):
        for second in "inode=6", "inode=5 generation=2":
            with self.subTest(second):
                data = self.two_files(["new"], "inode=5 generation=1 time=3", second + " time=9")
                self.assertEqual(names(data), [None, "new"])

    def test_a_mapping_from_before_the_recording_has_no_generation(self):
        data = self.two_files([], "inode=5", "inode=5 generation=2 time=9")
        self.assertEqual(names(data), ["new", "new"])

    def test_a_file_that_changed_on_this_machine_is_refused(self):
        path = shutil.copy(build("old"), scratch())
        status = os.stat(path)
        inode = f"major={os.major(status.st_dev)} minor={os.minor(status.st_dev)} inode="
        here = f"capture hostname={socket.gethostname()}"
        same = capture(mapping(1, path, f"{inode}{status.st_ino}") + hot(1), here)
        other = mapping(1, path, f"{inode}{status.st_ino + 1}") + hot(1)
        self.assertEqual(names(same), ["old"])
        self.assertEqual(names(capture(other, here)), [None])
        self.assertEqual(names(capture(other, "capture hostname=elsewhere.invalid")), ["old"])
        os.utime(same, (1000, 1000))
        self.assertEqual(names(same), [None])


class MovedText(unittest.TestCase):
    def anonymous(self, keys="", path="//anon", start=BASE):
        return f"mmap pid=1 start={start} size=0x1000 path={path} time=5 {keys}\n"

    def test_a_program_keeps_its_names_on_anonymous_memory(self):
        data = capture(mapping(1, build("old")) + self.anonymous("data") + self.anonymous()
                       + "fork pid=2 ppid=1 time=6\n" + hot(1) + hot(2, 1001))
        self.assertEqual(pick(decode(data), "symbol", "dso"), [("old", str(build("old")))] * 2)

    def test_a_library_may_have_been_unloaded(self):
        maps = "mmap pid=1 start=0x400000 path=/bin/host\n" + mapping(1, build("old"))
        for copy, name in ((self.anonymous(f"offset={BASE}"), None),
                           (self.anonymous("offset=0xffff00000000"), "old"),
                           (self.anonymous(path="/anon_hugepage"), "old")):
            with self.subTest(copy):
                self.assertEqual(names(capture(maps + copy + hot(1))), [name])

    def test_code_that_is_generated_in_a_programs_data_is_not_its_text(self):
        data = capture(mapping(1, build("old")) + self.anonymous(start=BASE + 0x20000)
                       + branch(1, BASE + 0x20000))
        self.assertEqual(pick(decode(data), "dso"), ["/tmp/perf-1.map"])

    def test_text_that_moved_before_the_recording_fills_a_gap(self):
        path = assemble(function("long", ".fill 4096, 4, 0xd503201f"), "-shared")
        data = capture(f"mmap pid=1 start={BASE} path={path}\n"
                       + self.anonymous(start=BASE + 0x1000)
                       + f"mmap pid=1 start={BASE + 0x2000} offset=0x2000 path={path} time=5\n"
                       + branch(1, BASE + 0x1800))
        self.assertEqual(names(data), ["long"])


@functools.lru_cache(maxsize=None)
def vmlinux():
    vdso = f'.section .rodata\nvdso_start:\n.incbin "{build("old")}"\nvdso_end:\n'
    return assemble(".globl _text\n" + function("_text", "nop\nnop\nb _text") + vdso, "-static",
                    f"-Wl,-Ttext={KERNEL:#x},-e,_text,--build-id=none")


class Kernel(unittest.TestCase):
    def test_bpf_programs_are_named_while_they_are_loaded(self):
        def symbol(name, time, flags=0):
            body = struct.pack("<QIHH16s", KERNEL, 64, 1, flags, name.encode())
            return f"record type=17 hex={body.hex()} trailer time={time}\n"

        data = capture(symbol("bpf_prog_a", 10) + symbol("bpf_prog_a", 20000, flags=1)
                       + symbol("bpf_trampoline", 40000) + branch(1, KERNEL + 60, 100)
                       + branch(1, KERNEL + 64, 200) + branch(1, KERNEL, 30000)
                       + branch(1, KERNEL, 50000))
        self.assertEqual(names(data), ["bpf_prog_a", None, None, "bpf_trampoline"])

    def test_the_vdso_comes_from_its_own_kernel(self):
        vdso = mapping(1, "[vdso]") + hot(1)
        self.assertEqual(names(capture(vdso)), [None])
        self.assertEqual(names(capture(vdso), "--vmlinux", vmlinux()), ["old"])
        other = f"mmap kernel start={KERNEL} path=[kernel.kallsyms]_text build-id=0102\n"
        self.assertEqual(names(capture(other + vdso), "--vmlinux", vmlinux()), [None])

    def test_autofdo_gets_positions_in_a_kernel_that_was_moved(self):
        moved = KERNEL + 0x12340000
        data = capture(f"mmap kernel start={moved} offset={moved} path=[kernel.kallsyms]_text\n"
                       f"spe op=branch pc={moved + 8} target={moved} el=1 context=1 ts=9\n")
        sections = execute([CROSS + "readelf", "-SW", vmlinux()]).stdout
        text = int(re.search(r"\.text +PROGBITS +\w+ (\w+)", sections)[1], 16)
        profile = armtrace("export", data, "--vmlinux", vmlinux(), "--to", "autofdo", "-o", "-")
        self.assertIn(f"\n{text + 8:x}->{text:x}:1\n", profile.stdout)

    def test_a_modules_symbols_from_another_boot_are_refused(self):
        for start, name in (MODULE, "loaded"), (MODULE - 0x1000, None):
            data = capture(f"mmap kernel start={start} size=0x4000 path=[other]\n"
                           + branch(1, MODULE + 8))
            self.assertEqual(names(data, "--kallsyms", kallsyms(KERNEL)), [name])


def without_symbols(path, *options):
    stripped = scratch()
    execute([CROSS + "objcopy", "--strip-all", *options, path, stripped])
    return stripped


def debug_file(path):
    debug = scratch(".debug")
    execute([CROSS + "objcopy", "--only-keep-debug", path, debug])
    return debug


class Stripped(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        exported = ".globl shown, label\n" + function("shown") + "label: nop\n"
        cls.path = assemble(exported + function("hidden"), "-shared")

    def recording(self, path, *functions):
        return capture(mapping(1, path) + "".join(
            branch(1, BASE + address_of(self.path, name)) for name in functions))

    def test_it_is_reported_with_its_cure(self):
        stripped = without_symbols(self.path)
        data = self.recording(stripped, "shown", "hidden")
        self.assertEqual(names(data), ["shown", None])
        self.assertIn("--elf", warnings(stats(data))["stripped-binary"][0])
        self.assertNotIn("no problem", armtrace("info", data).stdout)
        self.assertEqual(warnings(stats(data, "--elf", debug_file(self.path))), {})
        self.assertEqual(warnings(stats(self.recording(stripped, "shown"))), {})

    def test_compressed_symbols_add_to_the_exported_ones(self):
        symbols = without_symbols(debug_file(self.path), "--keep-symbol=hidden")
        for packed, expected in ((lzma.compress(symbols.read_bytes()), "hidden"),
                                 (lzma.compress(symbols.read_bytes())[:60], None)):
            section = scratch()
            section.write_bytes(packed)
            stripped = without_symbols(self.path, f"--add-section=.gnu_debugdata={section}")
            data = self.recording(stripped, "shown", "hidden")
            self.assertEqual(names(data), ["shown", expected])
            self.assertEqual("stripped-binary" in warnings(stats(data)), not expected)

    def test_a_debug_file_alone_gives_names_and_lines(self):
        packed_like_lld = scratch(".ld")
        packed_like_lld.write_text(
            "PHDRS { head PT_LOAD FILEHDR PHDRS; code PT_LOAD; }\n"
            "SECTIONS { . = 0x200000 + SIZEOF_HEADERS; .note : { *(.note*) } :head\n"
            ".rodata : { *(.rodata) } :head . += 0x10000; .text : { *(.text) } :code }")
        for layout in ("-shared", "-no-pie", "-Wl,-z,separate-code",
                       f"-Wl,-static,--no-dynamic-linker,-no-pie,-T,{packed_like_lld}"):
            with self.subTest(layout):
                path = assemble(function("first") + function("second")
                                + ".section .rodata\n.fill 70000\n", layout)
                sections = execute([CROSS + "readelf", "-SW", path]).stdout
                text = int(re.search(r"\.text +PROGBITS +\w+ (\w+)", sections)[1], 16)
                data = capture(mapping(1, "/gone/app", f"build-id={build_id(path)}")
                               + branch(1, BASE + text + 4) + branch(1, BASE + text + 8))
                rows = decode(data, "--elf", debug_file(path), "-F", "symbol,line")
                self.assertEqual(pick(rows, "symbol", "line"), [("first", 4), ("second", 8)])
        for file, is_hollow in (debug_file(path), True), (path, False):
            errors = armtrace("decode", data, "--elf", file, "--itrace=c").stderr
            self.assertEqual("[unknown-kinds]" in errors, is_hollow, errors)


class Package(unittest.TestCase):
    """An APK, whose libraries are stored at multiples of the page size."""

    @classmethod
    def setUpClass(cls):
        cls.apk, cls.starts = scratch() / "base.apk", {}
        cls.apk.parent.mkdir()
        with zipfile.ZipFile(cls.apk, "w") as package:
            package.writestr("classes.dex", bytes(9000), zipfile.ZIP_DEFLATED)
            for name in "old", "new":
                member = zipfile.ZipInfo(f"lib/arm64-v8a/lib{name}.so")
                header_end = package.fp.tell() + 30 + len(member.filename) + 4
                padding = -header_end % 4096
                member.extra = struct.pack("<HH", 0xD935, padding) + bytes(padding)
                package.writestr(member, build(name).read_bytes())
                cls.starts[name] = header_end + padding

    def test_each_library_is_found_by_its_offset(self):
        for path, options in (self.apk, []), ("/data/app/base.apk", ["--symfs", self.apk.parent]):
            data = capture(mapping(1, path, f"offset={self.starts['old']}")
                           + mapping(2, path, f"offset={self.starts['new']}")
                           + hot(1) + hot(2, 1001))
            expected = [(name, f"{path}!/lib/arm64-v8a/lib{name}.so") for name in self.starts]
            self.assertEqual(pick(decode(data, *options), "symbol", "dso"), expected)

    def test_simpleperf_names_the_library_itself(self):
        data = capture(mapping(1, f"{self.apk}!/lib/arm64-v8a/libnew.so") + hot(1))
        self.assertEqual(names(data), ["new"])

    def test_an_offset_in_no_library_gives_no_name(self):
        data = capture(mapping(1, self.apk, "offset=0x4000000") + hot(1))
        self.assertEqual(names(data), [None])
        self.assertIn("unusable-binary", warnings(stats(data)))


MODULE = KERNEL - 0x100000


@functools.lru_cache(maxsize=None)
def module():
    """Sections in the order of Linux 7.2, with three veneers and a spare before the exit code."""
    text = (function("entry", "bl rare\nbl _text\nbl _text\nbl elsewhere\nret")
            + '.section .text.unlikely,"ax"\n' + function("rare")
            + '.section .plt,"ax"\n.byte 0\n.section .text.ftrace_trampoline,"ax"\n.byte 0\n'
            + '.section .exit.text,"ax"\n' + function("leave"))
    return shutil.copy(assemble(text, "-c"), scratch(".ko"))


def kallsyms(kernel):
    path = scratch()
    path.write_text(f"{kernel:x} T _text\n{kernel + 8:x} t listed\n{kernel + 12:x} D _etext\n"
                    f"{MODULE + 4:x} t loaded\t[other]\n")
    return path


class WithoutRecords(unittest.TestCase):
    """Raw buffers and snapshots, which do not say where the kernel was."""

    def spe(self, *addresses):
        return compile_script("capture raw\n" + "".join(
            f"spe op=branch pc={address} el=1 ts=1\n" for address in addresses * 20))

    def path(self, start, packets, *options, memory=None):
        trace, board = scratch(), scratch(".yaml")
        trace.write_bytes(etm.SYNC + etm.trace_on(start, el=1) + packets)
        text = ("version: 1\nsinks: [{name: trbe, framing: raw}]\n"
                "trace_units: [{cpu: 0, protocol: ete, trace_id: 1, sink: trbe}]\n")
        if memory:
            dump = scratch()
            dump.write_bytes(struct.pack(f"<{len(memory)}I", *memory))
            text += f"memory: [{{file: {dump}, address: {start:#x}}}]\n"
        board.write_text(text)
        rows = decode(trace, "--config", board, "--ranges", "-F", "symbol,instructions", *options)
        return [(row["symbol"], row["instructions"]) for row in rows]

    def test_the_kernel_is_named(self):
        self.assertEqual(set(names(self.spe(KERNEL + 8), "--vmlinux", vmlinux())), {"_text"})
        moved = KERNEL + 0x5000000
        data = self.spe(moved + 8, MODULE + 4, moved + 0x100000)
        self.assertEqual(names(data, "--kallsyms", kallsyms(moved))[:3], ["listed", "loaded", None])
        both = "--kallsyms", kallsyms(moved), "--vmlinux", vmlinux()
        self.assertEqual(names(data, *both)[:3], ["_text", "loaded", None])

    def test_a_capture_may_have_mappings_and_none_of_the_kernel(self):
        data = capture(mapping(1, build("old")) + branch(1, KERNEL + 8))
        self.assertEqual(names(data, "--vmlinux", vmlinux()), ["_text"])
        self.assertEqual(warnings(stats(data, "--vmlinux", vmlinux())), {})
        self.assertEqual(armtrace("stats", data, "--vmlinux", vmlinux()).stderr, "")

    def test_a_dump_of_the_kernel_gives_the_code_and_the_files_the_names(self):
        self.assertEqual(self.path(KERNEL, etm.E, "--vmlinux", vmlinux()), [("_text", 3)])
        for option in ("--vmlinux", vmlinux()), ("--kallsyms", kallsyms(KERNEL)):
            self.assertEqual(self.path(KERNEL, etm.E, *option, memory=[etm.NOP, etm.jump(-1)]),
                             [("_text", 2)])

    def test_a_modules_exit_code_comes_after_the_kernels_veneers(self):
        leave = MODULE + 64 + 4 * 12 + 12
        data = self.spe(MODULE, leave - 4, leave, leave + 4)
        self.assertEqual(names(data, "--elf", f"{module()}@{MODULE:#x}")[:4],
                         ["entry", None, "leave", "leave"])

    def test_a_modules_calls_are_followed_only_to_known_targets(self):
        placed = "--elf", f"{module()}@{MODULE:#x}"
        packets = 2 * etm.E + etm.address(MODULE + 4) + 2 * etm.E
        own = [("entry", 1), ("rare", 2)]
        for engine in "opencsd", "auto":
            self.assertEqual(self.path(MODULE, packets, *placed, "--engine", engine), own)
            self.assertEqual(
                self.path(MODULE, packets, *placed, "--vmlinux", vmlinux(), "--engine", engine),
                own + [("entry", 1), ("_text", 3)])


if __name__ == "__main__":
    main()
