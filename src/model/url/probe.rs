//! The paths that scanners try on every site, whatever it runs.
//!
//! A name counts as a whole segment of the path, so `/products/actuator-5` is no probe.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

use super::Url;

/// Files and folders that hold secrets. Endings are allowed, as in `.env.local`.
const SECRETS: &[&str] = &[
    ".env",
    ".git",
    ".svn",
    ".hg",
    ".aws",
    ".ssh",
    ".ds_store",
    ".htaccess",
    ".htpasswd",
    ".vscode",
    ".idea",
    ".docker",
    "id_rsa",
    "wp-config",
    "eval-stdin",
];
/// `..` beside an escaped separator. Normalising has already decoded `%2e%2e`.
const ESCAPED_CLIMBS: &[&str] = &[
    "..%2F", "..%5C", "..%3B", "..%252F", "..%252f", "..%255C", "..%255c", "%2F..", "%5C..",
];
/// Back doors, and the login and status pages of common software. Endings are allowed.
const SOFTWARE: &[&str] = &[
    "wp-login.php",
    "xmlrpc.php",
    "wp-admin",
    "wlwmanifest",
    "phpmyadmin",
    "phpinfo",
    "phpunit",
    "adminer",
    "boaform",
    "hnap1",
    "server-status",
    "_ignition",
    "shell.php",
    "alfa.php",
    "c99.php",
    "r57.php",
    "wso.php",
    "admin.php",
    "config.php",
    "config.json",
    "web.config",
];
/// Names that a shop or a blog may well have further down, or with more segments after them.
const WHOLE_PATHS: &[&str] = &["actuator", "cgi-bin"];
const TOP_FOLDERS: &[&str] = &["owa", "autodiscover"];
/// Folders that are probed only for these files.
const FILES_IN_FOLDERS: &[(&str, &[&str])] = &[
    ("manager", &["html"]),
    ("solr", &["admin"]),
    ("cgi-bin", &["luci"]),
    ("actuator", SPRING_ENDPOINTS),
];
const SPRING_ENDPOINTS: &[&str] = &[
    "auditevents",
    "beans",
    "configprops",
    "dump",
    "env",
    "gateway",
    "health",
    "heapdump",
    "httptrace",
    "info",
    "jolokia",
    "logfile",
    "loggers",
    "mappings",
    "metrics",
    "prometheus",
    "threaddump",
];
const PASSWD: &str = "passwd";
const BACKUP: &str = "backup.";
const LEFTOVER_EXTENSIONS: &[&str] = &["sql", "bak", "swp", "env", "old", "ini", "pem"];

impl Url<'_> {
    /// Whether this reaches for a secret, or out of the site's folder. No page links to such a path,
    /// so it is a probe whoever asks.
    pub fn is_attack(self) -> bool {
        let is_secret = |segment: &str| {
            segment == ".."
                || SECRETS.iter().any(|name| is_named(segment, name))
                || (segment.contains("..") && ESCAPED_CLIMBS.iter().any(|it| segment.contains(it)))
        };
        self.mentions_a_name()
            && (self.segments().any(is_secret) || self.has_file_in("etc", &[PASSWD]))
    }

    /// Whether the path is one that scanners try. A site may have such a page all the same, so a
    /// verified crawler's request for it is a followed link, unless it [is an attack](Self::is_attack).
    pub fn is_probe(self) -> bool {
        (self.extension()).is_some_and(|it| is_among(it, LEFTOVER_EXTENSIONS))
            || (self.mentions_a_name() && self.names_a_target())
            || self.guesses_a_user()
    }

    /// WordPress answers `/?author=2` with that user's login name.
    fn guesses_a_user(self) -> bool {
        self.path == "/"
            && self
                .query
                .strip_prefix("author=")
                .is_some_and(super::is_number)
    }

    /// One quick search, which spares most paths the tests of their segments.
    fn mentions_a_name(self) -> bool {
        static FINDER: LazyLock<AhoCorasick> = LazyLock::new(|| {
            let names = [
                SECRETS,
                SOFTWARE,
                WHOLE_PATHS,
                TOP_FOLDERS,
                &["..", PASSWD, BACKUP],
            ];
            let folders = FILES_IN_FOLDERS.iter().map(|(folder, _)| folder);
            let finder = AhoCorasick::builder()
                .ascii_case_insensitive(true)
                .build(names.into_iter().flatten().chain(folders));
            finder.expect("a few short patterns fit")
        });
        FINDER.is_match(self.path)
    }

    fn names_a_target(self) -> bool {
        let is_target = |segment: &str| {
            SOFTWARE.iter().any(|name| is_named(segment, name))
                || (segment.starts_with('.') && SECRETS.iter().any(|it| starts_with(segment, it)))
        };
        let top = self.segments().next().unwrap_or_default();
        let file = self.segments().next_back().unwrap_or_default();
        let is_php = self.extension().is_some_and(|it| starts_with(it, "php"));
        self.is_attack()
            || self.segments().any(is_target)
            || is_among(self.bare_path().trim_matches('/'), WHOLE_PATHS)
            || (is_among(top, TOP_FOLDERS) && !self.is_mail_discovery())
            || (FILES_IN_FOLDERS.iter()).any(|(folder, files)| self.has_file_in(folder, files))
            || (is_php && top.eq_ignore_ascii_case("cgi-bin"))
            || (starts_with(file, BACKUP) && (is_php || !self.is_document()))
    }

    fn has_file_in(self, folder: &str, files: &[&str]) -> bool {
        let mut rest = self.segments().skip_while(|it| !is_named(it, folder));
        rest.nth(1)
            .is_some_and(|file| files.iter().any(|name| is_named(file, name)))
    }
}

