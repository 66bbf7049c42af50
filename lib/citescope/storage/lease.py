"""Mutual exclusion on an output directory, without an atomic rename or an exclusive create."""

import operator
import os
import socket
import threading
import time
import uuid
from contextlib import suppress
from typing import Self

import psutil
import tenacity

from citescope.common.errors import InputError
from citescope.common.progress import log
from citescope.storage.files import FileInfo, Location
from citescope.storage.keys import compute_digest

HEARTBEAT_SECONDS = 3.0
# Exceeds the time that a driver can spend in one native call without a heartbeat.
TIMEOUT_SECONDS = 90.0
# Runs that start together all release their lease, and retry after a random delay.
MAX_ATTEMPTS, MAX_BACKOFF_SECONDS = 4, 0.3
_leases_in_process: set[str] = set()


class Lease:
    """Each run writes its file and then lists the others, so at least one of two concurrent runs sees the other.

    The name identifies the holder, since a crash or a full disk can leave the file empty. The content is a heartbeat.
    """

    def __init__(self, directory: Location) -> None:
        self._directory = directory
        self.file = (
            directory
            / f"{_get_machine_id()}-{os.getpid()}-{psutil.Process().create_time():.0f}-{uuid.uuid4().hex}.lease"
        )
        self._released = threading.Event()
        self._lost = False
        self._heartbeat_thread = threading.Thread(target=self._send_heartbeats, daemon=True)

    def __enter__(self) -> Self:
        retrying = tenacity.Retrying(
            stop=tenacity.stop_after_attempt(MAX_ATTEMPTS),
            wait=tenacity.wait_random(0, MAX_BACKOFF_SECONDS),
            retry=tenacity.retry_if_result(operator.not_),
            retry_error_callback=lambda _: False,
        )
        if not retrying(self._acquire):
            output = self._directory.parent.parent
            raise InputError(f"Another run is writing to {output}. Wait for it to end, then run again.")
        return self

    def __exit__(self, *_: object) -> None:
        self._released.set()
        if self._heartbeat_thread.is_alive():
            self._heartbeat_thread.join()
        _leases_in_process.discard(self.file.name)
        with suppress(OSError):  # The next run removes it.
            self.file.delete()

    def confirm(self) -> None:
        """Raise InputError if another run removed this lease."""
        if self._lost or not self.file.is_file():
            raise InputError("Another run took over this output while this one was stalled. Run again when it ends.")

    def _acquire(self) -> bool:
        self._released.clear()
        self._lost, self._heartbeat_thread = False, threading.Thread(target=self._send_heartbeats, daemon=True)
        _leases_in_process.add(self.file.name)
        acquired = False
        try:
            self._write_heartbeat()
            self._heartbeat_thread.start()
            leases = {
                file.location: file for file in self._directory.list_files() if file.location.name.endswith(".lease")
            }
            own = leases.pop(self.file, None)
            # The modification time of this lease is the storage's current time, which may differ from the local clock.
            acquired = own is not None and all(_remove_if_expired(other, own.modified) for other in leases.values())
        finally:
            if not acquired:
                self.__exit__()
        return acquired

    def _write_heartbeat(self) -> None:
        self.file.write_bytes(str(time.time_ns()).encode())

    def _send_heartbeats(self) -> None:
        while not self._lost and not self._released.wait(HEARTBEAT_SECONDS):
            with suppress(OSError):  # The next heartbeat retries after a transient storage error.
                self._lost = not self.file.is_file()
                if not self._lost:
                    self._write_heartbeat()


def _remove_if_expired(lease: FileInfo, now: int) -> bool:
    machine, *holder = lease.location.name.split("-")
    if machine != _get_machine_id():
        is_alive = _wait_for_heartbeat(lease.location, TIMEOUT_SECONDS - (now - lease.modified) / 1e9)
    elif int(holder[0]) == os.getpid():  # A notebook's process outlives its runs.
        is_alive = lease.location.name in _leases_in_process
    else:
        is_alive = _is_running(int(holder[0]), int(holder[1]))
    if not is_alive:
        lease.location.delete()
    return not is_alive


def _wait_for_heartbeat(lease: Location, seconds: float) -> bool:
    if seconds <= 0:
        return False
    log.info(f"Waiting up to {seconds:.0f} s to see whether the run that holds this output is active")
    deadline = time.monotonic() + min(seconds, TIMEOUT_SECONDS)
    with suppress(FileNotFoundError):  # The holder released the lease.
        last_heartbeat = lease.read_bytes()
        while time.monotonic() < deadline:
            time.sleep(HEARTBEAT_SECONDS / 10)
            if lease.read_bytes() != last_heartbeat:
                return True
    return False


def _get_machine_id() -> str:
    """Identify the process id namespace by the host name and its first process. Containers can share a host name."""
    return compute_digest(
        socket.gethostname(), round(psutil.Process(min(filter(None, psutil.pids()))).create_time(), 1)
    )[:12]


def _is_running(pid: int, create_time: float) -> bool:
    try:
        process = psutil.Process(pid)
        return abs(process.create_time() - create_time) < 2 and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
