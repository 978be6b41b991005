"""Seeded, synthetic logs, each with the counts that botlog must report."""

import collections
import datetime
import itertools
import json
import random
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

MONDAY = datetime.datetime(2025, 9, 1, tzinfo=datetime.UTC)
WEEK_MINUTES = 7 * 24 * 60
ERRORS_PER_HOST = 60
WEBKIT = "Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36"
WORDS = ["alpine", "boot", "down", "fleece", "glove", "lamp", "rope", "shell", "stove", "tarp"]


class Bot(NamedTuple):
    name: str
    share: int
    ip_list: str | None = None


BOTS = [
    Bot("Googlebot", 28, "common-crawlers.json"),
    Bot("GPTBot", 22, "gptbot.json"),
    Bot("bingbot", 14, "bingbot.json"),
    Bot("Bytespider", 12),
    Bot("MJ12bot", 10),
    Bot("DotBot", 8),
    Bot("YisouSpider", 6),
]


class Client(NamedTuple):
    address: str
    agent: str
    bot: str | None
    spoofed: bool = False


class Request(NamedTuple):
    client: Client
    url: str
    status: int
    size: int
    referrer: str = "-"
    host: str | None = None


Traffic = Callable[[int], Iterator[Request]]


def crawler(name: str, address: str, *, spoofed: bool = False) -> Client:
    agent = f"{WEBKIT} (compatible; {name}/2.1; +https://crawler.example/about)"
    return Client(address, agent, name, spoofed)


def write_ranges(folder: Path) -> None:
    """Each bot gets one network of the range that is reserved for benchmarks."""
    folder.mkdir(exist_ok=True)
    for index, bot in enumerate(BOTS):
        if bot.ip_list:
            prefixes = [{"ipv4Prefix": f"198.18.{index}.0/24"}]
            content = {"creationTime": "2025-01-01T00:00:00.000000", "prefixes": prefixes}
            (folder / bot.ip_list).write_text(json.dumps(content))


def shop(rng: random.Random) -> Traffic:
    """45% bots on 300,000 pages with a long tail, a facet trap, impostors and 5,000 browsers."""
    bots = [
        crawler(bot.name, f"198.18.{index}.{1 + n % 250}")
        for index, bot in enumerate(BOTS)
        for n in range(10 * bot.share)
    ]
    bots += [crawler(BOTS[n % 2].name, f"203.0.113.{n}", spoofed=True) for n in range(1, 21)]
    system = "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko)"
    browsers = [f"{system} Chrome/{130 + n % 20}.0.{n}.1 Safari/537.36" for n in range(5000)]
    people = [
        Client(f"198.19.{n // 250}.{1 + n % 250}", rng.choice(browsers), None) for n in range(60000)
    ]
    folders = ["product"] * 7 + ["blog", "help", "brand"]
    pages = [f"/{rng.choice(folders)}/{'-'.join(rng.sample(WORDS, 3))}-{n}" for n in range(300000)]
    statuses = [200] * 170 + [301] * 8 + [304] * 10 + [404] * 9 + [403, 429, 503]
    facets = ["color", "size", "brand", "price", "rating"]

    def page() -> str:
        return pages[int(len(pages) * rng.random() ** 3)]

    def requests(count: int) -> Iterator[Request]:
        for status in rng.choices(statuses, k=count):
            size = 15000 + rng.getrandbits(15) if status == 200 else 160
            kind = rng.random()
            if kind >= 0.45:
                referrer = "https://www.google.com/" if kind > 0.85 else "https://shop.example/"
                yield Request(rng.choice(people), page(), status, size, referrer)
                continue
            client = rng.choice(bots)
            if client.bot == "GPTBot" and kind < 0.3:
                query = "&".join(f"{key}=v{rng.randrange(12)}" for key in rng.sample(facets, 3))
                yield Request(client, f"/shop/{rng.choice(WORDS)}?{query}", 200, size)
            else:
                yield Request(client, page(), status, size)

    return requests


