"""info: a capture's description and verdict, --host on made-up sysfs trees, and --emit-config."""

import fcntl
import json
import os
import pty
import struct
import subprocess
import sys
import termios
import unittest

import workload
from common import (ARMTRACE, EMULATOR, ENVIRONMENT, START, TIMEOUT, armtrace, compile_script,
                    decode, execute, generate, main, pick, program, scratch, shared, stats,
                    warnings)
from etm_runs import Trace, run


def info(*arguments, **options):
    return json.loads(armtrace("info", "--format", "json", *arguments, **options).stdout)


def recording(event="", end="trace", header=""):
    record = f"spe op=branch bits=cond pc={program().pc('odd')} context=101 ts=10+1 repeat=10"
    return compile_script(f"{header}\nevent index=0 config=timestamps,jitter\n"
                          f"event index=0 {event}\ntime-conv\nspe-info\n"
                          f"{workload.threads()}{record}\n{end}")


def on_terminal(columns, *arguments):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    with subprocess.Popen([*EMULATOR, ARMTRACE, "info", *arguments], stdout=theirs,
                          env={**ENVIRONMENT, "NO_COLOR": "1"}) as process:
        os.close(theirs)
        text = b""
        try:
            while chunk := os.read(ours, 4096):
                text += chunk
        except OSError:  # how a terminal says that its writer has gone
            pass
        process.wait(TIMEOUT)
    os.close(ours)
    return text.decode().splitlines()


