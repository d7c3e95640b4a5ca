"""The installed interface gives the rows of `decode`."""

import json
import re
import shutil
import unittest

import workload
from common import COMPILER, EMULATOR, compile_script, decode, execute, main, program, scratch
from etm_runs import BUSY, Trace

READ = [*EMULATOR, COMPILER.with_name("read-fields")]
CAPTURE = scratch(".data")


def setUpModule():
    compile_script(workload.script(), CAPTURE)


class Reader(unittest.TestCase):
    FIELDS = ("time,ticks,cpu,pid,tid,el,ip,address,line,target,taken,retired,latency,data_address,"
              "comm,dso,symbol,file,kind,event")

    def read(self, capture, *options, most=0):
        result = execute([*READ, capture, most, *options])
        return [json.loads(line) for line in result.stdout.splitlines()], result.stderr.split()

    def check(self, capture, *options):
        """Gives the rows and the warnings, once the rows are those of `decode`."""
        rows, warnings = self.read(capture, *options)
        expected = decode(capture, "-F", self.FIELDS, *options)
        self.assertEqual(len(rows), len(expected))
        for row, wanted in zip(rows, expected):
            self.assertNotIn("future", row)
            for name, value in wanted.items():
                if isinstance(value, str) and value.startswith("0x"):
                    value = int(value, 16)
                self.assertEqual(row.get(name), value, name)
        return rows, warnings

    def test_spe(self):
        rows, warnings = self.check(CAPTURE)
        self.assertEqual((len(rows), warnings), (workload.RECORDS, []))
        self.assertEqual(sum("mispredicted" not in row for row in rows), workload.LOADS)
        rows, _ = self.check(CAPTURE, "--itrace", "M")
        self.assertEqual(len(rows), workload.LOADS)

    def test_threads_keep_the_order_and_stop(self):
        capture = compile_script(re.sub(r"repeat=(\d+)", r"repeat=\g<1>00", workload.script()))
        rows, _ = self.check(capture, "--jobs", 4)
        self.assertEqual(self.read(capture, "--jobs", 4, most=5000), (rows[:5000], []))

    def test_coresight(self):
        rows, _ = self.check(Trace(BUSY).path, "--jobs", 3)
        self.assertGreater(len(rows), 100)
        self.assertFalse(any("mispredicted" in row for row in rows))

    def test_finding_binaries(self):
        capture = compile_script(workload.script().replace(str(program().path), "/gone/app"))
        self.assertEqual(self.check(capture)[1], ["missing-binary"])
        root = scratch()
        shutil.copytree(program().path.parent, root / "gone")
        for options in (["--symfs", root], ["--elf", program().path],
                        ["--elf", f"{program().path}@{program().bias:#x}"]):
            rows, warnings = self.check(capture, *options)
            self.assertEqual(("symbol" in rows[0], warnings), (True, []))

    def test_a_cut_file_has_a_warning(self):
        cut = scratch()
        cut.write_bytes(CAPTURE.read_bytes()[:CAPTURE.stat().st_size // 2])
        self.assertIn("incomplete-file", self.check(cut)[1])

    def test_bad_options(self):
        for option, value in ("--jobs", "99999"), ("--itrace", "?"), ("--config", "absent.yaml"):
            self.assertIn(value, execute([*READ, CAPTURE, 0, option, value], status=2).stderr)


if __name__ == "__main__":
    main()
