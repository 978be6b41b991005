//! No local path, password, session id or token is anywhere in the page.

use std::fs;

use super::{HTML, page};
use crate::servers::http::HttpServer;
use crate::support::{Line, Sandbox, assert_says, gzip, log};

/// A URL, its secret, and what the page shows in its place.
#[rustfmt::skip]
const PLANTED: &[(&str, &str, &str)] = &[
    ("/a?password=sunshine&page=2", "sunshine", "/a?password=[hidden]&#38;page=2"),
    ("/a?user%5Bpwd%5D=open%20sesame%26more", "sesame", "/a?user[pwd]=[hidden]<"),
    ("/a?api_key=marmalade", "marmalade", "/a?api_key=[hidden]"),
    ("/a?accessToken=paddington", "paddington", "/a?accessToken=[hidden]"),
    ("/cart;jsessionid=quokka.node1?item=5", "quokka", "/cart;jsessionid=[hidden]?item=5"),
    ("/a?PHPSESSID=wombatwombat", "wombat", "/a?PHPSESSID=[hidden]"),
    ("/(S(lit3pyfftzjzvvvlmsabcdef))/a.aspx", "lit3py", "/(S([hidden]))/a.aspx"),
    ("/a?t=eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJhbm4ifQ.c2lnbmVk", "c2lnbmVk", "/a?t=[hidden]<"),
    ("/account/reset/MQ/5x2-k9f3b7/", "k9f3b7", "/account/reset/MQ/[hidden]/"),
    ("/verify/3f2b8c1e-7a4d-4e9b-9c55-0d1e2f3a4b5c", "3f2b8c1e", "/verify/[hidden]"),
    ("/d/kXw9QpLm2ZtR7vBn-a_Yc4Hs8", "kXw9QpLm", "/d/[hidden]"),
    ("/a?x=9f2c4e1ab07d4c55a3e8d1f0b6c7a291", "9f2c4e1a", "/a?x=[hidden]"),
    ("/a?x=u7dk2mfp9qhs4vbl0tzc8wyr3e", "u7dk2mfp", "/a?x=[hidden]"),
    ("/a?x=Zk3/Qw8Lp2VxT9+mB4/Rr7Ns1Yd0=", "Qw8Lp2Vx", "/a?x=[hidden]<"),
    ("/callback?code=7731x9&state=texas", "7731x9", "/callback?code=[hidden]&#38;state=texas"),
    ("/list/ann.capybara@example.org/leave", "capybara", "/list/[hidden]/leave"),
    ("/a?to=bob.pangolin%40example.org", "pangolin", "/a?to=[hidden]"),
    ("/f.pdf?X-Amz-Credential=AKIAOKAPI%2F2026&X-Amz-Signature=tapir", "OKAPI", "X-Amz-Signature=[hidden]"),
    ("/go?to=https://admin:armadillo@example.org/", "armadillo", "https://[hidden]/"),
    ("/go?to=ftp%3A%2F%2Fadmin%3Anar%252Fwhal%40host%2F", "whal", "[hidden]@host"),
    ("/login?next=%2Fa%3Ftoken%3Dplatypus%26page%3D2", "platypus", "token%3D[hidden]%26page%3D2"),
    ("/login?next=%2Fb%3Fnext%3D%252Fc%253Fsid%253Dechidna", "echidna", "sid%253D[hidden]"),
    ("/api?q=%7B%22password%22%3A%22axolotl%22%7D", "axolotl", "password&#34;:&#34;[hidden]"),
    ("/home/meerkat/public_html/a.php", "meerkat", "/home/[hidden]/public_html/a.php"),
];

const ORDINARY: [&str; 12] = [
    "/blog/how-to-reset-your-password-in-2026",
    "/account/reset-password/confirm",
    "/wiki/HistoryOfGreatBritain",
    "/reviews/iPhone15-vs-GalaxyS24-Ultra",
    "/shoes/air-max-90-dh8010-100",
    "/product/550e8400-e29b-41d4-a716-446655440000",
    "/item?id=5afba38432f25a7893bb5744",
    "/order?product_id=12345678901234567890",
    "/search?keyword=passport",
    "/?author=5",
    "/static/app.7d4c55a3e8b02c4e1a9f.js",
    "/img/logo@2x.png",
];

fn missing(url: &str) -> String {
    Line::googlebot(url).status(404).times(2)
}

#[test]
fn secrets_in_urls_are_hidden_and_ordinary_urls_are_not() {
    let urls = PLANTED.iter().map(|it| it.0).chain(ORDINARY);
    let page = page(&String::from_iter(urls.map(missing)), &["--top", "100"]);
    let cells = Vec::from_iter(
        page.split("<td class=\"url\">")
            .skip(1)
            .map(|it| it.split_inclusive('<').next().unwrap()),
    );
    for (url, secret, shown) in PLANTED {
        assert!(!page.contains(secret), "{url}: {cells:#?}");
        assert!(
            cells.iter().any(|it| it.contains(shown)),
            "{url}: {cells:#?}"
        );
    }
    for url in ORDINARY {
        assert!(cells.contains(&&*format!("{url}<")), "{url}: {cells:#?}");
    }
}

