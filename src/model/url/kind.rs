//! What a URL is for, judged by its path.

use super::Url;
use crate::util::word_list::WordList;

static STYLE_OR_SCRIPT: WordList = WordList::new(&["css", "js", "mjs"]);
static MEDIA: WordList = WordList::new(&[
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
]);
static DOWNLOADS: WordList = WordList::new(&[
    "pdf", "zip", "gz", "tgz", "bz2", "xz", "zst", "7z", "rar", "tar", "iso", "dmg", "exe", "msi",
    "deb", "rpm", "apk", "jar", "whl", "bin", "doc", "docx", "xls", "xlsx", "ppt", "pptx", "epub",
    "csv",
]);
static STATIC_PAGES: WordList = WordList::new(&["html", "htm", "shtml", "xhtml"]);
/// Pages that the server runs.
static SCRIPTS: WordList = WordList::new(&[
    "php", "asp", "aspx", "jsp", "cfm", "cgi", "pl", "do", "action",
]);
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
    #[inline]
    fn extension_in(self, lists: &[&WordList]) -> bool {
        (self.extension()).is_some_and(|it| lists.iter().any(|list| list.contains_in_any_case(it)))
    }

    #[inline]
    fn is_asset_endpoint(self) -> bool {
        ASSET_ENDPOINTS.iter().any(|it| self.path.ends_with(it))
    }

    /// A style sheet, script, image, font or media file.
    pub fn is_asset(self) -> bool {
        self.extension_in(&[&STYLE_OR_SCRIPT, &MEDIA]) || self.is_asset_endpoint()
    }

    /// A style sheet or script, which a search engine needs in order to render a page.
    pub fn is_style_or_script(self) -> bool {
        self.extension_in(&[&STYLE_OR_SCRIPT])
            || (self.is_asset_endpoint() && !self.extension_in(&[&MEDIA]))
    }

    pub fn is_download(self) -> bool {
        self.extension_in(&[&DOWNLOADS])
    }

    /// A path with no extension, or one that web pages have.
    pub fn is_document(self) -> bool {
        let is_pages =
            |it| STATIC_PAGES.contains_in_any_case(it) || SCRIPTS.contains_in_any_case(it);
        self.extension().is_none_or(is_pages) && !self.is_asset_endpoint()
    }

    /// A file that the server would run.
    pub fn is_script(self) -> bool {
        self.extension_in(&[&SCRIPTS])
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

    /// Outlook asks this of the domain of its user's mail address.
    pub(super) fn is_mail_discovery(self) -> bool {
        self.path
            .eq_ignore_ascii_case("/autodiscover/autodiscover.xml")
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
            || self.is_mail_discovery()
            || (self.path.starts_with("/sitemap") && !self.is_document())
    }
}
