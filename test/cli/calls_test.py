"""Stacks and the reports on calls, where a simulated program cannot reach: traced handlers, task
switches, missing code and hardware's own traces. full/stacks_test.py has the programs."""

import functools
import itertools
import re
import struct
import unittest

from common import (CROSS, PROGRAMS, START, armtrace, compile_script, cross_compile, decode,
                    execute, main, pick, shared, stats)
from etm_bytes import (CONTEXT_IDS, NOP, OVERFLOW, RET, SYNC, TIMESTAMPS, E, address, block, board,
                       capture, exception, jump, mmap, timestamp, trace_on)
from etm_runs import BUSY, Trace

IRQ, MISSING = 14, 0x7F0000001000


@functools.lru_cache(maxsize=None)
def tasks():
    path = cross_compile("-static", PROGRAMS / "tasks.S")
    listing = execute([CROSS + "nm", path]).stdout
    return path, {name: int(at, 16) for at, name in re.findall(r"(\w+) \w (\w+)", listing)}


def at(name):
    return tasks()[1][name]


def to(name):
    """An indirect branch."""
    return E + address(at(name))


def interrupt(where, then):
    """A handler that calls `serve`, and returns to `then`."""
    return exception(IRQ, at(where)) + address(at("vector")) + E + to("vector_back") + to(then)


def traced(payload, start="_start", first=b""):
    script = f'mmap pid=7 start=0x400000 size=0x1000 path="{tasks()[0]}"\n'
    script += "comm pid=7 tid=8 name=app\n"
    script += block(SYNC + trace_on(at(start), el=1) + first + payload)
    return capture(script, units=((0, CONTEXT_IDS | TIMESTAMPS),))


def folded(path):
    lines = armtrace("export", path, "--to", "folded").stdout.splitlines()
    stacks = (line.rpartition(" ") for line in lines)
    return {stack.partition(";")[2]: int(count) for stack, _, count in stacks}


def view(*arguments):
    return {row["symbol"]: row for row in stats(*arguments, "--view", "calls")["rows"]}


def calls(*arguments):
    return [(row["depth"], row["symbol"] or row["exception"], row["entry"], row["instructions"])
            for row in decode(*arguments, "--call-trace")]


class Exceptions(unittest.TestCase):
    def test_a_traced_handler_nests_under_its_exception(self):
        path = traced(2 * E + interrupt("waiting", "waiting") + to("a_back") + E)
        self.assertEqual(calls(path), [
            (0, "_start", "call", None), (1, "task_a", "call", None), (2, "wait", "call", 8),
            (3, "irq", "call", 4), (4, "vector", "call", 4), (5, "serve", "call", 2)])
        self.assertEqual(folded(path)["_start;task_a;wait;[irq];vector;serve"], 2)
        self.assertEqual(pick([view(path)["[irq]"]], "calls", "inclusive_instructions"), [(1, 4)])
        rows = decode(path, "--itrace=i1g", "--symbol", "serve", "-F", "callers,callchain_cut")
        self.assertEqual(set(pick(rows, "callers", "callchain_cut")),
                         {("vector < wait < task_a < _start", False)})

    def test_a_trace_that_starts_in_a_handler_learns_what_it_interrupted(self):
        path = traced(to("vector_back") + to("waiting") + to("a_back") + E, start="serve")
        self.assertEqual(folded(path)["[cut];task_a;wait;[exception];vector;serve"], 2)

    def test_tasks_that_wait_at_one_address_keep_their_own_stacks(self):
        path = traced(2 * E + interrupt("waiting", "task_b") + E + interrupt("waiting", "waiting")
                      + to("a_back") + to("wait") + interrupt("waiting", "waiting") + to("b_back")
                      + E)
        found = folded(path)
        self.assertEqual((found["_start;task_a;wait"], found["task_b;wait"]), (5, 4))
        self.assertFalse([stack for stack in found if "[cut]" in stack])

    def test_the_kernel_switches_threads_and_each_keeps_its_stack(self):
        def switch(tid):
            """Linux changes the context id first, and then the stack pointer."""
            context = struct.pack("<BBI", 0x81, 0xB1, tid)
            return to("__switch_to") + E + context + E + to("switch_back")

        path = traced(2 * E + to("a_back") + switch(8) + to("a_back") + switch(7)
                      + to("a_far_back") + E)
        self.assertEqual(calls(path, "--tid", 7)[3:],
                         [(2, "__switch_to", "call", 4), (3, "cpu_switch_to", "call", 1)])
        self.assertEqual(folded(path)["[cut];task_a;__switch_to;cpu_switch_to"], 1)


