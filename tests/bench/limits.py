"""The gateway in a simulated AWS account. Time is virtual, so this needs no release build or idle machine."""

import subprocess

from report import publish, verdict
from support import ROOT


async def run():
    lines = subprocess.check_output(["make", "--silent", "bench-limits"], cwd=ROOT, text=True).splitlines()
    rows = [[*row, verdict(is_met == "true")] for *row, is_met in (line.split("\t") for line in lines)]
    publish("limits", ["Case", "Target", "Simulated", ""], rows)
