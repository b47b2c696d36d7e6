#!/usr/bin/env bash
# Puts invmine into $1/bin: from the release that the action's tag names, or else from this source.
set -euo pipefail
archive=cargo-invmine-$(rustc -vV | sed -n 's/^host: //p').tar.gz
mkdir -p "$1/bin"
cd "$1/bin"
if [[ ${INVMINE_TAG:-} == v* ]] && gh release download "$INVMINE_TAG" --repo "$INVMINE_REPOSITORY" --pattern "$archive"; then
    tar -xzf "$archive"
    rm "$archive"
    # It does not start where the C library is older than the release's.
    ./cargo-invmine --version && exit
fi
# The job's own Rust may be too old to build invmine, though new enough to be tested by it.
rust=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' "$GITHUB_ACTION_PATH/cargo-invmine/Cargo.toml" | tr -d '\r')
rustup toolchain install "$rust" --profile minimal --no-self-update
rustup run "$rust" cargo install --force --locked --path "$GITHUB_ACTION_PATH/cargo-invmine" --root "$1" --target-dir "$1-build"
