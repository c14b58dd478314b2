"""Drives an .html page in headless Chromium, as a user would."""

import base64
import contextlib
import os
import re
import shutil

import numpy as np
import pytest

_CENTRES = """([width, height]) => Array.from({length: height}, (_, row) =>
    Array.from({length: width}, (_, column) =>
        viewer.viewport.corner({column, row}).map((at) => at + viewer.viewport.scale / 2)))"""
_PANE_POINT = """([index, column, row]) => {
    const {viewport, canvas} = viewer.panes.used[index];
    const [x, y] = viewport.corner({column, row}).map((at) => at + viewport.scale / 2);
    const box = canvas.getBoundingClientRect();
    const colour = [...canvas.getContext("2d").getImageData(x, y, 1, 1).data].slice(0, 3);
    return {x: box.x + x, y: box.y + y, colour};
}"""
_PANE_BYTES = """(index) => new Promise((resolve) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(",")[1]);
    reader.readAsDataURL(new Blob([viewer.panes.used[index].content.part.bytes]));
})"""
_COLOURS = """(rows) => rows.map((row) => row.map(([x, y]) =>
    [...picture.getContext("2d").getImageData(x, y, 1, 1).data].slice(0, 3)))"""


@contextlib.contextmanager
def chromium():
    """Skips the test where there is no browser, except in CI."""
    if os.environ.get("CI") != "true":
        pytest.importorskip("playwright")
        if not shutil.which("chromium"):
            pytest.skip("needs Chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield browser
        browser.close()


class Tab:
    def __init__(self, browser):
        self.page = browser.new_page(viewport={"width": 1280, "height": 800})
        #: Script errors, and requests for anything but the page.
        self.problems = []
        self._url = None
        self.page.on("pageerror", self.problems.append)
        self.page.on("console", lambda line: line.type == "error" and self.problems.append(line))
        self.page.on("request", self._note_request)

    def _note_request(self, asked):
        if asked.url != self._url:
            self.problems.append(asked)

    def open(self, path):
        self._url = path.as_uri()
        self.page.goto(self._url)
        return self

    def text(self, selector):
        return self.page.inner_text(selector)

    def centres(self, width, height):
        return self.page.evaluate(_CENTRES, [width, height])

    def colours(self, width, height):
        """What is on the screen at each texel's centre."""
        return np.array(self.page.evaluate(_COLOURS, self.centres(width, height)))

    def on_screen(self, x, y):
        box = self.page.locator("#picture").bounding_box()
        return box["x"] + x, box["y"] + y

    def point(self, column, row):
        self.page.mouse.move(*self.on_screen(*self.centres(column + 1, row + 1)[row][column]))
        return self.readout()

    def readout(self):
        """The coordinates by axis, and each channel's value and bits as text."""
        place = {axis: int(at) for axis, at in re.findall(r"(\w+) (\d+)", self.text("#position"))}
        cells = self.page.locator("#values td").all_inner_texts()
        return place, cells[::2], cells[1::2]

    def picture(self):
        return self.page.evaluate("picture.toDataURL()")


class TraceTab(Tab):
    """A trace's page. Each action waits until the pictures have loaded."""

    def __init__(self, browser):
        super().__init__(browser)
        #: The files that it has loaded from page/.
        self.loaded = []

    def _note_request(self, asked):
        if asked.url.startswith(self._url.replace("index.html", "page/")):
            self.loaded.append(asked.url.rpartition("/")[2])
        elif not asked.url.startswith(self._url):
            self.problems.append(asked)

    def open(self, path, address=""):
        self._url = path.as_uri()
        self.page.goto(self._url + address)
        return self.settled()

    def settled(self):
        self.page.wait_for_selector("body[data-state]:not([data-state=loading])")
        self.page.wait_for_selector("#history:not([aria-busy])", state="attached")
        return self

    def click(self, selector):
        self.page.click(selector)
        return self.settled()

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
        return self.settled()

    def enter(self, **fields):
        """Fills in the form that reads a buffer again."""
        for name, value in fields.items():
            if name == "type":
                self.page.select_option("#read-type", value)
            else:
                self.page.fill(f"#read-{name}", str(value))
                self.page.keyboard.press("Tab")
            self.settled()
        return self

    def texts(self, selector):
        found = self.page.locator(selector).locator("visible=true").all_inner_texts()
        return [" ".join(each.split()) for each in found]

    @property
    def launch(self):
        return int(self.text("#launch-index"))

    def at(self, pane, column, row):
        """Where a texel is on the screen, and its colour there."""
        return self.page.evaluate(_PANE_POINT, [pane, column, row])

    def hover(self, pane, column, row):
        """The values that each pane gives for the texel."""
        place = self.at(pane, column, row)
        self.page.mouse.move(place["x"], place["y"])
        return [[float(value) for value in each.split()] for each in self.texts(".readout")]

    def pin(self, pane, column, row):
        """The texel's history."""
        place = self.at(pane, column, row)
        self.page.mouse.click(place["x"], place["y"])
        return self.settled().texts("#history li")

    def bytes(self, pane):
        return base64.b64decode(self.page.evaluate(_PANE_BYTES, pane))
