"""Libraries depend one way, never print or exit, and keep no mutable state."""

import collections
import json
import os
import re
import shlex
import subprocess
import tempfile
import unittest
from pathlib import Path

from runner import main

SOURCE = Path(os.environ["SOURCE_DIR"])
BUILD = Path(os.environ["BUILD_DIR"])

MAY_USE = {
    "support": set(),
    "pkt": {"support"},
    "record": {"support", "pkt"},
    "etm": {"support"},
    "capture": {"support", "pkt", "record", "etm"},
    "sample": {"support", "pkt", "record", "etm", "capture"},
    "report": {"support", "pkt", "record", "etm", "capture", "sample"},
}
PRINTS_OR_EXITS = set("""stdout stderr printf vprintf __printf_chk __vprintf_chk puts putchar perror
    err errx warn warnx error exit _exit _Exit quick_exit abort""".split())

LIBRARIES = sorted(path.parent.name[3:] for path in SOURCE.glob("lib*/CMakeLists.txt"))
COMMANDS = json.loads((BUILD / "compile_commands.json").read_text())

Symbol = collections.namedtuple("Symbol", "name kind section")


def compile_in(library, text, output):
    """Compiles `text` with the very command that compiles one of the library's files."""
    entry = next(e for e in COMMANDS if e["file"].startswith(f"{SOURCE}/lib{library}/"))
    words = shlex.split(entry["command"])
    words[words.index("-o") + 1] = str(output)
    words[words.index(entry["file"])] = "-"
    return subprocess.run([words[0], "-x", "c", *words[1:]], input=text, text=True,
                          capture_output=True, cwd=entry["directory"])


def include_of(library):
    folder = SOURCE / f"lib{library}" / "include"
    return str(min((folder / library).glob("*.h")).relative_to(folder))


def read_symbols(path):
    listing = subprocess.check_output([os.environ["NM"], "--format=sysv", path], text=True)
    rows = ([field.strip() for field in line.split("|")] for line in listing.splitlines())
    return [Symbol(row[0], row[2], row[6]) for row in rows if len(row) == 7]


def symbols_of(library):
    return read_symbols(BUILD / "lib" / f"libarmtrace-{library}.a")


def needed(symbols):
    return {symbol.name for symbol in symbols if symbol.kind == "U"}


def writable(symbols):
    """Leaves out constant tables of pointers, and what the compiler and sanitizers add."""
    return {symbol.name for symbol in symbols
            if re.match(r"\.t?(data|bss)|\*COM\*", symbol.section)
            and not symbol.section.startswith(".data.rel.ro")
            and not symbol.name.startswith(("__", ".", "$"))}


class Layering(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.probe = Path(scratch.name) / "probe.o"

    def test_every_library_has_a_place(self):
        self.assertIn("support", LIBRARIES)
        self.assertLessEqual(set(LIBRARIES), set(MAY_USE))

    def test_own_and_lowest_headers_compile(self):
        for library in LIBRARIES:
            text = f'#include "{include_of(library)}"\n#include "{include_of("support")}"\n'
            result = compile_in(library, text, self.probe)
            self.assertEqual(result.returncode, 0, result.stderr)

    def test_backward_include_does_not_compile(self):
        for library in LIBRARIES:
            for other in set(LIBRARIES) - MAY_USE[library] - {library}:
                with self.subTest(library=library, includes=other):
                    result = compile_in(library, f'#include "{include_of(other)}"\n', self.probe)
                    self.assertNotEqual(result.returncode, 0)
                    self.assertIn(include_of(other), result.stderr)

    def test_no_relative_include_leaves_its_library(self):
        for library in LIBRARIES:
            folder = (SOURCE / f"lib{library}").resolve()
            for path in folder.rglob("*.[ch]"):
                for name in re.findall(r'#\s*include\s*["<](\.\./[^">]*)', path.read_text()):
                    self.assertIn(folder, (path.parent / name).resolve().parents, path)

    def test_no_backward_call(self):
        for library in LIBRARIES:
            for other in set(LIBRARIES) - MAY_USE[library] - {library}:
                defined = {symbol.name for symbol in symbols_of(other) if symbol.kind in "TDRB"}
                self.assertEqual(needed(symbols_of(library)) & defined, set(), library)

    def test_no_printing_or_exiting(self):
        for library in LIBRARIES:
            self.assertEqual(needed(symbols_of(library)) & PRINTS_OR_EXITS, set(), library)

    def test_no_writable_globals(self):
        for library in LIBRARIES:
            # OpenCSD's own state is global, so the lock around it must be.
            allowed = {"opencsd_lock", "opencsd_prepared"} if library == "etm" else set()
            self.assertEqual(writable(symbols_of(library)), allowed, library)

    def test_offences_would_be_seen(self):
        result = compile_in("support", """#include <stdio.h>
            #include <stdlib.h>
            int zeroed, set = 1;
            const char *const constant[] = {"a", "b"};
            void offend(void);
            void offend(void) { puts(constant[zeroed]); exit(set); }""", self.probe)
        self.assertEqual(result.returncode, 0, result.stderr)
        symbols = read_symbols(self.probe)
        self.assertEqual(writable(symbols), {"zeroed", "set"})
        self.assertEqual(needed(symbols) & PRINTS_OR_EXITS, {"puts", "exit"})


if __name__ == "__main__":
    main()
