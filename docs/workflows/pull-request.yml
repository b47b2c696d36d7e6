# Copy to .github/workflows/.
# Put the repository that holds invmine in place of OWNER/invmine.
name: invmine
on: [pull_request, merge_group]
permissions:
  contents: read
jobs:
  change:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: OWNER/invmine@main
