//! Session ids in the query and in the path.

use super::site::Site;

fn visit(site: &mut Site, pages_per_id: usize, spell: impl Fn(&str, &str) -> String) {
    for _ in 0..site.number(300..=600) / pages_per_id {
        let id = site.hex(32);
        for _ in 0..pages_per_id {
            let page = site.page();
            site.answer(&spell(&page, &id), 200, &page);
        }
    }
}

pub fn new_on_each_request(site: &mut Site) {
    let key = site.name("PHPSESSID");
    visit(site, 1, |page, id| format!("{page}?{key}={id}"));
}

fn kept_for_a_while(site: &mut Site) {
    let key = site.name("s");
    visit(site, 12, |page, id| {
        format!("/forum.php?t={}&{key}={id}", page.replace('/', ""))
    });
}

fn path_parameter(site: &mut Site) {
    let key = site.name("jsessionid");
    visit(site, 2, |page, id| {
        format!("{page};{key}={}.node1", id.to_uppercase())
    });
}

fn cookieless_folder(site: &mut Site) {
    visit(site, 3, |page, id| format!("/(S({})){page}", &id[..24]));
}

fn bare_segment(site: &mut Site) {
    visit(site, 3, |page, id| format!("/{id}{page}"));
}

fn on_one_path(site: &mut Site) {
    for _ in 0..200 {
        let url = format!("/shop?sid={}", site.hex(32));
        site.answer(&url, 200, "shop");
    }
}

forms!("trap.session": new_on_each_request, kept_for_a_while, path_parameter, cookieless_folder, bare_segment, on_one_path);
