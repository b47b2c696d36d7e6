#!/usr/bin/env python3
"""Measures how many guaranteed invariants are false, and how many public functions have one."""

import argparse
import json
import re
from pathlib import Path
from typing import Any

import subjects
from subjects import heading, row, succeed

CRATES: list[str] = ["semver", "strsim", "dissimilar", "lru", "globset"]


def is_public(crate: Path, function: dict[str, Any]) -> bool:
    line = (crate / function["file"]).read_text().splitlines()[function["line"] - 1]
    return re.match(r"\s*pub (const )?fn ", line) is not None


def says_something(function: dict[str, Any], report: dict[str, Any]) -> bool:
    """An input that is never tried does not count, and nor does a value that is left alone."""
    in_law = any(function["name"] in law["functions"] and not law["failures"] for law in report.get("laws", []))
    return in_law or any(not {"never_tried", "unchanged"} & set(invariant) for invariant in function["invariants"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("crates", nargs="*", default=CRATES)
    crates, invmine = parser.parse_args().crates, subjects.invmine()
    heading("Crate", "Guaranteed", "Broken by longer exploring", "Tests that break one", "Public functions with one")
    for name in crates:
        crate = subjects.unpack(name)
        output = succeed([invmine, "mine", "--validate", "-q", "--format=json"], crate).output
        (subjects.WORK / f"{name}-invariants.json").write_text(output := output[output.index("{\n") :])
        report = json.loads(output)
        holdout, public = report["holdout"], [it for it in report["functions"] if is_public(crate, it)]
        generated, told = holdout["generated"], sum(says_something(it, report) for it in public)
        tests = f"{len(holdout['breaking'])} of {holdout['tests']}"
        row(name, generated["invariants"], len(generated["broken"]), tests, f"{told} of {len(public)}")


if __name__ == "__main__":
    main()
