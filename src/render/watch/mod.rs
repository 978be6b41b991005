//! What `botlog watch` shows: a screen, plain lines, or metrics.

pub(crate) mod screen;
mod tables;

use crate::report::Group;
use crate::report::live::{LiveRow, LiveView, LiveWindow};
use crate::util::words::{count, inert, number, percent};
pub(crate) use tables::LiveTable;

/// `5 min`, `1 h`.
fn window_length(seconds: u32) -> String {
    match (seconds % 3600, seconds % 60) {
        (0, _) => format!("{} h", seconds / 3600),
        (_, 0) => format!("{} min", seconds / 60),
        _ => format!("{seconds} s"),
    }
}

/// `0.4/s`, `1,200/s`.
fn rate(per_second: f64) -> String {
    match per_second {
        ..10.0 => format!("{per_second:.1}/s"),
        _ => format!("{}/s", number(per_second.round() as u64)),
    }
}

/// A line for each new alert, and one for the traffic.
pub(crate) fn lines(view: &LiveView) -> String {
    let (time, window) = (view.time.format("%F %T"), &view.window);
    let all = window.usage.requests;
    let mut parts = vec![
        rate(view.rate),
        format!("{} in all", count(view.totals.requests, "request")),
    ];
    if all > 0 {
        parts.push(format!(
            "last {}: {}, {} declared bots, {} automated, {} server errors",
            window_length(window.length),
            number(all),
            percent(window.classes.declared, all),
            percent(window.classes.automated, all),
            percent(window.server_errors, all),
        ));
    }
    let share = |row: &LiveRow| {
        percent(
            row.usage.figure(window.sort),
            window.usage.figure(window.sort),
        )
    };
    let address = window.addresses.first();
    parts.extend(address.map(|it| format!("top {} {} ({})", it.key, share(it), tables::who(it))));
    parts.extend((window.urls.first()).map(|it| format!("{} {}", it.key, share(it))));
    let alerts = view.alerts.iter().filter(|alert| alert.new);
    let alerts = alerts.map(|it| format!("ALERT {}: {}", it.kind.key(), it.message));
    let lines = alerts.chain([parts.join(" · ")]);
    lines
        .map(|line| format!("{time}  {}\n", inert(&line)))
        .collect()
}

/// A group's profile.
pub(crate) fn group(group: &Group) -> String {
    let (id, requests) = (&group.id, count(group.requests, "request"));
    let mut text = format!(
        "{id} · {requests}\n\n{}\n\nIt asked most for:\n",
        group.evidence
    );
    text.extend(group.fetched.iter().map(|it| {
        let (requests, host) = (number(it.requests), it.host.as_deref().unwrap_or_default());
        format!("{requests:>11}  {}  {host}{}\n", it.status, it.pattern)
    }));
    text
}

/// Who asks for a URL. `window` has only its requests.
pub(crate) fn askers(url: &str, window: &LiveWindow) -> String {
    let all = window.usage.requests;
    let mut text = format!(
        "{url} · {} in the recent lines: {} declared bots, {} automated\n\n",
        count(all, "request"),
        percent(window.classes.declared, all),
        percent(window.classes.automated, all)
    );
    text.extend(window.addresses.iter().map(|row| {
        let (requests, share) = (number(row.usage.requests), percent(row.usage.requests, all));
        format!(
            "{requests:>11} {share:>4}  {:<15}  {}\n",
            row.key,
            row.sender()
        )
    }));
    text
}