class Description(unittest.TestCase):
    def test_a_sound_capture(self):
        capture = compile_script(workload.script('capture hostname=rack7 command="perf record"'))
        report = info(capture)
        self.assertEqual((report["schema"], report["verdict"]), (1, "sound"))
        self.assertEqual(pick([report["recording"]], "hostname", "command", "trace"),
                         [("rack7", "perf record", "SPE")])
        self.assertEqual(pick(report["cpus"], "cpus", "model"), [("0-1", "neoverse-n1")])
        self.assertEqual(pick([report["totals"]], "records", "attributed", "symbolised"),
                         [(workload.RECORDS, 1, 1)])
        self.assertEqual(pick(report["processes"][:2], "pid", "comm", "threads", "samples"),
                         [(100, "server", 3, 300), (200, "client", 1, 20)])
        self.assertEqual(pick(report["buffers"], "cpu", "samples"), [(0, 114), (1, 206)])
        self.assertEqual(pick(report["binaries"], "dso", "build_id", "state", "samples"),
                         [(str(program().path), program().build_id, "found", workload.RECORDS)])
        text = armtrace("info", capture).stdout
        self.assertEqual(text.splitlines()[0], report["summary"])
        for fact in "rack7", "Neoverse N1", "server", program().build_id:
            self.assertIn(fact, text)
        self.assertEqual(armtrace("info", capture, "-j", 1).stdout,
                         armtrace("info", capture, "-j", 5).stdout)

    def test_filters_in_words_and_the_effective_interval(self):
        capture = recording("config=0x100010001 config1=0x82 config2=9 period=10007")
        report = info(capture)
        event, = report["events"]
        self.assertRegex(event["keeps"], "^branches.*retired and were mispredicted.*least 9 cycles")
        self.assertEqual((event["period"], event["sampling_interval"]), (10007, 9984))
        self.assertEqual((report["verdict"], event["biased"]), ("biased", True))
        self.assertEqual(report["health"], stats(capture)["health"])
        self.assertIn("perf record", armtrace("info", capture).stdout)
        self.assertEqual(info(recording("config1=2"))["verdict"], "sound")

    def test_each_loss_is_charged_to_its_cpu(self):
        for flag, column in (("truncated", "truncated"), ("partial", "partial"),
                             ("collision", "collided")):
            with self.subTest(flag):
                capture = recording(end=f"trace cpu=0 keep\ntrace cpu=1 flags={flag}",
                                    header="capture cpus=2")
                report = info(capture)
                self.assertEqual(pick(report["buffers"], "cpu", column), [(0, 0), (1, 1)])
                self.assertEqual(report["verdict"], "lossy")
                self.assertEqual(report["health"], stats(capture)["health"])
                armtrace("info", capture, "--strict", status=1)

    def test_many_processes_are_counted_as_a_few_are(self):
        for count in (3, 300):
            report = info(generate("--records", 20000, "--processes", count))
            samples = sum(row["samples"] for row in report["processes"])
            self.assertEqual((samples, report["totals"]["records"]), (20000, 20000))
            self.assertEqual(report["totals"]["symbolised"], 1)
            self.assertGreater(sum(row["samples"] > 0 for row in report["processes"]), 2)

    def test_damage(self):
        report = info(recording(end="bytes hex=ff01\ntrace"))
        self.assertEqual((report["verdict"], report["buffers"][0]["gaps"]), ("lossy", 1))

    def test_an_erratum(self):
        report = info(recording(header="capture midr=0x413fd0c1"))
        self.assertEqual(pick(report["cpus"], "revision", "errata"), [("r3p1", ["1694299"])])
        self.assertEqual((report["verdict"], list(warnings(report))), ("caveats", ["erratum"]))

    def test_where_threads_came_from(self):
        record = f"spe op=branch pc={program().pc('odd')} ts=100000+1"
        report = info(compile_script(f"""capture cpus=3
            {START}{workload.threads()}
            switch pid=200 cpu=1 time=5
            {record} context=101 repeat=5
            trace cpu=0 time=200000
            {record} repeat=3
            trace cpu=1 time=200000
            {record} repeat=2
            trace cpu=2 time=200000"""))
        self.assertEqual(report["thread_sources"], {
            "context_packets": 0.5, "switch_records": 0.3, "buffer_thread": 0, "unknown": 0.2})
        self.assertEqual(pick([report["totals"]], "attributed", "symbolised"), [(0.8, 0.8)])

    def test_text_folds_long_lists_and_fits_a_terminal(self):
        folder = "/opt/" + "long-" * 20
        capture = compile_script(START + "".join(
            f"comm pid={pid} name=job{pid} exec\n"
            f"mmap pid={pid} start=0x1000 size=0x1000 path={folder}/{pid} build-id={'ab' * 20}\n"
            f"spe op=branch pc=0x1000 context={pid} ts={pid}\n" for pid in range(100, 140))
            + "trace")
        report = info(capture)
        self.assertEqual(pick(report["binaries"], "state"), ["missing"] * 40)
        self.assertEqual(report["totals"]["symbolised"], 0)
        lines = on_terminal(80, capture)
        self.assertEqual(sum("more; --format json" in line for line in lines), 2)
        # A message never cuts a path.
        self.assertEqual([line for line in lines if len(line) > 80 and folder not in line], [])

    def test_names_cannot_steer_a_terminal(self):
        capture = recording(header='capture hostname="a\033[2Jb"')
        self.assertIn("a\\x1b[2Jb", armtrace("info", capture).stdout)

    def test_a_raw_buffer_leaves_the_unknown_unknown(self):
        report = info(compile_script("capture raw\nspe op=branch pc=0x1000 ts=1+1 repeat=40"))
        self.assertEqual((report["verdict"], report["events"], report["recording"]["duration"],
                          report["buffers"][0]["truncated"]), ("caveats", [], None, None))

    def test_no_samples_and_no_trace(self):
        self.assertEqual(info(compile_script(START))["verdict"], "empty")
        plain = compile_script("capture pmus=0\nevent index=0 type=0 name=cycles")
        self.assertIn("no Arm trace", armtrace("info", plain, status=2).stderr)

    def test_coresight(self):
        trace = Trace("--cpus 2 --threads 2 --quantum 150 --sinks 2")
        report = info(trace.path)
        self.assertEqual(report["totals"]["ranges"], len(trace.ranges))
        self.assertEqual(pick(report["trace_units"], "cpu", "protocol", "sink"),
                         [(0, "etmv4", 1), (1, "etmv4", 2)])
        self.assertEqual(sum(pick(report["engines"], "bytes")), report["health"]["decoded_bytes"])
        self.assertEqual(report["health"], stats(trace.path)["health"])

    def test_options_that_do_not_go_together(self):
        for words in "--host --emit-config", "--sysroot .", "--emit-config --format json":
            with self.subTest(words):
                self.assertIn("hint", armtrace("info", recording(), *words.split(),
                                               status=2).stderr)


PMUS = "sys/bus/event_source/devices"
PARANOID = "proc/sys/kernel/perf_event_paranoid"
ARM = {"proc/cpuinfo": "CPU implementer\t: 0x41", PARANOID: "1",
       "sys/devices/system/cpu/cpu0/regs/identification/midr_el1": "0x00000000414fd0c1"}
