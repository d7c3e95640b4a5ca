"""The HTML pages, as a reader uses them in headless Chromium. The captures are simulated."""

import atexit
import functools
import re
import unittest
from pathlib import Path

import annotate_lines_test as interpreter
import memory_test
from browser import ENTER, TAB, Browser
from common import (CROSS, EMULATOR, PROGRAMS, START, armtrace, compile_script, execute, main,
                    read_csv, scratch, stats)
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


@functools.lru_cache(maxsize=None)
def shared_browser():
    browser = Browser()
    atexit.register(browser.close)
    return browser


def table(*arguments):
    return read_csv(armtrace(*arguments, "--format", "csv").stdout)


def compile_c(**sources):
    folder = scratch()
    folder.mkdir()
    for name, text in sources.items():
        (folder / f"{name}.c").write_text(text)
    return link("-fno-toplevel-reorder", *sorted(folder.iterdir()))


def conditional_branches(binary):
    listing = execute([CROSS + "objdump", "-d", binary]).stdout
    return [int(address, 16) for address in re.findall(r"(\w+):.*\t(?:cbz|tbz)\t", listing)]


def branch(address, misses, hits):
    return [f"op=branch bits=cond pc={address} events={events} repeat={count}"
            for events, count in (("retired,mispred", misses), ("retired", hits)) if count]


@functools.lru_cache(maxsize=None)
def namesakes():
    """Two static functions named parse, and the branch of each."""
    text = ('__attribute__((used)) static void parse(void) { __asm__("cbz %s, ."); }\n')
    binary = compile_c(a=text % "x1" + "void _start(void) {}\n", b=text % "x2")
    return binary, conditional_branches(binary)


@functools.lru_cache(maxsize=None)
def many_functions():
    """Of 120 functions, each misses less than the one before. The last has one sample, a miss."""
    binary = compile_c(many="void _start(void) {}\n" + "".join(
        f'void f{number}(void) {{ __asm__("cbz x{number % 30}, ."); }}\n' for number in range(120)))
    *addresses, last = conditional_branches(binary)
    records = [record for number, address in enumerate(addresses)
               for record in branch(address, 125 - number, 100)]
    return capture(binary, records + branch(last, 1, 0))


@functools.lru_cache(maxsize=None)
def rebuilt():
    """A long function before and after. Its first branch always missed, its last now does, and
    another function is new."""
    work = ('void _start(void) {\n__asm__("cbz x0, .");\n' + '__asm__("nop");\n' * 300
            + '__asm__("cbz x1, .");\n}\n')
    old = compile_c(work=work)
    new = compile_c(work='void fresh(void) { __asm__("tbz x5, #3, ."); }\n' + work)
    (steady, worse), (fresh, moved, worsened) = map(conditional_branches, (old, new))
    return (capture(old, branch(steady, 500, 500) + branch(worse, 10, 990)),
            capture(new, branch(moved, 500, 500) + branch(worsened, 90, 910)
                    + branch(fresh, 200, 300)))


@functools.lru_cache(maxsize=None)
def shared_lines():
    line = memory_test.app().at["counters"]
    return memory_test.touches((0, 7, "store", f"va={line} latency=200 repeat=50"),
                               (1, 8, "store", f"va={line + 8} latency=150 repeat=40"),
                               (0, 7, "store", f"va={memory_test.HEAP} latency=5 repeat=300"),
                               (1, 9, "load", f"va={memory_test.HEAP} latency=6 repeat=30"))


class PageTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.browser = shared_browser()

    def open(self, path, *fragment, **options):
        self.path = path
        self.browser.open(path, *fragment, **options)
        return self.browser

    def check_quiet(self):
        self.assertEqual(self.browser.console(), [])
        self.assertEqual({url.split("#")[0] for url in self.browser.requests()}
                         - {self.path.as_uri(), "data:,"}, set())

    def tearDown(self):
        self.check_quiet()

    def column(self, table, title):
        section = f'section[aria-label="{table}"]'
        place = self.browser.texts(f"{section} th").index(title) + 1
        return self.browser.texts(f"{section} td:nth-child({place})")

    def rows(self, title, selector=""):
        """Of the table that shows, each with its texts by their columns' titles."""
        return self.browser.value(
            "[...document.querySelectorAll(arguments[0])].filter((row) => row.offsetParent)"
            ".map((row) => Object.fromEntries([...row.cells].map((cell, index) =>"
            "[row.closest('table').rows[0].cells[index].textContent, cell.textContent])))",
            f'section[aria-label="{title}"] tbody tr{selector}')

    def click_in(self, title, text):
        self.browser.click(f'//main[not(@hidden)]/section[@aria-label="{title}"]'
                           f'//*[self::a or self::button][.="{text}"]')

    def type_in(self, title, text):
        self.browser.click(f'//input[@aria-label="Filter {title}"]')
        self.browser.press(text)

    def fragment(self):
        return self.browser.value("location.hash")

    def focus(self):
        return self.browser.value(
            "document.activeElement.ariaLabel ?? document.activeElement.textContent")


