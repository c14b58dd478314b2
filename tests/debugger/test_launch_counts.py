"""What a --kernel watch knows of each launch, and of those at which it does not stop."""

import re

import pytest
from support import machine
from support.watching import Watching

pytestmark = pytest.mark.standin
only_gdb = pytest.mark.only("gdb")
MANY = 5000


def load(debugger, *arguments, record="on", env=None):
    debugger.load("tally_o2", *arguments, env=env).run(f"set texdump record {record}")


def counts(each):
    return {"even": each, "odd": each, "writer": 1, "reader": 1}


def stops(output):
    return int(re.search(r"(\d+) stops", output)[1])


@pytest.mark.parametrize("record", ["on", "off"])
def test_a_launch_has_its_number_among_all_and_its_line(debugger, record):
    load(debugger, 3, "return", record=record)
    watch = Watching(debugger, "even", skip=1)
    source = machine.ROOT / "tests/programs/tally_o2.c"
    line = source.read_text().split("/* the even launch */")[0].count("\n") + 1
    for _ in range(2):
        debugger.finish("run")
        assert watch.counts() == counts(3)
    assert [(index, words[1]) for index, words in watch.rows("index", "words")] == [
        *((2, 1), (4, 2)),
        *((0, 0), (2, 1), (4, 2)),
    ]
    for ([(function, file, number)],) in watch.rows("stack"):
        assert (function, file.rpartition("/")[2], number) == ("main", source.name, line)


@only_gdb
@pytest.mark.parametrize("driver", [{}, machine.old_driver(535)], ids=["new", "535"])
def test_skipped_launches_and_those_past_the_limit_cause_no_stop(debugger, driver):
    load(debugger, MANY, "return", env=driver)
    watch = Watching(debugger, "odd", skip=1000, limit=2)
    assert stops(debugger.finish("run")) < 500
    assert watch.rows("index") == [(2001,), (2003,)]
    assert (watch.get("point.hits"), watch.get("point.ignore_count")) == (1002, 0)
    assert watch.counts() == counts(MANY)


@only_gdb
def test_ignore_shows_what_is_left_at_a_stop(debugger):
    load(debugger, 10, "return")
    watch = Watching(debugger, "odd", skip=25)
    debugger.run("set breakpoint pending on\ntbreak cuCtxSynchronize\nrun")
    assert "ignore next 15 hits" in debugger.run("info breakpoints")
    assert watch.counts() == counts(10)
    debugger.finish("continue")
    assert watch.rows("index") == []


@only_gdb
def test_a_watch_takes_over_from_a_deleted_one(debugger):
    load(debugger, 10, "return")
    Watching(debugger, "even", skip=100)
    debugger.run("set breakpoint pending on\ntbreak cuLaunchKernel\nignore 2 7\nrun\ndelete")
    watch = Watching(debugger, "odd", skip=4)
    debugger.finish("continue")
    assert watch.rows("index") == [(17,), (19,)] and watch.counts() == counts(10)


@only_gdb
def test_two_watches_skip_for_themselves(debugger):
    load(debugger, 4, "return")
    first = Watching(debugger, "even", skip=1, limit=1, name="first")
    second = Watching(debugger, "[eo]*", skip=5, name="second")
    debugger.finish("run")
    assert first.rows("index") == [(2,)] and second.rows("index") == [(5,), (6,), (7,)]


@only_gdb
@pytest.mark.parametrize("ending", ["_exit", "abort", "kill"])
def test_the_counts_outlast_any_ending(debugger, ending):
    load(debugger, MANY, ending)
    watch = Watching(debugger, "*", limit=1)
    debugger.run("handle SIGABRT nostop\nrun")
    debugger.check_ending()
    assert not debugger.eval("gdb.selected_inferior().pid")
    assert watch.counts() == counts(MANY)


def test_a_race_that_the_waits_hide_has_the_words_of_check(debugger, run_program):
    checked = run_program(
        machine.BUILD / "texdump", "check", "--", machine.program("tally_o2"), 1, "return"
    )
    load(debugger, 1, "return")
    watch = Watching(debugger, "*er")
    debugger.finish("run")
    debugger.finish("set args 1 return ordered\nrun")
    (), (race,), (), () = (races for (races,) in watch.rows("races"))
    words, _, hidden = race["message"].rpartition("; ")
    assert "reader was given texture 1, whose memory writer may still be writing" in words
    assert f"note: {words} [{race['id']}]" in checked.stderr and "hides this race" in hidden


@only_gdb
def test_a_watch_that_begins_late_claims_no_race_across_its_beginning(debugger):
    load(debugger, 1, "return", "ordered")
    debugger.run("set breakpoint pending on\ntbreak cuStreamSynchronize\nrun")
    watch = Watching(debugger, "reader")
    debugger.finish("continue")
    assert watch.rows("index", "races") == [(3, [])]
    assert watch.counts() == counts(1)
