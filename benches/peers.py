#!/usr/bin/env python3
"""Runs invmine, cargo-gamma and cargo-mutants side by side, each from a cold build."""

import argparse
import json
import statistics
import subprocess
from pathlib import Path

import subjects
from subjects import heading, row

GAMMA: list[str] = ["gamma", "run", "--no-relaunch", "--memory", "off", "--minimum-test-timeout", "1"]
MUTATORS: list[str] = ["--mutators", "relational,arith,logical,assign,bitwise,shift"]
# That one compiles only under edition 2015.
CRATES: list[str] = [name for name in subjects.CRATES if name != "rustc-demangle"] + subjects.ASYNC_CRATES
MUTANTS: list[str] = ["mutants", "-j2", "--minimum-test-timeout", "5"]
MUTANTS += ["-F", r"replace (\S{1,3}) with (\S{1,3}) in", "--", "--tests"]


def viable(tool: str, crate: Path) -> int:
    """The mutants that compile and have a verdict. Only cargo-mutants reports those of an unfinished run."""
    names = {
        "invmine": "target/invmine/report.json",
        "cargo-gamma": "target/cargo-gamma/gamma-report.json",
        "cargo-mutants": "mutants.out/outcomes.json",
    }
    if not (crate / names[tool]).exists():
        return 0
    report = json.loads((crate / names[tool]).read_text())
    if tool == "invmine":
        return sum(mutant["outcome"] not in ("unviable", "skipped") for mutant in report["mutants"])
    if tool == "cargo-gamma":
        statuses = [mutant["status"] for file in report["files"].values() for mutant in file["mutants"]]
        return sum(status not in ("CompileError", "Ignored", "Pending") for status in statuses)
    return int(report["caught"] + report["missed"] + report["timeout"])


def unpack(name: str) -> Path:
    """cargo-gamma takes every mutant of edition 2015 for a compile error, so such a crate is moved to 2018."""
    crate = subjects.unpack(name)
    manifest = crate / "Cargo.toml"
    if "\nedition = " not in (text := manifest.read_text()):
        manifest.write_text(text.replace("[package]", '[package]\nedition = "2018"', 1))
        subprocess.run(["cargo", "fetch", "-q"], cwd=crate, check=True)
    return crate


def listed(gamma: str, crate: Path) -> int:
    """A run that was stopped has decided fewer mutants than these."""
    lines = subprocess.run([gamma, "gamma", "list", "mutants", *MUTATORS], cwd=crate, check=True, capture_output=True)
    return len(lines.stdout.splitlines())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("crates", nargs="*", default=CRATES, help=", ".join(CRATES))
    parser.add_argument("--limit", type=float, default=1800, help="the seconds that cargo-gamma gets")
    parser.add_argument("--sample", type=float, default=60, help="the seconds that cargo-mutants gets; 0 leaves it out")
    options = parser.parse_args()
    tools = {
        "invmine": ([subjects.invmine(), "--timings", *subjects.SWAPS], 3600),
        "cargo-gamma": ([subjects.install("cargo-gamma", "0.4.0"), *GAMMA, *MUTATORS], options.limit),
    }
    if options.sample:
        tools["cargo-mutants"] = ([subjects.install("cargo-mutants", "27.1.0"), *MUTANTS], options.sample)
    ratios: list[float] = []
    phases: dict[str, dict[str, float]] = {}
    heading("Crate", "Tool", "Viable mutants", "Wall time", "A second", "Lead in time", "Peak memory")
    for name in options.crates:
        rates: dict[str, float] = {}
        seconds: dict[str, float] = {}
        for tool, (command, limit) in tools.items():
            crate = unpack(name)
            run = subjects.measure(command, crate, limit)
            is_bound = tool == "cargo-gamma" and not run.finished
            count = listed(command[0], crate) if is_bound else viable(tool, crate)
            rates[tool] = count / run.seconds
            seconds[tool] = run.seconds
            lead = f"{seconds[tool] / seconds['invmine']:.1f}×" if tool == "cargo-gamma" else ""
            time = f"{run.seconds:.1f} s" + ("" if run.finished else ", stopped")
            decided, lead = (f"under {count}", f"over {lead}") if is_bound else (str(count), lead)
            row(name, tool, decided, time, f"{rates[tool]:.1f}", lead, f"{run.megabytes:.0f} MB")
            if tool == "invmine":
                timings = json.loads((crate / "target/invmine/report.json").read_text())["timings"]
                phases[name] = {timing["phase"]: timing["seconds"] for timing in timings}
        if rates["cargo-gamma"]:
            ratios.append(seconds["cargo-gamma"] / seconds["invmine"])
    if ratios:
        mean = statistics.geometric_mean(ratios)
        print(f"\nOn {len(ratios)} crates, the geometric mean of the lead in wall time is {mean:.1f}×.")
    heading("invmine's phase, in seconds", *phases)
    for phase in dict.fromkeys(phase for own in phases.values() for phase in own):
        row(phase, *(f"{own.get(phase, 0):.1f}" for own in phases.values()))


if __name__ == "__main__":
    main()
