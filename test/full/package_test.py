"""The .deb of this build, unpacked into a folder, as its users meet it."""

import json
import os
import re
import tarfile
import unittest
from pathlib import Path

import workload
from common import ARMTRACE, ENVIRONMENT, SCRATCH, compile_script, execute, main, program, scratch
from etm_runs import need

BUILD = ARMTRACE.parents[1]
SOURCE = Path(__file__).absolute().parents[2]
PACKED, USR = scratch(), scratch() / "usr"
COMMANDS = re.findall(r"^  (\w+)  ", execute([ARMTRACE, "--help"]).stdout, re.MULTILINE)
PROGRAMS = ["armtrace", *(f"armtrace-{command}" for command in COMMANDS)]
INSTALLED = {**ENVIRONMENT, "PATH": f"{USR}/bin:{os.environ['PATH']}",
             "MANPATH": f"{USR}/share/man",
             "PKG_CONFIG_PATH": f"{USR}/lib/pkgconfig", "CMAKE_PREFIX_PATH": str(USR)}
CAPTURE = SCRATCH / "perf.data"


def installed(*command, **options):
    return execute(command, env=INSTALLED, **options)


def pack(configuration):
    execute(["cpack", "--config", BUILD / configuration, "-B", PACKED])


def deb():
    return next(PACKED.glob("*.deb"))


def setUpModule():
    need("dpkg-shlibdeps")
    pack("CPackConfig.cmake")
    execute(["dpkg-deb", "--extract", deb(), USR.parent])
    compile_script(workload.script(), CAPTURE)


def options_of(command):
    text = installed("armtrace", command, "--help").stdout
    return set(re.findall(r"^  (?:-\w, )?(--[\w-]+)", text, re.MULTILINE))


class Package(unittest.TestCase):
    def test_dependencies(self):
        for field, names in {"Depends": ["libc6", "libdw1", "libopencsd1 (>=", "libopencsd1 (<<"],
                             "Recommends": ["libllvm19", "libdebuginfod1"],
                             "Suggests": ["libopencsd-dev", "libiberty-dev"]}.items():
            for name in names:
                self.assertIn(name, execute(["dpkg-deb", "--field", deb(), field]).stdout)

    def test_files(self):
        self.assertIn("stats", COMMANDS)
        self.assertCountEqual(os.listdir(USR / "bin"), PROGRAMS)
        self.assertCountEqual((USR / "include").rglob("*.h"),
                              [USR / "include/armtrace" / name for name in ("error.h", "reader.h")])
        for name in ("armtrace/cpus/arm.yaml", "armtrace/juno.yaml", "doc/armtrace/copyright",
                     "doc/armtrace/docs/library.md", "bash-completion/completions/armtrace-diff"):
            self.assertTrue((USR / "share" / name).is_file(), name)

    def test_commands(self):
        self.assertRegex(installed("armtrace", "--version").stdout,
                         r"^armtrace [\d.]+\nOpenCSD [\d.]+\n$")
        report = json.loads(installed("armtrace", "stats", "--format=json").stdout)
        self.assertEqual(report["totals"]["misses"], workload.MISSES)
        self.assertEqual(installed("armtrace-diff", CAPTURE, CAPTURE).stdout,
                         execute([ARMTRACE, "diff", CAPTURE, CAPTURE]).stdout)

    def test_man_pages(self):
        for name in PROGRAMS:
            page = installed(need("man"), "--warnings=w", name)
            self.assertEqual(page.stderr, "")
            for word in options_of(name.split("-")[1]) if "-" in name else PROGRAMS:
                self.assertIn(word, page.stdout)

    def test_source_archive(self):
        pack("CPackSourceConfig.cmake")
        with tarfile.open(next(PACKED.glob("*.tar.gz"))) as archive:
            names = {name.partition("/")[2] for name in archive.getnames()}
        self.assertLessEqual({"build.sh", "cmd/main.c", "docs/building.md", ".ci/run"}, names)
        self.assertEqual([name for name in names if re.match(r"\.git/|build.*/", name)], [])


