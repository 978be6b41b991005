#!/usr/bin/env python3
"""Measures how well botlog tells automated clients from people, on real combined-format logs.

    benches/clients.py BOTLOG LOG... [--only PATTERN] [--stores] [--ranges DIR ...]

Flags that are not listed below go to botlog; put them after the logs. botlog runs offline, and is
asked only for `hits --all` and its JSON report. The same logs and seed give the same figures.

People are labelled from the raw lines, by rules and not by hand. The unit is a client: an address
and a user agent on one UTC day. It is flagged if any of its requests is classed as automated.

  ad-clicks  asked for a page with a paid click's id (gclid, gbraid, wbraid, dclid, msclkid,
             ttclid, twclid) that at most two user agents sent, since checkers replay ids
  returning  got a page, and on another day loaded a page and, within 30 seconds, two assets
  search     got a page from a search engine, and then an asset or page with that as its referrer

Each has a browser's user agent and a public address outside Google's networks, which leaves out
ad checkers and Chrome's prefetch proxy. On no day did it ask for robots.txt, an exploit's URL,
three missing or forbidden pages without a referrer, over 300 pages or over 5,000 URLs. Except for
ad clicks, its address had at most five browsers on its days. A headless browser that behaves well
passes all this, as does a bot that forges both referrers of `search`, so read the flagged clients
with --show. People are counted in the untouched log, and again with each swarm mixed in; the table
has the worst swarm.

Crowds are mixed into the log one at a time. Each member sends one request, from a random public
address that the log does not have (masked, if the log's are), in an hour that the log covers.
"Visitors" are the clients that pass the rules above and loaded a page with its assets, within two
weeks of the request or among the 50 nearest. A swarm needs 20 visitors in the log, a link 5.

  viral/TARGET/SOURCE/SIZE   People with visitors' user agents, on one URL, halving every 12 hours
      for four days. The target is a new `pdf`, a new `cached` page, or the visitors' most `popular`
      page. They come with a `social` referrer, `direct` with none, or from a `newsletter` with utm
      tags and a token for each recipient.
  swarm/AGENTS/TIMING/URLS   3,000 clients without a referrer. They have the visitors' commonest
      `current` user agent (a Chrome or Firefox of the last year, if there is one), `old` ones of 26
      to 72 months before, or those of the site's `own` visitors. They come in a `burst` of six
      hours or `spread` over the log. They ask for pages that the log shows with status 200, with
      `even` chances or as `popular` as these are with browsers.
  swarm-forged/...           The same with a Google referrer. It has no target.

--stores takes the log's last days, mixes in swarm/current/spread/even, and ingests them an hour or
a day at a time. The store's report is compared with a one-off report on the same lines: requests
and bytes of each class, and requests, bytes and clients of each group, matched by id. The figure is
the largest |a - b| / max(a, b), so a group that only one report has gives 100%. The groups'
addresses have no target: a store must not know an address on two days, so it gives an upper bound.

Targets are judged on all logs pooled; `*` marks a single log that misses one. The exit status is 1
if a target is missed, and 2 if the benchmark could not run.
"""

import argparse
import csv
import fnmatch
import io
import json
import lzma
import os
import subprocess
import sys
import tempfile
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import crowds
import labels
from labels import DAY, HOUR, Client, Log, Request

# By the start of a measure's name.
AT_MOST = {"ad-clicks": 0.005, "returning": 0.005, "viral/": 0.01} | {
    f"store/{feed}/{part}": 0.05 for feed in ("daily", "hourly") for part in ("traffic", "groups")
}
AT_LEAST = {"swarm/current/": 0.80, "swarm/old/": 0.95, "swarm/own/": 0.65}
FEEDS = {"store/daily": DAY, "store/hourly": HOUR}


class BenchError(Exception):
    pass


class Row(NamedTuple):
    """What `hits --all` says of a request."""

    time: str
    address: str
    status: str
    kind: str
    group: str


@dataclass
class Score:
    share: float
    automated: int = 0
    total: int = 0
    # Clients by group, or for a store the figures that differ.
    details: dict[str, float] = field(default_factory=dict)

    @staticmethod
    def of(rows: list[Row]) -> "Score":
        groups = Counter(row.group for row in rows if row.kind == "automated")
        return Score(groups.total() / len(rows), groups.total(), len(rows), dict(groups))

    def __str__(self) -> str:
        if self.total:
            return f"{self.share:.1%} ({self.automated}/{self.total})"
        return f"{self.share:.1%}"