class Gaps(unittest.TestCase):
    def test_missing_code_keeps_its_callers_and_can_call_back(self):
        path = traced(2 * E + to("a_back") + E + address(MISSING) + to("serve") + E
                      + address(MISSING + 8) + to("a_far_back") + to("start_back"))
        self.assertEqual(calls(path)[3:], [(2, None, "call", None), (3, "serve", "call", 2)])
        self.assertEqual(folded(path)["_start;task_a"], 3)

    def test_lost_trace_cuts_the_stack_even_if_it_goes_on_at_the_same_address(self):
        again = trace_on(at("waiting"), el=1) + E
        stopped = 2 * E + exception(IRQ, at("waiting"))
        self.assertEqual(folded(traced(stopped + again))["_start;task_a;wait"], 4)
        self.assertEqual(folded(traced(stopped + OVERFLOW + SYNC + again))["[cut];wait"], 3)

    def test_a_call_that_is_stopped_at_its_entry_counts_once(self):
        stopped = SYNC + trace_on(at("_start")) + 2 * E + exception(IRQ, at("wait"))
        sequel = SYNC + trace_on(at("wait")) + to("a_back")
        elsewhere = SYNC + trace_on(at("waiting")) + exception(IRQ, at("waiting") + 4)
        script = f'mmap pid=7 start=0x400000 size=0x1000 path="{tasks()[0]}"\n'
        # Without timestamps, the pieces of a thread can come in any order.
        for pieces in (*itertools.permutations((stopped, sequel, elsewhere)),
                       (stopped + OVERFLOW + sequel,)):
            blocks = "".join(block(piece, cpu, time=cpu + 1) for cpu, piece in enumerate(pieces))
            path = capture(script + blocks, units=[(cpu, CONTEXT_IDS) for cpu in range(3)])
            self.assertEqual(view(path)["wait"]["calls"], 1)

    def test_a_return_to_address_zero_ends_nothing(self):
        path = traced(E + address(0) + E, start="serve")
        self.assertEqual(view(path)["serve"]["self_instructions"], 2)


class Nameless(unittest.TestCase):
    def path(self, payload):
        """Two calls of 0x1014, one of 0x1018, which calls the first too, and an indirect call."""
        blr = 0xD63F0020
        code = [jump(5, True), jump(4, True), jump(4, True), blr, NOP, RET, jump(-1, True), RET]
        return capture(mmap(0x1000, code) + block(SYNC + trace_on(0x1000) + payload))

    CALLS = (2 * E + address(0x1004) + 2 * E + address(0x1008) + 3 * E + address(0x101C) + E
             + address(0x100C))

    def test_each_entry_has_a_row_and_a_frame(self):
        path = self.path(self.CALLS)
        rows = view(path)
        self.assertEqual(pick([rows["0x1014"], rows["0x1018"], rows[None]], "calls",
                              "self_instructions", "inclusive_instructions"),
                         [(3, 3, 3), (1, 2, 3), (0, 3, 8)])
        stacks = {re.sub(r"\[\w+\.elf]", "[]", stack): n for stack, n in folded(path).items()}
        self.assertEqual(stacks["[cut];[];[] 0x1018;[] 0x1014"], 1)

    def test_a_call_without_a_target_is_accounted_for(self):
        for ending, broken in (b"", 1), (trace_on(0x1010), 1), (address(0x1014) + E, 0):
            path = self.path(self.CALLS + E + ending)
            totals = stats(path, "--view", "calls")["totals"]
            self.assertEqual((totals["calls"], totals["calls_without_target"]),
                             (5 - broken, broken))
            text = armtrace("stats", path, "--view", "calls").stdout
            self.assertEqual("Calls leave out 1 " in text, broken)


