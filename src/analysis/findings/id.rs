//! A finding's id, `kind[@host][:detail]`, which stays the same from run to run.

use crate::report::{Finding, Severity};

impl Finding {
    /// A finding with its id and severity. The caller fills in its texts.
    pub(in crate::analysis) fn new(
        kind: &str,
        host: Option<&str>,
        detail: Option<&str>,
        severity: Severity,
    ) -> Self {
        let mut id = kind.to_owned();
        for (mark, part) in [('@', host), (':', detail)] {
            if let Some(part) = part {
                id.push(mark);
                id.push_str(&shell_safe(part));
            }
        }
        Self {
            id,
            kind: kind.into(),
            severity,
            title: String::new(),
            evidence: String::new(),
            hits: 0,
            bots: Vec::new(),
            examples: Vec::new(),
            fix: String::new(),
            command: None,
            first: None,
            last: None,
            ongoing: true,
            days: Default::default(),
            includes: Vec::new(),
            case: None,
            state: None,
        }
    }
}

/// Replaces what a shell would need quoted. If that loses anything, a hash keeps texts distinct.
fn shell_safe(text: &str) -> String {
    let kept = |c: char| c.is_ascii_alphanumeric() || "./-".contains(c);
    let safe: String = text
        .chars()
        .take(60)
        .map(|c| if kept(c) { c } else { '_' })
        .collect();
    if safe.replace('_', "*") == text {
        return safe;
    }
    format!(
        "{safe}-{:06x}",
        xxhash_rust::xxh3::xxh3_64(text.as_bytes()) >> 40
    )
}
