"""What the service's own user can reach."""

import os
import pwd
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from edgevoice.adapters.config import store_path
from edgevoice.adapters.network.address import stream_address
from edgevoice.cli.checks import CheckResult
from edgevoice.errors import AudioError
from edgevoice.settings import Settings

HIDDEN_FROM_SERVICE = ("/home", "/root", "/run/user", "/tmp", "/var/tmp")


def become_service_user(settings: Settings, config_path: Path | None) -> Iterator[CheckResult]:
    """Root can open what the service cannot, so under sudo the rest is checked as the store's owner."""
    try:
        user = pwd.getpwuid(store_path(settings).stat().st_uid)
    except (OSError, KeyError):
        return
    if os.geteuid() != 0 or user.pw_uid == 0:
        return
    if settings.microphone.url:
        # It is root who hands the service the camera's password. The microphone's check reports any fault.
        with suppress(AudioError):
            stream_address(settings.microphone)
    os.initgroups(user.pw_name, user.pw_gid)
    os.setgid(user.pw_gid)
    os.setuid(user.pw_uid)
    # The service has no desktop session, and so no sound server.
    for name in [name for name in os.environ if name.startswith(("PULSE_", "PIPEWIRE_", "XDG_RUNTIME_"))]:
        del os.environ[name]
    os.environ["HOME"] = user.pw_dir
    yield CheckResult("user", "ok", f"checking as {user.pw_name}, who owns the store")
    uses_card = not settings.microphone.url or settings.audible
    if uses_card and any(not os.access(node, os.R_OK | os.W_OK) for node in Path("/dev/snd").glob("pcm*")):
        cure = f"sudo usermod -aG audio {user.pw_name}"
        yield CheckResult("user", "fail", f"{user.pw_name} cannot open the sound cards: {cure}")
    mqtt, microphone, noises = settings.mqtt, settings.microphone, settings.sounds
    files = (mqtt.password_file, mqtt.ca_file, mqtt.cert_file, mqtt.key_file, noises.accept, noises.reject)
    for path in (
        Path(name)
        for name in (str(config_path or ""), *files, microphone.password_file, microphone.ca_file)
        if name
    ):
        if not os.access(path, os.R_OK):
            cure = f"sudo chgrp {user.pw_name} {path}; sudo chmod g+r {path}"
            yield CheckResult("user", "fail", f"{user.pw_name} cannot read {path}: {cure}")
        elif any(map(path.absolute().is_relative_to, HIDDEN_FROM_SERVICE)):
            yield CheckResult("user", "warn", f"the service cannot see {path}: move it to /etc/edgevoice")
