"""speedscope opens the timeline and the folded stacks, and finds in them what `stats` counts."""

import shutil
import tarfile
import time
import unittest

from browser import Browser
from common import ARMTRACE, TIMEOUT, armtrace, execute, main, scratch, stats
from etm_runs import Trace

VERSION = "1.25.0"
FOLDER = ARMTRACE.parents[1] / "speedscope"


def viewer():
    """The page of the npm package, which is kept in the build folder."""
    archive = FOLDER / f"speedscope-{VERSION}.tgz"
    if not archive.exists():
        if not shutil.which("npm"):
            raise unittest.SkipTest("npm is missing, and so speedscope cannot be fetched")
        FOLDER.mkdir(exist_ok=True)
        # npm needs the user's own settings, which name the registry.
        if execute(["npm", "pack", "--ignore-scripts", f"speedscope@{VERSION}"], status=None,
                   cwd=FOLDER, env=None).returncode:
            raise unittest.SkipTest("npm could not fetch speedscope")
    folder = scratch()
    folder.mkdir()
    with tarfile.open(archive) as files:
        for file in files:
            if file.isfile() and file.name.startswith("package/dist/release/"):
                (folder / file.name.rpartition("/")[2]).write_bytes(files.extractfile(file).read())
    return folder / "index.html"


class Speedscope(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.page, cls.browser = viewer(), Browser()
        cls.addClassCleanup(cls.browser.close)
        cls.trace = Trace("--interrupts 200").path
        cls.rows = {row["symbol"]: row for row in stats(cls.trace, "--view", "calls")["rows"]}

    def wait_for(self, expression):
        deadline = time.monotonic() + TIMEOUT / 4
        while not (value := self.browser.value(expression)):
            self.assertLess(time.monotonic(), deadline, self.browser.console())
            time.sleep(0.1)
        return value

    def table(self, kind, name):
        """Each function's total and own cost, as the Sandwich view spells them."""
        path = scratch() / name
        path.parent.mkdir()
        armtrace("export", self.trace, "--to", kind, "-o", path)
        self.browser.open(self.page)
        self.wait_for("!!document.querySelector('input[type=file]')")
        self.browser.call(self.browser.element("//input[@type='file']") + "/value", text=str(path))
        self.wait_for("document.body.textContent.includes('Sandwich')")
        self.browser.press("3")
        rows = self.wait_for("(all => all.length > 1 && all)([...document.querySelectorAll('tr')]"
                             ".map((row) => [...row.cells].map((cell) => cell.textContent)))")
        self.assertFalse([line for line in self.browser.console() if "frame" in line.lower()])
        return {name: (total.split()[0], own.split()[0]) for total, own, name in rows[1:]}

    def test_folded_stacks(self):
        table = self.table("folded", "app.folded")
        for name in "_start", "choose", "roll":
            row = self.rows[name]
            self.assertEqual(table[name], (f"{row['inclusive_instructions']:,}",
                                           f"{row['self_instructions']:,}"))

    def test_the_timeline(self):
        table = self.table("perfetto", "app.json")
        for name in "_start", "choose", "roll":
            total = table[name][0]
            nanoseconds = float(total[:-2]) * {"ns": 1, "\u00b5s": 1e3, "ms": 1e6}[total[-2:]]
            self.assertAlmostEqual(nanoseconds, self.rows[name]["inclusive_time"], delta=6)


if __name__ == "__main__":
    main()
