# A tag such as v0.1.0 builds a binary for each system and attaches them to a draft release.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          # An old runner, so that the binary needs no recent glibc.
          - { os: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { os: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { os: macos-latest, target: aarch64-apple-darwin }
          - { os: windows-latest, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    env:
      TARGET: ${{ matrix.target }}
      BOTLOG_OFFLINE: "1"
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install stable --profile minimal --target "$TARGET"
      - run: cargo +stable build --release --locked --target "$TARGET"
      - name: Try the binary, and pack it
        run: |
          name="botlog-$GITHUB_REF_NAME-$TARGET"
          botlog="target/$TARGET/release/botlog"
          if [ "$RUNNER_OS" = Windows ]; then botlog="$botlog.exe"; fi
          "$botlog" weekly samples/access.log --store history -o report.txt
          grep Googlebot report.txt
          mkdir -p dist "$name/completions"
          cp "$botlog" README.md LICENSE-APACHE LICENSE-MIT "$name"
          cp -R docs "$name"
          "$botlog" man --dir "$name/man"
          for shell in bash zsh fish powershell; do
            "$botlog" completions "$shell" > "$name/completions/botlog.$shell"
          done
          if [ "$RUNNER_OS" = Windows ]; then
            7z a "dist/$name.zip" "$name"
          else
            tar -czf "dist/$name.tar.gz" "$name"
          fi
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist/*

  release:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum botlog-* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes botlog-* SHA256SUMS
