"""From a miss in the standard library to the program's own line, held against LLVM's account."""

import functools
import itertools
import json
import os
import re
import unittest

import truth
from common import PROGRAMS, armtrace, decode, execute, generate, main, pick, scratch, stats

SOURCE = PROGRAMS / "orders.cc"
COMPILERS = {"gcc": truth.GXX, "clang": ["clang++-19", *truth.CLANG[1:]]}
BUILDS = list(itertools.product(COMPILERS, (4, 5)))


def line_of(mark):
    return next(number for number, text in enumerate(SOURCE.read_text().splitlines(), 1)
                if text.endswith(f"// @{mark}"))


@functools.lru_cache(maxsize=None)
def recorded(compiler, version):
    """A folder with the program, and a simulated capture of a real run of it."""
    folder = scratch()
    folder.mkdir()
    truth.compile_in(folder, COMPILERS[compiler], f"-gdwarf-{version}", SOURCE, "-o", "app")
    with truth.logged_run(folder):
        truth.simulate(folder, "perf.data", passes=12, seed=1)
    return folder


def place(file, line):
    return (os.path.normpath(file), line) if file and line else None


def llvm_stacks(folder, addresses):
    """For each address, the linkage name and the place of each frame, innermost first."""
    output = execute([truth.tool("llvm-addr2line-19"), "-a", "-f", "-i", "-e", folder / "app"],
                     input="".join(f"{address}\n" for address in addresses).encode()).stdout
    names = execute([truth.tool("c++filt"), "--no-params", "--no-verbose"],
                    input=output.encode()).stdout
    stacks = {}
    for block in re.split(r"^(?=0x)", names, flags=re.MULTILINE)[1:]:
        address, *lines = block.splitlines()
        places = [re.match(r"(.*):(\d+)", line).groups() for line in lines[1::2]]
        stacks[address] = [(name, place(file, int(line)))
                           for name, (file, line) in zip(lines[::2], places)]
    return stacks


class Inlined(unittest.TestCase):
    def each_build(self, check):
        for build in BUILDS:
            with self.subTest(build):
                check(recorded(*build))

    def check_stacks(self, folder):
        rows = decode(folder / "perf.data", "-F", "address,inline_stack")
        ours = {row["address"]: row["inline_stack"] or [] for row in rows}
        self.assertGreater(sum(len(stack) > 3 for stack in ours.values()), 50)
        for address, wanted in llvm_stacks(folder, ours).items():
            stack = ours[address]
            if not stack:
                self.assertEqual([where for _, where in wanted], [None], address)
                continue
            self.assertEqual([(frame["function"], place(frame["file"], frame["line"]))
                              for frame in stack], wanted, address)

    def test_stacks_equal_llvm_s_at_every_sampled_address(self):
        self.each_build(self.check_stacks)

    def check_outer_lines(self, folder):
        rows = stats(folder / "perf.data", "--by", "branch,outer-line")["rows"]
        wanted = llvm_stacks(folder, pick(rows, "address"))
        for row in rows:
            self.assertEqual(place(row["outer_file"], row["outer_line"]),
                             wanted[row["address"]][-1][1], row["address"])

    def test_the_outer_line_is_the_last_frame_s(self):
        self.each_build(self.check_outer_lines)

    def test_a_baseline_is_the_same_for_any_number_of_threads(self):
        """The C++ library is linked in, so there are functions enough for many threads."""
        capture = generate("--elf", recorded("gcc", 5) / "app", "--records", 200000)
        saving = "stats", capture, "--by=branch", "--format=json"
        one, many = (armtrace(*saving, "-j", threads).stdout for threads in (1, 5))
        self.assertGreater(len(set(pick(json.loads(one)["rows"], "function_address"))), 600)
        self.assertTrue(one == many)

    def check_two_commands(self, folder):
        first = armtrace("stats", folder / "perf.data").stdout
        self.assertLessEqual(max(map(len, first.splitlines())), 160)
        self.assertRegex(first, r"Branches\n.*\n.* count_known +hashtable\w*\.h:")
        option = re.search(r"--by \S+", first)[0]
        second = armtrace("stats", folder / "perf.data", *option.split()).stdout
        self.assertRegex(second, rf"outer line\n.*orders.cc:{line_of('planted')}\n")

    def test_the_planted_branch_is_reached_in_two_commands(self):
        self.each_build(self.check_two_commands)

    def test_a_comparator_is_found_inside_the_library_s_sort(self):
        options = recorded("gcc", 5) / "perf.data", "--symbol", "std::__introsort_loop", "--by"
        self.assertIn("--by own-line", armtrace("stats", *options, "outer-line").stdout)
        rows = [row for row in stats(*options, "own-line")["rows"] if row["misses"]]
        self.assertIn((str(SOURCE), line_of("comparator")), pick(rows, "own_file", "own_line"))


if __name__ == "__main__":
    main()
