import os
import subprocess
import sys
from pathlib import Path

import pytest

from edgevoice.adapters import clock

# A zone file with no transitions and one offset.
CHANGE_ZONE = """
import os, struct
from edgevoice.adapters.clock import local_time
for hours in (1, 9):
    with open("/etc/new", "wb") as zone:
        zone.write(b"TZif" + bytes(16) + struct.pack(">6l", 0, 0, 0, 0, 1, 4))
        zone.write(struct.pack(">lbb", 3600 * hours, 0, 0) + b"ABC\\0")
    os.replace("/etc/new", "/etc/localtime")
    os.utime("/etc/localtime", (hours, hours))
    print(local_time().strftime("%z"))
"""


def test_a_new_time_zone_applies_without_a_restart():
    private_etc = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none /etc && exec "$@"', "sh"]
    if subprocess.run([*private_etc, "true"], capture_output=True).returncode:
        pytest.skip("needs the right to make a mount namespace")
    env = {name: value for name, value in os.environ.items() if name != "TZ"}
    shown = subprocess.check_output([*private_etc, sys.executable, "-c", CHANGE_ZONE], env=env, text=True)
    assert shown.split() == ["+0100", "+0900"]


@pytest.mark.parametrize(
    ("state", "error_us", "vouched"),
    [(0, 9000, True), (5, 9000, True), (5, 16_000_000, False), (-1, 0, False)],
    ids=["ntpd or timesyncd", "chrony without rtcsync", "no time server", "forbidden"],
)
def test_the_kernel_says_whether_a_time_server_keeps_the_clock(monkeypatch, state, error_us, vouched):
    def adjtimex(timex):
        assert not any(timex), "it must only ask"
        timex[3] = error_us
        return state

    monkeypatch.setattr(clock, "_adjtimex", adjtimex)
    assert clock.clock_synchronized() == vouched


def test_the_kernels_record_is_laid_out_as_we_read_it(tmp_path):
    checks = f"offsetof(struct timex, maxerror) == {clock._MAXERROR} * sizeof(long)"
    checks += f" && sizeof(struct timex) <= {len(clock._Timex())} * sizeof(long)"
    source = f'#include <stddef.h>\n#include <sys/timex.h>\n_Static_assert({checks}, "");'
    subprocess.run(["gcc", "-fsyntax-only", "-xc", "-"], input=source, text=True, check=True)


def test_the_unit_lets_the_lock_ask():
    unit = Path(__file__).parents[2] / "systemd/edgevoice.service"
    assert "SystemCallFilter=adjtimex clock_adjtime" in unit.read_text().splitlines()
