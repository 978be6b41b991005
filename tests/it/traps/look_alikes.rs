//! Honest URL spaces that resemble traps.

use super::site::{Part, Site};
use crate::support::BROWSER;

const LANGUAGES: [&str; 5] = ["en", "fr", "de", "es", "pt-BR"];

fn catalogues(site: &mut Site) {
    let (id, category, tab) = (site.name("id"), site.name("cat"), site.name("tab"));
    let vocabulary = site.words(20);
    site.crawl(|site| format!("/product.php?{id}={}", site.number(1..=90_000)));
    site.crawl(|site| {
        format!(
            "/p/{}-{}",
            site.some(&vocabulary, 2..=4).join("-"),
            site.number(1..=90_000)
        )
    });
    site.crawl(|site| format!("/recipes/{}", site.some(&vocabulary, 2..=5).join("-")));
    site.crawl(|site| {
        let (item, language) = (site.number(1..=120), site.pick(&LANGUAGES));
        let extra = site.pick(&[String::new(), format!("&{tab}=reviews")]);
        format!(
            "/index.php?option=shop&{category}={}&{id}={item}&lang={language}{extra}",
            vocabulary[item % 20]
        )
    });
}

fn product_variants(site: &mut Site) {
    let (color, size, colors) = (site.name("color"), site.name("size"), site.words(4));
    let products: Vec<String> = (0..80).map(|_| site.slug()).collect();
    site.crawl(|site| {
        format!(
            "/item/{}?{color}={}&{size}={}",
            site.pick(&products),
            site.pick(&colors),
            site.pick(&["s", "m", "l"])
        )
    });
}

fn single_filters(site: &mut Site) {
    let (keys, values, page) = (
        ["color", "brand", "material"].map(|key| site.name(key)),
        site.words(30),
        site.name("page"),
    );
    site.crawl(|site| {
        format!(
            "/shoes?{}={}&{page}={}",
            site.pick(&keys),
            site.pick(&values),
            site.number(1..=6)
        )
    });
    site.crawl(|site| {
        format!(
            "/boots/{}-{}/page/{}",
            site.pick(&keys),
            site.pick(&values),
            site.number(1..=6)
        )
    });
}

fn landing_pages(site: &mut Site) {
    let (listings, brands) = (site.words(12), site.words(20));
    site.crawl(|site| {
        format!(
            "/shop/{}/brand-{}/",
            site.pick(&listings),
            site.pick(&brands)
        )
    });
    site.crawl(|site| {
        format!(
            "/store/{}/color/{}",
            site.pick(&listings),
            site.pick(&["red", "blue", "green", "black", "white"])
        )
    });
    site.crawl(|site| {
        format!(
            "/outlet/{}?brand={}",
            site.pick(&listings),
            site.pick(&brands)
        )
    });
}

fn coordinates(site: &mut Site) {
    let books = site.words(30);
    site.crawl(|site| {
        format!(
            "/map?x={}&y={}&z={}",
            site.number(0..=15),
            site.number(0..=15),
            site.number(1..=4)
        )
    });
    site.crawl(|site| {
        format!(
            "/place/@{}.5,{}.25,{}z",
            site.number(40..=55),
            site.number(0..=15),
            site.number(9..=12)
        )
    });
    site.crawl(|site| {
        format!(
            "/read?book={}&chapter={}&verse={}",
            site.pick(&books),
            site.number(1..=20),
            site.number(1..=20)
        )
    });
    site.crawl(|site| {
        format!(
            "/course/unit-{}/lesson-{}/step-{}",
            site.number(1..=9),
            site.number(1..=9),
            site.number(1..=9)
        )
    });
}

fn trees(site: &mut Site) {
    let (chapters, topics) = (site.words(8), site.words(12));
    site.crawl(|site| {
        let edition = site
            .some(&["/v2.1", "/fr"], 0..=2)
            .concat()
            .replace("fr", site.pick(&LANGUAGES));
        format!(
            "/docs{edition}/{}/{}/",
            site.pick(&chapters),
            site.pick(&topics)
        )
    });
    site.crawl(|site| {
        format!(
            "/services/{}/{}/{}",
            site.pick(&chapters),
            site.pick(&topics),
            site.pick(&["prices", "reviews"])
        )
    });
    site.crawl(|site| {
        format!(
            "/kb/{}",
            Vec::from_iter((0..site.number(2..=3)).map(|_| site.pick(&topics))).join("/")
        )
    });
}

fn titles(site: &mut Site) {
    let vocabulary = site.words(25);
    site.crawl(|site| format!("/wiki/{}", site.some(&vocabulary, 2..=4).join(",_")));
    site.crawl(|site| format!("/artist/The+{}", site.some(&vocabulary, 1..=4).join("+")));
    site.crawl(|site| {
        format!(
            "/news/{},{}.html",
            site.some(&vocabulary, 2..=5).join(","),
            site.number(1..=900_000)
        )
    });
    site.crawl(|site| format!("/w/index.php?title={}&action=view", site.word()));
    site.crawl(|site| {
        format!(
            "/w/load.php?modules={}&only=styles",
            site.some(&vocabulary, 1..=6).join("%7C")
        )
    });
}

fn random_ids(site: &mut Site) {
    let (id, signature, expiry) = (
        site.name("id"),
        site.name("signature"),
        site.name("expires"),
    );
    site.get("/listing");
    site.crawl(|site| format!("/listing?{id}={}", site.uuid()));
    site.crawl(|site| format!("/order/{}", site.uuid()));
    site.crawl(|site| format!("/story.php?sid={}", site.number(1..=5_000)));
    site.crawl(|site| {
        format!(
            "/files/{}.pdf?{signature}={}",
            site.number(1..=30),
            site.hex(32)
        )
    });
    site.crawl(|site| {
        format!(
            "/get/{}?{expiry}={}&{signature}={}",
            site.number(1..=30),
            site.number(1_772_000_000..=1_773_000_000),
            site.hex(64)
        )
    });
}

