//! The browser that a user agent names, in terms too coarse to identify a person.

use std::fmt;
use std::str::FromStr;

use bstr::ByteSlice;
use bytemuck::{Pod, Zeroable};
use chrono::Datelike;

use crate::model::time::Day;

/// Browsers update themselves, so few people use one that is older than this.
const OLD_MONTHS: i32 = 24;
const MAX_VERSION: u16 = 511;

/// A version with the year and month of its release. Others are interpolated, or extrapolated from
/// the last two. If releases speed up, a version seems newer than it is, which accuses no one.
type Release = (i32, i32, i32);

const CHROME: &[Release] = &[
    (1, 2008, 12),
    (10, 2011, 3),
    (50, 2016, 4),
    (80, 2020, 2),
    (94, 2021, 9),
    (120, 2023, 12),
    (143, 2025, 12),
];
const FIREFOX: &[Release] = &[
    (1, 2004, 11),
    (5, 2011, 6),
    (50, 2016, 11),
    (71, 2019, 12),
    (100, 2022, 5),
    (120, 2023, 11),
    (146, 2025, 12),
];
/// A version is dated by its successor, since it gets updates until then. 26 followed 18.
const SAFARI: &[Release] = &[
    (3, 2009, 6),
    (7, 2014, 10),
    (18, 2025, 9),
    (26, 2026, 9),
    (27, 2027, 9),
];
const EXPLORER: &[Release] = &[(6, 2006, 10), (11, 2013, 10)];

/// Versions that people keep for years: long-term releases, and the last for an old system. Chrome
/// ended at 109 on Windows 7 and 8, at 103, 116, 128 and 138 on old macOS, and at 119 and 138 on old
/// Android. Edge goes by the version of Chrome.
const LONG_LIVED: &[(&str, &[u16])] = &[
    ("Chrome", &[103, 109, 116, 119, 128, 138]),
    ("Edge", &[103, 109, 116, 119, 128, 138]),
    ("Firefox", &[115, 128, 140]),
    ("Safari", &[15, 16, 17, 18]),
];

struct Family {
    name: &'static str,
    /// Any of these marks the family. The first family that matches wins.
    marks: &'static [&'static str],
    /// The version follows the first of these that is found.
    versions: &'static [&'static str],
    releases: &'static [Release],
}

/// Browsers that are built on Chrome go by the version of Chrome.
const FAMILIES: &[Family] = &[
    Family {
        name: "Edge",
        marks: &["Edg/", "EdgA/", "EdgiOS/"],
        versions: &["Chrome/", "EdgiOS/"],
        releases: CHROME,
    },
    Family {
        name: "Chrome",
        marks: &["Chrome/", "CriOS/"],
        versions: &["Chrome/", "CriOS/"],
        releases: CHROME,
    },
    Family {
        name: "Firefox",
        marks: &["Firefox/", "FxiOS/"],
        versions: &["Firefox/", "FxiOS/"],
        releases: FIREFOX,
    },
    Family {
        name: "Internet Explorer",
        marks: &["MSIE ", "Trident/"],
        versions: &["MSIE ", "rv:"],
        releases: EXPLORER,
    },
    // Opera changed to Chrome's engine in 2013, and is as old as Internet Explorer without it.
    Family {
        name: "Opera",
        marks: &["Presto/"],
        versions: &["Version/", "Opera/"],
        releases: EXPLORER,
    },
    Family {
        name: "Safari",
        marks: &["AppleWebKit/"],
        versions: &["Version/", "iPhone OS ", "CPU OS "],
        releases: SAFARI,
    },
];
/// The name and number of the family of all other user agents that look like a browser's.
const UNNAMED: (&str, usize) = ("an unnamed browser", 14);

/// Names, each with its marks. The first that matches wins.
const PLATFORMS: &[(&str, &[&str])] = &[
    ("Android", &["Android"]),
    ("iOS", &["iPhone", "iPad", "iPod"]),
    ("Windows", &["Windows"]),
    ("macOS", &["Macintosh"]),
    ("Linux", &["Linux", "X11"]),
];

/// A family, a major version and a platform: "Chrome 148 on Windows". The default is no browser.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub(crate) struct Browser(u16);

impl Browser {
    /// The default for a user agent that poses as no browser, such as an app's.
    pub fn of(agent: &[u8]) -> Self {
        Self::find(agent).unwrap_or_default()
    }

    fn find(agent: &[u8]) -> Option<Self> {
        // IIS logs spaces as plus signs.
        let agent = agent.replace("+", " ");
        let has_any = |marks: &[&str]| marks.iter().any(|mark| agent.contains_str(mark));
        // Mail programs and desktop apps name the engine that they embed.
        if !has_any(&["Mozilla/", "Opera/"]) || has_any(&["Office", "Outlook", "Electron/"]) {
            return None;
        }
        let named = || {
            let family = FAMILIES.iter().position(|family| has_any(family.marks))?;
            let version = FAMILIES[family].versions.iter().find_map(|mark| {
                let rest = agent.split_once_str(mark)?.1;
                let digits = rest.iter().take_while(|it| it.is_ascii_digit()).count();
                rest[..digits].to_str().ok()?.parse().ok()
            })?;
            let platform = PLATFORMS.iter().position(|(_, marks)| has_any(marks));
            Some(Self::new(family, version, platform))
        };
        named().or(has_any(&["Gecko"]).then(Self::unnamed))
    }

