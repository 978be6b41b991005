//! Clients that are found only together.

use super::*;
use crate::support::Report;

#[test]
fn a_swarm_with_one_current_browser_is_found_and_people_with_that_browser_are_not() {
    let swarm = one_page_each(12, 600).map(|line| line.agent(usual_browser(0)));
    let classes = Classes::among_people(swarm);
    classes.assert_all(12, "swarm:chrome-140");
    classes.assert_all(PEOPLE, "person");
}

#[test]
fn a_swarm_among_many_people_with_its_browser_is_found_among_those_without_a_referrer() {
    let direct = (0..).zip(one_page_each(21, 300));
    let direct = direct.flat_map(|(n, page)| match n / 6 % 2 {
        0 => with_assets(page),
        _ => vec![page],
    });
    let swarm = one_page_each(12, 500).map(|line| line.agent(usual_browser(0)));
    let classes = Classes::of(
        log(people(3000).into_iter().chain(direct).chain(swarm)),
        &[],
    );
    classes.assert_all(12, "swarm:chrome-140");
    classes.assert_all(PEOPLE, "person");
    // Those with the swarm's browser and cached assets are just like its members.
    assert_eq!(classes.from(21)["swarm:chrome-140"], 25);
}

#[test]
fn a_swarm_that_changes_among_old_browsers_is_one_group() {
    let swarm = (0..).zip(one_page_each(12, 120));
    let classes = Classes::among_people(swarm.map(|(n, line)| line.agent(chrome(60 + n % 40))));
    classes.assert_all(12, "swarm:old-browsers");
}

#[test]
fn a_copied_campaign_link_does_not_hide_old_browsers() {
    let tagged = |cast, n| request(cast, n, format!("/product/{n}?utm_source=chatgpt.com"));
    let swarm = (0..100).map(|n| tagged(12, n).agent(chrome(70)));
    let classes = Classes::among_people(swarm.chain((0..900).map(|n| tagged(21, n))));
    classes.assert_all(12, "swarm:chrome-70");
    classes.assert_all(21, "person");
}

#[test]
fn a_swarm_with_the_visitors_own_browsers_is_one_group() {
    let classes = Classes::among_people(one_page_each(12, 3000));
    classes.assert_all(12, "swarm:mixed-browsers");
    classes.assert_all(PEOPLE, "person");
}

#[test]
fn a_swarm_is_found_by_the_pages_that_only_it_wants() {
    let swarm = (0..100).map(|n| request(12, n, format!("/calendar/{n}?view=week")));
    Classes::among_people(swarm).assert_all(12, "swarm:mixed-browsers");
}

#[test]
fn a_swarm_is_found_by_its_network() {
    let swarm = (0..).zip(one_page_each(12, 40));
    let swarm = swarm.map(|(n, line)| line.address(format!("12.1.{n}.9")));
    let classes = Classes::among_people(swarm.chain(one_page_each(13, 40)));
    classes.assert_all(12, "swarm:mixed-browsers");
    classes.assert_all(13, "person");
}

#[test]
fn a_swarm_that_is_too_thin_for_any_one_day_is_found_over_all_days() {
    let swarm = (0..).zip(one_page_each(12, 90));
    let swarm = swarm.map(|(n, line)| line.agent(chrome(146)).later(n % 30 * DAY));
    Classes::among_people(swarm).assert_all(12, "swarm:chrome-146");
}

#[test]
fn a_swarm_that_the_site_turns_away_is_found() {
    let swarm = one_page_each(12, 200).map(|line| line.agent(chrome(146)).status(503));
    Classes::among_people(swarm).assert_all(12, "swarm:chrome-146");
}

#[test]
fn a_forged_search_referrer_neither_hides_a_swarm_nor_spoils_the_baseline() {
    let swarm = one_page_each(12, 3000).map(|line| line.agent(chrome(146)).referrer(GOOGLE));
    let classes = Classes::among_people(swarm);
    classes.assert_all(12, "swarm:chrome-146");
    classes.assert_all(PEOPLE, "person");
}

#[test]
fn a_swarm_on_a_single_url_is_not_taken_for_a_popular_link() {
    let swarm = (0..500).map(|n| request(12, n, "/").agent(chrome(146)));
    Classes::among_people(swarm).assert_all(12, "swarm:chrome-146");
}

