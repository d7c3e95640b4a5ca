"""Nothing lost and nothing leaked: -o, source text, files that are no capture, and memory."""

import bz2
import functools
import gzip
import io
import lzma
import os
import random
import resource
import subprocess
import tarfile
import unittest
import zipfile

import specimens
from common import (ARMTRACE, CROSS, EMULATOR, ENVIRONMENT, START, TIMEOUT, armtrace,
                    compile_script, execute, main, scratch, shared, stats)
from pages import TEXT, capture, link, page_data

SECRET = "PASSWORD=hunter2"


def folder():
    path = scratch()
    path.mkdir()
    return path


def write(data, path=None):
    path = path or scratch()
    path.write_bytes(data)
    return path


def naming(file, misses=50):
    """A capture of a program whose debug information says that it is line 1 of `file`."""
    source = write(f'#line 1 "{file}"\nint _start(void) {{ return 1; }}\n'.encode(), scratch(".c"))
    return branches_in(link(source), misses)


def branches_in(binary, misses):
    branch = f"op=branch bits=indirect pc={TEXT + 4} target={TEXT}"
    return capture(binary, [f"{branch} events=retired,mispred repeat={misses}",
                            f"{branch} repeat={1000 - misses}"])


class Destination(unittest.TestCase):
    def refusal(self, target, *arguments):
        before = target.read_bytes()
        result = armtrace(*arguments, "-o", target, status=2)
        self.assertEqual(target.read_bytes(), before)
        self.assertEqual(list(target.parent.glob(".armtrace-*")), [])
        return result.stderr

    def test_a_descriptor_is_written_through(self):
        path, alias = specimens.spe_capture(), scratch()
        alias.symlink_to("/dev/stdout")
        report = armtrace("stats", path).stdout.encode()
        for name in "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1", alias:
            for mode in "ab", "wb":
                log = scratch()
                with log.open(mode, buffering=0) as file:
                    file.write(b"before\n")
                    subprocess.run([*EMULATOR, ARMTRACE, "stats", path, "-o", name], stdout=file,
                                   stderr=subprocess.DEVNULL, env=ENVIRONMENT, timeout=TIMEOUT,
                                   check=True)
                    file.write(b"after\n")
                self.assertEqual(log.read_bytes(), b"before\n" + report + b"after\n")

    def test_a_link_stays_a_link(self):
        target, alias = scratch(), scratch()
        alias.symlink_to(target.name)
        for command in "stats", "info":
            armtrace(command, specimens.spe_capture(), "-o", alias)
        self.assertTrue(alias.is_symlink())
        self.assertIn("SPE", target.read_text())

    def test_a_read_only_file(self):
        target = write(b"kept\n")
        target.chmod(0o444)
        self.assertIn("read-only", self.refusal(target, "stats", specimens.spe_capture()))

    def test_another_capture(self):
        raw = compile_script("capture raw\nspe op=branch pc=0x10 ts=1+1 repeat=9")
        for other in compile_script(START), raw, specimens.etm_buffer("memory"):
            self.assertIn("a capture", self.refusal(other, "stats", specimens.spe_capture()))

    def test_another_binary(self):
        binary = link(write(b"void _start(void) {}", scratch(".c")))
        self.assertIn("a binary", self.refusal(binary, "stats", specimens.spe_capture()))

    def test_source_that_is_not_read(self):
        source = write(b"int kept;\n", scratch(".c"))
        self.assertIn("a source file", self.refusal(source, "stats", specimens.spe_capture()))

    def test_an_input_that_the_shell_appends_to(self):
        before = specimens.spe_capture().read_bytes()
        path = write(before)
        for options in [], ["-o", "/dev/stdout"]:
            with path.open("ab") as file:
                result = subprocess.run([*EMULATOR, ARMTRACE, "stats", path, *options], stdout=file,
                                        stderr=subprocess.DEVNULL, env=ENVIRONMENT, timeout=TIMEOUT)
            self.assertEqual((result.returncode, path.read_bytes()), (2, before))

    def test_a_capture_that_is_named_twice(self):
        path = specimens.spe_capture()
        self.assertIn("[repeated-capture]", armtrace("stats", path, path).stderr)
        self.assertNotIn("[repeated-capture]", armtrace("diff", path, path).stderr)

    def test_source_that_is_read(self):
        source = write(b"int kept;\n", scratch(".c"))
        old, new = naming(source), naming(source, 500)
        for words in (["annotate", old], ["stats", old, "--format", "html"],
                      ["diff", old, new, "--format", "html", "--new-symfs", "/"]):
            self.assertIn("replace an input", self.refusal(source, *words))


