"""Boots Debian's arm64 kernel, and holds armtrace to that kernel's records and that release's perf.

Use it through `./build.sh test-guest`. docs/checks.md says what it shows and what it cannot.
"""

import collections
import functools
import json
import os
import re
import shlex
import unittest
from pathlib import Path

import initramfs
import samples_to_spe
from common import main, pick, read_csv
from machine import Machine
from record_lines import record_lines

PACKAGES = Path(os.environ["ARMTRACE_GUEST_PACKAGES"])
SYSROOT = Path(os.environ["ARMTRACE_SYSROOT"])
RECORD = ("perf record -e cpu-clock -e dummy:u -c 2000000 --sample-identifier --sample-cpu "
          "--switch-events")
KERNEL = "[kernel.kallsyms]"
Sample = collections.namedtuple("Sample", "cpu time ip pid tid comm binary function offset")
PERF_SAMPLE = re.compile(r" *(?P<comm>.*?) +(?P<pid>-?\d+)/(?P<tid>-?\d+) +\[(?P<cpu>\d+)\] +"
                         r"(?P<time>[\d.]+): +(?P<ip>\w+) (?P<function>.*?)(\+(?P<offset>\w+))? "
                         r"\((?P<binary>.*)\)")


@functools.lru_cache(maxsize=None)
def guest():
    kernel = next(PACKAGES.rglob("vmlinuz*"))
    machine = Machine(kernel, initramfs.pack(PACKAGES, SYSROOT))
    print(machine.run("uname -r && perf --version"), flush=True)
    return machine


def set_rights(paranoid, kptr_restrict=0):
    guest().run(f"sysctl -w kernel.perf_event_paranoid={paranoid} "
                f"kernel.kptr_restrict={kptr_restrict}")


def samples_from_perf(capture, user):
    text = guest().output_of(
        f"perf script -i {capture} --ns -F comm,pid,tid,cpu,time,ip,sym,symoff,dso", user)
    samples = []
    for line in text.splitlines():
        row = PERF_SAMPLE.fullmatch(line)
        named = row["offset"] is not None
        samples.append(Sample(
            int(row["cpu"]), int(row["time"].replace(".", "")), int(row["ip"], 16), int(row["pid"]),
            int(row["tid"]), row["comm"], row["binary"], row["function"] if named else None,
            int(row["offset"], 16) if named else None))
    return sorted(samples, key=lambda sample: (sample.cpu, sample.time))


def samples_from_armtrace(capture, user):
    # With no home, there is no build-id cache, where perf has left the vDSO and kallsyms.
    text = guest().output_of(f"HOME=/nowhere armtrace decode {capture} --format csv "
                             "-F cpu,time,ip,pid,tid,comm,dso,symbol,offset", user)

    def number(field):
        return int(field, 0) if field else None

    samples = [Sample(*map(number, pick([row], "cpu", "time", "ip", "pid", "tid")[0]), row["comm"],
                      row["dso"], row["symbol"] or None, number(row["offset"]))
               for row in read_csv(text)]
    return sorted(samples, key=lambda sample: (sample.cpu, sample.time))


def differences(ours, perfs, with_context):
    """The names of the fields that armtrace has wrong."""
    fields = ["cpu", "time", "ip"]
    # perf does not know a thread that has all but gone. Switch records are written a moment away
    # from the switch itself, so without context packets they cannot place the kernel's samples.
    if perfs.tid >= 0 and (with_context or perfs.binary != KERNEL):
        fields += ["pid", "tid"]
        # perf 7.2 forgets a name at the exit record, although the thread runs on for a while.
        if perfs.comm != f":{perfs.tid}":
            fields.append("comm")
    if perfs.binary != "[unknown]":
        fields.append("binary")
    # A function may have several names. With the same offset, it is the same function.
    if perfs.function and (not ours.function or ours.offset != perfs.offset):
        fields += ["function", "offset"]
    return [field for field in fields if getattr(ours, field) != getattr(perfs, field)]


class Captures(unittest.TestCase):
    def setUp(self):
        set_rights(paranoid=2)

    def compare(self, capture, user="root", with_context=True, prepare="true"):
        """Returns armtrace's samples. `prepare` runs between perf's reading and armtrace's."""
        expected = samples_from_perf(capture, user)
        data = f"{capture}/data" if capture.endswith(".dir") else capture
        guest().write(data, samples_to_spe.convert(guest().read(data), with_context))
        guest().run(prepare)
        found = samples_from_armtrace(capture, user)
        self.assertEqual(len(found), len(expected))
        wrong = [f"{fields}:\n  armtrace {ours}\n  perf     {perfs}"
                 for ours, perfs in zip(found, expected)
                 if (fields := differences(ours, perfs, with_context))]
        self.assertFalse(len(wrong), f"of {len(found)} samples differ:\n" + "\n".join(wrong[:20]))
        print(f"{len(found)} samples agree ... ", end="", flush=True)
        return found

    def expect_whole_workload(self, samples, with_kernel=True):
        """Agreement means little unless each kind of code was sampled."""
        self.assertLessEqual({"app", "ticker", "caller"}, {sample.comm for sample in samples})
        computing = {sample.pid for sample in samples if sample.function == "add_numbers"}
        self.assertEqual(len(computing), 2)
        named = {Path(sample.binary).name for sample in samples if sample.function}
        self.assertLessEqual({"app", "libc.so.6", "[vdso]"}, named)
        self.assertEqual(KERNEL in named, with_kernel)

    def test_a_workload(self):
        guest().run(f"{RECORD} -o workload.data -- ./app 1")
        self.expect_whole_workload(self.compare("workload.data"))

    def test_a_workload_of_an_ordinary_user(self):
        guest().run(f"{RECORD} -o user.data -- ./app 1", "user")
        samples = self.compare("user.data", "user", with_context=False)
        self.expect_whole_workload(samples, with_kernel=False)

    def test_all_cpus(self):
        guest().run(f"{RECORD} -o all.data -a -- sh -c 'sleep 0.3; ./app 1'")
        samples = self.compare("all.data")
        self.expect_whole_workload(samples)
        self.assertIn(0, {sample.tid for sample in samples})

    def test_a_running_process(self):
        guest().run(f"./app 600 alone & {RECORD} -o running.data -p $! -- sleep 1; "
                    "status=$?; kill $!; exit $status")
        self.assertIn("add_numbers", {sample.function for sample in self.compare("running.data")})

    def test_kcore(self):
        guest().run(f"{RECORD} -o kcore.dir --kcore -- ./app 1")
        # That hides the addresses in /proc/kallsyms, so the names must come from the capture.
        samples = self.compare("kcore.dir", prepare="sysctl -w kernel.kptr_restrict=2")
        self.expect_whole_workload(samples)


