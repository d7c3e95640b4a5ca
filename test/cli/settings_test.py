"""What a recording's settings, kernel and recorder say about its simulated samples."""

import json
import struct
import unittest

from common import armtrace, compile_script, decode, main, pick, stats, warnings

USUAL = 0x10001
BRANCH, LOAD, STORE = 1 << 32, 1 << 33, 1 << 34
BRANCH_MASK, LOAD_MASK, STORE_MASK = 1 << 36, 1 << 37, 1 << 38
SIMD, SIMD_MASK, FLOAT, FLOAT_MASK = 1 << 39, 1 << 40, 1 << 41, 1 << 42


def recording(header="", metadata="spe-info"):
    return compile_script(f"""
        event index=0 config={USUAL}
        {header}
        time-conv
        {metadata}
        spe op=branch pc=0x1000 ts=1+1 repeat=10
        spe op=load pc=0x1004 events=retired,0x14 ts=20+1 repeat=10
        trace""")


def with_longer_attr(*words):
    """The SPE event's attr has these words from offset 136 on."""
    attr = struct.pack("<IIQQ112x", 8, 136 + 8 * len(words), USUAL, 4096)
    attr += struct.pack(f"<{len(words)}Q", *words)
    return recording("capture pipe", f"record type=64 hex={attr.hex()}\nspe-info")


def biases(capture):
    """Of the branch view and of the memory view."""
    found = []
    for view, rate in ("branch", "miss_rate"), ("memory", "l1_miss_rate"):
        report = stats(capture, "--view", view)
        found.append("biased-filter" in warnings(report))
        assert (report["totals"][rate] is None) == found[-1], report["totals"]
    return tuple(found)


def keeps(capture):
    report = json.loads(armtrace("info", "--format", "json", capture).stdout)
    return report["events"][-1]["keeps"]


class Filters(unittest.TestCase):
    def test_types(self):
        for bits, memory_biased, has_branches in [
            (LOAD | STORE, False, False), (BRANCH | LOAD, False, True),
            (LOAD | SIMD | SIMD_MASK, True, False), (SIMD, True, False),
            (BRANCH | FLOAT, True, True), (FLOAT_MASK, True, True),
            (BRANCH_MASK, False, False), (LOAD | STORE | SIMD, False, False),
            (BRANCH | BRANCH_MASK, False, True), (LOAD | LOAD_MASK, False, False),
            (LOAD | LOAD_MASK | STORE | STORE_MASK, True, False), (LOAD_MASK, True, True),
        ]:
            with self.subTest(hex(bits)):
                capture = recording(f"event index=0 config={USUAL | bits}")
                self.assertEqual(biases(capture), (False, memory_biased))
                self.assertEqual("no-branches" not in warnings(stats(capture)), has_branches)

    def test_types_in_words(self):
        capture = recording(f"event index=0 config={USUAL | LOAD | SIMD | SIMD_MASK | FLOAT_MASK}")
        self.assertEqual(keeps(capture), "loads, only if they are SIMD operations, "
                                         "unless they are floating-point operations")

    def test_a_data_source_filter_biases_only_loads(self):
        capture = with_longer_attr(0xBFFF)
        self.assertEqual(biases(capture), (False, True))
        self.assertIn("cannot be trusted", armtrace("info", capture).stdout)
        self.assertIn("inv_data_src_filter=0xbfff",
                      warnings(stats(capture, "--view", "memory"))["biased-filter"][0])

    def test_an_unknown_bit_is_not_fair(self):
        for setting in (f"config={USUAL | 1 << 43}", f"config={USUAL | 1 << 5}", "config2=0x10000",
                        f"flags=sample-id-all,{1 << 60}"):
            with self.subTest(setting):
                self.assertEqual(biases(recording(f"event index=0 {setting}")), (True, True))
        self.assertEqual(biases(with_longer_attr(0, 1)), (True, True))
        self.assertEqual(biases(with_longer_attr(0, 0)), (False, False))


class Interval(unittest.TestCase):
    def test_the_clamp_goes_by_the_kernel(self):
        known, unknown = "spe-cpu min-interval=1024\nspe-info", "spe-info version=1"
        for machine, period, metadata, expected in [
            ("release=6.16.9", 256, known, 1024), ("release=6.17.0-rc1", 256, known, 256),
            ("release=7.2.13+deb14", 1, unknown, 256), ("omit=osrelease", 256, known, None),
            ("omit=osrelease", 2048, known, 2048), ("release=6.1.0", 4096, unknown, 4096),
            ('release=6.1.0 command="perf record -c 256 app"', 256, unknown, None),
            ('release=6.1.0 command="perf record -e arm_spe/period=256/"', 256, unknown, None),
            ("release=6.1.0 omit=cmdline", 1024, unknown, None),
            ('release=6.1.0 command="perf record -e arm_spe// -- cc -c"', 1024, unknown, 1024),
        ]:
            with self.subTest(machine=machine, period=period):
                capture = recording(f"capture {machine}\nevent index=0 period={period}", metadata)
                self.assertEqual(pick(stats(capture)["rows"], "sampling_interval"), [expected])


class Revision(unittest.TestCase):
    def test_an_old_perf_cleared_it(self):
        for version, midr, metadata, expected in [
            ("6.1.176", 0x410FD0C0, "version=1", ["unknown-revision"]),
            ("6.6", 0x410FD0C0, "version=1", ["erratum"]), ("6.1", 0x410FD0C0, "", ["erratum"]),
            ("6.1", 0x413FD0C1, "version=1", ["erratum"]), ("6.6", 0x414FD0C1, "version=1", []),
            ("6.1", 0x410FD4F0, "version=1", []),
        ]:
            with self.subTest(version=version, midr=hex(midr)):
                capture = recording(f"capture midr={midr} release={version}",
                                    f"spe-info {metadata}")
                codes = set(warnings(stats(capture))) & {"erratum", "unknown-revision"}
                self.assertEqual(list(codes), expected)


class Clock(unittest.TestCase):
    def test_another_clock_gives_no_wrong_thread(self):
        def capture(flags):
            return compile_script(f"""
                event index=1 flags=sample-id-all,tracking,context-switch{flags}
                time-conv
                spe-info
                comm pid=7 name=one
                comm pid=8 name=two
                switch pid=7 cpu=0 time=100
                switch pid=8 cpu=0 time=200
                spe op=branch pc=0x1000 ts=150
                spe op=branch pc=0x1000 ts=250 context=7
                trace cpu=0""")
        self.assertEqual(pick(decode(capture("")), "tid", "time"), [(7, 150), (7, 250)])
        other = capture(",use-clockid")
        self.assertEqual(pick(decode(other), "tid", "time"), [(None, None), (7, None)])
        self.assertIn("--clockid", warnings(stats(other))["no-time-conversion"][0])


if __name__ == "__main__":
    main()
