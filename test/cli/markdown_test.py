"""`--format markdown`, as GitHub's own parser reads it."""

import re
import unittest
from xml.etree import ElementTree

from common import START, armtrace, compile_script, execute, main, scratch
from etm_runs import need

NAMES = ["@octocat", "#12", "GH-12", "owner/repo#3", ":smile:", "deadbeef12", "www.example.com",
         "https://example.com", "a@example.com", "[a](b)", "![a](b)", "<b>a</b>", "<!--", "a|b",
         r"a\|b", "a\\", "`", "a`b``c", "*a*", "__a__", "~~a~~", "$a$", "&amp;", "[^1]", "1.", "-",
         "operator||", "`a`@b"]
# What GitHub still turns into links, emoji or formulas in the text that its parser leaves.
LIVE = re.compile(r"[@#$]|GH-\d|:\w+:|[0-9a-f]{7}")
TAGS = {"div", "p", "strong", "code", "ul", "li", "h4", "table", "thead", "tbody", "tr", "th", "td"}


def capture(names, misses=10):
    """Each name is that of a missing binary. The last has `misses` in 1,000, and the others 10."""
    script = f"{START}comm pid=7 name=app exec\n"
    for number, name in enumerate(names, 1):
        start = number << 20
        script += f'mmap pid=7 start={start} size=0x1000 path="/{name}"\n'
        count = misses if number == len(names) else 10
        for events, repeat in (("retired,mispred", count), ("retired", 1000 - count)):
            script += f"spe op=branch pc={start} context=7 ts=9 events={events} repeat={repeat}\n"
    return compile_script(script + "trace cpu=0\n")


def markdown(*arguments):
    return armtrace(*arguments, "--format=markdown").stdout


def rows(page):
    return [["".join(cell.itertext()) for cell in row] for row in page.iterfind(".//tbody/tr")]


class Markdown(unittest.TestCase):
    def parse(self, text):
        """The page, which must have no markup but the writer's own."""
        names = "table", "autolink", "strikethrough", "tasklist", "footnotes"
        extensions = [word for name in names for word in ("-e", name)]
        html = execute([need("cmark-gfm"), "--unsafe", *extensions], input=text.encode()).stdout
        self.assertNotIn("<!--", html)
        page = ElementTree.fromstring(f"<div>{html}</div>")
        self.assertLessEqual({element.tag for element in page.iter()}, TAGS)
        self.assertEqual(len(page.findall(".//strong")), 1)
        self.assertEqual(page.findall(".//li/ul"), [])
        self.assertNotRegex(re.sub(r"<code>.*?</code>|<[^>]*>|&\w+;", " ", html), LIVE)
        return page

    def test_names_stay_text_in_a_table(self):
        page = self.parse(markdown("stats", capture(NAMES), "--by=dso", "--top=0"))
        self.assertCountEqual([row[-1] for row in rows(page)], [f"/{name}" for name in NAMES])

    def test_names_stay_text_in_sentences(self):
        run = capture(["app"])
        for name in NAMES:
            with self.subTest(name):
                folder = scratch()
                path = folder / f"{name} {name} x"
                path.parent.mkdir(parents=True)
                path.write_bytes(run.read_bytes())
                text = armtrace("stats", "--format=markdown", "--", f"{name} {name} x", cwd=folder)
                self.assertIn(f"{name} {name} x: ", "".join(self.parse(text.stdout).itertext()))

    def test_a_comparison_has_its_verdict_its_culprit_and_its_warnings(self):
        names = ["one", "two", "three", "@octocat"]
        page = self.parse(markdown("diff", capture(names), capture(names, 400), "--by=dso",
                                   "--work=same"))
        self.assertRegex(page.find("p/strong").text, "^Regressed")
        self.assertIn("/@octocat", rows(page)[0])
        self.assertIn("missing-binary", [code.text for code in page.iterfind("ul/li/code")])

    def test_it_is_short(self):
        names = [f"start{'é' * 200}end{number}" for number in range(25)]
        shown = [row[-1] for row in rows(self.parse(markdown("stats", capture(names), "--by=dso")))]
        self.assertEqual(shown[10:], ["(15 more)"])
        self.assertRegex(shown[0], r"^/starté{5,20}\.\.\.é{5,20}end\d+$")

    def test_other_commands_refuse_it(self):
        run = capture(["app"])
        for command in ("annotate", "info", "decode", "dump", f"diff --first-divergence {run}"):
            armtrace(*command.split(), run, "--format=markdown", status=2)


if __name__ == "__main__":
    main()
