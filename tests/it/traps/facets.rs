//! Filter combinations, in each form that they take.

use super::site::Site;

type Chosen = Vec<(String, String)>;

/// Crawls a shop, with `spell` writing a listing's URL from its path and the chosen filters.
fn shop(site: &mut Site, fewest: usize, spell: impl Fn(&mut Site, &str, Chosen) -> String) {
    let (folder, count) = (site.word(), site.number(1..=5));
    let listings: Vec<String> = site
        .words(count)
        .iter()
        .map(|name| format!("/{folder}/{name}"))
        .collect();
    let menus = ["color", "size", "brand", "material", "price"].map(|english| {
        let count = site.number(4..=9);
        let values = match english {
            "size" => (36..36 + count).map(|size| size.to_string()).collect(),
            "price" => (0..count)
                .map(|step| format!("{}-{}", step * 25, step * 25 + 25))
                .collect(),
            _ => site.words(count),
        };
        (site.name(english), values)
    });
    site.crawl(|site| {
        let chosen = site
            .some(&menus, fewest..=5)
            .into_iter()
            .map(|(key, values)| (key, site.pick(&values)))
            .collect();
        let listing = site.pick(&listings);
        spell(site, &listing, chosen)
    });
}

fn join(chosen: &Chosen, within: &str, between: &str) -> String {
    Vec::from_iter(
        chosen
            .iter()
            .map(|(key, value)| format!("{key}{within}{value}")),
    )
    .join(between)
}

pub fn in_query(site: &mut Site) {
    shop(site, 1, |_, listing, chosen| {
        format!("{listing}?{}", join(&chosen, "=", "&"))
    });
}

fn all_at_once(site: &mut Site) {
    shop(site, 5, |_, listing, chosen| {
        format!("{listing}?{}", join(&chosen, "=", "&"))
    });
}

fn shuffled_and_paged(site: &mut Site) {
    shop(site, 2, |site, listing, mut chosen| {
        site.rng.shuffle(&mut chosen);
        format!(
            "{listing}?{}&page={}",
            join(&chosen, "=", "&"),
            site.number(1..=3)
        )
    });
}

fn behind_one_script(site: &mut Site) {
    shop(site, 2, |_, listing, chosen| {
        format!(
            "/index.php?route=list&c={}&{}",
            listing.len(),
            join(&chosen, "=", "&")
        )
    });
}

fn named_segments(site: &mut Site) {
    shop(site, 1, |_, listing, chosen| {
        format!("{listing}/{}/", join(&chosen, "-", "/"))
    });
}

fn shuffled_named_segments(site: &mut Site) {
    shop(site, 2, |site, listing, mut chosen| {
        site.rng.shuffle(&mut chosen);
        format!("{listing}/{}", join(&chosen, "_", "/"))
    });
}

fn alternating_segments(site: &mut Site) {
    shop(site, 1, |_, listing, chosen| {
        format!("{listing}/{}", join(&chosen, "/", "/"))
    });
}

fn bare_segments(site: &mut Site) {
    shop(site, 1, |_, listing, chosen| {
        format!(
            "{listing}/{}/",
            Vec::from_iter(chosen.into_iter().map(|pair| pair.1)).join("/")
        )
    });
}

fn shuffled_bare_segments(site: &mut Site) {
    shop(site, 3, |site, listing, mut chosen| {
        site.rng.shuffle(&mut chosen);
        format!(
            "{listing}/{}",
            Vec::from_iter(chosen.into_iter().map(|pair| pair.1)).join("/")
        )
    });
}

fn two_segments_at_a_fixed_depth(site: &mut Site) {
    let listings = site.words(4);
    site.crawl(|site| {
        let color = site.pick(&["red", "blue", "green", "black", "white", "grey"]);
        format!(
            "/{}/{color}/size-{}/",
            site.pick(&listings),
            site.number(5..=13)
        )
    });
}

fn list_in_a_segment(site: &mut Site) {
    let separator = site.pick(&[",", "%2C", "~"]);
    shop(site, 1, |_, listing, chosen| {
        format!("{listing}/{}", join(&chosen, "", separator))
    });
}

fn list_in_a_value(site: &mut Site) {
    let (key, separator) = (site.name("filter"), site.pick(&[",", "|", "%7C"]));
    shop(site, 1, |_, listing, chosen| {
        format!("{listing}?{key}={}", join(&chosen, ":", separator))
    });
}

fn joined_in_a_segment(site: &mut Site) {
    let joint = site.pick(&["-", "_"]);
    shop(site, 1, |_, listing, chosen| {
        let values = chosen.into_iter().map(|pair| pair.1.replace('-', "to"));
        format!("{listing}/{}", Vec::from_iter(values).join(joint))
    });
}

fn joined_in_a_value(site: &mut Site) {
    let key = site.name("filter");
    shop(site, 1, |_, listing, chosen| {
        let values = chosen.into_iter().map(|pair| pair.1.replace('-', "to"));
        format!("{listing}?{key}={}", Vec::from_iter(values).join("_"))
    });
}

fn joined_from_some_menus(site: &mut Site) {
    let (key, menus) = (site.word(), [9; 7].map(|count| site.words(count)));
    site.crawl(|site| {
        let chosen = site.some(&menus, 1..=4);
        let values = Vec::from_iter(chosen.iter().map(|menu| site.pick(menu)));
        format!("/shop?{key}={}", values.join("_"))
    });
}

fn pairs_in_a_value(site: &mut Site) {
    let key = site.name("filter");
    shop(site, 1, |_, listing, chosen| {
        format!("{listing}?{key}={}", join(&chosen, "%3A", "%3B"))
    });
}

fn repeated_key(site: &mut Site) {
    let key = site.name("filter");
    shop(site, 1, |_, listing, chosen| {
        format!(
            "{listing}?{key}[]={}",
            join(&chosen, ":", &format!("&{key}[]="))
        )
    });
}

forms!("trap.facets": in_query, all_at_once, shuffled_and_paged, behind_one_script, named_segments,
    shuffled_named_segments, alternating_segments, bare_segments, shuffled_bare_segments, two_segments_at_a_fixed_depth, list_in_a_segment,
    list_in_a_value, pairs_in_a_value, joined_in_a_segment, joined_in_a_value, joined_from_some_menus, repeated_key);
