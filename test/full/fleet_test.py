"""The SQL of docs/fleet.md, on DuckDB and on Spark, beside `stats` on the same captures."""

import functools
import json
import re
import shutil
import unittest
from pathlib import Path

from common import (ENVIRONMENT, START, armtrace, compile_script, execute, main, program, read_csv,
                    scratch, stats)

PAGE = Path(__file__).absolute().parents[2] / "docs" / "fleet.md"
DUCKDB_VIEW, SPARK_VIEW, QUERY = re.findall(r"```sql\n(.*?);\n```", PAGE.read_text(), re.DOTALL)

SPARK_JOB = """
import json, sys
from pyspark.sql import SparkSession
view, query, output = sys.argv[1:]
spark = SparkSession.builder.getOrCreate()
spark.sql(view)
with open(output, "w") as file:
    json.dump([row.asDict() for row in spark.sql(query).collect()], file)
"""

# As numbers, the first two are equal, and the third is too large for any type.
NUMERIC_IDS = ["0" * 38 + "12", "0" * 36 + "12e0", "1" * 20 + "e" + "9" * 19]
AWKWARD_PATH = '/absent/a "b", c\\'


def machine(size, period=4096, filters=""):
    """A simulated capture, with counts that depend on `size`."""
    app = program()
    script = f"capture cpus=2\nevent index=0 period={period} {filters}\n{START}{app.mmap(1)}"
    for pid, build_id in enumerate(NUMERIC_IDS, 2):
        script += app.mmap(pid, "/absent/app").rstrip() + f" build-id={build_id}\n"
    # The compiler's strings cannot hold a quote, so it is put in afterwards.
    placeholder = "/absent/" + "x" * (len(AWKWARD_PATH) - len("/absent/"))
    script += app.mmap(5, placeholder)
    unmapped = 6
    for pid, name in [(1, "call"), *((pid, "odd") for pid in range(1, unmapped + 1))]:
        branch = f"spe op=branch bits=cond pc={app.pc(name)} context={pid} ts=1000"
        script += f"{branch} repeat={10 * pid + len(name)}\n"
        script += f"{branch} events=retired,mispred repeat={size * pid}\n"
    path = compile_script(script + f"trace cpu={int(period < 4096)} time=2000\n")
    path.write_bytes(path.read_bytes().replace(placeholder.encode(), AWKWARD_PATH.encode()))
    return path


@functools.lru_cache(maxsize=None)
def fair():
    return machine(1), machine(7), machine(40, period=1024)


def save(*reports):
    """A folder whose `stats` holds one file for each list of arguments."""
    folder = scratch()
    (folder / "stats").mkdir(parents=True)
    for number, arguments in enumerate(reports):
        armtrace("stats", *arguments, "--format", "csv", "-o", folder / "stats" / f"{number}.csv")
    return folder


def key_of(row):
    return row["dso"], row["build_id"], row["symbol"], row["function_address"]


def scoped(rows, scope):
    return [row for row in rows if row["scope"] == scope]


class Checks:
    def assert_same(self, row, expected):
        self.assertEqual((int(row["branches"]), int(row["misses"])),
                         (expected["branches"], expected["misses"]))
        self.assertAlmostEqual(row["miss_rate"], expected["miss_rate"], places=9)

    def test_it_equals_stats_on_the_unbiased_captures(self):
        biased = machine(500, filters="config1=0x80")
        self.assertTrue(stats(biased)["totals"]["biased"])
        rows = self.query(save(*([path] for path in (*fair(), biased)), [fair()[0], "--pid", "99"]))
        expected = stats(*fair())
        wanted = {key_of(row): row for row in expected["rows"]}
        self.assertLessEqual({("/absent/app", build_id, None, None) for build_id in NUMERIC_IDS} |
                             {(AWKWARD_PATH, None, None, None), (None,) * 4}, set(wanted))
        self.assertCountEqual(map(key_of, scoped(rows, "function")), wanted)
        for row in scoped(rows, "function"):
            self.assert_same(row, wanted[key_of(row)])
        [total] = scoped(rows, "total")
        self.assert_same(total, expected["totals"])

        each = [stats(path)["totals"] for path in fair()]
        misses, branches = (sum(one[name] * one["sampling_interval"] for one in each)
                            for name in ("misses", "branches"))
        self.assertAlmostEqual(total["weighted_miss_rate"], misses / branches, places=9)
        self.assertLess(total["miss_rate"], int(total["misses"]) / int(total["branches"]) - 0.1)

    def test_rows_by_cpu_keep_the_intervals_of_one_file_apart(self):
        rows = self.query(save([*fair(), "--by", "function,cpu"]))
        self.assert_same(scoped(rows, "total")[0], stats(*fair())["totals"])

    def test_folded_rows_and_unknown_intervals(self):
        first, *others = fair()
        folder = save([first, "--top", "1"], others)
        rows = self.query(folder)
        [total], [folded] = scoped(rows, "total"), scoped(rows, "folded")
        self.assertEqual(int(total["branches"]), stats(*fair())["totals"]["branches"])
        self.assertIsNone(total["miss_rate"])
        cut = read_csv((folder / "stats" / "0.csv").read_text())[-1]
        self.assertEqual(int(folded["branches"]), int(cut["branches"]))


@unittest.skipUnless(shutil.which("duckdb"), "duckdb is not installed")
class DuckDB(Checks, unittest.TestCase):
    def query(self, folder):
        return json.loads(execute(["duckdb", "-json", "-c", f"{DUCKDB_VIEW}; {QUERY}"],
                                  cwd=folder).stdout)


@unittest.skipUnless(shutil.which("spark-submit"), "spark-submit is not installed")
class Spark(Checks, unittest.TestCase):
    def query(self, folder):
        (folder / "job.py").write_text(SPARK_JOB)
        execute(["spark-submit", "--master", "local[1]", "--conf", "spark.ui.enabled=false",
                 "job.py", SPARK_VIEW, QUERY, "rows.json"], cwd=folder, timeout=600,
                env={**ENVIRONMENT, "SPARK_LOCAL_IP": "127.0.0.1"})
        return json.loads((folder / "rows.json").read_text())


if __name__ == "__main__":
    main()