def pool(scores: list[Score]) -> Score:
    automated, total = sum(it.automated for it in scores), sum(it.total for it in scores)
    return Score(automated / total if total else max(it.share for it in scores), automated, total)


def judge(measure: str, score: Score) -> tuple[str, bool]:
    """Returns the measure's target in words, if it has one, and whether the score meets it."""
    for start, limit in AT_MOST.items():
        if measure.startswith(start):
            return f"<= {limit:.1%}", score.share <= limit
    for start, limit in AT_LEAST.items():
        if measure.startswith(start):
            return f">= {limit:.0%}", score.share >= limit
    return "", True


def say(text: str) -> None:
    """Prints progress. A log's text is escaped, so that it cannot steer the terminal."""
    print(text.encode("unicode_escape").decode(), file=sys.stderr, flush=True)


@dataclass
class Botlog:
    binary: str
    flags: list[str]
    folder: Path

    def run(self, *args: str | Path) -> str:
        command = [str(part) for part in (self.binary, *args, *self.flags)]
        env = os.environ | {"BOTLOG_OFFLINE": "1"}
        done = subprocess.run(
            command, env=env, check=False, stdin=subprocess.DEVNULL, capture_output=True
        )
        if done.returncode:
            raise BenchError(f"{' '.join(command)} failed: {done.stderr.decode(errors='replace')}")
        return done.stdout.decode(errors="replace")

    def write(self, requests: Iterable[Request], name: str = "access.log") -> Path:
        path = self.folder / name
        path.write_text("".join(f"{it.line}\n" for it in requests), "latin-1", newline="")
        return path

    def hits(self, requests: list[Request]) -> list[Row]:
        text = self.run("hits", self.write(requests), "--all", "--format", "csv")
        rows = csv.reader(io.StringIO(text, newline=""))
        header = next(rows, [])
        columns = ["time", "address", "status", "class", "group"]
        if missing := [name for name in columns if name not in header]:
            raise BenchError(f"`hits --all` has no column {', '.join(missing)}")
        time, address, status, kind, group = map(header.index, columns)
        return [Row(it[time], it[address], it[status], it[kind], it[group]) for it in rows]

    def figures(self, *source: str | Path) -> dict[str, int]:
        report = json.loads(self.run(*source, "--format", "json"))
        if not {"traffic", "groups"} <= report.keys():
            raise BenchError("the JSON report has no `traffic` or no `groups`")
        figures = {
            f"traffic {name} {key}": counts[key]
            for name, counts in report["traffic"].items()
            for key in ("requests", "bytes")
        }
        for group in report["groups"]:
            for key in ("requests", "bytes", "clients"):
                figures[f"groups {group['id']} {key}"] = group[key]
            figures[f"addresses {group['id']}"] = group["addresses"]
        return figures


def listed(requests: list[Request], rows: list[Row]) -> list[Request]:
    """Returns the request of each row, which leaves out the lines that botlog rejected."""
    remaining = iter(requests)
    addresses = {request.address for request in requests}
    found: list[Request] = []
    for row in rows:
        key = (int(datetime.fromisoformat(row.time).timestamp()), int(row.status or 0))
        alike = (it for it in remaining if (it.time, it.status) == key)
        # botlog may spell an address in another way, or take it from a forwarding header.
        respelled = row.address not in addresses
        request = next((it for it in alike if respelled or it.address == row.address), None)
        if not request:
            raise BenchError(f"row {len(found) + 1} of `hits --all` is not in the log's order")
        found.append(request)
    return found


