"""`annotate` in each format, and the data of the HTML pages, on simulated captures."""

import functools
import itertools
import json
import re
import shutil
import unittest
from collections import Counter

from common import (CROSS, PROGRAMS, START, armtrace, compile_script, execute, main, pick,
                    read_csv, scratch, skip_without, stats, warnings)
from etm_runs import BUSY, Trace, run
from pages import (FORMULA_SYMBOL, HOSTILE_FILE, HOSTILE_LINE, HOSTILE_SYMBOL, TEXT, capture,
                   hostile, link, page_data)

MODERN = TEXT + 16
RECORDS = [
    f"op=load pc={TEXT} latency=10 repeat=2",
    f"op=load pc={TEXT} latency=300",
    f"op=load pc={TEXT} latency=900 events=0x4 repeat=9",  # never retired
    f"op=branch bits=cond pc={TEXT + 4} target={TEXT + 12} events=retired,mispred repeat=30",
    f"op=branch bits=cond pc={TEXT + 4} events=retired,not-taken repeat=70",
    f"op=branch bits=indirect pc={TEXT + 12} target={MODERN} repeat=3",
    f"op=branch bits=indirect pc={TEXT + 12} target=0x7000",
    f"op=store pc={MODERN} latency=9 repeat=9",
    f"op=load pc={MODERN} latency=4095 repeat=3",
    f"op=branch bits=indirect pc={MODERN + 12} target={TEXT} repeat=200",
]
BIASED = START.replace("jitter", "jitter config1=0x80")
UNDRAWN = "build_id", "identity", "biased", "sampling_interval", "misses_per_thousand"
LISTING = """\
_start in app: 104 branches, 30 misses (28.8%)

  samples  latency  taken  miss rate  95% interval         address  code
                                                     annotated.S:7  ldr     x0, [x1]
        3       10                                        0x401000    ldr     x0, [x1]
                                                     annotated.S:8  cbz     x0, 1f
      100           30.0%      30.0%    21.9-39.6%        0x401004    cbz     x0, 0x40100c
                                                     annotated.S:9  bl      modern
                                                          0x401008    bl      0x401010 <modern>
                                                    annotated.S:10  1:      br      x1
        4            100%      0.00%     0.0-49.0%        0x40100c    br      x1  -> \
modern at 0x401010 75.0%, 0x7000 25.0%
"""


@functools.lru_cache(maxsize=None)
def binary():
    return link(PROGRAMS / "annotated.S")


@functools.lru_cache(maxsize=None)
def sampled():
    return capture(binary(), RECORDS)


def annotate(*arguments):
    return json.loads(armtrace("annotate", "--format", "json", *arguments).stdout)


def page(*arguments, **options):
    return page_data(armtrace(*arguments, "--format", "html", **options).stdout)


def stripped(*options):
    path = scratch()
    execute([CROSS + "strip", *options, "-o", path, binary()])
    return capture(path, RECORDS)


def tables(data, kind="table"):
    return [section for section in data["sections"] if section["type"] == kind]


