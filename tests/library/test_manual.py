"""The manual's links lead somewhere, and so do the code's mentions of its pages."""

import re

from support import machine

ROOT = machine.ROOT
README = ROOT / "README.md"
PAGES = [README, ROOT / "CHANGELOG.md", *(ROOT / "docs").rglob("*.md")]
CODE = [
    path
    for folder in ("driver", "gdb_scripts", "nvrtc_kernels", "plugin", "tests")
    for path in (ROOT / folder).rglob("*")
    if path.suffix in (".c", ".h", ".cu", ".py")
]


def prose_of(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def anchors_of(page):
    """These are the names that GitHub gives to a page's headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose_of(page))
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def links_of(page):
    for link in re.findall(r"\]\(([^)\s]+)\)", prose_of(page)):
        name, _, anchor = link.partition("#")
        yield (page.parent / name).resolve() if name else page, anchor


def test_each_link_has_a_target():
    broken = [
        f"{page.name}: {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links_of(page)
        if not target.exists() or (anchor and anchor not in anchors_of(target))
    ]
    assert broken == []


def test_the_readme_lists_every_page():
    assert set(PAGES) - {target for target, _ in links_of(README)} == {README}


def test_the_code_names_only_pages_that_exist():
    named = {name for path in CODE for name in re.findall(r"docs/[\w/]+\.md", path.read_text())}
    assert named and [name for name in named if not (ROOT / name).exists()] == []
