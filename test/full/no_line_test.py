"""Branches without a source line, which GNU's assembler cannot make and clang's can."""

import unittest

from annotate_test import annotate
from common import armtrace, execute, main, pick, scratch
from etm_runs import need
from pages import TEXT, capture, link

# The jump has no line, as clang leaves a shared dispatch. Another handler follows it.
# The sections at the end make one unit of DWARF 4, which points to the lines.
NO_LINE = """
    .file 1 "vm.c"
    .globl _start
    .type _start, %function
_start:
    .loc 1 10
    nop
    .loc 1 0
    nop
    nop
    br x1
    .loc 1 20
    ret
    .size _start, . - _start
    .section .debug_abbrev
    .byte 1, 0x11, 0, 0x10, 0x17, 0x11, 0x01, 0x12, 0x06, 0, 0, 0
    .section .debug_info
    .4byte 24
    .2byte 4
    .4byte 0
    .byte 8, 1
    .4byte 0
    .8byte _start
    .4byte 20
"""


class NoLine(unittest.TestCase):
    def test_a_branch_is_shown_near_the_line_that_runs_into_it(self):
        source = scratch(".s")
        source.write_text(NO_LINE)
        assembled = scratch(".o")
        execute([need("clang-19"), "--target=aarch64-linux-gnu", "-gdwarf-4", "-c", source,
                 "-o", assembled])
        path = capture(link(assembled), [f"op=branch bits=indirect pc={TEXT + 12}"])
        row = annotate(path)["rows"][3]
        self.assertEqual(pick([row], "line", "near_line"), [(None, 10)])
        self.assertRegex(armtrace("annotate", path).stdout, rf"near vm.c:10\n.* {hex(TEXT + 12)} ")


if __name__ == "__main__":
    main()
