"""Runs a program under the injector of tests/robustness/injector, and reads its ledger."""

import ctypes
import os
from collections import Counter
from dataclasses import dataclass

from support import RUNTIME, run
from tour_support import FOLDER, finish

INJECTOR = FOLDER / "injector.so"
ROLES = ("program", "monitor", "worker")
KINDS = (None, "block", "descriptor", "library")
PATIENCE = 60
Site, Count = ctypes.c_char * 48, ctypes.c_int64


class Held(ctypes.Structure):
    _fields_ = [("key", ctypes.c_uint64), ("process", ctypes.c_int32), ("role", ctypes.c_int32),
                ("site", Site)]


class Ledger(ctypes.Structure):
    _fields_ = [("role", Count), ("first", Count), ("last", Count), ("calls", Count * 3),
                ("mapped_pages", Count * 3), ("failures", Count), ("held_count", Count),
                ("failed_function", Site), ("failed_site", Site),
                ("call_sites", ctypes.c_uint32 * 4096 * 3), ("held", Held * 2048)]


@dataclass(frozen=True)
class Failure:
    role: str
    number: int
    lasts: bool  # all later calls fail too

    def __str__(self):
        return f"{self.role}:{self.number}{'+' if self.lasts else ''}"


@dataclass
class Outcome:
    status: int | None  # None if it hung, or left a process behind
    stdout: str
    stderr: str
    sites: dict  # for each role, where each of its calls came from
    function: str  # that failed first, if any did
    site: str
    held: Counter  # at the end, by role, kind and site


def source_line(site):
    file, _, offset = site.partition(" ")
    return run("addr2line", "-fisp", "-e", RUNTIME.parent / file, offset).stdout.strip().replace("\n", "") if site else ""


def read_held(ledger):
    """A monitor only waits, and then ends with all that it has."""
    held = Counter((ROLES[thing.role], KINDS[thing.key >> 60], thing.site.decode())
                   for thing in ledger.held[:ledger.held_count] if thing.key)
    # A library may be found under a second name.
    for role, kind, site in list(held):
        if kind == "library":
            held[role, kind, ""] += held.pop((role, kind, site))
    held.update({(role, "page", ""): pages for role, pages in zip(ROLES, ledger.mapped_pages)})
    return Counter({key: count for key, count in held.items() if key[0] != "monitor"})


def inject(command, environment, failure=None):
    """The command must preload INJECTOR into the processes that are to be counted."""
    ledger = Ledger()
    if failure:
        ledger.role, ledger.first = ROLES.index(failure.role), failure.number
        ledger.last = 1 << 62 if failure.lasts else failure.number
    with open(os.memfd_create("ledger"), "r+b", buffering=0) as file:
        file.write(ledger)
        # A monitor in which every call fails learns of the program's end only once that is reaped.
        ending = finish(command, {**environment, "INJECTOR_LEDGER": f"/proc/{os.getpid()}/fd/{file.fileno()}"},
                        PATIENCE, reaps_early=failure and failure.role == "monitor" and failure.lasts)
        file.seek(0)
        file.readinto(ledger)
    sites = {role: ledger.call_sites[i][:ledger.calls[i]] for i, role in enumerate(ROLES)}
    assert failure or [len(sites[role]) for role in ROLES] == list(ledger.calls), "the ledger is too small"
    return Outcome(*ending, sites, ledger.failed_function.decode(), ledger.failed_site.decode(),
                   read_held(ledger))
