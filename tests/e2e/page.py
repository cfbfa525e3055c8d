"""What the tests of the page share: making one, reading its data, and opening it in Chromium."""

import json
import re
import unittest
from pathlib import Path
from typing import List, Tuple

from tests import harness
from tests.browser import CHROMIUM, Browser
from tests.e2e.support import TraceTest
from tests.harness import Argument, Json, prefers_quiet

RECORDINGS = harness.ROOT / "tests/recordings"
# All the text of the page but the names from the trace.
OWN_WORDS = """{const copy = document.querySelector("main").cloneNode(true);
    copy.querySelectorAll("bdi").forEach(name => name.remove()); copy.textContent}"""


def both_runs(name: str) -> List[Path]:
    return [RECORDINGS / name / "alone.gpui", RECORDINGS / name / "shared.gpui"]


def data_of(page: Path) -> Json:
    (text,) = re.findall(r'<script id="data"[^>]*>(.*?)</script>', page.read_text("utf-8"), re.S)
    return dict(json.loads(text))


def spans_of(process: Json, kind: str) -> List[Tuple[int, int]]:
    """The start and the end of each event that the page keeps on tracks of this kind."""
    spans = []
    for track in process["tracks"]:
        start = process["span"][0]
        for gap, length in zip(track["events"][::4], track["events"][1::4]):
            start += gap
            spans += [(start, start + length)] * (track["kind"] == kind)
    return sorted(spans)


class PageTest(TraceTest):
    def make(self, command: str, *arguments: Argument) -> Path:
        page = self.scratch / "page.html"
        done = harness.tool(command, "--html", page, *arguments)
        self.assertEqual(done.returncode, 0, done.stderr)
        return page


@unittest.skipUnless(CHROMIUM, "no chromium: install it, or set GPUI_TEST_CHROMIUM")
@unittest.skipIf(harness.ASAN_RUNTIME, "the page's script is the same under a sanitizer")
@prefers_quiet
class BrowserTest(PageTest):
    browser: Browser

    @classmethod
    def setUpClass(cls) -> None:
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)

    def show(self, command: str, *arguments: Argument) -> Json:
        self.page = self.make(command, *arguments)
        self.browser.open(self.page)
        self.assert_clean()
        return data_of(self.page)

    def assert_clean(self) -> None:
        """It has raised no error, asked for nothing but itself, and shows no missing value."""
        missing = r".{0,40}(?:NaN|undefined|null|Infinity|false|\[object)"
        self.assertEqual(re.findall(missing, self.browser.evaluate(OWN_WORDS)), [])
        self.assertEqual((self.browser.errors, self.browser.requests), ([], [self.page.as_uri()]))

    def tearDown(self) -> None:
        self.assert_clean()

    def text(self, selector: str) -> str:
        return " ".join(self.browser.texts(selector))

    def view(self) -> Tuple[float, float]:
        shown = self.browser.evaluate("({...document.getElementById('timeline').dataset})")
        return float(shown["from"]), float(shown["to"])
