#!/usr/bin/env bash
# Puts invmine into $1/bin: from the release that the action's tag names, or else from this source.
set -euo pipefail
archive=cargo-invmine-$(rustc -vV | sed -n 's/^host: //p').tar.gz
mkdir -p "$1/bin"
cd "$1/bin"
if [[ ${INVMINE_TAG:-} == v* ]] && gh release download "$INVMINE_TAG" --repo "$INVMINE_REPOSITORY" --pattern "$archive"; then
    tar -xzf "$archive"
    rm "$archive"
else
    # Here the project's own rust-toolchain.toml does not apply.
    cargo install --locked --path "$GITHUB_ACTION_PATH/cargo-invmine" --root "$1" --target-dir "$1-build"
fi
