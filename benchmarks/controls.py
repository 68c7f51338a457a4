"""The best that any observer of the audit scores on each controlled family, declared cues apart."""

import argparse

import cogrel

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("-n", type=int, default=1000, help="trials of each task and family")
parser.add_argument("--task", action="append", help="repeat for several (default: all four)")
arguments = parser.parse_args()

for task in arguments.task or ("mts", "sd", "sosd", "rmts"):
    for family in (name for name in cogrel.describe("families") if name.startswith("controlled/")):
        findings = cogrel.audit(task, family, n=arguments.n)
        scored = findings[findings["accuracy"].notna() & ~findings["declared"]].set_index("cue")["accuracy"]
        best = f"{scored.max():6.1%}  {scored.idxmax():14}"
        print(f"{task:5}{family:30}{best} pixel-match {scored['pixel-match']:.1%}", flush=True)
