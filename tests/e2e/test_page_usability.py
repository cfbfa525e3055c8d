"""The page under real key presses and mouse events, at real widths, in light and dark."""

import json
from pathlib import Path
from typing import List, Sequence

from tests.browser import ALT, CONTROL, META, SHIFT, TWO_FRAMES
from tests.e2e.page import RECORDINGS, BrowserTest, both_runs, spans_of
from tests.e2e.support import one

RANKS = RECORDINGS / "staged/mpi-late-for-a-neighbour/late.gpui"
TEXT_COLOURS = Path(__file__).with_name("page_text_colours.js").read_text("utf-8")
LEAST_CONTRAST = 4.5  # WCAG 2, level AA
CONTROLS = """[...document.querySelectorAll("button, a, summary, [tabindex]")]
    .filter(each => each.checkVisibility())"""
# What reaches past its section or the window, hides a part of itself, or is a tall, thin button.
MISFITS = """[...document.querySelectorAll("header *, section, section :is(td, button, canvas, b)")]
    .filter(each => each.checkVisibility()).filter(each => {
        const box = each.getBoundingClientRect();
        const frame = each.parentElement.closest(".scrolls, section, body");
        const isThin = each.matches("button:not(.link)") && box.height > 32;
        return isThin || box.left < 0 || box.right > frame.getBoundingClientRect().right
            || frame.scrollWidth > frame.clientWidth;
    }).map(each => each.outerHTML.slice(0, 80))"""


def luminance(layers: Sequence[Sequence[float]]) -> float:
    """Of colours that lie on each other, the top one first."""
    total = 0.0
    for channel, weight in enumerate((0.2126, 0.7152, 0.0722)):
        level = 1.0
        for colour in reversed(layers):
            level += (colour[channel] - level) * colour[3]
        total += weight * (level / 12.92 if level <= 0.04045 else ((level + 0.055) / 1.055) ** 2.4)
    return total


def contrast(text: Sequence[float], under: Sequence[Sequence[float]]) -> float:
    dark, light = sorted((luminance([text, *under]), luminance(under)))
    return (light + 0.05) / (dark + 0.05)


