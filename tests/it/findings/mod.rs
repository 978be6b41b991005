//! The findings about errors and spam, each beside what looks like it, and their order.

mod breakage;
mod downloads;
mod flapping;
mod missing;
mod order;
mod outage;
mod refusals;
mod soft_404;
mod spam;

use serde_json::{Value, json};

use crate::support::{Line, Report, Sandbox, assert_has, assert_says, log};

const HOUR: i64 = 3_600;
const DAY: i64 = 86_400;
const GOOGLE: &str = "https://www.google.com/";

/// A log, and botlog's commands on it.
struct Site(Sandbox);

impl Site {
    fn of(lines: impl IntoIterator<Item = Line>) -> Self {
        let sandbox = Sandbox::with_ranges();
        sandbox.write("access.log", log(lines));
        Self(sandbox)
    }

    /// Also checks that each finding's count, days and listed requests agree.
    #[track_caller]
    fn report(&self) -> Value {
        let report = self
            .0
            .botlog(&["access.log", "--ranges", "ranges"])
            .report();
        for finding in report
            .findings("")
            .into_iter()
            .filter(|it| it["command"].is_string())
        {
            let days = finding["days"].as_object().unwrap().values();
            let by_day: u64 = days.map(|it| it.as_u64().unwrap()).sum();
            let listed = self.listed(finding["id"].as_str().unwrap());
            assert_eq!(
                json!([by_day, listed]),
                json!([finding["hits"], finding["hits"]]),
                "{finding:#}"
            );
        }
        report
    }

    fn listed(&self, id: &str) -> usize {
        let args = [
            "hits",
            "access.log",
            "--ranges",
            "ranges",
            "--format",
            "jsonl",
            "--finding",
            id,
        ];
        self.0.botlog(&args).text().lines().count()
    }
}

/// The kinds of a log's findings, in order.
#[track_caller]
fn kinds(lines: impl IntoIterator<Item = Line>) -> Value {
    Site::of(lines).report()["findings"].column("kind")
}

/// Googlebot fetches one of 40 ordinary pages every hour.
fn crawl(days: i64) -> impl Iterator<Item = Line> {
    (0..24 * days).map(|n| {
        let page = Line::googlebot(format!("/guides/{}", n % 40));
        page.bytes(30_000 + 731 * (n % 40) as u64).later(n * HOUR)
    })
}

fn person(number: i64, target: impl Into<String>) -> Line {
    Line::browser(target).address(format!("198.18.{}.{}", number % 250, 1 + number / 250))
}

fn text(finding: &Value) -> String {
    ["title", "evidence", "fix"]
        .map(|key| finding[key].as_str().unwrap())
        .join(" ")
}
