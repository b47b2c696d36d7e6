#!/usr/bin/env python3
"""Edits published crates at random. After each edit, the cache must agree with --fresh, and --since with the full gate."""

import argparse
import json
import random
import re
import subprocess
from pathlib import Path

import subjects
from subjects import heading, row

# A name, a pattern, and what replaces one match of it. `{n}` is the number of the edit.
EDITS: list[tuple[str, str, str]] = [
    ("doc comment", r"(?m)^(pub fn )", r"/// Edit {n}.\n\1"),
    ("new function", r"\Z", r"\n#[allow(dead_code)]\nfn spare_{n}() {{}}\n"),
    ("ignored test", r"#\[test\](?!\s*#\[ignore)", r"#[test] #[ignore]"),
    ("test under cfg", r"#\[test\]", r"#[cfg(any())] #[test]"),
    ("assertion off", r"(?m)^( +)(assert(_eq)?!\(.*\);)$", r"\1if false {{ \2 }}"),
    ("fence", r"(?m)^( */// ```)(rust)?$(?=\n */// *\w)", r"\1no_run"),
    ("statement", r"(?m)^( +let \w+ = )([^;\n]+);$", r"\1{{ \2 }};"),
]


def gate(invmine: str, crate: Path, *flags: str) -> tuple[int, dict[str, tuple[str, str]], int]:
    """The exit status, each mutant's outcome and diagnosis, and how many mutants were run."""
    command = [invmine, "--deny-new-survivors", "--format", "json", *flags]
    done = subprocess.run(command, cwd=crate, capture_output=True, text=True, check=False, timeout=3600)
    mutants = json.loads(done.stdout or "{}").get("mutants", [])
    redone = sum(int(n.replace(",", "")) for line in re.findall(r"Redoing .*", done.stderr) for n in re.findall(r"([\d,]+) verdict", line))
    return done.returncode, {it["id"]: (it["outcome"], it.get("diagnosis", "")) for it in mutants}, redone


def edit(crate: Path, number: int, chance: random.Random, original: dict[Path, str]) -> str:
    """An edit that would leave no test is replaced by one that undoes them all, since a gate would then measure nothing."""
    while True:
        (name, pattern, replacement), file = chance.choice(EDITS), chance.choice(sorted(original))
        text = file.read_text()
        if matches := list(re.finditer(pattern, text)):
            found = chance.choice(matches)
            file.write_text(text[: found.start()] + found.expand(replacement.format(n=number)) + text[found.end() :])
            tested = subprocess.run(["cargo", "test"], cwd=crate, capture_output=True, text=True, check=False)
            if tested.returncode != 0:
                file.write_text(text)
            elif re.search(r"(?m)^test \S+ \.\.\. ok$", tested.stdout):
                return name
            else:
                for path, first in original.items():
                    path.write_text(first)
                return "all undone"


def series(invmine: str, name: str, compared: range, chance: random.Random) -> int:
    """Gives the number of edits after which the runs differed."""
    crate, differences, full = subjects.unpack(name), 0, 2
    original = {path: path.read_text() for folder in ("src", "tests") for path in (crate / folder).rglob("*.rs")}
    for number in range(compared.start):
        row(name, edit(crate, number, chance, original), "", "", "", "not compared")
    for number in compared:
        # As in a team, the lock is written again only when the gate has failed.
        if full != 0:
            subjects.succeed([invmine, "accept", "--no-explore"], crate)
        subjects.commit(crate)
        kind = edit(crate, number, chance, original)
        status, cached, redone = gate(invmine, crate)
        since, _, _ = gate(invmine, crate, "--since", "HEAD", "--work-dir", "target/since")
        full, fresh, _ = gate(invmine, crate, "--fresh", "--work-dir", "target/fresh")
        agrees = cached == fresh and status == since == full and full in (0, 2)
        apart = {key: (cached.get(key), verdict) for key, verdict in fresh.items() if cached.get(key) != verdict}
        differences += not agrees
        row(name, kind, f"{redone} of {len(fresh)}", since, full, "yes" if agrees else f"NO: {apart}")
    return differences


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("crates", nargs="*", default=["dissimilar", "pico-args", "shell-words"])
    parser.add_argument("--edits", type=int, default=100)
    parser.add_argument("--start", type=int, default=0, help="make so many edits first, to take up a series")
    parser.add_argument("--seed", type=int, default=0)
    options, invmine = parser.parse_args(), subjects.invmine()
    subjects.WORK.mkdir(parents=True, exist_ok=True)
    heading("Crate", "Edit", "Verdicts redone", "`--since`", "Full gate", "Agree")
    compared = range(options.start, options.edits)
    differences = [series(invmine, name, compared, random.Random(options.seed)) for name in options.crates]
    raise SystemExit(any(differences))


if __name__ == "__main__":
    main()
