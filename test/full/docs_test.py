"""Runs the commands that the README and docs/ show, and follows their links.

What needs Arm hardware has a stand-in: `perf record` runs the program under qemu and simulates its
capture, and the compilers build for AArch64. Commands that build armtrace are CI's own to run.
"""

import re
import shutil
import unittest
from pathlib import Path

from common import (ARMTRACE, COMPILER, CROSS, EMULATOR, ENVIRONMENT, START, compile_script,
                    execute, main, scratch, skip_without)

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PROGRAMS = ROOT / "test/full/docs_programs"
SIMULATE = COMPILER.with_name("armtrace-simulate")
# These build or install the project, or are run from its checkout by another test.
ELSEWHERE = re.compile(r"(ARMTRACE_\S+ )*\./build\.sh|cmake |sudo |cc .*pkg-config")
STAND_INS = {
    "cc": f'exec {CROSS}gcc -static "$@"',
    "gcc-11": f'exec {CROSS}gcc-11 -static "$@"',
    "clang-19": 'exec /usr/bin/clang-19 --target=aarch64-linux-gnu -static "$@"',
    "perf": f"""
        case "$*" in *cs_etm*) kind=etm ;; *) kind="spe --passes 50" ;; esac
        env -i $(command -v qemu-aarch64) -singlestep -d exec,nochain -D perf.log ./app &&
        exec {SIMULATE} $kind app perf.log perf.data""",
    "qemu-aarch64": 'exec env -i /usr/bin/qemu-aarch64 "$@"',
}


def examples(page):
    """Each shell block, as pairs of a command and the output that is shown for it."""
    for kind, text in re.findall(r"^```(sh|console)\n(.*?)^```", page.read_text(), re.S | re.M):
        text = text.replace("\\\n", " ")
        if kind == "console":
            steps = [step.split("\n", 1) for step in re.split(r"^\$ ", text, flags=re.M)[1:]]
        else:
            steps = [(line, "") for line in text.splitlines()]
        yield [(command, shown) for command, shown in steps if not ELSEWHERE.match(command)]


def opening_words(output):
    """The words of the first line. Its numbers differ from one build of the demo to the next."""
    return re.findall(r"\b[A-Za-z]+\b", output.partition("\n")[0])


def build_alone(source, entry, path):
    """Builds a program without the C library, and returns the disassembly of all of it."""
    execute([CROSS + "gcc", "-O2", "-g", "-static", "-nostdlib", f"-Wl,-e,{entry}", "-o", path,
             PROGRAMS / source])
    return execute([CROSS + "objdump", "--disassemble", "--syms", path]).stdout


def make_false_sharing(folder):
    """server.data, in which two threads on two CPUs store to neighbouring members."""
    listing = build_alone("server.c", "count_hit", folder / "server")
    counters = int(re.search(r"^(\w+) .* counters$", listing, re.M)[1], 16)
    lines = ["capture cpus=2", START, "comm pid=7 name=server", "fork pid=7 tid=8 ptid=7",
             f"mmap pid=7 start=0x400000 size=0x1000 path={folder / 'server'}"]
    for cpu, store in enumerate(re.findall(r"(\w+):\t\w+ \tstr", listing)):
        lines += [f"spe op=store pc=0x{store} va={counters + 8 * cpu} latency={140 - 20 * cpu} "
                  f"context={7 + cpu} ts=1000+10 repeat=500", f"trace cpu={cpu}"]
    compile_script("\n".join(lines) + "\n", folder / "server.data")


