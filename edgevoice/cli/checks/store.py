"""The store, and the clock that its rules rely on."""

import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

from edgevoice.adapters.clock import clock_synchronized
from edgevoice.adapters.config import store_path
from edgevoice.adapters.store import Store
from edgevoice.adapters.store.key import KEY_FILE
from edgevoice.cli.checks import CheckResult
from edgevoice.errors import StoreError
from edgevoice.names import strangers_in
from edgevoice.policy.access import CLOCK_SLACK_S, EARLIEST_UNIX_S
from edgevoice.settings import Settings

LEAST_FREE_BYTES = 50_000_000


def check_store(settings: Settings) -> Iterator[CheckResult]:
    try:
        opened = Store.open(store_path(settings))
        opened.check()
        opened.check_writable()
        users = opened.users()
        if (opened.directory / KEY_FILE).exists():
            opened.signer()
    except StoreError as error:
        yield CheckResult("store", "fail", str(error))
        return
    directory = opened.directory
    if users:
        yield CheckResult("store", "ok", f"{len(users)} enrolled in {directory}")
    else:
        yield CheckResult("store", "warn", f"nobody is enrolled in {directory}: edgevoice enroll NAME")
    if directory.stat().st_mode & 0o077:
        yield CheckResult("store", "warn", f"other users can look inside it: chmod 700 {directory}")
    if shutil.disk_usage(directory).free < LEAST_FREE_BYTES:
        yield CheckResult(
            "store", "warn", "the disk is nearly full, so lockout may not be saved: free some space"
        )
    if settings.challenge.enabled and (names := ", ".join(user.name for user in users if not user.digits)):
        yield CheckResult(
            "store", "fail", f"challenge mode shuts out {names}: edgevoice enroll NAME --digits"
        )
    if names := ", ".join(strangers_in(settings.access, (user.name for user in users))):
        yield CheckResult(
            "store", "fail", f"access rules name {names}, who is not enrolled: check the spelling"
        )


def check_clock(settings: Settings) -> Iterator[CheckResult]:
    latest_s = EARLIEST_UNIX_S
    with suppress(StoreError):
        latest_s = max(
            latest_s, Store.open(store_path(settings)).memory_of(settings.device).guard_state().latest_unix_s
        )
    shown = f"{datetime.now().astimezone():%Y-%m-%d %H:%M %Z}"
    cure = "sudo timedatectl set-ntp true"
    if clock_synchronized():
        yield CheckResult("clock", "ok", f"{shown}, from a time server")
    elif time.time() < latest_s - CLOCK_SLACK_S:
        yield CheckResult("clock", "fail", f"{shown} is earlier than this lock has already seen: {cure}")
    else:
        yield CheckResult("clock", "warn", f"{shown}; if that is wrong, subscribers ignore accepts: {cure}")