class Source(unittest.TestCase):
    def outputs(self, file, *options):
        """Of every command that reads source."""
        old, new = naming(file), naming(file, 500)
        return [armtrace(*words, *options, "--format", "html")
                for words in (["annotate", old], ["stats", old], ["diff", old, new])]

    def check(self, shown, file, *options):
        for result in self.outputs(file, *options):
            self.assertEqual(SECRET in result.stdout, shown, result.args)
            self.assertEqual("holds source" in result.stderr, shown, result.args)

    def secret(self, name):
        return write(f"{SECRET}\n".encode(), folder() / name)

    def test_source_by_name_is_shown_unless_refused(self):
        self.check(True, self.secret("a.cpp"))
        self.check(False, self.secret("a.cpp"), "--no-source")

    def test_the_headers_of_the_cxx_library_have_no_extension(self):
        header = folder() / "include/c++/12/vector"
        header.parent.mkdir(parents=True)
        self.check(True, write(SECRET.encode(), header))

    def test_any_other_file_needs_a_source_folder(self):
        path = self.secret("private.env")
        self.check(False, path)
        self.check(True, path, "--source-dir", path.parent)
        result = armtrace("annotate", naming(path), "--format", "json")
        self.assertNotIn(SECRET, result.stdout)
        self.assertIn("withheld-source", result.stdout)

    def test_links_and_parents_do_not_lead_out(self):
        path = self.secret("private.env")
        inside = path.parent / "priv"
        inside.mkdir()
        (inside / "innocent.c").symlink_to(path)
        for name in inside / "innocent.c", "../private.env":
            self.check(False, name, "--source-dir", inside)

    def test_only_lines_that_the_page_shows(self):
        source = write(b"int first;\n\n\n" + SECRET.encode(), scratch(".c"))
        path = naming(source)
        page = armtrace("stats", path, "--format", "html").stdout
        self.assertIn("int first;", page)
        self.assertNotIn(SECRET, page)
        by_cpu = page_data(armtrace("stats", path, "--by", "cpu", "--format", "html").stdout)
        self.assertNotIn("code", [section["type"] for section in by_cpu["sections"]])


def tar(data, form):
    out, member = io.BytesIO(), tarfile.TarInfo("perf.data")
    member.size = len(data)
    with tarfile.open(fileobj=out, mode="w", format=form) as archive:
        archive.addfile(member, io.BytesIO(data))
    return out.getvalue()


def stored_zip(data):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr("perf.data", data)
    return out.getvalue()


