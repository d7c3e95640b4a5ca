"""`--by field`, and the sharing view's fields, on simulated captures."""

import functools
import json
import random
import re
import shutil
import unittest

from common import (CROSS, PROGRAMS, START, armtrace, compile_script, cross_compile, execute, main,
                    pick, read_csv, scratch, skip_without, stats)

HEAP = 0xAAAAC0000000
SHAPE_BYTES = 40
UNKNOWN = None, None

# By variable, offset and width.
ZLIB, OLD_ZLIB, ZSTD = (f"-Wl,--compress-debug-sections={kind}"
                        for kind in ("zlib", "zlib-gnu", "zstd"))
BUILDS = [(), ("-gdwarf-4",), ("-fdebug-types-section",), (ZLIB,), (OLD_ZLIB,), (ZSTD,),
          (ZSTD, "-gdwarf-4", "-fdebug-types-section")]
GLOBALS = {
    ("shapes", 4, 4): ("struct shape", "corner.y"),
    ("shapes", 5 * SHAPE_BYTES, 4): ("struct shape", "corner.x"),
    ("shapes", 0, 8): ("struct shape", "corner"),
    ("shapes", 8, 1): ("struct shape", "visible+layer"),
    ("shapes", 9, 1): ("struct shape", "colour"),
    ("shapes", 12, 4): ("struct shape", "radius|ratio"),
    ("shapes", 16, 8): ("struct shape", "label"),
    ("shapes", 28, 2): ("struct shape", "sides[]"),
    ("shapes", 32, 16): ("struct shape", "last+corner"),
    ("shapes", 36, 1): UNKNOWN,
    ("player", 0, 8): ("class game::Player", "name"),
    ("player", 0, 16): ("class game::Player", "name+score"),
    ("player", 40, 8): ("Counts", "misses"),
    ("player", 32, 16): ("class game::Player", "counts[]"),
    ("counts", 0, 16): ("Counts", "hits+misses"),
    ("first_cell", 12, 4): ("struct cell", "storage.y"),
    ("plain", 8, 8): UNKNOWN,
}


class App:
    def __init__(self, *options):
        if not shutil.which(CROSS + "g++"):
            skip_without(CROSS + "g++")
        self.path = cross_compile("-no-pie", "-O2", *options, PROGRAMS / "fields.cc")
        listing = execute([CROSS + "nm", self.path]).stdout
        self.at = {name: int(value, 16) for value, name in re.findall(r"(\w+) \w (\S+)", listing)}

    def loads_in(self, function):
        listing = execute([CROSS + "objdump", f"--disassemble={function}", self.path]).stdout
        return [int(pc, 16) for pc in re.findall(r"(\w+):\t\w+ \tldr", listing)]

    def access(self, variable, offset, width):
        return f"pc={self.at[f'load{width}']} va={self.at[variable] + offset}"

    def capture(self, *accesses, op="load", path=None):
        """Each access is by its own thread, counting from 7, on alternate CPUs."""
        lines = ["capture cpus=2", START, "comm pid=7 name=app",
                 f"mmap pid=7 start=0x400000 size=0x1000 path={path or self.path}"]
        lines += [f"fork pid=7 tid={7 + number} ptid=7" for number in range(1, len(accesses))]
        for number, access in enumerate(accesses):
            lines += [f"spe op={op} {access} context={7 + number} ts=9", f"trace cpu={number % 2}"]
        return compile_script("\n".join(lines) + "\n")

    def fields(self, *accesses):
        rows = by_field(self.capture(*accesses), "field,tid")["rows"]
        return pick(sorted(rows, key=lambda row: row["tid"]), "type", "field")


@functools.lru_cache(maxsize=None)
def app(*options):
    return App(*options)


def by_field(capture, keys="field"):
    return stats("--view", "memory", "--by", keys, "--top", 0, capture)