class Pages(PageTest):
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
            self.assertEqual(browser.texts("h1, h2"),
                             ["choose", "In all", "Branches", "Source", "Instructions"])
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
        browser.press(TAB * len(browser.texts('[aria-label="Functions"] th button')) + ENTER)
        self.assertEqual((browser.texts("h1"), self.focus()), (["_start"], "_start"))
        browser.press(TAB)
        self.assertEqual(self.focus(), "Misses")
        browser.call("/back")
        self.assertEqual(browser.value("document.activeElement.hash"),
                         "#function=_start&binary=app")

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
        self.assertEqual(browser.texts('[aria-label="Functions"] th')[:7], [
            "Function", "Verdict", "Extra misses", "Growth", "95% interval", "Old rate",
            "New rate"])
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
                        ["diff", workload(), workload(), "--view", "memory"],
                        ["annotate", hostile()], ["annotate", traced]):
            with self.subTest(command):
                browser = self.open(page(*command), width=380, scheme="dark")
                self.assertEqual(browser.value("document.documentElement.scrollWidth"), 380)
                self.assertRegex(browser.texts("h2")[-1], "^Health")
                if browser.texts("td a"):
                    browser.click("//td/a")
                    self.assertEqual(browser.texts("h2")[-1], "Instructions")
                    self.assertEqual(browser.value("document.documentElement.scrollWidth"), 380)
                self.assertNotRegex(
                    browser.value("[...document.querySelectorAll('main')].map((e) => e.innerHTML)"
                                  ".join()"), "NaN|undefined|Infinity")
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