class NotOneCapture(unittest.TestCase):
    RECORDS = "spe op=branch bits=cond pc=0x10 target=0x40 ts=1+1 repeat=3000\n"

    def spe(self, form=""):
        return compile_script(f"{form}\n{START}{self.RECORDS}trace").read_bytes()

    def refusal(self, data, *options):
        return armtrace("stats", write(data), *options, status=2).stderr

    def test_an_archive_is_named(self):
        packers = [("tar", functools.partial(tar, form=tarfile.GNU_FORMAT)),
                   ("tar", functools.partial(tar, form=tarfile.PAX_FORMAT)), ("zip", stored_zip),
                   ("gzip", gzip.compress), ("xz", lzma.compress), ("bzip2", bz2.compress)]
        for data in self.spe(), specimens.etm_buffer("memory").read_bytes():
            for name, pack in packers:
                for kind in "auto", "spe", "etm":
                    self.assertRegex(self.refusal(pack(data), "--input-type", kind),
                                     f"it is (a )?{name}")

    def test_a_tar_without_magic(self):
        member = write(self.spe())
        archive = scratch()
        execute(["tar", "--format=v7", "-cf", archive, member.name])
        self.assertIn("tar archive", self.refusal(archive.read_bytes()))

    def test_a_tar_does_not_pass_the_gate(self):
        packed = write(tar(self.spe(), tarfile.GNU_FORMAT))
        result = armtrace("diff", write(self.spe()), packed, "--fail-on-regression", status=2)
        self.assertIn("tar archive", result.stderr)

    def test_the_trace_inside_a_perf_data_is_not_raw_trace(self):
        self.assertIn("other bytes ahead", self.refusal(b"a banner\n" + self.spe()))
        self.assertIn("first bytes are damaged", self.refusal(b"X" + self.spe()[1:]))

    def test_a_chance_sync_is_not_trace(self):
        generator = random.Random(1)
        for _ in range(10):
            noise = generator.randbytes(20000)
            data = noise[:5000] + bytes(11) + b"\x80\x01\x00" + noise[5000:]
            self.assertIn("not a capture", self.refusal(data))

    def test_two_captures_in_one_file(self):
        whole, stream = self.spe(), self.spe("capture pipe")
        for first in whole, stream, whole[:len(whole) // 2], stream[:len(stream) // 2]:
            for second in whole, stream:
                self.assertIn(f"offset {len(first):#x}: a second capture",
                              self.refusal(first + second))

    def test_real_raw_buffers_are_recognised(self):
        for path in shared("captures/spe").glob("*.spe"):
            self.assertEqual(stats(path)["totals"], stats(path, "--input-type", "spe")["totals"])


class Memory(unittest.TestCase):
    """The program's line tables are compressed and large, so that libdw's allocations fail too."""

    def setUp(self):
        if EMULATOR or b"san_init" in ARMTRACE.read_bytes():
            self.skipTest("an emulator or a sanitizer needs more address space than the limits")

    def within(self, megabytes, *arguments):
        limit = functools.partial(resource.setrlimit, resource.RLIMIT_AS, (megabytes << 20,) * 2)
        return armtrace(*arguments, preexec_fn=limit, status=None)

    def test_every_limit_gives_the_report_or_an_error(self):
        source = write(b'.file 1 "big.c"\n.globl _start\n.type _start, %function\n_start:\n'
                       b".loc 1 1\nnop\nret\n.size _start, 8\n"
                       + b".loc 1 2\nnop\n.loc 1 3\nnop\n" * 150000, scratch(".s"))
        binary = link(source)
        execute([CROSS + "objcopy", "--compress-debug-sections", binary])
        path, output = branches_in(binary, 50), folder() / "report"
        # Below this, the system cannot load the program.
        least = next(size for size in range(8, 256, 2)
                     if self.within(size, "--version").returncode == 0)
        for words in ["stats", "--by", "branch", path], ["diff", path, path], ["annotate", path]:
            command = [*words, "--format", "json", "-j", "2"]
            expected, statuses = armtrace(*command).stdout, set()
            for megabytes in [*range(least, least + 60, 3), 256, 1024]:
                result = self.within(megabytes, *command, "-o", output)
                statuses.add(result.returncode)
                if result.returncode:
                    self.assertRegex(result.stderr, "out of memory|Cannot allocate memory")
                else:
                    self.assertEqual(output.read_text(), expected, megabytes)
                    output.unlink()
                self.assertEqual(os.listdir(output.parent), [])
            self.assertEqual(statuses, {0, 2})


if __name__ == "__main__":
    main()
