"""The HTML pages, as a reader uses them in headless Chromium. The captures are simulated."""

import functools
import unittest

from browser import ENTER, TAB, Browser
from common import (EMULATOR, PROGRAMS, START, armtrace, compile_script, execute, main,
                    scratch, stats)
from etm_runs import BUSY, SIMULATOR, Trace
from pages import (FORMULA_SYMBOL, HOSTILE_FILE, HOSTILE_LINE, HOSTILE_SYMBOL, TEXT, capture,
                   hostile, link)
from workload import script


def page(*arguments):
    path = scratch(".html")
    armtrace(*arguments, "--format", "html", "-o", path)
    return path


@functools.lru_cache(maxsize=None)
def workload():
    return compile_script(script())


class Pages(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)

    def open(self, path, **options):
        self.path = path
        self.browser.open(path, **options)
        return self.browser

    def check_quiet(self):
        self.assertEqual(self.browser.console(), [])
        self.assertEqual(set(self.browser.requests()) - {self.path.as_uri(), "data:,"}, set())

    def tearDown(self):
        self.check_quiet()

    def column(self, table, title):
        section = f'section[aria-label="{table}"]'
        place = self.browser.texts(f"{section} th").index(title) + 1
        return self.browser.texts(f"{section} td:nth-child({place})")

    def focus(self):
        return self.browser.value(
            "document.activeElement.ariaLabel ?? document.activeElement.textContent")

    def test_a_flame_graph_widens_the_frame_that_is_clicked(self):
        path = Trace().path
        browser = self.open(page("stats", path, "--view", "calls"))
        rows = {row["symbol"]: row for row in stats(path, "--view", "calls")["rows"]}

        def share(name):
            return browser.value(
                "[...document.querySelectorAll('.flame button')]"
                ".filter((e) => e.textContent === arguments[0])"
                ".reduce((sum, e) => sum + e.offsetWidth / e.parentNode.offsetWidth, 0)", name)

        whole = rows["_start"]["inclusive_instructions"]
        self.assertAlmostEqual(share("choose"), rows["choose"]["inclusive_instructions"] / whole,
                               delta=0.005)
        browser.click("//*[@class='flame']/button[.='choose']")
        self.assertEqual((share("choose"), self.focus()), (1, "choose"))
        browser.click("//*[@class='flame']/button[.='all']")
        browser.click("//button[.='Estimated time']")
        self.assertAlmostEqual(share("choose"), rows["choose"]["inclusive_time"]
                               / rows["_start"]["inclusive_time"], delta=0.005)

    def test_verdict_charts_and_health(self):
        browser = self.open(page("stats", workload()))
        self.assertEqual(browser.texts("h1"),
                         ["11.9% of branches miss; choose has 94.6% of the misses"])
        self.assertEqual(browser.texts("h2"), ["Miss rate over time", "Miss rate by CPU",
                                               "Functions", "Branches", "Kinds", "Health"])
        self.assertEqual(browser.texts("rect.mark"), ["CPU 0: 27.8%", "CPU 1: 3.47%"])
        self.assertEqual(browser.requests(), [self.path.as_uri()])

    def test_sort(self):
        browser = self.open(page("stats", workload()))
        self.assertEqual(self.column("Branches", "Branches"), ["100", "200", "2", "8"])
        for expected in ["200", "100", "8", "2"], ["2", "8", "100", "200"]:
            browser.click('//section[@aria-label="Branches"]//button[.="Branches"]')
            self.assertEqual(self.column("Branches", "Branches"), expected)
        self.assertEqual(browser.texts('th[aria-sort="ascending"]'), ["Branches"])

    def test_filter(self):
        for options, table, word, misses in [([], "Branches", "CHOO", ["30", "5"]),
                                             ([], "Branches", "kinds.s:20", ["5"]),
                                             ([], "Branches", "nothing", []),
                                             (["--by", "tid"], "Rows", "102", ["5"])]:
            browser = self.open(page("stats", workload(), *options))
            browser.click(f'//input[@aria-label="Filter {table}"]')
            browser.press(word)
            self.assertEqual(self.column(table, "Misses"), misses, word)

    def test_intervals_are_scaled_by_the_rows_shown(self):
        browser = self.open(page("stats", workload()))
        place = "parseFloat(document.querySelector('[aria-label=Functions] .point').style.left)"
        self.assertAlmostEqual(browser.value(place), 100 * 35 / 300 / (1.15 * 0.2), 1)
        browser.click('//input[@aria-label="Filter Functions"]')
        browser.press("choose")
        self.assertAlmostEqual(browser.value(place), 100 / 1.15, 1)

    def test_click_through_and_back(self):
        browser = self.open(page("stats", workload()))
        for go_back in (lambda: browser.click('//a[contains(., "Back")]'),
                        lambda: browser.call("/back")):
            browser.click('//a[.="choose"]')
            self.assertEqual(browser.texts("h1, h2"), ["choose", "Source", "Instructions"])
            self.assertEqual(browser.texts('[aria-label="Source"] .hot .text')[0].split(),
                             "tbz x0, #0, 1f // @odd".split())
            go_back()
            self.assertIn("Functions", browser.texts("h2"))
            self.assertNotIn("Source", browser.texts("h2"))

    def test_keyboard(self):
        browser = self.open(page("stats", workload()))
        browser.press(TAB)
        self.assertEqual(self.focus(), "Filter Functions")
        browser.press(TAB + ENTER)
        self.assertEqual(self.column("Functions", "Function"), ["_start", "choose"])
        browser.press(TAB * len(browser.texts('[aria-label="Functions"] th')) + ENTER)
        self.assertEqual((browser.texts("h1"), self.focus()), (["_start"], "_start"))
        browser.press(TAB)
        self.assertEqual(self.focus(), "Source")
        browser.call("/back")
        self.assertEqual(browser.value("document.activeElement.hash"), "#function-1")

    def test_hostile_names_are_text(self):
        browser = self.open(page("stats", hostile()))
        self.assertEqual(self.column("Functions", "Function"), [HOSTILE_SYMBOL, FORMULA_SYMBOL])
        self.assertEqual(self.column("Branches", "Source")[0], f"{HOSTILE_FILE}:2")
        browser.click(f'//a[.="{HOSTILE_SYMBOL}"]')
        self.assertEqual(browser.texts("h1"), [HOSTILE_SYMBOL])
        self.assertIn(HOSTILE_LINE, browser.texts(".text"))
        self.assertEqual(browser.value("[document.scripts.length, document.images.length]"), [2, 0])

    def test_diff(self):
        better = compile_script(script().replace("retired,mispred pc", "retired pc"))
        browser = self.open(page("diff", workload(), better))
        self.assertRegex(browser.texts("h1.good")[0], "^Improved")
        self.assertEqual(browser.texts('[aria-label="Functions"] th')[:6], [
            "Function", "Verdict", "Extra misses", "Growth", "Old rate", "New rate"])
        self.assertEqual(self.column("Branches", "Change, points")[0], "\u221230.0")
        self.assertRegex(browser.texts("circle.improved")[-1], "choose .*: 30.0% to 0.00%$")
        browser.click('//a[.="choose"]')
        self.assertEqual(browser.texts("h1"), ["choose"])

    def test_a_full_latency_counter_is_marked(self):
        path = capture(link(PROGRAMS / "annotated.S"), [f"op=load pc={TEXT} latency=4095"])
        self.open(page("annotate", path))
        for table in "Source", "Instructions":
            self.assertEqual("".join(self.column(table, "Latency")), "\u22654,095")

    def test_a_line_of_source_weighs_its_branches(self):
        source = scratch(".c")
        source.write_text('void _start(void) { __asm__("cbz x0, .; cbz x1, ."); }\n')
        binary = link(source)
        paths = [capture(binary, [f"op=branch bits=cond pc={pc} events={events} repeat=50"],
                         f"event index=0 period={period}\n{START}")
                 for period, pc, events in ((4096, TEXT, "retired,0x40"),
                                            (12288, TEXT + 4, "retired,mispred"))]
        self.open(page("stats", *paths)).click('//a[.="_start"]')
        for title, text in ("Branches", "100"), ("Miss rate", "75.0%"), ("Taken", "75.0%"):
            self.assertEqual("".join(self.column("Source", title)), text)

    def test_every_page_fits_a_phone(self):
        traced, empty = Trace(BUSY).path, capture("/app", [])
        for command in (["stats", workload()], ["stats", hostile()], ["stats", empty],
                        ["stats", traced], ["stats", traced, "--predictor", "tage"],
                        ["stats", workload(), "--view", "memory"],
                        ["stats", workload(), "--view", "sharing"],
                        ["diff", workload(), workload()], ["diff", traced, traced],
                        ["annotate", hostile()], ["annotate", traced]):
            with self.subTest(command):
                browser = self.open(page(*command), width=380, scheme="dark")
                self.assertEqual(browser.value("document.documentElement.scrollWidth"), 380)
                self.assertRegex(browser.texts("h2")[-1], "^Health")
                self.assertNotRegex(browser.value("document.querySelector('main').innerHTML"),
                                    "NaN|undefined|Infinity")
                self.check_quiet()

    def test_light_and_dark(self):
        path, colour = page("stats", workload()), "getComputedStyle(document.body).backgroundColor"
        self.assertEqual([self.open(path, scheme=name).value(colour) for name in ("light", "dark")],
                         ["rgb(246, 247, 249)", "rgb(18, 21, 26)"])

    def test_a_million_branches(self):
        path = scratch()
        execute([*EMULATOR, SIMULATOR, "bulk", path, "--branches", 10**6, "--branch-percent", 100])
        browser = self.open(page("stats", path))
        self.assertLess(self.path.stat().st_size, 250_000)
        status = '[aria-label="Branches"] [role="status"]'
        self.assertEqual(browser.texts(status), [
            "10 of 500 rows; 999,500 more are left out of this page, and are in the CSV"])
        browser.click('//section[@aria-label="Branches"]//button[.="Show more"]')
        self.assertEqual(len(self.column("Branches", "Address")), 40)


if __name__ == "__main__":
    main()
