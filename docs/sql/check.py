#!/usr/bin/env python3
"""Checks that the SQL beside this script gives botlog's own bots table for a store.

Needs `pip install duckdb pyspark`, and Java for Spark.
"""

import argparse
import contextlib
import importlib
import json
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

Row = tuple[str | int, ...]
HERE = Path(__file__).resolve().parent
VERDICTS = ("verified", "spoofed", "suspect", "unverifiable", "unchecked")


def from_botlog(botlog: str, store: Path) -> list[Row]:
    command = [botlog, "--store", str(store), "--only", "bots", "--format", "json", "--offline"]
    rows: list[Row] = []
    for bot in json.loads(subprocess.check_output(command))["bots"]:
        classes = dict.fromkeys("2345", 0)
        for status, hits in bot["status"].items():
            first = "2" if status == "304" else status[0]
            if len(status) == 3 and first in classes:
                classes[first] += hits
        verdicts = [bot["verdicts"][verdict] for verdict in VERDICTS]
        totals = [bot["hits"], bot["bytes"], *classes.values()]
        rows.append((bot["name"], bot["purpose"], bot["claimed"], *verdicts, *totals))
    return rows


def from_duckdb(store: Path) -> list[Row]:
    duckdb = importlib.import_module("duckdb")
    with contextlib.chdir(store):
        return list(duckdb.sql((HERE / "bots.duckdb.sql").read_text()).fetchall())


def from_spark(store: Path) -> list[Row]:
    builder = importlib.import_module("pyspark.sql").SparkSession.builder.master("local[*]")
    builder = builder.config("spark.driver.host", "127.0.0.1").config("spark.ui.enabled", "false")
    with builder.config("store", str(store)).getOrCreate() as spark:
        return [tuple(row) for row in spark.sql((HERE / "bots.spark.sql").read_text()).collect()]


ENGINES: dict[str, Callable[[Path], list[Row]]] = {"duckdb": from_duckdb, "spark": from_spark}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path)
    parser.add_argument("--botlog", default="botlog", help="the binary to compare with")
    parser.add_argument("--engine", choices=ENGINES, action="append", help="default: both")
    args = parser.parse_args()
    store = args.store.resolve()
    expected = from_botlog(args.botlog, store)
    if not expected:
        sys.exit(f"{store} has no bots to compare")
    failed = False
    for engine in args.engine or ENGINES:
        found = ENGINES[engine](store)
        failed |= found != expected
        print(f"{engine}: {len(found)} bots, {'equal' if found == expected else 'DIFFERENT'}")
        for row in sorted(set(found) ^ set(expected), key=str):
            print(f"  only in {engine if row in found else 'botlog'}: {row}")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
