"""The migration library leaves the user's process as it found it."""

import csv
import gc
import subprocess
import sys
import time

import psutil
import pytest

import codeloop_jupyter
from codeloop_jupyter import migration

LONG = "x" * 200_000


def threads():
    """Also those that Python does not know of, as DuckDB's are."""
    return {thread.id for thread in psutil.Process().threads()}


def threads_left(before):
    """A thread that has been joined may take a moment to leave the system's list."""
    deadline = time.monotonic() + 10
    while threads() - before and time.monotonic() < deadline:
        time.sleep(0.01)
    return threads() - before


@pytest.fixture
def no_collection():
    """So that it is not the collector that ends a thread."""
    gc.disable()
    yield
    gc.enable()


def every_result(source, target):
    mapping = migration.propose(source, describe="Account.json")
    return {
        "table": migration.read(source),
        "profile": migration.profile(source),
        "mapping": mapping,
        "prepared": codeloop_jupyter.prepare(source, mapping, describe="Account.json"),
        "reconciled": migration.reconcile(source, target, "Account No"),
    }


def test_kept_results_hold_no_threads_and_still_work(user, write, describes, no_collection):
    source = write("a.csv", "Account No,Name\n1,Acme\n2,Bo\n3,\n")
    target = write("b.csv", "Account No,Name\n1,Acme\n2,Bob\n3,\n")
    # Once, for the threads that importing numpy and pandas starts.
    migration.read(source).to_frame()
    before = threads()

    kept = every_result(source, target)
    assert threads_left(before) == set()

    assert kept["reconciled"].to_frame()[["source", "target"]].values.tolist() == [["Bo", "Bob"]]
    assert b"changed,2,Name,Bo,Bob" in list(kept["reconciled"].outputs())[1].data
    assert list(kept["prepared"].to_frame()["Name"]) == ["Acme", "Bo"]
    assert list(kept["prepared"].rejects()["line"]) == [4]
    assert len(kept["table"].to_frame()) == 3
    assert threads_left(before) == set()


@pytest.mark.parametrize("title", ["", "A title\n\n"], ids=["in place", "copied"])
def test_a_long_cell_is_read_whatever_limit_the_user_gave_csv(write, title):
    usual = csv.field_size_limit(10)
    try:
        table = migration.read(write("a.csv", f"{title}Id,Note\n1,{LONG}\n"))
        assert csv.field_size_limit() == 10
    finally:
        csv.field_size_limit(usual)
    assert (table.head(1), table.rejects) == ([("1", LONG)], [])


def test_importing_it_leaves_the_limit_of_csv_alone():
    code = "import csv, codeloop_jupyter.migration; print(csv.field_size_limit())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "131072\n"
