#!/usr/bin/env python3
"""Measures `botlog watch` on one core, on Linux, and prints a Markdown table.

    benches/watch.py BOTLOG LOG [--seconds N]

LOG is any log in the combined format. Its lines are written to a temporary file again and again,
ten times a second, with new times. The file is renamed and deleted every few seconds.

  start    the time to the first view, on LOG itself
  idle     nothing is written
  quiet    10 lines a second
  busy     1,000 lines a second
  flood    100,000 lines a second
  days     20,000 lines a second, while the log's clock passes an hour in each second

The delay is the longest from a write to the first view that counts it, at the default interval.
Memory is the highest in the second and in the last quarter of the run. The exit status is 1 if a
request was lost or doubled.
"""

import argparse
import bisect
import itertools
import json
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path

MARK = b"[--/---/----:--:--:-- +0000]"
TIME = re.compile(rb"\[\d\d/\w{3}/\d{4}(?::\d\d){3} [-+]\d{4}\]")
WRITES_PER_SECOND = 10
ROTATION_SECONDS = 7
# The name, the lines a second, and the seconds of the log's clock in each.
CASES = [
    ("idle", 0, 1),
    ("quiet", 10, 1),
    ("busy", 1_000, 1),
    ("flood", 100_000, 1),
    ("days", 20_000, 3_600),
]


class Watch:
    def __init__(self, botlog: Path, log: Path) -> None:
        core = max(os.sched_getaffinity(0))
        command = ["taskset", "-c", str(core), str(botlog), "watch", str(log), "--format", "jsonl"]
        self.process = subprocess.Popen(
            command, env=os.environ | {"BOTLOG_OFFLINE": "1"}, stdout=subprocess.PIPE
        )
        # When each view came, and its count of requests and rejected lines.
        self.views: list[tuple[float, int]] = []
        self.reader = threading.Thread(target=self.read)
        self.reader.start()
        while not self.views and self.process.poll() is None:
            time.sleep(0.005)
        if not self.views:
            sys.exit(f"botlog could not watch {log}")

    def read(self) -> None:
        for line in self.process.stdout or []:
            view = json.loads(line)
            self.views.append((time.monotonic(), view["requests"] + view["rejected"]))

    def processor_seconds(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().split()
        return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")

    def mebibytes(self) -> int:
        pages = int(Path(f"/proc/{self.process.pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE") >> 20

    def stop(self) -> None:
        self.process.terminate()
        self.reader.join()


def endless_lines(log: Path) -> Iterator[bytes]:
    with log.open("rb") as file:
        lines = [TIME.sub(MARK, line, 1) for line in itertools.islice(file, 2_000_000)]
    return itertools.cycle(lines[:-1])


def dated(lines: Iterator[bytes], count: int, clock: float) -> bytes:
    stamp = time.strftime("[%d/%b/%Y:%H:%M:%S +0000]", time.gmtime(clock))
    return b"".join(itertools.islice(lines, count)).replace(MARK, stamp.encode())


def measure(botlog: Path, lines: Iterator[bytes], rate: int, speed: int, seconds: int) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        log, clock = Path(folder, "access.log"), time.time() - speed * seconds
        # Enough for every full scan to have all the context that it may.
        log.write_bytes(dated(lines, 100_000, clock - 3_600) + dated(lines, 1, clock))
        watch = Watch(botlog, log)
        written, writes, memory = watch.views[0][1], [], []
        began, used = time.monotonic(), watch.processor_seconds()
        for turn in range(seconds * WRITES_PER_SECOND):
            time.sleep(max(0, began + turn / WRITES_PER_SECOND - time.monotonic()))
            if count := rate // WRITES_PER_SECOND:
                if turn % (ROTATION_SECONDS * WRITES_PER_SECOND) == 0:
                    log.replace(log.with_suffix(".log.1"))
                with log.open("ab") as file:
                    file.write(dated(lines, count, clock + speed * turn / WRITES_PER_SECOND))
                written += count
                writes.append((time.monotonic(), written))
            memory.append(watch.mebibytes())
        share = (watch.processor_seconds() - used) / (time.monotonic() - began)
        time.sleep(3)
        watch.stop()
    if watch.views[-1][1] != written:
        sys.exit(f"{written} lines were written, and {watch.views[-1][1]} counted")
    counts = [count for _, count in watch.views]
    delays = [watch.views[bisect.bisect_left(counts, count)][0] - at for at, count in writes]
    quarter = len(memory) // 4
    return [
        f"{share:.1%}",
        f"{max(delays):.1f} s" if delays else "",
        f"{max(memory[quarter : 2 * quarter])} MiB, {max(memory[-quarter:])} MiB",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("botlog", type=Path)
    parser.add_argument("log", type=Path)
    parser.add_argument("--seconds", type=int, default=60, help="of each case")
    parser.add_argument("--case", action="append", choices=[name for name, _, _ in CASES])
    args = parser.parse_args()
    began = time.monotonic()
    watch = Watch(args.botlog, args.log)
    size = args.log.stat().st_size / 1e9
    print(f"The first view of {size:.2f} GB came after {watch.views[0][0] - began:.2f} s.\n")
    watch.stop()
    print("| Case | Processor | Delay | Memory |\n|---|--:|--:|--:|")
    lines = endless_lines(args.log)
    for name, rate, speed in CASES:
        if not args.case or name in args.case:
            figures = measure(args.botlog, lines, rate, speed, args.seconds)
            print(f"| {' | '.join([name, *figures])} |", flush=True)


if __name__ == "__main__":
    main()
