name: CI
on: [push, pull_request]
permissions:
  contents: read
jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v6
      - run: rustup toolchain install 1.95 --profile minimal
      - run: cargo +1.95 run -- --manifest-path examples/queue/Cargo.toml --min-kill-rate 50
      - run: cargo +1.95 test --no-fail-fast
  action:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: ./
        with:
          base: ""
      - run: cargo invmine --manifest-path examples/queue/Cargo.toml --min-kill-rate 50
  all-checks:
    runs-on: ubuntu-latest
    container: rust:1.95-bookworm
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-node@v6
      - uses: mamba-org/setup-micromamba@v3
      - run: .ci/run
