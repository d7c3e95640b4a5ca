"""Warnings, and --strict."""

import shutil
import unittest

import workload
from common import (START, armtrace, compile_script, counts, main, pick, program, scratch, stats,
                    warnings)


def recording(event="", end="trace"):
    """Ten branches in a known binary, of which four miss."""
    record = f"spe op=branch bits=cond pc={program().pc('odd')} context=101"
    return compile_script(f"""
        event index=0 config=timestamps,jitter
        event index=0 {event}
        time-conv
        spe-info
        {workload.threads()}
        {record} ts=10+1 repeat=6
        {record} ts=20+1 repeat=4 events=retired,mispred
        {end}""")


class Loss(unittest.TestCase):
    def test_a_whole_capture_has_no_warning(self):
        for command in "dump", "decode", "stats":
            self.assertEqual(armtrace(command, recording(), "--strict").stderr, "")

    def test_each_loss_warns_and_trips_strict(self):
        for code, end in {
            "damaged-trace": "bytes hex=ff01\ntrace",
            "truncated-trace": "trace flags=truncated",
            "partial-trace": "trace flags=partial",
            "collisions": "trace flags=collision",
            "missing-trace": "trace\naux offset=4096 size=4096",
        }.items():
            with self.subTest(code):
                capture = recording(end=end)
                self.assertEqual(list(warnings(stats(capture))), [code])
                for command in "decode", "stats":
                    lenient = armtrace(command, capture)
                    self.assertIn("warning", lenient.stderr)
                    self.assertEqual(armtrace(command, capture, "--strict", status=1).stdout,
                                     lenient.stdout)

    def test_dump_is_strict_about_bad_bytes(self):
        result = armtrace("dump", recording(end="bytes hex=ff01\ntrace"), "--strict", status=1)
        self.assertIn("Bad packet!", result.stdout)

    def test_a_lead_in_is_skipped_and_passes_strict(self):
        buffer = compile_script("capture raw\nspe op=branch pc=0x1000 ts=1+1 repeat=40\ncut head=3")
        report = stats(buffer, "--strict")
        self.assertEqual(report["totals"]["branches"], 39)
        self.assertGreater(report["health"]["skipped_bytes"], 0)

    def test_padding_is_counted_apart(self):
        plain = stats(recording())["health"]
        padded = stats(recording(end="bytes hex=00 repeat=64\ntrace"))["health"]
        self.assertEqual((padded["decoded_bytes"], padded["padding_bytes"]),
                         (plain["decoded_bytes"], plain["padding_bytes"] + 64))


class Settings(unittest.TestCase):
    def test_unfair_filters_leave_counts_and_no_rate(self):
        for event, name in (("config1=0x80", "event_filter"), ("config1=0x42", "event_filter"),
                            ("config2=20", "min_latency"), ("config3=0x40", "inv_event_filter")):
            with self.subTest(event):
                report = stats(recording(event))
                self.assertIn(name, warnings(report)["biased-filter"][0])
                self.assertIs(report["rows"][0]["biased"], True)
                for row in report["totals"], report["rows"][0]:
                    self.assertEqual(counts(row), (10, 4, 10))
                    self.assertEqual(pick([row], "miss_rate", "miss_rate_low", "miss_rate_high"),
                                     [(None, None, None)])

    def test_fair_filters_keep_the_rate(self):
        for event in "config1=2", "config=timestamps,jitter,branch-filter":
            report = stats(recording(event))
            self.assertEqual((report["totals"]["miss_rate"], warnings(report)), (0.4, {}))

    def test_no_branches_is_not_a_rate_of_zero(self):
        report = stats(compile_script("""
            event index=0 config=timestamps,jitter,load-filter
            time-conv
            spe-info
            spe op=load pc=0x10 ts=1
            trace"""))
        self.assertIsNone(report["totals"]["miss_rate"])
        self.assertIn("no-branches", warnings(report))

    def test_no_jitter(self):
        self.assertEqual(list(warnings(stats(recording("config=timestamps")))), ["no-jitter"])

    def test_the_interval_loses_its_low_bits(self):
        (row,) = stats(recording("period=10007"))["rows"]
        self.assertEqual(row["sampling_interval"], 9984)

    def test_unequal_intervals(self):
        report = stats(recording(), recording("period=8192"))
        self.assertEqual(warnings(report), {})
        self.assertEqual(pick(report["rows"], "branches", "sampling_interval"), [(20, None)])


class Binaries(unittest.TestCase):
    def setUp(self):
        self.app = program()

    def capture(self, *paths, build_id=None):
        script = START
        for pid, path in enumerate(paths, 1):
            script += f"build-id path={path} id={build_id}\n" if build_id else ""
            script += (f"comm pid={pid} name=app\n{self.app.mmap(pid, path)}"
                       f"spe op=branch pc={self.app.pc('odd')} context={pid} ts={pid} repeat=3\n")
        return compile_script(script + "trace")

    def check_unused(self, capture, path, code):
        """The counts stay, under the file's name and offset."""
        report = stats(capture, "--by", "branch", "--strict")
        self.assertEqual(pick(report["rows"], "dso", "address", "symbol", "branches"),
                         [(str(path), hex(self.app.address["odd"]), None, 3)])
        self.assertEqual(list(warnings(report)), [code])
        self.assertIn(str(path), warnings(report)[code][0])

    def test_missing(self):
        self.check_unused(self.capture("/absent/app"), "/absent/app", "missing-binary")

    def test_missing_ones_share_a_warning(self):
        (message,) = warnings(stats(self.capture("/absent/one", "/absent/two")))["missing-binary"]
        for text in "/absent/one", "/absent/two", "--symfs":
            self.assertIn(text, message)

    def test_another_build_is_refused(self):
        path = self.app.path
        self.check_unused(self.capture(path, build_id="ab" * 20), path, "build-id-mismatch")

    def test_a_file_that_is_no_binary(self):
        path = scratch()
        path.write_text("#!/bin/sh\n")
        self.check_unused(self.capture(path), path, "unusable-binary")

    def test_symfs_the_cache_and_elf_find_it(self):
        identity, root, cache = self.app.build_id, scratch(), scratch()
        for copy in root / "absent/app", cache / ".build-id" / identity[:2] / identity[2:] / "elf":
            copy.parent.mkdir(parents=True)
            shutil.copy(self.app.path, copy)
        capture = self.capture("/absent/app", build_id=identity)
        for option in ("--symfs", root), ("--buildid-dir", cache), ("--elf", self.app.path):
            with self.subTest(option[0]):
                report = stats(capture, *option)
                self.assertEqual(pick(report["rows"], "dso", "symbol"), [("/absent/app", "choose")])
                self.assertEqual(warnings(report), {})

    def test_an_address_in_no_mapping(self):
        report = stats(recording(end="spe op=branch pc=0x10 context=101 ts=30 repeat=5\ntrace"))
        self.assertEqual(pick(report["rows"], "symbol", "branches"), [("choose", 10), (None, 5)])
        self.assertEqual(list(warnings(report)), ["unmapped-address"])


if __name__ == "__main__":
    main()
