"""texfetch at a thread's own fetch gives what that thread then gets, with -G and at -O2."""

import re

import numpy as np
import pytest
from support import accesses
from support.accesses import Step
from support.scene import Sampler, Texture
from texdump.text.words import texel_text

pytestmark = pytest.mark.only("cuda-gdb")
both_builds = pytest.mark.parametrize("program", ["accesses", "accesses_o2"])
THREAD = 37
SHAPES = {
    "1D": {"size": (16,)},
    "2D": {"size": (16, 8)},
    "3D": {"size": (8, 8, 4)},
    "1DLayered": {"size": (16,), "layers": 3},
    "2DLayered": {"size": (16, 8), "layers": 3},
    "Cubemap": {"size": (8, 8), "cube": True},
    "CubemapLayered": {"size": (8, 8), "cube": True, "layers": 2},
}
#: Without -G these are calls into the driver's own code, which texdump passes over.
NO_INSTRUCTION = ("tex3DGrad", "texCubemapGrad", "texCubemapLayeredGrad")


def surface(format_="float32x4", size=(16, 8), **shape):
    return Texture(format_, size, **shape, texture=False, surface=True)


def every_function():
    smooth = Sampler(filter="linear", mip_filter="linear")
    yield Step("tex1Dfetch<float4>", Texture("float32x4", (50,), "linear"), (3,), spread=1)
    yield Step("tex2Dgather<float4>", Texture("float32x4", (16, 8)), (5.25, 3.75))
    yield Step("tex2Dgather<uchar4>", Texture("uint8", (16, 8)), (15.75, 0.25))
    for name, shape in SHAPES.items():
        texture = Texture("float32x4", **shape, levels=3, sampler=smooth)
        for end in ("", "Lod", "Grad"):
            yield Step(f"tex{name}{end}<float4>", texture, spread=0.005)
        memory, layer = surface(**shape), 7 if name == "CubemapLayered" else 2
        yield Step(f"surf{name}read<float4>", memory, (48, 5, 3), layer)
        yield Step(f"surf{name}write(s.dx,", memory, (32, 4, 1), layer)
        yield Step(f"surf{name}read<float4>", memory, (32, 4, 1), layer)
    yield Step("tex2D<float2>", Texture("float32x2"), (2.5, 1.5))
    plain = surface("float32")
    for mode in ("zero", "clamp"):
        yield Step("surf2Dread<float>", plain, (400, 3), mode=mode)
        yield Step("surf2Dread<float>", plain, (8, -3), mode=mode)


def mismatches():
    """Each is followed by its correct twin."""
    line, image, at = Texture("float32", (9,), "linear"), Texture("float32"), (2.5, 1.5)
    counts, colours = Texture("int32", data=-np.arange(32)), Texture("uint8x4")
    yield Step("tex1D<float>", line, at, wrong=["linear memory"], wrong_optimised=["linear memory"])
    yield Step("tex1Dfetch<float>", line, at)
    yield Step("tex1Dfetch<float>", image, at, wrong=["a 2D"], wrong_optimised=["a 2D"])
    yield Step("tex1D<float>", image, at, wrong=["tex2D<float> fits"])
    yield Step("tex1D<float>", Texture("float32", (9, 1)), at)
    volume = Texture("float32x4", (4, 4, 4))
    yield Step("tex2DLayered<float4>", volume, at, wrong=["a 3D"], wrong_optimised=["a 3D"])
    yield Step("tex3D<float4>", volume, (1.5, 2.5, 3.5))
    yield Step(
        "tex1D<float>", Texture("int32", (9,), data=np.arange(9)), at, wrong=["bits of int32"]
    )
    yield Step("tex2D<int>", image, at, wrong=["bits of floats"])
    yield Step("tex2D<short>", counts, at, wrong=["low bits"])
    yield Step("tex2D<int>", counts, at)
    yield Step("tex2D<short>", Texture("uint16", data=np.full(32, 40000)), at, wrong=["sign"])
    yield Step("tex2D<short>", Texture("uint16", data=np.full(32, 400)), at)
    yield Step("tex2D<float4>(t,", image, at, wrong=["4 channels"], wrong_optimised=["4 channels"])
    yield Step("tex2D<float>", Texture("float32x4"), at, wrong=["1 channel"])
    yield Step("tex2D<float>", image, at)
    yield Step("tex2D<float4>(t,", colours, at, wrong=["bits of uint8x4"])
    yield Step("tex2D<uchar4>", colours, at)
    yield Step("tex2D<float4>(t,", Texture("uint8x4", sampler=Sampler(normalized_read=True)), at)
    floats = surface("float32")
    yield Step("surf2Dread<short>", floats, (6, 2), wrong=["2 bytes"], wrong_optimised=["2 bytes"])
    yield Step("surf2Dread<float4>", floats, (16, 2), wrong=["16 b"], wrong_optimised=["16 b"])
    yield Step("surf2Dread<int>", floats, (8, 2), wrong=["bits of floats"])
    yield Step("surf2Dread<float>", floats, (8, 2))
    yield Step("surf2Dread<int>", surface("uint8x4"), (8, 2))
    yield Step("surf2Dread<uchar4>", surface("uint8x4"), (8, 2))


