"""The harness itself: a test that trusts it must be able to fail."""

import pytest
from support.scene import Texture


def test_tells_success_from_failure(new_debugger):
    debugger = new_debugger(loader=None).scene([Texture(), Texture("float32", (3,), surface=True)])
    assert debugger.run("print count") == "$1 = 2\n"
    assert debugger.value("surfaces[1]") == 3
    assert debugger.fails("print missing") == 'No symbol "missing" in current context.'
    with pytest.raises(AssertionError, match="No symbol"):
        debugger.run("print missing")
    with pytest.raises(AssertionError, match="succeeded"):
        debugger.fails("print count")
    debugger.finish()


@pytest.mark.only("gdb")
def test_notices_a_changed_texture(new_debugger):
    debugger = new_debugger(loader=None).scene([Texture()])
    debugger.run("set var *(char *)uploads[0] ^= 1")
    with pytest.raises(AssertionError, match="entry 0 has changed"):
        debugger.finish()
