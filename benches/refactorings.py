#!/usr/bin/env python3
"""Runs `check --against` between published releases whose source changed and whose behaviour should not have."""

import argparse
import json
import shutil
import subprocess
from pathlib import Path

import subjects
from subjects import heading, measure, row

RELEASES: list[tuple[str, str, str]] = [
    ("dissimilar", "1.0.7", "1.0.8"),
    ("dissimilar", "1.0.8", "1.0.9"),
    ("form_urlencoded", "1.2.1", "1.2.2"),
    ("heck", "0.3.2", "0.3.3"),
    ("hex", "0.4.2", "0.4.3"),
    ("httpdate", "1.0.2", "1.0.3"),
    ("itoa", "1.0.11", "1.0.14"),
    ("levenshtein", "1.0.4", "1.0.5"),
    ("percent-encoding", "2.2.0", "2.3.0"),
    ("percent-encoding", "2.3.1", "2.3.2"),
    ("semver", "1.0.16", "1.0.17"),
    ("semver", "1.0.18", "1.0.21"),
    ("semver", "1.0.23", "1.0.24"),
    ("semver", "1.0.26", "1.0.27"),
    ("shell-words", "1.0.0", "1.1.0"),
    ("shlex", "1.0.0", "1.1.0"),
    ("strsim", "0.11.0", "0.11.1"),
    ("urlencoding", "2.1.0", "2.1.2"),
    ("urlencoding", "2.1.2", "2.1.3"),
    ("utf8parse", "0.2.0", "0.2.1"),
]
GIT: list[str] = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.com"]


def changed(name: str, old: str, new: str) -> Path:
    """The newer release, in a repository whose one commit has the older one's product code and manifest."""
    crate, older = subjects.unpack(name, new), subjects.unpack(name, old, "older")
    (crate / "src").rename(older / "newer")
    shutil.copytree(older / "src", crate / "src")
    manifest = (crate / "Cargo.toml").read_bytes()
    shutil.copy(older / "Cargo.toml", crate)
    script = older / "build.rs"
    has_lost_script = script.exists() and not (crate / "build.rs").exists()
    if has_lost_script:
        shutil.copy(script, crate)
    (crate / ".gitignore").write_text("/target\n")
    for command in (["init", "-q"], ["add", "-A"], ["commit", "-qm", old]):
        subprocess.run([*GIT, *command], cwd=crate, check=True)
    shutil.rmtree(crate / "src")
    (older / "newer").rename(crate / "src")
    (crate / "Cargo.toml").write_bytes(manifest)
    if has_lost_script:
        (crate / "build.rs").unlink()
    return crate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("crates", nargs="*", help="only these")
    crates, invmine = parser.parse_args().crates, subjects.invmine()
    heading("Crate", "Releases", "Compared", "Not compared", "Sequences", "Differences", "Exit code", "Time")
    for name, old, new in (release for release in RELEASES if release[0] in crates or not crates):
        run = measure([invmine, "check", "--against", "HEAD", "-q", "--format=json"], changed(name, old, new))
        if run.status != 0:
            (subjects.WORK / f"{name}-{new}.log").write_text(run.output)
        check = json.JSONDecoder().raw_decode(run.output, run.output.index("{\n"))[0]["check"] if "{\n" in run.output else {}
        reach = len(check.get("compared", [])), len(check.get("uncompared", [])), check.get("scripts")
        found = len(check.get("differences", []))
        row(name, f"{old} to {new}", *reach, found, run.status >> 8, f"{run.seconds:.0f} s")


if __name__ == "__main__":
    main()
