"""Ids for what the lock publishes: the run, then a count. They tell old from new with no clock."""

import itertools
import os

RUN = os.urandom(8).hex()
"""New each time the lock starts."""

_count = itertools.count(1)


def new_id() -> str:
    return f"{RUN}{next(_count):016x}"
