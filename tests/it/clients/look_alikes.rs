//! People and services that look automated, and logs that cannot tell.

use super::*;

/// A swarm so large that every cohort of the site fails.
fn amid_a_swarm(lines: impl IntoIterator<Item = Line>) -> Classes {
    let classes = Classes::among_people(one_page_each(44, 5000).chain(lines));
    classes.assert_all(44, "swarm:mixed-browsers");
    classes
}

#[test]
fn any_sign_of_life_spares_a_member_of_a_failed_cohort() {
    let page = |cast| request(cast, 1, "/product/1");
    let lines = [
        page(12).target("/product/1?gclid=Cj0KCQ"),
        page(13).target("/product/1?utm_source=newsletter"),
        page(14).referrer("https://shop.example/product/2"),
        page(15).referrer("https://t.co/abc"),
        page(16).referrer(GOOGLE),
        page(17),
        page(17).target("/favicon.ico"),
        page(18),
    ];
    let yesterday = with_assets(page(18).later(-DAY));
    let classes = amid_a_swarm(lines.into_iter().chain(yesterday));
    (12..=18).for_each(|cast| classes.assert_all(cast, "person"));
}

#[test]
fn a_referrer_that_no_browser_would_send_is_no_sign_of_life() {
    let forged = [
        "www.google.com",
        "https://shop.example",
        "https://shop.example/product/1",
    ];
    let page = |(cast, referrer)| request(cast, 1, "/product/1").referrer(referrer);
    let classes = amid_a_swarm((12..).zip(forged).map(page));
    (12..15).for_each(|cast| classes.assert_all(cast, "swarm:mixed-browsers"));
}

#[test]
fn the_visitors_of_a_viral_link_are_people_on_the_days_that_it_fades_too() {
    for target in ["/blog/why-we-are-closing-down", "/product/7", "/report.pdf"] {
        let day = |n: u32| [0, 1, 2, 5][(n / 950).min(2) as usize + usize::from(n >= 1990)];
        let crowd = (0..2000).map(|n| request(12, n, target).later(day(n) * DAY));
        Classes::among_people(crowd).assert_all(12, "person");
    }
}

#[test]
fn a_small_newsletter_is_no_swarm() {
    let readers = (0..60).map(|n| request(12, n, "/news/spring"));
    Classes::among_people(readers).assert_all(12, "person");
}

#[test]
fn a_mailing_that_tags_each_reader_is_one_link() {
    let readers = (0..400).map(|n| request(12, n, format!("/offer?subscriber={n:x}")));
    Classes::among_people(readers).assert_all(12, "person");
}

#[test]
fn customers_who_log_in_with_cached_assets_are_people() {
    let goes_on = |n| {
        let (form, link) = (request(12, n, "/login"), "https://shop.example/login");
        let next = form.clone().target("/dashboard").referrer(link);
        [
            form.to_string(),
            post(&form.referrer(link).status(302)),
            next.to_string(),
        ]
    };
    Classes::among_people((0..200).flat_map(goes_on)).assert_all(12, "person");

    // A single sign-on host sends them elsewhere, and has no baseline. Some mistype and give up.
    let leaves = |n| {
        let form = request(12, n, "/login");
        [
            form.to_string(),
            post(&form.status(if n % 5 == 0 { 200 } else { 302 })),
        ]
    };
    Classes::of(log((0..200).flat_map(leaves)), &[]).assert_all(12, "person");
}

#[test]
fn dead_links_and_redirect_loops_are_not_their_victims_doing() {
    let dead = (0..12).map(|n| request(12, 0, format!("/old/{n}")).status(404));
    let dead = dead.map(|line| line.referrer("https://forum.example/thread/7"));
    let looping = (0..100).map(|n| request(21, 0, format!("/?check={n}")).status(302));
    let classes = Classes::among_people(dead.chain(looping));
    classes.assert_all(12, "person");
    classes.assert_all(21, "person");
}

#[test]
fn returning_visitors_with_cached_assets_are_people() {
    Classes::among_people(one_page_each(12, 300)).assert_all(12, "person");
}

#[test]
fn feed_readers_mail_proxies_apps_and_monitors_are_in_no_group() {
    let feeds = (0..100).map(|n| request(12, n, "/blog/feed/").agent(chrome(70)));
    let mail = (0..100).map(|n| request(13, n, format!("/open/{n}")).agent("Mozilla/5.0"));
    let app = (0..100).map(|n| request(14, n, format!("/api/items/{n}")));
    let monitor = (0..200).map(|n| request(15, 0, "/").agent(chrome(70)).later(60 * n));
    let classes = amid_a_swarm(feeds.chain(mail).chain(app).chain(monitor));
    for cast in 12..=15 {
        let names = Vec::from_iter(classes.from(cast).into_keys());
        assert!(
            names == ["person"] || names == ["declared"],
            "{cast}: {names:?}"
        );
    }
}

