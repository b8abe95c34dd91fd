"""Runs the named parts, or all, and rewrites their tables in docs/performance.md."""

import asyncio
import os
import platform
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import cost
import intake
import limits
import local
import processor
import scale
from report import publish
from support import HERE, WORK

import scripts

PARTS = {
    "intake": intake.run,
    "processor": processor.run,
    "cost": cost.run,
    "local": local.run,
    "scale": scale.run,
    "lists": scale.lists,
    "scripts": scripts.run,
    "limits": limits.run,
}

names = sys.argv[1:] or list(PARTS)
if unknown := set(names) - set(PARTS):
    sys.exit(f"There is no part named {', '.join(unknown)}. The parts are {', '.join(PARTS)}.")

for name in names:
    shutil.rmtree(WORK, ignore_errors=True)
    WORK.mkdir(parents=True)
    started = time.monotonic()
    asyncio.run(asyncio.wait_for(PARTS[name](), 1800))
    print(f"{name} took {time.monotonic() - started:.0f} s\n", flush=True)
shutil.rmtree(WORK)

# After a part alone, the other tables may be from another machine.
if set(names) == set(PARTS):
    cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[1]
    rust = subprocess.check_output(["rustc", "--version"], text=True).split()[1]
    node = subprocess.check_output([HERE / "with-node", "node", "--version"], text=True).strip(" v\n")
    machine = [f"{os.cpu_count()} cores of {cpu}, Linux", rust, platform.python_version(), node]
    publish("machine", ["Machine", "Rust", "Python", "Node"], [machine])
