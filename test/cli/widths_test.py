"""The sharing view's widths, for assembled instructions in simulated captures."""

import functools
import re
import unittest

from common import (CROSS, START, armtrace, compile_script, cross_compile, execute, main, pick,
                    scratch, stats)

LINE = 0xAAAAC0000000
VECTOR = "bits=0x38"  # an SVE register of 32 bytes

WIDTHS = {
    "strb w0, [x1]": 1, "ldrsh x0, [x1, x2]": 2, "ldrsw x0, [x1], 4": 4, "str x0, [x1, 8]": 8,
    "ldr q0, [x1]": 16, "stur h0, [x1, -1]": 2, "ldr d0, .": 8, "ldraa x0, [x1]": 8,
    "stp w0, w1, [x2]": 8, "stp x0, x1, [x2]": 16, "ldpsw x0, x1, [x2]": 8, "stnp q0, q1, [x2]": 32,
    "stlrh w0, [x1]": 2, "ldaxp x0, x1, [x2]": 16, "casp w0, w1, w2, w3, [x4]": 8,
    "casal x0, x1, [x2]": 8, "ldaddb w0, w1, [x2]": 1, "stlur w0, [x1]": 4, "st64b x0, [x8]": 64,
    "st1 {v0.16b-v2.16b}, [x0]": 48, "ld2 {v0.s, v1.s}[1], [x0]": 8, "ld1r {v0.8h}, [x0]": 2,
    "stz2g x0, [x1]": 32, "dc zva, x0": 64, "prfm pldl1keep, [x0]": None, "nop": None,
}
VECTOR_WIDTHS = {
    "st1d z0.d, p0, [x0]": 32, "st1b z0.s, p0, [x0, x1]": 8, "ld1sh z0.d, p0/z, [x0]": 8,
    "ld2w {z0.s, z1.s}, p0/z, [x0]": 64, "ld1rw z0.s, p0/z, [x0]": 4, "str p0, [x0]": 4,
    "ld1rqb z0.b, p0/z, [x0]": 16, "ldr z0, [x0]": 32, "st1d z0.d, p0, [x0, z1.d]": None,
}
INSTRUCTIONS = [*WIDTHS, *VECTOR_WIDTHS]


@functools.lru_cache(maxsize=None)
def binary():
    source = scratch(".S")
    source.write_text(".arch armv8.7-a+sve+memtag+ls64\n.globl _start\n_start:\n"
                      + "\n".join(INSTRUCTIONS) + "\n")
    path = cross_compile("-no-pie", source)
    return path, int(re.search(r"(\w+) T _start", execute([CROSS + "nm", path]).stdout)[1], 16)


def capture(*accesses):
    """Each is a CPU, an instruction, an offset and the rest of its record. All are stores."""
    path, start = binary()
    script = f"capture cpus=2\n{START}mmap pid=7 start=0x400000 size=0x1000 path={path}\n"
    script += "comm pid=7 name=app\nfork pid=7 tid=8 ptid=7\n"
    for cpu, instruction, offset, rest in accesses:
        pc = start + 4 * INSTRUCTIONS.index(instruction)
        script += f"spe op=store pc={pc} va={LINE + offset} context={7 + cpu} ts=9 {rest}\n"
        script += f"trace cpu={cpu}\n"
    return compile_script(script)


def line_of(*accesses):
    (row,) = stats("--view", "sharing", capture(*accesses))["rows"]
    return row


class Widths(unittest.TestCase):
    def test_each_kind_of_instruction(self):
        accesses = [(0, name, 0, VECTOR if name in VECTOR_WIDTHS else "") for name in INSTRUCTIONS]
        row = line_of(*accesses, (1, "nop", 0, ""))
        found = {INSTRUCTIONS[(int(side["address"], 16) - binary()[1]) // 4]: side["width"]
                 for side in row["sides"]}
        self.assertEqual(found, {**WIDTHS, **VECTOR_WIDTHS})

    def test_verdicts_beside_a_field_at_offset_8(self):
        for instruction, offset, rest, expected in [
            ("stp x0, x1, [x2]", 0, "", ("true", True)),
            ("stp w0, w1, [x2]", 0, "", ("false", True)),
            ("stnp q0, q1, [x2]", 48, "", ("false", True)),
            ("strb w0, [x1]", 15, "", ("true", True)), ("strb w0, [x1]", 16, "", ("false", True)),
            ("dc zva, x0", 40, "", ("true", True)), ("nop", 0, "", ("false", False)),
            ("st1d z0.d, p0, [x0]", 0, VECTOR, ("true", True)),
            ("st1d z0.d, p0, [x0]", 0, f"{VECTOR} events=retired,0x20000", ("false", False)),
        ]:
            with self.subTest(instruction=instruction, offset=offset):
                row = line_of((0, instruction, offset, rest), (1, "str x0, [x1, 8]", 8, ""))
                self.assertEqual(pick([row], "verdict", "widths_known"), [expected])

    def test_an_access_beside_the_overlap_makes_it_mixed(self):
        row = line_of((0, "stp x0, x1, [x2]", 0, ""), (1, "str x0, [x1, 8]", 8, ""),
                      (1, "str x0, [x1, 8]", 32, ""))
        self.assertEqual(row["verdict"], "mixed")

    def test_text_says_when_a_width_is_unknown(self):
        for instruction, is_said in ("nop", True), ("strb w0, [x1]", False):
            path = capture((0, instruction, 0, ""), (1, "str x0, [x1, 8]", 8, ""))
            text = " ".join(armtrace("stats", "--view", "sharing", path).stdout.split())
            self.assertEqual("size of an access is unknown" in text, is_said)


if __name__ == "__main__":
    main()
