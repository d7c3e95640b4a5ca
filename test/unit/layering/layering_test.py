"""Libraries, their folders and their files depend one way.

Libraries never print or exit, and keep no mutable state. Reports do not ask which trace they have.
"""

import collections
import functools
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
ONE_WAY_FOLDERS = ("sample", "report")
TRACE_LIBRARIES = {"libpkt", "librecord", "libetm", "libcapture", "libsample"}
# These two commands describe the trace itself.
MAY_KNOW_THE_TRACE = {"dump", "info"}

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


def list_symbols(*paths):
    return subprocess.check_output([os.environ["NM"], "--format=sysv", *paths], text=True)


def parse_symbols(listing):
    rows = ([field.strip() for field in line.split("|")] for line in listing.splitlines())
    return [Symbol(row[0], row[2], row[6]) for row in rows if len(row) == 7]


def read_symbols(path):
    return parse_symbols(list_symbols(path))


@functools.lru_cache(maxsize=None)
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


def code_of(path):
    """A C file without its comments."""
    pattern = r"""("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')|/\*.*?\*/|//[^\n]*"""
    return re.sub(pattern, lambda match: match[1] or " ", path.read_text(), flags=re.DOTALL)


def reachable(start, successors):
    found, waiting = set(), [start]
    while waiting:
        for node in set(successors(waiting.pop())) - found:
            found.add(node)
            waiting.append(node)
    return found


def circles(uses):
    """Describes each (user, used, reason) that lies on a circle, with a few of its reasons."""
    graph = collections.defaultdict(lambda: collections.defaultdict(set))
    for user, used, reason in uses:
        if user != used:
            graph[user][used].add(reason)
    return sorted(f"{user} -> {used} ({', '.join(sorted(reasons)[:3])})"
                  for user, edges in graph.items() for used, reasons in edges.items()
                  if user in reachable(used, lambda node: graph.get(node, ())))


class Tree:
    """A checkout and its object files. Each check returns its offences; paths are relative."""

    def __init__(self, root, objects):
        self.root, self.objects = root.resolve(), objects
        self.public = [folder.relative_to(self.root) for folder in self.root.glob("lib*/include")]
        self.code = {path.relative_to(self.root): code_of(path)
                     for pattern in ("lib*/**/*.[ch]", "cmd/**/*.[ch]")
                     for path in sorted(self.root.glob(pattern))}

    def files(self, folder):
        return [path for path in self.code if Path(folder) in path.parents]

    def includes(self, path):
        """The project's files that this one includes, found as the compiler finds them."""
        folders = [path.parent, Path(path.parts[0], "src"), *self.public]
        for name in re.findall(r'^\s*#\s*include\s*["<]([^">]*)', self.code[path], re.MULTILINE):
            candidates = (Path(os.path.normpath(folder / name)) for folder in folders)
            if found := next((each for each in candidates if each in self.code), None):
                yield found

    def references(self, library):
        """Each use by one of the library's C files of a symbol that another defines."""
        sources = [path for path in self.files(f"lib{library}") if path.suffix == ".c"]
        # nm is slow to start, so it lists all the objects at once.
        listings = list_symbols(*(self.objects[path] for path in sources)).split("Symbols from")[1:]
        assert len(listings) == len(sources), "nm did not list each object"
        symbols = dict(zip(sources, map(parse_symbols, listings)))
        owners = {symbol.name: path for path in symbols for symbol in symbols[path]
                  if symbol.kind in "TDRB"}
        return [(path, owners[name], name) for path in symbols for name in needed(symbols[path])
                if name in owners]

    def file_circles(self, library):
        return circles(self.references(library))

    def folder_circles(self, library):
        """A public header belongs to no folder, so a call through one is known by its symbol."""
        private = self.files(f"lib{library}/src")
        includes = [(path, header, header.name) for path in private
                    for header in self.includes(path) if header in private]
        return circles((user.parent, used.parent, f"{user.name} uses {name}")
                       for user, used, name in includes + self.references(library))

    def repeated_types(self):
        definition = r"\b(?:struct|union|enum)\s+(?:__attribute__\s*\(\(.*?\)\)\s*)?(at_\w+)\s*\{"
        places = collections.defaultdict(list)
        for path, code in self.code.items():
            if path.parts[0] != "cmd":
                for name in re.findall(definition, code):
                    places[name].append(str(path))
        return sorted(f"{name}: {', '.join(paths)}" for name, paths in places.items()
                      if len(paths) > 1)

    def trace_headers_in_table(self):
        """A header that comes in through another counts too."""
        return sorted(f"{path} includes {header}" for path in self.files("libreport/src/table")
                      for header in reachable(path, self.includes)
                      if header.parts[0] in TRACE_LIBRARIES)

    def trace_type_tests(self):
        pattern = r"\bAT_TRACE_(?:SPE|ETM)\b|->\s*trace\b"
        return sorted({f"{path}: {mention}" for path in self.files("libreport") + self.files("cmd")
                       if not MAY_KNOW_THE_TRACE & {path.stem, *path.parent.parts}
                       for mention in re.findall(pattern, self.code[path])})


