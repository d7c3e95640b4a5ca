"""What `export` writes, held against scripted records and against a path that qemu logged."""

import json
import unittest
from collections import Counter

from common import START, armtrace, compile_script, main, program, scratch
from etm_runs import BUSY, Trace, run

KINDS = "bolt", "llvm", "autofdo", "perfetto", "folded"
ELSEWHERE = 0x7F0000000000


def export(path, kind, *options):
    return armtrace("export", path, "--to", kind, *options).stdout


def refusal(path, kind, *options):
    result = armtrace("export", path, "--to", kind, *options, status=2)
    assert not result.stdout, result.stdout
    return result.stderr


def stacks(text):
    return {tuple(stack.split(";")): int(weight)
            for stack, weight in (line.rsplit(" ", 1) for line in text.splitlines())}


def slices(text):
    """Each slice as its thread, stack and length. They must nest, and time must not go back."""
    found, open_slices, clocks = [], {}, {}
    for event in json.loads(text)["traceEvents"]:
        if event["ph"] == "M":
            continue
        tid, time = event["tid"], round(event["ts"] * 1000)
        assert time >= clocks.get(tid, 0), event
        clocks[tid] = time
        stack = open_slices.setdefault(tid, [])
        if event["ph"] == "B":
            stack.append((event["name"], time))
        else:
            assert stack[-1][0] == event["name"], event
            found.append((tid, tuple(name for name, _ in stack), time - stack.pop()[1]))
    assert not any(open_slices.values()), open_slices
    return found


class Spe(unittest.TestCase):
    def capture(self, pie=False, start=START, name="app", foreign=1):
        """A branch that goes both ways, a call out of the binary, and a return into it."""
        app = program(pie)
        self.at = min(app.address.values())
        pc, record = app.bias + self.at, "spe context=7 op=branch"
        return compile_script(f"""{start}
            comm pid=7 name="{name}" exec
            {app.mmap(7)}
            mmap pid=7 start={ELSEWHERE} size=0x1000 path=/missing/libother.so
            {record} bits=cond pc={pc} target={pc + 8} ts=1000+1 repeat=30
            {record} bits=cond pc={pc} target={pc + 8} events=retired,mispred ts=2000+1 repeat=10
            {record} bits=cond pc={pc} events=0xc2 ts=2100+1 repeat=5
            {record} bits=cond pc={pc} target={pc + 8} events=mispred ts=2200+1 repeat=7
            {record} pc={pc + 8} target={ELSEWHERE} ts=5000+1 repeat=3
            {record} bits=indirect pc={ELSEWHERE} target={pc + 12} ts=5100+1 repeat={foreign}
            trace cpu=0 time=9000
            """)

    def test_bolt_has_file_addresses_and_retired_branches(self):
        for pie in False, True:
            text = export(self.capture(pie), "bolt", "--dso", "app")
            at = self.at
            self.assertEqual(text, f"B {at:x} {at + 4:x} 5 5\nB {at:x} {at + 8:x} 40 10\n"
                                   f"B {at + 8:x} X:0 3 0\nB X:0 {at + 12:x} 1 0\n")

    def test_llvm_and_autofdo_have_offsets_and_inferred_ranges(self):
        path = self.capture()
        at = self.at - 0x400000
        lines = export(path, "llvm").splitlines()
        self.assertEqual([(line.split("-")[0], line.split(":")[1]) for line in lines[1:4]],
                         [(f"{at + 4:x}", "5"), (f"{at + 8:x}", "40"), (f"{at + 12:x}", "1")])
        self.assertEqual((lines[0], *lines[4:6]), ("3", "2", f"{at:x}->{at + 8:x}:40"))
        self.assertEqual(export(path, "autofdo").splitlines(),
                         [*lines[:4], "2", f"{at:x}:45", f"{at + 8:x}:3", "1", lines[5]])

    def test_the_binary_is_chosen_aloud_or_asked_for(self):
        self.assertIn(f"profile is for {program(False).path}",
                      " ".join(armtrace("export", self.capture(), "--to", "bolt").stderr.split()))
        path = self.capture(foreign=40)
        self.assertRegex(refusal(path, "bolt"), r"(?s)--dso.*app\s\(48\).*libother.so\s\(40\)")
        self.assertIn("matches several", refusal(path, "llvm", "--dso", "app,libother.so"))
        self.assertIn("ELF file", refusal(path, "bolt", "--dso", "libother.so"))

    def test_an_empty_export_is_an_error_and_leaves_no_file(self):
        path, output = self.capture(), scratch()
        for kind in KINDS:
            for option, value in ("--pid", 8), ("--dso", "none"), ("--symbol", "none"):
                self.assertIn("would be empty", refusal(path, kind, option, value, "-o", output))
        self.assertFalse(output.exists())
        export(path, "folded", "-o", output)
        self.assertEqual(output.read_text(), export(path, "folded"))

    def test_mistakes(self):
        self.assertIn("needs --to", armtrace("export", status=2).stderr)
        self.assertIn("bolt", refusal("perf.data", "blot"))
        self.assertIn("does not apply to", refusal("perf.data", "bolt", "--interval", "1ms"))

    def counters(self, path, *options):
        events = json.loads(export(path, "perfetto", *options))["traceEvents"]
        return [(event["ts"], *event["args"].values()) for event in events if event["ph"] == "C"]

    def test_counters(self):
        path = self.capture()
        self.assertEqual(self.counters(path, "--interval", "1us", "--dso", "app"),
                         [(1, 30, 0), (1, 0), (2, 15, 15), (2, 100), (3, 0, 0),
                          (5, 3, 0), (5, 0), (6, 0, 0)])
        self.assertEqual(self.counters(path), [(0, 49, 15), (0, 30.612), (10, 0, 0)])

    def test_a_biased_filter_warns_and_gives_no_rate(self):
        path = self.capture(start=START.replace("jitter", "jitter config1=0x80"))
        self.assertIn("biased sample", armtrace("export", path, "--to", "bolt").stderr)
        self.assertEqual(self.counters(path), [(0, 49, 15), (10, 0, 0)])

    def test_a_name_stays_one_frame_of_plain_text(self):
        found = stacks(export(self.capture(name="a;b\x1b[2J"), "folded"))
        self.assertEqual({stack[0] for stack in found}, {"a:b\\x1b[2J"})
        self.assertEqual(sum(n for stack, n in found.items() if stack[1] == "app"), 48)
        self.assertEqual(found["a:b\\x1b[2J", "libother.so", "[libother.so]"], 1)


