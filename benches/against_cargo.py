#!/usr/bin/env python3
"""Measures what a review, a rerun and a first run cost, as multiples of `cargo test`."""

import argparse
import json
import re
import shutil
import statistics
from collections.abc import Callable
from pathlib import Path

import subjects
from subjects import heading, row, succeed

# A crate, a file, and an expression in one of its functions.
EDITS: list[tuple[str, str, str]] = [
    ("strsim", "src/lib.rs", "count += 1"),
    ("dissimilar", "src/range.rs", "self.len == 0"),
    ("semver", "src/eval.rs", "ver.major > cmp.major"),
    ("humantime", "src/date.rs", "y % 4 == 0"),
]
ROUNDS: int = 3
FIRST_RUNS: dict[str, str] = {"datealgo": "mostly `const fn`", "base64ct": "proptest", "fastrand": "heavy random tests"}
CARGO_TEST: list[str] = ["cargo", "test", "-q"]


def ratio(crate: Path, edit: Callable[[int], None], command: list[str]) -> str:
    """The median over a few edits. The one before them leaves both builds as a day's work would."""
    plain: list[float] = []
    ours: list[float] = []
    for number in range(ROUNDS + 1):
        subjects.commit(crate)
        edit(number)
        plain.append(succeed(CARGO_TEST, crate).seconds)
        ours.append(succeed(command, crate).seconds)
    theirs, own = (statistics.median(times[1:]) for times in (plain, ours))
    return f"{own:.1f} s / {theirs:.1f} s = {own / theirs:.1f}×"


def costs_of_edits(invmine: str, name: str, file: str, old: str) -> list[str]:
    crate = subjects.unpack(name)
    path, source = crate / file, (crate / file).read_text()
    assert old in source, f"{file} has changed"
    for command in (CARGO_TEST, [invmine, "accept", "--no-explore"]):
        succeed(command, crate)

    def reword(number: int) -> None:
        path.write_text(source.replace(old, "(" * (number + 1) + old + ")" * (number + 1), 1))

    def add_function(number: int) -> None:
        path.write_text(path.read_text() + f"\n#[allow(dead_code)]\nfn spare_{number}(n: u8) -> u8 {{ n + 1 }}\n")

    def add_comment(number: int) -> None:
        path.write_text(re.sub(r"(?m)^( *(pub )?fn )", rf"/// Edit {number}.\n\1", path.read_text(), count=1))

    review = ratio(crate, reword, [invmine, "review", "HEAD"])
    return [review, *(ratio(crate, edit, [invmine]) for edit in (add_function, add_comment))]


def edits(invmine: str, crates: list[str]) -> None:
    heading("Crate", "`review`, after a small edit", "A full run, after a new function", "After a doc comment")
    for name, *edit in EDITS:
        if not crates or name in crates:
            row(name, *costs_of_edits(invmine, name, *edit))


def first_runs(invmine: str, crates: list[str]) -> None:
    heading("Crate", "Kind", "`cargo test`", "invmine", "Ratio")
    for name in crates or FIRST_RUNS:
        crate = subjects.unpack(name)
        plain = succeed(CARGO_TEST, crate).seconds
        shutil.rmtree(crate / "target")
        ours = succeed([invmine], crate).seconds
        row(name, FIRST_RUNS.get(name, ""), f"{plain:.1f} s", f"{ours:.1f} s", f"{ours / plain:.1f}×")


def services(invmine: str, crates: list[str]) -> None:
    heading("Crate", "Mutants", "`cargo test`", "invmine", "Ratio", "Megabytes: `target/debug`, `target/invmine`")
    for name in crates or subjects.ASYNC_CRATES:
        crate = subjects.unpack(name)
        plain = succeed(CARGO_TEST, crate).seconds
        theirs = megabytes(crate / "target")
        shutil.rmtree(crate / "target")
        ours = succeed([invmine], crate).seconds
        mutants = json.loads((crate / "target/invmine/report.json").read_text())["mutants"]
        sizes = f"{theirs}, {megabytes(crate / 'target')}"
        row(name, str(len(mutants)), f"{plain:.1f} s", f"{ours:.1f} s", f"{ours / plain:.1f}×", sizes)


def megabytes(folder: Path) -> int:
    """A file with several names counts once."""
    files = [path.lstat() for path in folder.rglob("*")]
    return sum({file.st_ino: file.st_size for file in files}.values()) >> 20


def main() -> None:
    parts = {"edits": edits, "first-runs": first_runs, "services": services}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=list(parts))
    parser.add_argument("crates", nargs="*")
    options = parser.parse_args()
    subjects.WORK.mkdir(parents=True, exist_ok=True)
    parts[options.part](subjects.invmine(), options.crates)


if __name__ == "__main__":
    main()
