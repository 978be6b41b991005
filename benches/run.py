#!/usr/bin/env python3
"""Times botlog on logs of its own making, checks its answers, and prints a Markdown table."""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import peers
import workload

ROOT = Path(__file__).resolve().parent.parent
MIB = 1 << 20
SMALL_LOG_LINES = 2000


@dataclass
class Job:
    name: str
    command: Sequence[str | Path]
    threads: int | None = None
    before: Callable[[], None] | None = None
    seconds: list[float] = field(default_factory=list)
    memory: int = 0

    def run(self) -> None:
        if self.before:
            self.before()
        env = os.environ | {"BOTLOG_OFFLINE": "1"}
        if self.threads:
            env |= dict.fromkeys(["RAYON_NUM_THREADS", "POLARS_MAX_THREADS"], str(self.threads))
        # GNU time, since a child of this process would start with this process's peak memory.
        with tempfile.NamedTemporaryFile("r") as peak:
            command: list[str | Path] = ["time", "-f", "%M", "-o", peak.name, *self.command]
            start = time.perf_counter()
            done = subprocess.run(
                command,
                env=env,
                check=False,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                text=True,
            )
            self.seconds.append(time.perf_counter() - start)
            if done.returncode:
                sys.exit(f"{self.name} failed: {done.stderr}")
            self.memory = max(self.memory, int(peak.read()) * 1024)

    def median(self) -> float:
        return statistics.median(self.seconds)


def race(runs: int, *jobs: Job) -> None:
    """Runs the jobs by turns, and compares each with the first."""
    for _ in range(runs):
        for job in jobs:
            job.run()
    for job in jobs:
        ratio = f"{job.median() / jobs[0].median():.2f}" if len(jobs) > 1 else ""
        print(f"| {job.name} | {job.median():.2f} s | {ratio} | {job.memory // MIB} MiB |")
    print("| | | | |", flush=True)


def size_of(path: Path) -> int:
    return sum(file.stat().st_size for file in (path.iterdir() if path.is_dir() else [path]))


