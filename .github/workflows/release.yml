# A tag such as v0.2.0 builds an archive for each system and attaches them to a draft release.
# A run by hand on a branch builds and checks the same archives, and releases nothing.
# The archives' names and layout must match [package.metadata.binstall] in Cargo.toml.
# docs/install.md lists what to set before a release.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  manifest:
    runs-on: ubuntu-24.04
    outputs:
      version: ${{ steps.manifest.outputs.version }}
    steps:
      - uses: actions/checkout@v7
      - name: Check what cargo-binstall reads from Cargo.toml
        id: manifest
        run: |
          field() { python3 -c "import tomllib; print(tomllib.load(open('Cargo.toml', 'rb'))['package'].get('$1', ''))"; }
          version=$(field version)
          if [ "$GITHUB_REF_TYPE" = tag ] && [ "$GITHUB_REF_NAME" != "v$version" ]; then
            echo "::error file=Cargo.toml::The tag is $GITHUB_REF_NAME, but the version is $version."
            exit 1
          fi
          url="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
          if [ "$(field repository)" != "$url" ]; then
            echo "::warning file=Cargo.toml::cargo binstall needs repository = \"$url\" under [package]."
          fi
          echo "version=$version" >> "$GITHUB_OUTPUT"

  build:
    needs: manifest
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-24.04, target: x86_64-unknown-linux-musl }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl }
          - { os: macos-26, target: aarch64-apple-darwin }
          - { os: windows-2025, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    env:
      TARGET: ${{ matrix.target }}
      NAME: botlog-v${{ needs.manifest.outputs.version }}-${{ matrix.target }}
      BOTLOG_OFFLINE: "1"
      # mimalloc, ring, zstd, liblzma and lz4 bring their C sources, which need musl's headers.
      CC_x86_64_unknown_linux_musl: musl-gcc
      CC_aarch64_unknown_linux_musl: musl-gcc
      # GCC would otherwise call helpers in libgcc, which Rust does not link for musl.
      CFLAGS_aarch64_unknown_linux_musl: -mno-outline-atomics
    steps:
      - uses: actions/checkout@v7
      - if: runner.os == 'Linux'
        run: sudo apt-get update -qq && sudo apt-get install -y -qq musl-tools xz-utils zstd
      - run: rustup toolchain install stable --profile minimal --no-self-update --target "$TARGET"
      - run: cargo +stable build --release --locked --target "$TARGET"

      - name: Pack
        run: |
          botlog="target/$TARGET/release/botlog"
          if [ "$RUNNER_OS" = Windows ]; then botlog="$botlog.exe"; fi
          mkdir -p dist "$NAME/completions" "$NAME/samples"
          cp "$botlog" README.md CHANGELOG.md LICENSE-APACHE LICENSE-MIT "$NAME"
          cp -R docs "$NAME"
          cp samples/*.{md,log,txt,xml,csv} "$NAME/samples"
          "$botlog" man --dir "$NAME/man"
          for shell in bash zsh fish powershell; do
            "$botlog" completions "$shell" > "$NAME/completions/botlog.$shell"
          done
          if [ "$RUNNER_OS" = Windows ]; then
            7z a "dist/$NAME.zip" "$NAME"
          else
            tar -czf "dist/$NAME.tar.gz" "$NAME"
          fi

      - name: Unpack the archive, and report on the sample
        run: |
          mkdir unpacked && cd unpacked
          if [ "$RUNNER_OS" = Windows ]; then 7z x "../dist/$NAME.zip"; else tar -xzf "../dist/$NAME.tar.gz"; fi
          cd "$NAME"
          ./botlog samples/access.log -o report.txt -o report.html
          grep 'GPTBot is stuck' report.txt
          grep 'posed as Googlebot' report.txt
          ./botlog weekly samples/access.log --store history -o weekly.txt
          grep Googlebot weekly.txt

      - name: Check that the binary is static, and that its C decoders work
        if: runner.os == 'Linux'
        run: |
          cd "unpacked/$NAME"
          readelf --program-headers --dynamic botlog > elf.txt
          if grep -E 'INTERP|NEEDED' elf.txt; then
            echo "::error::The binary is linked dynamically."
            exit 1
          fi
          ./botlog hits samples/access.log -o plain.csv
          for packer in xz zstd; do
            "$packer" < samples/access.log | ./botlog hits - -o "$packer.csv"
            cmp plain.csv "$packer.csv"
          done

      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.target }}
          path: dist/*
          if-no-files-found: error

  release:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum botlog-* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes botlog-* SHA256SUMS