fn versioned_assets(site: &mut Site) {
    let versions = [(); 4].map(|()| site.hex(20));
    site.crawl(|site| {
        format!(
            "/static/{}.js?v={}",
            site.number(1..=60),
            site.pick(&versions)
        )
    });
    site.crawl(|site| format!("/static/app.{}.css", site.pick(&versions)));
}

fn people(site: &mut Site) {
    for index in 0..150 {
        let (page, word, id) = (site.page(), site.word(), site.hex(32));
        let urls = [
            format!("{page}?add-to-cart={index}"),
            format!("{page}?utm_source=mail&utm_campaign={word}&gclid={id}"),
            format!("/search?q={word}"),
            format!("{page}?sid={id}"),
            format!("/item/{index}?_rsc=k2"),
        ];
        urls.iter()
            .for_each(|url| site.request(BROWSER, url, 200, url));
    }
}

fn translations(site: &mut Site) {
    let key = site.name("lang");
    site.crawl(|site| format!("{}?{key}={}", site.page(), site.pick(&LANGUAGES)));
    site.crawl(|site| format!("/{0}/{0}{1}", site.pick(&LANGUAGES), site.page()));
}

fn archives(site: &mut Site) {
    let page = site.name("page");
    site.crawl(|site| {
        format!(
            "/{}/{:02}/{:02}/{}/",
            site.number(2012..=2025),
            site.number(1..=12),
            site.number(1..=12),
            site.slug()
        )
    });
    site.crawl(|site| format!("/events/2027/{:02}/{}", site.number(1..=12), site.slug()));
    site.crawl(|site| format!("/th/2569/{:02}/{}", site.number(1..=2), site.slug()));
    site.crawl(|site| format!("/ticket/{}", site.number(1900..=2600)));
    (1..=400).for_each(|number| site.get(&format!("/archive?{page}={number}")));
}

fn repeated_segments(site: &mut Site) {
    let names = site.words(6);
    site.crawl(|site| format!("/tiles/{0}/{0}/{0}/{0}", site.number(1..=40)));
    site.crawl(|site| format!("/store/{0}/{0}/{0}/{0}/{1}", site.hex(1), site.hex(32)));
    site.crawl(|site| {
        format!(
            "/maven2/org/{0}/{0}/{0}/1.{1}/",
            site.pick(&names),
            site.number(0..=30)
        )
    });
    site.crawl(|site| {
        format!(
            "/cdn/node_modules/{}/",
            site.some(&names, 2..=5).join("/node_modules/")
        )
    });
    for depth in 3..40 {
        site.answer(&"/admin".repeat(depth), 404, "missing");
    }
}

fn encodings(site: &mut Site) {
    let (next, tags) = (site.name("next"), site.words(8));
    site.crawl(|site| format!("/login?{next}={}", site.page().replace('/', "%2F")));
    site.crawl(|site| format!("/caf%C3%A9/%E6%97%A5%E6%9C%AC-{}", site.word()));
    site.crawl(|site| format!("/posts?tag[]={}", site.some(&tags, 2..=2).join("&tag[]=")));
    site.crawl(|site| format!("/search?q={}", site.pick(&tags)));
    for _ in 0..20 {
        let url = format!(
            "/oauth/authorize?redirect_uri=https%3A%2F%2Fexample.com%2Fback&state={}",
            site.hex(32)
        );
        site.answer(&url, 302, "");
    }
}

fn single_redirects(site: &mut Site) {
    for page in site.pages.clone() {
        site.answer(&format!("{page}/"), 301, "");
        site.answer(&page.to_uppercase(), 301, "");
        site.answer(&page, 304, "");
    }
}

fn forge_and_downloads(site: &mut Site) {
    let (folders, pinned) = (site.words(10), site.hex(40));
    site.crawl(|site| {
        format!(
            "/ann/tool/src/branch/main/{}/{}.rs",
            site.some(&folders, 1..=3).join("/"),
            site.word()
        )
    });
    for _ in 0..40 {
        site.get("/ann/tool.git/info/refs?service=git-upload-pack");
        site.request(
            "curl/8.5.0",
            &format!("/ann/tool/archive/{pinned}.zip"),
            200,
            "archive",
        );
        site.answer("/video/talk.mp4", 206, "part");
        site.get("/feed.xml");
        site.get("/robots.txt");
    }
}

fn traps_already_fixed(site: &mut Site) {
    let values = site.words(12);
    for _ in 0..300 {
        let (filters, page, id) = (
            site.some(&values, 2..=5).join(","),
            site.page(),
            site.hex(32),
        );
        site.answer(&format!("/old/{filters}"), 404, "missing");
        site.answer(&format!("{page}?oscsid={id}"), 410, "missing");
    }
}

macro_rules! look_alikes {
    ($($part:ident),+) => {
        pub const ALL: &[Part] = &[$($part),+];

        mod not_flagged {
            $(#[test]
            fn $part() {
                crate::traps::assert_kinds(crate::traps::SEEDS, &[super::$part], &[]);
            })+
        }
    };
}

look_alikes!(
    catalogues,
    product_variants,
    single_filters,
    landing_pages,
    coordinates,
    trees,
    titles,
    random_ids,
    versioned_assets,
    people,
    translations,
    archives,
    repeated_segments,
    encodings,
    single_redirects,
    forge_and_downloads,
    traps_already_fixed
);
