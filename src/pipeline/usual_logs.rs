//! Looks for access logs where servers and hosting panels usually put them.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::Options;
use super::named_inputs::holds_log;
use crate::util::wildcards;

/// Bounds the work in a folder with thousands of files.
const MAX_FILES_OPENED: usize = 30;

/// Folders, each with who writes to it. `~` is the user's home.
const USUAL_FOLDERS: [(&str, &str); 19] = [
    ("/var/log/nginx", "nginx"),
    ("/usr/local/nginx/logs", "nginx"),
    ("/opt/homebrew/var/log/nginx", "nginx"),
    ("/usr/local/var/log/nginx", "nginx"),
    ("/var/log/apache2", "Apache"),
    ("/var/log/httpd", "Apache"),
    ("/var/log/caddy", "Caddy"),
    ("/var/log/lighttpd", "lighttpd"),
    ("/usr/local/lsws/logs", "LiteSpeed"),
    ("/usr/local/apache/domlogs", "cPanel"),
    ("~/access-logs", "cPanel"),
    ("/var/www/vhosts/system/*/logs", "Plesk"),
    ("/var/log/httpd/domains", "DirectAdmin"),
    ("/var/log/ispconfig/httpd/*", "ISPConfig"),
    ("/var/log/virtualmin", "Virtualmin"),
    ("/www/wwwlogs", "aaPanel"),
    ("~/logs", "in your home"),
    ("~/logs/nginx", "in your home"),
    ("C:/inetpub/logs/LogFiles/*", "IIS"),
];

/// A log in the current folder, or a folder of logs.
pub(crate) struct LogPlace {
    pub path: PathBuf,
    /// Whose it is, in words.
    pub server: &'static str,
    /// Whether this user may not read it.
    pub needs_sudo: bool,
}

/// Whether this user may read a log.
#[derive(PartialEq)]
enum LogAccess {
    Readable,
    NeedsSudo,
}

/// Returns the current folder's logs, newest first, and then the usual folders that have any.
pub(crate) fn find_usual_logs(options: &Options) -> Vec<LogPlace> {
    let mut places = Vec::new();
    let mut add = |path, server, access| {
        places.push(LogPlace {
            path,
            server,
            needs_sudo: access == LogAccess::NeedsSudo,
        });
    };
    for file in likely_files(Path::new("."), is_named_like_log).unwrap_or_default() {
        if let Some(access) = inspect(&file, options) {
            add(file, "in this folder", access);
        }
    }
    let mut seen = HashSet::new();
    for (pattern, server) in USUAL_FOLDERS {
        for folder in folders(pattern).into_iter().take(MAX_FILES_OPENED) {
            if seen.insert(folder.canonicalize().unwrap_or_else(|_| folder.clone()))
                && let Some(access) = inspect_folder(&folder, options)
            {
                add(folder, server, access);
            }
        }
    }
    places
}

fn folders(pattern: &str) -> Vec<PathBuf> {
    match pattern.strip_prefix("~/") {
        Some(rest) => Vec::from_iter(dirs::home_dir().map(|home| home.join(rest))),
        None => wildcards::expand(Path::new(pattern)).unwrap_or_default(),
    }
}

/// Returns `None` if it has no log.
fn inspect_folder(folder: &Path, options: &Options) -> Option<LogAccess> {
    // Panels name a log after its site, so any name will do here.
    match likely_files(folder, |_| true) {
        Ok(files) => files.iter().find_map(|file| inspect(file, options)),
        Err(cause) => (is_forbidden(&cause) && folder.is_dir()).then_some(LogAccess::NeedsSudo),
    }
}

/// Like [`inspect_folder`]. A file that may not be read is judged by its name alone.
fn inspect(file: &Path, options: &Options) -> Option<LogAccess> {
    match File::open(file) {
        Ok(_) => holds_log(file, options)
            .ok()?
            .then_some(LogAccess::Readable),
        Err(cause) => {
            let is_closed_log = is_forbidden(&cause) && !lower_case_name(file).contains("error");
            is_closed_log.then_some(LogAccess::NeedsSudo)
        }
    }
}

/// Returns a folder's newest regular files that are worth opening.
fn likely_files(folder: &Path, is_likely: fn(&str) -> bool) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in fs::read_dir(folder)?.flatten().map(|entry| entry.path()) {
        let name = lower_case_name(&path);
        // An archive would be unpacked to its end.
        let is_archive = [".tar", ".tgz", ".zip"].iter().any(|it| name.contains(it));
        if is_likely(&name)
            && !(is_archive || name.starts_with('.'))
            && let Ok(metadata) = fs::metadata(&path)
            && metadata.is_file()
            && metadata.len() > 0
        {
            files.push((Reverse(metadata.modified().ok()), path));
        }
    }
    files.sort();
    let newest = files.into_iter().take(MAX_FILES_OPENED);
    Ok(newest.map(|(_, path)| path).collect())
}

fn is_named_like_log(name: &str) -> bool {
    name.contains("log") || name.contains("access")
}

fn lower_case_name(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default();
    name.to_string_lossy().to_lowercase()
}

fn is_forbidden(cause: &io::Error) -> bool {
    cause.kind() == ErrorKind::PermissionDenied
}
