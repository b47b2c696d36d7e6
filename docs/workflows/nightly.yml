# Copy to .github/workflows/, and commit an invmine.lock.
# Put the repository that holds invmine in place of OWNER/invmine.
name: invmine nightly
on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:
permissions:
  contents: read
jobs:
  everything:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: OWNER/invmine@main
      - uses: actions/cache@v5
        with:
          path: target/invmine/cache
          key: invmine-${{ github.run_id }}
          restore-keys: invmine-
      - run: cargo invmine --deny-new-survivors
      - uses: actions/upload-artifact@v6
        if: always()
        with:
          name: invmine-report
          path: target/invmine/report.*