DESCRIBED = {**ARM, "sys/bus/platform/devices/arm,spe-v1/uevent": ""}
DRIVEN = {**DESCRIBED, "sys/bus/platform/drivers/arm_spe_pmu/uevent": ""}
SPE = {**DRIVEN, f"{PMUS}/arm_spe_0/cpumask": "0-63", f"{PMUS}/arm_spe_0/caps/min_interval": "1024"}
UNITS = {**ARM, f"{PMUS}/cs_etm/type": "9", "sys/bus/coresight/devices/ete0/cpu": "0"}


def sysroot(files):
    root = scratch()
    root.mkdir()
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text + "\n")
    return root


def host(files):
    return info("--host", "--sysroot", sysroot(files))


class Host(unittest.TestCase):
    def test_what_is_in_the_way(self):
        meltdown = "sys/devices/system/cpu/vulnerabilities/meltdown"
        cloud = {**ARM, "sys/class/dmi/id/sys_vendor": "Amazon EC2"}
        product = "sys/class/dmi/id/product_name"
        root = {"proc/self/status": "CapEff:\t000001ffffffffff"}
        perfmon = {"proc/self/status": "CapEff:\t0000004000000000"}
        for files, verdict, codes in (
            ({}, "unknown", "unknown-machine"),
            ({"proc/cpuinfo": "vendor_id\t: GenuineIntel"}, "unavailable", "not-arm"),
            (ARM, "unavailable", "no-spe no-coresight"),
            ({**cloud, product: "c7g.large"}, "unavailable", "virtual-machine no-spe no-coresight"),
            ({**cloud, product: "c7g.metal"}, "unavailable", "no-spe no-coresight"),
            (DESCRIBED, "unavailable", "no-spe-driver no-coresight"),
            (DRIVEN, "unavailable", "spe-driver-failed no-coresight"),
            ({**DRIVEN, meltdown: "Mitigation: PTI"}, "unavailable", "kpti no-coresight"),
            (UNITS, "unavailable", "no-spe no-sink"),
            (SPE, "ready", ""),
            ({**SPE, PARANOID: "2"}, "ready", "perf-event-paranoid"),
            ({**SPE, PARANOID: "4"}, "forbidden", "perf-event-paranoid"),
            ({**SPE, PARANOID: "4", **root}, "ready", ""),
            ({**SPE, PARANOID: "3", **perfmon}, "forbidden", "perf-event-paranoid"),
            ({**SPE, PARANOID: "2", **perfmon}, "ready", "kptr-restrict"),
            ({**SPE, PARANOID: "1", **perfmon}, "ready", ""),
            ({**SPE, "proc/sys/kernel/kptr_restrict": "1"}, "ready", "kptr-restrict"),
        ):
            with self.subTest(verdict=verdict, codes=codes):
                report = host(files)
                self.assertEqual((report["verdict"], pick(report["problems"], "code")),
                                 (verdict, codes.split()))
                self.assertTrue(all(pick(report["problems"], "hint")))
                self.assertEqual(report["record"]["spe"] is None,
                                 verdict not in ("ready", "forbidden"))

    def test_the_line_suits_the_users_rights(self):
        line = "perf record -e arm_spe/branch_filter=1,jitter=1/{} -c 4096 -- ./app"
        for level, expected in (("-1", line.format("")), ("2", line.format("u")),
                                ("3", "sudo " + line.format(""))):
            files = {**SPE, PARANOID: level}
            report = host(files)
            self.assertEqual(report["record"], {"spe": expected, "coresight": None})
            self.assertEqual(report["machine"]["perf_event_paranoid"], int(level))
            self.assertIn(expected, armtrace("info", "--host", "--sysroot", sysroot(files)).stdout)

    def test_the_kernel_is_traced_only_where_its_code_can_be_copied(self):
        board = {**UNITS, f"{PMUS}/cs_etm/sinks/tmc_etr0": "0x1", PARANOID: "-1"}
        kcore = {"proc/kcore": "ELF"}
        for files, expected in (
            (kcore, "perf record -e cs_etm// --kcore"),
            ({}, "perf record -e cs_etm//u"),
            ({**kcore, "proc/sys/kernel/kptr_restrict": "2"}, "perf record -e cs_etm//u"),
            ({PARANOID: "3"}, "sudo perf record -e cs_etm//u"),
        ):
            with self.subTest(files):
                self.assertEqual(host({**board, **files})["record"]["coresight"],
                                 expected + " -- ./app")

    def test_devices(self):
        report = host({**SPE, **UNITS, "sys/bus/coresight/devices/trbe0/align": "6",
                       f"{PMUS}/cs_etm/sinks/trbe0": "0x2", f"{PMUS}/cs_etm/sinks/tmc_etr0": "0x1"})
        self.assertEqual(report["machine"]["model"], "Arm Neoverse N1")
        self.assertEqual(report["spe_units"],
                         [{"name": "arm_spe_0", "cpus": "0-63", "min_interval": 1024}])
        self.assertEqual(pick(report["trace_units"] + report["sinks"], "name"),
                         ["ete0", "trbe0", "tmc_etr0"])
        self.assertIn("cs_etm//", report["record"]["coresight"])

    def test_odd_files_leave_facts_unknown(self):
        root = sysroot({**SPE, PARANOID: "many", "proc/self/status": "x" * 100000})
        os.mkfifo(root / "proc/sys/kernel/kptr_restrict")
        self.assertEqual(pick([info("--host", "--sysroot", root)["machine"]],
                              "perf_event_paranoid", "kptr_restrict"), [(None, None)])

    def test_this_machine_and_a_root_that_is_not_there(self):
        self.assertIn("record", armtrace("info", "--host").stdout.splitlines()[0])
        self.assertIn("--sysroot", armtrace("info", "--host", "--sysroot", scratch(),
                                            status=2).stderr)


