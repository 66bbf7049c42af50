import os
import subprocess
import sys

import pytest

from citescope import InputError
from citescope.storage import lease
from citescope.storage.files import Location
from citescope.storage.lease import Lease

HOLD_LEASE_SCRIPT = """
import sys
from citescope.storage.files import Location
from citescope.storage.lease import Lease
with Lease(Location(sys.argv[1])):
    print(flush=True)
    input()
"""


@pytest.fixture(autouse=True)
def shorten_delays(monkeypatch):
    monkeypatch.setattr(lease, "HEARTBEAT_SECONDS", 0.05)
    monkeypatch.setattr(lease, "MAX_BACKOFF_SECONDS", 0.01)


def test_a_live_process_blocks_and_a_killed_one_does_not(tmp_path):
    directory = Location(str(tmp_path))
    with subprocess.Popen(
        [sys.executable, "-c", HOLD_LEASE_SCRIPT, tmp_path], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as other:
        other.stdout.readline()
        with pytest.raises(InputError, match="Another run"), Lease(directory):
            pass
        other.kill()
    (stale_lease,) = tmp_path.iterdir()
    stale_lease.write_bytes(b"")
    with Lease(directory):
        assert not stale_lease.exists()


def test_a_run_on_another_machine_blocks_while_it_sends_heartbeats(tmp_path, monkeypatch):
    with Lease(Location(str(tmp_path))) as first:
        monkeypatch.setattr(lease, "_get_machine_id", lambda: "elsewhere")
        with pytest.raises(InputError, match="Another run"), Lease(Location(str(tmp_path))):
            pass
        first.confirm()


@pytest.mark.parametrize("age", [0, 3600])
def test_a_timed_out_run_on_another_machine_does_not_block(tmp_path, monkeypatch, age):
    monkeypatch.setattr(lease, "TIMEOUT_SECONDS", 3000 if age else 0.2)
    stale_lease = tmp_path / "elsewhere-1-1-0.lease"
    stale_lease.write_text("1")
    os.utime(stale_lease, (0, stale_lease.stat().st_mtime - age))
    with Lease(Location(str(tmp_path))):
        assert not stale_lease.exists()
