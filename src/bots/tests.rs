//! Which bot a user agent names.

use std::time::{Duration, Instant};

use super::*;

const CHROME: &str = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) \
    Chrome/140.0.0.0 Safari/537.36";

fn phone(model: &str) -> String {
    format!("Mozilla/5.0 (Linux; Android 13; {model}) Chrome/140.0.0.0 Mobile Safari/537.36")
}

fn identify(agent: &str) -> Option<BotIdentity> {
    BotCatalogue::builtin().identify(agent.as_bytes())
}

pub(super) fn bot(name: &str) -> &'static Bot {
    let catalogue = BotCatalogue::builtin();
    &catalogue.bots()[catalogue.find(name).expect(name)]
}

#[track_caller]
fn assert_listed(agent: &str, name: &str) {
    let Some(BotIdentity::Listed { index, .. }) = identify(agent) else {
        panic!("{agent}: {:?}", identify(agent));
    };
    assert_eq!(BotCatalogue::builtin().bots()[index].name, name, "{agent}");
}

#[track_caller]
fn assert_unlisted(agent: &str, name: &str, purpose: Purpose) {
    let name = name.to_owned();
    assert_eq!(
        identify(agent),
        Some(BotIdentity::Unlisted { name, purpose }),
        "{agent}"
    );
}

#[test]
fn every_sample_is_its_own_bot_in_any_case_and_as_iis_logs_it() {
    let bots = BotCatalogue::builtin().bots();
    assert!(bots.len() >= 260);
    for Bot {
        name,
        sample,
        operator,
        ..
    } in bots
    {
        assert!(!operator.is_empty(), "{name}");
        assert_listed(sample, name);
        assert_listed(&sample.to_uppercase(), name);
        assert_listed(&sample.to_lowercase(), name);
        assert_listed(&sample.replace(' ', "+"), name);
    }
}

#[test]
fn phones_and_apps_are_not_bots() {
    for model in [
        "CUBOT Z9",
        "XY-100; HMSCore 6.14",
        "M bot 60",
        "Spider 9",
        "Yeti 4G",
    ] {
        assert_eq!(identify(&phone(model)), None, "{model}");
    }
    for app in [
        "YaBrowser/25.2 YandexSearch/25.20",
        "baiduboxapp/13.1",
        "SogouMobileBrowser/5.2",
        "NAVER(inapp; search; 2000; 12.1)",
        "DuckDuckGo/5",
        "[Pinterest/Android]",
        "[FB_IAB/FB4A;FBMF/Robot;]",
        "(Ecosia android@120.0.1)",
        "WhatsApp/2.25",
    ] {
        assert_eq!(identify(&format!("{} {app}", phone("K"))), None, "{app}");
    }
    for agent in [
        CHROME,
        "",
        "-",
        " ",
        "Lynx/2.9.0 libwww-FM/2.14",
        "Acme7/1.0 Profile/MIDP-2.0",
        "Acme/3 (Macintosh)",
    ] {
        assert_eq!(identify(agent), None, "{agent}");
    }
}

#[test]
fn an_app_that_names_no_device_is_a_person() {
    for agent in [
        "[FBAN/FB4A;FBAV/440.0.0.31.105;]",
        "[FBAN/Orca-Android;FBAV/440.0;FBCR/Acme.de;FBMF/Robot;FBPN/com.facebook.orca;]",
        "[FBAN/EMA;FBAV/400.0;FBDM/{density=2.0,width=720}]",
        "[FB_IAB/FB4A;FBAV/440.0;]",
        "Line/14.9.0",
        "ddg_win",
        "Mozilla/4.0 (compatible; ms-office; MSOffice 16)",
    ] {
        assert_eq!(identify(agent), None, "{agent}");
    }
    assert_listed(
        "[FBAN/FB4A;FBAV/440.0;] facebookexternalhit/1.1",
        "facebookexternalhit",
    );
    assert_unlisted(
        "[FBAN/FB4A;FBAV/440.0;] AcmeBot/1.0",
        "AcmeBot",
        Purpose::Other,
    );
}

