"""From a simulated trace of a program, armtrace recovers what qemu saw the program do."""

import unittest
from collections import Counter

from common import armtrace, decode, main, pick, stats, warnings
from etm_runs import BUSY, Trace, addresses, group, run, spans

VARIANTS = ("", "--ete --framing raw", "--return-stack --cycles 8", "--timestamps 0", BUSY,
            BUSY + " --return-stack --overflows 50 --block 700",
            BUSY + " --ete --framing raw --source-addresses --broadcast --block 700")


def number(text):
    return int(text, 16) if text else 0


def is_branch(row):
    return row["kind"] not in (None, "exception")


def true_branches(trace):
    """Each taken branch as (cpu, tid, ip, target, kind). An overflow takes the target with it."""
    for event, after in zip(trace.events, trace.events[1:]):
        if event.event == "range" and event.taken and (kind := run().code[event.end - 4].kind):
            target = 0 if after.event == "overflow" else after.start
            yield event.cpu, event.tid, event.end - 4, target, kind


def found_branches(rows):
    return [(row["cpu"], row["tid"], number(row["ip"]), number(row["target"]), row["kind"])
            for row in rows if is_branch(row)]


def by_cpu(branches):
    return group(branches, lambda branch: branch[0])


def history():
    """Each instruction, with the open calls and taken branches since trace last came on."""
    calls, taken = [], []
    for address, after in zip(run().path, run().path[1:] + [0]):
        yield address, calls[::-1], taken[::-1]
        _, mnemonic, kind = run().code[address]
        if mnemonic == "svc":
            calls, taken = [], []
        elif kind in ("call", "indirect-call"):
            calls.append(address + 4)
        elif kind == "return" and calls:
            calls.pop()
        if kind and (kind != "conditional" or after != address + 4):
            taken = taken[-63:] + [(address, after)]


def entries(text):
    """The addresses of each entry of a branch stack."""
    return [tuple(number(part) for part in entry.split("/")[:2])
            for entry in (text.split() if isinstance(text, str) else text or [])]


class Ranges(unittest.TestCase):
    def test_ranges_are_the_logged_path(self):
        elf = ("--elf", run().elf)
        for options, flags in (("", ()), ("--to snapshot", ()), ("--to snapshot --ete", ()),
                               ("--to snapshot --framing dstream", ()), ("--to buffer", elf),
                               ("--to buffer --framing tpiu-half", elf)):
            with self.subTest(options):
                trace = Trace(options)
                rows = decode("--ranges", "--strict", trace.path, *flags)
                self.assertEqual(addresses(rows), run().path)
                self.assertEqual(spans(rows), spans(trace.ranges))

    def test_each_source_keeps_its_own_ranges(self):
        trace = Trace(BUSY + " --return-stack --overflows 50 --block 700")
        found = group(decode("--ranges", trace.path), lambda row: row["trace_id"])
        true = group(trace.ranges, lambda event: event.trace_id)
        self.assertEqual(found.keys(), true.keys())
        for trace_id, ranges in true.items():
            self.assertEqual(spans(found[trace_id]), spans(ranges))


class Samples(unittest.TestCase):
    def test_branches_are_the_logged_ones(self):
        self.assertEqual([branch[2:] for branch in found_branches(decode(Trace().path))],
                         [(address, after, run().code[address].kind)
                          for address, after, taken in run().branches() if taken])

    def test_branches_exceptions_and_gaps_in_every_variant(self):
        for options in VARIANTS:
            with self.subTest(options):
                trace = Trace(options)
                rows = decode(trace.path, "-F", "cpu,tid,ip,target,kind,flags")
                self.assertEqual(by_cpu(found_branches(rows)), by_cpu(true_branches(trace)))
                self.check_exceptions(trace, rows)
                self.check_starts(trace)

    def check_exceptions(self, trace, rows):
        found = [(row["cpu"], row["tid"], number(row["ip"]), "syscall" in row["flags"])
                 for row in rows if row["kind"] == "exception"]
        true = [(e.cpu, e.tid, e.start - 4 * (e.event == "syscall"), e.event == "syscall")
                for e in trace.events if e.event in ("syscall", "interrupt")]
        self.assertEqual(by_cpu(found), by_cpu(true))

    def check_starts(self, trace):
        rows = decode(trace.path, "--itrace=b", "-F", "cpu,tid,target,flags")
        found = [(row["cpu"], row["tid"], number(row["target"]))
                 for row in rows if "tr strt" in row["flags"]]
        true = [(event.cpu, event.tid, event.start)
                for before, event in zip([None] + trace.events, trace.events)
                if event.event == "range" and (not before or before.event != "range")]
        self.assertEqual(by_cpu(found), by_cpu(true))

    def test_flags_are_perfs(self):
        rows = decode(Trace().path, "-F", "kind,flags")
        self.assertEqual(set(pick(filter(is_branch, rows), "kind", "flags")),
                         {("conditional", "jcc"), ("jump", "jmp"), ("call", "call"),
                          ("indirect-call", "call"), ("indirect-jump", "return"),
                          ("return", "return")})

    def test_cpus_merge_in_time_order(self):
        for options in ("", " --ete --framing raw --block 700"):
            trace = Trace(BUSY + options)
            rows = decode(trace.path, "-F", "time,cpu,tid,ip,target,kind")
            self.assertEqual(pick(rows, "time"), sorted(pick(rows, "time")))
            self.assertEqual(found_branches(rows), list(true_branches(trace)))
            times = [event.time for event in trace.ranges
                     if event.taken and run().code[event.end - 4].kind]
            for row, time in zip(filter(is_branch, rows), times):
                self.assertLessEqual(abs(row["time"] - time), 60)  # two timestamps apart

    def test_every_nth_instruction(self):
        trace = Trace("--interrupts 100 --block 500")
        for period in (1, 7, 1000):
            rows = decode(trace.path, f"--itrace=i{period}", "-F", "ip")
            self.assertEqual([number(row["ip"]) for row in rows], run().path[period - 1::period])

    def test_call_chains(self):
        rows = decode(Trace("--return-stack --sync 100").path, "--itrace=i3g64",
                      "-F", "ip,callchain")
        true = list(history())[2::3]
        self.assertGreater(max(len(calls) for _, calls, _ in true), 16)
        self.assertEqual([[number(address) for address in row["callchain"]] for row in rows],
                         [[address, *calls] for address, calls, _ in true])

    def test_branch_stacks(self):
        rows = decode(Trace("--sync 100").path, "--itrace=bl4", "-F", "ip,target,kind,branch_stack")
        true = [[(address, after), *taken][:4]
                for (address, _, taken), after in zip(history(), run().path[1:])
                if (kind := run().code[address].kind)
                and (kind != "conditional" or after != address + 4)]
        self.assertEqual([entries(row["branch_stack"]) for row in rows if is_branch(row)], true)

    def test_the_last_branches_of_each_cpu(self):
        trace = Trace(BUSY + " --block 700")
        fields = ("-F", "cpu,tid,ip,target,kind,symbol")
        whole = group(decode(trace.path, *fields), lambda row: row["cpu"])
        rows = decode(trace.path, "--last", 9, *fields)
        self.assertEqual(group(rows, lambda row: row["cpu"]),
                         {cpu: whole[cpu][-9:] for cpu in range(3)})
        for row in filter(is_branch, rows):
            self.assertEqual(row["symbol"], run().code[number(row["ip"])].function)


