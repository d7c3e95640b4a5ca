"""Ways in which CoreSight captures from the field are awkward, and what armtrace does with each."""

import copy
import os
import shutil
import struct
import unittest

import etm_bytes as etm
from common import armtrace, cross_compile, decode, main, pick, scratch, shared, stats, warnings
from etm_bytes import BR, E, NOP, RET, SYNC, address, block, capture, jump, mmap, trace_on
from etm_runs import BUSY, Trace, addresses, group, run, spans

CODE = 0x400000
LOOP = [NOP, NOP, jump(-2)]


def ranges(*arguments):
    return [(start, count) for start, _, count, _ in spans(decode("--ranges", *arguments))]


def branches(*arguments):
    return [(int(row["ip"] or "0", 16), int(row["target"] or "0", 16))
            for row in decode(*arguments, "--itrace=b", "-F", "ip,target")]


def copy_of(original):
    """The run, with a program file that the test may spoil."""
    twin = copy.copy(original)
    twin.elf = shutil.copy(original.elf, scratch("-app"))
    return twin


class Binaries(unittest.TestCase):
    def test_e1_missing_binaries_are_named_once_with_the_share_decoded(self):
        lost = [copy_of(run(2)), copy_of(run(2))]
        trace = Trace(BUSY, [run(), *lost])
        for each in lost:
            os.remove(each.elf)
        report = stats(trace.path)
        self.assertEqual(report["totals"]["instructions"], 3 * len(run().path))
        message, = warnings(report)["missing-binary"]
        for each in lost:
            self.assertEqual(message.count(each.elf.name), 1)
        self.assertRegex(" ".join(sum(warnings(report).values(), [])), r"\d%")

    def test_e3_another_build_is_refused(self):
        traced = copy_of(run())
        trace = Trace(runs=[traced])
        shutil.copy(run(2).elf, traced.elf)
        report = stats(trace.path)
        self.assertEqual(report["totals"]["instructions"], 0)
        self.assertIn(traced.elf.name, warnings(report)["build-id-mismatch"][0])
        self.assertEqual(addresses(decode("--ranges", trace.path, "--elf", run().elf)), run().path)

    def test_e4_code_without_an_image_is_a_gap_with_its_address(self):
        jit = 0x7F0000001000
        path = capture(mmap(CODE, [NOP, BR, NOP, BR])
                       + f'mmap pid=7 start={jit} size=0x1000 path="//anon"\n'
                       + block(SYNC + trace_on(CODE) + E + address(jit) + E * 3
                               + address(CODE + 8) + E + address(CODE) + E))
        self.assertEqual(ranges(path), [(CODE, 2), (CODE + 8, 2), (CODE, 2)])
        self.assertEqual(branches(path)[:4], [(0, CODE), (CODE + 4, jit), (0, CODE + 8),
                                              (CODE + 12, CODE)])
        self.assertIn("missing-code", warnings(stats(path)))

    def test_e5_kcore_is_preferred_and_a_plain_vmlinux_warns(self):
        kernel, source = 0xFFFF800008000000, scratch(".S")
        source.write_text(".globl _text, _start\n_text:\n_start: nop; nop; nop; b _text\n")
        vmlinux = cross_compile("-static", f"-Wl,-Ttext={kernel:#x},--build-id=none", source)
        path = capture(f"mmap pid=-1 kernel start={kernel} size=0x1000 offset={kernel} "
                       'path="[kernel.kallsyms]_text"\n'
                       + block(SYNC + trace_on(kernel, el=1) + E * 2), form="directory")
        self.assertIn("patched-kernel", warnings(stats(path, "--vmlinux", vmlinux)))

        folder = path / "kcore_dir"
        folder.mkdir()
        etm.elf(kernel, [jump(2), NOP, NOP, jump(-3)], core=True, path=folder / "kcore")
        (folder / "kallsyms").write_text(f"{kernel:x} T _text\n{kernel + 16:x} T _etext\n")
        (folder / "modules").write_text("")
        self.assertEqual(ranges(path, "--vmlinux", vmlinux), [(kernel, 1), (kernel + 8, 2)])
        self.assertNotIn("patched-kernel", warnings(stats(path, "--vmlinux", vmlinux)))

    def test_e6_code_that_is_mapped_later_replaces_the_earlier(self):
        def visit(time):
            return trace_on(CODE) + etm.timestamp(time) + E * 2 + etm.timestamp(time + 10)

        maps = (mmap(CODE, LOOP, time=100) + mmap(CODE, [NOP, jump(-1)], time=2000)
                + "comm pid=7 name=next exec time=4000\n" + mmap(CODE, [jump(0)], time=4001))
        times = (1000, 3000, 5000)
        together = block(SYNC + b"".join(map(visit, times)), time=6000)
        apart = "".join(block(SYNC + visit(time), time=time + 20) for time in times)
        for blocks in (together, apart):
            path = capture(maps + blocks, [(0, etm.CONTEXT_IDS | etm.TIMESTAMPS)])
            self.assertEqual(ranges(path), [(CODE, count) for count in (3, 3, 2, 2, 1, 1)])
            self.assertEqual(sorted(pick(stats(path, "--by", "dso")["rows"], "instructions")),
                             [2, 4, 6])

    def test_e7_a_read_stops_at_the_end_of_a_mapping(self):
        """The first file goes on, with a branch, where the second is mapped."""
        path = capture(mmap(CODE, [NOP] * 1024 + [jump(-1)] * 64)
                       + mmap(CODE + 0x1000, [NOP, NOP, jump(-4)])
                       + block(SYNC + trace_on(CODE + 0xFF8) + E * 3))
        self.assertEqual(addresses(decode("--ranges", path)),
                         list(range(CODE + 0xFF8, CODE + 0x100C, 4)) * 3)

    def test_e16_the_wrong_elf_for_a_bare_buffer_is_noticed(self):
        path = Trace("--to buffer").path
        self.assertIn("code-mismatch", warnings(stats(path, "--elf", run(2).elf)))
        self.assertNotIn("code-mismatch", warnings(stats(path, "--elf", run().elf)))


