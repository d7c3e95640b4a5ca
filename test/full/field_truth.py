"""The addresses that a program really loads and stores, by qemu's registers and objdump."""

import collections
import re

import truth
from common import CROSS, START, compile_script, execute, stats

Access = collections.namedtuple("Access", "pc address width")

INSTRUCTION = re.compile(r"^ +(\w+):\t((?:ld|st)\w+)\t(.*?), \[(\w+)(?:, ([^\]]*))?\]",
                         re.MULTILINE)
REGISTER_BYTES = {"b": 1, "h": 2, "w": 4, "s": 4, "x": 8, "d": 8, "q": 16}
SUFFIX_BYTES = {"b": 1, "h": 2, "sw": 4}


def width_of(mnemonic, data):
    if data.startswith("{"):
        numbers = [int(number) for number in re.findall(r"v(\d+)", data)]
        count = numbers[1] - numbers[0] + 1 if "-" in data else len(numbers)
        lanes, size = re.search(r"\.(\d*)(\w)", data).groups()
        return count * REGISTER_BYTES[size] * (1 if mnemonic.endswith("r") else int(lanes or 1))
    suffix = re.search("(b|h|sw|)$", mnemonic)[1]
    size = SUFFIX_BYTES.get(suffix) or REGISTER_BYTES[data.split(", ")[-1][0]]
    return size * (2 if re.match("..n?p", mnemonic) else 1)


def read_register(dump, name):
    if name.endswith("zr"):
        return 0
    label = "SP=" if name == "sp" else f"X{int(name[1:]):02}="
    start = dump.index(label) + len(label)
    return int(dump[start:start + 16], 16)


def offset_of(dump, text):
    """Of the forms `#-8`, `x1`, `x1, lsl #3` and `w1, sxtw #2`."""
    if not text or text.startswith("#"):
        return int(text[1:], 0) if text else 0
    index = read_register(dump, text.split(",")[0])
    if text.startswith("w"):
        index %= 1 << 32
        index -= 1 << 32 if "sxtw" in text and index >> 31 else 0
    return index << int(text.partition("#")[2] or 0)


def memory_instructions(app, start, end):
    listing = execute([CROSS + "objdump", "-d", "--no-show-raw-insn", f"--start-address={start}",
                       f"--stop-address={end}", app]).stdout
    return {int(pc, 16): (base, offset, width_of(mnemonic, data))
            for pc, mnemonic, data, base, offset in INSTRUCTION.findall(listing)}


def run(app, start, end):
    """The program's output, and each access by its code between two addresses."""
    log = app.with_name("log")
    output = execute([truth.tool("qemu-aarch64"), "-singlestep", "-d", "cpu,nochain", "-dfilter",
                      f"{start:#x}..{end - 1:#x}", "-D", log, app]).stdout
    instructions = memory_instructions(app, start, end)
    accesses = []
    for dump in log.read_text().split(" PC=")[1:]:
        pc = int(dump[:16], 16)
        if pc in instructions:
            base, offset, width = instructions[pc]
            address = read_register(dump, base) + offset_of(dump, offset)
            accesses.append(Access(pc, address % (1 << 64), width))
    log.unlink()
    return output, accesses


def named_fields(app, accesses):
    """armtrace's type and field for each access, from a simulated capture that holds them all."""
    distinct = sorted(set(accesses))
    script = [START, "comm pid=7 name=app", f"mmap pid=7 start=0x400000 size=0x400000 path={app}"]
    # Each is given a thread of its own, so that it has a row of its own.
    for number, access in enumerate(distinct):
        script += [f"fork pid=7 tid={8 + number} ptid=7",
                   f"spe op=load pc={access.pc} va={access.address} context={8 + number} ts=9"]
    capture = compile_script("\n".join([*script, "trace cpu=0", ""]))
    rows = stats("--view", "memory", "--by", "field,tid", "--top", 0, capture)["rows"]
    return {distinct[row["tid"] - 8]: (row["type"], row["field"]) for row in rows}