#[test]
fn a_webview_is_a_person_unless_it_says_that_it_is_a_bot() {
    let iphone = "Mozilla/5.0 (iPhone; CPU iPhone OS 17_5 like Mac OS X) Mobile/15E148";
    for webview in [&phone("K; wv"), iphone] {
        for app in [
            "Skyscanner/7.1",
            "CheckoutKit/3.0",
            "Google-Pay/1.0",
            "Fetch/3.2",
        ] {
            assert_eq!(identify(&format!("{webview} {app}")), None, "{app}");
        }
        for (bot, name) in [
            ("CheckoutKit/3.0 AcmeBot/1.0", "AcmeBot"),
            ("AcmeChecker/1.0 (+https://example.com)", "AcmeChecker"),
            ("(compatible; AcmeChecker/1.0)", "AcmeChecker"),
        ] {
            assert_unlisted(&format!("{webview} {bot}"), name, Purpose::Other);
        }
        assert_listed(&format!("{webview} Googlebot/2.1"), "Googlebot");
    }
}

#[test]
fn versions_do_not_matter() {
    for agent in [
        "Mozilla/5.0 (compatible; GPTBot/1.2)",
        "GPTBot/9.9",
        "GPTBot",
        "GPTBot-2",
    ] {
        assert_listed(agent, "GPTBot");
    }
}

#[test]
fn previews_are_not_the_bots_they_imitate() {
    assert_listed("TelegramBot (like TwitterBot)", "TelegramBot");
    assert_listed(
        &format!("{CHROME} facebookexternalhit/1.1 Facebot Twitterbot/1.0"),
        "iMessage",
    );
    assert_eq!(bot("iMessage").method, None);
}

#[test]
fn mentioning_is_not_claiming() {
    assert_listed(
        "FreshRSS/1.20 (Linux; https://freshrss.org) like Googlebot",
        "FreshRSS",
    );
    assert_listed("Feedly/1.0 (like FeedFetcher-Google)", "Feedly");
    for agent in [
        "Mozilla/5.0 (compatible;acmebot/0.1;treat like Googlebot)",
        "acmebot www.acme.example (compatible with Googlebot)",
        "acmebot/1.0 (compatible; Googlebot/2.1)",
        "Mozilla/5.0 (compatible; acmebot/1.0; Googlebot/2.1; bingbot/2.0)",
        "Mozilla/5.0 (like Googlebot and bingbot) acmebot/1.0",
    ] {
        assert_unlisted(agent, "acmebot", Purpose::Other);
    }
    assert_unlisted(
        "Mozilla/5.0 (like Googlebot)",
        "unnamed client",
        Purpose::Other,
    );
}

#[test]
fn a_gadget_or_library_in_front_does_not_hide_a_claim() {
    assert_listed(
        "Acme7/1.0 Profile/MIDP-2.0 (compatible; Googlebot-Mobile/2.1)",
        "Googlebot-Mobile",
    );
    assert_listed("curl/8.5.0 Googlebot/2.1", "Googlebot");
}

#[test]
fn urls_and_addresses_hold_no_claims() {
    assert_listed(
        "Mozilla/5.0 (compatible; adidxbot/2.0; +http://www.bing.com/bingbot.htm)",
        "adidxbot",
    );
    for contact in [
        "+https://example.com/Googlebot",
        "googlebot@example.com",
        "example.com/googlebot",
    ] {
        assert_unlisted(
            &format!("{CHROME} ({contact})"),
            "example.com",
            Purpose::Other,
        );
    }
}

#[test]
fn tokens_match_whole_words_and_the_longest_wins() {
    assert_listed("Googlebot-Image/1.0", "Googlebot-Image");
    assert_listed(
        &format!("{} (compatible; AdsBot-Google-Mobile)", phone("K")),
        "AdsBot-Google-Mobile",
    );
    for name in [
        "NotGooglebot",
        "Googlebots",
        "Google-Extended",
        "Applebot-Extended",
    ] {
        assert_unlisted(&format!("{CHROME} ({name}/0.1)"), name, Purpose::Other);
    }
}

#[test]
fn a_name_without_its_token_is_not_the_listed_bot() {
    assert_unlisted(
        "Mozilla/5.0 (compatible; Yeti)",
        "Yeti (look-alike)",
        Purpose::Other,
    );
}

