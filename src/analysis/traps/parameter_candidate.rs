//! Candidates for the traps that one parameter or one path segment causes.

use super::disallow::{self, MAX_PATTERNS};
use super::hints::{self, is_page};
use super::{HostSample, ProtectedUrls, TrapCandidate, TrapDescription, UrlParameter, list_names};
use crate::model::url::{Pattern, Url};
use crate::util::counting::by_frequency;

/// A parameter that causes a trap.
pub(in crate::analysis) struct TrapParameter<'a> {
    pub key: &'a UrlParameter<'a>,
    /// The values that cause it. Empty if every value does.
    pub values: Vec<&'a str>,
}

impl<'a> From<&'a UrlParameter<'a>> for TrapParameter<'a> {
    fn from(key: &'a UrlParameter<'a>) -> Self {
        Self {
            key,
            values: Vec::new(),
        }
    }
}

impl TrapParameter<'_> {
    /// Returns the `Disallow` patterns for it on the paths that begin with `prefix`.
    fn disallow_patterns(&self, prefix: &str) -> Vec<String> {
        let starts = disallow::for_key(prefix, self.key.name);
        if self.values.is_empty() {
            return starts;
        }
        let values = self
            .values
            .iter()
            .filter(|value| disallow::is_literal(value));
        values
            .flat_map(|value| starts.iter().map(move |start| format!("{start}{value}")))
            .collect()
    }
}

/// The paths on which a parameter counts as a trap.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::analysis) enum ParameterScope {
    AnyPath,
    /// Only the paths on which the sample has it, since the name may mean something else on others.
    SampledPaths,
}

/// Returns a candidate for the pages that have one of `parameters` with a value that `fits`, or
/// `None` if there are no parameters. `evidence` is given a list of their names.
pub(in crate::analysis) fn parameter_candidate<'a>(
    sample: &HostSample<'_>,
    parameters: impl IntoIterator<Item = impl Into<TrapParameter<'a>>>,
    scope: ParameterScope,
    fits: fn(&str) -> bool,
    evidence: impl Fn(&str) -> String,
) -> Option<TrapCandidate> {
    let mut parameters: Vec<TrapParameter<'a>> = parameters.into_iter().map(Into::into).collect();
    parameters.sort_by_key(|parameter| std::cmp::Reverse(parameter.key.uses.len()));
    let parameters = sample.first_places(parameters.into_iter());
    let first = parameters.first()?;
    let paths = parameters.iter().flat_map(|parameter| {
        let is_trapped = |value| parameter.values.is_empty() || parameter.values.contains(value);
        parameter
            .key
            .uses
            .iter()
            .filter(move |(value, _)| is_trapped(value))
            .map(|(_, entry)| entry.url().path)
    });
    let paths: Vec<&str> = paths.collect();
    let rule = parameter_rule(&parameters, &paths, scope, fits);
    let protected = ProtectedUrls::of(sample, &rule);
    let path_pattern = disallow::covering_pattern(paths.iter().copied());
    let prefixes = ["/", path_pattern.trim_end_matches('*')];
    let prefixes = &prefixes[usize::from(scope == ParameterScope::SampledPaths)..];
    let patterns = |parameter: &TrapParameter<'_>| {
        protected.first_safe(
            prefixes
                .iter()
                .map(|prefix| parameter.disallow_patterns(prefix)),
        )
    };
    let description = TrapDescription {
        pattern: format!(
            "{path_pattern}?{}={}",
            first.key.name,
            first.values.first().unwrap_or(&"*")
        ),
        evidence: evidence(&list_names(&Vec::from_iter(
            parameters.iter().map(|parameter| parameter.key.name),
        ))),
        disallow: parameters
            .iter()
            // Other sites link to campaign URLs, and blocking those would throw the links away.
            .filter(|parameter| !hints::is_campaign(parameter.key.name))
            .take(MAX_PATTERNS / 2)
            .flat_map(patterns)
            .collect(),
        parameters: parameters
            .iter()
            .map(|parameter| match parameter.values.first() {
                Some(value) => format!("{}={value}", parameter.key.name),
                None => parameter.key.name.into(),
            })
            .collect(),
    };
    Some(TrapCandidate::new(description, rule))
}

/// Returns the test for a trapped URL. It owns its texts, since it outlives the sample.
fn parameter_rule(
    parameters: &[TrapParameter<'_>],
    paths: &[&str],
    scope: ParameterScope,
    fits: fn(&str) -> bool,
) -> impl Fn(Url<'_>) -> bool + use<> {
    let only: Option<foldhash::HashSet<String>> = (scope == ParameterScope::SampledPaths)
        .then(|| paths.iter().map(|&path| path.into()).collect());
    let own = |parameter: &TrapParameter<'_>| -> (String, Vec<String>) {
        (
            parameter.key.name.into(),
            parameter.values.iter().map(|&value| value.into()).collect(),
        )
    };
    let known: Vec<_> = parameters.iter().map(own).collect();
    move |url: Url<'_>| {
        let is_trapped = |(key, value): (&str, &str)| {
            let has =
                |values: &[String]| values.is_empty() || values.iter().any(|known| known == value);
            known
                .iter()
                .any(|(name, values)| name == key && has(values))
                && fits(value)
        };
        !url.query.is_empty()
            && only.as_ref().is_none_or(|only| only.contains(url.path))
            && url.parameters().any(is_trapped)
            && is_page(url)
    }
}

/// Returns a candidate for the pages that `rule` matches because their paths contain `segment`.
/// `paths` are the sampled ones.
pub(in crate::analysis) fn segment_candidate(
    sample: &HostSample<'_>,
    segment: &str,
    paths: &[&str],
    evidence: String,
    rule: impl Fn(Url<'_>) -> bool + Send + Sync + 'static,
) -> TrapCandidate {
    let folder = disallow::common_folder(paths.iter().copied());
    let inner = format!("/{segment}/");
    let patterns = if folder.contains(&inner) {
        vec![format!("{folder}*")]
    } else {
        let forms = ["/", "$"]
            .into_iter()
            .flat_map(|end| ["", "*/"].map(|between| format!("{folder}{between}{segment}{end}")));
        let is_used = |form: &String| {
            let form = Pattern::new(form);
            paths.iter().any(|path| form.matches(path))
        };
        forms.filter(is_used).collect()
    };
    // The segment's own page, such as an empty search, goes with it.
    let is_trapped = |url: Url<'_>| url.path == folder || url.path.ends_with(&inner) || rule(url);
    let pattern = patterns.first().map_or(folder, String::as_str);
    let pattern = pattern.trim_end_matches('$').into();
    let protected = ProtectedUrls::of(sample, is_trapped);
    let mut listed = each_folder(paths, &inner);
    listed.retain(|start| protected.are_allowed_by(start));
    let description = TrapDescription {
        pattern,
        evidence,
        disallow: if disallow::is_literal(folder) && disallow::is_literal(segment) {
            protected.first_safe([patterns, listed])
        } else {
            Vec::new()
        },
        parameters: Vec::new(),
    };
    TrapCandidate::new(description, move |url| rule(url) && is_page(url))
}

/// The starts of `paths` up to the folder `inner`, if they are few enough to list.
fn each_folder(paths: &[&str], inner: &str) -> Vec<String> {
    let starts = paths
        .iter()
        .filter_map(|path| path.get(..path.find(inner)? + inner.len()));
    let starts = by_frequency(starts.filter(|start| disallow::is_literal(start)));
    let are_few = starts.len() <= MAX_PATTERNS / 2;
    starts
        .into_iter()
        .filter(|_| are_few)
        .map(String::from)
        .collect()
}