def stand_in(line):
    """The line with a software event for the hardware's, in a form that needs the same rights."""
    words = shlex.split(line.removeprefix("sudo ").replace("COMMAND", "./app").replace("...", ""))
    end = words.index("--") if "--" in words else len(words)
    options, command = words[2:end], " ".join(words[end + 1:]) or "./app"
    text = shlex.join(options if "-e" in options else ["-e", "cpu-clock", *options])
    for pattern, replacement in (
        # The kernel guards a sample's physical address as it does an SPE record's.
        (r"\S*pa_enable=1\S*", r"\g<0> --phys-data"),
        (r"(arm_spe|cs_etm)\w*/[^/]*/(?=[uk])", "cpu-clock:"),
        (r"(arm_spe|cs_etm)\w*/[^/]*/", "cpu-clock"),
        # The period is now in nanoseconds, and a short one would leave time for nothing else.
        (r"-c \d+", "-c 10000000"),
        # There is no trace buffer to size, or to take snapshots of. The other is locked alike.
        (r"-m,", "-m "),
        (r" -S\b", ""),
    ):
        text = re.sub(pattern, replacement, text)
    command = re.sub(r"sleep \S+", "sleep 0.1", command.replace("./parcels", "./app"))
    return f"perf record {text} -- {command.replace('./app', '/work/app')}"


@functools.lru_cache(maxsize=None)
def try_recording(command, user, rights):
    """Returns the exit status and the messages. Many lines have the same stand-in.

    The rights are perf_event_paranoid and kptr_restrict.
    """
    set_rights(*rights)
    # 64 KiB is the limit on locked memory that older systems give a user.
    return guest().attempt(f"cd $(mktemp -d) && ulimit -l 64 && {command} >out; "
                           "status=$?; rm -r $PWD; exit $status", user)


class RecordLines(unittest.TestCase):
    def expect_to_work(self, line, user, rights):
        """Where the line has sudo, it must also be true that the user could not do without."""
        command = stand_in(line)
        status, messages = try_recording(command, user, rights)
        if line.startswith("sudo ") and user != "root":
            self.assertNotEqual(status, 0, f"`{command}` needs no sudo")
            status, messages = try_recording(command, "root", rights)
        self.assertEqual(status, 0, f"`{command}` failed:\n{messages}")

    def test_those_in_messages_and_the_manual(self):
        self.assertGreater(len(record_lines()), 20)
        for line in record_lines():
            for user in ("root", "user"):
                with self.subTest(line, user=user):
                    self.expect_to_work(line, user, rights=(2, 0))

    def test_those_of_info_host(self):
        # The rights are the guest's own. Only the hardware is made up.
        guest().run("mkdir board && cd board && ln -s /proc proc && mkdir -p "
                    "sys/bus/coresight/devices/etm0 sys/bus/event_source/devices/arm_spe_0 "
                    "sys/bus/event_source/devices/cs_etm/sinks/tmc_etr0")
        for user, rights in (("root", (2, 0)), ("root", (2, 2)), ("user", (3, 0)), ("user", (2, 0)),
                             ("user", (1, 0)), ("monitor", (3, 0)), ("monitor", (2, 0))):
            set_rights(*rights)
            report = guest().output_of("armtrace info --host --sysroot board --format json", user)
            for line in json.loads(report)["record"].values():
                with self.subTest(line, user=user, rights=rights):
                    self.expect_to_work(line, user, rights)

    def test_a_capture_that_root_made_can_be_taken_over(self):
        guest().run("perf record -e cpu-clock -o roots.data -- ./app")
        status, message = guest().attempt("armtrace stats roots.data", "user")
        self.assertEqual(status, 2)
        self.assertRegex(message, "(?s)roots.data: Permission denied.*chown")


class Host(unittest.TestCase):
    def test_the_machine_is_described(self):
        set_rights(paranoid=2)
        for user, problems in (("root", []), ("user", ["perf-event-paranoid"]),
                               ("monitor", ["kptr-restrict"])):
            report = json.loads(guest().output_of("armtrace info --host --format json", user))
            self.assertEqual(report["verdict"], "unavailable")
            self.assertEqual(pick(report["problems"], "code"),
                             ["virtual-machine", "no-spe", "no-coresight", *problems])
            self.assertEqual(
                pick([report["machine"]], "os_release", "model", "revision", "privileged"),
                [(guest().run("uname -r").strip(), "Arm Neoverse N1", "r4p1", user != "user")])


if __name__ == "__main__":
    main()
