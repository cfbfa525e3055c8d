"""Very long and wide names fit 100 columns."""

from tests.e2e.support import PROGRAMS, TraceTest

WIDE = "\u7573\u307f\u8fbc\u307f"
NAMES = [
    WIDE * 60,
    f"x{WIDE * 60}",
    "\U0001f600" * 200,
    "e\u0301" * 300,
    "k" * 900,
    "\x1b\t" * 100,
    f"`{'word ' * 60}`",
    f"void space::outer<{'space::inner<int, ' * 40}{WIDE}{'> ' * 40}>(int)",
]


class WideText(TraceTest):
    def test_report_and_compare(self) -> None:
        program = self.scratch / (WIDE * 15)
        program.symlink_to(PROGRAMS / "named")
        runs = [self.traced(program, *NAMES, GPUI_LABEL=WIDE * 20).folder for _ in range(2)]
        for step in NAMES:
            self.assertIn(WIDE * 3, self.text_of("report", "--details", "--step", step, runs[0]))
            self.assertIn(WIDE * 3,
                          self.text_of("compare", "--details", "--step", f"no {step}", *runs))
