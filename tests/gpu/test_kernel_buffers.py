"""The runtime's buffers and device variables at a host stop, and a kernel's own memories."""

import subprocess

import pytest
from support import machine, noise
from support.noise import check_dumps, check_refusals, view

PITCHED = view("f4", 9, 25, strides=(512, 4))
VARIABLES = {
    "table": view("i4", 6, 7),
    "heights": view("i2", 5, 9),
    "heights[2]": view("i2", 5, 9)[2],
    "arguments.texture": view("i4", 6, 10),
    "arguments.pixels --size arguments.width, 3": view("f4", 3, 12),
}
AT_THE_HOST = {
    **VARIABLES,
    "b->vector": view("f4", 60, 2),
    "b->vector --size 10,6": view("f4", 6, 10, 2),
    "b->pointer --size 10,6": view("f4", 6, 10, 2),
    "b->table[0].texture": view("i4", 6, 10),
    "b->managed->texture": view("i4", 6, 10),
    "b->pitched --as float32": PITCHED,
    "b->nested": view("i4", 5, 9),
}


def start(debugger, program, **options):
    return debugger.start(program, noise.write(debugger.directory), **options)


@pytest.mark.parametrize("program", ["kernel_buffers", "kernel_buffers_o2"])
def test_at_a_host_stop(debugger, program):
    start(debugger, program).run("up")
    check_dumps(debugger, AT_THE_HOST)
    assert debugger.value("$texel(table, 2, 1)") == view("i4", 6, 7)[1, 2]
    assert debugger.value('$texel(&table[1][0], 2, "--size 7")') == view("i4", 6, 7)[1, 2]
    assert "arguments.texture" in debugger.run("texinfo")
    check_refusals(
        debugger,
        {
            "(int *) b->array --size 10,6": "is a CUDA array, not the address of its texels",
            "(long) b->array": "is a CUDA array, not a texture handle",
            "{long} &arguments + 0": "lives on the GPU",
        },
    )
    if debugger.name == "cuda-gdb":
        debugger.run("set texdump read debugger")
        check_dumps(debugger, AT_THE_HOST)
    debugger.finish()


@pytest.mark.only("gdb")
def test_a_variable_with_no_debug_information(debugger, tmp_path):
    optimised = machine.program("kernel_buffers_o2")
    subprocess.run(["strip", "-g", "-o", tmp_path / "bare", optimised], check=True)
    start(debugger, tmp_path / "bare", at="main")
    check_refusals(debugger, {"(long) arguments": "lives on the GPU"})
    debugger.run("tbreak ready\ncontinue")
    check_dumps(
        debugger,
        {"(long) arguments": view("i4", 6, 10), "(short *) &heights --size 9,5": view("i2", 5, 9)},
    )
    debugger.finish()


@pytest.mark.only("cuda-gdb")
def test_inside_a_kernel(debugger):
    start(debugger, "kernel_buffers", at=machine.marked_line("kernel_buffers"))
    debugger.run("cuda block 1 thread 2")
    tile, own = view("i4", 2, 8, 16)[1], view("i4", 4, 12)[2]
    check_dumps(
        debugger,
        {
            **VARIABLES,
            "tile": tile,
            "tile[3]": tile[3],
            "tile --region 2,1,5,4": tile[1:5, 2:7],
            "tile --layout wh": tile.T,
            "own": own,
            "weights.taps": view("i4", 3, 5),
            "dynamic --size 16,8": view("i4", 8, 16),
            "dynamic[4]@20": view("i4", 24)[4:],
            "(short *) dynamic + 2 --size 8,4": view("i2", 4, 8, offset=4),
            "pitched --as float32": PITCHED,
            "noise --size 16,8": view("i4", 8, 16),
        },
    )
    assert debugger.json("texinfo tile --json")["storage"] == "shared"
    check_refusals(
        debugger,
        {
            "tile --size 16,9": "the memory ends at 512",
            "dynamic": "give --size",
            "dynamic --size 120000 --region 119990,0,8,1": "not all in its shared memory",
            "noise + 0x40000000 --size 4": "not all in a live allocation",
            "(int *) 0x123456780 --size 4": "not all in a live allocation",
            "(int *) 0x100000000000 --size 4": "not all in a live allocation",
        },
    )
    debugger.run(f"tbreak {machine.marked_line('kernel_buffers', '// in the function')}\ncontinue")
    block, thread = debugger.value("blockIdx.x"), debugger.value("threadIdx.x")
    check_dumps(
        debugger,
        {
            "shared --size 16,7": view("i4", 2, 8, 16)[block, 1:],
            "local --size 12": view("i4", 4, 12)[thread],
            "constant --size 7,4": view("i4", 6, 7)[2:],
        },
    )
    check_refusals(debugger, {"local --size 1000 --region 990,0,8,1": "not all in"})
    debugger.finish()
