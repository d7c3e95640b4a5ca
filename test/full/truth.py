"""Simulated captures of programs that really ran, with the true counts behind their samples."""

import collections
import contextlib
import json
import os
import shutil
from pathlib import Path

from common import COMPILER, CROSS, EMULATOR, armtrace, execute, read_csv, scratch, skip_without

SIMULATOR = COMPILER.with_name("armtrace-simulate")
GCC, GXX, CLANG = [CROSS + "gcc"], [CROSS + "g++"], ["clang-19", "--target=aarch64-linux-gnu"]
INTERVAL = 256

Branch = collections.namedtuple("Branch", "address branches misses")


def tool(name):
    return shutil.which(name) or skip_without(name)


def workspace(variable, default):
    """Where programs and captures go: the folder that an environment variable names, if any."""
    return Path(os.environ.get(variable) or default).absolute()


def compile_in(folder, compiler, *arguments):
    execute([tool(compiler[0]), *compiler[1:], "-O2", "-g", "-static", "-Wl,--build-id",
             *arguments], cwd=folder, timeout=900)


@contextlib.contextmanager
def logged_run(folder, *arguments):
    """Runs the folder's `app`, and gives its output. Inside, simulate() can sample that run."""
    try:
        yield execute([tool("qemu-aarch64"), "-seed", 1, "-singlestep", "-d", "exec,nochain", "-D",
                       "log", "./app", *arguments], cwd=folder, env={}).stdout
    finally:
        (folder / "log").unlink(missing_ok=True)


def simulate(folder, name, passes, seed):
    execute([*EMULATOR, SIMULATOR, "spe", "app", "log", name, "--counts", "counts.tsv",
             "--interval", INTERVAL, "--passes", passes, "--seed", seed], cwd=folder)


def true_counts(folder):
    """Every branch that ran, with its counts in one pass."""
    return [Branch(row["address"], int(row["branches"]), int(row["misses"]))
            for row in read_csv((folder / "counts.tsv").read_text(), delimiter="\t")]


def true_misses(folder):
    return sum(branch.misses for branch in true_counts(folder))


def passes_for(folder, misses):
    """How many passes of the logged run give a capture with about so many misses."""
    simulate(folder, "perf.data", 1, 1)
    return round(misses * INTERVAL / true_misses(folder))


def frames(folder, branches):
    """By LLVM's account, each branch's functions from the innermost to the one that holds it."""
    output = execute([tool("llvm-symbolizer-19"), "--output-style=JSON", "--obj", folder / "app"],
                     input="".join(f"{branch.address}\n" for branch in branches).encode()).stdout
    return [json.loads(line)["Symbol"] for line in output.splitlines()]


def save_baseline(capture):
    path = scratch(".json")
    armtrace("stats", capture, "--by", "branch", "--format", "json", "-o", path)
    return path


def compare(old, new, by):
    """The gate's exit status, and the JSON report."""
    result = armtrace("diff", old, new, "--by", by, "--format", "json", "--fail-on-regression",
                      status=None)
    assert result.stdout, result.stderr
    return result.returncode, json.loads(result.stdout)


def is_flagged(row):
    return row["verdict"] in ("regressed", "improved")
