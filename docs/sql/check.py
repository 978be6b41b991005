#!/usr/bin/env python3
"""Checks that the SQL beside this script gives botlog's own figures for some stores.

Needs `pip install duckdb pyspark`, and Java for Spark.
"""

import argparse
import glob
import importlib
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import date, datetime
from pathlib import Path
from typing import Any

import example_stores

Row = dict[str, Any]
# Runs one statement, and returns its rows.
Execute = Callable[[str], list[Row]]
HERE = Path(__file__).resolve().parent
EVERY_ROW = ("--top", "1000000000")
SHOWN_DIFFERENCES = 10


class Botlog:
    """Has a method for each query, which gives the rows that it must have."""

    def __init__(self, binary: str, stores: list[str], flags: list[str]) -> None:
        self.binary = binary
        self.stores = stores
        self.flags = flags
        self.report = self.run("--only", "bots,budget,errors", *EVERY_ROW)

    def run(self, *args: str) -> Any:
        command = [self.binary, *args, *self.flags, "--offline", "--quiet"]
        command += [f"--store={store}" for store in self.stores]
        return json.loads(subprocess.check_output([*command, "--format", "json"]))

    def bots(self) -> Iterator[Row]:
        server_errors = {it["bot"]: it["server_errors"] for it in self.report["errors"]["by_bot"]}
        for bot in self.report["bots"]:
            classes: Counter[int] = Counter()
            for status, hits in bot["status"].items():
                classes[2 if status == "304" else int(status) // 100] += hits
            yield {
                **pick(bot, "name purpose claimed hits bytes"),
                **pick(bot["verdicts"], "verified spoofed suspect unverifiable unchecked"),
                **{f"s{digit}xx": classes[digit] for digit in (2, 3, 4)},
                "s5xx": server_errors.get(bot["name"], 0),
            }

    def budget(self) -> Iterator[Row]:
        for entry in self.report["budget"]:
            classes = {it["class"]: it["hits"] for it in entry["classes"]}
            yield pick(entry, "bot host hits bytes urls") | classes

    def sections(self) -> Iterator[Row]:
        for entry in self.report["budget"]:
            for section in entry["sections"]:
                yield pick(entry, "bot host") | pick(section, "section hits bytes urls")

    def errors(self) -> Iterator[Row]:
        folders = [it for store in self.stores for it in Path(store).glob("hits/date=*")]
        for day in sorted({it.name.removeprefix("date=") for it in folders}):
            report = self.run("--only", "errors", "--since", day, "--until", day, *EVERY_ROW)
            for page in report["errors"]["by_url"]:
                for status, hits in page["status"].items():
                    yield pick(page, "host url") | {"day": day, "status": int(status), "hits": hits}

    def pages(self) -> Iterator[Row]:
        for page in self.run("pages")["rows"]:
            if page["bot_hits"]:
                yield {
                    **pick(page, "host url kind first_crawl last_crawl"),
                    **pick(page, "googlebot_hits search_hits ai_hits assistant_hits bot_hits"),
                    "last_crawl_status": page["last_status"] if page["search_hits"] else None,
                }


QUERIES = (Botlog.bots, Botlog.budget, Botlog.sections, Botlog.errors, Botlog.pages)


def pick(row: Row, names: str) -> Row:
    return {name: row[name] for name in names.split()}


@contextmanager
def duckdb(stores: str, catalogue: Path) -> Iterator[Execute]:
    with importlib.import_module("duckdb").connect() as connection:

        def execute(statement: str) -> list[Row]:
            rows = connection.execute(statement).fetchall()
            return [dict(zip((it[0] for it in connection.description), row)) for row in rows]

        connection.execute("SET VARIABLE stores = ?", [stores])
        connection.execute("SET VARIABLE catalogue = ?", [str(catalogue)])
        yield execute


@contextmanager
def spark(stores: str, catalogue: Path) -> Iterator[Execute]:
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    settings = {
        "spark.master": "local[1]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "ERROR",
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.warehouse.dir": str(catalogue.parent / "warehouse"),
        "spark.botlog.stores": stores,
        "spark.botlog.catalogue": str(catalogue),
    }
    builder = importlib.import_module("pyspark.sql").SparkSession.builder
    with builder.config(map=settings).getOrCreate() as session:
        yield lambda statement: [row.asDict() for row in session.sql(statement).collect()]


ENGINES: dict[str, Callable[[str, Path], AbstractContextManager[Execute]]] = {
    "duckdb": duckdb,
    "spark": spark,
}


def run_file(execute: Execute, name: str) -> list[Row]:
    """Returns the rows of the file's last statement."""
    text = re.sub(r"(?m)^ *--.*\n", "", (HERE / f"{name}.sql").read_text())
    results = [execute(statement) for statement in text.split(";\n") if statement.strip()]
    return results[-1]


def spell(row: Row) -> str:
    def spell_time(time: date) -> str:
        return time.isoformat() + ("Z" if isinstance(time, datetime) else "")

    return json.dumps(row, sort_keys=True, default=spell_time)


def agrees(engine: str, query: str, found: list[Row], expected: list[Row]) -> bool:
    ours, theirs = Counter(map(spell, found)), Counter(map(spell, expected))
    print(f"{engine}: {query}: {len(found)} rows, {'equal' if ours == theirs else 'DIFFERENT'}")
    for side, rows in ((engine, ours - theirs), ("botlog", theirs - ours)):
        for row in sorted(rows)[:SHOWN_DIFFERENCES]:
            print(f"  only in {side}: {row}")
    return ours == theirs


def check(
    binary: str, stores: str, ranges: Path | None, engines: list[str], folder: Path
) -> list[bool]:
    if not glob.glob(f"{stores}/hits/*/*.parquet"):
        sys.exit(f"{stores} matches no store with bots in it")
    # A site's own settings may name sections and cut days, and the SQL knows nothing of them.
    config = folder / "botlog.toml"
    config.touch()
    catalogue = folder / "bots.json"
    catalogue.write_bytes(subprocess.check_output([binary, "bots", "--json", "--config", config]))
    flags = [f"--config={config}", *([f"--ranges={ranges}"] if ranges else [])]
    botlog = Botlog(binary, sorted(glob.glob(stores)), flags)
    expected = {query.__name__: list(query(botlog)) for query in QUERIES}
    results = []
    for engine in engines:
        with ENGINES[engine](stores, catalogue) as execute:
            for views in (f"setup.{engine}", "urls", "hits"):
                run_file(execute, views)
            for query, rows in expected.items():
                results.append(agrees(engine, query, run_file(execute, query), rows))
    return results


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stores", nargs="?", help="a store, or 'stores/*'; default: examples")
    parser.add_argument("--botlog", default="botlog", help="the binary to compare with")
    parser.add_argument("--ranges", type=Path, help="the folder of IP lists, if ingest had one")
    parser.add_argument("--engine", choices=ENGINES, action="append", help="default: both")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if args.stores:
            stores, ranges = os.path.abspath(args.stores), args.ranges
        else:
            stores, ranges = example_stores.write(args.botlog, folder)
        results = check(args.botlog, stores, ranges, args.engine or list(ENGINES), folder)
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
