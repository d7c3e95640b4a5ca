"""A capture and its archive give the same report on a machine that has none of its binaries."""

import os
import shutil
import tarfile
import unittest
import zipfile
from pathlib import Path

from common import (CROSS, ENVIRONMENT, PROGRAMS, START, armtrace, compile_script, execute, main,
                    pick, program, scratch, shared, skip_without, stats)
from etm_runs import Trace
from pages import TEXT, capture, link

RECORDS = [f"op=branch bits=cond pc={TEXT + 4} events=retired,mispred repeat=3"]


def folder():
    path = scratch()
    path.mkdir()
    return path


def pack(path, *options):
    archive = scratch(".tar")
    armtrace("export", path, "--to", "archive", "-o", archive, *options)
    return archive


def members(archive):
    with tarfile.open(archive) as opened:
        return {member.name: member.linkname for member in opened}


class Moved(unittest.TestCase):
    def check(self, path, *options, remove=(), replace=None):
        """Returns the rows, which are the same from ~/.debug and from --buildid-dir."""
        expected = stats(path, "--by", "branch", *options)
        archive, home = pack(path, *options), folder()
        for each in remove:
            os.unlink(each)
        if replace:
            shutil.copy(program(pie=False).path, replace)
        moved = shutil.copy(path, home / "renamed.data")
        (home / ".debug").mkdir()
        self.assertEqual(execute(["tar", "-xf", archive, "-C", home / ".debug"]).stderr, "")
        nothing = ["--symfs", folder()] if not remove and not replace else []
        for report in (stats(moved, "--by", "branch", *nothing,
                             env={**ENVIRONMENT, "HOME": str(home)}),
                       stats(moved, "--by", "branch", *nothing, "--buildid-dir", home / ".debug")):
            self.assertEqual(report["rows"], expected["rows"])
            self.assertEqual(report["totals"], expected["totals"])
        return expected["rows"]

    def test_a_stripped_binary_and_its_debug_file(self):
        for build_id in "sha1", "none":
            binary = link(PROGRAMS / "annotated.S", f"-Wl,--build-id={build_id}")
            debug = binary.with_suffix(".debug")
            execute([CROSS + "objcopy", "--only-keep-debug", binary, debug])
            execute([CROSS + "objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", binary])
            rows = self.check(capture(binary, RECORDS), remove=[binary, debug])
            self.assertEqual(pick(rows, "symbol", "line"), [("_start", 8)])

    def test_the_file_that_dwz_shares(self):
        if not shutil.which("dwz"):
            skip_without("dwz")
        source, common = scratch(".c"), scratch()
        fields = "".join(f"long member_{number};" for number in range(50))
        source.write_text(f"struct s {{{fields}}};\nint _start(struct s *s) {{ return !s; }}\n")
        binaries = [link(source, f"-Wl,--build-id={kind}") for kind in ("sha1", "md5")]
        execute(["dwz", "-m", common, *binaries])
        rows = self.check(capture(binaries[0], RECORDS), remove=[*binaries, common])
        self.assertEqual(pick(rows, "line"), [2])

    def test_another_build_at_the_same_path_is_not_used(self):
        binary = link(PROGRAMS / "annotated.S")
        rows = self.check(capture(binary, RECORDS), replace=binary)
        self.assertEqual(pick(rows, "symbol"), ["_start"])

    def test_a_library_inside_an_apk(self):
        apk, binary = scratch(".apk"), link(PROGRAMS / "annotated.S")
        with zipfile.ZipFile(apk, "w") as package:
            package.write(binary, "lib/libapp.so")
        start = apk.read_bytes().index(b"\x7fELF")
        path = compile_script(f'''{START}
            mmap pid=7 start=0x400000 size=0x10000 offset={start} path="{apk}"
            spe context=7 ts=1 {RECORDS[0]}
            trace''')
        self.assertEqual(pick(self.check(path, remove=[apk]), "symbol", "line"), [("_start", 8)])

    def test_a_coresight_path(self):
        self.assertTrue(all(pick(self.check(Trace().path), "symbol")))

    def test_kallsyms_and_a_jit_map(self):
        root = folder()
        (root / "tmp").mkdir()
        (root / "tmp/perf-7.map").write_text("70000 100 compiled\n")
        (root / "kallsyms").write_text("ffff800008000000 T _text\nffff800008001000 T schedule\n"
                                       "ffff800008002000 T _etext\n")
        path = compile_script(f"""{START}
            mmap pid=-1 kernel start=0xffff800008000000 size=0x10000 \
                offset=0xffff800008000000 path="[kernel.kallsyms]_text"
            mmap pid=7 start=0x70000 size=0x1000 path="//anon"
            spe op=branch pc=0x70010 context=7 ts=1
            spe op=branch pc=0xffff800008001010 el=1 context=7 ts=2
            trace""")
        rows = self.check(path, "--symfs", root, "--kallsyms", root / "kallsyms")
        self.assertEqual(sorted(pick(rows, "symbol")), ["compiled", "schedule"])

    def test_what_linux_recorded(self):
        cases = shared("cases/linux")
        paths = sorted(cases.glob("perf-*/*.data"))
        self.assertTrue(paths)
        for path in paths:
            with self.subTest(path=path):
                packed = armtrace("export", path, "--to", "archive", "--symfs", cases / "root",
                                  "-o", scratch(), status=None)
                if packed.returncode:
                    rows = stats(path, "--by", "branch", "--symfs", cases / "root")["rows"]
                    self.assertEqual([row for row in rows if row["line"]], [])
                    self.assertIn("none of its binaries was found", packed.stderr)
                else:
                    self.check(path, "--symfs", cases / "root")


class Contents(unittest.TestCase):
    def sampled(self, *paths):
        lines = "".join(f"{program().mmap(pid, path)}"
                        f"spe op=branch pc={program().pc('odd')} context={pid} ts={pid}\n"
                        for pid, path in enumerate(paths, 7))
        return compile_script(f"{START}{lines}trace")

    def test_the_layout_is_that_of_perfs_cache(self):
        binary, build_id = program().path, program().build_id
        found = members(pack(self.sampled(binary, shutil.copy(binary, scratch()))))
        home = f"{binary.relative_to('/')}/{build_id}"
        self.assertEqual({name: target for name, target in found.items()
                          if not name.startswith(".armtrace/")},
                         {f"{home}/elf": "",
                          f".build-id/{build_id[:2]}/{build_id[2:]}": f"../../{home}"})

    def test_no_member_leads_out_of_the_cache(self):
        found = members(pack(self.sampled(f"/../..{program().path}")))
        self.assertEqual([name for name in found if ".." in Path(name).parts], [])
        self.assertIn(f"other/{program().build_id}/elf", found)

    def test_dso_chooses(self):
        other = Path(shutil.copy(program(pie=False).path, scratch()))
        found = members(pack(self.sampled(program().path, other), "--dso", "app"))
        self.assertEqual(len([name for name in found if name.endswith("/elf")]), 1)

    def test_nothing_to_pack_is_an_error(self):
        result = armtrace("export", self.sampled("/no/such/app"), "--to", "archive", status=2)
        self.assertEqual(result.stdout, "")
        self.assertIn("/no/such/app", result.stderr)


if __name__ == "__main__":
    main()
