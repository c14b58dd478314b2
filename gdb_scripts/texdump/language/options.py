"""Lists every option of every command. Parsing, help and completion all come from these rows."""

from __future__ import annotations

from typing import NamedTuple

KINDS = ("texture", "surface", "array", "mipmapped", "texref", "pointer")
#: The values of --yuv, in the order of `enum td_matrix` from TD_MATRIX_BT601 on.
MATRICES = tuple(f"bt{n}{full}" for n in (601, 709, 2020) for full in ("", "-full"))
#: A cubemap's faces, in CUDA's order.
FACES = ("+x", "-x", "+y", "-y", "+z", "-z")


class Option(NamedTuple):
    name: str
    #: How help shows the value; empty for a flag.
    form: str
    help: str
    #: What Tab offers: some of these keywords, or else the kind of thing that `completes` names.
    keywords: tuple[str, ...] = ()
    completes: str = "expression"

    @property
    def usage(self) -> str:
        return f"--{self.name} {self.form}".strip()


class Group(NamedTuple):
    """Options that help lists under one title."""

    title: str
    options: tuple[Option, ...]


LAYER = Option("layer", "N", "One layer of a layered texture.")

PART = Group(
    "Which part (by default, all of level 0)",
    (
        Option("level", "N|all", "One mip level, or every level.", ("all",)),
        LAYER,
        Option("face", "N", "One face of a cubemap: 0 to 5, or +x -x +y -y +z -z."),
        Option(
            "slice", "[x=|y=|z=]N", "One slice across an axis, z by default.", ("x=", "y=", "z=")
        ),
        Option("region", "X,Y,W,H", "A box of texels; X,Y,Z,W,H,D in a volume."),
    ),
)

KIND = Option(
    "kind",
    "KIND",
    "What TEXTURE is, where its type does not say: " + ", ".join(KINDS) + ".",
    KINDS,
    "",
)

LAYOUT = Option(
    "layout",
    "AXES",
    "The order in memory, slowest first: hwc (the default), chw, nchw, wh (column-major), ... "
    "n is the third number of --size.",
    ("hwc", "chw", "nchw", "nhwc", "wh", "whc"),
    "",
)

BYTES = Group(
    "Reading the bytes otherwise",
    (
        Option(
            "as",
            "FORMAT",
            "Another texel format, such as uint8x3, float32, uchar4 or nv12.",
            completes="format",
        ),
        Option("size", "W[,H[,D]]", "Another size, in texels. 600x400 will do too."),
        Option(
            "pitch",
            "BYTES|none",
            "Another distance from one row to the next; none skips the stored rows' padding.",
            ("none",),
        ),
        LAYOUT,
        Option("planar", "", "Each channel is whole, one after another: --layout cnhw."),
        Option("field", "MEMBER", "One member of each element, in a buffer of structs.", (), ""),
        Option(
            "yuv",
            "MATRIX[-full]",
            "A video frame's matrix, in limited range unless -full follows: bt601 (the default), "
            "bt709 or bt2020.",
            MATRICES,
            "",
        ),
        KIND,
    ),
)

CHANNELS = Option(
    "channels",
    "LIST",
    "Which channels, in which order: letters (rgb, bgr, rgba, a) or numbers (4,5,6).",
    ("r", "g", "b", "a", "rg", "rgb", "bgr", "rgba", "bgra"),
    "",
)

PICTURE = Group(
    "The picture",
    (
        CHANNELS,
        Option(
            "range",
            "LO,HI|auto|minmax|P%",
            "The values that become black and white. auto, the default, clips a few outliers that "
            "would leave the picture flat; minmax never does; 98% and 1% both clip 1% at each end.",
            ("auto", "minmax"),
        ),
        Option("exposure", "STOPS", "Brighten by a factor of 2 a stop; a negative number darkens."),
        Option("log", "", "Space the levels by the logarithm of the values."),
        Option(
            "fill",
            "auto|none|VALUE",
            "The value that marks unused texels. It gets a colour of its own.",
            ("auto", "none"),
        ),
        Option(
            "colormap", "NAME", "Colour one channel; Tab lists the names.", completes="colormap"
        ),
        Option("srgb", "", "Encode linear values as sRGB."),
        Option("flip", "", "Put row 0 at the bottom."),
        Option("zoom", "N", "N by N pixels a texel."),
    ),
)

