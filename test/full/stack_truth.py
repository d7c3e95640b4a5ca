"""The true stacks of a run, from the stack pointer that qemu logs before each instruction.

armtrace has no stack pointer, and goes by return addresses and handler tables. This uses neither:
a frame is over once a return or a jump leaves the stack pointer where it was at the frame's call.
Only the names of addresses come from armtrace.
"""

import re
import struct
from collections import Counter, defaultdict
from dataclasses import dataclass

from common import EMULATOR, armtrace, execute, read_csv, scratch
from etm_runs import SIMULATOR, need

# The switch counts from the last of these functions' instructions.
SWITCHING = "__setcontext", "__swapcontext"
SYSCALL = "[syscall]"
STACK_SHIFT = 16  # a coroutine's stack is a block of this alignment


def kind_of(word):
    if word >> 26 == 0x25 or word & 0xFFFFFC1F == 0xD63F0000:
        return "call"
    return {0xD65F0000: "return", 0xD61F0000: "jump", 0xD4000001: "svc"}.get(word & 0xFFFFFC1F)


@dataclass
class Frame:
    name: str
    called: str  # its name at the call
    sp: float
    start: int = None  # its stack's count of instructions at the call, if there was one


class Run:
    """A run of a static, position-independent program."""

    def __init__(self, elf, *arguments):
        self.elf, self.log, qemu = elf, scratch(".log"), need("qemu-aarch64")
        renamed = "-one-insn-per-tb" in execute([qemu, "-h"], status=None).stdout
        execute([qemu, "-one-insn-per-tb" if renamed else "-singlestep", "-d", "exec,cpu,nochain",
                 "-D", self.log, elf, *arguments], env={})
        text = self.log.read_bytes()
        self.steps = [(int(pc, 16), int(sp, 16)) for pc, sp
                      in zip(re.findall(rb" PC=(\w+)", text), re.findall(rb" SP=(\w+)", text))]
        self.log.write_bytes(b"".join(re.findall(rb"Trace .*\n", text)))
        self.code = elf.read_bytes()
        self.bias = self.steps[0][0] - struct.unpack_from("<Q", self.code, 24)[0]
        listing = armtrace("decode", self.trace(), "--itrace=i1", "-F", "ip,symbol,offset",
                           "--format", "csv").stdout
        self.names = {int(row["ip"], 16): (row["symbol"] or f"[{elf.name}]", row["offset"] == "0x0")
                      for row in read_csv(listing)}
        self.follow()

    def trace(self, options=""):
        path = scratch()
        execute([*EMULATOR, SIMULATOR, "etm", self.elf, self.log, path, "--cpus", 1,
                 *options.split()])
        return path

    def push(self, name, sp, is_call):
        self.stack.append(Frame(name, name, sp, self.spent[id(self.stack)] if is_call else None))
        self.calls[name] += is_call

    def pop(self):
        frame = self.stack.pop()
        if frame.start is not None:
            self.lengths[frame.called].append(self.spent[id(self.stack)] - frame.start)
        return frame

    def unwind(self, sp):
        """Goes to the stack that holds the stack pointer, and leaves the frames beyond that."""
        is_main = abs(sp - self.steps[0][1]) < 1 << 23
        self.stack = self.stacks["main" if is_main else sp >> STACK_SHIFT]
        while self.stack and self.stack[-1].sp <= sp and self.stack[-1].name != SYSCALL:
            self.pop()

    def take_system_call(self, before, pc, sp):
        self.push(SYSCALL, sp, True)
        if pc != before + 4 and self.names[pc][1]:
            return  # to a signal's handler
        self.pop()
        while pc != before + 4 and self.pop().name != SYSCALL:
            pass  # back from the handler

    def arrive(self, before, pc, sp):
        name, is_entry = self.names[pc]
        last_name = self.names[before][0]
        kind = kind_of(struct.unpack_from("<I", self.code, before - self.bias)[0])
        if kind == "call":
            return self.push(name, sp, name != last_name or is_entry)
        if kind == "jump" and last_name in SWITCHING and self.stack[-2:][0].name == "__swapcontext":
            self.pop()  # setcontext, which does not return
        if kind == "svc":
            self.take_system_call(before, pc, sp)
        elif name not in SWITCHING and (kind == "return" or last_name in SWITCHING
                                        or (kind == "jump" and name != last_name and not is_entry)):
            self.unwind(sp)
        if not self.stack or self.stack[-1].name == SYSCALL:
            self.push(name, sp, is_entry)
        elif self.stack[-1].name != name and is_entry:
            self.push(name, self.pop().sp, True)
        else:
            self.stack[-1].name = name

    def follow(self):
        self.stacks, self.spent = defaultdict(list), Counter()
        self.calls, self.lengths = Counter(), defaultdict(list)
        self.stack = self.stacks["main"]
        self.push("_start", float("inf"), True)
        self.history = [("_start",)]  # the stack at each instruction
        self.spent[id(self.stack)] += 1
        for (before, _), (pc, sp) in zip(self.steps, self.steps[1:]):
            self.arrive(before, pc, sp)
            self.spent[id(self.stack)] += 1
            self.history.append(tuple(frame.name for frame in self.stack))
        self.calls[SYSCALL] += 1  # the exit
        self.folded = Counter(self.history)

    def rows(self):
        """Each function's calls, own and inclusive instructions, and longest call."""
        own, inclusive = Counter(), Counter()
        for stack, count in self.folded.items():
            own[stack[-1]] += count
            inclusive.update(dict.fromkeys(stack, count))
        return {name: (self.calls[name], own[name], inclusive[name],
                       max(self.lengths[name], default=None)) for name in {*own, *self.calls}}
