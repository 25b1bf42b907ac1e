"""`stopwatch.py FILE COMMAND...` runs the command, and writes what it cost to FILE.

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
    cost = f"{seconds} {usage.ru_utime + usage.ru_stime} {peak / 1e6}"
    os.write(os.open(result, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), cost.encode())
    sys.exit(os.waitstatus_to_exitcode(status))
