//! What a URL is for, judged by its path.

use super::Url;

const STYLE_OR_SCRIPT: &[&str] = &["css", "js", "mjs"];
const MEDIA: &[&str] = &[
    "png",
    "jpg",
    "jpeg",
    "gif",
    "webp",
    "avif",
    "svg",
    "ico",
    "bmp",
    "tif",
    "tiff",
    "heic",
    "woff",
    "woff2",
    "ttf",
    "otf",
    "eot",
    "mp4",
    "webm",
    "mov",
    "mp3",
    "ogg",
    "wav",
    "m4a",
    "m3u8",
    "map",
    "wasm",
    "webmanifest",
    "swf",
];
const DOWNLOADS: &[&str] = &[
    "pdf", "zip", "gz", "tgz", "bz2", "xz", "zst", "7z", "rar", "tar", "iso", "dmg", "exe", "msi",
    "deb", "rpm", "apk", "jar", "whl", "bin", "doc", "docx", "xls", "xlsx", "ppt", "pptx", "epub",
    "csv",
];
const PAGES: &[&str] = &[
    "html", "htm", "shtml", "xhtml", "php", "asp", "aspx", "jsp", "cfm", "cgi", "pl", "do",
    "action",
];
/// The first of those are not run by the server.
const STATIC_PAGES: usize = 4;
const FILE_FOLDERS: &[&str] = &[
    "wp-content",
    "wp-includes",
    "uploads",
    "assets",
    "static",
    "css",
    "js",
    "img",
    "fonts",
];
/// Endpoints that serve styles, scripts or images without saying so in an extension.
const ASSET_ENDPOINTS: &[&str] = &["/load.php", "/_next/image", "/css.php", "/js.php", ".axd"];

impl Url<'_> {
    fn extension_in(self, lists: &[&[&str]]) -> bool {
        self.extension().is_some_and(|extension| {
            lists
                .iter()
                .copied()
                .flatten()
                .any(|known| known.eq_ignore_ascii_case(extension))
        })
    }

    /// A style sheet, script, image, font or media file.
    pub fn is_asset(self) -> bool {
        self.extension_in(&[STYLE_OR_SCRIPT, MEDIA])
            || ASSET_ENDPOINTS
                .iter()
                .any(|endpoint| self.path.ends_with(endpoint))
    }

    /// A style sheet or script, which a search engine needs in order to render a page.
    pub fn is_style_or_script(self) -> bool {
        self.extension_in(&[STYLE_OR_SCRIPT]) || (self.is_asset() && !self.extension_in(&[MEDIA]))
    }

    pub fn is_download(self) -> bool {
        self.extension_in(&[DOWNLOADS])
    }

    /// A path with no extension, or one that web pages have.
    pub fn is_document(self) -> bool {
        (self.extension().is_none() || self.extension_in(&[PAGES])) && !self.is_asset()
    }

    /// A file that the server would run.
    pub fn is_script(self) -> bool {
        self.extension_in(&[PAGES]) && !self.extension_in(&[&PAGES[..STATIC_PAGES]])
    }

    /// A page or file that is meant for readers and search engines: no probe, no endpoint for
    /// programs, no listing of a folder of files, and not asked for by mere convention.
    pub fn is_content(self) -> bool {
        let is_listing = self.path.ends_with('/')
            && self
                .segments()
                .next()
                .is_some_and(|it| FILE_FOLDERS.contains(&it));
        !(self.text.is_empty()
            || is_listing
            || self.is_conventional()
            || self.is_probe()
            || self.is_service()
            || (!self.query.is_empty() && self.has_injection()))
    }

    /// What many sites keep from all crawlers: logins, the back office, and queries with several
    /// parameters or a phrase, as those of filters, searches and spam have.
    pub fn is_often_guarded(self) -> bool {
        const BACK_OFFICE: [&str; 4] = ["admin", "administrator", "backend", "cpanel"];
        let folder = self.segments().next().unwrap_or_default();
        self.query.contains(['&', '+', '%']) || self.is_login() || BACK_OFFICE.contains(&folder)
    }

    pub fn is_robots_txt(self) -> bool {
        self.path == "/robots.txt"
    }

    /// Files that clients ask for by convention, with no link to them. Their absence is no fault.
    pub fn is_conventional(self) -> bool {
        const NAMES: &[&str] = &[
            "/robots.txt",
            "/favicon.",
            "/apple-touch-icon",
            "/.well-known/",
            "/ads.txt",
            "/app-ads.txt",
            "/llms.txt",
            "/llms-full.txt",
            "/humans.txt",
            "/security.txt",
            "/sellers.json",
            "/browserconfig.xml",
            "/apple-app-site-association",
        ];
        NAMES.iter().any(|name| self.path.starts_with(name))
            || (self.path.starts_with("/sitemap") && !self.is_document())
    }
}
