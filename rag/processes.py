"""Helper processes, which end with the one that started them."""

import os
import threading
import time

import loky

IDLE_SECONDS = 600


def _start(parent: int, niceness: int) -> None:
    if hasattr(os, "nice"):
        os.nice(niceness)

    def exit_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(0)

    threading.Thread(target=exit_with_parent, daemon=True).start()


def worker_process(environment: dict[str, str], niceness: int = 0) -> loky.ProcessPoolExecutor:
    """It starts afresh, with nothing of our memory. Unlike multiprocessing, loky does not rerun the caller's script."""
    return loky.ProcessPoolExecutor(
        1, timeout=IDLE_SECONDS, initializer=_start, initargs=(os.getpid(), niceness), env=environment
    )