class Links(PageTest):
    def test_namesakes_open_their_own_code(self):
        binary, (first, second) = namesakes()
        path = page("stats", capture(binary, branch(first, 5, 95) + branch(second, 49, 51)))
        for name, register, rate in ("parse (a.c)", "x1", "5.00%"), ("parse (b.c)", "x2", "49.0%"):
            self.open(path)
            self.click_in("Functions", name)
            [row] = self.rows("Instructions", ".hot")
            self.assertEqual((row["Code"].split()[1], row["Miss rate"]), (f"{register},", rate))
        # In another run they change places, and the link keeps its meaning.
        fragment = self.fragment()
        path = page("stats", capture(binary, branch(first, 60, 40) + branch(second, 1, 99)))
        self.assertEqual(self.open(path, fragment).texts("h1"), ["parse (b.c)"])
        self.assertEqual(self.rows("Instructions", ".hot")[0]["Miss rate"], "1.00%")
        self.assertIn("cannot tell it from another",
                      self.open(path, "#function=parse").texts(".notice")[0])

    def test_a_link_lands_on_its_branch_in_any_build(self):
        old, new = (page("stats", side) for side in rebuilt())
        for width in 1280, 380:
            browser = self.open(old, width=width)
            self.click_in("Branches", "work.c:303")
            for title in "Source", "Instructions":
                [row] = self.rows(title, ".marked")
                self.assertEqual((row["Miss rate"], "x1" in row["Code"]), ("1.00%", True))
                self.assertTrue(browser.is_in_sight(f'[aria-label="{title}"] .marked'), title)
                self.assertTrue(browser.is_in_sight(f'[aria-label="{title}"] thead'), title)
        self.assertIn("line=work.c:303", self.fragment())
        # Where the offset no longer fits, the line decides.
        self.open(new, "#function=_start&line=work.c:304&offset=0x8")
        self.assertEqual(self.rows("Instructions", ".marked")[0]["Miss rate"], "9.00%")

    def test_a_diff_shows_both_rates_and_the_verdict_at_the_branch(self):
        path = page("diff", *rebuilt())
        for width in 1280, 380:
            browser = self.open(path, width=width)
            self.click_in("Branches", "work.c:304")
            for title in "Source", "Instructions":
                cells = browser.texts(f'[aria-label="{title}"] .marked td:not(.minor)')
                self.assertEqual(cells[:3], ["regressed", "1.00%", "9.00%"])
                self.assertEqual(self.rows(title, ":is(.regressed, .hot)"),
                                 self.rows(title, ".marked"))
                self.assertTrue(browser.is_in_sight(f'[aria-label="{title}"] .marked'))

    def test_new_code_that_misses_stands_out(self):
        browser = self.open(page("diff", *rebuilt()))
        self.assertEqual([(row["Function"], row["New rate"])
                          for row in self.rows("Branches", ":has(.verdict.added)")],
                         [("fresh", "40.0%")])
        self.assertRegex(browser.texts("path.added")[-1], "^fresh .*: new, at 40.0%$")
        self.assertIn("fresh", browser.texts("svg text.added"))
        self.assertIn("new code that misses", browser.texts(".key span"))

    def test_a_hundred_functions_open_and_the_page_says_why_no_more(self):
        browser = self.open(page("stats", many_functions()))
        self.assertEqual(browser.texts(".reason"), [])
        for _ in range(2):
            self.click_in("Functions", "Show more")
        self.assertEqual(browser.texts('[aria-label="Functions"] a'),
                         [f"f{number}" for number in range(100)])
        self.assertRegex(browser.texts(".reason")[0], "first 100 functions open.*--symbol")
        # The headings stay while the rows scroll.
        browser.value("document.querySelector('[aria-label=Functions] tbody tr:last-child')"
                      ".scrollIntoView(false)")
        self.assertTrue(browser.is_in_sight('[aria-label="Functions"] th'))
        self.click_in("Functions", "f99")
        self.assertEqual(self.rows("Instructions", ".hot")[0]["Misses"], "26")

    def test_filter_and_order_are_in_the_address(self):
        path = page("stats", many_functions())
        self.open(path)
        self.type_in("Functions", "f11")
        self.click_in("Functions", "Miss rate")
        rows, fragment = self.rows("Functions"), self.fragment()
        self.assertEqual(fragment, "#functions.filter=f11&functions.sort=-miss_rate")
        self.open(path, fragment)
        self.assertEqual(self.rows("Functions"), rows)
        self.click_in("Functions", "f11")
        self.browser.click('//a[contains(., "Back")]')
        self.assertEqual((self.rows("Functions"), self.fragment()), (rows, fragment))

    def test_one_sample_does_not_lead_by_rate(self):
        browser = self.open(page("stats", many_functions()), "#functions.sort=-miss_rate")
        self.assertEqual(self.column("Functions", "Function")[:2], ["f0", "f1"])
        self.assertIn("under 30 samples come last", browser.texts("[role=status]")[0])
        self.type_in("Functions", "f119")
        self.assertEqual(self.column("Functions", "Miss rate"), ["100%"])

    def test_memory_leads_to_the_loads_their_sources_and_their_code(self):
        browser = self.open(page("stats", memory_test.slow_loads(), "--view", "memory"))
        self.click_in("Functions", "chase")
        self.assertEqual(browser.texts("h2"),
                         ["In all", "Served from", "Loads and stores", "Source", "Instructions"])
        slowest = self.rows("Served from")[0]
        self.assertEqual(slowest["Loads"], "100")
        self.click_in("Loads and stores", self.rows("Loads and stores")[0]["Address"])
        for title in "Source", "Instructions":
            self.assertEqual(self.rows(title, ".marked")[0]["Loads"], "200")
        self.assertRegex(self.rows("Instructions", ".marked + tr")[0]["Code"],
                         f"served from .*{slowest['Served from']} \\(100\\)")

    def test_sharing_leads_to_the_sides_and_their_code(self):
        browser = self.open(page("stats", shared_lines(), "--view", "sharing"))
        self.type_in("Shared cache lines", "false sharing")
        [line] = self.rows("Shared cache lines")
        self.click_in("Shared cache lines", line["Sharing"])
        self.assertRegex(browser.texts("h1")[0], f"^False sharing.* at {line['Data address']}")
        self.assertEqual([(side["Offset"], side["Function"], side["Stores"])
                          for side in self.rows("Who accesses it")],
                         [("0", "stream", "50"), ("8", "chase", "40")])
        self.click_in("Who accesses it", "chase")
        self.assertEqual(self.rows("Instructions", ".marked")[0]["Stores"], "40")

    def test_inlined_code_is_under_the_line_that_called_it(self):
        self.open(page("stats", interpreter.sampled(), "--view", "operations"))
        self.click_in("Hot instructions", interpreter.at_line("inlined")[0])
        lines = self.rows("Source")
        [inlined] = self.rows("Source", ".marked")
        self.assertEqual(lines[lines.index(inlined) - 1]["Line"], str(interpreter.LINES["add"]))
        self.assertEqual(inlined["Operations"], "500")
        labels = self.browser.value(
            "[...document.querySelectorAll('[aria-label=Instructions] .heading:has(b)')].map("
            "(row) => row.style.getPropertyValue('--depth') + row.querySelector('b').innerText)")
        self.assertIn("0dispatch.c:{add}  1dispatch.c:{inlined}  ".format(**interpreter.LINES),
                      "".join(labels))