class Sampled(unittest.TestCase):
    def test_text_shows_the_function_with_most_misses(self):
        result = armtrace("annotate", sampled())
        if "no-disassembler" in result.stderr:
            skip_without("LLVM")
        self.assertEqual((result.stdout, result.stderr), (LISTING, ""))

    def test_json(self):
        report = annotate(sampled())
        self.assertEqual(pick([report["totals"]], "branches", "misses", "taken"), [(104, 30, 34)])
        self.assertEqual(
            pick(report["rows"], "address", "line", "kind", "branches", "misses", "miss_rate",
                 "loads", "latency_p50", "latency_total", "executed"),
            [("0x401000", 7, None, None, None, None, 3, 10, 320, None),
             ("0x401004", 8, "conditional", 100, 30, 0.3, None, None, None, None),
             ("0x401008", 9, "call", 0, 0, None, None, None, None, None),
             ("0x40100c", 10, "indirect-jump", 4, 0, 0, None, None, None, None)])
        self.assertEqual(pick(report["rows"][3]["target_counts"], "symbol", "address", "count"),
                         [("modern", "0x401010", 3), (None, "0x7000", 1)])

    def test_csv_has_one_header_and_the_rows_of_json(self):
        both = sampled(), "--symbol", "modern,_start"
        rows = read_csv(armtrace("annotate", *both, "--format", "csv").stdout)
        self.assertEqual(pick(rows, "symbol"), ["_start"] * 4 + ["modern"] * 5)
        for row, expected in zip(rows, annotate(*both)["rows"]):
            del expected["target_counts"], expected["target_lines"]
            self.assertEqual(row, {name: "" if value is None else value if isinstance(value, str)
                                   else json.dumps(value) for name, value in expected.items()})

    def test_html(self):
        data = page("annotate", sampled())
        self.assertEqual(data["verdict"], LISTING.splitlines()[0])
        [function] = tables(data, "code")
        self.assertEqual([row.get("misses") for row in function["rows"]], [None, 30, None, 0])
        self.assertEqual(pick(function["source"], "line"), list(range(5, 13)))
        self.assertEqual(page("annotate", sampled(), "--symbol", "modern,_start")["verdict"],
                         "2 functions: 304 branches, 30 misses (9.87%)")

    def test_recent_instructions_and_unknown_words(self):
        rows = annotate(sampled(), "--symbol", "modern")["rows"]
        self.assertEqual(pick(rows, "kind"), [None, None, None, "indirect-call", "return"])
        self.assertEqual(rows[3]["targets"], "_start at 0x401000 100%")
        if "no-disassembler" in warnings(annotate(sampled())):
            skip_without("LLVM")
        self.assertEqual(pick(rows, "instruction"), [
            "ldadd   x0, x1, [x2]", "ptrue   p0.b", ".inst   0xffffffff",
            "blraa   x1, x2", "retaa"])

    def test_a_full_counter_is_a_lower_bound(self):
        raw = compile_script("capture raw\n" + "".join(f"spe {line}\n" for line in RECORDS))
        for source in [sampled()], [raw, "--elf", binary()]:
            row = annotate(*source, "--symbol", "modern")["rows"][0]
            self.assertEqual(pick([row], "loads", "latency_p50", "latency_saturated"),
                             [(3, 4095, True)])
        path = capture(binary(), [record for record in RECORDS if "store" not in record])
        self.assertRegex(armtrace("annotate", path, "--symbol", "modern").stdout,
                         r" 3  >=4,095 +0x401010 ")

    def test_biased_samples_have_counts_and_no_rate(self):
        path = capture(binary(), RECORDS, BIASED)
        report = annotate(path)
        self.assertEqual(pick(report["rows"], "misses", "miss_rate", "biased")[1], (30, None, True))
        self.assertEqual(list(warnings(report)), ["biased-filter"])
        data = page("stats", path)
        self.assertEqual(data["verdict"], "No miss rate: a recording filter biased the samples")
        self.assertNotIn("miss_rate", json.dumps(data))

    def test_standard_input_and_threads_change_nothing(self):
        self.assertEqual(armtrace("annotate", "-", "-j", 3, input=sampled().read_bytes()).stdout,
                         armtrace("annotate", sampled(), "-j", 1).stdout)


class Lacking(unittest.TestCase):
    def refusal(self, *arguments):
        result = armtrace("annotate", *arguments, status=2)
        self.assertEqual(result.stdout, "")
        return result.stderr

    def test_no_debug_information(self):
        report = annotate(stripped("--strip-debug"))
        self.assertEqual(pick(report["rows"], "file", "source", "branches")[1], (None, None, 100))
        self.assertEqual(warnings(report), {})

    def test_no_function(self):
        for path in stripped(), capture(binary(), []), capture("/no/such/app", RECORDS):
            self.assertIn("nothing was recorded in any known function", self.refusal(path))
        self.assertIn("did you mean 'modern'?", self.refusal(sampled(), "--symbol", "modem"))
        self.assertIn("too many captures", self.refusal(sampled(), sampled()))

    def test_moved_and_shortened_source(self):
        built, moved = scratch(), scratch()
        built.mkdir()
        path = capture(link(shutil.copy(PROGRAMS / "annotated.S", built)), RECORDS)
        built.rename(moved)
        report = annotate(path)
        self.assertEqual(pick(report["rows"], "line", "source")[1], (8, None))
        self.assertIn(f"{built}/annotated.S was not found", warnings(report)["missing-source"][0])

        report = annotate(path, "--source-dir", moved)
        self.assertEqual(report["rows"][1]["source"], "        cbz     x0, 1f")
        self.assertEqual(warnings(report), {})

        (moved / "annotated.S").write_text("\tline\r\n" * 8)
        report = annotate(path, "--source-dir", moved)
        self.assertEqual(pick(report["rows"], "source"), ["        line"] * 2 + [None] * 2)
        self.assertEqual(list(warnings(report)), ["missing-source"])