class Bench:
    def __init__(self, botlog: Botlog, args: argparse.Namespace) -> None:
        self.botlog, self.args = botlog, args
        # By measure, and then by log.
        self.scores: dict[str, dict[str, Score]] = defaultdict(dict)
        self.shown: set[tuple[str, int]] = set()

    def wants(self, name: str) -> bool:
        patterns = self.args.only or [""]
        return any(fnmatch.fnmatchcase(name, f"{pattern}*") for pattern in patterns)

    def measure(self, path: Path, name: str) -> None:
        requests, others = labels.read(path)
        if not requests:
            raise BenchError("no line is in the combined format")
        rows = self.botlog.hits(requests)
        if len(rows) < 0.9 * len(requests):
            raise BenchError(f"`hits --all` lists only {len(rows)} of {len(requests)} requests")
        log = labels.label(name, listed(requests, rows))
        site = crowds.Site(log)
        people = ", ".join(f"{len(clients)} {label}" for label, clients in log.people.items())
        say(
            f"{name}: {len(rows)} requests; {len(log.visits)} visitors, {people}. Left out:"
            f" {others} lines in another format, {len(requests) - len(rows)} that botlog rejects."
        )
        self.count_people(log, rows, "")
        scenarios = [scenario for scenario in crowds.SCENARIOS if self.wants(scenario.name)]
        if skipped := sum(not site.supports(scenario) for scenario in scenarios):
            say(f"{name}: too few visitors or pages for {skipped} of {len(scenarios)} crowds")
        for scenario in filter(site.supports, scenarios):
            self.count_crowd(log, scenario, site.crowd(scenario, self.args.seed))
        if self.args.stores and any(map(self.wants, FEEDS)):
            self.compare_stores(log)

    def count_people(self, log: Log, rows: list[Row], swarm: str) -> None:
        for label, clients in log.people.items():
            if not clients:
                continue
            worst = [
                max((rows[place] for place in it.places), key=lambda row: row.kind == "automated")
                for it in clients
            ]
            measure = f"{label} with {swarm}" if swarm else label
            self.scores[measure][log.name] = Score.of(worst)
            for client, row in zip(clients, worst, strict=True):
                if self.args.show and row.kind == "automated":
                    self.show(log, f"{measure}, in group {row.group}", client)

    def show(self, log: Log, reason: str, client: Client) -> None:
        if (log.name, client.places[0]) not in self.shown:
            self.shown.add((log.name, client.places[0]))
            say(f"{log.name}: {reason}; the first of {len(client.requests)} requests:")
            for request in client.requests[:5]:
                say(f"    {request.line}")

    def count_crowd(
        self, log: Log, scenario: crowds.Swarm | crowds.ViralLink, crowd: list[Request]
    ) -> None:
        mixed, made = crowds.mix(log.requests, crowd)
        rows = self.botlog.hits(mixed)
        if len(rows) != len(mixed):
            raise BenchError(f"{scenario.name}: {len(rows)} rows for {len(mixed)} requests")
        members = [row for row, is_made in zip(rows, made, strict=True) if is_made]
        if [row.address for row in members] != [request.address for request in crowd]:
            raise BenchError(f"{scenario.name}: the rows are not in the log's order")
        score = self.scores[scenario.name][log.name] = Score.of(members)
        say(f"{log.name}: {scenario.name} {score}")
        if isinstance(scenario, crowds.Swarm):
            real = [row for row, is_made in zip(rows, made, strict=True) if not is_made]
            self.count_people(log, real, scenario.name)

    def compare_stores(self, log: Log) -> None:
        days = set(sorted({it.time // DAY for it in log.requests})[-self.args.store_days :])
        requests = [it for it in log.requests if it.time // DAY in days]
        # The visitors are the whole log's, since a few days may have too few.
        site = crowds.Site(Log(log.name, requests, {}, log.visits))
        swarm = crowds.Swarm("current", "spread", "even")
        if site.supports(swarm):
            requests, _ = crowds.mix(requests, site.crowd(swarm, self.args.seed))
        expected = self.botlog.figures(self.botlog.write(requests))
        for feed in filter(self.wants, FEEDS):
            found = self.figures_from_store(requests, FEEDS[feed])
            differences: dict[str, float] = {}
            for key in sorted(expected.keys() | found.keys()):
                one_off, stored = expected.get(key, 0), found.get(key, 0)
                if one_off != stored:
                    text = f"{key}: {one_off} one-off, {stored} stored"
                    differences[text] = abs(one_off - stored) / max(one_off, stored)
            for part in ("traffic", "groups", "addresses"):
                details = {key: it for key, it in differences.items() if key.startswith(part)}
                score = Score(max(details.values(), default=0), details=details)
                self.scores[f"{feed}/{part}"][log.name] = score
                worst = max(details, key=details.__getitem__, default="no difference")
                say(f"{log.name}: {feed}/{part} {score} ({worst})")

    def figures_from_store(self, requests: list[Request], step: int) -> dict[str, int]:
        pieces = defaultdict(list)
        for request in requests:
            pieces[request.time // step].append(request)
        with tempfile.TemporaryDirectory(dir=self.botlog.folder) as folder:
            store = Path(folder) / "store"
            for number in sorted(pieces):
                piece = self.botlog.write(pieces[number], f"access-{number}.log")
                self.botlog.run("ingest", piece, "--store", store)
                piece.unlink()
            return self.botlog.figures("--store", store)

    def table_rows(self) -> dict[str, dict[str, Score]]:
        """Returns the scores, with each label's swarms cut to the one that is worst pooled."""
        rows = {}
        for label in labels.LABELS:
            mixed = [it for name, it in self.scores.items() if name.startswith(f"{label} with ")]
            if label in self.scores:
                rows[label] = self.scores[label]
            if mixed:
                worst = max(mixed, key=lambda scores: pool(list(scores.values())).share)
                rows[f"{label}, worst swarm"] = worst
        return rows | {
            name: scores
            for name, scores in self.scores.items()
            if not name.startswith(tuple(labels.LABELS))
        }

    def print_table(self, names: list[str]) -> bool:
        """Returns whether every target that could be measured is met."""
        table, all_met = [["Measure", *names, "Pooled", "Target", "Result"]], True
        for measure, scores in self.table_rows().items():
            cells = {
                name: f"{score}{'' if judge(measure, score)[1] else '*'}"
                for name, score in scores.items()
            }
            pooled = pool(list(scores.values()))
            target, met = judge(measure, pooled)
            result = ("met" if met else "missed") if target else ""
            table.append(
                [measure, *(cells.get(it, "") for it in names), str(pooled), target, result]
            )
            all_met &= met
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        table.insert(1, ["-" * width for width in widths])
        for row in table:
            print("|", " | ".join(map(str.ljust, row, widths)), "|")
        starts = [*AT_MOST, *AT_LEAST]
        if absent := [it for it in starts if not any(name.startswith(it) for name in self.scores)]:
            print(f"\nNot measured: {', '.join(start.rstrip('/') for start in absent)}")
        return all_met

    def write_json(self, path: Path) -> None:
        measures = {}
        for measure, scores in self.scores.items():
            pooled = pool(list(scores.values()))
            target, met = judge(measure, pooled)
            measures[measure] = {
                "target": target or None,
                "met": met if target else None,
                "pooled": asdict(pooled),
                "logs": {name: asdict(score) for name, score in scores.items()},
            }
        path.write_text(json.dumps({"seed": self.args.seed, "measures": measures}, indent=1) + "\n")


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter, allow_abbrev=False
    )
    add = parser.add_argument
    add("botlog")
    add("logs", type=Path, nargs="+", help="plain, .gz or .xz; one for each site")
    add("--only", action="append", metavar="PATTERN", help="people, viral, 'swarm/*/burst', ...")
    add("--stores", action="store_true", help="also compare stores with one-off runs; slow")
    add("--store-days", type=int, default=7, metavar="N", help="default: 7; 0 is the whole log")
    add("--show", action="store_true", help="print the lines of people who were flagged")
    add("--json", type=Path, metavar="FILE", help="write every figure, with the groups behind it")
    add("--seed", type=int, default=1)
    args, flags = parser.parse_known_args()
    known = ["people", *(it.name for it in crowds.SCENARIOS), *(FEEDS if args.stores else ())]
    for pattern in args.only or []:
        if not fnmatch.filter(known, f"{pattern}*"):
            parser.error(f"--only {pattern} matches none of {', '.join(known)}")
    names = [path.name.partition(".")[0] for path in args.logs]
    if len(set(names)) < len(names):
        names = [str(path) for path in args.logs]
    csv.field_size_limit(1 << 24)

    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Botlog(args.botlog, flags, Path(folder)), args)
        for path, name in zip(args.logs, names, strict=True):
            try:
                bench.measure(path, name)
            except (BenchError, OSError, EOFError, lzma.LZMAError, zlib.error) as error:
                parser.exit(2, f"{path}: {error}\n")
    if not bench.scores:
        parser.exit(2, "these logs have too few people to measure anything\n")
    all_met = bench.print_table(names)
    if args.json:
        bench.write_json(args.json)
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