class Reading(PageTest):
    def test_a_filtered_report_says_so(self):
        self.assertEqual(self.open(page("stats", workload())).texts(".notice"), [])
        for command in ["stats"], ["annotate"], ["diff", workload()]:
            browser = self.open(page(*command, workload(), "--tid", "101,102", "--cpu", "1"))
            self.assertRegex(browser.texts(".notice")[0], "^Filtered.* --cpu 1 --tid 101,102$")
        for view in "branch", "memory", "sharing", "operations":
            browser = self.open(page("stats", workload(), "--view", view, "--tid", "5"))
            self.assertRegex(browser.texts("h1")[0], "^No .* passes the filters$")
            self.assertRegex(browser.texts(".notice")[0], "--tid 5$")

    def test_a_phone_cuts_off_no_value(self):
        for command in (["stats", hostile()], ["diff", *rebuilt()],
                        ["stats", memory_test.slow_loads(), "--view", "memory"]):
            browser = self.open(page(*command), width=380)
            cells = browser.value(
                "[...document.querySelectorAll('.rows td:not(.unknown)')].map((cell) => "
                "[cell.dataset.title, cell.offsetWidth > 0 && cell.scrollWidth <= cell.offsetWidth"
                " && cell.getBoundingClientRect().right <= innerWidth])")
            self.assertTrue(any(title.endswith("rate") for title, _ in cells))
            self.assertEqual([title for title, is_whole in cells if not is_whole], [])

    def test_colours_have_a_key_and_a_healthy_bar_is_full(self):
        path = compile_script(
            script().replace("trace cpu=0", f"bytes hex={'00' * 4000}\ntrace cpu=0", 1))
        health = stats(path)["health"]
        self.assertGreater(health["padding_bytes"], health["bytes"] / 4)
        browser = self.open(page("stats", path))
        self.assertEqual(browser.value("((bar) => bar.firstChild.offsetWidth / bar.offsetWidth)"
                                       "(document.querySelector('.bytes'))"), 1)
        self.assertEqual(browser.texts('[aria-label="Branches"] .key span'),
                         ["surely 10% or more", "may be less", "under 30 samples"])


