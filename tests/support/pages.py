"""Reads what an .html page holds, with no browser."""

import base64
import json
import re


def embedded(path):
    """The texels of each part, in the order in which they were added."""
    found = re.findall(r'<script type="text/plain" id="\w+">(.*?)</script>', path.read_text())
    return [base64.b64decode(each) for each in found]


def dumps(path):
    """Each dump's record, with the bytes of its first part under "bytes"."""
    text = path.read_text()
    texels = dict(zip(re.findall(r'<script type="text/plain" id="(\w+)">', text), embedded(path)))
    records = map(json.loads, re.findall(r'class="dump">(.*)\n', text))
    return [{**each, "bytes": texels[each["parts"][0]["texels"]]} for each in records]
