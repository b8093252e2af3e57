"""Runs a command, and prints its wall time in seconds and its peak memory in bytes.

This is a separate small process because on Linux a child's peak memory includes that of its parent.
"""

import os
import subprocess
import sys
import time

start = time.perf_counter()
process = subprocess.Popen(sys.argv[1:], stdin=subprocess.DEVNULL, stdout=sys.stderr)
_, status, usage = os.wait4(process.pid, 0)
print(time.perf_counter() - start, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
process.returncode = os.waitstatus_to_exitcode(status)
sys.exit(process.returncode)