class Fields(unittest.TestCase):
    def test_a_global_is_named_by_its_type(self):
        for options in BUILDS:
            with self.subTest(options=options):
                program = app(*options)
                found = program.fields(*(program.access(*place) for place in GLOBALS))
                self.assertEqual(dict(zip(GLOBALS, found)), GLOBALS)

    def test_the_heap_is_named_by_following_pointers(self):
        for options in BUILDS:
            with self.subTest(options=options):
                program = app(*options)
                loads = program.loads_in("grandchild_key")
                self.assertEqual(program.fields(*(f"pc={pc} va={HEAP}" for pc in loads)),
                                 [("struct node", name) for name in ("left", "right", "key")])

    def test_one_instruction_for_two_members_names_both(self):
        (pc,) = app().loads_in("child")
        self.assertEqual(app().fields(f"pc={pc}"), [("struct node", "left|right")])

    def test_the_share_that_is_known(self):
        capture = app().capture(app().access("counts", 0, 8) + " repeat=3",
                                app().access("plain", 0, 8))
        self.assertEqual(by_field(capture)["fields"], {"resolved": 3, "resolved_share": 0.75})
        text = armtrace("stats", "--view", "memory", "--by", "field", capture).stdout
        self.assertIn("known for 75.0%", text)

    def test_nothing_is_known_without_debug_information(self):
        capture = app("-g0").capture(app("-g0").access("counts", 0, 8))
        self.assertEqual(pick(by_field(capture)["rows"], "type", "field"), [UNKNOWN])
        text = armtrace("stats", "--view", "memory", "--by", "field", capture).stdout
        self.assertIn("built with -g", text)

    def test_damaged_debug_information_loses_no_sample(self):
        headers = execute([CROSS + "objdump", "-h", app().path]).stdout
        size, start = (int(number, 16) for number in
                       re.search(r"\.debug_info +(\w+) +\w+ +\w+ +(\w+)", headers).groups())
        accesses = [app().access(*place) for place in GLOBALS]
        accesses += [f"pc={pc}" for pc in app().loads_in("grandchild_key")]
        path = scratch()
        capture = app().capture(*accesses, path=path)
        generator = random.Random(1)
        for _ in range(20):
            data = bytearray(app().path.read_bytes())
            for _ in range(4):
                data[start + generator.randrange(size)] = generator.randrange(256)
            path.write_bytes(data)
            self.assertEqual(by_field(capture)["totals"]["loads"], len(accesses))

    def test_the_sharing_view_names_each_side(self):
        capture = app().capture(app().access("counts", 0, 8), app().access("counts", 8, 8),
                                op="store")
        for row in stats("--view", "sharing", capture, capture)["rows"]:
            self.assertEqual(pick(row["sides"], "type", "field"),
                             [("Counts", "hits"), ("Counts", "misses")])
        self.assertRegex(armtrace("stats", "--view", "sharing", capture).stdout, "Counts +misses")
        (row,) = read_csv(armtrace("stats", "--view", "sharing", "--format", "csv", capture).stdout)
        self.assertIn("(misses of Counts)", row["sides"])

    def test_diff_pairs_fields_by_name(self):
        def capture(misses):
            return app().capture(
                app().access("counts", 0, 8) + " events=retired,0x4 repeat=5000",
                app().access("counts", 8, 8) + f" events=retired,0xc repeat={misses}",
                app().access("counts", 8, 8) + f" events=retired,0x4 repeat={1000 - misses}")

        baseline = scratch(".json")
        baseline.write_text(json.dumps(by_field(capture(100), "instruction,field")))
        for old in capture(100), baseline:
            report = json.loads(armtrace("diff", "--view", "memory", "--by", "field", "--format",
                                         "json", old, capture(600)).stdout)
            self.assertEqual(pick(report["rows"], "type", "field", "verdict")[0],
                             ("Counts", "misses", "regressed"))


if __name__ == "__main__":
    main()
