"""Command lines for the other tools that are installed."""

import importlib.util
import shutil
import sys
from pathlib import Path

from workload import BOTS

FIELDS = ["ip", "ident", "login", "day", "zone", "request", "status", "size", "referrer", "agent"]
NUMBERS = {"status", "size"}


def counting_query(table: str, contains: str) -> str:
    """Hits and bytes by bot and status. Grouping by user agent first is much the faster way."""
    cases = " ".join(f"WHEN {contains.format(bot.name)} THEN '{bot.name}'" for bot in BOTS)
    agents = f"SELECT agent, status, count(*) AS n, sum(size) AS b FROM {table} GROUP BY ALL"
    bot = f"CASE {cases} ELSE '' END"
    return f"SELECT {bot} AS bot, status, sum(n), sum(b) FROM ({agents}) GROUP BY ALL"


def duckdb(log: Path) -> list[str] | None:
    types = {field: "BIGINT" if field in NUMBERS else "VARCHAR" for field in FIELDS}
    options = "delim=' ', quote='\"', escape='\\', header=false, auto_detect=false, nullstr='-'"
    options += ", strict_mode=false, ignore_errors=true"
    return duckdb_on(f"read_csv('{log}', {options}, columns={types})")


def duckdb_json(log: Path) -> list[str] | None:
    types = {"user_agent": "VARCHAR", "status": "BIGINT", "bytes": "BIGINT"}
    rows = f"read_ndjson('{log}', columns={types})"
    return duckdb_on(f"(SELECT user_agent AS agent, status, bytes AS size FROM {rows})")


def duckdb_on(table: str) -> list[str] | None:
    query = counting_query(table, "contains(agent, '{}')")
    if shutil.which("duckdb"):
        return ["duckdb", "-c", query]
    if importlib.util.find_spec("duckdb"):
        return [sys.executable, "-c", "import sys, duckdb; duckdb.sql(sys.argv[1]).show()", query]
    return None


def clickhouse(log: Path) -> list[str] | None:
    types = ", ".join(f"{field} {'UInt64' if field in NUMBERS else 'String'}" for field in FIELDS)
    query = counting_query(f"file('{log}', CSV, '{types}')", "position(agent, '{}') > 0")
    query += " SETTINGS format_csv_delimiter = ' ', input_format_csv_detect_header = 0,"
    query += " input_format_csv_allow_whitespace_or_tab_as_delimiter = 1"
    if shutil.which("clickhouse"):
        return ["clickhouse", "local", "--query", query]
    if importlib.util.find_spec("chdb"):
        return [sys.executable, "-c", "import sys, chdb; print(chdb.query(sys.argv[1]))", query]
    return None


def goaccess(log: Path) -> list[str] | None:
    flags = ["--log-format=COMBINED", "--crawlers-only", "--no-progress", "-o", "json"]
    return ["goaccess", str(log), *flags] if shutil.which("goaccess") else None
