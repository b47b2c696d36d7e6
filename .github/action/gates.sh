#!/usr/bin/env bash
# Reviews a change. The review starts at the merge base, so it needs the history.
set -euo pipefail
read -ra flags <<<"${INVMINE_ARGS//$'\n'/ }"
if [ "$(git rev-parse --is-shallow-repository)" = true ]; then
    git fetch --quiet --unshallow origin '+refs/heads/*:refs/remotes/origin/*' "$(git rev-parse HEAD)"
fi
status=0
cargo invmine review "$INVMINE_BASE" ${flags[@]+"${flags[@]}"} || status=$?
# The job's cache is about to be uploaded.
if [ -e target/invmine/build/holds-a-secret ]; then
    rm -rf target/invmine/build
fi
exit "$status"