    fn unnamed() -> Self {
        Self::new(UNNAMED.1, 0, None)
    }

    fn new(family: usize, version: u16, platform: Option<usize>) -> Self {
        let platform = platform.map_or(0, |index| index as u16 + 1);
        Self((family as u16 + 1) << 12 | version.min(MAX_VERSION) << 3 | platform)
    }

    pub fn is_known(self) -> bool {
        self.0 != 0
    }

    pub fn number(self) -> u16 {
        self.0
    }

    /// The same browser on any platform.
    pub fn without_platform(self) -> Self {
        Self(self.0 & !7)
    }

    fn family(self) -> Option<&'static Family> {
        FAMILIES.get(usize::from(self.0 >> 12).checked_sub(1)?)
    }

    fn version(self) -> u16 {
        self.0 >> 3 & MAX_VERSION
    }

    /// Whether it is old, and not a version that people keep because they cannot or need not update.
    pub fn is_abandoned_on(self, day: Day) -> bool {
        let name = self.family().map(|family| family.name);
        let is_long_lived = (LONG_LIVED.iter())
            .any(|(family, versions)| name == Some(*family) && versions.contains(&self.version()));
        self.is_old_on(day) && !is_long_lived
    }

    /// Whether its version was more than two years old on that day.
    pub fn is_old_on(self, day: Day) -> bool {
        let Some(Family { releases, .. }) = self.family() else {
            return false;
        };
        let version = i32::from(self.version());
        let next = releases.partition_point(|release| release.0 < version);
        let next = next.clamp(1, releases.len() - 1);
        let [(from, start), (to, end)] = [releases[next - 1], releases[next]]
            .map(|(version, year, month)| (version, 12 * year + month));
        let released = start + (version - from) * (end - start) / (to - from);
        let date = day.date();
        12 * date.year() + date.month() as i32 - released > OLD_MONTHS
    }
}

/// Writes nothing for no browser.
impl fmt::Display for Browser {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(family) = self.family() else {
            return f.write_str(if self.is_known() { UNNAMED.0 } else { "" });
        };
        write!(f, "{} {}", family.name, self.version())?;
        match usize::from(self.0 & 7).checked_sub(1) {
            Some(platform) => write!(f, " on {}", PLATFORMS[platform].0),
            None => Ok(()),
        }
    }
}

impl FromStr for Browser {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        if text == UNNAMED.0 {
            return Ok(Self::unnamed());
        }
        let (text, platform) = text.split_once(" on ").unwrap_or((text, ""));
        let (name, version) = text.rsplit_once(' ').ok_or(())?;
        let family = FAMILIES.iter().position(|it| it.name == name).ok_or(())?;
        let platform = PLATFORMS.iter().position(|(name, _)| *name == platform);
        Ok(Self::new(family, version.parse().map_err(drop)?, platform))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_user_agent_gives_its_family_version_and_platform() {
        let webkit = "AppleWebKit/537.36 (KHTML, like Gecko)";
        for (agent, expected) in [
            (
                format!("Mozilla/5.0 (Windows NT 10.0) {webkit} Chrome/148.0.0.0 Safari/537.36"),
                "Chrome 148 on Windows",
            ),
            (
                format!("Mozilla/5.0 (Macintosh) {webkit} Chrome/140.0 Safari/537.36 Edg/140.0"),
                "Edge 140 on macOS",
            ),
            (
                format!("Mozilla/5.0 (iPhone; CPU iPhone OS 17_5) {webkit} Mobile/15E148"),
                "Safari 17 on iOS",
            ),
            (
                "Mozilla/5.0+(X11;+rv:151.0)+Gecko/20100101+Firefox/151.0".into(),
                "Firefox 151 on Linux",
            ),
            (
                "Mozilla/4.0 (compatible; MSIE 8.0)".into(),
                "Internet Explorer 8",
            ),
            ("Mozilla/4.0 (MSIE 7.0; Microsoft Outlook 16.0)".into(), ""),
            (
                "Mozilla/5.0 (X11) WebKit/545.4 (KHTML, like Gecko)".into(),
                "an unnamed browser",
            ),
            ("Mozilla/5.0".into(), ""),
            ("ShopApp/4.2 CFNetwork/1490 Darwin/23.2.0".into(), ""),
        ] {
            let browser = Browser::of(agent.as_bytes());
            assert_eq!(browser.to_string(), expected);
            assert_eq!(expected.parse().unwrap_or(Browser::default()), browser);
        }
    }

    #[test]
    fn a_version_is_old_two_years_after_its_release() {
        for (browser, date, is_old) in [
            ("Chrome 120", "2025-11-01", false),
            ("Chrome 120", "2026-02-01", true),
            ("Chrome 65", "2019-01-01", false),
            ("Chrome 65", "2021-01-01", true),
            ("Chrome 160", "2028-12-01", false),
            ("Firefox 128", "2026-01-01", false),
            ("Firefox 115", "2026-01-01", true),
            ("Safari 17", "2026-08-01", false),
            ("Safari 15", "2026-08-01", true),
            ("Internet Explorer 11", "2020-01-01", true),
        ] {
            let day = Day::of(date.parse().unwrap());
            let found = browser.parse::<Browser>().unwrap().is_old_on(day);
            assert_eq!(found, is_old, "{browser} on {date}");
        }
    }
}
