"""Drives headless Chromium through its DevTools pipe, with no socket and no other package."""

import base64
import fcntl
import json
import os
import select
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any, List, Tuple

from tests.harness import TIMEOUT_SECONDS, Json, clean_environment

CHROMIUM = shutil.which(os.environ.get("GPUI_TEST_CHROMIUM", "chromium"))
FLAGS = [
    "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
    "--disable-background-networking", "--disable-component-update", "--remote-debugging-pipe",
]
ALT, CONTROL, META, SHIFT = 1, 2, 4, 8  # an input event's modifiers
# Chromium's own handling of a key, such as Tab's, goes by its Windows code.
KEY_CODES = {"Tab": 9, "Enter": 13, "Escape": 27, "Home": 36, "ArrowLeft": 37, "ArrowUp": 38,
             "ArrowRight": 39, "ArrowDown": 40, "+": 187, "-": 189}
TWO_FRAMES = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"

Point = Tuple[float, float]


class Browser:
    """One tab. `errors` and `requests` are those since its page was opened."""

    def __init__(self, width: int = 1280, height: int = 900) -> None:
        self.profile = tempfile.TemporaryDirectory(prefix="gpui-test-")
        commands, self.commands = os.pipe()
        self.replies, replies = os.pipe()
        ends = [fcntl.fcntl(end, fcntl.F_DUPFD_CLOEXEC, 5) for end in (commands, replies)]
        # Chromium expects the pipes as descriptors 3 and 4, and as root refuses its sandbox.
        self.process = subprocess.Popen(
            ["bash", "-c", f'exec "$@" 3<&{ends[0]} 4>&{ends[1]}', "-", str(CHROMIUM), *FLAGS,
             f"--user-data-dir={self.profile.name}", *["--no-sandbox"] * (os.geteuid() == 0)],
            env=clean_environment(), pass_fds=ends, stderr=subprocess.DEVNULL)
        for end in (commands, replies, *ends):
            os.close(end)
        self.unread = b""
        self.calls = 0
        self.loaded = False
        self.errors: List[str] = []
        self.requests: List[str] = []
        self.session: Json = {}
        tab = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **tab)
        for domain in ("Page", "Runtime", "Network", "Log"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)
        self.resize(width, height)

    def close(self) -> None:
        os.close(self.commands)  # which ends it
        self.process.wait(TIMEOUT_SECONDS)
        os.close(self.replies)
        shutil.rmtree(self.profile.name, ignore_errors=True)  # its helpers may still write there
        self.profile.cleanup()

    def receive(self) -> Json:
        while b"\0" not in self.unread:
            ready = select.select([self.replies], [], [], TIMEOUT_SECONDS)[0]
            more = os.read(self.replies, 1 << 20) if ready else b""
            if not more:
                raise AssertionError("Chromium has ended, or does not answer")
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message: Json = json.loads(text)
        event, details = message.get("method"), message.get("params", {})
        self.loaded |= event == "Page.loadEventFired"
        if event in ("Runtime.exceptionThrown", "Log.entryAdded"):
            self.errors.append(json.dumps(details))
        elif event == "Network.requestWillBeSent":
            self.requests.append(details["request"]["url"])
        return message

    def call(self, method: str, **parameters: Any) -> Json:
        self.calls += 1
        request = {"id": self.calls, "method": method, "params": parameters, **self.session}
        os.write(self.commands, json.dumps(request).encode() + b"\0")
        while (message := self.receive()).get("id") != self.calls:
            pass
        if "error" in message:
            raise AssertionError(f"{method}: {message['error']}")
        return dict(message["result"])

    def evaluate(self, expression: str) -> Any:
        reply = self.call(
            "Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        if "exceptionDetails" in reply:
            raise AssertionError(f"{expression}: {reply['result'].get('description')}")
        return reply["result"].get("value")

    def resize(self, width: int, height: int) -> None:
        self.call("Emulation.setDeviceMetricsOverride",
                  width=width, height=height, deviceScaleFactor=1, mobile=False)

    def set_colour_scheme(self, scheme: str) -> None:
        self.call("Emulation.setEmulatedMedia",
                  features=[{"name": "prefers-color-scheme", "value": scheme}])

    def open(self, page: Path) -> None:
        self.evaluate("0")  # takes in what the last page still had to say
        self.loaded, self.errors, self.requests = False, [], []
        self.call("Page.navigate", url=page.as_uri())
        while not self.loaded:
            self.receive()
        self.evaluate(TWO_FRAMES)

    def texts(self, selector: str) -> List[str]:
        """Of the elements that are shown, with plain spaces."""
        found = self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})]"
                              ".filter(each => each.checkVisibility()).map(each => each.innerText)")
        return [" ".join(text.split()) for text in found]

    def box(self, selector: str) -> Json:
        """Where the element is, once it has been scrolled into view."""
        return dict(self.evaluate(
            f"{{const it = document.querySelector({json.dumps(selector)});"
            "it.scrollIntoView({block: 'nearest'}); it.getBoundingClientRect().toJSON()}"))

    def point(self, selector: str, across: float = 0.5, down: float = 0.5) -> Point:
        box = self.box(selector)
        return box["x"] + across * box["width"], box["y"] + down * box["height"]

    def mouse(self, action: str, at: Point, **more: Any) -> None:
        self.call("Input.dispatchMouseEvent", type=f"mouse{action}", x=at[0], y=at[1], **more)
        if action != "Pressed":
            self.evaluate(TWO_FRAMES)

    def drag(self, start: Point, end: Point) -> None:
        self.call("Input.dispatchMouseEvent", type="mouseMoved", x=start[0], y=start[1])
        self.mouse("Pressed", start, button="left", clickCount=1)
        if end != start:
            self.mouse("Moved", end, button="left")
        self.mouse("Released", end, button="left", clickCount=1)

    def click(self, selector: str) -> None:
        at = self.point(selector)
        self.drag(at, at)

    def double_click(self, selector: str) -> None:
        at = self.point(selector)
        self.drag(at, at)
        for action in ("Pressed", "Released"):
            self.mouse(action, at, button="left", clickCount=2)

    def press(self, *keys: str, modifiers: int = 0) -> None:
        for key in keys:
            types = not modifiers & ~SHIFT and (len(key) == 1 or key == "Enter")
            text = key.replace("Enter", "\r") * types
            for action in ("keyDown", "keyUp"):
                self.call("Input.dispatchKeyEvent", type=action, key=key, modifiers=modifiers,
                          text=text, windowsVirtualKeyCode=KEY_CODES.get(key) or ord(key.upper()))
        self.evaluate(TWO_FRAMES)

    def screenshot(self) -> bytes:
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])
