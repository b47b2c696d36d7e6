"""Fetches the crates and tools that the benchmarks use, and times a command."""

import os
import resource
import shutil
import signal
import subprocess
import tarfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path

REPOSITORY: Path = Path(__file__).resolve().parent.parent
WORK: Path = Path(os.environ.get("INVMINE_BENCH_DIR", REPOSITORY / "target" / "bench"))
CRATES: dict[str, str] = {
    "semver": "1.0.26",
    "dissimilar": "1.0.10",
    "humantime": "2.2.0",
    "strsim": "0.11.1",
    "lru": "0.16.1",
    "globset": "0.4.16",
    "regex-syntax": "0.8.5",
    "bytesize": "2.0.1",
    "heck": "0.5.0",
    "rustc-demangle": "0.1.24",
}
# Those that only some benchmarks use.
OTHER_CRATES: dict[str, str] = {
    "async-channel": "2.3.1",
    "base64ct": "1.6.0",
    "bb8": "0.9.0",
    "datealgo": "0.2.2",
    "deadpool": "0.12.2",
    "fastrand": "2.3.0",
    "mini-redis": "0.4.1",
    "pico-args": "0.5.0",
    "shell-words": "1.1.0",
    "tz-rs": "0.7.0",
}
ASYNC_CRATES: list[str] = ["mini-redis", "bb8", "async-channel", "deadpool"]
GIT: list[str] = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]
SWAPS: list[str] = ["--no-doctests", "--operators", "AOR,ROR,COR,SOR,LOR,ASR"]
# Some mutants allocate without bound.
DATA_LIMIT: int = 2_500_000 * 1024


@dataclass
class Measure:
    seconds: float
    megabytes: float
    """Of the largest process."""
    finished: bool
    status: int
    output: str


def install(package: str, version: str) -> str:
    root = WORK / "tools"
    subprocess.run(["cargo", "install", "-q", "--locked", "--root", root, f"{package}@{version}"], check=True)
    return str(root / "bin" / package)


def invmine() -> str:
    """The release build of this checkout, unless $INVMINE names another."""
    if "INVMINE" in os.environ:
        return os.environ["INVMINE"]
    subprocess.run(["cargo", "build", "-q", "--release", "--target-dir", "target"], cwd=REPOSITORY, check=True)
    return str(REPOSITORY / "target" / "release" / "cargo-invmine")


def empty(name: str) -> Path:
    folder = WORK / name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def unpack(name: str, version: str = "", into: str = "crate") -> Path:
    """A fresh copy of a published crate, with its dependencies downloaded and nothing built."""
    version = version or (CRATES | OTHER_CRATES)[name]
    stem, folder = f"{name}-{version}", empty(into)
    subprocess.run(["cargo", "info", "-q", f"{name}@{version}"], cwd="/", check=True, capture_output=True)
    home = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo"))
    with tarfile.open(next(home.glob(f"registry/cache/*/{stem}.crate"))) as archive:
        archive.extractall(folder, filter="data")
    with (folder / stem / "Cargo.toml").open("a") as manifest:
        manifest.write("\n[workspace]\n")
    subprocess.run(["cargo", "fetch", "-q"], cwd=folder / stem, check=True)
    return folder / stem


def commit(crate: Path) -> None:
    (crate / ".gitignore").write_text("target\n")
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Edit", "--allow-empty"]):
        subprocess.run([*GIT, *command], cwd=crate, check=True)


def measure(command: list[str], folder: Path, limit: float = 3600) -> Measure:
    """Interrupts the command after `limit` seconds."""

    def cap_memory() -> None:
        resource.setrlimit(resource.RLIMIT_DATA, (DATA_LIMIT, DATA_LIMIT))

    log, started = WORK / "output.log", time.monotonic()
    with log.open("w") as output:
        # No timer's thread is running yet, so the child may run Python before its program.
        child = subprocess.Popen(
            command,
            cwd=folder,
            stdout=output,
            stderr=output,
            start_new_session=True,
            preexec_fn=cap_memory,  # noqa: PLW1509
        )
    stops = [(limit, signal.SIGINT), (limit + 20, signal.SIGKILL)]
    timers = [threading.Timer(delay, os.killpg, [child.pid, stop]) for delay, stop in stops]
    for timer in timers:
        timer.start()
    _, status, usage = os.wait4(child.pid, 0)
    seconds = time.monotonic() - started
    for timer in timers:
        timer.cancel()
    return Measure(seconds, usage.ru_maxrss / 1024, seconds < limit, status, log.read_text(errors="replace"))


def succeed(command: list[str], folder: Path) -> Measure:
    measured = measure(command, folder)
    if measured.status != 0:
        raise SystemExit(f"{command} failed:\n{measured.output}")
    return measured


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))