def complete(*words):
    script = ('source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); '
              '$(complete -p "$1" | cut -d" " -f3); echo "${COMPREPLY[*]}"')
    result = execute(["bash", "-uc", script, USR / "share/bash-completion/completions" / words[0],
                      *words])
    assert result.stderr == "", result.stderr
    return result.stdout.split()


class Completion(unittest.TestCase):
    def test_bash(self):
        (SCRATCH / "perf.folder").mkdir()
        for line, expected in {
                "armtrace d": "diff decode dump",
                "armtrace help st": "stats",
                "armtrace stats --format j": "json",
                "armtrace-decode --format = j": "jsonl",
                "armtrace dump --engine =": "auto fast opencsd",
                "armtrace stats --by cpu,f": "cpu,function cpu,file",
                "armtrace stats --strict perf": "perf.data perf.folder",
                "armtrace stats -i perf.d": "perf.data",
                "armtrace stats --symfs perf": "perf.folder",
                "armtrace stats --top perf": ""}.items():
            self.assertCountEqual(complete(*line.split()), expected.split(), line)

    def test_every_option_is_offered(self):
        for command in COMMANDS:
            self.assertCountEqual(complete("armtrace", command, "--"), options_of(command))

    def test_every_offered_word_is_known(self):
        script = (USR / "share/bash-completion/completions/armtrace").read_text()
        offered = {(option, word): command for command in reversed(COMMANDS)
                   for option in options_of(command) if f"{option}) value='word" in script
                   for word in complete("armtrace", command, option, "")}
        refusal = installed("armtrace", "export", "--to", "none", CAPTURE, status=2).stderr
        for target in ("bolt", "llvm", "autofdo", "pprof", "perfetto", "folded", "lcov", "archive"):
            self.assertIn(target, refusal)
            self.assertIn(("--to", target), offered)
        for (option, word), command in offered.items():
            # Some exports are not text.
            result = installed("armtrace", command, option, word, CAPTURE, "-o", scratch(),
                               status=None)
            self.assertNotRegex(result.stderr, rf"{option}: |unknown \w+ '|cannot write")

    def test_zsh(self):
        script = """zmodload zsh/zpty; zpty shell zsh -f
            zpty -w shell "fpath=($0 \\$fpath); autoload compinit; compinit -uD; bindkey -e"
            for line; do zpty -w shell "$line"$'\\t\\C-aprint -r -- = '; done
            zpty -w shell exit; zpty -r shell"""
        lines = {"armtrace ann": "otate", "armtrace stats --eng": "ine",
                 "armtrace-decode --format=js": "onl", "armtrace diff --by cpu,fu": "nction",
                 "armtrace dump -i perf.d": "ata"}
        output = execute([need("zsh"), "-fc", script, USR / "share/zsh/vendor-completions", *lines],
                         status=None).stdout
        for line, rest in lines.items():
            self.assertIn(f"\n= {line}{rest}", output)


def from_the_manual(language):
    return re.search(f"```{language}\n(.*?)```", (SOURCE / "docs/library.md").read_text(), re.S)[1]


class Example(unittest.TestCase):
    def check(self, script, path):
        folder = scratch()
        folder.mkdir()
        (folder / "misses.c").write_text(from_the_manual("c"))
        (folder / "CMakeLists.txt").write_text(from_the_manual("cmake"))
        installed("sh", "-ec", script, cwd=folder)
        lines = execute([folder / path, CAPTURE]).stdout.splitlines()
        self.assertEqual(len(lines), workload.MISSES + workload.WRONG_PATH)
        self.assertRegex(lines[0], rf"^{program().pc('odd')} \w+$")
        self.assertIn("absent", execute([folder / path, "absent"], status=2).stderr)

    def test_pkg_config(self):
        self.check(from_the_manual("sh"), "misses")

    def test_from_cxx(self):
        self.check(f"{need('c++')} -Wall -Wextra -pedantic -Werror -o misses -x c++ misses.c "
                   "$(pkg-config --cflags --libs armtrace)", "misses")

    def test_find_package(self):
        self.check("cmake -B build -DCMAKE_C_FLAGS='-std=c99 -Wall -Wextra -pedantic -Werror'\n"
                   "cmake --build build", "build/misses")


if __name__ == "__main__":
    main()
