#!/usr/bin/env python3
"""Checks that pyarrow can filter botlog's Parquet: the exports, and a history's parts.

Needs `pip install pyarrow`.
"""

import argparse
import csv
import importlib
import io
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

# pyarrow has no type stubs.
parquet = importlib.import_module("pyarrow.parquet")

ROOT = Path(__file__).resolve().parent.parent
SAMPLE = ROOT / "samples/access.log"
OLD_STORE = ROOT / "tests/fixtures/format-1/store"
GOOGLEBOT = [("bot", "=", "Googlebot")]


def run(botlog: Path, *args: str | Path) -> str:
    return subprocess.check_output([botlog, *args, "--offline"], text=True)


def googlebot_rows(botlog: Path, *args: str | Path) -> int:
    rows = csv.DictReader(io.StringIO(run(botlog, *args, "--format", "csv")))
    return sum(row["bot"] == "Googlebot" for row in rows)


def agrees(name: str, found: int, expected: int) -> bool:
    print(f"{name}: {found} rows in pyarrow, {expected} in botlog")
    return found == expected > 0


def check_export(botlog: Path, folder: Path, command: str) -> bool:
    path = folder / f"{command}.parquet"
    run(botlog, command, SAMPLE, "-o", path)
    found = parquet.read_table(path, filters=GOOGLEBOT).num_rows
    return agrees(path.name, found, googlebot_rows(botlog, command, SAMPLE))


def check_new_store(botlog: Path, store: Path) -> list[bool]:
    run(botlog, "ingest", SAMPLE, "--store", store, "--source", "web", "--quiet")
    hits = parquet.read_table(store / "hits", filters=GOOGLEBOT)
    visits = parquet.read_table(store / "people", filters=[("referred_by", "!=", "")])
    listed_visits = run(botlog, "hits", "--store", store, "--visits", "--format", "jsonl")
    return [
        agrees("hits", hits.num_rows, googlebot_rows(botlog, "hits", "--store", store)),
        agrees("people", visits.num_rows, len(listed_visits.splitlines())),
    ]


def check_mixed_store(botlog: Path, store: Path) -> list[bool]:
    """Older parts call text `string_view` and lack columns, so a new schema is given."""
    shutil.copytree(OLD_STORE, store)
    run(botlog, "ingest", SAMPLE, "--store", store, "--quiet")
    schema = parquet.read_schema(max(store.glob("hits/*/*.parquet")))
    found = parquet.read_table(store / "hits", schema=schema, filters=GOOGLEBOT).num_rows
    schema = parquet.read_schema(max(store.glob("people/*/*.parquet")))
    signs = parquet.read_table(store / "people", schema=schema)["signs"]
    listed = run(botlog, "hits", "--store", store, "--all", "--format", "csv")
    classes = [row["class"] for row in csv.DictReader(io.StringIO(listed))]
    return [
        agrees("old and new hits", found, googlebot_rows(botlog, "hits", "--store", store)),
        agrees("old and new people", len(signs), len(classes) - classes.count("declared")),
        agrees("old people", signs.null_count, classes.count("unclassified")),
    ]


def check_several_stores(botlog: Path, folder: Path) -> bool:
    """Two hosts' stores are one table, which has the requests that botlog lists."""
    lines = SAMPLE.read_text().splitlines(keepends=True)
    stores = [folder / "web1", folder / "web2"]
    for share, store in enumerate(stores):
        log = store.with_suffix(".log")
        log.write_text("".join(lines[share::2]))
        run(botlog, "ingest", log, "--store", store, "--site", f"*={store.name}.example", "--quiet")
    columns = ["host", "bot", "verdict", "address", "url", "status", "bytes"]
    parts = [part for store in stores for part in store.glob("hits/*/*.parquet")]
    rows = parquet.read_table(parts, columns=columns).to_pylist()
    listed = run(botlog, "hits", *(f"--store={store}" for store in stores), "--format", "csv")
    found, expected = (
        Counter(tuple(str(row[name]) for name in columns) for row in side)
        for side in (rows, csv.DictReader(io.StringIO(listed)))
    )
    return agrees("several stores", found.total(), expected.total()) and agrees(
        "several stores, equal in value", (found & expected).total(), expected.total()
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("botlog", type=Path, help="the binary to check")
    botlog = parser.parse_args().botlog
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        results = [
            check_export(botlog, folder, "hits"),
            check_export(botlog, folder, "urls"),
            *check_new_store(botlog, folder / "new"),
            *check_mixed_store(botlog, folder / "mixed"),
            check_several_stores(botlog, folder),
        ]
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