class Structure(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        # The build's own list is used, because its folders keep the objects of deleted files.
        objects = {}
        for entry in COMMANDS:
            words = shlex.split(entry["command"])
            source = Path(os.path.relpath(entry["file"], SOURCE))
            objects[source] = Path(entry["directory"], words[words.index("-o") + 1])
        cls.tree = Tree(SOURCE, objects)

    def expect_none(self, offences):
        if offences:
            self.fail("\n" + "\n".join(offences))

    def test_folders_depend_one_way(self):
        for library in ONE_WAY_FOLDERS:
            with self.subTest(library):
                self.assertTrue(self.tree.references(library))
                self.expect_none(self.tree.folder_circles(library))

    def test_files_depend_one_way(self):
        for library in LIBRARIES:
            with self.subTest(library):
                self.expect_none(self.tree.file_circles(library))

    def test_no_type_is_defined_twice(self):
        self.expect_none(self.tree.repeated_types())

    def test_the_table_knows_no_trace(self):
        self.assertTrue(self.tree.files("libreport/src/table"), "libreport/src/table is missing")
        self.expect_none(self.tree.trace_headers_in_table())

    def test_reports_do_not_ask_which_trace_they_have(self):
        self.expect_none(self.tree.trace_type_tests())


def calling(name, *callees):
    """A C file that defines one function, which calls the others."""
    declarations = "".join(f"void {each}(void);\n" for each in (name, *callees))
    return f"{declarations}void {name}(void) {{ {''.join(f'{each}();' for each in callees)} }}\n"


class StructureOffences(unittest.TestCase):
    """Each check of the structure sees an offence in a small tree, and nothing beside it."""

    def tree(self, files):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        root, objects = Path(scratch.name), {}
        for name, text in files.items():
            path = root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
            if path.suffix == ".c":
                objects[Path(name)] = path.with_suffix(".o")
                result = compile_in("support", text, objects[Path(name)])
                self.assertEqual(result.returncode, 0, result.stderr)
        return Tree(root, objects)

    def test_a_circle_of_three_files(self):
        tree = self.tree({"libx/src/a.c": calling("a", "b"), "libx/src/b.c": calling("b", "c", "d"),
                          "libx/src/c.c": calling("c", "a"), "libx/src/d.c": calling("d")})
        self.assertEqual(tree.file_circles("x"), ["libx/src/a.c -> libx/src/b.c (b)",
                                                  "libx/src/b.c -> libx/src/c.c (c)",
                                                  "libx/src/c.c -> libx/src/a.c (a)"])
        self.assertEqual(tree.folder_circles("x"), [])

    def test_a_circle_of_folders_by_an_include_and_a_call(self):
        for include in "top.h", "../top.h":
            tree = self.tree({"libx/src/top.h": "", "libx/src/top.c": calling("top", "low"),
                              "libx/src/in/low.h": f'#include "{include}"\n',
                              "libx/src/in/low.c": calling("low"),
                              "libx/src/other/user.h": '#include "in/low.h"\n'})
            self.assertEqual(tree.folder_circles("x"),
                             ["libx/src -> libx/src/in (top.c uses low)",
                              "libx/src/in -> libx/src (low.h uses top.h)"])
            self.assertEqual(tree.file_circles("x"), [])

    def test_a_type_that_is_defined_twice(self):
        tree = self.tree({"liba/src/a.h": "struct at_twice {int a;};\nstruct at_once {int a;};",
                          "libb/include/b/b.h": "enum at_twice\n{ B };\nstruct at_once;\n"
                                                "/* struct at_once { */"})
        self.assertEqual(tree.repeated_types(), ["at_twice: liba/src/a.h, libb/include/b/b.h"])

    def test_a_trace_header_that_reaches_the_table(self):
        tree = self.tree({"libsample/include/sample/s.h": "", "libsupport/include/support/s.h": "",
                          "libreport/include/report/r.h": '#include "sample/s.h"\n',
                          "libreport/src/table/good.h": '#include "support/s.h"\n',
                          "libreport/src/table/bad.h": '#include "report/r.h"\n'})
        self.assertEqual(tree.trace_headers_in_table(),
                         ["libreport/src/table/bad.h includes libsample/include/sample/s.h"])

    def test_a_report_that_asks_which_trace_it_has(self):
        asking = "capture->trace == AT_TRACE_SPE"
        tree = self.tree({"libreport/src/stats/a.h": asking, "cmd/stats.h": "AT_TRACE_ETM",
                          "libreport/src/info/a.h": asking, "cmd/dump.h": asking,
                          "libsample/src/a.h": asking, "cmd/filter.h": "filter->trace_ids"})
        self.assertEqual(tree.trace_type_tests(),
                         ["cmd/stats.h: AT_TRACE_ETM", "libreport/src/stats/a.h: ->trace",
                          "libreport/src/stats/a.h: AT_TRACE_SPE"])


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
