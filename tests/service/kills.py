"""Kills a saving service again and again: `python -m tests.service.kills COUNT FOLDER`.

Each service is forked from this process, which has the imports done and no threads.
"""

import hashlib
import json
import logging
import os
import random
import signal
import sys
import time
import traceback
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np

from insulscope.errors import UserError
from insulscope.service.link import HandheldLink
from insulscope.store import Asset, Store
from insulscope_handheld import protocol
from tests.service.crew import TIMED_WINDOWS, Crew, quiet

ROUTE = [Asset(f"Pole {n}") for n in range(2000)]


def digest(blocks):
    return hashlib.sha256(b"".join(block.tobytes() for block in blocks)).hexdigest()


def work(folder, pipe):
    """Measure, save and move on for ever, and report each acknowledgement before it is sent."""
    send, rng = HandheldLink.send, np.random.default_rng()

    def report(link, *messages, **more):
        for reply in messages:
            if isinstance(reply, protocol.SaveReply) and reply.saved:
                facts = [
                    reply.measurement,
                    crew.state.asset,
                    digest(crew.microphone.given[:TIMED_WINDOWS]),
                ]
                os.write(pipe, json.dumps(facts).encode() + b"\n")
        send(link, *messages, **more)

    HandheldLink.send = report
    crew = Crew(folder, route=None)
    while True:
        # No two measurements may share an evidence file.
        crew.microphone.signal = rng.permutation(quiet()[:320_000])
        crew.press("a")
        os.write(pipe, b"saving\n")
        crew.press("a", "right")


def kill_once(folder, rng):
    """Return what was acknowledged by a service that is killed while it starts, or in a save."""
    reading, writing = os.pipe()
    child = os.fork()
    if not child:
        try:
            work(folder, writing)
        finally:
            traceback.print_exc()
            os._exit(1)
    os.close(writing)
    with os.fdopen(reading, "rb") as pipe:
        lines, saves, start_s, span_s = [], rng.choice([0, 2, 2, 2, 2, 3]), time.monotonic(), 0.05
        while lines.count(b"saving\n") < saves and (line := pipe.readline()):
            lines.append(line)
            if line == b"saving\n":
                start_s = time.monotonic()
            else:
                # However slow the machine, the kill falls within a save or just after it.
                span_s = 1.5 * (time.monotonic() - start_s)
        time.sleep(rng.uniform(0, span_s))
        os.kill(child, signal.SIGKILL)
        _, status = os.waitpid(child, 0)
        assert os.WIFSIGNALED(status), "the service ended by itself"
        return [json.loads(line) for line in lines + pipe.readlines() if line != b"saving\n"]


def main(kills, folder):
    logging.disable()
    with Store(folder, create=True) as store:
        store.patrol.load("route", ROUTE)
    quiet()
    rng = random.Random(0)
    acknowledged = [each for _ in range(kills) for each in kill_once(folder, rng)]
    found, broken = {}, 0
    with Store(folder) as store:
        for record in store.inspections():
            try:
                blocks = store.evidence.blocks(record.readings[0].evidence, 1 << 20)
                found[int(record.key)] = [record.asset.name, digest(blocks)]
            except UserError:
                broken += 1
    lost = sum(found.get(number) != facts for number, *facts in acknowledged)
    counts = {"acknowledged": len(acknowledged), "stored": len(found), "lost": lost}
    return {"kills": kills, **counts, "broken": broken}


if __name__ == "__main__":
    print(json.dumps(main(int(sys.argv[1]), Path(sys.argv[2]))))