class Counts(unittest.TestCase):
    def test_each_branch_in_every_variant(self):
        for options in VARIANTS:
            with self.subTest(options):
                trace = Trace(options)
                ends = group((each for each in trace.ranges if run().code[each.end - 4].kind),
                             lambda each: each.end - 4)
                report = stats(trace.path, "--by", "branch")
                self.assertEqual(
                    {number(row["address"]): (row["kind"], row["branches"], row["taken"])
                     for row in report["rows"] if row["branches"]},
                    {address: (run().code[address].kind, len(each), sum(r.taken for r in each))
                     for address, each in ends.items()})
                self.assertEqual(report["totals"]["instructions"], len(addresses(trace.ranges)))
                self.assertIsNone(report["totals"]["misses"])
                self.assertEqual(set(warnings(report)),
                                 {"overflow"} if "--overflows" in options else set())

    def test_instructions_by_function(self):
        rows = stats(Trace("--interrupts 40").path, "--by", "function")["rows"]
        self.assertEqual(dict(pick(rows, "symbol", "instructions")),
                         Counter(run().code[address].function for address in run().path))

    def test_each_thread_of_two_programs_at_one_address(self):
        runs = [run(1), run(2)]
        rows = stats(Trace(BUSY + " --threads 2", runs).path, "--by", "tid")["rows"]
        self.assertEqual(sorted(pick(rows, "tid", "instructions", "branches", "taken")),
                         [(1000 + i, len(each.path), len(list(each.branches())),
                           sum(taken for *_, taken in each.branches()))
                          for i, each in enumerate([runs[0]] * 2 + [runs[1]] * 2)])

    def test_modelled_misses_fall_where_the_program_rolls_dice(self):
        path = Trace().path
        for model in ("gshare", "tage"):
            report = stats(path, "--by", "branch", "--predictor", model)
            rows = [row for row in report["rows"] if row["branches"]]
            totals = report["totals"]
            self.assertIsNone(totals["misses"])
            self.assertEqual(totals["modelled_misses"], sum(pick(rows, "modelled_misses")))
            self.assertEqual(totals["branches"], len(list(run().branches())))
            for row in rows:
                self.assertAlmostEqual(row["modelled_miss_rate"],
                                       row["modelled_misses"] / row["branches"], places=4)
                if row["kind"] in ("jump", "call", "return"):
                    self.assertEqual(row["modelled_misses"], 0, row)
                elif row["kind"].startswith("indirect"):  # one of three targets, at random
                    self.assertAlmostEqual(row["modelled_miss_rate"], 2 / 3, delta=0.15)

    def test_a_model_sees_the_path_and_not_its_encoding(self):
        first, second = (stats(Trace(options).path, "--by", "branch", "--predictor", "tage")["rows"]
                         for options in ("", "--ete --return-stack --sync 50 --vary --cycles 9"))
        self.assertEqual(first, second)

    def test_a_model_sees_each_threads_path_and_not_its_cpus(self):
        def misses(options):
            report = stats(Trace(options).path, "--by", "branch", "--predictor", "tage")
            return {row["address"]: row["modelled_misses"] for row in report["rows"]}

        alone = misses("")
        self.assertEqual(misses("--cpus 4 --quantum 150"), alone)
        self.assertEqual(misses("--threads 3 --cpus 2 --quantum 150"),
                         {address: 3 * count for address, count in alone.items()})


class Threads(unittest.TestCase):
    def test_output_is_the_same_for_every_j(self):
        path = Trace(BUSY + " --sinks 2 --overflows 50 --block 300", [run(1), run(2)]).path
        for command in ("dump", "decode", "decode --ranges", "decode --itrace=i5bgl4",
                        "decode --last 20", "stats --by branch,tid --predictor tage"):
            with self.subTest(command):
                results = [armtrace(*command.split(), path, "--format", "csv", "-j", jobs)
                           for jobs in (1, 2, 7)]
                self.assertGreater(results[0].stdout.count("\n"), 20)
                self.assertEqual(len({(each.stdout, each.stderr) for each in results}), 1)


if __name__ == "__main__":
    main()
