#!/usr/bin/env python3
"""Builds firmware.c as FOLDER/firmware.elf, and simulates the raw buffer FOLDER/etr.bin.

usage: crash.py FOLDER
"""

import platform
import re
import struct
import subprocess
import sys
from pathlib import Path

CROSS = "" if platform.machine() == "aarch64" else "aarch64-linux-gnu-"

# ETMv4 packets.
SYNC = bytes(11) + b"\x80\x01\x01\x00"
TRACE_ON = b"\x04"
CONTEXT = struct.pack("<BBI", 0x81, 0xB1, 7)  # thread 7, at EL1
TAKEN = b"\xf7"
DATA_FAULT = b"\x06\x19"


def address(value):
    low = bytes([0x9D, value >> 2 & 0x7F, value >> 9 & 0x7F])
    return low + (value >> 16).to_bytes(6, "little")


def main(folder):
    firmware = folder / "firmware.elf"
    subprocess.check_call([CROSS + "gcc", "-O2", "-g", "-static", "-nostdlib", "-Wl,-e,boot",
                           "-o", firmware, Path(__file__).resolve().with_name("firmware.c")])
    listing = subprocess.check_output([CROSS + "objdump", "--disassemble", firmware], text=True)
    start = int(re.search(r"(\w+) <boot>:", listing)[1], 16)
    load = int(re.search(r"(\w+):\t\w+ \tldr\tw0, \[x0\]", listing)[1], 16)
    # Two calls lead to the load that faults.
    (folder / "etr.bin").write_bytes(SYNC + TRACE_ON + CONTEXT + address(start) + 2 * TAKEN
                                     + DATA_FAULT + address(load))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
