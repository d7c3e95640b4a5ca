"""Finds every `perf record` line that armtrace or its manual shows."""

import re
from pathlib import Path

from common import ARMTRACE

ROOT = Path(__file__).resolve().parents[2]
# A line is quoted in a sentence, or starts a line of an example. It ends at a comment or a pipe.
LINE = re.compile(r"(?:^|`|^\$ )((?:sudo )?perf record -[^`#|\n]*)", re.MULTILINE)


def record_lines():
    """Those of `info --host` are put together as it runs, so they are not among these."""
    # The binary has each message whole, where the source splits it over lines.
    texts = [ARMTRACE.read_bytes().decode("latin-1").replace("\0", "\n")]
    texts += [page.read_text() for page in (ROOT / "README.md", *ROOT.glob("docs/*.md"))]
    return sorted({line.strip() for text in texts for line in LINE.findall(text)})
