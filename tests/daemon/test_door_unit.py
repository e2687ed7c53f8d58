"""The template unit for further doors."""

import subprocess
import sys

from fixtures.daemon import CHECKOUT

UNIT, TEMPLATE = (CHECKOUT / "systemd" / name for name in ("edgevoice.service", "edgevoice@.service"))


def settings(unit):
    return {line for line in unit.read_text().splitlines() if not line.startswith("#")}


def test_it_is_the_main_unit_but_for_its_door_and_that_doors_camera():
    differing = settings(UNIT) ^ settings(TEMPLATE)
    keys = {line.partition("=")[0] for line in differing if "microphone_password" not in line}
    assert keys == {"Description", "ExecStart"}


def test_an_instance_verifies(tmp_path):
    text = TEMPLATE.read_text().replace("/opt/edgevoice/current/bin/edgevoice", sys.executable)
    (tmp_path / TEMPLATE.name).write_text(text)
    command = ["systemd-analyze", "verify", tmp_path / "edgevoice@back-gate.service"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "edgevoice@" not in done.stdout + done.stderr
