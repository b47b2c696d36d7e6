#!/usr/bin/env python3
"""Measures what reruns, tracing, mining, the sandbox and suggestions cost, and how time and memory grow."""

import argparse
import json
import re
import statistics
import subprocess
import time
from pathlib import Path

import subjects
from subjects import heading, row, succeed

# A crate, a function that calls no other, its file, and an edit that does not change what it does.
LEAVES: list[tuple[str, str, str, str, str]] = [
    ("regex-syntax", "is_word_byte", "src/lib.rs", "b'_' | b'0'..=b'9' |", "b'0'..=b'9' | b'_' |"),
    ("regex-syntax", "is_meta_character", "src/lib.rs", "'-' | '~' => true", "'~' | '-' => true"),
    ("humantime", "is_leap_year", "src/date.rs", "y % 4 == 0 &&", "y & 3 == 0 &&"),
]


def reruns(invmine: str) -> None:
    heading("Crate", "Cold", "No change", "Edited function", "Verdicts reused", "After the edit")
    for name, function, file, old, new in LEAVES:
        crate = subjects.unpack(name)
        cold, same = (succeed([invmine, *subjects.SWAPS], crate).seconds for _ in range(2))
        source = (crate / file).read_text()
        assert source.count(old) == 1, f"{file} has changed"
        (crate / file).write_text(source.replace(old, new))
        edited = succeed([invmine, *subjects.SWAPS], crate)
        reused = re.findall(r"Reusing ([\d,]+) verdict", edited.output)[0]
        unchanged, rerun = (f"{seconds:.1f} s ({seconds / cold:.1%})" for seconds in (same, edited.seconds))
        row(name, f"{cold:.1f} s", unchanged, f"`{function}`", reused, rerun)


def plain_seconds(crate: Path) -> float:
    """Runs each test in a process of its own, as invmine does."""
    built = succeed(["cargo", "test", "-q", "--tests", "--no-run", "--message-format=json"], crate).output
    messages = [json.loads(line) for line in built.splitlines() if line.startswith("{")]
    total = 0.0
    for binary in (it["executable"] for it in messages if it.get("executable") and it["profile"]["test"]):
        for test in re.findall(r"(?m)^(.+): test$", succeed([binary, "--list"], crate).output):
            started = time.monotonic()
            subprocess.run([binary, "--exact", test, "--test-threads=1"], cwd=crate, check=True, capture_output=True)
            total += time.monotonic() - started
    return total


def tracing(invmine: str) -> None:
    heading("Crate", "Plain tests", "Traced", "Ratio")
    for name in subjects.CRATES:
        crate = subjects.unpack(name)
        output = succeed([invmine, "mine", "-v", "-j1", "--no-doctests"], crate).output
        traced, plain = float(re.findall(r"the tests take ([\d.]+) s", output)[-1]), plain_seconds(crate)
        row(name, f"{plain:.2f} s", f"{traced:.2f} s", f"{traced / plain:.1f}×")


def generated(functions: int, tests: int, calls: int) -> Path:
    crate = subjects.empty("generated")
    (crate / "Cargo.toml").write_text('[package]\nname = "made"\nedition = "2024"\n[lib]\npath = "lib.rs"\n[workspace]')
    items = [f"pub fn f{n}(a: u64) -> u64 {{ if a % 3 == 0 {{ a + {n} }} else {{ a * 2 }} }}" for n in range(functions)]
    for test in range(tests):
        called = sorted({*range(test, functions, tests), test % functions})
        checks = " ".join(f"assert!(f{n}(a) >= a);" for n in called)
        items.append(f"#[test] fn t{test}() {{ for a in 0..{calls} {{ {checks} }} }}")
    (crate / "lib.rs").write_text("\n".join(items))
    return crate


