//! A sustained attack on a login, or on another form, that the site does not turn away.

use super::by_group::{GroupCase, join, raise_for, rules_advice};
use super::{Check, Detector, busiest};
use crate::analysis::sections::group_evidence::senders;
use crate::model::url::Url;
use crate::model::{GroupKind, Status};
use crate::report::{Finding, FindingCase, FindingKind, Group, Section, Severity};
use crate::util::words::{count, list};

pub(super) static CHECK: Check = Check {
    kind: FindingKind {
        name: "automated.login",
        summary: "Robots post to a login or a form",
        when: "500 automated POSTs reach one form: they are not refused, limited, moved for good or answered 404. Or they are a burden, from 5,000 requests. WordPress's login page and XML-RPC are one finding.",
        severity: "Medium, or that of its burden.",
        why: "They guess passwords or send spam, and each one runs the site's code.",
        fix: "Limit attempts per account as well as per address, and ask for a second factor or a challenge. The log cannot show whether a guess was right, so check the accounts.",
        misses: None,
    },
    detector: Detector::Section {
        section: Section::Traffic,
        queries: &[],
        raise: |context| {
            let findings = raise_for(context, &[GroupKind::Login], finding);
            let is_on_wordpress = |it: &Finding| it.case == Some(FindingCase::WordPressLogin);
            Ok(join(findings, context, is_on_wordpress, wordpress_logins))
        },
    },
    #[cfg(test)]
    example,
};

const MIN_POSTS: u64 = 500;
const MIN_REQUESTS: u64 = 5_000;
const WORDPRESS_FIX: &str = "Switch XML-RPC off, unless Jetpack or WordPress's app needs it.";
const FORM_FIX: &str = "Check that these are not your own app's. Then put a rate limit or a challenge on the form, or switch it off if nobody uses it.";

/// Whether the site's code dealt with a POST. A wrong password may get 400, 401 or 422.
fn reaches_form(status: Status) -> bool {
    matches!(status.0, 200..=299 | 302 | 303 | 400 | 401 | 422 | 500)
}

fn finding(case: GroupCase<'_>) -> Option<Finding> {
    let posts = || case.clients.tallies.iter().filter(|it| it.is_post);
    let reached = posts().filter(|it| reaches_form(it.status));
    let burden = case.burden(MIN_REQUESTS);
    if reached.map(|it| it.load.requests).sum::<u64>() < MIN_POSTS && burden.is_none() {
        return None;
    }
    // A pattern has `*` in place of anything like an address.
    let forms = posts().filter_map(|it| Some((it.pattern.as_deref()?, it.load.requests)));
    let (form, _) = busiest(forms);
    let is_wordpress = form.ends_with("/wp-login.php") || form.ends_with("/xmlrpc.php");
    let (what, fix) = match Url::new(form).is_login() {
        _ if is_wordpress => ("login", format!("{} {WORDPRESS_FIX}", CHECK.kind.fix)),
        true => ("login", CHECK.kind.fix.into()),
        false => ("form", FORM_FIX.into()),
    };
    let severity = burden.as_ref().map_or(Severity::Medium, |it| it.severity);
    Some(Finding {
        title: format!(
            "Robots sent {} from {}, most to the {what} {form}{}",
            count(case.group.posts, "POST"),
            senders(case.group),
            burden.map_or_else(String::new, |it| format!(": {}", it.words))
        ),
        fix: case.with_rule(&fix, "--block-group"),
        case: is_wordpress.then_some(FindingCase::WordPressLogin),
        ..case.finding(&CHECK, severity)
    })
}

/// Both ways into WordPress take the same passwords. `worst` is the most severe of their findings.
fn wordpress_logins(groups: &[&Group], worst: &Finding) -> Finding {
    let forms = groups
        .iter()
        .filter_map(|it| Some((it, &it.fetched.first()?.pattern)));
    let parts = forms
        .clone()
        .map(|(it, form)| format!("{} to {form} from {}", count(it.posts, "POST"), senders(it)));
    let posts = count(groups.iter().map(|it| it.posts).sum(), "POST");
    Finding {
        title: format!("Robots sent {posts} to WordPress's logins"),
        evidence: format!("They sent {}.", list(&Vec::from_iter(parts), 3)),
        examples: forms.map(|(_, form)| form.clone()).collect(),
        fix: format!(
            "{} {WORDPRESS_FIX} {}",
            CHECK.kind.fix,
            rules_advice("--block-group", groups.iter().map(|it| &it.id))
        ),
        ..CHECK.finding(None, None, worst.severity)
    }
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
