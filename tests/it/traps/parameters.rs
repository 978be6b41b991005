//! Query keys that multiply pages: actions, timestamps, tracking, orders and searches.

use super::assert_kinds;
use super::site::Site;

/// When the generated logs begin.
const START: usize = 1_772_409_600;

/// Crawls the ordinary pages under other URLs.
fn copies(site: &mut Site, status: u16, spell: impl Fn(&mut Site, &str) -> String) {
    for _ in 0..site.number(250..=400) {
        let page = site.page();
        let url = spell(site, &page);
        site.answer(&url, status, &page);
    }
}

mod actions {
    use super::{Site, copies};

    pub fn bouncing_key(site: &mut Site) {
        let key = site.name("add-to-cart");
        copies(site, 302, |site, page| {
            format!("{page}?{key}={}", site.number(1..=900))
        });
    }

    fn served_key(site: &mut Site) {
        copies(site, 200, |site, page| {
            format!("{page}?replytocom={}", site.number(1..=900))
        });
    }

    fn verb_as_value(site: &mut Site) {
        let key = site.name("action");
        site.crawl(|site| {
            format!(
                "/index.php?{key}={}&id={}",
                site.pick(&["view", "add_to_cart"]),
                site.number(1..=900)
            )
        });
    }

    fn below_each_page(site: &mut Site) {
        let verb = site.name("like");
        copies(site, 302, |_, page| format!("{page}/{verb}"));
    }

    fn folder(site: &mut Site) {
        site.crawl(|site| format!("/cart/add/{}", site.number(1..=900)));
    }

    forms!("trap.actions": bouncing_key, served_key, verb_as_value, below_each_page, folder);
}

mod timestamps {
    use super::{START, Site, copies};

    pub fn milliseconds(site: &mut Site) {
        let key = site.name("_");
        copies(site, 200, |site, page| {
            format!("{page}?{key}={}", START * 1000 + site.number(0..=900_000))
        });
    }

    fn long_queued(site: &mut Site) {
        let key = site.name("t");
        copies(site, 200, |site, page| {
            format!(
                "{page}?{key}={}",
                START - site.number(5_000_000..=6_000_000)
            )
        });
    }

    forms!("trap.timestamps": milliseconds, long_queued);
}

mod tracking {
    use super::{Site, copies};

    pub fn campaigns(site: &mut Site) {
        let sources = site.words(5);
        copies(site, 200, |site, page| {
            format!("{page}?utm_source={}&utm_medium=web", site.pick(&sources))
        });
    }

    fn referrers(site: &mut Site) {
        let key = site.name("ref");
        copies(site, 200, |site, page| {
            format!("{page}?{key}={}", site.word())
        });
    }

    forms!("waste.tracking": campaigns, referrers);

    #[test]
    fn campaign_urls_are_not_disallowed() {
        let findings = Site::with(0, &[campaigns]).traps();
        assert!(!crate::traps::text(&findings[0], "fix").contains("Disallow:"));
    }
}

mod sort {
    use super::Site;

    fn listings(site: &mut Site, menus: &[(String, Vec<String>)]) {
        let listings = site.words(8);
        site.crawl(|site| {
            let chosen = site.some(menus, 1..=menus.len());
            let pairs = Vec::from_iter(
                chosen
                    .iter()
                    .map(|(key, values)| format!("{key}={}", site.pick(values))),
            );
            format!("/list/{}?{}", site.pick(&listings), pairs.join("&"))
        });
    }

    pub fn telling_values(site: &mut Site) {
        let menus = [
            ("sort", "price_asc price_desc newest name"),
            ("view", "grid list"),
            ("limit", "12 24 48"),
        ];
        let menus = menus.map(|(key, values)| {
            (
                site.name(key),
                values.split(' ').map(String::from).collect(),
            )
        });
        listings(site, &menus);
    }

    fn made_up_values(site: &mut Site) {
        let menus = [("sort", 4), ("view", 3), ("dir", 2)]
            .map(|(key, count)| (site.name(key), site.words(count)));
        listings(site, &menus);
    }

    forms!("waste.sort": telling_values, made_up_values);
}

mod search {
    use super::Site;

    fn term(site: &mut Site) -> String {
        let count = site.number(1..=3);
        site.words(count).join("+")
    }

    pub fn in_query(site: &mut Site) {
        let (path, key) = (site.name("search"), site.name("q"));
        site.crawl(|site| format!("/{path}?{key}={}", term(site)));
    }

    fn in_path(site: &mut Site) {
        let folder = site.pick(&["search", "suche", "buscar"]);
        site.crawl(|site| format!("/{folder}/{}", term(site)));
    }

