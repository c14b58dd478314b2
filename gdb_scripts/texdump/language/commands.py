"""Lists the commands and convenience functions: what each takes, and what its help says.

Parsing, help and completion all come from these rows. The code that runs each command is in
debugger/commands/.
"""

from __future__ import annotations

from typing import NamedTuple

from .options import (
    ALL,
    ARGS,
    BUFFERS,
    BYTES,
    DIFF,
    FETCH,
    JSON,
    KIND,
    PART,
    PICTURE,
    ROUTE,
    SAMPLER,
    TEXEL,
    TYPE,
    WATCH,
    Group,
    Option,
)


class Command(NamedTuple):
    name: str
    #: What follows the name in the usage line.
    form: str
    summary: str
    paragraphs: tuple[str, ...]
    groups: tuple[Group, ...]
    examples: tuple[str, ...]
    takes_file: bool = False
    needs_texture: bool = True
    #: If a TEXTURE, --all or --args is given, exactly one of these options must be given too.
    needs_one_of: tuple[str, ...] = ()
    #: The option that an expression after TEXTURE stands for, unless it or one of those is given.
    second_operand: str = ""
    #: The convenience variable that it sets. Any failure, even in parsing, leaves it void.
    result_variable: str = ""

    @property
    def usage(self) -> str:
        """A form of several lines says for itself which of them take options."""
        return f"{self.name} {self.form}" + ("" if "\n" in self.form else " [OPTIONS]")

    @property
    def options(self) -> tuple[Option, ...]:
        return tuple(option for group in self.groups for option in group.options)


def _own(*options: Option) -> Group:
    return Group("Options", options)


_TEXTURE = (
    "TEXTURE is an expression: a texture or surface handle, a CUDA array, a texture reference, "
    "a buffer (a pointer with --size, an array, a vector, a GpuMat: see textype), or a container "
    "or struct of these. Numbers are expressions too. None of them runs the program."
)
_FILE = (
    "FILE's extension picks the type: .png .bmp .tga .jpg (a picture), .npy .tif (exact "
    "values), .exr .hdr (floating point), .dds .raw (the stored bytes) or .html (a page to "
    "explore). "
    "It may hold {name} {handle} {i} {level} {hit} {kernel} {pid} and {rank}, with formats like "
    "{hit:04}. After --all, --args or a TEXTURE of one word, it may be left out, and is then "
    "{name}.png."
)