def follow(debugger, program, steps):
    """What texfetch says at each step, and what each thread got."""
    accesses.start(debugger, program, steps)
    debugger.run(f"cuda thread {THREAD}")
    answers = [debugger.json("texfetch --next --json") for _ in steps]
    assert debugger.json("texfetch --json") == answers[-1]
    assert "no further fetch" in debugger.fails("texfetch --next")
    return answers, accesses.results(debugger)


def messages(answer):
    assert all((f["id"], f["severity"]) == ("fetch-mismatch", "error") for f in answer["findings"])
    return [each["message"] for each in answer["findings"]]


@both_builds
def test_every_function(debugger, program):
    optimised = program.endswith("_o2")
    steps = [s for s in every_function() if not (optimised and s.call.startswith(NO_INSTRUCTION))]
    answers, got = follow(debugger, program, steps)
    wrong = []
    for step, answer, result in zip(steps, answers, got[:, THREAD]):
        written = np.float32(step.dx).tolist()
        expected = written if "write" in step.call else step.decoded(result)
        name = re.sub(r"\(.*", "<float4>", step.call)
        named = re.fullmatch(r"[123A-Z_]+", answer["call"]) if optimised else answer["call"] == name
        if answer["value"] != expected or messages(answer) or not named:
            wrong.append(f"{step.call}: {expected}: {answer}")
        if "gather" in step.call:
            component = 2 if "float4" in step.call else 0
            assert [each["stored"][component] for each in answer["texels"]] == expected
    assert not wrong, "\n".join(wrong)


@both_builds
def test_each_mismatch_fires_and_its_twin_does_not(debugger, program):
    optimised, steps = program.endswith("_o2"), list(mismatches())
    answers, got = follow(debugger, program, steps)
    wrong = []
    for step, answer, result in zip(steps, answers, got[:, THREAD]):
        parts, said = step.wrong_optimised if optimised else step.wrong, messages(answer)
        # An instruction has no type, so its value is the texture's own reading of the bits.
        bytewise = step.texture.format == "uint8x4" and answer["value"] == result[:4].tolist()
        same = answer["value"] == step.decoded(result) or (optimised and (step.wrong or bytewise))
        if not same or len(parts) != len(said) or any(a not in b for a, b in zip(parts, said)):
            wrong.append(f"{step.call} on {step.texture.name}: {step.decoded(result)}: {answer}")
    assert not wrong, "\n".join(wrong)


@both_builds
def test_an_access_that_would_fault_is_named_beforehand(debugger, run_program, program):
    floats = surface("float32")
    for step, part in (
        (Step("surf2Dwrite(s.dx.x", floats, (0, 2), spread=1), "for element 1, give 4"),
        (Step("surf2Dread<float>", floats, (0, 2), spread=4), "in lane 16, "),
    ):
        accesses.start(debugger, program, [step])
        (said, *_) = messages(debugger.json("texfetch --next --warp --json"))
        assert part in said and not messages(debugger.json("texfetch --json"))
        # Under cuda-gdb, a kernel that ends straight after the access may end without its fault.
        output = debugger.run("continue")
        assert "CUDA_EXCEPTION" in output or (program.endswith("_o2") and "OK" in output)
        debugger.attempt("kill")
        alone = run_program(program, debugger.directory / ".scene", "steps", "results", 1)
        assert alone.returncode and "cuCtxSynchronize" in alone.stderr


@pytest.mark.only("cuda-gdb")
def test_at_a_fault_the_lane_that_caused_it_is_shown(debugger):
    step = Step("surf2Dread<float>", surface("float32"), (0, 2), spread=4)
    accesses.start(debugger, "accesses", [step])
    assert "CUDA_EXCEPTION" in debugger.run("continue")
    answer = debugger.json("texfetch --json")
    assert answer["at"] == [64, 2] and messages(answer) and "lane 16" in answer["notes"][0]
    assert debugger.value("threadIdx.x") == 0