def trap(rng: random.Random) -> Traffic:
    """GPTBot alone, and every URL is new."""
    clients = [crawler("GPTBot", f"198.18.1.{n}") for n in range(1, 100)]
    serial = itertools.count()

    def requests(count: int) -> Iterator[Request]:
        for n in itertools.islice(serial, count):
            query = f"color=c{n % 61}&size={n // 61 % 59}&brand=b{n // 3599 % 97}"
            url = f"/shop/{WORDS[n % 10]}?{query}&price={n // 349103}"
            yield Request(rng.choice(clients), url, 200, 20000 + rng.getrandbits(12))

    return requests


def agents(_: random.Random) -> Traffic:
    """A new user agent and address on every line; every other one poses as Googlebot."""
    serial = itertools.count()

    def requests(count: int) -> Iterator[Request]:
        for n in itertools.islice(serial, count):
            address = f"2001:db8:{n >> 16:x}:{n & 0xFFFF:x}::1"
            if n % 2:
                client = Client(address, f"Googlebot/2.{n}", "Googlebot", spoofed=True)
            else:
                client = Client(address, f"Mozilla/5.0 (compatible; Odd{n}Bot/1.0)", None)
            yield Request(client, f"/page/{n % 1000}", 200, 1000)

    return requests


def swarm(rng: random.Random) -> Traffic:
    """Nearly every line is a new old browser, with a network and a URL of its own."""
    serial = itertools.count()
    system = "Mozilla/5.0 (Windows NT 10.0) AppleWebKit/537.36"

    def requests(count: int) -> Iterator[Request]:
        for n in itertools.islice(serial, count):
            if n % 1000 >= 2:
                address = f"3fff:{n >> 16:x}:{n & 0xFFFF:x}::1"
                client = Client(address, f"{system} Chrome/{rng.randrange(60, 100)}.0", None)
                yield Request(client, f"/product/{n}", 200, 1000)
                continue
            # The visitors that give the baseline.
            client = Client(f"2001:db8::{n // 1000 % 0xFFFF:x}:1", f"{system} Chrome/140.0", None)
            if n % 1000:
                yield Request(client, "/site.css", 200, 1000, "https://shop.example/")
            else:
                yield Request(client, "/", 200, 1000, "https://www.google.com/")

    return requests


def hosts(_: random.Random) -> Traffic:
    """Googlebot gets an outage and then missing pages on one host after another."""
    client = crawler("Googlebot", "198.18.0.1")
    serial = itertools.count()

    def requests(count: int) -> Iterator[Request]:
        for n in itertools.islice(serial, count):
            host, page = divmod(n, ERRORS_PER_HOST)
            status = 503 if page < ERRORS_PER_HOST // 2 else 404
            yield Request(client, f"/page/{page}", status, 160, host=f"site{host}.example")

    return requests


def product_url(n: int) -> str:
    return f"/{WORDS[n % 10]}/{WORDS[n // 10 % 10]}-{WORDS[n // 100 % 10]}-for-winter-{n}"


def catalogue(_: random.Random) -> Traffic:
    """Googlebot fetches each product once."""
    client = crawler("Googlebot", "198.18.0.1")
    serial = itertools.count()

    def requests(count: int) -> Iterator[Request]:
        for n in itertools.islice(serial, count):
            yield Request(client, product_url(n), 200, 20000)

    return requests


def write_exports(crawl: Path, clicks: Path, products: range) -> None:
    """A crawl with 40 columns, as wide as a crawler's export is, and clicks for the same pages."""
    others = [f"Column {n}" for n in range(32)]
    with crawl.open("w") as pages, clicks.open("w") as console:
        pages.write("Address,Content Type,Status Code,Indexability,Title 1,Word Count,Crawl Depth,")
        pages.write(f"Inlinks,{','.join(others)}\n")
        console.write("Top pages,Clicks,Impressions,CTR,Position\n")
        for n in products:
            url = f"https://shop.example{product_url(n)}"
            pages.write(f'{url},text/html,200,Indexable,"Buy {n}, today",{n % 900},{1 + n % 7},')
            pages.write(f"{n % 50}{',123456' * len(others)}\n")
            console.write(f"{url},{n % 9},{100 + n % 900},1%,5.5\n")