class Traced(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.names = ",".join(sorted({each.function for each in run().code.values()}))

    def test_counts_and_targets_are_those_that_qemu_logged(self):
        rows = annotate(Trace().path, "--symbol", self.names)["rows"]
        by_address = {int(row["address"], 16): row for row in rows}
        self.assertEqual({address: row["executed"] for address, row in by_address.items()
                          if row["executed"]}, Counter(run().path))
        self.assertEqual({address: row["taken"] for address, row in by_address.items()
                          if row["taken"]},
                         Counter(address for address, _, taken in run().branches() if taken))
        self.assertEqual(
            {(address, int(target["address"], 16)): target["count"]
             for address, row in by_address.items() for target in row["target_counts"]},
            Counter((address, after) for address, after, _ in run().branches()
                    if run().code[address].kind in ("return", "indirect-call", "indirect-jump")))
        self.assertEqual(set(pick(rows, "misses", "miss_rate")), {(None, None)})

    def test_modelled_misses_are_those_of_stats_and_say_so(self):
        options = Trace(BUSY).path, "--predictor", "gshare"
        worst = stats(*options, "--by", "function")["rows"][0]
        report = annotate(*options)
        self.assertEqual(set(pick(report["rows"], "symbol", "misses")), {(worst["symbol"], None)})
        self.assertEqual(sum(row["modelled_misses"] or 0 for row in report["rows"]),
                         worst["modelled_misses"])
        self.assertRegex(armtrace("annotate", *options).stdout,
                         r"modelled misses .*\n\n  executed  taken  modelled rate ")
        self.assertIn("miss in the model", page("stats", *options)["verdict"])


class Pages(unittest.TestCase):
    def test_every_key_gives_the_rows_of_json(self):
        keys = "branch line function file dso kind cpu pid tid comm el cpu,function".split()
        for path, key in itertools.product([sampled(), Trace(BUSY).path], keys):
            with self.subTest(key):
                [table] = tables(page("stats", path, "--by", key))
                rows = stats(path, "--by", key)["rows"]
                for row in table["rows"]:
                    row.pop("code", None)  # the number that links it to its function
                self.assertEqual(table["rows"], [
                    {name: value for name, value in row.items()
                     if value is not None and name not in UNDRAWN} for row in rows])

    def test_captures_add_up(self):
        data = page("stats", *[sampled()] * 9)
        self.assertEqual(data["verdict"], "9.87% of branches miss; _start has 100% of the misses")
        self.assertEqual(data["notes"][3:], ["and 6 more captures"])
        self.assertEqual(tables(data, "code")[0]["rows"][1]["misses"], 270)

    def test_an_empty_capture(self):
        data = page("stats", capture(binary(), []))
        self.assertEqual((data["verdict"], data["tone"]), ("No branches recorded", "unsure"))

    def test_diff_takes_saved_reports(self):
        better = capture(binary(), [line.replace(",mispred", "") for line in RECORDS])
        old, new = scratch(".json"), scratch(".json")
        for saved, path in (old, sampled()), (new, better):
            armtrace("stats", path, "--by", "branch", "--format", "json", "-o", saved)
        for sides in (sampled(), better), (old, better), (old, new):
            data = page("diff", *sides)
            self.assertEqual(data["tone"], "good")
            self.assertEqual(
                pick(tables(data)[-1]["rows"][:1], "address", "old_miss_rate", "new_miss_rate",
                     "verdict"), [("0x401004", 0.3, 0, "improved")])
            self.assertFalse([note for note in data["notes"] if "\n" in note])


class Hostile(unittest.TestCase):
    def output(self, form):
        return armtrace("annotate", hostile(), "--symbol", f"{HOSTILE_SYMBOL},{FORMULA_SYMBOL}",
                        "--format", form).stdout

    def test_no_format_has_a_control_character(self):
        for form in "text", "csv", "json", "html":
            self.assertNotRegex(self.output(form), "[\x00-\x09\x0b-\x1f\x7f-\x9f]", form)
        self.assertIn(r"=1+1\x1b[2J in <b>\x1b[31mapp: 1 branch, 1 miss", self.output("text"))
        self.assertIn(r"\x1b]0;title\x07 \xc2\x9b */", self.output("text"))

    def test_csv_has_no_formula(self):
        rows = read_csv(self.output("csv"))
        self.assertEqual([value for row in rows for value in row.values()
                          if re.match(r"\s*[=+@-]", value)], [])
        self.assertEqual((rows[-1]["symbol"], rows[-1]["source"][:6]), (r"'=1+1\x1b[2J", "'-1; }"))

    def test_json_keeps_the_text(self):
        row = json.loads(self.output("json"))["rows"][-1]
        self.assertEqual((row["symbol"], row["source"]), (FORMULA_SYMBOL, HOSTILE_LINE))
        self.assertTrue(row["file"].endswith("/" + HOSTILE_FILE))

    def test_html_gains_no_markup(self):
        def without_data(html):
            return re.sub(r'id="data">[^<]*</script>', "", html)

        plain = without_data(armtrace("annotate", sampled(), "--format", "html").stdout)
        for command in ["annotate"], ["stats"], ["diff", hostile()]:
            html = armtrace(*command, hostile(), "--format", "html").stdout
            self.assertEqual(without_data(html), plain)
            function = tables(page_data(html), "code")[0]
            self.assertEqual(function["symbol"], HOSTILE_SYMBOL)
            self.assertIn(HOSTILE_LINE, pick(function["source"], "text"))


if __name__ == "__main__":
    main()
