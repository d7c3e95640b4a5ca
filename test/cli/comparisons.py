"""Builds of small programs, simulated captures of them, and `diff`'s reports on those."""

import json
import re

from common import (CROSS, EMULATOR, PROGRAMS, START, armtrace, compile_script, cross_compile,
                    execute, scratch)
from etm_runs import SIMULATOR, need

# Tests name a conditional branch by the comment on its line.
SOURCE = """volatile int sink;

static inline __attribute__((always_inline)) void clamp(int value)
{
    if (value > 99) // @clamp
        sink = 1;
}

__attribute__((noipa)) void scan(int a, int b)
{
    if (a & 4) // @first
        sink = 2;
    if (b > 7) // @second
        sink = 3;
    clamp(a);
    clamp(b);
}

__attribute__((noipa)) void _start(int a)
{
    if (a == 3) // @start
        sink = 4;
    scan(a, sink);
}
"""
INSERTED = """extern volatile int sink;

__attribute__((noipa)) void inserted(int a)
{
    if (a < 5) // @inserted
        sink = 9;
}


"""


class Build:
    """`sites` has the addresses of the conditional branches, as "clamp", "clamp2" and so on."""

    def __init__(self, *sources, flags=(), name="app", strip=None, stem="unit"):
        folder = scratch()
        folder.mkdir()
        files = [folder / f"{stem}{number}.c" for number in range(len(sources))]
        for file, source in zip(files, sources):
            file.write_text(source)
        self.path = cross_compile("-no-pie", *flags, *files).rename(folder / name)
        self.sites, label = {}, None
        for line in execute([CROSS + "objdump", "-dl", self.path]).stdout.splitlines():
            if match := re.match(r"(/\S+\.c):(\d+)", line):
                text = (folder / match[1]).read_text().splitlines()[int(match[2]) - 1]
                label = text.partition("// @")[2]
            elif label and re.search(r"\t(b\.|[ct]bn?z)", line):
                self.sites[label + "2" * (label in self.sites)] = "0x" + line.split(":")[0].strip()
        self.build_id = build_id(self.path)
        if strip:
            execute([CROSS + "strip", strip, self.path])

    def capture(self, header="", samples=1000, time=10**9, **misses):
        """Each branch misses 50 times in 1,000, unless it is named."""
        counts = {address: (samples, misses.get(label, 50) * samples // 1000)
                  for label, address in self.sites.items() if misses.get(label, 0) is not None}
        return capture(self.path, counts, header, self.build_id, time)


def build_id(path):
    return re.search(r"Build ID: (\w+)", execute([CROSS + "readelf", "-n", path]).stdout)[1]


def capture(path, counts, header="", identifier=None, time=10**9):
    """`counts` has the branches and the misses at each address of a program at 0x400000."""
    known = f"build-id={identifier}" if identifier else ""
    script = (f"{header}\n{START}comm pid=7 name=app exec\n"
              f'mmap pid=7 start=0x400000 size=0x10000 path="{path}" {known}\n')
    for address, (branches, misses) in counts.items():
        for events, count in (("retired,mispred", misses), ("retired", branches - misses)):
            if count:
                script += (f"spe op=branch bits=cond events={events} pc={address} context=7 "
                           f"ts={time}+1000 repeat={count}\n")
            time += 1000 * count
    return compile_script(f"{script}trace cpu=0 time={time}\n")


def unknown_code(counts):
    """A capture of one missing binary, with these counts at successive branches."""
    return capture("/missing/app", {0x400000 + 4 * i: pair for i, pair in enumerate(counts)},
                   identifier="ab" * 20)


def saved(*arguments):
    path = scratch(".json")
    armtrace("stats", "--by", "branch", "--format", "json", "-o", path, *arguments)
    return path


def diff(*arguments, by="branch", **options):
    """The JSON report, whose rows must add up, whatever else the test is about."""
    report = json.loads(armtrace("diff", "--format=json", "--by", by, *arguments, **options).stdout)
    totals = report["totals"]
    if "folded-rows" not in codes(report):
        for side in ("old", "new"):
            total = sum(row[side]["branches"] for row in report["rows"] if row[side])
            assert total == totals[side]["branches"], f"the {side} rows have {total} branches"
        for part in ("mix", "rate") if totals["change"] is not None else ():
            assert abs(sum(row[part] for row in report["rows"]) - totals[part]) < 1e-5, part
        if totals["extra_misses"] is not None:
            extra = [row["extra_misses"] for row in report["rows"]]
            slack = 1e-3 + 1e-5 * sum(map(abs, extra))
            assert abs(sum(extra) - totals["extra_misses"]) < slack, "extra_misses"
    return report


def sides(old, new):
    return [f"--{side}={run}" for side, runs in (("old", old), ("new", new)) for run in runs]


def codes(report):
    return {warning["code"] for side in report["health"].values() for warning in side["warnings"]}


def changes(report, key="address"):
    """The verdicts that claim something."""
    return {row[key]: row["verdict"] for row in report["rows"]
            if row["verdict"] not in ("unchanged", "too-few", None)}


class Fork:
    """programs/fork.S, which goes one of several ways by its number of arguments."""

    def __init__(self):
        self.path = cross_compile("-static-pie", PROGRAMS / "fork.S")
        self.labels = {name: hex(int(address, 16)) for address, name in re.findall(
            r"^(\w+) \w (\w+)$", execute([CROSS + "nm", self.path]).stdout, re.MULTILINE)}

    def trace(self, arguments, options=""):
        qemu, log, path = need("qemu-aarch64"), scratch(".log"), scratch(".data")
        renamed = "-one-insn-per-tb" in execute([qemu, "-h"], status=None).stdout
        execute([qemu, "-one-insn-per-tb" if renamed else "-singlestep", "-d", "exec,nochain",
                 "-D", log, self.path, *["word"] * arguments])
        execute([*EMULATOR, SIMULATOR, "etm", self.path, log, path, "--cpus", 1,
                 *options.split()])
        return path