def emit(capture, *options):
    path = scratch(".yaml")
    armtrace("info", capture, "--emit-config", "-o", path, *options)
    return path


def ranges(*arguments, buffer=None):
    """Without the buffer's name, which for a bare buffer is its file's."""
    lines = armtrace("decode", "--ranges", "--format", "csv", *arguments).stdout.splitlines()[1:]
    return [line.partition(",")[2] for line in lines if not buffer or line.startswith(buffer + ",")]


class EmitConfig(unittest.TestCase):
    def expect_same(self, expected, found):
        self.assertTrue(expected)
        # A line-by-line difference of long lists would take minutes.
        self.assertTrue(expected == found, f"{len(expected)} ranges, and {len(found)} bare")

    def test_snapshots(self):
        for name, buffer, file in (("juno_r1_1", "ETB_0", "cstrace.bin"),
                                   ("TC2", "ETB_0", "cstrace.bin"),
                                   ("ete-bc-instr", "ETB_1", "session1.bin")):
            with self.subTest(name):
                snapshot = shared("captures/snapshots") / name
                self.expect_same(ranges(snapshot, buffer=buffer),
                                 ranges(snapshot / file, "--config", emit(snapshot)))

    def test_a_real_trace_in_a_perf_data(self):
        capture = scratch(".data")
        execute([sys.executable, shared("tools/etm-capture"), capture])
        bare = shared("captures/snapshots/bugfix-exact-match/cstrace.bin")
        self.expect_same(ranges(capture), ranges(bare, "--config", emit(capture)))

    def test_a_simulated_trace_in_a_perf_data(self):
        whole, bare = Trace().path, Trace("--to buffer").path
        config = emit(whole)
        self.assertIn(str(run().elf), config.read_text())
        self.expect_same(ranges(whole), ranges(bare, "--config", config))

    def test_programs_at_one_address_are_left_out(self):
        text = emit(Trace("--quantum 150", [run(1), run(2)]).path).read_text()
        self.assertNotIn("- elf", text)
        self.assertEqual(text.count("other code ran at its addresses"), 2)

    def test_spe_keeps_its_cpu_model(self):
        loads = "spe op=load pc=0x1000 source=8 ts=1+1 repeat=40\n"
        whole = compile_script(f"{START}{loads}trace")
        bare = compile_script(f"capture raw\n{loads}")

        def sources(*arguments):
            return pick(decode("-F", "source", *arguments), "source")
        self.assertNotEqual(sources(bare), sources(whole))
        self.assertEqual(sources(bare, "--config", emit(whole)), sources(whole))


if __name__ == "__main__":
    main()