class Buffers(unittest.TestCase):
    def assert_tail_of_run(self, rows):
        found = addresses(rows)
        self.assertTrue(len(run().path) / 5 < len(found) < len(run().path), len(found))
        self.assertEqual(found, run().path[-len(found):])

    def test_e2_bad_frames_and_a_ragged_length_are_skipped_and_counted(self):
        trace = Trace("--to snapshot --sync 100")
        buffer = trace.path / "sink_0.bin"
        data = buffer.read_bytes()
        buffer.write_bytes(data + bytes(range(2, 9)))
        self.assertEqual(addresses(decode("--ranges", trace.path)), run().path)
        self.assertEqual(stats(trace.path)["health"]["skipped_bytes"], 7)

        buffer.write_bytes(data[:320] + b"\x08" * 64 + data[384:])
        report = stats(trace.path)
        self.assertIn("damaged-trace", warnings(report))
        self.assertFalse(report["totals"]["exact"])
        self.assertTrue(40 < report["health"]["skipped_bytes"] < 250, report["health"])
        found = addresses(decode("--ranges", trace.path))
        self.assertEqual((found[:200], found[-2000:]), (run().path[:200], run().path[-2000:]))
        armtrace("stats", "--strict", trace.path, status=1)

    def test_e8_context_switches_apply_in_trace_order(self):
        runs = {1000: run(1), 1001: run(2)}
        trace = Trace("--quantum 37 --timestamps 0", runs.values())
        rows = decode(trace.path, "--itrace=i1", "-F", "tid,ip,dso")
        self.assertEqual(pick(rows, "tid", "ip", "dso"),
                         [(each.tid, hex(ip), str(runs[each.tid].elf))
                          for each in trace.ranges for ip in addresses([each])])

    def test_e9_per_thread_buffers_and_wrapped_snapshots_decode(self):
        for options in ("", " --ete --framing raw"):
            trace = Trace("--per-thread --threads 2 --cpus 3 --quantum 300" + options)
            rows = group(decode(trace.path, "--itrace=i1", "-F", "tid,ip"), lambda row: row["tid"])
            self.assertEqual({tid: pick(each, "ip") for tid, each in rows.items()},
                             dict.fromkeys((1000, 1001), [hex(ip) for ip in run().path]))
            wrapped = Trace("--wrap 1024 --sync 100" + options)
            self.assert_tail_of_run(decode("--ranges", "--strict", wrapped.path))

    def test_e10_each_aux_record_starts_afresh(self):
        """The first run stops inside a packet, and the second has atoms ahead of its sync."""
        first = SYNC + trace_on(CODE) + E + address(CODE)[:4]
        second = E * 9 + SYNC + trace_on(CODE + 4) + E * 2
        path = capture(mmap(CODE, LOOP) + f"aux pid=7 offset=0 size={len(first)} flags={etm.RAW}\n"
                       f"aux pid=7 offset={len(first)} size={len(second)} flags={etm.RAW}\n"
                       f"bytes hex={(first + second).hex()}\nauxtrace cpu=0 tid=-1 offset=0\n")
        self.assertEqual(ranges(path), [(CODE, 3), (CODE + 4, 2), (CODE, 3)])

    def test_e11_a_block_over_4_gib_is_read_to_its_end(self):
        """A sparse file: the same trace, at both ends of a hole that reads as padding."""
        trace = Trace("--to snapshot")
        buffer = trace.path / "sink_0.bin"
        self.addCleanup(buffer.unlink)
        data = buffer.read_bytes()
        with buffer.open("ab") as file:
            file.write(struct.pack("B15x", 1))
            file.truncate(1 << 32)
            file.write(data)
        report = stats(trace.path)
        self.assertEqual(report["health"]["bytes"], (1 << 32) + len(data))
        self.assertEqual(report["totals"]["instructions"], 2 * len(run().path))

    def test_e12_trace_ids_repeat_across_sinks(self):
        trace = Trace("--cpus 128 --sinks 2 --threads 2 --quantum 50", [run(1), run(2)])
        true = group(trace.ranges, lambda each: each.cpu)
        self.assertEqual((len(true), len({each.trace_id for each in trace.ranges})), (128, 64))
        rows = stats(trace.path, "--by", "cpu")["rows"]
        self.assertEqual(dict(pick(rows, "cpu", "instructions")),
                         {cpu: len(addresses(each)) for cpu, each in true.items()})

    def test_e13_each_raw_buffer_uses_its_own_registers(self):
        """Only CPU 3 has the return stack on, and its trace leaves a return's target out."""
        code = [jump(2, link=True), jump(-1), RET]
        start = SYNC + trace_on(CODE) + E * 2
        path = capture(mmap(CODE, code) + block(start + address(CODE + 4) + E, cpu=2)
                       + block(start + E, cpu=3),
                       [(2, etm.CONTEXT_IDS), (3, etm.CONTEXT_IDS | etm.RETURN_STACK)])
        self.assertEqual(sorted(pick(stats(path, "--by", "cpu")["rows"], "cpu", "instructions")),
                         [(2, 3), (3, 3)])

    def test_e14_a_circular_buffer_needs_only_an_elf(self):
        for framing in ("memory", "tpiu", "raw"):
            with self.subTest(framing):
                path = Trace(f"--to buffer --framing {framing} --wrap 1024 --sync 100").path
                self.assert_tail_of_run(decode("--ranges", path, "--elf", run().elf))
                self.assertIn("assumed-topology", warnings(stats(path, "--elf", run().elf)))


