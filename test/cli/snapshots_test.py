"""Other people's CoreSight captures, against OpenCSD's own lister and the published counts."""

import collections
import re
import shutil
import unittest

from common import (armtrace, execute, main, read_csv, scratch, shared, skip_without, stats,
                    warnings)

RANGE = re.compile(r"ID:(\w+); OCSD_GEN_TRC_ELEM_INSTR_RANGE\(exec range=(\w+):\[(\w+)\] "
                   r"num_i\((\d+)\) .*?\(ISA=\w+\) (.)")
# Its lister run alone takes longer than all other tests; test/full has it.
LARGE = "bugfix-exact-match"
# Their kernel's code is not what ran, and the lister follows it all the same.
WRONG_CODE = {"juno_r1_1", "infrastructure"}
# A lister of release 1.3 takes its packets for damage, so a later library gives more.
INSTRUMENTED = "ete-ite-instr"
# Older listers run past their branches.
NEWER = {"pauth_lr": "ETB_1", "feat_cmpbr": "ETB_1", "texit-poe2": "ETB_1",
         "armv8_1m_branches": "etr_0"}


def buffers():
    table = shared("captures/snapshots-expected.tsv").read_text()
    found = collections.defaultdict(list)
    for row in read_csv(table, delimiter="\t"):
        found[row["snapshot"]].append(row["buffer"])
    return found


def listed_ranges(snapshot, buffer):
    if not shutil.which("trc_pkt_lister"):
        skip_without("trc_pkt_lister")
    log = scratch(".log")
    execute(["trc_pkt_lister", "-ss_dir", snapshot, "-src_name", buffer, "-decode_only",
             "-logfile", "-logfilename", log], status=None)
    found = collections.defaultdict(list)
    for source, start, end, count, outcome in RANGE.findall(log.read_text(errors="replace")):
        found[int(source, 16)].append((start, end, count, "true" if outcome == "E" else "false"))
    log.unlink()
    return found


def our_ranges(snapshot, *options):
    """By buffer, then by trace id."""
    output = armtrace("decode", "--ranges", "--format", "csv", snapshot, *options).stdout
    found = collections.defaultdict(lambda: collections.defaultdict(list))
    for line in output.splitlines()[1:]:
        buffer, source, *rest = line.split(",")
        found[buffer][int(source)].append(tuple(rest))
    return found


def newer_ranges(name, buffer):
    table = shared(f"captures/snapshots-newer/{name}.{buffer}.tsv").read_text()
    return [(row["start"], row["end"], row["instructions"])
            for row in read_csv(table, delimiter="\t")]


def is_subsequence(part, whole):
    rest = iter(whole)
    return all(item in rest for item in part)


def expect_listed(test, name):
    snapshot = shared("captures/snapshots") / name
    ours = our_ranges(snapshot, "--engine", "opencsd")
    for buffer in buffers()[name]:
        listed = listed_ranges(snapshot, buffer)
        # A lister of one unframed source calls it id 0.
        if list(listed) == [0]:
            listed = dict(zip(ours[buffer], listed.values()))
        if name in WRONG_CODE | {"q_elem"}:
            for source, ranges in ours[buffer].items():
                test.assertTrue(is_subsequence(ranges, listed[source]), f"{name}, {buffer}")
        elif name == INSTRUMENTED and "OpenCSD 1.3." not in armtrace("--version").stdout:
            for source, ranges in listed.items():
                test.assertTrue(is_subsequence(ranges, ours[buffer][source]), f"{name}, {buffer}")
        else:
            test.assertTrue(ours[buffer] == listed, f"{name}, {buffer}")