class Bench:
    def __init__(self, botlog: Path, folder: Path, lines: int, runs: int) -> None:
        self.binary, self.folder, self.lines, self.runs = botlog, folder, lines, runs
        workload.write_ranges(folder / "ranges")

    def botlog(self, *args: str | Path) -> list[str | Path]:
        checks = ["--offline", "--ranges", self.folder / "ranges", "--cache-dir", self.folder]
        return [self.binary, *args, *map(str, checks)]

    def log(self, shape: str, lines: int, weeks: int = 1, layout: str = "combined") -> Path:
        """Makes the log unless it is there, and checks botlog's report on it."""
        log = self.folder / f"{shape}-{lines}-{weeks}-{layout}.log"
        truth = log.with_suffix(".json")
        if not truth.exists():
            truth.write_text(json.dumps(workload.write(log, shape, lines, weeks, layout)))
        self.check(log, log, trap=shape in ("shop", "trap"))
        return log

    def check(self, log: Path, *source: str | Path, trap: bool = True) -> None:
        report = json.loads(subprocess.check_output(self.botlog(*source, "--format", "json")))
        found = {"requests": report["input"]["requests"]}
        for bot in report["bots"]:
            if bot["name"] in (known.name for known in workload.BOTS):
                counts = bot["status"] | {"bytes": bot["bytes"]}
                counts["spoofed"] = bot["verdicts"]["spoofed"]
                found |= {f"{bot['name']} {key}": count for key, count in counts.items() if count}
        truth = json.loads(log.with_suffix(".json").read_text())
        if found != truth:
            sys.exit(f"wrong counts on {log}: {sorted(found.items() ^ truth.items())}")
        if trap and not any(found["kind"] == "trap.facets" for found in report["traps"]):
            sys.exit(f"the trap in {log} was not found")

    def main_jobs(self, log: Path) -> list[Job]:
        return [
            Job("botlog, whole report", self.botlog(log)),
            Job("botlog, `--only bots`", self.botlog(log, "--only", "bots")),
            Job("botlog, `top`", self.botlog("top", log)),
        ]

    def beside_duckdb(self, log: Path, duckdb: list[str] | None) -> None:
        peer = [Job(f"DuckDB, bot × status of {log.name}", duckdb)] if duckdb else []
        race(self.runs, *peer, *self.main_jobs(log))

    def jsonl(self) -> None:
        log = self.log("shop", self.lines, layout="json")
        self.beside_duckdb(log, peers.duckdb_json(log))

    def report(self) -> None:
        log = self.log("shop", self.lines)
        store = self.folder / "store"
        commands = {"DuckDB": peers.duckdb(log), "ClickHouse": peers.clickhouse(log)}
        ingest = self.botlog("ingest", log, "--store", store)
        race(
            self.runs,
            *(Job(f"{name}, bot × status", it) for name, it in commands.items() if it),
            *self.main_jobs(log),
            Job("botlog, `ingest`", ingest, before=lambda: shutil.rmtree(store, True)),
            Job("botlog, `ingest` again", ingest),
        )
        self.check(log, "--store", store)
        size = sum(file.stat().st_size for file in store.rglob("*.parquet"))
        print(f"| Size of the store against the log | | {size / log.stat().st_size:.3f} | |")

    def goaccess(self) -> None:
        log = self.log("shop", self.lines)
        if command := peers.goaccess(log):
            race(1, Job("GoAccess, crawlers only", command), Job("botlog", self.botlog(log)))

    def threads(self) -> None:
        command = self.botlog(self.log("shop", self.lines))
        race(self.runs, Job("Two threads", command, 2), Job("One thread", command, 1))

    def gzip(self) -> None:
        log = self.log("shop", self.lines)
        packed = Path(f"{log}.gz")
        if not packed.exists():
            subprocess.run(["gzip", "-k", log], check=True)
        self.check(log, packed)
        unpack = Job("`gzip -dc`", ["gzip", "-dc", packed])
        race(self.runs, unpack, Job("botlog, gzipped log", self.botlog(packed)))

    def large(self) -> None:
        logs = {f"{n:,} lines": self.log("shop", n) for n in (self.lines, 10 * self.lines)}
        race(self.runs, *(Job(name, self.botlog(log)) for name, log in logs.items()))

    def hostile(self) -> None:
        for shape, lines, new in (
            ("trap", 4 * self.lines, "URL"),
            ("swarm", 4 * self.lines, "client"),
            ("agents", 2 * self.lines // 5, "user agent and address"),
        ):
            name = f"{lines:,} lines, each with a new {new}"
            race(self.runs, Job(name, self.botlog(self.log(shape, lines))))

    def hosts(self) -> None:
        jobs = []
        for hosts in (1_000, 10_000):
            command = self.botlog(self.log("hosts", hosts * workload.ERRORS_PER_HOST))
            report = json.loads(subprocess.check_output([*command, "--format", "json"]))
            broken = sum(finding["kind"] == "errors.broken" for finding in report["findings"])
            if broken != hosts:
                sys.exit(f"missing pages were found on {broken} of {hosts} hosts")
            name = f"{hosts:,} hosts, each with {workload.ERRORS_PER_HOST} errors"
            jobs.append(Job(name, command))
        race(self.runs, *jobs)

    def weekly(self) -> None:
        year, recent = self.folder / "52-weeks", self.folder / "5-weeks"
        log = self.log("shop", self.lines, weeks=52)
        subprocess.run(self.botlog("ingest", "--quiet", log, "--store", year), check=True)
        shutil.rmtree(recent, ignore_errors=True)
        old = [day.name for day in sorted((year / "hits").iterdir())[:-35]]
        shutil.copytree(year, recent, ignore=shutil.ignore_patterns(*old))
        jobs = [
            Job(f"`weekly`, store of {weeks} weeks", self.botlog("weekly", "--store", store))
            for weeks, store in ((5, recent), (52, year))
        ]
        race(self.runs, *jobs)

    def pages(self) -> None:
        urls = self.lines // 5
        log, shift = self.log("catalogue", urls), urls // 10
        crawl, clicks, rows = (self.folder / f"{it}.csv" for it in ("crawl", "clicks", "rows"))
        workload.write_exports(crawl, clicks, range(shift, urls + shift))
        joined = self.botlog("pages", log, "--crawl", crawl, "-o", rows)
        report = self.botlog(log, "--crawl", crawl, "--search-console", clicks)
        found = json.loads(subprocess.check_output([*report, "--format", "json"]))["pages"]
        if {found[name]["pages"] for name in ("uncrawled", "orphans")} != {shift}:
            sys.exit(f"{shift} pages are on each side alone, but the join of {log} has others")
        race(
            self.runs,
            Job(f"`pages` as CSV, {urls:,} URLs in the log and in the crawl", joined),
            Job("The same, and as many in Search Console", [*joined, "--search-console", clicks]),
            Job("The whole report with both", report),
        )

    def layouts(self) -> None:
        names = [name for name in workload.LAYOUTS if name != "json"]
        self.per_byte({name: self.log("shop", self.lines, layout=name) for name in names})

    def folders(self) -> None:
        """Many small logs, where working out a layout weighs most."""
        folders = {}
        for name in ("combined", "reordered", "pipes", "commas", "unquoted", "logfmt"):
            log = self.log("shop", 100 * SMALL_LOG_LINES, layout=name)
            folders[name] = log.with_suffix("")
            folders[name].mkdir(exist_ok=True)
            lines = log.read_text().splitlines(keepends=True)
            for start in range(0, len(lines), SMALL_LOG_LINES):
                part = lines[start : start + SMALL_LOG_LINES]
                (folders[name] / f"{start:06}.log").write_text("".join(part))
            self.check(log, folders[name])
        self.per_byte(folders)

    def per_byte(self, logs: dict[str, Path]) -> None:
        """Compares the same requests in each layout with those in the combined format."""
        for work, flags in (("whole report", []), ("`--only bots`", ["--only", "bots"])):
            jobs = [Job(f"{name}, {work}", self.botlog(log, *flags)) for name, log in logs.items()]
            race(self.runs, *jobs)
            costs = {name: job.median() / size_of(logs[name]) for name, job in zip(logs, jobs)}
            for name, job in zip(logs, jobs):
                ratio = costs[name] / costs[workload.BASELINES.get(name, "combined")]
                print(f"| {job.name}, per byte | | {ratio:.2f} | |")

    def sample(self) -> None:
        command: list[str | Path] = [self.binary, ROOT / "samples/access.log"]
        race(self.runs, Job("`samples/access.log`", command))


CASES = [
    "report",
    "jsonl",
    "threads",
    "gzip",
    "large",
    "hostile",
    "hosts",
    "weekly",
    "pages",
    "layouts",
    "folders",
    "sample",
    "goaccess",
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--case", choices=CASES, action="append", help="default: all")
    parser.add_argument("--log", type=Path, action="append", help="a combined log of your own")
    parser.add_argument("--lines", type=int, default=5_000_000, help="of the basic log")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--folder", type=Path, default=ROOT / "target/bench", help="for the logs")
    parser.add_argument("--botlog", type=Path, help="default: a release build of this checkout")
    args = parser.parse_args()
    if not shutil.which("time"):
        sys.exit("this needs GNU time, which is Debian's package `time`")
    if not args.botlog:
        subprocess.run(["cargo", "build", "--release", "--locked"], cwd=ROOT, check=True)
    args.folder.mkdir(parents=True, exist_ok=True)
    bench = Bench(args.botlog or ROOT / "target/release/botlog", args.folder, args.lines, args.runs)
    print("| Work | Median time | Ratio | Peak memory |\n|---|--:|--:|--:|")
    for log in args.log or []:
        bench.beside_duckdb(log, peers.duckdb(log))
    for case in args.case or ([] if args.log else CASES):
        getattr(bench, case)()


if __name__ == "__main__":
    main()
