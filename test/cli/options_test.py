"""An option takes effect or gets a warning, and so does a name in a filter."""

import functools
import itertools
import re
import shutil
import struct
import unittest

import etm_bytes as etm
import specimens
from common import START, armtrace, compile_script, main, program, scratch
from etm_runs import Trace

READERS = "stats", "decode", "annotate", "export --to folded", "diff"


@functools.lru_cache(maxsize=None)
def sampled():
    return compile_script(f"""{START}
        comm pid=7 name=server exec
        {program().mmap(7)}
        spe op=branch bits=cond pc={program().pc('odd')} context=7 ts=1+1 repeat=50
        trace""")


@functools.lru_cache(maxsize=None)
def traced():
    return Trace().path


def run(command, path, *options, **how):
    paths = [path, path] if command.startswith("diff") else [path]
    return armtrace(*command.split(), *paths, *options, **how)


def unused(result):
    """The options that were warned of."""
    return re.findall(r"warning: (--[a-z-]+).* no effect: .+ \[unused-option\]", result.stderr)


class Unused(unittest.TestCase):
    def check(self, command, path, *options):
        """The first of the options is warned of, and indeed changes nothing."""
        with self.subTest(command=command, options=options):
            plain, given = run(command, path), run(command, path, *options)
            self.assertEqual((unused(plain), unused(given)), ([], [options[0].split("=")[0]]))
            self.assertEqual(given.stdout, plain.stdout)

    def test_options_of_coresight_on_spe(self):
        for command in *READERS, "dump", "info":
            for option in "--engine=fast", "--verify", "--trace-id=3":
                self.check(command, sampled(), option)

    def test_options_of_spe_on_coresight(self):
        self.check("stats", traced(), "--cpu-model=neoverse-n1")
        self.assertEqual(unused(run("decode", traced(), "--itrace=bf")), ["--itrace"])
        self.assertEqual(unused(run("decode", sampled(), "--itrace=bg")), ["--itrace"])

    def test_a_column_that_the_capture_lacks(self):
        for command in "stats", "diff":
            self.check(command, sampled(), "--sort=instructions")
        self.check("stats", sampled(), "--sort=modelled_misses")
        self.check("stats", traced(), "--sort=miss_rate")
        self.assertEqual(unused(run("stats --by branch", traced(), "--sort=instructions")),
                         ["--sort"])

    def test_source_where_none_is_shown(self):
        for option in "--no-source", "--source-dir=/":
            self.check("stats", sampled(), option)
        self.check("annotate --no-source", sampled(), "--source-dir=/")

    def test_files_that_nothing_needs(self):
        stranger = shutil.copy(program(pie=False).path, scratch())
        listing = scratch()
        listing.write_text("ffff800008000000 T _text\n")
        for option in f"--elf={stranger}", f"--vmlinux={stranger}", f"--kallsyms={listing}":
            self.check("stats", sampled(), option)
        self.check("dump", sampled(), "--symfs=/")
        self.check("stats", compile_script("capture raw\nspe op=branch pc=0x10 ts=1"), "--symfs=/")

    def test_a_repeat_that_overrides(self):
        self.assertEqual(unused(run("stats", sampled(), "--symfs=/tmp", "--symfs=/")), ["--symfs"])

    def test_modes_that_read_less(self):
        self.check("diff --first-divergence", traced(), "--top=3")
        self.check("diff --old-symfs=/ --new-symfs=/", sampled(), "--symfs=/")
        self.assertEqual(unused(armtrace("info", "--host", sampled(), "--strict")),
                         ["--input", "--strict"])
        saved = scratch()
        run("stats --by branch --format json", sampled(), "-o", saved)
        self.check("diff", saved, "--symfs=/")
        self.assertEqual(unused(armtrace("diff", saved, sampled(), "--old-symfs=/")),
                         ["--old-symfs"])

    def test_options_that_act_get_no_warning(self):
        copy = shutil.copy(program().path, scratch())
        elsewhere = compile_script(f"""{START}{program().mmap(7, f"/gone/{copy.name}")}
            spe op=branch pc={program().pc('odd')} context=7 ts=1\ntrace""")
        for words in (["stats", elsewhere, "--elf", copy], ["stats", sampled(), "--elf", copy],
                      ["stats", traced(), "--sort=instructions", "--engine=fast", "--verify"],
                      ["stats", traced(), "--sort=miss_rate", "--predictor=gshare"],
                      ["stats", sampled(), "--symfs=/"],
                      ["stats", sampled(), "--format=html", "--source-dir=/"],
                      ["dump", specimens.etm_buffer("memory"), "--input-type=etm"]):
            self.assertEqual(unused(armtrace(*words)), [], words)


class UnknownNames(unittest.TestCase):
    def test_every_command_offers_the_nearest(self):
        function = re.search(r"^(\w+) in app", run("annotate", sampled()).stdout)[1]
        for command in READERS:
            for option, name in ("--comm", "server"), ("--dso", "app"), ("--symbol", function):
                for names in f"{name}x", f"{name},{name}x":
                    with self.subTest(command=command, names=names):
                        errors = run(command, sampled(), option, names, status=None).stderr
                        self.assertEqual(errors.count("[unknown-name]"), 1, errors)
                        self.assertIn(f"did you mean '{name}'?", errors)
                self.assertNotIn("unknown-name", run(command, sampled(), option, name).stderr)


class Help(unittest.TestCase):
    def test_diff_describes_only_the_views_that_it_takes(self):
        texts = {command: " ".join(armtrace(command, "--help").stdout.split())
                 for command in ("stats", "diff")}
        for view in "operations", "sharing", "calls":
            self.assertIn(f"`{view}`", texts["stats"])
            self.assertNotRegex(texts["diff"], f"`{view}`|{view} view")
        self.assertIn("`memory`", texts["diff"])


class UnknownIds(unittest.TestCase):
    def test_every_command_names_the_option_that_matches_nothing(self):
        for command, option in itertools.product(READERS, ("--pid", "--tid")):
            with self.subTest(command=command, option=option):
                errors = run(command, sampled(), option, 4242, status=None).stderr
                self.assertRegex(errors, rf"{option} matches no recorded .*\[unknown-id\]")
                self.assertNotIn("unknown-id", run(command, sampled(), option, "1-5000").stderr)

    def test_an_id_needs_only_a_record_or_only_a_sample(self):
        path = compile_script(f"""{START}
            comm pid=7 name=awake
            spe op=branch pc=0x10 context=7 ts=1
            comm pid=8 name=asleep
            spe op=branch pc=0x10 context=9 ts=2
            trace""")
        for option, is_known in (("--pid=8", True), ("--tid=8", True), ("--tid=9", True),
                                 ("--pid=9", False), ("--tid=10", False)):
            errors = armtrace("stats", path, option).stderr
            self.assertEqual("unknown-id" not in errors, is_known, option)

    def test_a_raw_buffer_has_threads_but_no_processes(self):
        unit = f"protocol: etmv4, registers: {{trcconfigr: {etm.CONTEXT_IDS}, trcidr2: 0x488}}"
        board = etm.board(etm.SYNC + etm.trace_on(0x1000) + etm.E, struct.pack("<I", etm.RET), unit)
        self.assertNotIn("unknown-id", armtrace("stats", *board, "--tid=7").stderr)
        self.assertIn("records no processes", armtrace("stats", *board, "--pid=7").stderr)


if __name__ == "__main__":
    main()
