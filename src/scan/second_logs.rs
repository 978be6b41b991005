//! Some hosts log each request twice, once in a format of their own. So in a folder or archive that
//! has a log of a known format, a file that only inference can read is skipped.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use crate::input::{Inputs, LogInput};
use crate::parse::{Formats, Precedents};
use crate::util::threads::lock;

/// Why such a file is skipped.
pub(crate) const SECOND_LOG: &str =
    "a log in a layout of its own, which may repeat the others; name it to read it";

/// Clones share what has been found out.
#[derive(Clone)]
pub(crate) struct SecondLogs {
    given: Vec<PathBuf>,
    /// For each given path that has been searched, whether it has a log of a known format.
    has_known_log: Arc<Mutex<HashMap<PathBuf, bool>>>,
}

impl SecondLogs {
    pub fn among(given: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        Self {
            given: given.into_iter().map(Into::into).collect(),
            has_known_log: Arc::default(),
        }
    }

    /// Whether to skip the file of this name, which was not named itself and needs inference.
    pub fn includes<'f>(
        &self,
        name: &str,
        formats: &'f Formats,
        precedents: Precedents<'_, 'f>,
    ) -> bool {
        let holders = self
            .given
            .iter()
            .filter(|given| Path::new(name).starts_with(given));
        // A pipe cannot be searched while it is being read.
        let Some(holder) = holders.max().filter(|it| it.is_dir() || it.is_file()) else {
            return false;
        };
        *(lock(&self.has_known_log).entry(holder.clone()))
            .or_insert_with(|| has_known_log(holder, formats, precedents))
    }
}

/// Searches afresh, since an ingest leaves out the files that it has already. What cannot be read is
/// reported when its turn comes.
fn has_known_log<'f>(
    holder: &Path,
    formats: &'f Formats,
    mut precedents: Precedents<'_, 'f>,
) -> bool {
    let is_known = |input: &LogInput| {
        let mut is_known = false;
        let _ = input.unpack(None, &mut |stream| {
            is_known = is_known || formats.is_known_log(stream.text, &mut precedents);
            Ok(())
        });
        is_known
    };
    Inputs::discover(&[holder.into()]).is_ok_and(|inputs| inputs.files.iter().any(is_known))
}