#[test]
fn a_swarm_does_not_hide_in_the_days_after_a_popular_link() {
    let crowd = (0..300).map(|n| request(12, n, "/"));
    let swarm = (0..500).map(|n| {
        request(14, n, "/")
            .agent(chrome(70 + n % 20))
            .later(3 * DAY)
    });
    let classes = Classes::among_people(crowd.chain(swarm));
    classes.assert_all(12, "person");
    classes.assert_all(14, "swarm:old-browsers");
}

#[test]
fn swarms_that_want_different_pages_are_different_groups() {
    let wiki = (0..200).map(|n| request(21, n, format!("/wiki/{n}")).agent(chrome(65)));
    let shop = one_page_each(12, 200).map(|line| line.agent(chrome(146)));
    let classes = Classes::among_people(shop.chain(wiki));
    classes.assert_all(12, "swarm:chrome-146");
    classes.assert_all(21, "swarm:chrome-65");
}

#[test]
fn one_login_attempt_from_each_of_many_addresses_is_an_attack() {
    let attempt = |n| request(12, n, "/wp-login.php").referrer("https://shop.example/wp-admin/");
    let owner = with_assets(request(13, 0, "/wp-login.php"));
    let lines = (0..100).map(attempt).chain(owner.iter().take(1).cloned());
    let lines = lines.map(|line| post(&line));
    let classes = Classes::among_people(lines.chain(owner.iter().map(Line::to_string)));
    classes.assert_all(12, "login");
    classes.assert_all(13, "person");
}

#[test]
fn a_swarm_is_not_called_resolved_in_a_week_that_cannot_show_one() {
    let swarm = || one_page_each(12, 3000).map(|line| line.agent(chrome(70)));
    let each_hour = (0..15 * 24).map(|hour| Line::googlebot("/").later((hour - 10) * 3600));
    let first_week = log(people(300).into_iter().chain(swarm()).chain(each_hour));
    let states = |second_week: Vec<Line>| {
        let sandbox = Sandbox::new();
        let second_week = second_week.into_iter().map(|line| line.later(7 * DAY));
        sandbox.write("access.log", first_week.clone() + &log(second_week));
        let weekly = sandbox.botlog(&["weekly", "access.log", "--week", "2026-W11"]);
        let report = weekly.report();
        let swarms = report.findings("automated.swarm").into_iter();
        Vec::from_iter(swarms.map(|finding| finding["state"].clone()))
    };
    assert_eq!(states(people(300)), ["resolved"]);
    assert!(states(swarm().collect()).is_empty());
}

#[test]
fn classes_do_not_depend_on_order_threads_memory_or_filters() {
    let scan = (0..30).map(|n| request(13, 0, format!("/{n}.php")).status(404));
    let mut lines = Vec::from_iter(
        people(300)
            .into_iter()
            .chain(one_page_each(12, 3000))
            .chain(scan),
    );
    let counts =
        |classes: &Classes| [PEOPLE, 12, 13].map(|cast| format!("{:?}", classes.from(cast)));
    let expected = counts(&Classes::of(log(&lines), &[]));
    assert!(expected[1].contains("swarm") && expected[2].contains("scanner"));

    fastrand::Rng::with_seed(1).shuffle(&mut lines);
    assert_eq!(
        counts(&Classes::of(log(&lines), &["--memory", "1k"])),
        expected
    );
    let minute = ["--since", "2026-03-02T10:05", "--until", "2026-03-02T10:06"];
    Classes::of(log(&lines), &minute).assert_all(12, "swarm:mixed-browsers");
    Classes::of(log(&lines), &["--address", "12.5.0.7"]).assert_all(12, "swarm:mixed-browsers");

    let sandbox = Sandbox::new();
    sandbox.write("access.log", log(&lines));
    let [one, many] = ["1", "5"].map(|threads| {
        let hits = sandbox.botlog(&["hits", "access.log", "--all"]);
        hits.env("RAYON_NUM_THREADS", threads).text()
    });
    assert!(one == many);
}

#[test]
fn a_swarm_that_is_redirected_from_another_host_is_found_in_either_order() {
    let people = log(people(300)
        .into_iter()
        .map(|line| line.host("www.shop.example")));
    let swarm = || one_page_each(30, 600).map(|line| line.agent(chrome(149)));
    let redirects = log(swarm().map(|line| line.host("shop.example").status(301)));
    let pages = log(swarm().map(|line| line.host("www.shop.example")));
    for (first, second) in [(&redirects, &pages), (&pages, &redirects)] {
        Classes::of(format!("{people}{first}{second}"), &[]).assert_all(30, "swarm:chrome-149");
    }
}
