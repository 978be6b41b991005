//! Clients that give themselves away. None of these logs has the visitors for a baseline, unless
//! the test says so.

use super::*;

fn alone(lines: impl IntoIterator<Item = impl std::fmt::Display>) -> Classes {
    Classes::of(log(lines), &[])
}

#[test]
fn probes_and_guesses_are_a_scanners() {
    let guesses = |cast| (0..40).map(move |n| request(cast, 0, format!("/x{n}.php")));
    let redirected = guesses(14).flat_map(|line| [line.clone().status(301), line.status(404)]);
    let lines = [request(12, 0, "/.git/config").status(403).referrer(GOOGLE)]
        .into_iter()
        .chain(guesses(13).map(|line| line.status(404).agent("-")))
        .chain(redirected)
        .chain([request(15, 0, "/.env")]);
    let classes = alone(lines);
    (12..=15).for_each(|cast| classes.assert_all(cast, "scanner"));
}

#[test]
fn a_scanner_that_changes_its_user_agent_is_one_scanner() {
    let guess = |n| {
        request(12, 0, format!("/x{n}.php"))
            .agent(chrome(n))
            .status(404)
    };
    let lines = (1..100).map(guess).chain([request(12, 0, "/")]);
    alone(lines).assert_all(12, "scanner");
}

#[test]
fn so_is_one_that_forges_search_referrers_and_meets_redirects_and_refusals() {
    let guess = |n: u32| {
        let url = match n % 40 {
            0 => format!("/wp-admin/{n}.php"),
            _ => format!("/x{n}.php"),
        };
        let line = request(12, 0, url).agent(chrome(100 + n % 20));
        let line = line.referrer("https://www.google.fr/");
        [
            line.clone().status(301),
            line.status([404, 403][n as usize / 20 % 2]),
        ]
    };
    alone((0..80).flat_map(guess)).assert_all(12, "scanner");
    alone((0..80).map(|n| guess(n)[0].clone())).assert_all(12, "scanner");
    let arrival = |n| guess(n)[0].clone().target(format!("/old/page-{n}"));
    alone((0..80).map(arrival)).assert_all(12, "person");
}

#[test]
fn injections_into_real_pages_are_a_group_of_their_own() {
    let attack = |n| format!("/product?id={n}%27%20UNION%20ALL%20SELECT%20NULL--");
    let lines = (0..300).map(|n| request(12, 0, attack(n)));
    alone(lines).assert_all(12, "scanner:injection");
}

#[test]
fn repeated_logins_are_an_attack_even_through_a_cdn() {
    for address in ["12.0.0.7", "172.70.1.1"] {
        let attempts = (0..300).map(|n| request(0, 0, "/xmlrpc.php").address(address).later(n));
        alone(attempts.map(|line| post(&line))).assert_all(address, "login:xmlrpc.php");
    }
}

#[test]
fn a_few_posts_to_any_form_are_an_attack_where_people_load_assets() {
    let posts = || (0..12).map(|n| post(&request(12, 0, "/kontakt").later(n)));
    Classes::among_people(posts()).assert_all(12, "login");
    alone(posts()).assert_all(12, "person");
}

#[test]
fn many_pages_without_links_or_assets_are_a_scrapers() {
    let pages = |count| (0..count).map(|n| request(12, 0, format!("/product/{n}")).later(5 * n));
    Classes::among_people(pages(20)).assert_all(12, "scraper");
    let other = request(13, 0, "/").referrer(GOOGLE);
    alone(pages(20).chain([other.clone()])).assert_all(12, "person");
    alone(pages(300).chain([other])).assert_all(12, "scraper:chrome-140");
}

#[test]
fn a_scraper_that_forges_links_is_known_by_its_hours() {
    let page = |n: i64| request(12, 0, format!("/product/{n}")).later(120 * n - 36_000);
    let pages = (0..700).map(|n| page(n).referrer("https://shop.example/"));
    alone(pages).assert_all(12, "scraper:chrome-140");
}

#[test]
fn one_address_under_many_user_agents_is_one_scraper_or_one_login_attack() {
    let from = |cast, n: u32, target: String| request(cast, 0, target).agent(chrome(100 + n % 40));
    let pages = (0..1200).map(|n| from(12, n, format!("/product/{}", n / 2)).to_string());
    let logins = (0..120).map(|n| post(&from(21, n, "/wp-login.php".into())));
    let classes = Classes::among_people(pages.chain(logins));
    classes.assert_all(12, "scraper:changing-browsers");
    classes.assert_all(21, "login");
}

