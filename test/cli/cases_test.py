"""The shared cases: simulated trace among records that real kernels and their perf wrote."""

import collections
import unittest

from common import armtrace, main, pick, shared, stats, warnings

PERFS = "perf-6.1", "perf-7.2"


def recorded(perf, name, *options):
    """The samples of each thread and function, and the warnings."""
    folder = shared("cases/linux")
    report = stats(folder / perf / f"{name}.data", "--symfs", folder / "root",
                   "--by", "pid,tid,comm,function", *options)
    return report["rows"], warnings(report)


def tally(rows, *names):
    found = collections.Counter()
    for row, key in zip(rows, pick(rows, *names)):
        found[key] += row["branches"]
    return found


def by_perf(perf, name):
    """What the recording machine's `perf script` printed, as rows."""
    rows = []
    for line in shared(f"cases/linux/{perf}/{name}.perf-script.txt").read_text().splitlines():
        comm, thread, _, _, _, symbol, dso = line.split(maxsplit=6)
        pid, tid = map(int, thread.split("/"))
        rows.append({"comm": comm, "pid": pid, "tid": tid, "symbol": symbol, "dso": dso[1:-1],
                     "branches": 1})
    return rows


class Linux(unittest.TestCase):
    def test_threads_and_binaries_are_perfs(self):
        keys = "comm", "pid", "tid", "dso"
        for perf in PERFS:
            for name in "mix", "pid":
                rows, _ = recorded(perf, name)
                self.assertEqual(tally(rows, *keys), tally(by_perf(perf, name), *keys))

    def test_functions_are_perfs(self):
        first_build = shared("cases/linux/root/t/app")
        for perf in PERFS:
            for name in "mix", "pid":
                rows, _ = recorded(perf, name, "--elf", first_build)
                ours, theirs = ([row for row in side if row["dso"].startswith("/t/")]
                                for side in (rows, by_perf(perf, name)))
                self.assertEqual(tally(ours, "tid", "symbol"), tally(theirs, "tid", "symbol"))

    def test_no_name_comes_from_another_build(self):
        second_build = shared("cases/linux/root/t/daemon")
        for perf, name, options in (("perf-6.1", "deleted", []), ("perf-7.2", "deleted", []),
                                    ("perf-6.1", "container", ["--elf", second_build])):
            rows, found = recorded(perf, name, *options)
            self.assertEqual(set(pick(rows, "symbol")), {None})
            self.assertIn("uncertain-binary", found)

    def test_bpf_programs_and_moved_text_are_named(self):
        for perf in PERFS:
            for name, hottest in ("bpf", r"^bpf_prog_\w+_my_filter$"), ("huge", "^hot$"):
                named = [row for row in recorded(perf, name)[0] if row["symbol"]]
                self.assertRegex(named[0]["symbol"], hottest)

    def test_another_clock_gives_no_thread(self):
        for perf in PERFS:
            rows, found = recorded(perf, "mono")
            self.assertEqual(set(pick(rows, "tid")), {None})
            self.assertIn("--clockid", found["no-time-conversion"][0])

    def test_a_cleared_revision_is_unknown(self):
        _, found = recorded("perf-6.1", "mix")
        self.assertEqual({"erratum", "unknown-revision"} & set(found), {"unknown-revision"})


def spe(name, *options):
    return stats(shared(f"cases/spe/{name}.data"), *options)


class Spe(unittest.TestCase):
    def test_two_periods(self):
        self.assertEqual(spe("two-periods")["totals"]["miss_rate"], 0.8)

    def test_filters(self):
        for name in "source-filter", "simd-loads-only":
            totals = spe(name, "--view", "memory")["totals"]
            self.assertEqual((totals["biased"], totals["l1_miss_rate"]), (True, None))
        self.assertIn("no-branches", warnings(spe("simd-only")))

    def test_the_clamp(self):
        for release, interval in ("6.17", 256), ("6.1", None):
            totals = spe(f"period-256-linux-{release}")["totals"]
            self.assertEqual(totals["sampling_interval"], interval)

    def test_a_moved_kernel(self):
        folder = shared("cases/spe")
        result = armtrace("export", folder / "kaslr.data", "--vmlinux", folder / "kaslr.vmlinux",
                          "--to", "autofdo")
        self.assertIn("10108->10100:90", result.stdout.splitlines())


if __name__ == "__main__":
    main()