fn is_among(text: &str, names: &[&str]) -> bool {
    names.iter().any(|name| name.eq_ignore_ascii_case(text))
}

fn starts_with(text: &str, start: &str) -> bool {
    let own = text.as_bytes().get(..start.len());
    own.is_some_and(|own| own.eq_ignore_ascii_case(start.as_bytes()))
}

/// Whether a segment is `name`, or a copy or version of it: `phpinfo2.php`, `.env~`,
/// `adminer-4.8.1`, `wp-config-sample.php`. A slug that starts with the name is not.
fn is_named(segment: &str, name: &str) -> bool {
    starts_with(segment, name)
        && match &segment.as_bytes()[name.len()..] {
            [] | [b'.' | b';' | b'%' | b'~' | b'0'..=b'9', ..] => true,
            ending @ [b'-' | b'_', b'0'..=b'9', ..] if ending.contains(&b'.') => true,
            ending => ending.ends_with(b".php"),
        }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn judge(path: &str) -> (bool, bool) {
        (Url::new(path).is_attack(), Url::new(path).is_probe())
    }

    #[test]
    fn secrets_and_climbs_are_attacks() {
        for path in [
            "/.env",
            "/app/.ENV.local",
            "/.git/config",
            "/wp-config-sample.php",
            "/a/../b",
            "/a/..%252f..%252fb",
            "/static/etc/passwd",
        ] {
            assert_eq!(judge(path), (true, true), "{path}");
        }
    }

    #[test]
    fn known_software_and_leftovers_are_probes() {
        for path in [
            "/actuator",
            "/api/actuator;/env",
            "/blog/wp-admin/",
            "/phpMyAdmin-5.2.1/index.php",
            "/phpinfo2.php",
            "/.gitlab-ci.yml",
            "//cgi-bin/about.php7",
            "/cgi-bin/luci/;stok=/locale",
            "/owa/auth/logon.aspx",
            "/backup.tar.gz",
            "/dump.sql",
            "/?author=2",
        ] {
            assert_eq!(judge(path), (false, true), "{path}");
        }
    }

    #[test]
    fn pages_with_such_words_are_neither() {
        for path in [
            "/products/actuator-5",
            "/products/actuator",
            "/actuator/linear-12v",
            "/actuators",
            "/cgi-bin/shop.cgi?item=5",
            "/blog/how-to-install-phpmyadmin",
            "/blog/wp-config-explained.html",
            "/wp-administration",
            "/help/backup.html",
            "/brands/owa/",
            "/wait...%2520more",
            "/search?q=/.env",
            "",
        ] {
            assert_eq!(judge(path), (false, false), "{path}");
        }
    }
}
