"""`stopwatch.py FILE COMMAND...` runs the command, and writes its seconds and peak bytes to FILE.

A process of its own, because a child's peak memory starts at that of the parent it came from.
"""

import os
import sys
import time

if __name__ == "__main__":
    result, *command = sys.argv[1:]
    started = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
    seconds = time.perf_counter() - started
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    os.write(os.open(result, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), f"{seconds} {peak}".encode())
    sys.exit(os.waitstatus_to_exitcode(status))
