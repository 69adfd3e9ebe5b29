"""Runs the programs in build/tests/robustness."""

import os
import re
import signal
import subprocess
import threading

from support import BUILD, ENDLESS_STDIN, RUNTIME

FOLDER = BUILD / "tests/robustness"
LIBRARY = FOLDER / "copy.so"
GPUS = [kind for kind in os.environ.get("TOUR_GPUS", "").split(",") if kind]


def environment(**settings):
    """No GPU unless the settings name one. Idle threads sleep, to spare the other tests."""
    inherited = {key: value for key, value in os.environ.items()
                 if not re.match("LIGHTER_|OMP_|KMP_|LIBOMP|.*_VISIBLE_DEVICES", key)}
    return {**inherited, "LD_LIBRARY_PATH": f"{BUILD}/tests/gpu/drivers:{RUNTIME.parent}",
            "STAND_IN_CODE": str(FOLDER / "tour.so"), "LIGHTER_DEVICES": "cpu", "HSA_XNACK": "0",
            "LIGHTER_CPU_DEVICES": "2", "OMP_TARGET_OFFLOAD": "mandatory", "OMP_NUM_THREADS": "2",
            "KMP_BLOCKTIME": "0", **settings}


def finish(command, settings, patience, reaps_early=False):
    """The status and both outputs, once the workers have gone too. The status is None after a hang."""
    with subprocess.Popen(command, env=settings, stdin=ENDLESS_STDIN, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE, text=True, errors="replace",
                          start_new_session=True) as process:
        if reaps_early:
            threading.Thread(target=process.wait).start()
        try:
            output = process.communicate(timeout=patience)
            return process.returncode, *output
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            return None, *process.communicate()
