# Copy to .github/workflows/, and commit an invmine.lock.
# Put the repository that holds invmine in place of OWNER/invmine.
name: invmine
on: pull_request
permissions:
  contents: read
jobs:
  change:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: OWNER/invmine@main