def make_workspace():
    """Every file that an example names without making it."""
    folder, build = scratch(), ARMTRACE.parents[1]
    for name in ("bin", "stats"):
        (folder / name).mkdir(parents=True)
    for name, script in STAND_INS.items():
        (folder / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / "bin" / name).chmod(0o755)
    (folder / "bin/armtrace").symlink_to(ARMTRACE)
    (folder / "build").symlink_to(build)
    for program, *options in (("parcels",), ("fixed/parcels", "-DFIXED")):
        execute([ROOT / "test/tools/demo/capture.sh", build, folder / program, *options])
    shutil.copy(ROOT / "test/tools/demo/parcels.c", folder / "app.c")
    execute([folder / "bin/cc", "-O2", "-g", "-o", "app", "app.c"], cwd=folder)
    execute([folder / "bin/qemu-aarch64", "-singlestep", "-d", "exec,nochain", "-D", "app.log",
             "./app"], cwd=folder)
    execute([SIMULATE, "spe", "app", "app.log", "perf.data", "--passes", 200], cwd=folder)
    execute([ROOT / "test/tools/demo/crash.py", folder])
    make_false_sharing(folder)
    return folder


class Manual(unittest.TestCase):
    def check_block(self, page, steps, workspace):
        # Each block finds the same files, whatever an earlier one did to them.
        folder = shutil.copytree(workspace, scratch(), symlinks=True,
                                 ignore=shutil.ignore_patterns("app.log"))
        (folder / "app.log").symlink_to(workspace / "app.log")
        environment = {**ENVIRONMENT, "PATH": f"{folder}/bin:{ENVIRONMENT['PATH']}"}
        for command, shown in steps:
            command = re.sub(r"--records \d+", "--records 100000", command)  # not gigabytes
            with self.subTest(page=page.name, command=command):
                # `head` can end the command before it with a signal.
                options = [] if "| head" in command else ["-o", "pipefail"]
                output = execute(["bash", *options, "-c", command], cwd=folder,
                                 env=environment).stdout
                if shown:
                    self.assertEqual(opening_words(output), opening_words(shown))
        shutil.rmtree(folder)

    def test_every_command_runs_and_starts_as_shown(self):
        if EMULATOR:
            self.skipTest("the examples call armtrace by its name")
        for tool in (CROSS + "gcc", "qemu-aarch64", "clang-19", "llvm-bolt-19",
                     CROSS + "gcc-11", "create_gcov", "go"):
            if not shutil.which(tool):
                skip_without(tool)
        workspace, count = make_workspace(), 0
        for page in PAGES:
            for steps in filter(None, examples(page)):
                self.check_block(page, steps, workspace)
                count += len(steps)
        self.assertGreater(count, 30)

    def test_every_command_in_a_table_runs(self):
        commands = re.findall(r"`(armtrace [^`]+)`", (ROOT / "docs/from-perf.md").read_text())
        folder = scratch()
        execute([ROOT / "test/tools/demo/capture.sh", ARMTRACE.parents[1], folder / "app"])
        for name in ("perf.data", "perf.data.old"):
            shutil.copy(folder / "app.data", folder / name)
        self.assertGreater(len(commands), 10)
        for command in commands:
            with self.subTest(command):
                words = command.split()[1:] + ["app.etm.data"] * command.endswith("-trace")
                self.assertTrue(execute([*EMULATOR, ARMTRACE, *words], cwd=folder).stdout)

    def test_every_link_leads_somewhere(self):
        for page in PAGES:
            for path, anchor in re.findall(r"\]\(([^):#]*)(?:#([^)]+))?\)", page.read_text()):
                target = page.parent / path if path else page
                self.assertTrue(target.exists(), f"{page.name}: {path}")
                if anchor:
                    headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
                    self.assertIn(anchor, [re.sub(r"[^\w -]", "", heading).replace(" ", "-")
                                           for heading in headings], page.name)

    def test_every_warning_is_listed(self):
        listed = (ROOT / "docs/warnings.md").read_text()
        sources = [*ROOT.glob("lib*/src/**/*.c"), *ROOT.glob("cmd/*.c")]
        codes = {code for source in sources
                 for code in re.findall(r'at_warn\(\s*[^,]+,\s*"([a-z-]+)"', source.read_text())}
        self.assertGreater(len(codes), 20)
        self.assertEqual({code for code in codes if f"`{code}`" not in listed}, set())


if __name__ == "__main__":
    main()
