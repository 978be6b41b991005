//! Traps that show in the shape of their URLs: nesting, escapes, forges, wikis and calendars.

use super::by_hits::assert_selected;
use super::site::{Part, Site};
use super::{SEEDS, assert_kinds, kinds, text};

fn escape(url: &str) -> String {
    let escapes = [("%", "%25"), ("/", "%2F"), ("?", "%3F"), ("=", "%3D")];
    escapes.iter().fold(url.into(), |url, (plain, escaped)| {
        url.replace(plain, escaped)
    })
}

/// A few chains of URLs, each made from the one before.
fn grow(site: &mut Site, status: u16, start: &str, step: impl Fn(&str) -> String) {
    for _ in 0..3 {
        let mut url = site.page() + start;
        for _ in 0..site.number(7..=10) {
            url = step(&url);
            site.answer(&url, status, "grown");
        }
    }
}

mod nested {
    use super::*;

    pub fn escaped(site: &mut Site) {
        let (path, key) = (site.name("login"), site.name("next"));
        grow(site, 200, "", |url| {
            format!("/{path}?{key}={}", escape(url))
        });
    }

    fn plain_and_redirected(site: &mut Site) {
        let key = site.name("return");
        grow(site, 302, "", |url| format!("/signin?lang=en&{key}={url}"));
    }

    forms!("trap.nested-url": escaped, plain_and_redirected);
}

mod encoding {
    use super::*;

    pub fn percent_signs(site: &mut Site) {
        grow(site, 200, "?q=a%20b", |url| url.replace('%', "%25"));
    }

    fn ampersands(site: &mut Site) {
        grow(site, 200, "?a=1&b=2", |url| url.replace('&', "&amp;"));
    }

    fn pairs(site: &mut Site) {
        let key = site.name("p");
        grow(site, 200, "?a=1", |url| format!("{url}&{key}=2"));
    }

    fn escaped_ampersands_in_lower_case(site: &mut Site) {
        grow(site, 200, "?a=1&b=2", |url| url.replace('&', "&amp%3b"));
    }

    forms!("trap.encoding": percent_signs, ampersands, pairs, escaped_ampersands_in_lower_case);
}

mod forge {
    use super::*;

    fn history(site: &mut Site, views: &[String], url: fn(&str, &str, &str) -> String) {
        let (files, commits) = (site.words(25), [(); 60].map(|()| site.hex(40)));
        site.crawl(|site| url(&site.pick(views), &site.pick(&commits), &site.pick(&files)));
    }

    pub fn gitea(site: &mut Site) {
        let views = ["src/commit", "blame/commit", "raw/commit"].map(String::from);
        history(site, &views, |view, commit, file| {
            format!("/bo/lib/{view}/{commit}/src/{file}.c")
        });
    }

    fn cgit(site: &mut Site) {
        let views = ["tree", "diff", "plain", "log"].map(String::from);
        history(site, &views, |view, commit, file| {
            format!("/lib.git/{view}/{file}.c?id={commit}")
        });
    }

    fn other_names(site: &mut Site) {
        let views = site.words(3);
        history(site, &views, |view, commit, file| {
            format!("/code/lib/{view}/{commit}/{file}.c")
        });
    }

    fn archives(site: &mut Site) {
        site.crawl(|site| format!("/bo/lib/archive/{}.tar.gz", site.hex(40)));
    }

    forms!("trap.forge": gitea, cgit, other_names, archives);
}

mod wiki {
    use super::*;

    pub fn revisions(site: &mut Site) {
        let titles = site.words(30);
        site.crawl(|site| {
            let (title, old) = (site.pick(&titles), site.number(100..=90_000));
            let views = [
                format!("diff={}&oldid={old}", old + 7),
                format!("action=history&offset={old}&limit=50"),
            ];
            format!("/w/index.php?title={title}&{}", site.pick(&views))
        });
    }

    fn special_pages(site: &mut Site) {
        let page = site.pick(&["Special:WhatLinksHere", "Spezial:Linkliste"]);
        site.crawl(|site| {
            format!(
                "/wiki/{page}/{}?limit={}&hidelinks=1",
                site.word(),
                site.pick(&[20, 50, 500])
            )
        });
    }

    forms!("trap.wiki": revisions, special_pages);
}

mod calendar {
    use super::*;

    pub fn months(
        site: &mut Site,
        years: std::ops::Range<usize>,
        url: impl Fn(usize, usize) -> String,
    ) {
        for year in years {
            (1..=12).for_each(|month| site.answer(&url(year, month), 200, "no events"));
        }
    }

    pub fn in_path(site: &mut Site) {
        let name = site.name("events");
        months(site, 2024..2070, |year, month| {
            format!("/{name}/{year}/{month:02}/")
        });
    }

    pub fn in_one_value(site: &mut Site) {
        let key = site.name("date");
        months(site, 2026..2060, |year, month| {
            format!("/agenda?{key}={year}-{month:02}-01&view=month")
        });
    }

    fn in_two_values(site: &mut Site) {
        let (y, m) = (site.name("year"), site.name("month"));
        months(site, 2026..2060, |year, month| {
            format!("/cal.php?{m}={month}&{y}={year}")
        });
    }

    fn for_each_room(site: &mut Site) {
        for room in 1001..1005 {
            months(site, 2026..2036, |year, month| {
                format!("/rooms/{room}/free/{year}{month:02}")
            });
        }
    }

