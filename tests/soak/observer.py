"""Judges a soak from its record. It shares no code or constant with the product."""

import math
from collections import Counter, defaultdict
from statistics import median

GRANT_LIFE_S = 5.0
CLAIM_LIFE_S = 10.0
ATTEMPT_S = 2.5  # a claim this long before a fault may still be under way when it strikes
BACK_WITHIN_S = 5.0
CLOCK_SLACK_S = 0.05  # two clocks are never read at quite the same moment
FEWEST_SAMPLES = 8
MOST_GROWTH = {"memory_mb": 8, "descriptors": 2, "threads": 1}


def opens_wrongly(record):
    """At some moment between claim and opening, a face with that person's right was before the sensor."""
    claims = _by_request(record.claims)
    denied = {result.request_id for result in record.results if not result.granted}
    for opening in record.openings:
        claim = claims.get(opening.request_id)
        if claim is None or claim.request_id in denied:
            yield f"{opening.request_id} was {'denied' if claim else 'never claimed'}"
        elif not any(
            max(claim.sent_s, scene.from_s, right.from_s) <= min(opening.time_s, scene.until_s, right.until_s)
            for right in record.rights.get(claim.person, [])
            for scene in record.scenes
            if scene.until_s >= claim.sent_s and scene.face == right.face
        ):
            yield f"{claim.request_id} ({claim.visitor}): no face with {claim.person}'s right was there"


def opens_late(record):
    for opening, claim, decided_s in _openings(record):
        if (age_s := opening.time_s - claim.sent_s) > CLAIM_LIFE_S:
            yield f"{claim.request_id} opened {age_s:.1f} s after its claim"
        elif decided_s and (age_s := opening.time_s - decided_s) > GRANT_LIFE_S:
            yield f"{claim.request_id} opened {age_s:.1f} s after its grant"


def opens_twice(record):
    return _repeats(record.openings, "openings")


def opens_unaudited(record):
    for _, claim, decided_s in _openings(record):
        if decided_s is None:
            yield f"{claim.request_id} has no entry for {claim.person} from before its opening"


def two_results(record):
    return _repeats(record.results, "results")


def no_result(record):
    """Only a fault of the kiosk, its link or the broker is an excuse: a dead sensor or a full disk is not."""
    unanswered = _by_request(record.claims).keys() - _by_request(record.results).keys()
    for claim in _unexcused(record, unanswered, [fault for fault in record.faults if fault.loses_claims]):
        yield f"{claim.request_id} ({claim.visitor}) was never answered"


def stays_shut(record):
    opened = {opening.request_id for opening in record.openings}
    granted = {result.request_id for result in record.results if result.granted}
    for claim in _unexcused(
        record, granted - opened, [fault for fault in record.faults if fault.loses_grants]
    ):
        yield f"{claim.request_id} was granted, and the door stayed shut"


def grows(record):
    lives = growth(record)
    for (process, pid), (_, before, after) in lives.items():
        for what, most in MOST_GROWTH.items():
            if after[what] - before[what] > most:
                yield f"{process} ({pid}): {what} went from {before[what]:.0f} to {after[what]:.0f}"
    for process in {"run", "capture", "door"} - {process for process, _ in lives}:
        yield f"{process} never lived long enough to be measured"


def slow_to_return(record):
    for fault in record.faults:
        took_s = back_s(record, fault) - fault.end_s
        if not took_s - fault.starved_s <= BACK_WITHIN_S:
            yield f"{fault.kind}: back after {took_s:.1f} s, {fault.starved_s:.1f} s of it starved"


def troubles(record):
    return record.troubles


RULES = {
    "never opens wrongly": opens_wrongly,
    "never opens late": opens_late,
    "never opens twice": opens_twice,
    "every opening is audited": opens_unaudited,
    "no claim has two results": two_results,
    "every claim has a result": no_result,
    "every grant opens": stays_shut,
    "resources stay flat": grows,
    "service is back in time": slow_to_return,
    "nothing fails by itself": troubles,
}


def judge(record):
    """The rules that were broken, each with its cases."""
    return {name: cases for name, rule in RULES.items() if (cases := list(rule(record)))}


def back_s(record, fault):
    """When the door first opened for a claim made after the fault's end."""
    later = {claim.request_id for claim in record.claims if claim.sent_s >= fault.end_s}
    return min((each.time_s for each in record.openings if each.request_id in later), default=math.inf)


def growth(record):
    """For each life of a process: its number of samples, and the medians of its second and last quarters.

    The first quarter is left out, because caches fill in it.
    """
    lives = defaultdict(list)
    for sample in record.samples:
        lives[sample.process, sample.pid].append(sample)
    return {
        life: (len(seen), _medians(seen[len(seen) // 4 : len(seen) // 2]), _medians(seen[-len(seen) // 4 :]))
        for life, seen in lives.items()
        if len(seen) >= FEWEST_SAMPLES
    }


def _unexcused(record, request_ids, faults):
    spans_s = [(fault.start_s - ATTEMPT_S, back_s(record, fault)) for fault in faults]
    for claim in record.claims:
        if claim.request_id in request_ids and not any(a <= claim.sent_s <= b for a, b in spans_s):
            yield claim


def _medians(samples):
    return {what: median(getattr(sample, what) for sample in samples) for what in MOST_GROWTH}


def _openings(record):
    """Each with its claim and the time of its audit entry, or None if no entry lies between the two."""
    claims, entries = _by_request(record.claims), _by_request(record.entries)
    for opening in record.openings:
        if claim := claims.get(opening.request_id):
            entry, first_s = entries.get(claim.request_id), claim.sent_s - CLOCK_SLACK_S
            named = entry and entry.person == claim.person
            times_s = [entry.unix_s - offset_s for offset_s in record.clock_offsets_s] if named else []
            between = (time_s for time_s in times_s if first_s <= time_s <= opening.time_s + CLOCK_SLACK_S)
            yield opening, claim, next(between, None)


def _by_request(items):
    return {item.request_id: item for item in items}


def _repeats(items, what):
    counts = Counter(item.request_id for item in items)
    return [f"{request_id} has {count} {what}" for request_id, count in counts.items() if count > 1]