#[test]
fn thousands_of_files_with_no_page_leading_to_them_are_a_scrapers() {
    for target in ["/docs/N.pdf", "/photos/N.jpg", "/api/products/N"] {
        let file = |n: i64| request(12, 0, target.replace('N', &n.to_string())).later(9 * n);
        Classes::among_people((0..2500).map(file)).assert_all(12, "scraper:chrome-140");
    }
}

#[test]
fn a_flood_is_found_at_an_address_that_people_share() {
    let office = (1..6).flat_map(|n| with_assets(request(0, n, "/")));
    let flood = (0..20_000).map(|n| request(0, 0, format!("/product/{n}")));
    let classes = alone(office.chain(flood).map(|line| line.address("12.0.0.9")));
    assert_eq!(
        classes.from(12),
        [("flood:chrome-140", 20_000), ("person", 15)].into()
    );
}

#[test]
fn failed_logins_from_many_addresses_are_an_attack_without_a_baseline() {
    alone((0..100).map(|n| post(&request(12, n, "/wp-login.php")))).assert_all(12, "login");
}

#[test]
fn a_flood_for_a_persons_own_page_does_not_name_it() {
    let tab = request(12, 0, "/account/jane@example.org/inbox").times(5000);
    let report = Sandbox::new().report(tab, &["--only", "traffic"]);
    assert_eq!(report["groups"][0]["fetched"][0]["pattern"], "/account/*/*");
}

#[test]
fn a_stuck_tab_is_a_flood() {
    let page = request(12, 0, "/");
    let missing =
        (page.clone().target("/img/placeholder.png").status(404)).referrer("https://a.example/");
    let lines = (0..5000).map(|n| missing.clone().later(n / 10));
    Classes::among_people(with_assets(page).into_iter().chain(lines))
        .assert_all(12, "flood:chrome-140");
}

#[test]
fn a_stuck_tab_is_a_flood_behind_a_proxy_too_but_polling_is_not() {
    let tab = request(0, 0, "/img/placeholder.png").address("172.70.1.1");
    let classes = |status| Classes::of(tab.clone().status(status).times(20_000), &[]);
    classes(404).assert_all(172, "flood:chrome-140");
    classes(200).assert_all(172, "person");
}

#[test]
fn a_busy_client_is_no_flood_where_all_are_as_busy() {
    let session = |client| {
        let poll = request(12, client, "/tiles/0.png").referrer("https://a.example/");
        let polls = (0..2500).map(move |n| poll.clone().later(n / 10));
        polls.chain([request(12, client, "/map")])
    };
    alone((0..6).flat_map(session)).assert_all(12, "person");
    alone(session(0)).assert_all(12, "flood:chrome-140");
}

#[test]
fn no_user_agent_is_a_sign_only_in_a_log_that_has_them() {
    let bare = request(12, 0, "/").agent("-");
    alone([bare.clone(), request(13, 0, "/")]).assert_all(12, "no-agent");

    let sandbox = Sandbox::new();
    sandbox.write("logs/new.log", log([request(13, 0, "/")]));
    sandbox.write("logs/old.log", log([bare]).replace(" \"-\" \"-\"", ""));
    let rows = sandbox.botlog(&["hits", "logs", "--all"]).text();
    assert_eq!(rows.matches(",person,").count(), 2, "{rows}");
}

#[test]
fn chromes_prefetch_proxy_is_a_group_of_its_own() {
    let from = |address| request(0, 0, "/").address(address).referrer(GOOGLE);
    let lines = ["193.186.4.20", "162.120.184.3"].map(from).into_iter();
    let classes = alone(lines.chain(with_assets(from("162.120.9.9"))));
    classes.assert_all("193.186", "prefetch");
    classes.assert_all("162.120.184", "prefetch");
    classes.assert_all("162.120.9", "person");
}

#[test]
fn a_flood_of_many_urls_is_listed_by_pattern_whatever_the_threads() {
    let page = |n: u32| {
        format!(
            "/shop/item-{}{}",
            char::from(b'a' + (n % 26) as u8),
            n / 26 % 3
        )
    };
    let flood = (0..7800).map(|n| request(30, 1, page(n)).later((n / 20).into()));
    let (sandbox, text) = (Sandbox::new(), log(people(300)) + &log(flood));
    let groups = |threads| {
        let run = sandbox
            .analyse(&text, &[])
            .env("RAYON_NUM_THREADS", threads);
        run.report()["groups"].to_string()
    };
    assert!(groups("1").contains("/shop/*"), "{}", groups("1"));
    assert_eq!(groups("1"), groups("4"));
}
