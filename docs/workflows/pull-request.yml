# Copy to .github/workflows/, and commit an invmine.lock.
name: invmine
on: pull_request
permissions:
  contents: read
jobs:
  change:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - run: cargo install --locked cargo-invmine
      - run: cargo invmine check --against "origin/$GITHUB_BASE_REF"
      - run: cargo invmine --since "origin/$GITHUB_BASE_REF" --deny-new-survivors
