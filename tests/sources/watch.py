import select
import time
from collections import deque

import numpy as np

from insulscope.sources.base import Block, SourceFault, Starting

PATIENCE_S = 30


class Watch:
    """Drives a source as the service's loop does."""

    def __init__(self, source):
        self.source, self.seen, self._waiting = source, [], deque()

    def until(self, is_wanted):
        """Return the next event that is wanted. `seen` holds those up to it."""
        self.seen, end_s = [], time.monotonic() + PATIENCE_S
        while time.monotonic() < end_s:
            while self._waiting:
                self.seen.append(self._waiting.popleft())
                if is_wanted(self.seen[-1]):
                    return self.seen[-1]
            select.select([self.source.wakeup], [], [], self.source.wait_s())
            self._waiting += self.source.drain()
        raise TimeoutError([event for event in self.seen if not isinstance(event, Block)])

    def block(self):
        return self.until(lambda event: isinstance(event, Block) and not event.railed)

    def fault(self, words=""):
        return self.until(
            lambda e: (
                isinstance(e, SourceFault) and not isinstance(e, Starting) and words in e.cause
            )
        )

    def samples(self, blocks):
        return np.concatenate([self.block().samples for _ in range(blocks)])
