# Runs .ci/run. The tests that read ../shared are skipped here, and the log names them.
name: CI

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    container:
      # The oldest supported Rust, on Debian, whose servers and Chromium the tests are written for.
      image: rust:1.95-bookworm
      # nft needs this even to check a file. It reaches only the container's own network.
      options: --cap-add NET_ADMIN
    env:
      # Incremental build files would only make the cache larger.
      CARGO_INCREMENTAL: "0"
    steps:
      - uses: actions/checkout@v7
      - run: rustup component add clippy rustfmt
      - uses: actions/cache@v6
        with:
          path: |
            /usr/local/cargo/registry
            target/debug
          key: cargo-1.95-${{ hashFiles('Cargo.lock', 'Cargo.toml') }}
          restore-keys: cargo-1.95-
      - run: .ci/run
