"""Drives an .html page in headless Chromium, as a user would."""

import contextlib
import os
import re
import shutil

import numpy as np
import pytest

_CENTRES = """([width, height]) => Array.from({length: height}, (_, row) =>
    Array.from({length: width}, (_, column) =>
        viewer.viewport.corner({column, row}).map((at) => at + viewer.viewport.scale / 2)))"""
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
        self.page.on("request", lambda asked: asked.url == self._url or self.problems.append(asked))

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
