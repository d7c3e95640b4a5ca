"""Packs the guest's only file system: busybox, perf, armtrace and a workload."""

import re
import shutil
from pathlib import Path

from common import ARMTRACE, CROSS, execute, scratch

HERE = Path(__file__).resolve().parent
LOADER = "ld-linux-aarch64.so.1"
LIBRARIES = "lib/aarch64-linux-gnu"


def find(packages, name):
    """Debian's releases differ in what lies under /usr."""
    for path in (packages / name, packages / "usr" / name):
        if path.exists():
            return path
    raise FileNotFoundError(f"{packages} has no {name}; delete it, and run again")


def copy(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, target)


def copy_libraries(program, packages, folder):
    """Those that the program needs, and those that they need."""
    listing = execute([CROSS + "readelf", "--dynamic", program]).stdout
    for name in re.findall(r"\(NEEDED\).*\[(.*)\]", listing):
        if not (folder / name).exists():
            copy(find(packages, f"{LIBRARIES}/{name}"), folder / name)
            copy_libraries(folder / name, packages, folder)


def add_armtrace(root, sysroot):
    """It keeps the libraries that it was built with, whatever the guest's release is."""
    copy(ARMTRACE, root / "opt/armtrace")
    copy_libraries(ARMTRACE, sysroot, root / "opt")
    script = root / "bin/armtrace"
    script.write_text(f'#!/bin/sh\nexec /opt/{LOADER} --library-path /opt /opt/armtrace "$@"\n')
    script.chmod(0o755)


def pack(packages, sysroot):
    """Returns the archive's path."""
    root = scratch()
    for name in ("dev", "etc", "home", "proc", "root", "sys", "tmp", "work"):
        (root / name).mkdir(parents=True)
    for name in ("home", "tmp", "work"):
        (root / name).chmod(0o1777)
    (root / "etc/passwd").write_text("root::0:0::/root:/bin/sh\nuser::1000:1000::/home:/bin/sh\n")
    (root / "etc/group").write_text("root::0:\nuser::1000:\n")
    copy(HERE / "init", root / "init")
    copy(find(packages, "bin/busybox"), root / "bin/busybox")
    (root / "bin/sh").symlink_to("busybox")
    copy(find(packages, "bin/perf"), root / "bin/perf")
    copy_libraries(root / "bin/perf", packages, root / LIBRARIES)
    (root / "lib" / LOADER).symlink_to(f"/{LIBRARIES}/{LOADER}")
    add_armtrace(root, sysroot)
    for source, program in (("workload.c", "work/app"), ("with_perfmon.c", "bin/with_perfmon")):
        execute([CROSS + "gcc", "-O1", "-g", "-pthread", "-o", root / program, HERE / source])

    archive = scratch(".cpio")
    names = "".join(f"{path.relative_to(root)}\n" for path in sorted(root.rglob("*")))
    execute(["cpio", "--create", "--format=newc", "--owner=0:0", "--file", archive],
            input=names.encode(), cwd=root)
    shutil.rmtree(root)
    return archive
