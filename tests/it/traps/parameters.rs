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
