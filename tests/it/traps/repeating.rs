//! Paths that grow by a relative link.

use super::site::Site;

fn grow(site: &mut Site, mut step: impl FnMut(&mut Site) -> String) {
    for _ in 0..3 {
        let page = site.page();
        let mut url = page.clone();
        for _ in 0..site.number(8..=14) {
            url += &step(site);
            site.answer(&url, 200, &page);
        }
    }
}

pub fn one_segment(site: &mut Site) {
    let step = format!("/{}", site.word());
    grow(site, |_| step.clone());
}

fn two_letters(site: &mut Site) {
    grow(site, |_| "/a/b".into());
}

fn page_numbers(site: &mut Site) {
    let name = site.name("page");
    grow(site, |site| format!("/{name}/{}", site.number(2..=9)));
}

fn a_menu_of_links(site: &mut Site) {
    let menu = site.words(2);
    grow(site, |site| format!("/{}", site.pick(&menu)));
}

forms!("trap.repeating-path": one_segment, two_letters, page_numbers, a_menu_of_links);