def true_stacks():
    """Instructions for each stack, from qemu's log and objdump alone."""
    found, stack = Counter(), [None]
    for address in run().path:
        instruction = run().code[address]
        stack[-1] = instruction.function
        found[tuple(stack)] += 1
        if instruction.kind in ("call", "indirect-call"):
            stack.append(None)
        elif instruction.kind == "return":
            stack.pop()
    return found


class Etm(unittest.TestCase):
    def test_bolt_has_every_edge_and_run(self):
        edges = Counter((source, target) for source, target, taken in run().branches() if taken)
        for options, copies in ("", 1), (BUSY, 3):
            branches, covered = Counter(), Counter()
            for line in export(Trace(options).path, "bolt").splitlines():
                letter, start, end, count, *misses = line.split()
                if letter == "B":
                    branches[int(start, 16), int(end, 16)] = int(count)
                    self.assertEqual(misses, ["0"])
                else:
                    for address in range(int(start, 16), int(end, 16) + 4, 4):
                        covered[address] += int(count)
            self.assertEqual(covered, Counter(run().path * copies))
            self.assertEqual(branches, {edge: n * copies for edge, n in edges.items()})

    def test_folded_stacks_are_the_true_ones(self):
        for options, copies in ("", 1), (BUSY, 3):
            found = stacks(export(Trace(options).path, "folded"))
            self.assertEqual({stack[1:]: weight for stack, weight in found.items()},
                             {stack: n * copies for stack, n in true_stacks().items()})

    def test_a_filter_on_symbols_keeps_the_callers(self):
        found = stacks(export(Trace().path, "folded", "--symbol", "roll"))
        self.assertEqual({stack[1:]: weight for stack, weight in found.items()},
                         {stack: n for stack, n in true_stacks().items() if stack[-1] == "roll"})

    def test_without_timestamps_the_clock_is_instructions(self):
        result = armtrace("export", Trace("--timestamps 0").path, "--to", "perfetto")
        self.assertIn("timeline counts instructions", " ".join(result.stderr.split()))
        found = slices(result.stdout)
        self.assertEqual(sum(length for _, stack, length in found if len(stack) == 1),
                         len(run().path))
        self.assertEqual({stack for _, stack, _ in found if stack[-1] != "[gap]"},
                         set(true_stacks()))

    def test_each_thread_has_its_timeline(self):
        text = export(Trace(BUSY).path, "perfetto")
        self.assertEqual(json.loads(text)["otherData"]["clock"], "time")
        calls = Counter(tid for tid, stack, _ in slices(text) if stack == ("_start", "choose"))
        self.assertEqual(list(calls.values()), [80] * 3)

    def test_lost_trace_is_a_gap_and_trips_strict(self):
        path = Trace("--overflows 300").path
        result = armtrace("export", path, "--to", "perfetto", "--strict", status=1)
        self.assertIn(("[gap]",), [stack for _, stack, _ in slices(result.stdout)])

    def test_threads_do_not_change_the_output(self):
        path = Trace(BUSY + " --passes 3 --block 4096 --overflows 2000").path
        for kind in KINDS:
            self.assertEqual(export(path, kind, "-j1"), export(path, kind, "-j5"), kind)


if __name__ == "__main__":
    main()