SHAPES = {it.__name__: it for it in (shop, trap, swarm, agents, hosts, catalogue)}

# botlog knows the first two, and has to work out the others.
LAYOUTS = {
    "combined": '{address} - - [{time}] "GET {url} HTTP/1.1" {status} {size} "{referrer}" "{agent}"',
    "json": '{{"time":"{iso}","remote_addr":"{address}","method":"GET","uri":"{url}",'
    '"status":{status},"bytes":{size},"referer":"{referrer}","user_agent":"{agent}"}}',
    "reordered": '[{time}] {status} "{agent}" {address} "GET {url} HTTP/1.1" "{referrer}" {size}',
    "pipes": "{iso}|{address}|GET|{url}|{status}|{size}|HIT|{referrer}|{agent}|0.025",
    "unquoted": "{address} {time} GET {url} HTTP/1.1 {status} {size} {referrer} {agent} HIT 0.025",
    "logfmt": 't={iso} ip={address} m=GET u={url} s={status} b={size} r={referrer} a="{agent}"',
}
LAYOUTS["commas"] = LAYOUTS["pipes"].replace("|", ",")
LAYOUTS["spaced-pipes"] = LAYOUTS["pipes"].replace("|", " | ")
LAYOUTS["further-field"] = LAYOUTS["pipes"] + "|fra1"
LAYOUTS["further-word"] = LAYOUTS["unquoted"] + " fra1"
LAYOUTS["pipe-in-url"] = LAYOUTS["pipes"].replace("{url}", "{url}#a|b")
LAYOUTS["optional-field"] = LAYOUTS["pipes"] + "{optional}"
LAYOUTS["separator-in-agent"] = (
    LAYOUTS["pipes"].replace("|", "; ").replace("{agent}", "{agent}{more}")
)
LAYOUTS["combined-long-agent"] = LAYOUTS["combined"].replace("{agent}", "{agent}{more}")
LAYOUTS["pipes-in-syslog"] = "{received} web1 app[12]: " + LAYOUTS["pipes"]
# The layout that has the same requests, where that is not "combined".
BASELINES = dict.fromkeys(["separator-in-agent", "combined-long-agent"], "combined-long-agent")
# The layout of a log's first hours, where that is another. botlog works it out from those.
AT_FIRST = {"further-field": "pipes", "further-word": "unquoted", "pipe-in-url": "pipes"}


def write(
    path: Path, shape: str, lines: int, weeks: int = 1, layout: str = "combined"
) -> dict[str, int]:
    """Gives the totals, under keys such as `GPTBot spoofed`, `GPTBot bytes` and `GPTBot 404`."""
    requests = SHAPES[shape](random.Random(1))
    truth = collections.Counter({"requests": lines})
    minutes = weeks * WEEK_MINUTES
    with path.open("w") as log:
        for minute in range(minutes):
            count = lines * (minute + 1) // minutes - lines * minute // minutes
            start = MONDAY + datetime.timedelta(minutes=minute)
            clf, iso = f"{start:%d/%b/%Y:%H:%M}", f"{start:%Y-%m-%dT%H:%M}"
            syslog = f"{start:%b} {start.day:2} {start:%H:%M}"
            pattern = LAYOUTS[AT_FIRST.get(layout, layout) if minute < minutes // 20 else layout]
            for n, (client, url, status, size, referrer, host) in enumerate(requests(count)):
                second = 60 * n // count
                line = pattern.format(
                    address=client.address,
                    time=f"{clf}:{second:02} +0000",
                    iso=f"{iso}:{second:02}+00:00",
                    received=f"{syslog}:{second:02}",
                    url=url,
                    status=status,
                    size=size,
                    referrer=referrer,
                    agent=client.agent,
                    optional="" if n % 3 else "|retried",
                    more="" if n % 2 else "; compatible; Relay/1.0",
                )
                log.write(f"{host} {line}\n" if host else f"{line}\n")
                if client.spoofed:
                    truth[f"{client.bot} spoofed"] += 1
                elif client.bot:
                    truth[f"{client.bot} {status}"] += 1
                    truth[f"{client.bot} bytes"] += size
    return truth
