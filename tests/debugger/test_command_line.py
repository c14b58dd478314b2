"""Help, completion, settings and the manners that all commands share."""

import os
import re

from support import machine
from support.scene import Texture
from texdump.language.commands import COMMANDS

MANUAL = machine.ROOT / "docs" / "commands.md"
PREFACE = """\
# Commands

This is what `help` prints in the debugger, and `texdump --help` in the shell. What several commands
share stands under the first of them. See also [Syntax and file names](reference.md).

<!-- Made from `help`: TEXDUMP_UPDATE_DOCS=1 pytest tests/debugger/test_command_line.py -->
"""


def manual_of(helps):
    """Gives each paragraph once. Of a group of options that comes again, only the title stays."""
    first_under, manual = {}, PREFACE
    for heading, text in helps.items():
        kept = []
        for paragraph in text.strip().split("\n\n"):
            title = paragraph.splitlines()[0]
            if first_under.setdefault(paragraph, heading) == heading:
                kept.append(paragraph)
            elif title.endswith(":"):
                kept.append(f"{title} as for {first_under[paragraph]}.")
        body = "\n\n".join(kept)
        manual += f"\n## {heading}\n\n```\n{body}\n```\n"
    return manual


def test_the_manual_is_the_help(debugger, run_program):
    debugger.launch()
    settings = re.findall(r"^(set texdump \S+) --", debugger.run("help set texdump"), re.MULTILINE)
    assert len(settings) == 6
    topics = {name: name for name in COMMANDS}
    topics.update({f"${name}": f"function {name}" for name in ("texel", "texstat")})
    topics.update({name: name for name in settings})
    helps = {heading: debugger.run(f"help {topic}") for heading, topic in topics.items()}
    helps["The shell program"] = run_program(machine.BUILD / "texdump", "--help").stdout
    manual = manual_of(helps)
    if os.environ.get("TEXDUMP_UPDATE_DOCS"):
        MANUAL.write_text(manual)
    assert MANUAL.read_text() == manual
    # Neither loading nor help may cost a user who never looks at a texture.
    assert not debugger.eval("{'ctypes', 'texdump.native'} & set(__import__('sys').modules) or 0")


def test_completion(debugger, tmp_path):
    (tmp_path / "pictures").mkdir()
    (tmp_path / "pictures/first one.png").touch()
    debugger.scene([])
    for typed, endings in {
        "texdump surfac": ["es"],
        "texdump count + surfac": ["es"],
        "texdump t pict": ["ures/", r"ures/first\ one.png"],
        "texdump --all pictures/f": [r"irst\ one.png"],
        "texdump t a.png --l": ["ayer", "ayout", "evel", "ive", "og"],
        "texdump t a.png --level 1 --l": ["ayer", "ayout", "ive", "og"],
        "texdump t a.png --level a": ["ll"],
        "texdump t a.png --as float16x": ["2", "3", "4"],
        "texdump t a.png --colormap=vir": ["idis"],
        "texdump t a.png --kind s": ["urface"],
        "texdump t a.png --region 0, 0, mipmap": ["s"],
        "texdump t a.png --flip x": [],
        "texdiff t --with-": ["file", "layout"],
        "texdiff t --with upload": ["s"],
        "texdiff t --with-file pictures/f": [r"irst\ one.png"],
        "texwatch t a.png --break scene_ver": ["ify"],
        "set texdump read d": ["ebugger"],
    }.items():
        found = debugger.run(f"complete {typed}").splitlines()
        assert set(found) >= {typed + ending for ending in endings}, typed
        assert len(found) == len(endings) or "--" not in typed.split()[-1], typed
    debugger.finish()


def test_settings_and_manners(debugger, tmp_path):
    debugger.scene([Texture()])
    debugger.python("""
        from texdump.debugger import expressions, session, settings
        from texdump.language import commands, line, request

        def route(text):
            parsed = line.parse(commands.COMMANDS["texinfo"], text)
            found = session.options_for(request.of(parsed, expressions.READ).route)
            device = found.device if found.has_device else None
            return device, found.context if found.has_context else None, found.timeout
    """)
    assert debugger.eval("route('')") == [None, None, 10]
    assert debugger.eval("[settings.agent_path(), settings.read_route()]") == ["", "auto"]

    context = debugger.value("context")
    debugger.run("""
        set texdump timeout count * 2.5
        set texdump context context
        set texdump agent-path /opt/my agent.so
        set texdump read copy
    """)
    debugger.run(f"source {debugger.loader}")
    assert debugger.eval("route('')") == [None, context, 2.5]
    assert debugger.eval("route('--device 0 --timeout 1')") == [0, None, 1]
    assert debugger.eval("[settings.agent_path(), settings.read_route()]") == [
        "/opt/my agent.so",
        "copy",
    ]
    assert "more than 0" in debugger.fails("set texdump timeout -1")
    assert "missing" in debugger.fails("set texdump device missing")
    assert "set var" in debugger.fails("set tex = 1")
    shown = [line.rpartition(": ")[2] for line in debugger.run("show texdump").splitlines()]
    assert shown == ["auto.", f"{context:#x}.", "2.5.", "/opt/my agent.so.", "copy.", "off."]

    debugger.run("set texdump context auto\nset texdump agent-path\nset texdump device 99")
    assert "99" in debugger.fails("texinfo textures[0]")
    assert "99" in debugger.fails('print $texstat(textures[0], "max")')
    debugger.run("texinfo textures[0] --device 0\nset texdump device auto")

    debugger.type("texdump textures[0] {hit}.raw")
    assert debugger.type("") == ""
    assert [path.name for path in tmp_path.glob("*.raw")] == ["0.raw"]

    debugger.python("from texdump.debugger.commands import texinfo")
    for raised, line in {
        "KeyboardInterrupt": "Quit\n",
        "gdb.MemoryError('two\\nlines')": "two lines\n",
    }.items():
        debugger.python(f"def fail(arguments): raise {raised}\ntexinfo.run = fail")
        assert debugger.type("texinfo") == line
    debugger.finish()
