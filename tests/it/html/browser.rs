//! The HTML report in a real browser.

use serde_json::json;

use super::driver::Browser;
use super::{HTML, MARKUP, marked_up_log, sample};
use crate::support::{Sandbox, assert_says};

/// The first table is the bots table.
const BOTS: &str = "#bots .table:first-child";

/// Opens the report on `log`, and checks afterwards that it fetched nothing and logged nothing.
fn visit(browser: &Browser, log: &str, check: impl FnOnce()) {
    let sandbox = Sandbox::new();
    let path = sandbox.write("report.html", sandbox.analyse(log, &HTML).text());
    let url = format!("file://{}", path.display());
    browser.open("about:blank");
    browser.requests();
    browser.open(&url);
    check();
    assert_eq!(browser.console(), json!([]));
    assert_eq!(browser.requests(), [url]);
}

fn column(browser: &Browser, number: usize) -> Vec<String> {
    browser.texts(&format!("{BOTS} td:nth-child({number})"))
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn tables_sort_and_filter_and_charts_show_their_values() {
    let browser = Browser::start();
    let report = Sandbox::new().report(sample(), &[]);
    let names_by = |key: &str| {
        let mut bots = report["bots"].as_array().unwrap().clone();
        bots.sort_by_key(|bot| std::cmp::Reverse(bot[key].as_u64()));
        Vec::from_iter(
            bots.iter()
                .map(|bot| bot["name"].as_str().unwrap().to_owned()),
        )
    };
    let sort = |number| browser.click(&format!("{BOTS} th:nth-child({number}) button"));
    visit(&browser, &sample(), || {
        // As text, "93 kB" would come before "46 MB", and "74" before "1,754".
        for (number, key) in [(10, "bytes"), (3, "hits")] {
            sort(number);
            assert_eq!(column(&browser, 1), names_by(key));
        }
        sort(3);
        assert_eq!(column(&browser, 1).last(), names_by("hits").first());
        sort(1);
        assert!(column(&browser, 1).is_sorted_by_key(|name| name.to_lowercase()));

        browser.type_in(&format!("{BOTS} input"), "GOOGLE search");
        assert_eq!(column(&browser, 1), ["Googlebot", "Googlebot-Image"]);
        assert_says(&browser.texts(&format!("{BOTS} output"))[0], &["2 of"]);

        browser.click(".columns .stack");
        assert_says(&browser.texts(".tip")[0], &["00:00-06:00", "Googlebot"]);
    });
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn markup_in_the_log_stays_text_and_a_phone_need_not_scroll_sideways() {
    let browser = Browser::start();
    let phone = json!({"width": 360, "height": 740, "deviceScaleFactor": 1, "mobile": false});
    browser.devtools("Emulation.setDeviceMetricsOverride", &phone);
    let overflow = "document.documentElement.scrollWidth - document.documentElement.clientWidth";
    visit(&browser, &marked_up_log(), || {
        browser.click(".bars svg");
        assert_says(&browser.texts("#errors td.url")[0], &[MARKUP]);
        let injected = "[window.ran, document.querySelector('img, b'), document.scripts.length]";
        assert_eq!(browser.eval(injected), json!([null, null, 1]));
        assert_eq!(browser.eval(overflow), 0);
    });
    visit(&browser, &sample(), || {
        assert_eq!(browser.eval(overflow), 0)
    });
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn the_page_reads_without_scripts_in_the_dark_and_in_print() {
    let browser = Browser::start();
    browser.devtools(
        "Emulation.setScriptExecutionDisabled",
        &json!({"value": true}),
    );
    let background = |media| {
        let dark = json!([{"name": "prefers-color-scheme", "value": "dark"}]);
        browser.devtools(
            "Emulation.setEmulatedMedia",
            &json!({"media": media, "features": dark}),
        );
        browser.eval("getComputedStyle(document.body).backgroundColor")
    };
    visit(&browser, &sample(), || {
        assert!(browser.texts("button, input").is_empty());
        assert_eq!(column(&browser, 1)[0], "Googlebot");
        assert!(browser.texts(".stack").len() > 50);
        assert_eq!(browser.texts(".finding .body").len(), 1);

        assert_ne!(background("screen"), "rgb(255, 255, 255)");
        assert_eq!(background("print"), "rgb(255, 255, 255)");
        assert_eq!(
            browser.texts(".finding .body").len(),
            browser.texts(".finding").len()
        );
    });
}
