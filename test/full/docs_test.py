"""Runs the commands that the README and docs/ show, and follows their links.

What needs Arm hardware has a stand-in: `perf record` runs the program under qemu and simulates its
capture, and the compilers build for AArch64. Commands that build armtrace are CI's own to run.
"""

import re
import shutil
import unittest
from pathlib import Path

from common import (ARMTRACE, COMPILER, CROSS, EMULATOR, ENVIRONMENT, execute, main, scratch,
                    skip_without)

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SIMULATE = COMPILER.with_name("armtrace-simulate")
# These build or install the project, or are run from its checkout by another test.
ELSEWHERE = re.compile(r"(ARMTRACE_\S+ )*\./build\.sh|build-opencsd/|cmake |sudo |cc .*pkg-config|"
                       r"\./(example|misses)\b")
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
    """The commands of each shell block; in a console block, those after a prompt."""
    for kind, text in re.findall(r"^```(sh|console)\n(.*?)^```", page.read_text(), re.S | re.M):
        lines = text.replace("\\\n", " ").splitlines()
        if kind == "console":
            lines = [line[2:] for line in lines if line.startswith("$ ")]
        yield [line for line in lines if not ELSEWHERE.match(line)]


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
    (folder / "app.c").write_text((ROOT / "test/tools/demo/parcels.c").read_text()
                                  .replace("check_address", "lookup"))
    execute([folder / "bin/cc", "-O2", "-g", "-o", "app", "app.c"], cwd=folder)
    shutil.copy(folder / "app", folder / "firmware.elf")
    execute([folder / "bin/qemu-aarch64", "-singlestep", "-d", "exec,nochain", "-D", "app.log",
             "./app"], cwd=folder)
    for output, *options in (("etm.data",), ("etr.bin", "--to", "buffer", "--cpus", 1),
                             ("snapshot", "--to", "snapshot", "--cpus", 1)):
        execute([SIMULATE, "etm", "app", "app.log", output, *options], cwd=folder)
    shutil.copy(next(folder.glob("snapshot/sink_*.bin")), folder / "snapshot/cstrace.bin")
    for seed, name in enumerate(("perf.data", "perf.data.old"), 1):
        execute([SIMULATE, "spe", "app", "app.log", name, "--passes", 200, "--seed", seed],
                cwd=folder)
    # A gate passes on so few samples only if the change is a plain improvement.
    for source, names in ("parcels", "before a1 a2 a3"), ("fixed/parcels", "after b1 b2"):
        for name in names.split():
            shutil.copy(folder / f"{source}.data", folder / f"{name}.data")
    execute([ARMTRACE, "stats", "before.data", "--by=branch", "--format=json", "-o",
             "baseline.json"], cwd=folder)
    return folder


class Manual(unittest.TestCase):
    def test_every_command_runs(self):
        if EMULATOR:
            self.skipTest("the examples call armtrace by its name")
        for tool in (CROSS + "gcc", "qemu-aarch64", "clang-19", "llvm-bolt-19",
                     CROSS + "gcc-11", "create_gcov", "go"):
            if not shutil.which(tool):
                skip_without(tool)
        workspace, count = make_workspace(), 0
        for page in PAGES:
            for lines in examples(page):
                # Each block finds the same files, whatever an earlier one did to them.
                folder = shutil.copytree(workspace, scratch(), symlinks=True,
                                         ignore=shutil.ignore_patterns("app.log"))
                (folder / "app.log").symlink_to(workspace / "app.log")
                environment = {**ENVIRONMENT, "PATH": f"{folder}/bin:{ENVIRONMENT['PATH']}"}
                for line in lines:
                    line = re.sub(r"--records \d+", "--records 100000", line)  # not gigabytes
                    with self.subTest(page=page.name, command=line):
                        execute(["bash", "-o", "pipefail", "-c", line], cwd=folder, env=environment)
                    count += 1
                shutil.rmtree(folder)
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

    def test_every_warning_is_explained(self):
        explained = "".join((ROOT / "docs" / page).read_text()
                            for page in ("warnings.md", "info.md"))
        sources = [*ROOT.glob("lib*/src/**/*.c"), *ROOT.glob("cmd/*.c")]
        codes = {code for source in sources
                 for code in re.findall(r'at_warn\(\s*[^,]+,\s*"([a-z-]+)"', source.read_text())}
        self.assertGreater(len(codes), 20)
        self.assertEqual({code for code in codes if f"`{code}`" not in explained}, set())


if __name__ == "__main__":
    main()