class Paths(unittest.TestCase):
    def test_e15_nothing_is_joined_across_a_gap(self):
        before, after = SYNC + trace_on(CODE) + E, SYNC + trace_on(CODE + 8) + E * 2
        for code, blocks in (("overflow", block(before + etm.OVERFLOW + after)),
                             ("partial-trace", block(before, flags=",partial") + block(after)),
                             (None, block(before, flags=",collision") + block(after))):
            with self.subTest(code):
                path = capture(mmap(CODE, [NOP, BR, NOP, jump(-1)]) + blocks)
                self.assertEqual(ranges(path), [(CODE, 2), (CODE + 8, 2), (CODE + 8, 2)])
                self.assertEqual(branches(path)[:4], [(0, CODE), (CODE + 4, 0), (0, CODE + 8),
                                                      (CODE + 12, CODE + 8)])
                if code:
                    self.assertIn(code, warnings(stats(path)))

    def test_e17_two_exceptions_in_a_row_with_the_return_stack(self):
        """An interrupt comes right after a return, and another before the first's handler runs."""
        first, second = CODE + 12, CODE + 16
        code = [jump(2, link=True), NOP, RET, NOP, *LOOP]
        for vector in (address(first), b""):
            with self.subTest(vector_is_traced=bool(vector)):
                path = capture(
                    mmap(CODE, code)
                    + block(SYNC + trace_on(CODE) + E * 2 + etm.exception(14, CODE + 4) + vector
                            + etm.exception(15, first if vector else CODE + 4)
                            + address(second) + E * 2),
                    [(0, etm.CONTEXT_IDS | etm.RETURN_STACK)])
                self.assertEqual(ranges(path), [(CODE, 1), (CODE + 8, 1), (second, 3), (second, 3)])
                self.assertEqual(pick(decode(path, "-F", "kind"), "kind").count("exception"), 2)

    def test_e18_a_feature_that_opencsd_misreads_gives_a_warning(self):
        """An OpenCSD that knows these returns must give the right ranges instead."""
        arguments = (shared("captures/snapshots/pauth_lr"), "--engine", "opencsd")
        right = shared("captures/snapshots-newer/pauth_lr.ETB_1.tsv").read_text().splitlines()[1:]
        found = [(row["start"], row["end"]) for row in decode("--ranges", *arguments)
                 if row["buffer"] == "ETB_1"]
        if found != [tuple(line.split("\t")[1:3]) for line in right]:
            self.assertIn("decoder-limit", warnings(stats(*arguments)))
            self.assertNotRegex(armtrace("stats", *arguments).stdout, r"(?<!not )\bexact")


if __name__ == "__main__":
    main()
