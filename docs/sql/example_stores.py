"""Writes three servers' stores: the sample log, and lines that reach the corners of the SQL."""

import itertools
import json
import re
import subprocess
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
START = datetime.fromisoformat("2026-10-01T20:00:00Z")
GOOGLE = "66.249.66.7"
GOOGLE_FETCHER = "198.51.100.7"
STRANGER = "192.0.2.200"
GOOGLEBOT = "Mozilla/5.0 (compatible; Googlebot/2.1)"
BYTESPIDER = "Mozilla/5.0 (compatible; Bytespider)"
STATUSES = (200, 301, 304, 403, 404, 429, 499, 503)
SHAPES = ("/{}", "/{}/a/", "/a/b.{}", "/a/{}2.php", "/{}-in-a-long-slug", "/actuator/{}", "/a?q={}")
# The last two are one page.
ODD_URLS = """
    * /a? /a;v=1 /a;v=1/b.css /a.CSS?v=2 /v1.2 //a/b /2026/ /2026/a /12/a /a-b-c-d/ /a-b-c-d/e
    /fr /fr/ /fr/a /fr/a/ /fr/2026/a /pt-BR/a/b /zh_Hans/a/b /en-usa/a/b /caf%c3%a9/a /%7Eann/a
    /abcdefghijklmnopqrstuvwxyzabcdefg/a /%E6%97%A5%E6%9C%AC%E8%AA%9E%E6%97%A5/a /100%/a /a%FF+b
    /etc/a/etc/passwd /solr/admin /manager/html /a?q=UNION+SELECT%201 /a?q=%3Cscript
    /a?q=..%5C..%5C /a?q=%27+or+1%3D1 /a%252Cb /a%2Bb /a+b /a,(b) /a%2C%28b%29
"""


class Request(NamedTuple):
    address: str
    agent: str
    url: str = "/"
    status: int = 200


def urls_from_source() -> list[str]:
    """Uses each text in botlog's URL rules, so a word that the SQL lacks fails the check."""
    urls: set[str] = set()
    for name in ("kind", "probe", "role", "shape"):
        source = (ROOT / f"src/model/url/{name}.rs").read_text()
        languages = re.findall(r'LANGUAGES: &str = "([^"]*)"', source)
        urls.update(f"/{it}/a/b" for it in re.findall(r"\w+", " ".join(languages)))
        for text in re.findall(r'"([^"\\\n]+)"', source):
            word = text.replace(" ", "%20")
            urls.update(shape.format(word.removeprefix("/")) for shape in SHAPES)
            urls.add(f"/a?q={word}")
    return sorted(urls)


def url_requests() -> Iterator[Request]:
    for url in urls_from_source():
        yield Request(GOOGLE, GOOGLEBOT, url)
        yield Request(STRANGER, BYTESPIDER, url, 404)
        yield Request(GOOGLE, GOOGLEBOT, url, 404)
    for url, status in itertools.product(ODD_URLS.split(), STATUSES):
        yield Request(GOOGLE, GOOGLEBOT, url, status)
    for number, statuses in enumerate(itertools.product((200, 404, 499), repeat=3)):
        yield from (Request(GOOGLE, GOOGLEBOT, f"/last/{number}", it) for it in statuses)


def bot_requests(agents: list[str]) -> Iterator[Request]:
    """Every bot meets each kind of error, from addresses that verify some and hide all."""
    errors = [("/gone", 404), ("/busy", 429), ("/wp-login.php", 404), ("/down", 500)]
    for number, agent in enumerate(agents):
        addresses = [f"2001:db8:{number:x}::1", "10.0.0.1"]
        addresses += [GOOGLE, GOOGLE_FETCHER] if "Google" in agent else []
        for address, (url, status) in itertools.product(addresses, errors):
            yield Request(address, agent, url, status)


def split_impostors() -> tuple[list[Request], list[Request]]:
    """Returns two servers' requests. Only both together show what the addresses are."""
    first = [
        Request("192.0.2.201", GOOGLEBOT),
        Request("192.0.2.202", "YandexBot/3.0", "/.env"),
        Request("192.0.2.203", "YandexBot/3.0", "/wp-login.php", 404),
        Request("192.0.2.204", "YandexBot/3.0", "/wp-login.php"),
    ]
    agents = ("Baiduspider/2.0", "curl/8.5.0", "Miniflux/2.1")
    second = [Request(it.address, agent) for it in first for agent in agents]
    # Neither of these bots can be verified, so the address may be a proxy's.
    first.append(Request("192.0.2.205", "MJ12bot/1.4", "/.env"))
    second.append(Request("192.0.2.205", "360Spider/1.0"))
    # One of Google's own addresses is no impostor of Googlebot.
    first.append(Request("198.51.100.8", "GPTBot/1.2"))
    second.append(Request("198.51.100.8", GOOGLEBOT))
    return first, second


def write_log(path: Path, requests: list[Request]) -> Path:
    """Two requests share each second, so that the order of lines matters."""
    with path.open("w") as log:
        for number, (address, agent, url, status) in enumerate(requests):
            time = START + timedelta(seconds=number // 2 * 3)
            log.write(
                f'{address} - - [{time:%d/%b/%Y:%T} +0000] "GET {url} HTTP/1.1" '
                f'{status} {100 + number % 977} "-" "{agent}"\n'
            )
    return path


def write_cdn_log(path: Path) -> Path:
    """A CDN's failed origin is stored as status 1000."""
    fixture = ROOT / "tests/fixtures/layouts/azure-front-door-timeout.jsonl"
    records = [json.loads(line) for line in fixture.read_text().splitlines()]
    for record in records:
        record["time"] = START.isoformat()
        record["properties"] |= {"userAgent": GOOGLEBOT, "clientIp": GOOGLE, "socketIp": GOOGLE}
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def write(botlog: str, folder: Path) -> tuple[str, Path]:
    """Returns the pattern of the stores' paths, and the folder of IP lists."""
    ranges = folder / "ranges"
    ranges.mkdir()
    fetchers = {
        "creationTime": "2026-09-01T00:00:00.000000",
        "prefixes": [{"ipv4Prefix": "198.51.100.0/28"}],
    }
    (ranges / "user-triggered-fetchers-google.json").write_text(json.dumps(fetchers))

    def ingest(server: str, log: Path, host: str | None = None) -> None:
        command: list[str | Path] = [botlog, "ingest", log, "--store", folder / "stores" / server]
        command += ["--ranges", ranges, "--cache-dir", folder / "cache", "--offline", "--quiet"]
        subprocess.run(command + (["--site", f"*={host}"] if host else []), check=True)

    sample = (ROOT / "samples/access.log").read_text().splitlines(keepends=True)
    for share, server in enumerate(("web1", "web2")):
        log = folder / f"shop-{server}.log"
        log.write_text("".join(sample[share::2]))
        ingest(server, log, "shop.example.com")
    catalogue = json.loads(subprocess.check_output([botlog, "bots", "--format", "json"]))
    agents = [bot["sample"] for bot in catalogue] + ["UnlistedSearchBot/1.0"]
    first, second = split_impostors()
    ingest("web1", write_log(folder / "bots.log", [*first, *bot_requests(agents)]), "example.net")
    ingest("web2", write_cdn_log(folder / "cdn.jsonl"))
    ingest("web3", write_log(folder / "urls.log", [*second, *url_requests()]))
    return str(folder / "stores" / "*"), ranges
