"""A soak's figures, as Markdown."""

from collections import Counter, defaultdict
from statistics import median

from tests.soak import observer


def report(record, broken):
    claims = record.claims
    minutes = (claims[-1].sent_s - claims[0].sent_s) / 60
    summary = (
        f"{len(claims)} claims, {len(record.results)} results, {len(record.openings)} openings and "
        f"{len(record.faults)} faults in {minutes:.1f} minutes."
    )
    verdicts = [
        (name, f"BROKEN {len(broken[name])} times: {broken[name][0]}" if name in broken else "held")
        for name in observer.RULES
    ]
    return "\n\n".join(
        [
            summary,
            _table(("Visitor", "Claims", "Openings", "Results"), _visitors(record)),
            _table(
                ("Fault", "Times", "Back: median", "Longest", "Longest, less starvation"), _faults(record)
            ),
            _table(("Process", "Samples", "Memory, MB", "Descriptors", "Threads"), _resources(record)),
            _table(("Rule", "Verdict"), verdicts),
        ]
    )


def _visitors(record):
    reasons, opened = (
        {r.request_id: r.reason for r in record.results},
        {o.request_id for o in record.openings},
    )
    requests = defaultdict(list)
    for claim in record.claims:
        requests[claim.visitor].append(claim.request_id)
    for visitor, ids in sorted(requests.items(), key=lambda item: -len(item[1])):
        counts = Counter(reasons.get(each, "none") for each in ids).most_common()
        yield visitor, len(ids), len(opened.intersection(ids)), ", ".join(f"{n} {why}" for why, n in counts)


def _faults(record):
    took_s = defaultdict(list)
    for fault in record.faults:
        wall_s = observer.back_s(record, fault) - fault.end_s
        took_s[fault.kind].append((wall_s, max(wall_s - fault.starved_s, 0)))
    for kind, pairs in sorted(took_s.items()):
        wall_s, net_s = zip(*pairs, strict=True)
        yield kind, len(pairs), *(f"{each:.1f} s" for each in (median(wall_s), max(wall_s), max(net_s)))


def _resources(record):
    """The longest life of each process."""
    lives = sorted(observer.growth(record).items(), key=lambda item: item[1][0])
    for process, (count, before, after) in sorted({name: life for (name, _), life in lives}.items()):
        yield process, count, *(f"{before[what]:.4g} to {after[what]:.4g}" for what in before)


def _table(heads, rows):
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in [heads, ["---"] * len(heads), *rows])
