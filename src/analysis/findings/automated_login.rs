//! A sustained attack on a login, or on another form, that the site does not turn away.

use super::by_group::{GroupCase, raise_for};
use super::{Check, Detector, busiest};
use crate::analysis::sections::group_evidence::senders;
use crate::model::url::Url;
use crate::model::{GroupKind, Status};
use crate::report::{Finding, FindingKind, Section, Severity};
use crate::util::words::count;

pub(super) static CHECK: Check = Check {
    kind: FindingKind {
        name: "automated.login",
        summary: "Robots post to a login or a form",
        when: "500 automated POSTs reach one form: they are not refused, limited, moved for good or answered 404. Or they are a burden, from 5,000 requests.",
        severity: "Medium, or that of its burden.",
        why: "They guess passwords or send spam, and each one runs the site's code.",
        fix: "Limit attempts per account as well as per address, and ask for a second factor or a challenge. Switch XML-RPC off, unless Jetpack or WordPress's app needs it. The log cannot show whether a guess was right, so check the accounts.",
        misses: None,
    },
    detector: Detector::Section {
        section: Section::Traffic,
        queries: &[],
        raise: |context| Ok(raise_for(context, &[GroupKind::Login], finding)),
    },
    #[cfg(test)]
    example,
};

const MIN_POSTS: u64 = 500;
const MIN_REQUESTS: u64 = 5_000;
const FORM_FIX: &str = "Check that these are not your own app's. Then put a rate limit or a challenge on the form, or switch it off if nobody uses it.";

/// Whether the site's code dealt with a POST. A wrong password may get 400, 401 or 422.
fn reaches_form(status: Status) -> bool {
    matches!(status.0, 200..=299 | 302 | 303 | 400 | 401 | 422 | 500)
}

fn finding(case: GroupCase<'_>) -> Option<Finding> {
    let posts = || case.clients.tallies.iter().filter(|it| it.is_post);
    let reached = posts().filter(|it| reaches_form(it.status));
    let burden = case.burden(MIN_REQUESTS, 1);
    if reached.map(|it| it.load.requests).sum::<u64>() < MIN_POSTS && burden.is_none() {
        return None;
    }
    // A pattern has `*` in place of anything like an address.
    let forms = posts().filter_map(|it| Some((it.pattern.as_deref()?, it.load.requests)));
    let (form, _) = busiest(forms);
    let (what, fix) = match Url::new(form).is_login() {
        true => ("login", CHECK.kind.fix),
        false => ("form", FORM_FIX),
    };
    let severity = burden.as_ref().map_or(Severity::Medium, |it| it.severity);
    Some(Finding {
        title: format!(
            "Robots sent {} from {}, most to the {what} {form}{}",
            count(case.group.posts, "POST"),
            senders(case.group),
            burden.map_or_else(String::new, |it| format!(": {}", it.words))
        ),
        fix: fix.into(),
        ..case.finding(&CHECK, severity)
    })
}

#[cfg(test)]
fn example() -> super::example::Example {
    let post = |n: i64| {
        super::example::Line::browser("/wp-login.php")
            .post()
            .later(30 * n)
    };
    super::example::Example::of((0..500).map(post))
}
