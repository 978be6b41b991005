//! `botlog formats`: how logs are read.

use std::path::PathBuf;

use super::Options;
use crate::input::Inputs;
use crate::model::{Error, Result};
use crate::parse::{Formats, Precedents};
use crate::report::formats::LogDescription;
use crate::scan::LeadingLogs;

/// Describes each log by its first lines. The flag says whether the user named it.
pub(crate) fn describe_logs(
    logs: &[PathBuf],
    options: &Options,
) -> Result<Vec<(LogDescription, bool)>> {
    let (formats, mut found) = (Formats::new(&options.format), Vec::new());
    let inputs = Inputs::discover(logs)?.files;
    let leading = LeadingLogs::among(&inputs, &formats);
    for input in &inputs {
        let mut precedents = Precedents::sharing(&leading);
        let read = input.unpack(None, &mut |stream| {
            let log = formats.describe(stream.name.clone(), stream.text, &mut precedents);
            found.push((
                log.map_err(|cause| Error::read(stream.name, cause))?,
                stream.named,
            ));
            Ok(())
        });
        // One bad file in a folder must not cost the others.
        match read.as_ref().err().and_then(Error::failed_read) {
            Some((name, cause)) if !input.named => {
                let (name, problem) = (name.into(), Some(cause.to_string()));
                found.push((
                    LogDescription {
                        name,
                        problem,
                        ..Default::default()
                    },
                    false,
                ));
            }
            _ => read?,
        }
    }
    Ok(found)
}