    forms!("trap.search": in_query, in_path);

    #[test]
    fn tokens_are_no_search_terms() {
        for start in ["/search?q=", "/?s=", "/search/"] {
            let mut site = Site::new(0);
            site.crawl(|site| format!("{start}a1b{}", site.hex(7)));
            assert_eq!(site.traps(), [] as [serde_json::Value; 0], "{start}");
        }
    }

    #[test]
    fn one_page_that_answers_any_words_is_no_search() {
        let mut site = Site::new(0);
        for _ in 0..300 {
            let url = format!("/clips/?zork={}", term(&mut site));
            site.answer(&url, 200, "one page");
        }
        assert_eq!(crate::traps::kinds(&site.traps()), ["trap.unbounded"]);
    }
}

mod return_urls {
    use super::Site;

    /// Crawls 150 posts, each with the link that `spell` gives for it and the content behind that.
    fn linked(site: &mut Site, spell: impl Fn(&str) -> (String, &str)) {
        for number in 0..150 {
            let post = format!("/node/{number}");
            let (url, content) = spell(&post);
            site.get(&post);
            site.answer(&url, 200, content);
        }
    }

    fn escaped_path(site: &mut Site) {
        let key = site.name("destination");
        linked(site, |post| {
            (
                format!("/user/login?{key}={}", post.replace('/', "%2F")),
                "form",
            )
        });
    }

    fn whole_url(site: &mut Site) {
        linked(site, |post| {
            (
                format!("/enter.php?redirect_to=https://example.com{post}"),
                "form",
            )
        });
    }

    fn relative_path(site: &mut Site) {
        linked(site, |post| {
            (format!("/user?returnTo={}", &post[1..]), "form")
        });
    }

    forms!("waste.return-url": escaped_path, whole_url, relative_path);

    #[test]
    fn an_unknown_name_on_any_page_needs_a_steady_size() {
        let part = |site: &mut Site| linked(site, |post| (format!("/ask?wo={post}"), "form"));
        super::assert_kinds(0..1, &[part], &["waste.return-url"]);
    }

    #[test]
    fn addresses_that_choose_the_content_are_left_alone() {
        let look_alikes = |site: &mut Site| {
            linked(site, |post| (format!("/print?of={post}"), post));
            linked(site, |post| (format!("/index.php?q={post}"), post));
            site.crawl(|site| format!("/trips?destination={}", site.word()));
            site.crawl(|site| format!("/leave?goto=https://{}.example/", site.word()));
        };
        super::assert_kinds(0..3, &[look_alikes], &[]);
    }
}

fn look_alikes(site: &mut Site) {
    let (id, view) = (site.name("id"), site.name("view"));
    site.crawl(|site| format!("/index.php?action=view&{id}={}", site.number(1..=9_000)));
    site.crawl(|site| {
        format!(
            "/j.php?{view}={}&{id}={}",
            site.pick(&["article", "category"]),
            site.number(1..=900)
        )
    });
    site.crawl(|site| format!("/?q=node/{}", site.number(1..=9_000)));
    site.crawl(|site| format!("/compare/{}-vs-{}", site.word(), site.word()));
    site.crawl(|site| format!("/app.js?_={}", START + site.number(0..=900)));
    site.crawl(|site| format!("/part?{id}={}", site.number(1_000_000_000..=1_000_900_000)));
    site.crawl(|site| format!("/news?sort=newest&page={}", site.number(1..=300)));
    copies(site, 301, |site, page| {
        format!("{page}?{id}={}", site.number(1..=900))
    });
}

#[test]
fn honest_parameters_are_left_alone() {
    assert_kinds(super::SEEDS, &[look_alikes], &[]);
}

#[test]
fn each_cause_on_one_site_has_its_own_finding() {
    let parts = [
        actions::bouncing_key,
        timestamps::milliseconds,
        tracking::campaigns,
        sort::telling_values,
        search::in_query,
        look_alikes,
    ];
    assert_kinds(
        0..2,
        &parts,
        &[
            "trap.actions",
            "trap.search",
            "trap.timestamps",
            "waste.sort",
            "waste.tracking",
        ],
    );
}

#[test]
fn directory_orders_and_amp_editions_are_not_tracking() {
    for query in ["C=M;O=A", "amp=true"] {
        let mut site = Site::new(0);
        for _ in 0..150 {
            let page = format!("/files/{}/", site.word());
            site.get(&page);
            site.answer(&format!("{page}?{query}"), 200, &page);
        }
        let findings = site.traps();
        assert!(
            !super::kinds(&findings).contains(&"waste.tracking"),
            "{query}"
        );
    }
}