class Figures(PageTest):
    """Every figure in a table is the CSV's, rounded. A column that is not named here fails."""

    NAMES = {
        "Function": "symbol", "Binary": "dso", "Served from": "source", "TID": "tid",
        "Total latency": "latency_total", "Share of operations": "operation_share",
        "Share of latency": "latency_share", "Cycles to issue": "issue_latency_mean",
        "Cycles to translate": "translation_latency_mean", "Other cycles": "rest_latency_mean",
        "Old rate": "old_miss_rate", "New rate": "new_miss_rate", "Change, points": "change",
        "Why": "cause", "Variant": "op_variant", "Samples": "operations",
        "Latency": "operation_latency_p50", "Code": "instruction",
    }

    def check_figure(self, text, value, scale=1):
        digits = re.fullmatch(r"\u2265?([-+]?\d+(?:\.(\d+))?)(%?)",
                              text.replace(",", "").replace("\u2212", "-"))
        exact = float(value) * (100 if digits[3] else scale)
        self.assertAlmostEqual(float(digits[1]), exact, delta=0.501 / 10 ** len(digits[2] or ""))

    def check_cell(self, title, text, row):
        name = self.NAMES.get(title) or re.sub(r"\W", "_", title.lower())
        name = name.replace("_1_000", "_thousand")
        if title == "95% interval":
            name = next(each for each in ("miss_rate", "change" if "address" in row else "growth")
                        if each in row)
            ends = re.split(" to |(?<=%)\u2013", text)
            if not row[f"{name}_low"]:
                return self.assertIn(text, ("", "\u2013"))
            for end, side in zip(ends, ("low", "high"), strict=True):
                self.check_figure(end, row[f"{name}_{side}"], 100)
        elif title == "Source":
            self.assertEqual(text, f"{Path(row['file']).name}:{row['line']}")
        elif title == "Taken" and text:
            self.check_figure(text, int(row["taken"]) / int(row["branches"]))
        elif text in ("", "\u2013"):
            self.assertIn(row[name], ("", "0") if not text else ("",))
        elif text == "<0.001":
            self.assertLess(float(row[name]), 0.001)
        elif re.fullmatch(r"[-+.\de]+", row[name]):
            self.check_figure(text, row[name], 100 if name == "change" else 1)
        else:
            is_path = name in ("dso", "capture")
            self.assertEqual(text, Path(row[name]).name if is_path else row[name])

    def check_rows(self, shown, rows):
        self.assertEqual(len(shown), len(rows))
        self.assertTrue(rows)
        for cells, row in zip(shown, rows):
            for title, text in cells.items():
                with self.subTest(title=title, text=text):
                    self.check_cell(title, text, row)

    def test_branches(self):
        self.open(page("stats", workload()))
        for title, key in ("Functions", "function"), ("Branches", "branch"), ("Kinds", "kind"):
            self.check_rows(self.rows(title), table("stats", workload(), "--by", key))
        self.click_in("Functions", "choose")
        rows = table("stats", workload(), "--by", "branch", "--symbol", "choose")
        self.check_rows(self.rows("Branches"), rows)

    def test_headlines(self):
        for arguments in [workload()], [memory_test.slow_loads(), "--view", "memory"]:
            browser = self.open(page("stats", *arguments))
            [whole] = table("stats", *arguments, "--by", "dso")
            values = browser.value(
                "[...document.querySelectorAll('dd')].map((value) => value.firstChild.data)")
            self.check_rows([dict(zip(browser.texts("dt"), values, strict=True))], [whole])

    def test_memory(self):
        command = "stats", memory_test.slow_loads(), "--view", "memory"

        def rows(*options):
            whole = int(stats(*command[1:])["totals"]["latency_total"])
            return [{**row, "latency_share": str(int(row["latency_total"]) / whole)}
                    for row in table(*command, *options)]

        self.open(page(*command))
        for title, key in (("Functions", "function"), ("Served from", "source"),
                           ("Loads and stores", "instruction")):
            self.check_rows(self.rows(title), rows("--by", key))
        self.click_in("Functions", "chase")
        for title, key in ("Served from", "source"), ("Loads and stores", "instruction"):
            self.check_rows(self.rows(title), rows("--by", key, "--symbol", "chase"))

    def test_sharing(self):
        command = "stats", shared_lines(), "--view", "sharing"
        self.open(page(*command))
        shown, rows = self.rows("Shared cache lines"), table(*command)
        self.assertEqual([line.pop("Sharing").split()[0].lower() for line in shown],
                         [row["verdict"] for row in rows])
        self.check_rows(shown, rows)
        # The CSV has the sides only as text, so these come from JSON.
        sides = [{**side, "data_address": line["data_address"], "cpus": side["cpus"][0],
                  "access": "write" if side["writes"] else "read", "bytes": side["width"]}
                 for line in stats(*command[1:])["rows"] for side in line["sides"]]
        self.check_rows(self.rows("Who accesses them"), [
            {name: "" if value is None else str(value) for name, value in side.items()}
            for side in sides])

    def test_operations(self):
        command = "stats", memory_test.slow_loads(), "--view", "operations"
        self.open(page(*command))
        for title, key in (("Types of operation", "op"), ("Functions", "function"),
                           ("Hot instructions", "instruction")):
            self.check_rows(self.rows(title), table(*command, "--by", key))

    def test_diff(self):
        self.open(page("diff", *rebuilt()))
        for title, key in ("Functions", "function"), ("Branches", "branch"):
            self.check_rows(self.rows(title), table("diff", *rebuilt(), "--by", key))

    def test_a_long_function_s_lines_and_instructions(self):
        path = interpreter.sampled()
        browser = self.open(page("stats", path, "--top", "5"))
        self.click_in("Functions", "_start")
        self.assertRegex(browser.texts('[aria-label="Instructions"] > p')[0],
                         "with [1-9].* of the counted branches, are left out here, but count in")
        lines = [row for row in self.rows("Source") if row["Branches"]]
        self.check_rows([{**line, "Code": ""} for line in lines], sorted(
            ({**row, "instruction": ""} for row in table("stats", path, "--by", "line")),
            key=lambda row: int(row["line"])))
        self.open(page("annotate", path))
        shown = [row for row in self.rows("Instructions") if row["Samples"]]
        rows = {row["address"]: row for row in table("annotate", path)}
        self.assertLess(len(shown), sum(row["operations"] != "0" for row in rows.values()))
        self.check_rows(shown, [rows[row["Address"]] for row in shown])


if __name__ == "__main__":
    main()
