//! Keys that select a page are no filters or sort orders, whatever they are called.

use super::site::Site;
use super::{assert_kinds, kinds, text};

/// Two families of listings behind one script, each with keys of its own. Returns those keys.
fn shop(site: &mut Site, filters: &[(&str, Vec<String>)]) -> [String; 5] {
    let keys = ["part", "page", "gender", "category", "pagenr"].map(|key| site.name(key));
    let [part, page, gender, category, number] = keys.clone();
    let (views, groups, categories) = (site.words(3), site.words(2), site.words(4));
    for _ in 0..2_500 {
        let mut url = if site.rng.bool() {
            format!("/shop.php?{part}=product&{page}={}", site.pick(&views))
        } else {
            let (group, name) = (site.pick(&groups), site.pick(&categories));
            format!("/shop.php?{gender}={group}&{category}={name}")
        };
        for (key, values) in site.some(filters, 0..=filters.len()) {
            url += &format!("&{key}={}", site.pick(&values));
        }
        if site.rng.bool() {
            url += &format!("&{number}={}", site.number(1..=90));
        }
        site.get(&url);
    }
    keys
}

#[test]
fn only_the_true_filters_are_named_and_disallowed() {
    for seed in 0..4 {
        let mut site = Site::new(seed);
        let filters = ["colr", "fabric", "cut"].map(|key| (key, site.words(6)));
        let routes = shop(&mut site, &filters);
        let findings = site.traps();
        assert_eq!(kinds(&findings), ["trap.facets"], "seed {seed}");
        let (fix, evidence) = (text(&findings[0], "fix"), text(&findings[0], "evidence"));
        for (key, _) in filters {
            assert!(fix.contains(&format!("&{key}=")), "seed {seed}: {fix}");
        }
        for key in routes {
            assert!(
                !fix.contains(&format!("{key}=")),
                "seed {seed}, {key}: {fix}"
            );
            assert!(!evidence.contains(&key), "seed {seed}, {key}: {evidence}");
        }
    }
}

#[test]
fn listings_behind_one_script_are_no_trap_without_filters() {
    assert_kinds(0..4, &[|site| drop(shop(site, &[]))], &[]);
}

#[test]
fn a_view_key_with_pages_of_its_own_is_no_layout() {
    assert_kinds(
        0..3,
        &[|site| {
            let views = ["about", "staff", "prices", "contact"];
            site.crawl(|site| format!("{}?view={}", site.page(), site.pick(&views)));
        }],
        &[],
    );
}

#[test]
fn a_filter_that_selects_pages_on_one_route_is_not_disallowed() {
    let mut site = Site::new(0);
    let [sizes, colors, makers] = [40, 30, 60].map(|count| site.words(count));
    for _ in 0..1_500 {
        let (size, color, maker) = (site.pick(&sizes), site.pick(&colors), site.pick(&makers));
        let urls = [
            format!("/?page=sizes&size={size}"),
            format!("/?page=sizes&size={size}&color={color}"),
            format!("/?page=sizes&size={size}&maker={maker}"),
            format!("/?page=makers&maker={maker}"),
        ];
        let url = site.pick(&urls);
        site.get(&url);
    }
    let findings = site.traps();
    assert_eq!(kinds(&findings), ["trap.facets"]);
    let fix = text(&findings[0], "fix");
    assert!(
        fix.ends_with(":\nDisallow: /*?color=\nDisallow: /*&color="),
        "{fix}"
    );
}

#[test]
fn keys_that_a_script_always_needs_are_no_filters() {
    let tables = |site: &mut Site| {
        let menus = [8, 6, 4].map(|count| site.words(count));
        site.crawl(|site| {
            let [league, team, tab] = menus.each_ref().map(|menu| site.pick(menu));
            format!("/table.php?league={league}&team={team}&tab={tab}")
        });
    };
    assert_kinds(0..3, &[tables], &[]);
}
