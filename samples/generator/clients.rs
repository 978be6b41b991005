//! Who asks. Real crawlers use their operators' networks, and all others documentation ranges.

use std::ops::Range;

/// The start of an address, and the numbers that can end it.
type Addresses = &'static [(&'static str, Range<u32>)];

#[derive(PartialEq)]
pub struct Client {
    /// The bot that it claims to be.
    pub bot: Option<&'static str>,
    pub agent: &'static str,
    pub addresses: Addresses,
    /// Whether it sends conditional requests for static files.
    pub revalidates: bool,
}

const fn bot(name: &'static str, addresses: Addresses, agent: &'static str) -> Client {
    Client {
        bot: Some(name),
        agent,
        addresses,
        revalidates: false,
    }
}

const fn google(name: &'static str, agent: &'static str) -> Client {
    Client {
        revalidates: true,
        ..bot(name, &[("66.249.66.", 1..9), ("66.249.70.", 32..38)], agent)
    }
}

const fn browser(agent: &'static str) -> Client {
    let addresses = &[
        ("192.0.2.", 1..240),
        ("198.51.100.", 1..200),
        ("2001:db8:5::", 1..9999),
    ];
    Client {
        bot: None,
        agent,
        addresses,
        revalidates: true,
    }
}

pub const GOOGLEBOT_SMARTPHONE: Client = google(
    "Googlebot",
    "Mozilla/5.0 (Linux; Android 6.0.1; Nexus 5X Build/MMB29P) AppleWebKit/537.36 \
     (KHTML, like Gecko) Chrome/152.0.0.0 Mobile Safari/537.36 \
     (compatible; Googlebot/2.1; +http://www.google.com/bot.html)",
);
pub const GOOGLEBOT_DESKTOP: Client = google(
    "Googlebot",
    "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)",
);
pub const GOOGLEBOT_IMAGE: Client = google("Googlebot-Image", "Googlebot-Image/1.0");
pub const BINGBOT: Client = bot(
    "bingbot",
    &[("157.55.39.", 10..16), ("40.77.167.", 50..56)],
    "Mozilla/5.0 (compatible; bingbot/2.0; +http://www.bing.com/bingbot.htm)",
);
pub const APPLEBOT: Client = bot(
    "Applebot",
    &[("17.166.20.", 10..30)],
    "Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/605.1.15 (KHTML, like Gecko) \
     Version/18.0 Safari/605.1.15 (Applebot/0.1; +http://www.apple.com/go/applebot)",
);
pub const GPTBOT: Client = bot(
    "GPTBot",
    &[("20.171.207.", 1..9), ("74.7.227.", 20..24)],
    "Mozilla/5.0 (compatible; GPTBot/1.3; +https://openai.com/gptbot)",
);
pub const OAI_SEARCHBOT: Client = bot(
    "OAI-SearchBot",
    &[("51.8.102.", 10..20)],
    "Mozilla/5.0 (compatible; OAI-SearchBot/1.3; +https://openai.com/searchbot)",
);
/// Its list changes too often to be built in, so offline it stays unchecked.
pub const CHATGPT_USER: Client = bot(
    "ChatGPT-User",
    &[("23.98.142.", 177..190)],
    "Mozilla/5.0 (compatible; ChatGPT-User/1.0; +https://openai.com/bot)",
);
pub const CLAUDEBOT: Client = bot(
    "ClaudeBot",
    &[("216.73.216.", 10..20)],
    "Mozilla/5.0 (compatible; ClaudeBot/1.0; +claudebot@anthropic.com)",
);
pub const BYTESPIDER: Client = bot(
    "Bytespider",
    &[("198.51.100.", 210..250)],
    "Mozilla/5.0 (compatible; Bytespider; spider-feedback@bytedance.com)",
);
pub const SEMRUSHBOT: Client = bot(
    "SemrushBot",
    &[("85.208.98.", 193..200)],
    "Mozilla/5.0 (compatible; SemrushBot/7~bl; +http://www.semrush.com/bot.html)",
);
pub const MONITOR: Client = bot(
    "UptimeRobot",
    &[("192.0.2.", 250..252)],
    "Mozilla/5.0 (compatible; UptimeRobot/2.0)",
);
pub const SCANNER: Client = bot(
    "zgrab",
    &[("203.0.113.", 200..204)],
    "Mozilla/5.0 zgrab/0.x",
);

pub const FAKE_GOOGLEBOT: Client = bot(
    "Googlebot",
    &[("203.0.113.", 10..22)],
    GOOGLEBOT_DESKTOP.agent,
);
pub const FAKE_GPTBOT: Client = bot("GPTBot", &[("203.0.113.", 70..73)], GPTBOT.agent);

pub const BROWSERS: &[Client] = &[
    browser(
        "Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko) \
         Chrome/153.0.0.0 Mobile Safari/537.36",
    ),
    browser(
        "Mozilla/5.0 (iPhone; CPU iPhone OS 18_7 like Mac OS X) AppleWebKit/605.1.15 \
         (KHTML, like Gecko) Version/26.5 Mobile/15E148 Safari/604.1",
    ),
    browser(
        "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) \
         Chrome/153.0.0.0 Safari/537.36",
    ),
    browser("Mozilla/5.0 (X11; Linux x86_64; rv:155.0) Gecko/20100101 Firefox/155.0"),
];