class Snapshots(unittest.TestCase):
    def test_ranges_are_the_listers(self):
        for name in buffers().keys() - {LARGE, *NEWER}:
            with self.subTest(name):
                expect_listed(self, name)

    def test_every_opencsd_follows_the_newer_branches(self):
        for name, buffer in NEWER.items():
            snapshot = shared("captures/snapshots") / name
            (ours,) = our_ranges(snapshot, "--engine", "opencsd")[buffer].values()
            self.assertEqual([row[:3] for row in ours], newer_ranges(name, buffer), name)

    def test_only_wrong_code_is_called_wrong(self):
        for name in buffers().keys() - {LARGE}:
            found = warnings(stats(shared("captures/snapshots") / name))
            self.assertEqual("code-mismatch" in found, name in WRONG_CODE, name)

    def test_totals_are_those_of_the_ranges(self):
        for name in buffers().keys() - {LARGE}:
            snapshot = shared("captures/snapshots") / name
            for engine in ("auto", "opencsd"):
                rows = [row for sources in our_ranges(snapshot, "--engine", engine).values()
                        for ranges in sources.values() for row in ranges]
                totals = stats(snapshot, "--engine", engine)["totals"]
                self.assertEqual((totals["ranges"], totals["instructions"]),
                                 (len(rows), sum(int(row[2]) for row in rows)), (name, engine))

    def test_the_large_trace_has_its_published_totals(self):
        report = stats(shared("captures/snapshots") / LARGE)
        totals = report["totals"]
        self.assertEqual((totals["ranges"], totals["instructions"]), (1740344, 7581461))
        self.assertEqual((totals["misses"], totals["miss_rate"], totals["exact"]),
                         (None, None, True))
        self.assertEqual(sum(row["instructions"] for row in report["rows"]), 7581461)

    def test_every_known_misreading_is_warned_of(self):
        for listing in shared("captures/snapshots-newer").iterdir():
            name, buffer, _ = listing.name.split(".")
            snapshot = shared("captures/snapshots") / name
            (ours,) = our_ranges(snapshot, "--engine", "opencsd")[buffer].values()
            if [row[:3] for row in ours] != newer_ranges(name, buffer):
                report = stats(snapshot, "--engine", "opencsd")
                self.assertIn("decoder-limit", warnings(report), name)

    def test_output_is_the_same_for_any_number_of_threads(self):
        for name in ("juno_r1_1", "TC2", "rme_test"):
            for command in (["decode", "--itrace=bi50gl4"], ["stats", "--predictor", "tage"]):
                runs = [armtrace(*command, shared("captures/snapshots") / name, "-j", jobs)
                        for jobs in (1, 2, 8)]
                self.assertEqual(len({(run.stdout, run.stderr) for run in runs}), 1, name)

    def test_timestamps_in_gray_code_run_forwards(self):
        listing = armtrace("decode", shared("captures/snapshots/Snowball"), "--trace-id", "0x10",
                           "--format", "csv", "-F", "ticks")
        ticks = [int(line) for line in listing.stdout.split()[1:] if line.isdigit()]
        steps = [later - earlier for earlier, later in zip(ticks, ticks[1:])]
        self.assertEqual(min(steps), 0)
        # The unit counted as many cycles between its second and third timestamps.
        self.assertIn(111269, steps)

    def test_a_source_with_no_decoder_is_named(self):
        report = stats(shared("captures/snapshots/itm_only_csformat"))
        self.assertIn("ITM", warnings(report)["no-decoder"][0])
        self.assertGreater(report["health"]["skipped_bytes"], 0)


class Packets(unittest.TestCase):
    def packets(self, name):
        return read_csv(armtrace("dump", "--format", "csv", shared("captures") / name).stdout)

    def test_counts_are_the_published_ones(self):
        for name, count in {"simpleperf/perf.data": 58, "simpleperf/perf_kernel.data": 7506,
                            "simpleperf/perf_with_recording_process.data": 19389,
                            "simpleperf/perf_with_unformatted_trace.data": 21,
                            "snapshots/a55-test-tpiu": 34005}.items():
            with self.subTest(name):
                self.assertEqual(len(self.packets(name)), count)

    def test_stm_is_listed(self):
        self.assertIn("ASYNC", {row["packet"] for row in self.packets("snapshots/stm_only")})

    def test_missing_binaries_are_named_once(self):
        for capture in shared("captures/simpleperf").iterdir():
            with self.subTest(capture.name):
                self.assertEqual(len(warnings(stats(capture))["missing-binary"]), 1)


if __name__ == "__main__":
    main()
