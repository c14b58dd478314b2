"""The zoo again, read by cuda-gdb from device memory while a kernel is stopped."""

import pytest
from support.zoo import admit, assert_no_faults, compressed_zoo, dump_all, zoo

SESSIONS = 3


@pytest.mark.only("cuda-gdb")
@pytest.mark.parametrize("share", range(SESSIONS))
def test_the_debugger_reads_the_zoo(debugger, run_program, tmp_path, share):
    first, *others = zoo() + compressed_zoo()
    textures, faults = admit([first, *others[share::SESSIONS]], run_program, tmp_path)
    debugger.scene(textures, "device-sync", program="stops", at="reached")
    debugger.run("set texdump read debugger")
    assert_no_faults(faults + dump_all(debugger, textures))
    debugger.finish()
