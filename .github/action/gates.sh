#!/usr/bin/env bash
# Runs both gates on a change, so that one push shows all that there is to mend.
set -euo pipefail
read -ra flags <<<"${INVMINE_ARGS//$'\n'/ }"
if [ "$(git rev-parse --is-shallow-repository)" = true ]; then
    git fetch --quiet --unshallow origin '+refs/heads/*:refs/remotes/origin/*' "$(git rev-parse HEAD)"
fi
status=0
cargo invmine check --against="$INVMINE_BASE" ${flags[@]+"${flags[@]}"} || status=$?
cargo invmine --since="$INVMINE_BASE" --deny-new-survivors ${flags[@]+"${flags[@]}"} || status=$?
# The job's cache is about to be uploaded.
if [ -e target/invmine/build/holds-a-secret ]; then
    rm -rf target/invmine/build
fi
exit "$status"
