"""Cut files, inputs past the limits of docs/commands.md, and output that cannot be finished."""

import os
import re
import resource
import shutil
import signal
import struct
import subprocess
import unittest

import etm_bytes as etm
import specimens
from common import (ARMTRACE, EMULATOR, ENVIRONMENT, START, TIMEOUT, armtrace, compile_script,
                    decode, main, program, scratch, stats, warnings)
from specimens import CODE

BRANCH = "spe op=branch bits=cond pc=0x1000 target=0x2000"
CAPTURES = specimens.spe_capture, specimens.etm_capture


def write(data, suffix=""):
    path = scratch(suffix)
    path.write_bytes(data)
    return path


def cap():
    """Sanitizers and emulators need more address space than any cap leaves."""
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
    if not EMULATOR and not re.search(b"__[at]san_init", ARMTRACE.read_bytes()):
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))


def snapshot():
    return shutil.copytree(specimens.snapshots()["snapshot memory"], scratch())


def replace(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


class Cuts(unittest.TestCase):
    def check_cuts(self, path):
        """Once a cut leaves enough to read, every later one does, and gives no less."""
        data, amounts = path.read_bytes(), []
        for size in range(len(data) - 1, 0, -len(data) // 40):
            cut = write(data[:size])
            if armtrace("dump", cut, status=None).returncode == 2:
                amounts.append(-1)
                continue
            report = stats(cut)
            self.assertIn("incomplete-file", warnings(report), size)
            amounts.append(report["totals"]["branches"])
        self.assertEqual(amounts, sorted(amounts, reverse=True))
        self.assertEqual(amounts[0], stats(path)["totals"]["branches"])
        self.assertGreater(len(set(amounts)), 3)

    def test_a_cut_file_gives_what_it_holds(self):
        for capture in CAPTURES:
            for form in "", "big-endian":
                with self.subTest(capture=capture.__name__, form=form):
                    self.check_cuts(capture(form))

    def test_every_form_gives_the_same_rows(self):
        for capture in CAPTURES:
            expected = decode(capture(), "-F", "cpu,tid,comm,ip,target")
            self.assertTrue(expected)
            for form in "unfinished", "big-endian", "pipe big-endian", "unfinished big-endian":
                with self.subTest(capture=capture.__name__, form=form):
                    path = capture(form)
                    self.assertEqual(decode(path, "-F", "cpu,tid,comm,ip,target"), expected)
                    self.assertEqual("incomplete-file" in warnings(stats(path)),
                                     "unfinished" in form)


class Limits(unittest.TestCase):
    def refused(self, message, *arguments):
        self.assertRegex(armtrace("stats", *arguments, status=2, preexec_fn=cap).stderr, message)

    def refused_yaml(self, message, text):
        self.refused(message, specimens.spe_buffer(), "--config", write(text.encode(), ".yaml"))

    def test_cpus(self):
        self.refused("limit of 65535", compile_script(f"spe-cpu cpu=65536\n{START}"))
        self.refused("limit of 65535", etm.capture("", [(65536, 0)]))

    def test_traced_threads(self):
        self.refused("65536 CPUs and threads", compile_script(
            f"capture zstd=compressed\n{START}aux cpu=-1 pid=1+1 size=0 repeat={2**16 + 1}"))

    def test_many_threads_within_the_limit(self):
        head = compile_script(f"capture pipe\n{START}").read_bytes()
        record = compile_script(f"capture raw\n{BRANCH} ts=1 multiple=8").read_bytes()
        spe = head + self.buffers(record)
        head = etm.capture(etm.mmap(CODE, [etm.jump(0)]), form="pipe").read_bytes()
        trace = (etm.SYNC + etm.trace_on(CODE) + etm.E).ljust(48, b"\0")
        self.assertEqual(len(decode(write(spe), "-j", 2, "-F", "tid", preexec_fn=cap)), 19999)
        for command in "stats", "decode":
            armtrace(command, write(head + self.buffers(trace)), "-j", 2, preexec_fn=cap)

    @staticmethod
    def buffers(payload):
        return b"".join(struct.pack("<IHH3Q2IiI", 71, 0, 48, len(payload), 0, 0, tid, tid, -1, 0)
                        + payload for tid in range(1, 20000))

    def test_unpacked_size(self):
        # A zstd frame of blocks that each stand for 128 KiB of one byte.
        frame = bytes.fromhex("28b52ffd0058") + bytes.fromhex("02001000") * 16000
        self.refused("512 times its size", compile_script(
            f"capture pipe\n{START}record type=81 file={write(frame)}"))

    def test_yaml(self):
        self.refused_yaml("limit is 16 MiB", "#" * (2**24 + 1))
        self.refused_yaml("more than 64 deep", "[" * 10**6)
        self.refused_yaml("each use of an alias", "a0: &a0 x\n" + "".join(
            f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30)))
        self.refused_yaml("limit is 4096", f"version: 1\nsinks: [{'{name: a}, ' * 4097}]")

    def test_snapshot(self):
        for message, name, old, new in (
                ("4 MiB", "snapshot.ini", "simulated", "x" * 2**22),
                ("16384 keys", "snapshot.ini", "[trace]", "a=b\n" * 2**14 + "[trace]"),
                ("4096 devices", "snapshot.ini", "device0", "d=none.ini\n" * 4096 + "device0"),
                ("4096 buffers", "trace.ini", "=buffer0", "=" + "buffer0," * 4097)):
            folder = snapshot()
            replace(folder / name, old, new)
            self.refused(message, folder)

    def test_a_trace_that_promises_endless_work_ends(self):
        most = b"\xff\xff\xff\xff\x0f"
        packets = {
            "commit": etm.E + b"\x2d" + most, "cancel": etm.E + b"\x2e" + most,
            "count without a path": b"\xac" + most + etm.address(CODE),
            "exception that is never reached": etm.exception(14, CODE + 2**40),
            "exception behind": etm.exception(14, CODE - 4),
            "source address that is never reached": b"\xb8" + etm.address(CODE + 2**40)[1:],
        }
        for name, packet in packets.items():
            trace = etm.SYNC + etm.trace_on(CODE) + packet + etm.E
            path = etm.capture(etm.mmap(CODE, [etm.NOP, etm.jump(-1)]) + etm.block(trace))
            for engine in "auto", "opencsd":
                with self.subTest(name, engine=engine):
                    stats(path, "--engine", engine, "-j", 1, preexec_fn=cap)
                    rows = decode(path, "--engine", engine, "--itrace=i1i", "-j", 1, preexec_fn=cap)
                    self.assertLess(len(rows), 5000)


class Speculation(unittest.TestCase):
    """OpenCSD 1.3 crashes if it is given these."""

    def report(self, packets):
        start = etm.SYNC + etm.trace_on(CODE) + etm.E + b"\x2d\1"
        script = etm.mmap(CODE, [etm.jump(0)]) + etm.block(start + packets + start)
        # With Q elements, in TRCCONFIGR and TRCIDR0.
        return stats(etm.capture(script, [(0, etm.CONTEXT_IDS | 3 << 13)], speculation=16,
                                 features=0x28018EA1))

    def test_a_commit_before_the_address_is_a_gap(self):
        for packet in b"\x06\x1d", b"\xac\1":
            report = self.report(packet + b"\x2d\1")
            self.assertIn("damaged-trace", warnings(report))
            self.assertEqual(report["totals"]["branches"], 2)

    def test_a_sync_that_claims_too_deep_a_speculation(self):
        trace = etm.SYNC[:13] + b"\5\0\x10" + etm.exception(14, CODE)
        for depth in 0, 2, 2**31:
            path = etm.capture(etm.block(trace), speculation=depth)
            self.assertEqual(stats(path, "--engine", "opencsd")["totals"]["branches"], 0)

    def test_a_misprediction_after_addresses(self):
        for count in 1, 3:
            for atoms in b"", etm.E:
                report = self.report(atoms + etm.address(CODE) * count + b"\x30")
                self.assertEqual(report["totals"]["branches"], 2)


class Spellings(unittest.TestCase):
    def test_ini_files_as_people_save_them(self):
        folder = snapshot()
        expected = decode(folder, "-F", "cpu,ip,target")
        texts = {path: path.read_text() for path in folder.glob("*.ini")}
        ways = {
            "Windows": lambda text: text.replace("\n", " \r\n").replace(
                "file=", "file=C:\\Users\\Trace\\").encode("utf-8-sig"),
            "UTF-16": lambda text: text.encode("utf-16"),
            "capitals": lambda text: text.upper().encode(),
            "decimal": lambda text: re.sub(r"0x\w+", lambda n: str(int(n[0], 16)), text).encode(),
        }
        for name, way in ways.items():
            for path, text in texts.items():
                path.write_bytes(way(text))
            self.assertEqual(decode(folder, "-F", "cpu,ip,target"), expected, name)

    def test_a_missing_buffer_is_lost_trace(self):
        folder = snapshot()
        armtrace("stats", folder, "--strict")
        replace(folder / "trace.ini", "buffers=", "buffers=gone,")
        with (folder / "trace.ini").open("a") as index:
            index.write("\n[gone]\nname=GONE\nfile=gone.bin\nformat=coresight\n")
        self.assertIn("gone.bin", armtrace("stats", folder, "--strict", status=1).stderr)

    def test_a_misspelt_core_is_named(self):
        folder = snapshot()
        replace(folder / "cpu_0.ini", "class=core", "class=core.")
        self.assertIn("no core is named 'cpu_0'", warnings(stats(folder))["unknown-core"][0])


class SpecialFiles(unittest.TestCase):
    """Nobody writes to these FIFOs, so opening one would block."""

    def specials(self, path):
        os.mkfifo(path)
        yield
        path.unlink()
        path.symlink_to("/dev/zero")
        yield

    def test_as_a_binary(self):
        path = scratch()
        mmap = f"mmap pid=7 start=0x1000 size=0x1000 path={path}\n"
        spe = compile_script(f"{START}{mmap}{BRANCH} context=7 ts=1\ntrace")
        trace = etm.capture(mmap + etm.block(etm.SYNC + etm.trace_on(0x1000) + etm.E))
        for _ in self.specials(path):
            for capture in spe, trace:
                self.assertRegex(armtrace("stats", capture).stderr, f"{path}.*not a regular file")

    def test_as_a_part_of_a_directory(self):
        for name in "data", "data.0":
            folder = specimens.spe_capture("directory")
            (folder / name).unlink()
            for _ in self.specials(folder / name):
                self.assertIn("not a regular file", armtrace("stats", folder, status=2).stderr)

    def test_in_a_snapshot(self):
        for name in os.listdir(snapshot()):
            folder = snapshot()
            (folder / name).unlink()
            for _ in self.specials(folder / name):
                result = armtrace("stats", folder, status=None)
                self.assertIn(result.returncode, (0, 2))
                self.assertIn(name, result.stderr)

    def test_in_a_topology(self):
        buffer = specimens.etm_buffer("memory")
        for key in "elf", "file":
            path = scratch()
            config = write(f"version: 1\nmemory: [{{{key}: {path}, address: 0}}]".encode())
            for _ in self.specials(path):
                self.assertIn("not a regular file",
                              armtrace("stats", buffer, "--config", config, status=2).stderr)


class Output(unittest.TestCase):
    def setUp(self):
        self.output = scratch() / "report.txt"
        self.output.parent.mkdir()
        self.output.write_text("earlier\n")

    def start(self, *arguments):
        return subprocess.Popen([*EMULATOR, ARMTRACE, *arguments, "-o", self.output],
                                env=ENVIRONMENT, stdin=subprocess.PIPE, stderr=subprocess.PIPE,
                                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))

    def check_untouched(self):
        self.assertEqual(list(self.output.parent.iterdir()), [self.output])
        self.assertEqual(self.output.read_text(), "earlier\n")

    def test_no_room(self):
        capture = specimens.spe_capture()
        for command in "stats", "decode", "dump", "info", "annotate", "export --to folded":
            result = armtrace(
                *command.split(), capture, "-o", self.output, status=2,
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10)))
            self.assertIn(f"{self.output}: cannot write", result.stderr)
            self.check_untouched()

    def test_interrupt(self):
        for number in signal.SIGINT, signal.SIGTERM:
            with self.start("stats", "-") as process:
                # More than a pipe holds, so it has begun to read.
                process.stdin.write(bytes(1 << 21))
                process.stdin.flush()
                process.send_signal(number)
                self.assertEqual(process.wait(TIMEOUT), -number)
                self.assertIn(b"interrupted", process.stderr.read())
            self.check_untouched()

    def test_an_input_that_shrinks(self):
        # A program that was mapped for one capture is read again after the next has arrived.
        app = shutil.copy(program().path, scratch())
        capture = compile_script(f"{START}{program().mmap(7, app)}"
                                 f"spe op=branch pc={program().pc('odd')} context=7 ts=1\ntrace")
        padded = compile_script(f"capture raw\nspe op=branch pc={program().pc('less')} ts=1 "
                                "multiple=64 repeat=40000")
        with self.start("stats", capture, "-", "--elf", f"{app}@{program().bias:#x}") as process:
            process.stdin.write(padded.read_bytes())
            process.stdin.flush()
            os.truncate(app, 0)
            errors = process.communicate(timeout=TIMEOUT)[1]
        self.assertEqual(process.returncode, 2, errors)
        self.assertIn(b"shrank", errors)
        self.check_untouched()

    def refused(self, target, *arguments):
        before = target.read_bytes()
        self.assertIn("replace an input",
                      armtrace("stats", *arguments, "-o", target, status=2).stderr)
        self.assertEqual(target.read_bytes(), before)

    def test_another_name_of_the_capture_is_not_replaced(self):
        for link in os.link, os.symlink:
            capture, alias = specimens.spe_capture(), scratch()
            link(capture, alias)
            self.refused(alias, capture)

    def test_a_part_of_a_snapshot_is_not_replaced(self):
        folder = snapshot()
        for path in folder.iterdir():
            self.refused(path, folder)
            self.refused(path, folder / "snapshot.ini")

    def test_a_file_that_an_input_names_is_not_replaced(self):
        app = shutil.copy(program().path, scratch())
        self.refused(app, compile_script(
            f"{START}{program().mmap(7, app)}spe op=branch pc={program().pc('odd')} context=7\n"
            "trace"))
        for key in "elf", "file":
            config = write(f"version: 1\nmemory: [{{{key}: {app}, address: 0}}]".encode())
            self.refused(app, specimens.etm_buffer("memory"), "--config", config)


if __name__ == "__main__":
    main()
