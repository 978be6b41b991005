//! Pages in files.

use std::io::Read;
use std::path::{Path, PathBuf};

use url::Url;
use walkdir::WalkDir;

use super::page_body::{LARGEST_PAGE, read_body};
use crate::model::{Error, Result};
use crate::report::check::CheckedPage;

const ENDINGS: [&str; 3] = ["html", "htm", "xhtml"];

/// Returns the file itself, or the HTML files in a folder.
pub(crate) fn page_files(path: &Path) -> Result<Vec<PathBuf>> {
    let unreadable = |cause| Error::read(path.display(), cause);
    if path == Path::new("-") || !path.metadata().map_err(unreadable)?.is_dir() {
        return Ok(vec![path.into()]);
    }
    let mut files = Vec::new();
    for entry in WalkDir::new(path).sort_by_file_name() {
        let file = entry.map_err(|cause| unreadable(cause.into()))?.into_path();
        if is_html_name(&file) && !file.is_dir() {
            files.push(file);
        }
    }
    match files.is_empty() {
        true => Err(Error::usage(format!(
            "{} holds no HTML file; for a folder of logs, add --origin URL",
            path.display()
        ))),
        false => Ok(files),
    }
}

pub(crate) fn is_html_name(path: &Path) -> bool {
    path.extension()
        .is_some_and(|ending| ENDINGS.iter().any(|it| ending.eq_ignore_ascii_case(it)))
}

/// `url` is where the file was saved from, if that is known.
pub(crate) fn read_saved_page(path: &Path, url: Option<&Url>) -> Result<CheckedPage> {
    let unreadable = |cause| Error::read(path.display(), cause);
    let file: Box<dyn Read> = match path == Path::new("-") {
        true => Box::new(std::io::stdin()),
        false => Box::new(std::fs::File::open(path).map_err(unreadable)?),
    };
    let mut bytes = Vec::new();
    file.take(LARGEST_PAGE + 1)
        .read_to_end(&mut bytes)
        .map_err(unreadable)?;
    let mut page = CheckedPage {
        url: path.display().to_string(),
        saved_from: url.map(Url::to_string),
        ..CheckedPage::default()
    };
    read_body(&mut page, &bytes, url, &[], is_html_name(path));
    Ok(page)
}
