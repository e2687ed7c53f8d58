"""What `doctor` checks. Whatever is not ok names its cure."""

import os
import pwd
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Literal

import click
import numpy as np
from msgspec import Struct

from edgevoice.adapters.config import store_path
from edgevoice.adapters.devices import find_device
from edgevoice.adapters.lending import Borrowed
from edgevoice.adapters.mqtt.probe import probe
from edgevoice.adapters.speaker import cue_clips, spoken
from edgevoice.adapters.store import Store
from edgevoice.adapters.systemd import clock_synchronized
from edgevoice.cli.listening import SILENCE_DB, Heard, open_ear
from edgevoice.daemon.health import DEAD_CURE
from edgevoice.errors import AudioError, BrokerError, StoreError
from edgevoice.policy.access import CLOCK_SLACK_S, EARLIEST_UNIX_S
from edgevoice.settings import Settings

LISTEN_S = 4
LOUD_BACKGROUND_DB = -35
ENOUGH_RISE_DB = 15
MOST_CLIPPED = 0.005
LEAST_FREE_BYTES = 50_000_000
HIDDEN_FROM_SERVICE = ("/home", "/root", "/run/user", "/tmp", "/var/tmp")


class Finding(Struct, frozen=True):
    check: str
    status: Literal["ok", "warn", "fail"]
    detail: str


def config(settings: Settings, path: Path | None) -> Iterator[Finding]:
    yield Finding("config", "ok", str(path or "no file, so the defaults"))
    if settings.engine != Settings().engine:
        yield Finding("config", "warn", f"the {settings.engine} engine is for study: remove the engine line")
    if not settings.replay.enabled:
        yield Finding("config", "warn", "a recording would open the door: set replay.enabled to true")


def broker(settings: Settings) -> Iterator[Finding]:
    try:
        reached = probe(settings.mqtt)
    except BrokerError as error:
        yield Finding("tls" if "certificate" in str(error) else "broker", "fail", str(error))
        return
    if reached is None:
        yield Finding("broker", "warn", "none, so no decision is published: set mqtt.broker")
        return
    yield Finding("broker", "ok", f"connected to {reached}")
    if reached.tls:
        yield Finding("tls", "ok", "the broker's certificate is trusted")
    elif settings.mqtt.allow_plaintext:
        yield Finding("tls", "warn", "off, so the network could forge an accept: use mqtts://")
    else:
        yield Finding("tls", "ok", "not needed for a broker on this machine")


def become_service_user(settings: Settings, config_path: Path | None) -> Iterator[Finding]:
    """Root can open what the service cannot, so under sudo the rest is checked as the store's owner."""
    try:
        user = pwd.getpwuid(store_path(settings).stat().st_uid)
    except (OSError, KeyError):
        return
    if os.geteuid() != 0 or user.pw_uid == 0:
        return
    os.initgroups(user.pw_name, user.pw_gid)
    os.setgid(user.pw_gid)
    os.setuid(user.pw_uid)
    # The service has no desktop session, and so no sound server.
    for name in [name for name in os.environ if name.startswith(("PULSE_", "PIPEWIRE_", "XDG_RUNTIME_"))]:
        del os.environ[name]
    os.environ["HOME"] = user.pw_dir
    yield Finding("user", "ok", f"checking as {user.pw_name}, who owns the store")
    if any(not os.access(node, os.R_OK | os.W_OK) for node in Path("/dev/snd").glob("pcm*")):
        cure = f"sudo usermod -aG audio {user.pw_name}"
        yield Finding("user", "fail", f"{user.pw_name} cannot open the sound cards: {cure}")
    mqtt, noises = settings.mqtt, settings.sounds
    files = (mqtt.password_file, mqtt.ca_file, mqtt.cert_file, mqtt.key_file, noises.accept, noises.reject)
    for path in (Path(name) for name in (str(config_path or ""), *files) if name):
        if not os.access(path, os.R_OK):
            cure = f"sudo chgrp {user.pw_name} {path}; sudo chmod g+r {path}"
            yield Finding("user", "fail", f"{user.pw_name} cannot read {path}: {cure}")
        elif any(map(path.absolute().is_relative_to, HIDDEN_FROM_SERVICE)):
            yield Finding("user", "warn", f"the service cannot see {path}: move it to /etc/edgevoice")


