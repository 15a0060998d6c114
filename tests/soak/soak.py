"""Sends visitors to the door, with one fault after another among them."""

import itertools
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from tests.doors.broker import Listener
from tests.soak.faults import FAULTS, LOSE_CLAIMS, LOSE_GRANTS, RESET_MEMORY
from tests.soak.record import Fault, Record, Span
from tests.soak.site import Site, enrolment
from tests.soak.visitors import ROOT, Visitors

CHANGE = "change mid-attempt"
# On both sides of the product's time-outs: a round trip of 1 s, a nonce of 3 s, a grant of 5 s.
DURATIONS_S = (0.2, 0.7, 1.5, 2.5, 3.5, 7.0)
GUEST_FACES = ("ada", None, "ben", "cleo", "ben", None)  # in turn; None is a removal
KILLS_SHARE = 0.4
GIVE_UP_S = 30.0
SAMPLES = 12  # of each process, between two faults


def plan(seed, rounds):
    """Each round has every kind of fault once, in a seeded order, and each kind meets every duration."""
    rng, steps = random.Random(seed), []
    kinds = [*FAULTS, CHANGE, CHANGE, CHANGE]
    durations_s = {kind: rng.sample(DURATIONS_S, len(DURATIONS_S)) for kind in kinds}
    for number in range(rounds):
        steps += [(k, durations_s[k][number % len(DURATIONS_S)]) for k in rng.sample(kinds, len(kinds))]
    early = round(KILLS_SHARE * len(steps))
    kills = [step for step in steps if step[0] in RESET_MEMORY]
    steps = kills + [step for step in steps if step not in kills]
    return rng.sample(steps[:early], early) + steps[early:]


def soak(folder, seed, attempts, steps, sabotage=False, progress=lambda line: None):
    """Goes on until that many claims have been answered and every step has been taken."""
    record = Record()
    with (
        Site(folder, record, sabotage).running() as site,
        Listener(site.broker.settings, f"{ROOT}/+") as listener,
        ThreadPoolExecutor(1) as other_thread,
    ):
        run = _Run(site, Visitors(site, listener, random.Random(seed)), other_thread)
        run.start()
        for number, (kind, seconds) in enumerate(steps, 1):
            run.calm(attempts * number // (len(steps) + 1))
            if kind == CHANGE:
                run.change_guest()
            elif not run.suffer(kind, seconds):
                break
            progress(f"{number}/{len(steps)} {kind}, {seconds} s: {len(run.visitors.answers)} answered")
        else:
            run.calm(attempts)
            run.finish()
    return record


class _Run:
    def __init__(self, site, visitors, other_thread):
        self.site, self.record, self.visitors, self._other_thread = site, site.record, visitors, other_thread
        self._guest_faces = itertools.cycle(GUEST_FACES)

    def start(self):
        self.visitors.step_up("ada")
        self.visitors.listener.wait_for(f"{ROOT}/status", state="ready")
        self._until_it_opens(time.monotonic())

    def finish(self):
        time.sleep(1.2)  # the status is reviewed each second
        if (status := self.visitors.listener.on(f"{ROOT}/status")[-1])["state"] != "ready":
            self.record.troubles.append(f"the last status is {status}")

    def calm(self, answered):
        """Ordinary traffic, until that many have been answered in all."""
        count = max(answered - len(self.visitors.answers), 2)
        for number in range(count):
            self.visitors.next()
            if number % max(count // SAMPLES, 1) == 0:
                self.site.sample()

    def suffer(self, kind, seconds):
        """The fault strikes somewhere in an attempt. False if the door never works again."""
        site, visitors, delay_s = self.site, self.visitors, self.visitors.rng.uniform(0, 0.15)
        self.record.faults.append(
            fault := Fault(kind, kind in LOSE_CLAIMS, kind in LOSE_GRANTS, time.monotonic())
        )

        def strike():
            time.sleep(delay_s)
            FAULTS[kind](site, seconds)
            fault.end_s = time.monotonic()
            return site.waits_s()

        veterans, visitors.disturbed = site.waits_s(), True
        striking = self._other_thread.submit(strike)
        while not striking.done():
            visitors.next()
        at_end_s = striking.result()
        opened = self._until_it_opens(fault.end_s)
        started_s = {pid: wait_s for pid, wait_s in site.waits_s().items() if pid not in veterans}
        fault.starved_s = sum(wait_s - at_end_s.get(pid, 0) for pid, wait_s in started_s.items())
        if kind == "kill run":
            visitors.restarted()
        return opened

    def change_guest(self):
        """The guest claims, an operator enrols, replaces or removes them, and only then do they step up."""
        visitors, rights, old = self.visitors, self.record.rights["guest"], self.visitors.guest_face
        new = next(self._guest_faces)
        ending = rights[-1:] if old else []
        rights += [Span(new, time.monotonic())] if new else []
        self.site.camera.face("scenes/empty", None)
        words = enrolment("guest", new) if new else ("people", "remove", "guest")
        saved = threading.Event()
        command = self._other_thread.submit(self.site.operate, *words, on_reply=saved.set)
        visitor = "guest " + ("removed" if not new else "replaced" if old else "enrolled")
        while True:
            request_id = visitors.claim(visitor, "guest")
            visitors.result(request_id, until=saved.is_set)
            if saved.wait(0 if old else 0.3):  # somebody not yet enrolled is refused at once
                break
        for right in ending:
            right.until_s = time.monotonic()
        visitors.step_up(old or new)
        visitors.result(request_id)
        visitors.attempt(visitor, "guest")
        command.result()

    def _until_it_opens(self, since_s):
        visitors, first = self.visitors, len(self.record.claims)
        visitors.disturbed = True
        while time.monotonic() < since_s + GIVE_UP_S:
            result = visitors.resident()
            time.sleep(0.02 if result and result.granted else 0.1)
            self.site.read_pulses()
            tried = {claim.request_id for claim in self.record.claims[first:]}
            if any(opening.request_id in tried for opening in self.record.openings[-10:]):
                visitors.result(self.record.claims[-1].request_id)
                visitors.disturbed = False
                return True
        self.record.troubles.append(f"the door stayed shut for {GIVE_UP_S:.0f} s")
        return False
