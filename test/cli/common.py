"""Running armtrace, and making its inputs. CTest names the tools in the environment."""

import atexit
import csv
import functools
import io
import itertools
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from runner import main  # noqa: F401 (every suite takes it from here)

ARMTRACE = Path(os.environ["ARMTRACE"]).absolute()
COMPILER = Path(os.environ["ARMTRACE_COMPILE"]).absolute()
EMULATOR = shlex.split(os.environ.get("ARMTRACE_EMULATOR", ""))
PROGRAMS = Path(__file__).absolute().parent / "programs"
SHARED = Path(os.environ.get("ARMTRACE_SHARED", PROGRAMS.parents[3] / "shared")).resolve()
CROSS = "aarch64-linux-gnu-"
TIMEOUT = 120

SCRATCH = Path(tempfile.mkdtemp(prefix="armtrace-test-")).resolve()
atexit.register(shutil.rmtree, SCRATCH, ignore_errors=True)

# The user's build-id cache and terminal must not change a result.
ENVIRONMENT = {**os.environ, "HOME": str(SCRATCH), "COLUMNS": "160", "DEBUGINFOD_URLS": ""}

# The start of a script that gives no warning: one tick is one nanosecond.
START = "event index=0 config=timestamps,jitter\ntime-conv\nspe-info\n"

_numbers = itertools.count()


def scratch(suffix=""):
    """A path that nothing has used yet."""
    return SCRATCH / f"file{next(_numbers)}{suffix}"


def skip_without(thing):
    if os.environ.get("ARMTRACE_REQUIRE_SHARED"):
        raise AssertionError(f"{thing} is missing")
    raise unittest.SkipTest(f"{thing} is missing")


def shared(name):
    """A file or folder of the public captures. An empty folder counts as missing."""
    path = SHARED / name
    if not path.exists() or (path.is_dir() and not any(path.iterdir())):
        skip_without(path if SHARED.exists() else SHARED)
    return path


def execute(command, status=0, **options):
    """Runs a command, which must exit with `status` unless that is None. Its output is text."""
    words = [str(word) for word in command]
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    options = {"env": ENVIRONMENT, "cwd": SCRATCH, "timeout": TIMEOUT, **options}
    result = subprocess.run(words, capture_output=True, **options)
    result.stdout, result.stderr = result.stdout.decode(), result.stderr.decode()
    if status is not None and result.returncode != status:
        raise AssertionError(f"{shlex.join(words)} exited with {result.returncode}, "
                             f"not {status}:\n{result.stderr}")
    return result


def armtrace(*arguments, **options):
    return execute([*EMULATOR, ARMTRACE, *arguments], **options)


def stats(*arguments, **options):
    """The JSON report, whose bytes and rows must add up, whatever else the test is about."""
    report = json.loads(armtrace("stats", "--format", "json", *arguments, **options).stdout)
    health = report["health"]
    parts = health["decoded_bytes"] + health["padding_bytes"] + health["skipped_bytes"]
    assert parts == health["bytes"], f"the bytes do not add up: {health}"
    if "branches" in report["totals"]:
        total = sum(row["branches"] for row in report["rows"])
        assert total == report["totals"]["branches"], f"the rows have {total} branches"
    return report


def decode(*arguments, **options):
    output = armtrace("decode", "--format", "jsonl", *arguments, **options).stdout
    return [json.loads(line) for line in output.splitlines()]


def read_csv(text, **options):
    return list(csv.DictReader(io.StringIO(text), **options))


def pick(rows, *names):
    """A list of values for one name, or of tuples for several."""
    return [row[names[0]] if len(names) == 1 else tuple(row[n] for n in names) for row in rows]


def counts(row):
    return row["branches"], row["misses"], row["taken"]


def warnings(report):
    """The messages and hints of each warning code."""
    found = {}
    for warning in report["health"]["warnings"]:
        found.setdefault(warning["code"], []).append(f"{warning['message']} {warning.get('hint')}")
    return found


def packet_lines(text):
    return re.findall(r"^\.  [0-9a-f]{8}: .*$", text, re.MULTILINE)


def compile_script(script, path=None):
    """Returns the path of the capture; test/tools/script-compiler/README.md has the language."""
    path = path or scratch(".data")
    execute([*EMULATOR, COMPILER, "-", "-o", path], input=script.encode())
    return path


def generate(*options):
    """A capture from the independent generator, with its right answers in files beside it."""
    tool, path = shared("tools/spe-capture"), scratch(".data")
    if "--elf" not in options and not Path("/usr/aarch64-linux-gnu/lib/libm.so.6").exists():
        skip_without("libc6-arm64-cross")
    execute([sys.executable, tool, path, *options])
    return path


def cross_compile(*arguments):
    if not shutil.which(CROSS + "gcc"):
        skip_without(CROSS + "gcc")
    path = scratch() / "app"
    path.parent.mkdir()
    execute([CROSS + "gcc", "-g", "-O1", "-nostdlib", "-Wl,--build-id", "-o", path, *arguments])
    return path


class Program:
    """programs/kinds.S and sort.c as one binary, and where a process has it."""

    def __init__(self, pie):
        source = PROGRAMS / "kinds.S"
        self.path = cross_compile("-pie" if pie else "-no-pie", source, PROGRAMS / "sort.c")
        self.bias = 0xAAAAB0000000 if pie else 0
        self.start = self.bias or 0x400000
        listing = execute([CROSS + "readelf", "-Wsn", self.path]).stdout
        self.build_id = re.search(r"Build ID: (\w+)", listing)[1]
        functions = {name: int(value, 16) for value, name
                     in re.findall(r"(\w+) +\d+ FUNC .* (\S+)$", listing, re.MULTILINE)}
        self.address, self.line = {}, {}
        for number, text in enumerate(source.read_text().splitlines(), 1):
            if text.endswith(":"):
                address = functions[text[:-1]]
            elif "// @" in text:
                name = text.split("// @")[1]
                self.address[name], self.line[name] = address, number
                address += 4

    def pc(self, name):
        return hex(self.bias + self.address[name])

    def mmap(self, pid, path=None):
        return f'mmap pid={pid} start={self.start} size=0x10000 path="{path or self.path}"\n'


@functools.lru_cache(maxsize=None)
def program(pie=True):
    return Program(pie)
