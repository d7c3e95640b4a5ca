"""Inputs for the tests of `annotate` and of the HTML pages."""

import functools
import json
import re

from common import CROSS, START, compile_script, cross_compile, execute, scratch

TEXT = 0x401000
HOSTILE_SYMBOL = "<script>"
FORMULA_SYMBOL = "=1+1\x1b[2J"
HOSTILE_FILE = "@<img src=x onerror=alert(1)>.c"
HOSTILE_LINE = "-1; } /* </script><script>alert(1)</script> <!-- {{data}} \x1b]0;title\x07 \x9b */"


def link(*arguments):
    return cross_compile("-static", f"-Wl,-Ttext={TEXT:#x}", *arguments)


def capture(binary, records, start=START):
    """Each record is the keys of an `spe` line."""
    lines = "".join(f"spe context=7 ts={1000 * number}+1 {record}\n"
                    for number, record in enumerate(records, 1))
    return compile_script(f'{start}comm pid=7 name=app exec\n'
                          f'mmap pid=7 start=0x400000 size=0x10000 path="{binary}"\n'
                          f"{lines}trace cpu=0 time=1000000\n")


def page_data(html):
    """As the page's script reads it: long texts are in their places, and rows have names."""
    data = re.search(r'id="data">(.*?)</script>', html, re.DOTALL)[1]
    texts = json.loads(data)["texts"]
    page = json.loads(data, object_hook=lambda item: texts[item["$"]] if "$" in item else item)
    for section in page["sections"]:
        section["rows"] = [{name: value for name, value in zip(section["fields"], row)
                            if value is not None} for row in section["rows"]]
    return page


@functools.lru_cache(maxsize=None)
def hostile():
    """A capture whose symbols, paths and source would all like to be run."""
    source = scratch() / HOSTILE_FILE
    source.parent.mkdir()
    source.write_text(f"int _start(void) {{ return\n{HOSTILE_LINE}\n"
                      f"int other(void) {{ return\n{HOSTILE_LINE}\n", encoding="utf-8")
    plain = link("-fno-toplevel-reorder", source)
    binary = plain.with_name("<b>\x1b[31mapp")
    execute([CROSS + "objcopy", "--redefine-sym", f"_start={HOSTILE_SYMBOL}",
             "--redefine-sym", f"other={FORMULA_SYMBOL}", plain, binary])
    return capture(binary, [
        f"op=branch bits=indirect pc={TEXT + 4} target={TEXT + 8} events=retired,mispred repeat=3",
        f"op=branch bits=indirect pc={TEXT + 12} target={TEXT} events=retired,mispred"])