#[test]
fn only_googlebot_and_bingbot_have_a_device() {
    let device = |browser: &str, token: &str| match identify(&format!(
        "{browser} (compatible; {token}/2)"
    )) {
        Some(BotIdentity::Listed { device, .. }) => device.map(Device::key),
        other => panic!("{other:?}"),
    };
    for token in ["Googlebot", "bingbot"] {
        assert_eq!(device(&phone("Nexus 5X"), token), Some("smartphone"));
        assert_eq!(device(CHROME, token), Some("desktop"));
    }
    assert_eq!(device(&phone("Nexus 5X"), "GoogleOther"), None);
}

#[test]
fn claude_code_may_come_from_any_address() {
    let any_address = |agent| {
        matches!(
            identify(agent),
            Some(BotIdentity::Listed {
                any_address: true,
                ..
            })
        )
    };
    assert!(any_address(
        "Claude-User (claude-code/2.1.0; +https://support.anthropic.com/)"
    ));
    assert!(!any_address(&bot("Claude-User").sample));
}

#[test]
fn a_library_gives_way_to_the_program_that_uses_it() {
    assert_listed("Python/3.12 aiohttp/3.9.1", "aiohttp");
    assert_listed(
        "Apache-HttpClient/4.5.13 (Java/11.0.25)",
        "Apache-HttpClient",
    );
    assert_listed(
        "http.rb/5.1.1 (Mastodon/4.2.0; +https://example.com/)",
        "Mastodon",
    );
    assert_unlisted(
        "AcmeLinkChecker/1.0 libwww-perl/6.03",
        "AcmeLinkChecker",
        Purpose::Seo,
    );
}

#[test]
fn unlisted_bots_get_a_steady_name_and_a_purpose() {
    for agent in [
        "Acme/1.2",
        "Acme 1.2",
        "Acme_v1.2",
        "Acme1.2",
        "Acme-5f3a9c0e",
        "Acme (run 8812)",
        "Mozilla/5.0 Acme",
    ] {
        assert_unlisted(agent, "Acme", Purpose::Other);
    }
    assert_unlisted(
        &format!("{CHROME} Acme/2 (+https://example.com)"),
        "Acme",
        Purpose::Other,
    );
    assert_unlisted(
        &format!("{CHROME} Acme Uptime/2"),
        "Acme Uptime",
        Purpose::Monitor,
    );
    assert_unlisted(
        &format!("{} AcmeScanner/2", phone("K")),
        "AcmeScanner",
        Purpose::Scanner,
    );
    assert_unlisted("Acme/1 (12 subscribers)", "Acme", Purpose::Feed);
    assert_unlisted("acme-http/0.3", "acme-http", Purpose::Tool);
    assert_unlisted(
        "${jndi:ldap://example.com/a}",
        "exploit probe",
        Purpose::Scanner,
    );
}

#[test]
fn any_bytes_give_a_printable_name_or_none() {
    let pieces: Vec<&[u8]> = b"bot|Googlebot|Yeti|like |compatible|Mozilla|android|http://|www.|\
        .com|@|/|(|)|;| |+|-|.|1|v|a|\0|\x01|\xff|\x1b[2J|\xe2\x80"
        .split(|byte| *byte == b'|')
        .collect();
    let mut state = 1_u64;
    let mut pick = |count: usize| {
        state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        (state >> 33) as usize % count
    };
    for _ in 0..50_000 {
        let agent: Vec<u8> = (0..pick(14))
            .flat_map(|_| pieces[pick(pieces.len())])
            .copied()
            .collect();
        if let Some(BotIdentity::Unlisted { name, .. }) = BotCatalogue::builtin().identify(&agent) {
            assert!((1..=40).contains(&name.len()), "{name:?}");
            assert!(
                name.bytes().all(|byte| matches!(byte, b' '..=b'~')),
                "{name:?}"
            );
            assert_eq!(BotCatalogue::builtin().find(&name), None);
        }
    }
}

#[test]
fn a_mebibyte_of_repeats_takes_linear_time() {
    for piece in [
        "bot",
        "bot/",
        "curl ",
        "like curl ",
        "compatible;",
        "a.b",
        "a.b@",
        "(",
        "1 ",
        "android (bot ",
    ] {
        let agent = format!(
            "Mozilla/5.0 {}; Googlebot/2.1",
            piece.repeat((1 << 20) / piece.len())
        );
        let start = Instant::now();
        assert!(identify(&agent).is_some(), "{piece}");
        // Quadratic work would take many minutes.
        assert!(start.elapsed() < Duration::from_secs(30), "{piece}");
    }
}
