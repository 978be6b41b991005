//! `*` and `?` in paths, which Windows's shells and systemd leave to the program.

use std::ffi::OsStr;
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};

/// Returns the paths that match, in order. A path that exists or has no wildcard stands for itself.
/// It is an error if nothing matches.
pub(crate) fn expand(pattern: &Path) -> io::Result<Vec<PathBuf>> {
    if pattern.components().all(|part| matcher(part).is_none()) || pattern.exists() {
        return Ok(vec![pattern.into()]);
    }
    let mut paths = vec![PathBuf::new()];
    let mut failure = io::Error::new(ErrorKind::NotFound, "no such file");
    for part in pattern.components() {
        let Some(matcher) = matcher(part) else {
            paths.iter_mut().for_each(|path| path.push(part));
            continue;
        };
        for folder in std::mem::take(&mut paths) {
            match Path::new(".").join(&folder).read_dir() {
                Ok(entries) => {
                    let names = entries.flatten().map(|entry| entry.file_name());
                    let shown = names.filter(|name| !is_hidden(name) || is_hidden(part.as_ref()));
                    let matching = shown.filter(|name| matcher.is_match(name));
                    paths.extend(matching.map(|name| folder.join(name)));
                }
                Err(cause) if cause.kind() == ErrorKind::PermissionDenied => failure = cause,
                Err(_) => {}
            }
        }
    }
    paths.retain(|path| path.exists());
    paths.sort();
    if paths.is_empty() {
        return Err(failure);
    }
    Ok(paths)
}

/// Returns `None` for a part without wildcards. Brackets and braces are none, as on Windows.
fn matcher(part: Component<'_>) -> Option<GlobMatcher> {
    let Component::Normal(name) = part else {
        return None;
    };
    let name = name.to_str().filter(|name| name.contains(['*', '?']))?;
    let glob = globset::escape(name)
        .replace("[*]", "*")
        .replace("[?]", "?");
    let mut builder = GlobBuilder::new(&glob);
    builder
        .case_insensitive(cfg!(windows))
        .backslash_escape(false);
    Some(builder.build().ok()?.compile_matcher())
}

fn is_hidden(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}
