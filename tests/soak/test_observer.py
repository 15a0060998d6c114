"""The observer on a record that is in order, and on the same record with one thing wrong."""

import ast
from dataclasses import replace
from pathlib import Path

import pytest

from tests.soak import observer
from tests.soak.faults import FAULTS, RESET_MEMORY
from tests.soak.record import Claim, Entry, Fault, Opening, Record, Result, Sample, Span
from tests.soak.soak import DURATIONS_S, plan

UNIX_S, A_MONTH_BACK_S = 1_800_000_000, 1_797_408_000


@pytest.fixture
def record():
    """Ada enters. A stranger shows her badge. The broker dies, and she enters at her second try."""
    return Record(
        claims=[
            Claim("first", "ada", "genuine", 10),
            Claim("stolen", "ada", "stranger", 20),
            Claim("lost", "ada", "genuine", 31),
            Claim("again", "ada", "genuine", 33),
        ],
        results=[
            Result("first", True, "match"),
            Result("stolen", False, "no_match"),
            Result("again", True, "match"),
        ],
        openings=[Opening("first", 10.2), Opening("again", 33.2)],
        entries=[Entry("first", "ada", UNIX_S + 10.1), Entry("again", "ada", A_MONTH_BACK_S + 33.1)],
        faults=[Fault("kill broker", loses_claims=True, loses_grants=True, start_s=30, end_s=32)],
        samples=[Sample(name, 1, 100, 9, 3) for name in ("capture", "run", "door") for _ in range(8)],
        scenes=[Span("ada", 9, 19.9), Span(None, 19.8, 30.9), Span("ada", 30.8)],
        rights={"ada": [Span("ada", 0)]},
        clock_offsets_s=[UNIX_S, A_MONTH_BACK_S],
    )


def change(record, field, index, **changes):
    items = getattr(record, field)
    items[index] = replace(items[index], **changes)


def let_the_stranger_in(record):
    change(record, "results", 1, granted=True)
    record.entries.append(Entry("stolen", "ada", UNIX_S + 20.1))
    record.openings.append(Opening("stolen", 20.2))


def remove_ada_mid_attempt(record):
    record.rights["ada"] = [Span("ada", 0, 10.02), Span("ada", 30)]
    change(record, "scenes", 0, from_s=10.05)


def open_slowly(record):
    change(record, "entries", 0, unix_s=UNIX_S + 20)
    change(record, "openings", 0, time_s=20.1)


def leak(**changes):
    return lambda record: [change(record, "samples", index, **changes) for index in (-1, -2)]


BREAKS = {
    "never opens wrongly": [
        let_the_stranger_in,
        remove_ada_mid_attempt,
        lambda record: record.rights.update(ada=[Span("ben", 0)]),
        lambda record: record.openings.append(Opening("unclaimed", 40)),
        lambda record: change(record, "results", 0, granted=False),
    ],
    "never opens late": [lambda record: change(record, "openings", 0, time_s=15.2), open_slowly],
    "never opens twice": [lambda record: record.openings.append(Opening("first", 11))],
    "every opening is audited": [
        lambda record: record.entries.pop(),
        lambda record: change(record, "entries", 0, person="ben"),
        lambda record: change(record, "entries", 0, unix_s=UNIX_S + 10.3),
    ],
    "no claim has two results": [lambda record: record.results.append(Result("stolen", False, "busy"))],
    "every claim has a result": [
        lambda record: record.results.pop(1),
        lambda record: change(record, "faults", 0, kind="sensor stall", loses_claims=False),
    ],
    "every grant opens": [lambda record: record.openings.pop(0)],
    "resources stay flat": [
        leak(memory_mb=109),
        leak(descriptors=12),
        leak(threads=5),
        lambda record: change(record, "samples", -1, pid=2),  # then no life of the door is long enough
    ],
    "service is back in time": [
        lambda record: change(record, "faults", 0, start_s=26, end_s=28),
        lambda record: record.openings.pop(),
    ],
    "nothing fails by itself": [lambda record: record.troubles.append("run.log holds a traceback")],
}


def test_a_record_that_is_in_order_passes(record):
    assert observer.judge(record) == {}


@pytest.mark.parametrize(
    ("rule", "spoil"), [(rule, each) for rule in observer.RULES for each in BREAKS[rule]]
)
def test_one_wrong_thing_breaks_its_rule_and_no_other(record, rule, spoil):
    spoil(record)
    assert list(observer.judge(record)) == [rule]


def test_a_process_that_had_no_processor_is_not_blamed_for_starting_slowly(record):
    change(record, "faults", 0, start_s=26, end_s=28, starved_s=1)
    assert observer.judge(record) == {}


def test_the_observer_imports_nothing_of_the_product():
    nodes = list(ast.walk(ast.parse(Path(observer.__file__).read_text())))
    imported = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    imported += [name.name for node in nodes if isinstance(node, ast.Import) for name in node.names]
    assert sorted(imported) == ["collections", "math", "statistics"]


def test_the_plan_is_seeded_tries_everything_and_leaves_leaks_time_to_show():
    steps = plan(seed=1, rounds=6)
    assert steps == plan(seed=1, rounds=6) != plan(seed=2, rounds=6)
    assert {(kind, seconds) for kind in FAULTS for seconds in DURATIONS_S} <= set(steps)
    assert not {kind for kind, _ in steps[len(steps) // 2 :]} & set(RESET_MEMORY)
