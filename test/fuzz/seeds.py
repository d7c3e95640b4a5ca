"""Each fuzz target's first inputs."""

import struct

import specimens
from common import CROSS, cross_compile, execute, scratch
from comparisons import SOURCE
from etm_runs import run


def pack_snapshot(folder):
    return b"".join(b"\n==> %s\n%s" % (path.name.encode(), path.read_bytes()[:4096])
                    for path in sorted(folder.iterdir()))


def engine_inputs():
    """In the layout that etm_fuzzer.c reads. The program's file is mapped from its first byte."""
    program = run().elf.read_bytes()
    code = bytearray(1024)
    for address in run().code:
        struct.pack_into("4s", code, address % 1024, program[address - specimens.CODE:][:4])
    return [struct.pack("<4B20x", number, number + ete, ete, 40) + code
            + specimens.etm_buffer(framing, "--ete --source-addresses" * ete).read_bytes()
            for number, framing in enumerate(specimens.FRAMINGS) for ete in (0, 1)]


def debug_sections(version):
    """In the layout that dwarf_fuzzer.c reads."""
    source, packed = scratch(".c"), b"\0"
    source.write_text(SOURCE)
    program = cross_compile(f"-gdwarf-{version}", "-ffunction-sections", source)
    for name in "info str rnglists ranges abbrev addr str_offsets line line_str".split():
        path = scratch()
        execute([CROSS + "objcopy", f"--dump-section=.debug_{name}={path}", program, scratch()])
        data = path.read_bytes() if path.exists() else b""
        packed += struct.pack("<H", len(data)) + data
    return packed


def by_target():
    files = [path for path in specimens.perf_captures().values() if path.is_file()]
    files += [specimens.spe_buffer(), specimens.etm_buffer("memory")]
    return {
        "spe": [specimens.spe_buffer().read_bytes()],
        "perf": [path.read_bytes() for path in files],
        "snapshot": [pack_snapshot(path) for path in specimens.snapshots().values()],
        "yaml": [path.read_bytes() for path in (*specimens.configs(), specimens.saved_report())],
        "etm": engine_inputs(),
        "dwarf": [debug_sections(version) for version in (4, 5)],
    }