@both_builds
def test_a_warp_in_a_large_grid_with_a_handle_for_each_lane(debugger, program):
    even, odd = (Texture("float32x4", (64, 2), seed=seed) for seed in (1, 2))
    steps = [
        Step("tex2D<float4>(t,", even, (0.5, 1.5), spread=1),
        Step("tex2D<float4>(threadIdx", even, (0.5, 0.5), spread=1, other=odd),
    ]
    accesses.start(debugger, program, steps, blocks=20000)
    assert "--next" in debugger.fails("texfetch")
    debugger.run("cuda block 0 thread 5")
    answers = [debugger.json("texfetch --next --warp --json") for _ in steps]
    assert debugger.value("threadIdx.x") == 5 and "lane 31" in debugger.run("texfetch --warp")
    assert debugger.eval("len(gdb.breakpoints())") == 0
    got = accesses.results(debugger)
    assert len(answers[0]["warp"]) == 32 and len(answers[1]["warp"]) >= 16
    for step, answer, results in zip(steps, answers, got):
        assert answer["value"] == step.decoded(results[5]) and answer["at"][0] == 5.5
        for lane in answer["warp"]:
            assert lane["value"] == step.decoded(results[lane["thread"][0]])


def test_a_remark_comes_only_with_the_value_that_it_would_change(debugger):
    def twins(format_, one, other, size=(768, 256), **shape):
        first = Texture(format_, size, **shape, sampler=one)
        return first, Texture(format_, size, **shape, data=first.data, sampler=other)

    counted, normalised = twins("float32x4", Sampler(), Sampler(normalized_coords=True))
    coded, plain = twins("uint8x4", *(Sampler(normalized_read=True, srgb=on) for on in (1, 0)))
    clamped, free = twins("float32x4", Sampler(mip_max=0), Sampler(), (16, 8), levels=3)
    smooth = Texture("float32x4", sampler=Sampler(filter="linear"))
    even = Texture("float32x4", data=np.ones(128), sampler=Sampler(filter="linear"))
    call = "tex2D<float4>(t,"
    # Each with what was meant, whose own fetch the remark must give.
    pairs = [
        (Step(call, counted, (0.7, 0.3)), "normalised", Step(call, normalised, (0.7, 0.3))),
        (Step(call, normalised, (9.5, 4.5)), "texel coordinates", Step(call, counted, (9.5, 4.5))),
        (Step(call, smooth, (3, 2)), "+0.5", Step(call, smooth, (3.5, 2.5))),
        (Step(call, coded, (9.5, 4.5)), "sRGB", Step(call, plain, (9.5, 4.5))),
        (Step("tex2DLod", clamped), "level 0", Step("tex2DLod", free)),
    ]
    steps = [step for made, _, meant in pairs for step in (made, meant)]
    steps += [
        Step(call, even, (3, 2)),
        Step(call, counted, (0.5, 0.5)),
        Step(call, counted, (3.1, 0.3)),
    ]
    answers, got = follow(debugger, "accesses_o2", steps)
    for i, (_, word, _) in enumerate(pairs):
        meant = texel_text(np.frombuffer(got[2 * i + 1, THREAD].tobytes(), "f4").tolist(), 8)
        remark = answers[2 * i]["explanation"][-1]
        assert word in remark and remark.endswith(meant), answers[2 * i]
        assert answers[2 * i + 1]["explanation"] == []
    assert [each["explanation"] for each in answers[-3:-1]] == [[], []]
    assert "the first 4 of 768 by 1 of 256" in answers[-1]["explanation"][0]


def test_typed_gradients_and_vectors(debugger):
    sampler = Sampler(filter="linear", mip_filter="linear")
    flat, solid = (Texture("float32x4", (16,) * n, levels=4, sampler=sampler) for n in (2, 3))
    steps = [Step("tex2DGrad<float4>", flat), Step("tex3DGrad<float4>", solid)]
    accesses.start(debugger, "accesses", steps)
    debugger.run("tbreak tex2DGrad\ncontinue")
    answers = [debugger.json("texfetch texObject --at x,y --grad dPdx,dPdy --json")]
    assert debugger.json("texfetch --json")["value"] == answers[0]["value"]
    debugger.run("set $at = {0.3f, 0.6f, 0.8f}")
    line = "texfetch steps[1].handle --at $at --grad steps[1].dx, steps[1].dy --json"
    answers.append(debugger.json(line))
    assert "about level" in answers[1]["explanation"][-1] and not answers[1]["texels"]
    for step, answer, results in zip(steps, answers, accesses.results(debugger)):
        assert answer["value"] == step.decoded(results[0])


def test_running_to_a_fetch_has_a_deadline(debugger):
    debugger.start("launches", "slow", at="cuLaunchKernel").run("tbreak advance\ncontinue")
    assert "--timeout" in debugger.fails("texfetch --next --timeout 0.4")
    assert debugger.eval("len(gdb.breakpoints())") == 0
    debugger.finish()