class Times(unittest.TestCase):
    def test_time_is_shared_out_by_instructions_and_unknown_after_the_last_timestamp(self):
        path = traced(2 * E + to("a_back") + timestamp(1600) + to("serve") + to("a_far_back") + E,
                      first=timestamp(1000))
        rows = view(path)
        self.assertEqual(pick([rows["wait"], rows["serve"]], "self_time", "longest_time"),
                         [(400, 400), (None, None)])
        self.assertEqual(rows["wait"]["longest_start"], 1000)
        text = armtrace("stats", path, "--view", "calls").stdout
        self.assertIn("estimates", text)
        self.assertIn("leave out 4 instructions", text)
        self.assertRegex(armtrace("decode", path, "--call-trace").stdout, r"~400 ns +4 +wait\n")

    def test_the_longest_call_lies_between_its_start_and_end(self):
        path = Trace("--timestamps 30").path
        row = view(path)["choose"]
        window = ",".join(f"{row[name] / 1e9:.9f}" for name in ("longest_start", "longest_end"))
        self.assertIn((1, "choose", "call", row["longest_instructions"]),
                      calls(path, "--time", window))


class Ticks(unittest.TestCase):
    """A raw buffer, whose timestamps cannot be converted."""

    def board(self, stamps):
        """A loop that calls a function, which takes longest in its second call."""
        code = struct.pack("<4I", jump(2, link=True), jump(-1), NOP, RET)
        trace = SYNC + trace_on(0x1000)
        for ticks in stamps:
            trace += (timestamp(ticks) if ticks else b"") + E + E + address(0x1004) + E
        return board(trace, code, "protocol: etmv4, architecture: armv8-a, registers: "
                     f"{{trcconfigr: {1 | CONTEXT_IDS | TIMESTAMPS}}}")

    def test_ticks_lead_to_the_longest_call(self):
        arguments = self.board([1000, 1100, 1900, 2000])
        (row,) = [row for row in stats(*arguments, "--view", "calls")["rows"] if row["calls"]]
        self.assertEqual(pick([row], "longest_start", "longest_start_ticks", "longest_end_ticks"),
                         [(None, 1100, 1901)])
        self.assertIn(" 1100t ", armtrace("stats", *arguments, "--view", "calls").stdout)
        rows = decode(*arguments, "--call-trace", "--time", "1100t,1101t")
        self.assertEqual([row["duration_ticks"] for row in rows if row["entry"] == "call"], [400])

    def test_percentages_are_of_the_span_of_ticks(self):
        arguments = self.board([1000, 1100, 1200, 2000])
        for span, instructions in ("0%-50%", 12), ("50%-100%", 4), ("1100t,1200t", 8):
            for engine in "fast", "opencsd":
                report = stats(*arguments, "--time", span, "--engine", engine)
                self.assertEqual(report["totals"]["instructions"], instructions, span)
            self.assertNotIn("unusable-time", armtrace("stats", *arguments, "--time", span).stderr)

    def test_a_span_that_cannot_apply_says_why(self):
        untimed = compile_script(START + "spe op=branch pc=4\ntrace\n")
        for arguments, span, message in (
                (self.board([1000, 2000]), "1,2", "ticks within 1000t,2000t"),
                (self.board([1000, 2000]), "5t,9t", "outside the trace"),
                (self.board([0, 0]), "0%-100%", "has no timestamps"),
                ([capture(block(SYNC + trace_on(0x1000) + E))], "1,2", "has no timestamps"),
                ([untimed], "0%-50%", "has no timestamps")):
            for command in "decode", "stats":
                errors = armtrace(command, *arguments, "--time", span).stderr
                self.assertIn(message, " ".join(errors.split()))

    def test_ticks_select_spe_records_too(self):
        path = compile_script(START + "spe op=branch pc=4 ts=7\nspe op=branch pc=8 ts=9\ntrace\n")
        self.assertEqual(pick(decode(path, "--time", "8t,", "-F", "ticks"), "ticks"), [9])


