//! What the shop serves. Nothing here is random, or knows who is asking.

pub const ORIGIN: &str = "https://shop.example.com";
/// A section that was deleted without redirects.
pub const RETIRED: &str = "/outlet/";
pub const ASSETS: [&str; 2] = ["/assets/site.css", "/assets/site.js"];
/// Each category page links to itself with every one of these filters added.
pub const FACETS: [(&str, &[&str]); 5] = [
    (
        "color",
        &["black", "blue", "green", "grey", "orange", "red"],
    ),
    ("size", &["xs", "s", "m", "l", "xl"]),
    ("brand", &["alder", "corrie", "fellside", "tarn"]),
    ("price", &["0-50", "50-100", "100-200", "200-500"]),
    ("rating", &["3", "4", "5"]),
];

const GOODS: [&str; 6] = ["tent", "jacket", "backpack", "boot", "stove", "lantern"];
const MODELS: [&str; 20] = [
    "alpine", "aspen", "basalt", "birch", "canyon", "cedar", "delta", "dune", "ember", "fjord",
    "glacier", "heath", "juniper", "mesa", "moraine", "ridge", "sierra", "summit", "tundra",
    "willow",
];
const INFORMATION: [&str; 4] = ["/about", "/contact", "/delivery", "/returns"];

pub struct Site {
    pub categories: Vec<String>,
    /// The most popular first.
    pub products: Vec<String>,
    /// Guides and information.
    pub articles: Vec<String>,
    pub images: Vec<String>,
    /// Former pages that answer 404.
    pub retired: Vec<String>,
    /// Former addresses of products, which redirect to the product at the same position.
    pub moved: Vec<String>,
}

pub struct Response {
    pub status: u16,
    pub bytes: u32,
    /// How long it usually takes.
    pub millis: u32,
}

impl Site {
    pub fn new() -> Self {
        let slugs = MODELS
            .iter()
            .flat_map(|model| GOODS.map(|good| format!("{model}-{good}")));
        let slugs = Vec::from_iter(slugs);
        let under = |prefix: &str, slugs: &[String], suffix: &str| {
            Vec::from_iter(slugs.iter().map(|slug| format!("{prefix}{slug}{suffix}")))
        };
        let guides = ["choosing", "cleaning"]
            .iter()
            .flat_map(|topic| GOODS.map(|good| format!("/guides/{topic}-a-{good}")));
        Self {
            categories: GOODS.map(|good| format!("/shop/{good}s")).into(),
            products: under("/product/", &slugs, ""),
            articles: guides.chain(INFORMATION.map(String::from)).collect(),
            images: under("/images/", &slugs, ".jpg"),
            retired: under(RETIRED, &slugs[40..54], ""),
            moved: under("/item/", &slugs[..12], ".html"),
        }
    }

    pub fn redirect(&self, target: &str) -> Option<&str> {
        let position = self.moved.iter().position(|old| old == path(target))?;
        Some(&self.products[position])
    }

    /// The photograph on a product's page.
    pub fn image(&self, target: &str) -> Option<&str> {
        let position = self.products.iter().position(|page| page == path(target))?;
        Some(&self.images[position])
    }

    pub fn respond(&self, target: &str) -> Response {
        let path = path(target);
        let among = |paths: &[String]| paths.iter().any(|known| known == path);
        // Sizes differ between URLs, but not between fetches of one URL.
        let hash = target
            .bytes()
            .fold(7_u32, |hash, byte| hash.wrapping_mul(131) ^ u32::from(byte));
        let (status, bytes, millis) = match path {
            "/" => (200, 31_480, 70),
            "/robots.txt" => (200, 96, 1),
            "/sitemap.xml" => (200, 14_220, 12),
            _ if ASSETS.contains(&path) => (200, 18_000 + hash % 40_000, 2),
            _ if among(&self.images) => (200, 60_000 + hash % 90_000, 5),
            // Filtered lists miss the page cache.
            _ if among(&self.categories) && path != target => (200, 22_000 + hash % 9_000, 640),
            _ if among(&self.categories) => (200, 44_000 + hash % 12_000, 150),
            _ if among(&self.products) => (200, 24_000 + hash % 14_000, 110),
            _ if among(&self.articles) => (200, 11_000 + hash % 16_000, 45),
            _ if among(&self.moved) => (301, 162, 2),
            _ => (404, 3_104, 25),
        };
        Response {
            status,
            bytes,
            millis,
        }
    }
}

/// Whether the web server has the file on disk, and so needs no application to answer.
pub fn is_static(target: &str) -> bool {
    target == "/robots.txt" || target.starts_with("/images/") || ASSETS.contains(&target)
}

fn path(target: &str) -> &str {
    target.split_once('?').map_or(target, |(path, _)| path)
}
