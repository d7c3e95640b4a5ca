"""Turns the samples of a perf.data into SPE records, since qemu has no SPE.

The first event becomes an SPE event, and each sample becomes a branch of the same address, time and
CPU. Every other record, and every feature section, stays as perf and the kernel wrote it.
"""

import struct

SAMPLE, AUXTRACE_INFO, AUXTRACE, TIME_CONV = 9, 70, 71, 79
# The identifier, the address, the process and thread, the time and the CPU.
SAMPLE_TYPE, SAMPLE_LAYOUT = 0x10087, "<8xQ4xiQI"
SPE_INFO, SPE_PMU, TIMESTAMPS, JITTER, PERIOD = 4, 42, 1, 1 << 16, 4096
KERNEL_MODE = 1


def record(kind, body):
    return struct.pack("<IHH", kind, 0, 8 + len(body)) + body


def split_records(data):
    position = 0
    while position < len(data):
        kind, misc, size = struct.unpack_from("<IHH", data, position)
        yield kind, misc, data[position:position + size]
        position += size


def to_ticks(time, time_conv):
    """Rounds up, so that converting back gives the same time."""
    shift, multiplier, zero = struct.unpack_from("<3Q", time_conv, 8)
    elapsed = (time - zero) % 2**64
    return ((elapsed << shift) + multiplier - 1) // multiplier


def spe_record(address, level, thread, ticks):
    """A retired branch. The guest's kernel runs at EL2, so that is where the context comes from."""
    place = address % 2**56 | level << 61 | 1 << 63
    context = b"" if thread is None else struct.pack("<BI", 0x65, thread)
    branch = b"\x4a\x01" + b"\x52\x02\x00"
    return struct.pack("<BQ", 0xb0, place) + context + branch + struct.pack("<BQ", 0x71, ticks)


def convert_records(data, with_context):
    records = list(split_records(data))
    time_conv = next(whole for kind, _, whole in records if kind == TIME_CONV)
    result = record(AUXTRACE_INFO, struct.pack("<3Q", SPE_INFO, SPE_PMU, 1))
    buffers = {}
    for kind, misc, whole in records:
        if kind != SAMPLE:
            result += whole
            continue
        address, thread, time, cpu = struct.unpack_from(SAMPLE_LAYOUT, whole, 8)
        level = 2 if misc & 7 == KERNEL_MODE else 0
        # The kernel gives -1 for a thread that has all but gone.
        context = thread if with_context and thread >= 0 else None
        buffer = buffers.setdefault(cpu, bytearray())
        buffer += spe_record(address, level, context, to_ticks(time, time_conv))
    for cpu, buffer in sorted(buffers.items()):
        buffer += bytes(-len(buffer) % 8)
        result += record(AUXTRACE, struct.pack("<3QIiII", len(buffer), 0, 0, cpu, -1, cpu, 0))
        result += buffer
    return result


def convert(capture, with_context):
    """Without context packets, which need privilege, threads must come from switch records."""
    attr, _, start, size = struct.unpack_from("<4Q", capture, 24)
    assert struct.unpack_from("<Q", capture, attr + 24)[0] == SAMPLE_TYPE, "other sample fields"
    records = convert_records(capture[start:start + size], with_context)

    head = bytearray(capture[:start])
    struct.pack_into("<Q", head, 48, len(records))
    struct.pack_into("<I", head, attr, SPE_PMU)
    struct.pack_into("<2Q", head, attr + 8, TIMESTAMPS | JITTER, PERIOD)

    # The features follow the records, and their table has each one's place in the file.
    features = bytearray(capture[start + size:])
    feature_count = bin(int.from_bytes(capture[72:104], "little")).count("1")
    for entry in range(0, 16 * feature_count, 16):
        place, = struct.unpack_from("<Q", features, entry)
        struct.pack_into("<Q", features, entry, place + len(records) - size)
    return bytes(head + records + features)
