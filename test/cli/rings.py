"""A sink's memory as a debugger dumps it: trace that has gone round a ring, or that stops short."""

import functools
from collections import Counter

from common import armtrace, scratch, shared
from etm_runs import Trace, run

FRAME = 16


def saved(data, name=None):
    path = scratch(".bin")
    if name:
        path.mkdir()
        path /= name
    path.write_bytes(data)
    return path


def wrapped(data, pointer):
    """The ring in which the oldest of these bytes is at `pointer`."""
    return data[len(data) - pointer:] + data[:len(data) - pointer]


def outcome(found, truth):
    return "true" if found == truth else "wrong" if found else "unknown"


class Buffer:
    """Trace in order, with the options that decode it. `step` is what its sink writes at once."""

    def __init__(self, data, options, step=FRAME, name=None):
        self.data, self.options, self.step, self.name = data, options, step, name

    def decode(self, data, *options, status=0):
        return armtrace("decode", saved(data, self.name), *self.options, "--format", "csv",
                        "-F", "trace_id,ip,target,flags", *options, status=status)

    def last(self, data, *options):
        """Each source's last rows, or None if armtrace says that it cannot tell."""
        result = self.decode(data, "--last", 3, *options, status=None)
        if result.returncode == 2 and "cannot tell" in result.stderr and not result.stdout:
            return None
        assert result.returncode == 0 and result.stdout.count("\n") > 1, result.stderr
        return result.stdout

    def cut_rings(self, random, count, size):
        """How often the last rows of rings of about that size are true, unknown and wrong."""
        linear = self.data[-size:]
        truth, outcomes = self.last(linear, "--write-pointer", 0), Counter()
        for _ in range(count):
            found = self.last(wrapped(linear, random.randrange(0, len(linear), self.step)))
            outcomes[outcome(found, truth)] += 1
        return outcomes

    def cut_unflushed_rings(self, random, count, size):
        """Likewise for trace that stops anywhere. Half of the seams are near the base."""
        outcomes = Counter()
        for index in range(count):
            end = random.randrange(size, len(self.data), self.step)
            linear, reach = self.data[end - size:end], 96 if index % 2 else size // 2
            truth = self.last(linear, "--write-pointer", 0)
            found = self.last(wrapped(linear, random.randrange(-reach, reach, self.step) % size))
            outcomes[outcome(found, truth)] += 1
        return outcomes

    def cut_splices(self, random, count):
        """Likewise for trace that stops anywhere, with the rest of an earlier run behind it."""
        outcomes = Counter()
        for _ in range(count):
            newest = self.data[:random.randrange(1280, len(self.data) - 64, self.step)]
            older = self.data[random.randrange(64, 1024, self.step):] + bytes(512)
            truth = self.last(newest, "--write-pointer", 0)
            outcomes[outcome(self.last(newest + older), truth)] += 1
        return outcomes


@functools.lru_cache(maxsize=None)
def simulated(options=""):
    trace = Trace(f"--to buffer --sync 256 --timestamps 200 {options}")
    return Buffer(trace.path.read_bytes(), ["--elf", run().elf], 1 if "raw" in options else FRAME)


def public(snapshot, name):
    folder, config = shared(f"captures/snapshots/{snapshot}"), scratch(".yaml")
    config.write_text(armtrace("info", "--emit-config", folder).stdout)
    step = 1 if "framing: raw" in config.read_text() else FRAME
    return Buffer((folder / name).read_bytes(), ["--config", config], step, name)
