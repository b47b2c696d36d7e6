name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  build:
    strategy:
      matrix:
        include:
          # The oldest glibc that has a runner, so that the program runs on newer ones too.
          - { os: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { os: macos-latest, target: aarch64-apple-darwin }
          - { os: windows-latest, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v6
      - run: rustup toolchain install 1.95 --profile minimal
      - run: cargo +1.95 install --locked --path cargo-invmine --target "$TARGET" --root dist
      - name: Check the version, and run the example
        run: |
          test "$(dist/bin/cargo-invmine --version)" = "cargo-invmine ${GITHUB_REF_NAME#v}"
          RUSTUP_TOOLCHAIN=1.95 dist/bin/cargo-invmine --manifest-path examples/queue/Cargo.toml --min-kill-rate 50
      - run: cp LICENSE-* dist/bin && cd dist/bin && tar -czf "../cargo-invmine-$TARGET.tar.gz" -- *
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.target }}
          path: dist/*.tar.gz
  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          merge-multiple: true
      - run: sha256sum -- *.tar.gz >SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes -- *.tar.gz SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