_ROWS = (
    Command(
        "texdump",
        "(TEXTURE | --all | --args) FILE",
        "Write a CUDA texture to a picture or a data file.",
        (_TEXTURE, _FILE),
        (_own(ALL, ARGS), PART, BYTES, PICTURE, ROUTE),
        (
            "texdump tex out.png",
            "texdump volume slice.png --slice z=depth / 2 --range -1,1",
            "texdump scene.maps maps/{name}.npy",
            "texdump devicePointer out.png --size width,height",
            "texdump particles speed.npy --field velocity --size count",
            "texdump --all textures.html",
        ),
        takes_file=True,
    ),
    Command(
        "texinfo",
        "[TEXTURE]",
        "List the live CUDA textures, or describe one in full.",
        (
            "The description has the resource, the sampler, the fetch that fits, statistics, "
            "a histogram, and findings: likely mistakes, with what would settle them.",
            _TEXTURE,
            "For a cudaResourceDesc or a CUDA_RESOURCE_DESC, it also says why CUDA would refuse to "
            "make a texture of it.",
        ),
        (_own(JSON, ALL, ARGS, BUFFERS, SAMPLER), PART, BYTES, ROUTE),
        (
            "texinfo",
            "texinfo --args",
            "texinfo tex",
            "texinfo tex --level 2 --json",
            "texinfo resDesc --sampler texDesc",
        ),
        needs_texture=False,
    ),
    Command(
        "texprint",
        "TEXTURE",
        "Print a CUDA texture's values as a grid.",
        ("A large texture is cut to a corner; --region picks another.", _TEXTURE),
        (_own(TEXEL), PART, BYTES, ROUTE),
        (
            "texprint tex",
            "texprint tex --at 3,4",
            "texprint tex --region x - 2, y - 2, 5, 5",
            "texprint tex --as float32 --size 6,2",
        ),
        second_operand="at",
    ),
    Command(
        "texfetch",
        "[TEXTURE --at U[,V[,W]]]",
        "Show what a kernel's fetch from a CUDA texture returns, and why.",
        (
            "The value is the hardware's own. With it come the texels and weights behind it, what "
            "was clamped or wrapped, and what a likely other intent would have given.",
            "With no TEXTURE, it is the fetch or surface access at which the thread in focus "
            "stands, and the kernel's call is checked against the texture. Only --next moves the "
            "program: other threads run too, and breakpoints in kernels do not stop it.",
            _TEXTURE,
        ),
        (_own(*FETCH, KIND, JSON), ROUTE),
        (
            "texfetch tex --at u + 0.5f, v",
            "texfetch sky --at direction --lod 1.5 --json",
            "texfetch --next --warp",
        ),
        needs_texture=False,
        needs_one_of=("at",),
        second_operand="at",
    ),
    Command(
        "texdiff",
        "TEXTURE (REFERENCE | --with EXPR | --with-file PATH)",
        "Compare a CUDA texture with what it should hold.",
        (
            "REFERENCE is an expression or a file, as for --with and --with-file. "
            "Sets $texdiff to the number of texels that differ; a difference is not an error. "
            "NaN equals NaN. A bare pointer is read as tightly packed, at the texture's size "
            "and format.",
            _TEXTURE,
        ),
        (_own(*DIFF, JSON), PART, BYTES, ROUTE),
        (
            "texdiff tex hostPixels",
            "texdiff tex --with-file expected.npy --tolerance 1e-6 --out difference.png",
        ),
        needs_one_of=("with", "with-file"),
        second_operand="with",
        result_variable="texdiff",
    ),
    Command(
        "texshow",
        "TEXTURE",
        "Show a CUDA texture in the terminal.",
        ("The picture is fitted to the window.", _TEXTURE),
        (PART, BYTES, PICTURE, ROUTE),
        ("texshow tex", "texshow volume --slice 40 --colormap viridis"),
    ),
    Command(
        "texwatch",
        "(TEXTURE | --all | --args) FILE (--break LOCATION | --kernel NAME)",
        "Dump a CUDA texture at each hit of a location or launch of a kernel, and go on.",
        (
            "The watch is a breakpoint: disable, delete, condition and ignore work on its number. "
            "In a kernel it dumps once a launch. TEXTURE and the numbers are evaluated at each "
            "hit. Pictures keep the first stretched range, and an .html page collects every hit.",
            "--kernel needs no debug information, and costs one stop a launch. It waits for the "
            "earlier work in the launch's stream. Its condition is given with --if.",
            _TEXTURE,
            _FILE,
        ),
        (_own(*WATCH, ALL, ARGS), PART, BYTES, PICTURE, ROUTE),
        (
            "texwatch state frames/state.png --break step",
            "texwatch state run.html --break solver.cu:80 --if i % 10 == 0 --limit 20",
            "texwatch --args blur.html --kernel blur* --after",
        ),
        takes_file=True,
        needs_one_of=("break", "kernel"),
    ),
    Command(
        "texhistory",
        "[TEXTURE]",
        "Show what has happened to a CUDA texture and its memory, or list the calls that failed.",
        (
            "It needs a recording: see `help set texdump record`. A handle that has been "
            "destroyed has a history too.",
        ),
        (
            _own(
                JSON, KIND, *(each for each in ROUTE.options if each.name in ("device", "context"))
            ),
        ),
        ("texhistory tex", "texhistory devicePointer --json", "texhistory"),
        needs_texture=False,
    ),
    Command(
        "textype",
        "[TYPE]",
        "Teach texdump a struct that holds an image, or list the types that it knows.",
        (
            "Each M is an expression over the struct's members, in which $bytes is the size of a "
            "texel. TYPE without <...> stands for every instance of a template. Nothing is looked "
            "up until the type is met, so this can stand in an init file.",
        ),
        (_own(*TYPE),),
        (
            "textype Image --pointer pixels --size width,height --pitch stride",
            "textype Frame --pointer luma --size info->w,info->h --pitch pitch --as nv12",
            "textype",
        ),
        needs_texture=False,
    ),
)

COMMANDS = {command.name: command for command in _ROWS}

#: The convenience functions' help, by name.
FUNCTIONS = {
    "texel": """\
Return one texel of a CUDA texture.
Usage: $texel(TEXTURE, X [, Y [, Z]] [, "OPTIONS"])

The result is a number, or a vector of them for several channels. OPTIONS are
--channel N, --level N, --layer N, --face N, and texdump's options for reading
the bytes otherwise and for reaching the texels. gdb evaluates the arguments
itself, and may call the program to do so; TEXTURE given as a string never does.

Examples:
  print $texel(tex, 3, 4)
  break step if $texel("maps[2]", x, y, "--channel a") == 0""",
    "texstat": """\
Return a statistic of a CUDA texture.
Usage: $texstat(TEXTURE, "min|max|mean|nan|inf|zero" [, "OPTIONS"])

min, max and mean are over the finite values; nan, inf and zero are counts. They
cover all channels unless --channel N names one. OPTIONS are that and texdump's
options, less those of the picture.

Examples:
  break step if $texstat(tex, "nan") > 0
  printf "%g\\n", $texstat(tex, "max", "--channel 0 --layer 1")""",
}
