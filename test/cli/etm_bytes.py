"""Simulated CoreSight captures put together by hand: a few packets, and the code they trace."""

import struct

from common import compile_script, scratch

NOP, RET, BR = 0xD503201F, 0xD65F03C0, 0xD61F0020
E, N = b"\xf7", b"\xf6"
SYNC = bytes(11) + b"\x80\x01\x01\x00"
OVERFLOW = b"\x00\x05"
RAW = 0x100
CONTEXT_IDS, TIMESTAMPS, RETURN_STACK = 1 << 6, 1 << 11, 1 << 12


def jump(words, link=False):
    return (0x94000000 if link else 0x14000000) | words & 0x3FFFFFF


def elf(start, words, core=False, path=None):
    """A file with that code at `start`, and at offset 0x1000."""
    path = path or scratch(".elf")
    code = struct.pack(f"<{len(words)}I", *words)
    headers = (struct.pack("<16sHHI3QI6H", b"\x7fELF\2\1\1", 4 if core else 2, 183, 1, start, 64, 0,
                           0, 64, 56, 1, 0, 0, 0)
               + struct.pack("<II6Q", 1, 5, 0x1000, start, start, len(code), len(code), 0x1000))
    path.write_bytes(headers.ljust(0x1000, b"\0") + code)
    return path


def mmap(start, words, size=0x1000, time=0):
    return (f"mmap pid=7 time={time} start={start} size={size} offset=0x1000 "
            f'path="{elf(start, words)}"\n')


def address(value):
    return struct.pack("<BBB", 0x9D, value >> 2 & 0x7F, value >> 9 & 0x7F) + (
        value >> 16).to_bytes(6, "little")


def trace_on(value, el=0):
    """In thread 7."""
    return b"\x04" + struct.pack("<BBI", 0x81, 0xB0 | el, 7) + address(value)


def exception(number, preferred_return):
    return bytes([0x06, number << 1 | 1]) + address(preferred_return)


def timestamp(ticks):
    return b"\x02" + bytes(ticks >> 7 * i & 0x7F | 0x80 for i in range(8)) + bytes([ticks >> 56])


def block(payload, cpu=0, time=0, flags=""):
    return f"bytes hex={payload.hex()}\ntrace pid=7 cpu={cpu} time={time} flags={RAW}{flags}\n"


def capture(script, units=((0, CONTEXT_IDS),), form="", speculation=0, features=0x28000EA1):
    """A perf.data of raw ETE trace. `units` has the number and TRCCONFIGR of each traced CPU."""
    words = [1, 8 << 32 | len(units), 0]
    for cpu, config in units:
        words += [0x5050505050505050, cpu, 9, config | 1, 0x10 + 2 * cpu, features, 0x4100FFF0,
                  0x1088, speculation, 0xCC, 0x47705A13, 1]
    return compile_script(f"capture cpus=4 pmus=1 {form}\npmu type=8 name=cs_etm\n"
                          "event index=0 name=cs_etm// config=0\ntime-conv\n"
                          f"words list={','.join(map(str, words))}\n"
                          f"auxtrace-info type=coresight\ncomm pid=7 name=app\n{script}")


def board(trace, code=None, unit="protocol: etmv4"):
    """The arguments for a buffer without frames, with a memory dump at 0x1000."""
    folder = scratch()
    folder.mkdir()
    (folder / "trace.bin").write_bytes(trace)
    text = ("version: 1\nsinks: [{name: etb, framing: raw}]\n"
            f"trace_units: [{{cpu: 0, trace_id: 1, sink: etb, {unit}}}]\n")
    if code:
        (folder / "code.bin").write_bytes(code)
        text += "memory: [{file: code.bin, address: 0x1000}]\n"
    (folder / "board.yaml").write_text(text)
    return folder / "trace.bin", "--config", folder / "board.yaml"


def v4_unit(architecture):
    return f"protocol: etmv4, architecture: {architecture}, registers: {{trcconfigr: 1}}"


def t32_address(value):
    return struct.pack("<BBBH", 0x9B, value >> 1 & 0x7F, value >> 8 & 0xFF, value >> 16)