class UsabilityTest(BrowserTest):
    def focused(self) -> str:
        return str(self.browser.evaluate("document.activeElement.id"))

    def chart_view(self) -> List[float]:
        return list(self.browser.evaluate("charts.flatMap(({scales: {x}}) => [x.min, x.max])"))

    def test_tab_visits_every_control_and_each_shows_the_focus(self) -> None:
        self.show("report", RANKS)
        self.browser.evaluate(f"""window.visits = []; addEventListener("focusin", ({{target}}) =>
            visits.push([{CONTROLS}.indexOf(target), getComputedStyle(target).outlineStyle]))""")
        count = self.browser.evaluate(f"{CONTROLS}.length")
        self.browser.press(*["Tab"] * count)
        self.assertEqual(self.browser.evaluate("visits"), [[i, "solid"] for i in range(count)])

        self.browser.click("#jobs .chosen button")
        self.browser.press("Tab", "Enter")
        self.assertRegex(self.text("h1"), r"^[^(]*\(rank 0, ")
        self.browser.press("Tab", modifiers=SHIFT)  # from where the focus was
        self.browser.press(" ")
        self.assertRegex(self.text("h1"), r"^[^(]*\(2 ranks\)")
        self.browser.evaluate("document.querySelector('#losses button').focus()")
        self.browser.press("Enter")
        self.assertIn("Worst", self.text("#inspector"))
        self.assertEqual(self.focused(), "tracks")

    def test_keys_select_events_and_leave_shortcuts_to_the_browser(self) -> None:
        data = self.show("compare", *both_runs("gpu-1ms"))
        self.browser.click("#findings .jump")
        pid = int(self.text("h1").split("(pid ")[1].split(")")[0])
        starts = [f"from {start / 1e9:.6f} s"
                  for start, _ in spans_of(one(data["processes"], pid=pid), "stream")]

        def selected() -> int:
            told = self.browser.texts("#inspector p")[0]
            return next(i for i, start in enumerate(starts) if start in told)

        self.browser.press("ArrowDown")
        first, view = selected(), self.view()
        self.browser.press(*["ArrowLeft"] * 12, "ArrowRight")
        self.assertEqual(selected(), first - 11)
        self.assertLess(self.view()[0], view[0])  # it followed the event
        self.browser.press("ArrowDown")
        self.assertRegex(self.text("#inspector"), "^cuda")
        rows = self.browser.evaluate("timeline.rows.length")
        self.browser.press("ArrowUp", "ArrowUp", "Enter")
        self.assertLess(self.browser.evaluate("timeline.rows.length"), rows)

        self.browser.press("ArrowDown", "Escape")
        self.assertEqual(self.text("#inspector"), "")
        self.assertEqual(
            self.browser.evaluate("[timeline.mark, timeline.row, timeline.chosen]"),
            [None, None, []])

        start, end = self.view()
        self.browser.evaluate("window.taken = []; addEventListener('keydown', press =>"
                              " press.defaultPrevented && taken.push(press.key))")
        for modifier in (CONTROL, META, ALT):
            self.browser.press("a", "-", "w", "ArrowDown", modifiers=modifier)
        self.assertEqual((self.view(), self.text("#inspector")), ((start, end), ""))
        self.browser.press("+")
        self.assertAlmostEqual((self.view()[1] - self.view()[0]) / (end - start), 0.5)
        self.browser.press("ArrowRight", modifiers=SHIFT)
        self.assertAlmostEqual((self.view()[0] - start) / (end - start), 0.35)
        self.assertEqual(self.browser.evaluate("taken"), ["+", "ArrowRight"])

    def test_text_can_be_selected_and_a_command_copied_with_no_jump(self) -> None:
        self.show("report", RANKS)
        view = self.view()
        for text in ("#findings code", "#findings p", "#losses bdi"):
            self.browser.double_click(text)
            self.assertFalse(self.browser.evaluate("getSelection().isCollapsed"))
            self.assertEqual((self.view(), self.text("#inspector")), (view, ""))
        self.browser.click("#findings .copy")
        self.assertEqual(self.browser.texts("#findings .copy")[0], "Copied")
        self.browser.evaluate("document.body.appendChild(document.createElement('input')).focus()")
        self.browser.press("v", modifiers=CONTROL)
        self.assertEqual(self.browser.evaluate("document.activeElement.value"),
                         self.browser.texts("#findings code")[0])
        self.browser.drag(*(self.browser.point("#findings code", at) for at in (0.1, 0.9)))
        self.assertFalse(self.browser.evaluate("getSelection().isCollapsed"))
        self.browser.click("#findings .jump")
        self.assertIn("Worst cpu-wait", self.text("#inspector"))

    def test_every_way_back_resets_the_charts_and_the_timeline(self) -> None:
        self.show("report", RANKS)
        charts = self.chart_view()
        whole = tuple(self.browser.evaluate("[timeline.whole.from, timeline.whole.to]"))
        for way in ("double click", "#zoom-all", "#charts-all", "Home"):
            with self.subTest(way):
                self.browser.drag(*(self.browser.point(".u-over", at) for at in (0.4, 0.6)))
                self.assertGreater(self.chart_view()[-2], charts[-2])
                self.assertNotEqual(self.view(), whole)
                if way == "double click":
                    self.browser.double_click(".u-over")
                elif way == "Home":
                    self.browser.evaluate("document.getElementById('tracks').focus()")
                    self.browser.press(way)
                else:
                    self.browser.click(way)
                self.assertEqual((self.chart_view(), self.view()), (charts, whole))

    def test_it_fits_and_is_legible_at_each_width_in_light_and_dark(self) -> None:
        self.addCleanup(self.browser.resize, 1280, 900)
        self.addCleanup(self.browser.set_colour_scheme, "light")
        self.show("report", RECORDINGS / "staged/ddp-late/late.gpui")
        self.browser.drag(*(self.browser.point(".u-over", at) for at in (0.4, 0.6)))
        zoomed = self.chart_view()
        for width, height in ((390, 844), (768, 1024), (1280, 900)):
            self.browser.resize(width, height)
            self.browser.evaluate(TWO_FRAMES)
            self.browser.click("#findings .jump")
            with self.subTest(width=width):
                self.assertEqual(self.browser.evaluate(MISFITS), [])
                self.assertEqual(self.chart_view(), zoomed)
                rows = self.browser.evaluate("byId('tracks').getBoundingClientRect().toJSON()")
                self.assertTrue(0 < rows["top"] < rows["bottom"] < height, rows)
                self.assertGreater(rows["width"] - self.browser.evaluate("gutterWidth()"), 310)
            for scheme in ("light", "dark"):
                self.browser.set_colour_scheme(scheme)
                with self.subTest(width=width, scheme=scheme):
                    texts = self.browser.evaluate(TEXT_COLOURS)
                    self.assertTrue(any(text.startswith("canvas: cuda") for text, _, _ in texts))
                    self.assertEqual([text for text, colour, under in texts
                                      if contrast(colour, under) < LEAST_CONTRAST], [])

        # No one recording has every bucket and category.
        fills = self.browser.evaluate(
            "[...Object.values(BUCKET_COLOURS), ...CATEGORIES.map(({colour}) => colour)]")
        for fill in set(fills) - {"transparent"}:
            ink = {"#000": 0, "#fff": 1}[self.browser.evaluate(f"textColourOn({json.dumps(fill)})")]
            colour = [level / 255 for level in bytes.fromhex(fill[1:])]
            self.assertGreaterEqual(contrast([ink] * 3 + [1], [colour + [1]]), LEAST_CONTRAST, fill)
