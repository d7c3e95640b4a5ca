"""`export --to lcov`, against gcov's count of the same run."""

import functools
import json
import unittest

from common import (CROSS, EMULATOR, PROGRAMS, START, armtrace, compile_script, execute, main,
                    scratch)
from etm_runs import SIMULATOR, need

SOURCE = (PROGRAMS / "covered.cc").read_text()


def line_of(text):
    return SOURCE[:SOURCE.index(text)].count("\n") + 1


@functools.lru_cache(maxsize=None)
def built(*options):
    """The folder in which the program was built and run, with qemu's log."""
    folder, qemu = scratch(), need("qemu-aarch64")
    folder.mkdir()
    (folder / "covered.cc").write_text(SOURCE)
    (folder / "unused.cc").write_text("int unused(int value)\n{\n    return value + 1;\n}\n")
    execute([need(CROSS + "g++"), "-g", "-static", *options, "-o", "app", "covered.cc",
             f"../{folder.name}/unused.cc"], cwd=folder)
    renamed = "-one-insn-per-tb" in execute([qemu, "-h"], status=None).stdout
    logging = ["-one-insn-per-tb" if renamed else "-singlestep", "-d", "exec,nochain", "-D", "log"]
    execute([qemu, *([] if "--coverage" in options else logging), "./app"], cwd=folder, env={})
    return folder


def export(folder, *options, tracing=()):
    capture = scratch(".data")
    execute([*EMULATOR, SIMULATOR, "etm", folder / "app", folder / "log", capture, *tracing])
    return armtrace("export", "--to", "lcov", capture, *options)


def records(text, path, kind):
    """The fields of one file's lines of a kind."""
    section = text.split(f"SF:{path}\n")[1].split("end_of_record")[0]
    return [line.split(":")[1].split(",") for line in section.splitlines()
            if line.startswith(f"{kind}:")]


def line_counts(text, path):
    return {int(line): int(count) for line, count in records(text, path, "DA")}


class Coverage(unittest.TestCase):
    def test_lines_and_functions_have_gcovs_counts(self):
        report = execute([CROSS + "gcov", "--json-format", "--stdout", "app-covered.gcda"],
                         cwd=built("-O0", "--coverage")).stdout
        theirs, expected = json.loads(report)["files"][0], {}
        for line in theirs["lines"]:
            expected[line["line_number"]] = expected.get(line["line_number"], 0) + line["count"]
        result, path = export(built("-O0")), built("-O0") / "covered.cc"
        found = line_counts(result.stdout, path)
        self.assertNotIn("partial-coverage", result.stderr)
        # A label has no instruction, and gcov does not count most braces, or an inlined call.
        for number in expected.keys() ^ found.keys():
            self.assertRegex(SOURCE.splitlines()[number - 1], r"^ *([{}]|case \d:|.*note.*)$")
        both = {n for n in expected.keys() & found.keys() if SOURCE.splitlines()[n - 1] != "}"}
        self.assertGreater(len(both), 20)
        self.assertEqual({n: found[n] for n in both}, {n: expected[n] for n in both})
        calls = {name: int(count) for count, name in records(result.stdout, path, "FNDA")}
        self.assertEqual(calls, {"note": 9, **{function["name"]: function["execution_count"]
                                               for function in theirs["functions"]}})

    def test_branches(self):
        branches = records(export(built("-O0")).stdout, built("-O0") / "covered.cc", "BRDA")
        for text, outcomes in (("i % 5", ["4", "16"]), ("argc > 5", ["0", "1"]),
                               ("value & 1", ["-", "-"]), ("value > limit", ["4", "36"])):
            self.assertEqual([row[3] for row in branches if int(row[0]) == line_of(text)], outcomes)

    def test_a_file_that_never_ran(self):
        counts = line_counts(export(built("-O0")).stdout, built("-O0") / "unused.cc")
        self.assertEqual(counts, {1: 0, 2: 0, 3: 0, 4: 0})

    def test_inlined_code_counts_at_its_own_line_and_at_its_call(self):
        counts = line_counts(export(built("-O2")).stdout, built("-O2") / "covered.cc")
        self.assertEqual(counts[line_of("sink = value")], 9)
        self.assertEqual(counts[line_of("note(total)")], 4)
        self.assertEqual(counts[line_of("sink = 1")], 0)

    def test_an_inlined_function_whose_instructions_were_hoisted_has_not_run(self):
        result, path = export(built("-O2")), built("-O2") / "covered.cc"
        calls = {name: int(count) for count, name in records(result.stdout, path, "FNDA")}
        self.assertEqual((calls["overflow"], calls["note"]), (0, 9))
        counts = line_counts(result.stdout, path)
        for text in "void overflow(", ".tag = 7", "->top++", "overflow(stack);":
            self.assertFalse(counts.get(line_of(text)), text)
        self.assertEqual(counts[line_of("if (stack->top")], 20)
        self.assertIn("[optimised-code]", result.stderr)
        self.assertNotIn("optimised-code", export(built("-O0")).stderr)

    def test_genhtml_reads_it(self):
        for level in "-O0", "-O2":
            tracefile = scratch(".info")
            tracefile.write_text(export(built(level)).stdout)
            result = execute([need("genhtml"), "--branch-coverage", "--demangle-cpp", "-o",
                              scratch(), tracefile])
            self.assertEqual(result.stderr, "")
            self.assertRegex(result.stdout, r"(?s)lines\.+: \d.*functions\.+: \d.*branches\.+: \d")

    def test_symbol_selects(self):
        text = export(built("-O0"), "--symbol", "main").stdout
        self.assertEqual([name for _, name in records(text, built("-O0") / "covered.cc", "FN")],
                         ["note", "main"])

    def test_lost_trace_makes_zeros_unsure(self):
        for tracing in ["--overflows", "100"], ["--sync", "256", "--wrap", "1024"]:
            result = export(built("-O0"), tracing=tracing)
            self.assertIn("may have run [partial-coverage]", result.stderr)
            self.assertIn("TN:partial_trace\n", result.stdout)

    def test_samples_are_refused(self):
        capture = compile_script(f"{START}spe pc=0x1000\ntrace\n")
        result = armtrace("export", "--to", "lcov", capture, status=2)
        self.assertIn("cannot tell what never ran", result.stderr)


if __name__ == "__main__":
    main()
