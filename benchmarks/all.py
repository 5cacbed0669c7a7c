"""Run the benchmarks behind docs/benchmarks.md, one after another. It takes about three hours."""

import argparse
import subprocess
import sys
from pathlib import Path

GENERATED = ["throughput", "scale", "reading", "atlas", "intervals"]
GENERATED += ["survival_claims"]
ON_DATA = [
    *("waits", "teams", "lengths", "tables", "markers", "narrow", "ablation"),
    *(
        "certainty",
        "false_alarms",
        "findings",
        "risks",
        "new_data",
        "cohorts",
        "abstaining",
        "thresholds",
        "cards",
    ),
    *("laws", "laws --junk 0", "laws --junk 5000", "laws --noise 0.1"),
    *("panels", "outcomes", "outcome_checks operon", "outcome_checks intervals"),
    *("outcome_checks noise", "outcome_checks subgroups"),
    *("outcome_checks seconds", "outcome_checks scorers", "outcome_checks cancelling"),
    *("pictures", "mog3p_speed", "history_cost", "panel_speed", "report_size"),
    "pictures --sets coil20 sc_pbmc_facs --umap coil20 sc_pbmc_facs",
    *("study_checks shuffles", "study_checks jobs", "study_checks limits"),
    *("study_checks shuffles --set reg_gasoline", "study_checks shuffles --set surv_aml"),
    *("study_checks copies", "study_checks copies_at_scale"),
]
WITH_WEKA = ["weka_agreement", "weka_c45"]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="the folder of .npz files; without it, only generated data")
    parser.add_argument("--weka", default="/usr/share/java/weka.jar", type=Path)
    args = parser.parse_args()
    plan = {name: [] for name in GENERATED}
    if args.data:
        plan |= {name: ["--data", args.data] for name in ON_DATA}
    if args.data and args.weka.exists():
        plan |= {name: ["--data", args.data, "--weka", args.weka] for name in WITH_WEKA}
    failed = []
    for name, options in plan.items():
        print(f"\n== {name}", flush=True)
        script, *words = name.split()
        path = Path(__file__).with_name(f"{script}.py")
        if subprocess.run([sys.executable, path, *words, *options], check=False).returncode:
            failed.append(name)
    if skipped := [it for it in ON_DATA + WITH_WEKA if it not in plan]:
        print(f"\nSkipped, for want of --data or --weka: {', '.join(skipped)}")
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