    fn packed_in_a_value(site: &mut Site) {
        let (between, within) = (
            site.pick(&["|", "%7C"]),
            site.pick(&["~", "%7E", ":", "%3A"]),
        );
        months(site, 2020..2060, |year, month| {
            format!("/?view=action{within}month{between}date{within}{year}-{month:02}")
        });
    }

    fn packed_in_the_path(site: &mut Site) {
        months(site, 2026..2060, |year, month| {
            let tags = (year * 12 + month) % 97;
            let offset = ["", "page_offset~1/"][tags % 2];
            format!("/calendar/action~oneday/{offset}exact_date~1-{month}-{year}/tag_ids~{tags}/")
        });
    }

    fn packed_unix_times(site: &mut Site) {
        for week in 0..900 {
            let time = 1_772_409_600_u64 + week * 7 * 86_400;
            let url = format!("/agenda?cal=action~week%7Cexact_date~{time}%7Cformat~html");
            site.answer(&url, 200, "no events");
        }
    }

    forms!("trap.calendar": in_path, in_one_value, in_two_values, for_each_room, packed_in_a_value,
        packed_in_the_path, packed_unix_times);

    #[test]
    fn a_packed_date_is_disallowed_by_its_far_years() {
        let parts: [(Part, _); 2] = [
            (
                packed_in_the_path,
                "/calendar/action~oneday/*exact_date~*-204",
            ),
            (packed_unix_times, "/agenda*?cal=*exact_date~19"),
        ];
        for (part, pattern) in parts {
            let findings = Site::with(0, &[part]).traps();
            let fix = text(&findings[0], "fix");
            assert!(fix.contains(&format!("\nDisallow: {pattern}\n")), "{fix}");
        }
    }

    #[test]
    fn far_back_needs_like_sizes() {
        let back: Part = |site| {
            months(site, 1900..1940, |year, month| {
                format!("/diary/{year}/{month:02}")
            })
        };
        assert_kinds(0..1, &[back], &["trap.calendar"]);
        assert_kinds(1..3, &[back], &[]);
    }

    #[test]
    fn each_is_a_finding_that_spares_next_year() {
        let mut findings = Site::with(0, &[in_path, in_one_value]).traps();
        findings.sort_by_key(|finding| std::cmp::Reverse(finding["hits"].as_u64()));
        let ids = Vec::from_iter(findings.iter().map(|finding| text(finding, "id")));
        assert_eq!(ids, ["trap.calendar:events", "trap.calendar:agenda.date"]);
        assert_eq!(findings[0]["hits"], 42 * 12);
        assert!(
            text(&findings[0], "fix").contains(
                "\nDisallow: /events/2028\nDisallow: /events/2029\nDisallow: /events/203\n"
            )
        );
    }
}

fn honest_dates(site: &mut Site) {
    for (folder, years) in [
        ("th", 2545..2571),
        ("he", 5760..5788),
        ("fa", 1380..1406),
        ("paper", 1890..1920),
        ("blog", 2001..2028),
    ] {
        for year in years {
            (1..=12).for_each(|month| site.get(&format!("/{folder}/{year}/{month:02}/")));
        }
    }
    site.crawl(|site| format!("/part/{}/{}", site.number(1000..=9999), site.number(1..=4)));
    site.crawl(|site| {
        format!(
            "/sku/{}-{:02}",
            site.number(2000..=2999),
            site.number(0..=99)
        )
    });
    site.crawl(|site| format!("/cars?f=make~any|price~{}", site.number(1000..=9999)));
    site.crawl(|site| {
        let (year, month) = (site.number(2005..=2027), site.number(1..=12));
        format!("/diary?v=action~month|date~{year}-{month:02}")
    });
    site.crawl(|site| format!("/item?no={}", site.number(20_000_000..=29_999_999)));
    site.crawl(|site| {
        format!(
            "/eclipse/{}/{:02}/{}",
            site.number(2026..=2100),
            site.number(1..=12),
            site.slug()
        )
    });
}

fn honest_shapes(site: &mut Site) {
    site.crawl(|site| format!("/raw/{}", site.hex(40)));
    site.crawl(|site| format!("/media/{}/{}.html", site.hex(40), site.slug()));
    site.crawl(|site| format!("/w/api.php?action=compare&oldid={}", site.number(1..=40)));
    site.crawl(|site| format!("/wiki/Help:A{}", site.word()));
    for page in site.pages.clone() {
        let back = escape(&format!("/authorize?redirect_uri={}", escape(&page)));
        site.answer(&format!("/login?next={back}"), 302, "");
    }
}

#[test]
fn look_alikes_are_not_flagged() {
    assert_kinds(SEEDS, &[honest_dates, honest_shapes], &[]);
}

#[test]
fn all_are_found_on_one_site_and_select_their_hits() {
    let parts: [Part; 7] = [
        nested::escaped,
        encoding::percent_signs,
        forge::gitea,
        wiki::revisions,
        calendar::in_path,
        honest_dates,
        honest_shapes,
    ];
    let site = Site::with(3, &parts);
    let findings = site.traps();
    assert_eq!(
        kinds(&findings),
        [
            "trap.calendar",
            "trap.encoding",
            "trap.forge",
            "trap.nested-url",
            "trap.wiki"
        ]
    );
    assert_selected(site.log(), &findings);
}
