# Copy to .github/workflows/, and commit an invmine.lock.
# Put the repository that holds invmine in place of OWNER/invmine.
name: invmine in shards
on: workflow_dispatch
permissions:
  contents: read
jobs:
  shard:
    runs-on: ubuntu-latest
    strategy:
      matrix:
        shard: [0, 1, 2, 3]
    steps:
      - uses: actions/checkout@v6
      - uses: OWNER/invmine@main
      - run: cargo invmine --shard ${{ matrix.shard }}/4
      - uses: actions/upload-artifact@v6
        with:
          name: shard-${{ matrix.shard }}
          path: target/invmine/report.json
  merge:
    needs: shard
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: OWNER/invmine@main
      - uses: actions/download-artifact@v7
        with:
          pattern: shard-*
          path: ${{ runner.temp }}/shards
      - run: cargo invmine merge "$RUNNER_TEMP"/shards/*/report.json --deny-new-survivors
