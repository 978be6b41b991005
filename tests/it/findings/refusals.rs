//! `errors.blocked`: refusals that are right.

use super::*;

fn refused(line: Line, n: i64) -> Line {
    line.later(600 * n).status(403)
}

#[test]
fn refusing_what_is_no_page_is_no_refusal_of_googlebot() {
    let kinds_with = |target: fn(i64) -> String| {
        kinds(crawl(2).chain((0..40).map(|n| refused(Line::googlebot(target(n)), n))))
    };
    let rightly: [fn(i64) -> String; 9] = [
        |n| {
            format!(
                "/{}.php",
                ["wxyzq", "seokq", "radio", "about"][n as usize % 4]
            )
        },
        |n| format!("/old/item.php?k={n}"),
        |n| format!("/k{n}x.php"),
        |n| format!("/administrator/{n}"),
        |n| format!("/wp-content/x{n}.php"),
        |n| format!("/api/orders/{n}"),
        |n| format!("/uploads/{n}/"),
        |n| format!("/media/?k=cheap+things+{n}"),
        |n| format!("/?file=../../../etc/{n}"),
    ];
    for target in rightly {
        assert_eq!(kinds_with(target), json!([]), "{}", target(0));
    }
    assert_eq!(
        kinds_with(|n| format!("/news/{n}")),
        json!(["errors.blocked"])
    );
    assert_eq!(
        kinds_with(|n| format!("/index.php?id={n}")),
        json!(["errors.blocked"])
    );
}

#[test]
fn behind_a_proxy_a_name_that_also_probes_is_not_said_to_be_refused() {
    let hidden = |target: String, n| refused(Line::bingbot(target).address("127.0.0.1"), n);
    let guesses = || (0..30).map(|n| hidden(format!("/console{n}"), n));
    let probes = (0..5).map(|n| hidden(format!("/app{n}/.env"), n));
    assert_eq!(
        kinds(guesses()),
        json!(["errors.blocked", "log.hidden-client"])
    );
    assert_eq!(kinds(guesses().chain(probes)), json!(["log.hidden-client"]));
}

#[test]
fn a_refused_script_counts_if_it_is_served_to_others_or_the_home_page_is_refused_too() {
    let kinds_with = |other: Line| {
        let scripts = (0..40).map(|n| refused(Line::googlebot(format!("/view.php?t={n}")), n));
        kinds(crawl(2).chain(scripts).chain([other]))
    };
    assert_eq!(kinds_with(Line::gptbot("/other.php")), json!([]));
    for other in [
        Line::gptbot("/view.php?t=99"),
        refused(Line::googlebot("/"), 1),
    ] {
        assert_eq!(kinds_with(other), json!(["errors.blocked"]));
    }
}