SAMPLED = Option("sampled", "", "What the program's sampler returns at each texel's centre.")

ROUTE = Group(
    "Reaching the texels",
    (
        SAMPLED,
        Option(
            "live",
            "",
            "Run fetches on the program's own handle instead of a replica. The GPU must be idle.",
        ),
        Option("sync", "", "Let the program's queued GPU work finish first."),
        Option(
            "assume-no-capture",
            "",
            "Allow --sync and --live where texdump cannot tell whether a graph is being captured. "
            "If one is, they ruin it.",
        ),
        Option("device", "N", "The GPU that holds the texture."),
        Option("context", "C", "The CUcontext that holds the texture."),
        Option("timeout", "SECONDS", "How long to wait for the program or the GPU."),
    ),
)

ALL = Option("all", "", "Every live texture and surface, in place of TEXTURE.")
ARGS = Option(
    "args",
    "",
    "The textures, surfaces and buffers that the launch was given, in place of TEXTURE: in a "
    "kernel, at cuLaunchKernel, or with --kernel.",
)
JSON = Option("json", "", "Print JSON and nothing else.")
BUFFERS = Option(
    "buffers", "", "Also list the device allocations, with where each was made. Needs a recording."
)
SAMPLER = Option(
    "sampler", "DESC", "With a resource descriptor: the cudaTextureDesc or CUDA_TEXTURE_DESC."
)
TEXEL = Option("at", "X[,Y[,Z]]", "Only the texel in this column, row and slice.")
CHANNEL = Option("channel", "N", "One channel: 0 to 15, or r, g, b or a.")

FETCH = (
    Option(
        "at", "U[,V[,W]]", "The coordinates, as the kernel passes them; a direction for a cubemap."
    ),
    LAYER,
    Option("lod", "L", "The level of detail."),
    Option("grad", "DX,DY", "A gradient fetch. Like --at, each may be a float2 or the like."),
    Option("next", "", "With no TEXTURE: first run the program to this thread's next fetch."),
    Option("warp", "", "With no TEXTURE: also show the lanes that make the fetch with it."),
)

DIFF = (
    Option(
        "with", "EXPR", "A host array, vector or pointer, a device pointer, or another texture."
    ),
    Option(
        "with-file",
        "PATH",
        "A file of any type that texdump writes but .html; or .npz, .pgm, .ppm, .bin or .dat.",
        completes="file",
    ),
    LAYOUT._replace(name="with-layout", help="The reference's order in memory, as --layout's."),
    CHANNELS._replace(
        form="LETTERS", help="The texture's channels that the reference has, in its order."
    ),
    Option("tolerance", "T", "The largest difference that counts as equal."),
    Option("rtol", "R", "Adds R times the reference's magnitude to the tolerance."),
    Option("out", "FILE", "Write the difference here. -o is short for it.", completes="file"),
)

WATCH = (
    Option("break", "LOCATION", "Where to dump: a host or kernel location.", completes="location"),
    Option(
        "kernel",
        "NAME",
        "In place of --break: on the host, before each launch of this kernel. NAME may be a glob.",
        completes="location",
    ),
    Option("after", "", "With --kernel: once the kernel has ended. A page shows both."),
    Option("if", "CONDITION", "Dump only where this holds."),
    Option("skip", "N", "Pass over the first N hits."),
    Option("limit", "N", "Stop dumping after N dumps."),
)

TYPE = (
    Option("pointer", "M", "Its first texel: a pointer, an address, a vector or a smart pointer."),
    Option("size", "M[,M[,M]]", "Its width, height and depth, in texels."),
    Option("pitch", "M", "The bytes from one row to the next."),
    Option("as", "FORMAT", "Its format, where the pointer's type does not say.", (), "format"),
    Option("opencv", "M", "Its format, as one of OpenCV's type codes."),
    LAYOUT,
    Option("if", "M", "What holds for one that has been set up."),
    Option("mdspan", "", "In place of all these: it is an mdspan of another library."),
)