class Reports(unittest.TestCase):
    def test_a_long_call_has_its_cost_on_its_own_row(self):
        rounds = 9000
        loop = to("a_back") + to("task_a")
        path = traced(E + E + rounds * (loop + E) + to("a_back") + to("serve") + to("a_far_back")
                      + (rounds * to("a_far_back")) + to("start_back"))
        instructions = stats(path)["totals"]["instructions"]
        self.assertEqual(calls(path)[1], (1, "task_a", "call", instructions - 1))
        row = view(path)["task_a"]
        self.assertEqual((row["calls"], row["inclusive_instructions"]),
                         (rounds + 1, row["longest_instructions"]))
        self.assertEqual(max(stack.count(";") for stack in folded(path)), 1023)

    def test_the_last_rows_of_each_cpu(self):
        path = Trace(BUSY).path
        rows = decode(path, "--call-trace")
        self.assertEqual(decode(path, "--call-trace", "--last", 7),
                         [row for cpu in range(3) for row in
                          [each for each in rows if each["cpu"] == cpu][-7:]])

    def test_keys_and_sums(self):
        path = Trace(BUSY).path
        report = stats(path, "--view", "calls", "--by", "tid")
        self.assertEqual(set(pick(report["rows"], "self_instructions", "inclusive_instructions")),
                         {(stats(path)["totals"]["instructions"] // 3,) * 2})
        *_, rest = stats(path, "--view", "calls", "--top", 1)["rows"]
        self.assertEqual((rest["inclusive_instructions"], rest["longest_time"]), (None, None))
        rows = stats(path, "--view", "calls", "--sort", "longest_time")["rows"]
        times = [time for time in pick(rows, "longest_time") if time is not None]
        self.assertEqual((times, len(times) > 2), (sorted(times, reverse=True), True))
        once, twice = view(path)["choose"], view(path, path)["choose"]
        self.assertEqual(twice["inclusive_time"], 2 * once["inclusive_time"])

    def test_threads_do_not_change_the_output(self):
        path = Trace(BUSY + " --block 700 --overflows 500 --cycles 9").path
        for command in ("stats", "--view", "calls"), ("decode", "--call-trace"):
            self.assertEqual(*(armtrace(*command, path, "--format", "csv", "-j", jobs).stdout
                               for jobs in (1, 5)))

    def test_mistakes(self):
        path, spe = traced(E), compile_script(START + "spe op=branch pc=4\ntrace\n")
        for arguments, message in (
                (("stats", path, "--view", "calls", "--by", "cpu"), "cannot group by cpu"),
                (("stats", spe, "--view", "calls"), "no calls to follow"),
                (("decode", spe, "--call-trace"), "no calls to follow"),
                (("decode", path, "--call-trace", "-F", "dept"), "depth"),
                (("decode", path, "--call-trace", "--ranges"), "different kind of row")):
            self.assertIn(message, " ".join(armtrace(*arguments, status=2).stderr.split()))


class Hardware(unittest.TestCase):
    def test_the_view_has_every_instruction_and_cycle(self):
        for name in "TC2", "Snowball", "juno_r1_1", "001-ack_test", "maxspec0_commopt1":
            path = shared("captures/snapshots/" + name)
            totals = stats(path, "--view", "calls")["totals"]
            rows = decode(path, "--ranges", "-F", "instructions,cycles")
            self.assertEqual(totals["instructions"], sum(pick(rows, "instructions")), name)
            self.assertEqual(totals["cycles"] or 0, sum(row["cycles"] or 0 for row in rows), name)

    def test_every_call_that_decode_lists_is_accounted_for(self):
        path = shared("captures/snapshots/TC2")
        totals = stats(path, "--view", "calls")["totals"]
        self.assertEqual(totals["calls"] + totals["calls_without_target"],
                         len(decode(path, "--itrace=c")))

    def test_the_verdict_gives_no_time_that_leaves_out_most_instructions(self):
        text = armtrace("stats", shared("captures/snapshots/Snowball"), "--view", "calls").stdout
        self.assertIn(" calls and 7,545 instructions\n", text)

    def test_a_real_run_of_a_compiler_keeps_one_stack(self):
        path = shared("captures/snapshots/bugfix-exact-match")
        lines = armtrace("decode", path, "--call-trace", "-F", "entry,ended", "--format",
                         "csv").stdout.splitlines()
        self.assertNotIn("gap,", lines)
        self.assertGreater(lines.count("call,true"), 1000 * lines.count("call,false"))


if __name__ == "__main__":
    main()
