#!/usr/bin/env python3
"""Runs `locate` on releases with a known bug, each with a test that shows it, and beside a cold `cargo test`."""

import argparse
import json
import shutil
import statistics
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import subjects
from subjects import heading, row

Json = dict[str, Any]
TEST_FILE: str = "tests/reported.rs"


@dataclass
class Result:
    rank: int | None
    """Of the faulty function. Tied functions all get the worst rank."""
    is_in_first_blocks: bool
    is_pointed_at: bool
    """Whether one of those blocks names a faulty line itself."""
    seconds: float
    plain_seconds: float


def judge(suspects: list[Json], bug: Json, crate: Path) -> tuple[int | None, bool, bool]:
    text = (crate / bug["file"]).read_text().splitlines()
    faulty = {number for number, line in enumerate(text, 1) if any(piece in line for piece in bug["faults"])}

    def holds(suspect: Json) -> bool:
        first, last = suspect["lines"]
        return suspect["file"] == bug["file"] and any(first <= line <= last for line in faulty)

    best: dict[tuple[str, str], float] = {}
    for suspect in suspects:
        best.setdefault((suspect["file"], suspect["function"]), suspect["score"])
    scores = [best[it["file"], it["function"]] for it in suspects if holds(it)]
    first = [suspect for suspect in suspects[:3] if holds(suspect)]
    rank = sum(score >= max(scores) for score in best.values()) if scores else None
    return rank, bool(first), any(faulty & set(suspect.get("suspect_lines", [])) for suspect in first)


def locate(invmine: str, bug: Json, is_trained: bool) -> Result:
    crate = subjects.unpack(bug["crate"], bug["version"])
    flags = [f"--features={name}" for name in bug.get("features", [])]
    if is_trained:
        # As a user could: on the faulty release, before anyone has written the test.
        subjects.succeed([invmine, "--train", *flags], crate)
    (crate / "tests").mkdir(exist_ok=True)
    library = bug["crate"].replace("-", "_")
    (crate / TEST_FILE).write_text(f"extern crate {library};\n\n#[test]\nfn reported() {{\n{bug['test']}}}\n")
    if "autotests = false" in (manifest := (crate / "Cargo.toml").read_text()):
        (crate / "Cargo.toml").write_text(f'{manifest}\n[[test]]\nname = "reported"\npath = "{TEST_FILE}"\n')
    plain = subjects.measure(["cargo", "test", "--no-fail-fast", *flags], crate)
    if "test reported ..." not in plain.output or "test reported ... ok" in plain.output:
        raise SystemExit(f"the test does not show the bug of {bug['crate']}:\n{plain.output}")
    shutil.rmtree(crate / "target/debug")
    run = subjects.succeed([invmine, "locate", "-q", "--ignore-changes", "--format=json", *flags], crate)
    return Result(*judge(json.loads(run.output)["suspects"], bug, crate), run.seconds, plain.seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("crates", nargs="*")
    parser.add_argument("--trained", action="store_true", help="first train on the faulty release, without the test")
    parser.add_argument("--tuned", action="store_true", help="the bugs on which the weights were chosen, and no others")
    options, invmine = parser.parse_args(), subjects.invmine()
    subjects.WORK.mkdir(parents=True, exist_ok=True)
    results: list[Result] = []
    heading("Crate", "Rank", "In the first three blocks", "Its very line", "`locate`", "`cargo test`")
    for bug in tomllib.loads(Path(__file__).with_suffix(".toml").read_text())["bug"]:
        if bug["crate"] in options.crates if options.crates else bug.get("was_tuned_on", False) == options.tuned:
            results.append(it := locate(invmine, bug, options.trained))
            times = f"{it.seconds:.1f} s", f"{it.plain_seconds:.1f} s"
            row(f"{bug['crate']} {bug['version']}", it.rank, it.is_in_first_blocks, it.is_pointed_at, *times)
    first, five = (sum(it.rank is not None and it.rank <= most for it in results) for most in (1, 5))
    blocks, lines = sum(it.is_in_first_blocks for it in results), sum(it.is_pointed_at for it in results)
    ratio = statistics.median(it.seconds / it.plain_seconds for it in results)
    print(f"\nOf {len(results)}: {first} first, {five} in the first five, {blocks} in three blocks, {lines} by line.")
    print(f"The median time is {ratio:.1f}× that of `cargo test`.")


if __name__ == "__main__":
    main()
