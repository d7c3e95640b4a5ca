"""An emulated arm64 machine with no network. Commands go by its console, and files by its disk."""

import atexit
import os
import re
import select
import shlex
import subprocess
import time

from common import scratch

DISK = "/dev/nvme0n1"
DISK_SIZE = 64 << 20
# Emulation is slow, and slower on a busy host.
TIMEOUT = 900
# How to become each user. The monitor has CAP_PERFMON, and no other capability.
SHELLS = {"root": "sh", "user": "su user", "monitor": "with_perfmon sh"}


class Machine:
    def __init__(self, kernel, initramfs):
        self.disk = scratch(".img")
        self.disk.touch()
        os.truncate(self.disk, DISK_SIZE)
        # Debian's kernel has the NVMe driver built in, where virtio's is a module.
        self.qemu = subprocess.Popen(
            ["qemu-system-aarch64", "-M", "virt,virtualization=on,gic-version=3",
             "-cpu", "neoverse-n1", "-smp", "2", "-m", "2G", "-nic", "none", "-no-reboot",
             "-display", "none", "-monitor", "none", "-serial", "stdio",
             "-drive", f"file={self.disk},format=raw,if=none,id=disk",
             "-device", "nvme,drive=disk,serial=disk", "-kernel", kernel, "-initrd", initramfs,
             "-append", "console=ttyAMA0 loglevel=1 panic=-1 cryptomgr.notests"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        atexit.register(self.stop)
        self.await_status("booting")
        self.run(f"until [ -e {DISK} ]; do sleep 1; done")

    def stop(self):
        self.qemu.kill()
        self.qemu.communicate()

    def await_status(self, doing):
        """Returns the exit status that init reports next, and all that was printed before it."""
        output, deadline = b"", time.monotonic() + TIMEOUT
        while not (end := re.search(rb"\n?@@ status (\d+)\r?\n", output)):
            left = max(0, deadline - time.monotonic())
            ready, _, _ = select.select([self.qemu.stdout], [], [], left)
            more = self.qemu.stdout.read(65536) if ready else b""
            if not more:
                self.qemu.kill()
                raise RuntimeError(f"the guest stopped or hung: {doing}\n{output[-2000:]}")
            output += more
        return int(end[1]), output[:end.start()].decode(errors="replace")

    def attempt(self, command, user="root"):
        """Returns the exit status, and standard output and error together."""
        self.qemu.stdin.write(f"{SHELLS[user]} -c {shlex.quote(command)}\n".encode())
        return self.await_status(command)

    def run(self, command, user="root"):
        status, output = self.attempt(command, user)
        if status:
            raise AssertionError(f"as {user}, `{command}` exited with {status}:\n{output}")
        return output

    def read(self, path):
        size = self.run(f"dd if={path} of={DISK} bs=1M conv=fsync status=none && wc -c <{path}")
        with self.disk.open("rb") as disk:
            return disk.read(int(size))

    def write(self, path, content):
        with self.disk.open("r+b") as disk:
            disk.write(content)
        self.run(f"head -c {len(content)} {DISK} >{path}")

    def output_of(self, command, user="root"):
        """Standard output alone. The disk carries it, since the console is slow."""
        self.run(f"{command} >/tmp/{user}.out", user)
        return self.read(f"/tmp/{user}.out").decode()