#[test]
fn the_sites_own_callers_may_lack_a_user_agent() {
    let bare = |cast, target| request(cast, 0, target).agent("-");
    let health = (0..500).map(|n| bare(10, "/").later(n).to_string());
    let lines = [
        post(&bare(12, "/payments/done")),
        bare(13, "/.well-known/acme-challenge/Xy1").to_string(),
        bare(14, "/ws/print").status(101).to_string(),
    ];
    let classes = Classes::among_people(health.chain(lines));
    for cast in [10, 12, 13, 14] {
        classes.assert_all(cast, "person");
    }
}

#[test]
fn people_are_not_a_swarm_during_an_outage() {
    let failed = one_page_each(12, 1500).map(|line| line.status(502).later(DAY));
    Classes::among_people(failed).assert_all(12, "person");

    let same_day = (0..).zip(one_page_each(12, 3000));
    let same_day = same_day.map(|(n, line)| line.status(502).referrer(["-", GOOGLE][n % 2]));
    Classes::among_people(same_day).assert_all(12, "person");
}

#[test]
fn nobody_is_a_swarm_where_assets_come_from_elsewhere() {
    let searchers = || one_page_each(12, 500).map(|line| line.referrer(GOOGLE));
    let without_assets = || searchers().chain(one_page_each(13, 2000));
    let assert_people = |classes: Classes| [12, 13].map(|it| classes.assert_all(it, "person"));
    assert_people(Classes::of(log(without_assets()), &[]));
    // From some day on.
    assert_people(Classes::among_people(
        without_assets().map(|it| it.later(DAY)),
    ));
    // On one of two hosts.
    let shop = people(300)
        .into_iter()
        .map(|it| it.host("shop.example:443"));
    let blog = without_assets().map(|it| it.host("blog.example:443"));
    assert_people(Classes::of(log(shop.chain(blog)), &[]));
}

#[test]
fn a_few_visitors_are_no_baseline() {
    let lines = people(8).into_iter().chain(one_page_each(12, 500));
    Classes::of(log(lines), &[]).assert_all(12, "person");
}

#[test]
fn downloads_without_an_extension_are_no_swarm() {
    let referrer = |n: u32| ["-", GOOGLE][n as usize % 2];
    let downloads = (0..200).map(|n| request(12, n, format!("/get/{n}")).referrer(referrer(n)));
    Classes::among_people(downloads).assert_all(12, "person");
}

#[test]
fn a_proxy_is_neither_a_scraper_nor_a_flood_but_a_scanner_behind_it_is_found() {
    for proxy in ["127.0.0.1", "172.70.1.1"] {
        let pages = (0..30_000).map(|n| request(0, n % 3, format!("/product/{n}")));
        let probe = request(0, 0, "/.env").agent(chrome(99)).status(404);
        let lines = pages.chain([probe]).map(|line| line.address(proxy));
        let classes = Classes::of(log(lines), &[]);
        assert_eq!(
            classes.from(proxy),
            [("person", 30_000), ("scanner", 1)].into()
        );
    }
}

#[test]
fn an_office_is_not_a_scanner_because_one_of_its_machines_is() {
    let office = |line: Line| line.address("12.0.0.9");
    let scan = (0..50).map(|n| request(0, 0, format!("/{n}.php")).status(404));
    let others = with_assets(request(0, 1, "/")).into_iter();
    let lines = scan.chain(others).chain([request(0, 2, "/about")]);
    let classes = Classes::among_people(lines.map(office));
    assert_eq!(classes.from(12), [("person", 4), ("scanner", 50)].into());
}

#[test]
fn keen_readers_and_forgetful_ones_are_people() {
    let link = "https://shop.example/catalogue";
    let reader = (0..150).map(|n| request(12, 0, format!("/product/{n}")).later(40 * n));
    let reader = reader.map(|line| line.referrer(link).to_string());
    let login = with_assets(request(13, 0, "/login"));
    let attempts = (0..8).map(|_| post(&login[0]));
    let gallery = (0..3000).map(|n| request(14, 0, format!("/photos/{n}.jpg")).referrer(link));
    let lines = reader
        .chain(attempts)
        .chain(login.iter().map(Line::to_string));
    let classes = Classes::among_people(lines.chain(gallery.map(|line| line.to_string())));
    (12..=14).for_each(|cast| classes.assert_all(cast, "person"));
}

#[test]
fn a_person_may_follow_a_link_to_what_looks_like_a_probe() {
    let link = "https://git.example/shop/tree/main";
    let lines = [
        request(12, 0, "/shop/blob/main/.env.example").referrer(link),
        request(13, 0, "/search?q=%3Cscript%3E").referrer(link),
        request(14, 0, "/wp-login.php"),
    ];
    let classes = Classes::among_people(lines);
    (12..=14).for_each(|cast| classes.assert_all(cast, "person"));
}

#[test]
fn outlook_looking_for_its_mail_server_is_no_scanner() {
    let agent = "Microsoft Office/16.0 (Windows NT 10.0; Microsoft Outlook 16.0.17928; Pro)";
    let line = request(30, 1, "/Autodiscover/Autodiscover.xml")
        .agent(agent)
        .status(404);
    let classes = Classes::among_people((0..40).map(|n| post(&line.clone().later(60 * n))));
    assert!(
        !classes.from(30).contains_key("scanner"),
        "{:?}",
        classes.from(30)
    );
}
