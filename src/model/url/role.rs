//! What a URL says about the client that asks for it.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

use super::{Url, decode, is_number, is_token};

/// Ad networks add these when someone clicks.
const PAID_CLICK_KEYS: &[&str] = &[
    "gclid",
    "gbraid",
    "wbraid",
    "dclid",
    "msclkid",
    "yclid",
    "ttclid",
    "twclid",
    "li_fat_id",
];
/// Social sites add these. Links that have them get copied all over the web.
const SOCIAL_KEYS: &[&str] = &["fbclid", "igshid", "igsh"];
/// Newsletters add these, and any that start with `utm_`.
const CAMPAIGN_KEYS: &[&str] = &[
    "mc_cid",
    "mc_eid",
    "_hsenc",
    "mkt_tok",
    "mtm_campaign",
    "pk_campaign",
];
/// Mailings tell their readers apart by these.
const READER_KEYS: &[&str] = &["subscriber", "recipient", "email", "token", "ref"];
/// Scripts and templates add these to get a URL past caches.
const CACHE_BUSTER_KEYS: &[&str] = &[
    "_",
    "t",
    "ts",
    "time",
    "timestamp",
    "v",
    "ver",
    "version",
    "rev",
    "r",
    "rand",
    "random",
    "rnd",
    "cb",
    "cache",
    "nocache",
    "cachebust",
    "cachebuster",
];
/// Words in the paths of logins.
const LOGIN_WORDS: &[&str] = &[
    "login",
    "logon",
    "signin",
    "xmlrpc",
    "administrator",
    "userlogin",
];
/// Words in the paths of other forms that robots fill in.
const FORM_WORDS: &[&str] = &["register", "signup", "contact", "comments", "comment"];
/// Words in the paths that apps, feed readers, monitors and other sites' servers call.
const SERVICE_WORDS: &[&str] = &[
    "api",
    "ajax",
    "graphql",
    "json",
    "rest",
    "rpc",
    "webhook",
    "webhooks",
    "hook",
    "hooks",
    "callback",
    "ipn",
    "notify",
    "cron",
    "acme",
    "health",
    "healthz",
    "healthcheck",
    "readyz",
    "livez",
    "ping",
    "metrics",
    "feed",
    "feeds",
    "rss",
    "atom",
    "socket",
    "websocket",
    "ws",
    "dav",
    "webdav",
];
/// Words in the URLs to which other sites' servers post their news.
const WEBHOOK_WORDS: &[&str] = &[
    "webhook", "webhooks", "hook", "hooks", "callback", "ipn", "notify", "payment", "payments",
];
/// Pieces of attacks that no visitor types into a search box, in a decoded query.
const INJECTIONS: &[&str] = &[
    "../../",
    "..\\..\\",
    "/etc/passwd",
    "php://",
    "file:///",
    "<script",
    "onerror=",
    "${jndi:",
    "union select ",
    "union all select ",
    "/**/",
    "waitfor delay '",
    "pg_sleep(",
    "select(sleep(",
    "and sleep(",
    "extractvalue(",
    "concat(0x",
    "order by 1--",
    "dbms_pipe.",
    "' or '1'='1",
    "' or 1=1",
    "auto_prepend_file",
    "call_user_func_array&",
    "xdebug_session_start",
];

impl Url<'_> {
    pub fn is_paid_click(self) -> bool {
        self.has_key(|key| PAID_CLICK_KEYS.contains(&key))
    }

    /// Whether its query tells who followed the link, and not which page is wanted.
    pub fn is_tracked_link(self) -> bool {
        let is_personal = |(key, value)| READER_KEYS.contains(&key) || is_token(value);
        self.has_key(|key| SOCIAL_KEYS.contains(&key))
            || (self.parameters().all(is_personal) && !self.has_key(|key| key.ends_with("id")))
    }

    /// Whether it is tagged as a link in a newsletter or another campaign.
    pub fn is_campaign_link(self) -> bool {
        self.has_key(|key| key.starts_with("utm_") || CAMPAIGN_KEYS.contains(&key))
    }

    /// Whether its whole query only gets it past caches. A signed link's does more.
    pub fn busts_cache(self) -> bool {
        let is_buster = |(key, value): (&str, &str)| match value {
            "" => key.split('.').all(is_number),
            // A release such as `1.12` is a file of its own, and a random fraction is far longer.
            _ if value.contains('.') && value.len() < 10 => false,
            _ => CACHE_BUSTER_KEYS
                .iter()
                .any(|it| it.eq_ignore_ascii_case(key)),
        };
        !self.query.is_empty() && self.parameters().all(is_buster)
    }

    fn has_key(self, test: impl Fn(&str) -> bool) -> bool {
        (self.parameters()).any(|(key, value)| !value.is_empty() && test(key))
    }

    pub fn has_injection(self) -> bool {
        static FINDER: LazyLock<AhoCorasick> = LazyLock::new(|| {
            let mut builder = AhoCorasick::builder();
            let finder = builder.ascii_case_insensitive(true).build(INJECTIONS);
            finder.expect("a few short patterns fit")
        });
        FINDER.is_match(&decode(self.query).replace('+', " "))
    }

    pub fn is_login(self) -> bool {
        self.has_word(LOGIN_WORDS) || self.path.contains("sign_in") || self.path.contains("sign-in")
    }

    /// A login, or a form for signing up, writing to the site or commenting.
    pub fn is_form(self) -> bool {
        self.is_login() || self.has_word(FORM_WORDS)
    }

    /// An endpoint for programs, which load no assets whoever runs them.
    pub fn is_service(self) -> bool {
        self.has_word(SERVICE_WORDS) || self.path.starts_with("/.well-known/")
    }

    /// Where a payment provider or another service would post. Shops put the words in the query too.
    pub fn is_webhook(self) -> bool {
        // The home page answers 200 to anything.
        let text = if self.path == "/" { "" } else { self.text };
        let mut words = text.split(|c: char| !c.is_ascii_alphanumeric());
        self.text.contains("wc-api")
            || words.any(|word| WEBHOOK_WORDS.iter().any(|it| it.eq_ignore_ascii_case(word)))
    }

    /// A certificate authority's challenge. Scanners try the same folders, for scripts.
    pub fn is_validation(self) -> bool {
        const MIN_TOKEN: usize = 20;
        match self
            .path
            .strip_prefix("/.well-known/")
            .and_then(|rest| rest.split_once('/'))
        {
            Some(("pki-validation", name)) => name.ends_with(".txt"),
            Some((folder, name)) => {
                folder.ends_with("-challenge")
                    && name.len() >= MIN_TOKEN
                    && !name.contains(['.', '/'])
            }
            None => false,
        }
    }

    /// A site's call to itself to run its jobs. Scanners ask for the bare script, without its key.
    pub fn is_self_call(self) -> bool {
        self.has_key(|key| {
            key.split(['_', '-'])
                .any(|word| ["cron", "wpcron", "cronjob", "cronkey"].contains(&word))
        }) || (self.has_word(&["cron", "scheduler"])
            && (!self.query.is_empty() || self.segments().any(is_token)))
    }

    /// The words of a long slug are about its topic, and so do not count.
    fn has_word(self, words: &[&str]) -> bool {
        const MAX_WORDS: usize = 4;
        self.segments().any(|segment| {
            let mut own = segment.split(['-', '_', '.']);
            own.clone().count() <= MAX_WORDS
                && own.any(|word| words.iter().any(|it| it.eq_ignore_ascii_case(word)))
        })
    }
}