#[test]
fn a_secret_is_hidden_before_its_url_is_cut() {
    let token = "kXw9QpLm2ZtR7vBnYc4Hs8";
    let url = |length| format!("/{}/{token}", &"word-".repeat(40)[..length]);
    let page = page(
        &String::from_iter((170..200).map(|it| missing(&url(it)))),
        &["--top", "100"],
    );
    assert!(page.contains("…</td>") && !page.contains("/kXw"));
}

/// Every planted URL in each place where the report may quote one.
fn leaky_log() -> String {
    let mut lines = String::new();
    for (index, (url, ..)) in (0..).zip(PLANTED) {
        let visitor = Line::browser(*url).address(format!("203.0.113.{}", 100 + index));
        let each = [
            Line::googlebot(*url),
            Line::googlebot(*url).status(404),
            Line::googlebot(*url).status(503),
            Line::bingbot(*url).status(301),
            Line::gptbot(*url)
                .agent("ChatGPT-User/1.0")
                .address("198.51.100.17"),
            Line::browser("/").agent(format!("Odd{index}Bot/1.0 (+https://example.org{url})")),
            visitor
                .clone()
                .referrer(format!("https://www.google.com{url}"))
                .status(404),
            visitor.post().status(403),
        ];
        lines
            .extend((0..12).flat_map(|day| each.clone().map(|it| it.later(day * 86_400).times(2))));
        lines += &format!("junk {url}\n").repeat(4);
    }
    let session = |n: u32| {
        Line::gptbot(format!(
            "/p/{}?PHPSESSID=wombat{:020x}",
            n % 25,
            u64::from(n / 3 + 1) * 0x9e37_79b9_7f4a
        ))
    };
    lines + &log((0..600).map(session))
}

#[test]
fn no_path_or_secret_is_anywhere_in_the_page() {
    let (sandbox, server) = (Sandbox::with_ranges(), HttpServer::start());
    let leaky = leaky_log();
    let folder = "clients/Narwhal Ltd";
    for name in ["logs/access.log", "logs/old/access.log.bak"] {
        sandbox.write(&format!("{folder}/{name}"), &leaky);
    }
    let damaged = gzip(log(
        (0..5000).map(|n| Line::googlebot(format!("/{n}")).later(n))
    ));
    sandbox.write(
        &format!("{folder}/logs/cut.gz"),
        &damaged[..damaged.len() / 2],
    );
    sandbox.write(&format!("{folder}/logs/old/todo.txt"), "Buy milk.\n");
    let robots = format!("{folder}/site/robots.txt");
    sandbox.write(
        &robots,
        "User-agent: *\nDisallow: /a?api_key=marmalade\nDisallow: x\n",
    );
    let listed = PLANTED
        .iter()
        .map(|(url, ..)| format!("https://example.org{url}\n"));
    let sitemap = server.serve("/urls.txt", String::from_iter(listed) + "no url\n");
    let sitemap = sitemap.replace("://", "://editor:dormouse@");
    sandbox.write("botlog.toml", "mute = ['spoofing']");

    let absolute = |name: &str| sandbox.path(name).to_str().unwrap().to_owned();
    let root = fs::canonicalize(sandbox.path("")).unwrap();
    let root = root.file_name().unwrap().to_str().unwrap();
    for place in [&absolute as &dyn Fn(&str) -> String, &str::to_owned] {
        let (logs, store) = (
            place(&format!("{folder}/logs")),
            place(&format!("{folder}/store")),
        );
        let note = format!("Read from {logs}/access.log, with {sitemap}");
        let (robots, ranges) = (place(&robots), place("ranges"));
        let flags = [
            "--robots",
            &robots,
            "--sitemap",
            &sitemap,
            "--ranges",
            &ranges,
            "--note",
            &note,
            "--top",
            "50",
        ];
        for input in [
            &[&*logs][..],
            &["weekly", &logs, "--store", &store, "--week", "2026-W10"],
            &["--store", &store],
        ] {
            let sandbox_run = |format| {
                sandbox
                    .botlog(input)
                    .args(&flags)
                    .args(&["--format", format])
                    .run()
                    .stdout
            };
            let (page, markdown) = (sandbox_run(HTML[1]), sandbox_run("markdown"));
            assert_says(&markdown, &["Narwhal", "dormouse", "marmalade", "wombat"]);
            assert_says(&page, &["robots.txt, line 3", "[hidden]", "</html>"]);
            let secrets = PLANTED.iter().map(|it| it.1);
            for private in secrets.chain(["Narwhal", "clients/", "logs/", "dormouse", root]) {
                let found = page.find(private).map(|at| {
                    &page[page.floor_char_boundary(at - 200)..page.ceil_char_boundary(at + 50)]
                });
                assert_eq!(found, None, "{input:?}");
            }
        }
    }
}