def store(settings: Settings) -> Iterator[Finding]:
    try:
        opened = Store.open(store_path(settings))
        opened.check()
        opened.check_writable()
        users = opened.users()
    except StoreError as error:
        yield Finding("store", "fail", str(error))
        return
    directory = opened.directory
    if users:
        yield Finding("store", "ok", f"{len(users)} enrolled in {directory}")
    else:
        yield Finding("store", "warn", f"nobody is enrolled in {directory}: edgevoice enroll NAME")
    if directory.stat().st_mode & 0o077:
        yield Finding("store", "warn", f"other users can look inside it: chmod 700 {directory}")
    if shutil.disk_usage(directory).free < LEAST_FREE_BYTES:
        yield Finding(
            "store", "warn", "the disk is nearly full, so lockout may not be saved: free some space"
        )
    if settings.challenge.enabled and (names := ", ".join(user.name for user in users if not user.digits)):
        yield Finding("store", "fail", f"challenge mode shuts out {names}: edgevoice enroll NAME --digits")
    if names := ", ".join(sorted(set(settings.access) - {user.name for user in users})):
        yield Finding("store", "fail", f"access rules name {names}, who is not enrolled: check the spelling")


def clock(settings: Settings) -> Iterator[Finding]:
    latest_s = EARLIEST_UNIX_S
    with suppress(StoreError):
        latest_s = max(latest_s, Store.open(store_path(settings)).memory.guard_state().latest_unix_s)
    shown = f"{datetime.now().astimezone():%Y-%m-%d %H:%M %Z}"
    cure = "sudo timedatectl set-ntp true"
    if clock_synchronized():
        yield Finding("clock", "ok", f"{shown}, from a time server")
    elif time.time() < latest_s - CLOCK_SLACK_S:
        yield Finding("clock", "fail", f"{shown} is earlier than this lock has already seen: {cure}")
    else:
        yield Finding("clock", "warn", f"{shown}; if that is wrong, subscribers ignore accepts: {cure}")


def microphone(settings: Settings) -> Iterator[Finding]:
    try:
        with open_ear(settings) as ear:
            source = ear.microphone
            lent = ", through the running lock" if isinstance(source, Borrowed) else ""
            yield Finding(
                "microphone", "ok", f"{source.name}, {source.rate_hz} Hz, {source.channels} ch{lent}"
            )
            click.echo("Say a few words, from where you stand at the door.", err=True)
            heard = ear.listen(LISTEN_S)
    except AudioError as error:
        yield Finding("microphone", "fail", str(error))
    else:
        yield from sound_levels(heard)


def sound_levels(heard: Heard) -> Iterator[Finding]:
    if max(heard.levels_db, default=SILENCE_DB) == SILENCE_DB:
        yield Finding("level", "fail", f"no signal at all: {DEAD_CURE}")
        return
    background_db, speech_db = np.percentile(heard.levels_db, (5, 90))
    if heard.clipped > MOST_CLIPPED:
        yield Finding("level", "fail", "the signal clips: lower the capture gain in alsamixer (F4)")
    elif heard.utterance:
        yield Finding("level", "ok", f"speech at {speech_db:.0f} dBFS")
    else:
        yield Finding("level", "warn", "no speech heard: if you spoke, raise the gain in alsamixer (F4)")
    cure = "move the microphone nearer the speaker's mouth, and out of the wind"
    background = (
        "a silent background" if background_db == SILENCE_DB else f"background at {background_db:.0f} dBFS"
    )
    if heard.utterance and speech_db - background_db < ENOUGH_RISE_DB:
        yield Finding(
            "noise", "warn", f"speech only {speech_db - background_db:.0f} dB above the noise: {cure}"
        )
    elif background_db > LOUD_BACKGROUND_DB:
        yield Finding("noise", "warn", f"loud {background}: lower the gain, or {cure}")
    else:
        yield Finding("noise", "ok", background)


def sounds(settings: Settings) -> Iterator[Finding]:
    if not (settings.sounds.enabled or settings.challenge.enabled):
        return
    try:
        cue_clips(settings.sounds)
        if settings.challenge.enabled:
            spoken([0])
        yield Finding("speaker", "ok", find_device("speaker", settings.sounds.speaker).name)
    except AudioError as error:
        yield Finding("speaker", "fail", str(error))
