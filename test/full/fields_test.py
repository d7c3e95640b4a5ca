"""`--by field` against what optimised programs really touch under qemu."""

import collections
import re
import statistics
import unittest
from pathlib import Path

import field_truth
import truth
from common import CROSS, execute, main, scratch

PROGRAMS = Path(__file__).absolute().with_name("field_programs")
CLANGXX = ["clang++-19", *truth.CLANG[1:]]
BUILDS = {"gcc": (truth.GCC, truth.GXX), "clang": (truth.CLANG, CLANGXX)}


class Objects:
    """What a program printed through objects.h."""

    def __init__(self, output):
        self.members = collections.defaultdict(list)
        self.arrays = []
        for kind, type_name, *rest in (line.split("\t") for line in output.splitlines()):
            if kind == "member":
                self.members[type_name].append((rest[0], int(rest[1]), int(rest[2])))
            else:
                self.arrays.append((type_name, *map(int, rest)))

    def touched(self, access):
        """For each type of object that holds the address, the members that the access overlaps."""
        found = {}
        for type_name, start, size, count in self.arrays:
            if start <= access.address < start + size * count:
                offsets = [(access.address - start + byte) % size for byte in range(access.width)]
                found[type_name] = {name for name, low, length in self.members[type_name]
                                    if any(low <= offset < low + length for offset in offsets)}
        return {type_name: names for type_name, names in found.items() if names}

    def meant(self, type_name, field):
        """The members that a name stands for, which may be that of several or of a part of one."""
        parts = field.replace("[]", "").split("+")
        return {name for name, _, _ in self.members.get(type_name, []) for part in parts
                if f"{name}.".startswith(f"{part}.") or part.startswith(f"{name}.")}

    def verdict(self, touched, type_name, field):
        """Whether a name, or one side of it, is right. None if there is no name or no truth."""
        if type_name is None or "std::" in type_name:
            return None
        types, fields = type_name.split("|"), field.split("|")
        if not touched and not any(name in self.members for name in types):
            return None
        return any(self.meant(name, side) == touched.get(name)
                   for name, side in zip(types * len(fields), fields))


def own_code(app, source):
    """The addresses that the program's own functions span, without the C library's."""
    listing = execute([CROSS + "nm", "-S", "-l", app]).stdout
    functions = re.findall(rf"^(\w+) (\w+) [TtW] .*/{source}:", listing, re.MULTILINE)
    spans = [(int(start, 16), int(start, 16) + int(size, 16)) for start, size in functions]
    return min(spans)[0], max(spans)[1]


def judge(source, compiler, *options):
    """The share of the accesses to the program's structs that are named, and the wrong names."""
    folder = scratch()
    folder.mkdir()
    truth.compile_in(folder, BUILDS[compiler][source.endswith(".cc")], "-w", *options,
                     PROGRAMS / source, "-o", "app")
    app = folder / "app"
    output, accesses = field_truth.run(app, *own_code(app, source))
    objects, names = Objects(output), field_truth.named_fields(app, accesses)
    touched = {access: objects.touched(access) for access in names}
    verdicts = {access: objects.verdict(touched[access], *names[access]) for access in names}
    wrong = {(hex(access.pc), *names[access]) for access in names if verdicts[access] is False}
    share = statistics.mean(verdicts[access] is True for access in accesses if touched[access])
    return share, wrong


class Fields(unittest.TestCase):
    def check(self, source, least_share, *options):
        for compiler in BUILDS:
            with self.subTest(source=source, compiler=compiler, options=options):
                share, wrong = judge(source, compiler, *options)
                self.assertEqual(wrong, set())
                self.assertGreaterEqual(share, least_share)

    def test_linked_list(self):
        self.check("list.c", 0.9)
        self.check("list.c", 0.9, "-O0")

    def test_hash_tables(self):
        self.check("hash.c", 0.9)
        self.check("hash.c", 0.9, "-gdwarf-4")

    def test_array_of_structs(self):
        self.check("array.c", 0.85)
        self.check("array.c", 0.8, "-funroll-loops")

    def test_classes(self):
        self.check("classes.cc", 0.8)

    def test_misleading_pointers_are_not_named_wrongly(self):
        self.check("traps.c", 0.3)


if __name__ == "__main__":
    main()