def growth(invmine: str) -> None:
    heading("Ten times the", "Time", "Peak memory")
    base = {"functions": 100, "tests": 100, "calls": 1000}
    small = succeed([invmine], generated(**base))
    for name, size in base.items():
        large = succeed([invmine], generated(**{**base, name: size * 10}))
        row(name, f"{large.seconds / small.seconds:.1f}×", f"{large.megabytes / small.megabytes:.1f}×")


def sandbox(invmine: str) -> None:
    """Takes turns, so that a machine which slows down affects both alike."""
    heading("Crate", "With no sandbox", "With it", "Ratio")
    runs: dict[bool, list[float]] = {False: [], True: []}
    for is_on in [False, True, True, False] * 3:
        runs[is_on].append(succeed([invmine, *([] if is_on else ["--no-sandbox"])], subjects.unpack("semver")).seconds)
    without, within = (statistics.median(runs[is_on]) for is_on in (False, True))
    row("semver", f"{without:.1f} s", f"{within:.1f} s", f"{within / without:.2f}×")


def expressions(invmine: str) -> None:
    heading("Ten times the terms", "Time", "Peak memory")
    kinds = {
        "A condition, from 15": (15, "bool { x == 1", " || x == 2 && x > 0", []),
        "`list` on a sum, from 55": (55, "i64 { x", " + x", ["list"]),
    }
    for name, (terms, start, term, command) in kinds.items():
        measures = []
        for count in (terms, terms * 10):
            crate = generated(1, 1, 1)
            (crate / "lib.rs").write_text(f"pub fn f(x: i64) -> {start}{term * count} }} #[test] fn t() {{ f(1); }}")
            measures.append(succeed([invmine, *command], crate))
        small, large = measures
        row(name, f"{large.seconds / small.seconds:.1f}×", f"{large.megabytes / small.megabytes:.1f}×")


def missed(output: str) -> set[str]:
    report = json.loads(output[output.index("{") :])
    return {mutant["id"] for mutant in report["mutants"] if "diagnosis" in mutant}


def suggestions(invmine: str) -> None:
    heading("Crate", "Missed mutants", "Fixed", "Lines for each", "Time", "Against the run", "Peak memory")
    for name in ("dissimilar", "humantime", "lru", "semver", "strsim"):
        crate, run = subjects.unpack(name), [invmine, "-q", "--format=json"]
        first, patch = succeed(run, crate), succeed([invmine, "suggest", "-q", "--apply"], crate)
        before, lines = missed(first.output), len(re.findall(r"(?m)^\+(?!\+\+)", patch.output))
        fixed = len(before - missed(succeed([*run, "--fresh"], crate).output))
        costs = f"{patch.seconds:.0f} s", f"{patch.seconds / first.seconds:.1f}×", f"{patch.megabytes:.0f} MB"
        row(name, len(before), f"{fixed / len(before):.0%}", f"{lines / fixed:.1f}", *costs)


def mining(invmine: str, trace: Path) -> None:
    heading("Trace", "`gzip -t`", "`mine`", "Ratio", "Peak memory")
    unpacking, mined = (succeed([*command, trace.name], trace.parent) for command in (["gzip", "-t"], [invmine, "mine"]))
    ratio = f"{mined.seconds / unpacking.seconds:.1f}×"
    row(trace.name, f"{unpacking.seconds:.2f} s", f"{mined.seconds:.2f} s", ratio, f"{mined.megabytes:.0f} MB")


def main() -> None:
    parts = {"reruns": reruns, "tracing": tracing, "growth": growth, "expressions": expressions, "sandbox": sandbox}
    parts["suggestions"] = suggestions
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--trace", type=Path, help="a .dtrace.gz file to mine")
    options, invmine = parser.parse_args(), subjects.invmine()
    subjects.WORK.mkdir(parents=True, exist_ok=True)
    for part in options.parts:
        parts[part](invmine)
    if options.trace:
        mining(invmine, options.trace.resolve())


if __name__ == "__main__":
    main()
