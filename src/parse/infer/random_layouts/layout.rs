//! Writes requests in a random layout: any order, separator, quoting, extra fields and wrapper.

use fastrand::Rng;
use serde_json::{Value, json};

use super::traffic::{Visit, pick};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Time(&'static str),
    Client,
    Host,
    Request,
    Method,
    Url,
    Path,
    Query,
    Status,
    Bytes,
    Referrer,
    Agent,
    Seconds,
    // The rest have no role.
    Dash,
    Upstream,
    Server,
    Port,
    RequestLength,
    Counter,
    Cache,
    Id,
    Protocol,
    Tls,
    Country,
    Ratio,
    Type,
}

use Part::*;

const TIMES: [&str; 7] = [
    "[%d/%b/%Y:%H:%M:%S %z]",
    "%d/%b/%Y:%H:%M:%S %z",
    "%Y-%m-%dT%H:%M:%S%:z",
    "[%Y-%m-%dT%H:%M:%S%.3f%:z]",
    "%Y-%m-%d %H:%M:%S %z",
    "%s%.3f",
    "%s%3f",
];
const EXTRAS: [Part; 13] = [
    Dash,
    Upstream,
    Server,
    Port,
    RequestLength,
    Counter,
    Cache,
    Id,
    Protocol,
    Tls,
    Country,
    Ratio,
    Type,
];

#[derive(Clone, Copy, Debug)]
enum Shape {
    Fields,
    /// With this sign after each label.
    Labelled(char),
    /// Only the added fields may have labels, or other quotes.
    Combined(Option<char>),
    Json,
    Csv,
}

#[derive(Clone, Copy, Debug)]
enum Quoting {
    None,
    /// The request and the headers.
    Text,
    All,
}

#[derive(Clone, Copy, Debug)]
enum Wrapper {
    None,
    Syslog,
    Docker,
    JsonField,
    CsvColumn,
    Loki,
}

#[derive(Clone, Debug)]
pub struct Layout {
    pub parts: Vec<Part>,
    shape: Shape,
    separator: &'static str,
    quoting: Quoting,
    /// Whether the keys are words. Otherwise they say nothing.
    has_names: bool,
    wrapper: Wrapper,
    /// What stands for a value that a request does not have.
    absent: &'static str,
}

const COMBINED: [Part; 9] = [
    Client,
    Dash,
    Dash,
    Time(TIMES[0]),
    Request,
    Status,
    Bytes,
    Referrer,
    Agent,
];

/// Returns some of the parts that a log can do without.
fn added_parts(random: &mut Rng) -> Vec<Part> {
    let extras = Vec::from_iter((0..random.u8(..5)).map(|_| pick(random, &EXTRAS)));
    let optional = [Host, Seconds].into_iter().filter(|_| random.bool());
    optional.chain(extras).collect()
}

impl Layout {
    /// The combined format with added fields, half of them at its end.
    pub fn extended_combined(random: &mut Rng) -> Self {
        let mut parts = Vec::from(COMBINED);
        for part in added_parts(random) {
            let last = parts.len();
            let at = if random.bool() {
                last
            } else {
                random.usize(..=last)
            };
            if !parts.contains(&part) {
                parts.insert(at, part);
            }
        }
        // That is vhost_combined, from a server that has no name.
        if let Some(at) =
            (parts.windows(2)).position(|it| matches!(it, [Upstream, Client | Server]))
        {
            parts.remove(at);
        }
        // A first field `name:443` is a virtual host, and any other `name:` is grep's file.
        let sign = pick(random, &[None, None, Some('='), Some(':')]);
        let sign = sign.filter(|sign| *sign != ':' || parts[0] == Client);
        Self {
            parts,
            shape: Shape::Combined(sign),
            absent: "-",
            separator: " ",
            quoting: pick(random, &[Quoting::Text, Quoting::Text, Quoting::All]),
            has_names: random.bool(),
            wrapper: pick(
                random,
                &[Wrapper::None, Wrapper::None, Wrapper::Syslog, Wrapper::Loki],
            ),
        }
    }

    pub fn in_docker(self) -> Self {
        let wrapper = Wrapper::Docker;
        Self { wrapper, ..self }
    }

    /// As an application writes its own log.
    pub fn with_empty_values(random: &mut Rng) -> Self {
        Self {
            absent: "",
            ..Self::random(random)
        }
    }

    /// Returns it with a field added, dropped or moved, or else as it is.
    pub fn changed(&self, random: &mut Rng) -> Self {
        let mut parts = self.parts.clone();
        let [from, to] = [(); 2].map(|()| random.usize(..parts.len()));
        match random.u8(..4) {
            0 => parts.insert(to, pick(random, &EXTRAS)),
            1 => drop(parts.remove(from)),
            2 => parts.swap(from, to),
            _ => {}
        }
        Self { parts, ..*self }
    }

    pub fn random(random: &mut Rng) -> Self {
        let mut parts = vec![Client, Time(pick(random, &TIMES))];
        parts.extend(pick::<&[Part]>(
            random,
            &[
                &[Request],
                &[Request],
                &[Method, Url],
                &[Method, Path, Query],
            ],
        ));
        parts.extend([Status, Bytes, Referrer, Agent]);
        for part in added_parts(random) {
            if !parts.contains(&part) {
                parts.insert(random.usize(..=parts.len()), part);
            }
        }
        if random.u8(..3) > 0 {
            random.shuffle(&mut parts);
        }
        let shape = pick(
            random,
            &[
                Shape::Fields,
                Shape::Fields,
                Shape::Fields,
                Shape::Fields,
                Shape::Fields,
                Shape::Labelled('='),
                Shape::Labelled(':'),
                Shape::Json,
                Shape::Csv,
            ],
        );
        let separator = match shape {
            Shape::Fields => pick(
                random,
                &[" ", " ", " ", "|", " | ", "\t", ";", ",", "||", " - "],
            ),
            Shape::Labelled('=') => pick(random, &[" ", " ", "|", "\t"]),
            Shape::Labelled(_) => "\t",
            _ => pick(random, &[",", ";", "\t"]),
        };
        let wrappers = [
            Wrapper::Syslog,
            Wrapper::Docker,
            Wrapper::JsonField,
            Wrapper::CsvColumn,
            Wrapper::Loki,
        ];
        Self {
            parts,
            shape,
            separator,
            absent: "-",
            quoting: match shape {
                Shape::Csv => pick(random, &[Quoting::Text, Quoting::All]),
                Shape::Labelled(':') => Quoting::None,
                _ => pick(
                    random,
                    &[Quoting::None, Quoting::Text, Quoting::Text, Quoting::All],
                ),
            },
            has_names: random.bool(),
            wrapper: match (shape, random.u8(..3)) {
                (Shape::Csv, _) | (_, 1..) => Wrapper::None,
                _ => pick(random, &wrappers),
            },
        }
    }

    pub fn write(&self, visits: &[Visit], random: &mut Rng) -> String {
        let names = Vec::from_iter((0..self.parts.len()).map(|at| self.name(at)));
        let mut lines = match (self.shape, self.wrapper) {
            (Shape::Csv, _) => vec![names.join(self.separator)],
            (_, Wrapper::CsvColumn) => vec!["timestamp,source,message".into()],
            _ => Vec::new(),
        };
        for (index, visit) in visits.iter().enumerate() {
            let values = self
                .parts
                .iter()
                .map(|part| value(*part, visit, index, random));
            let fields = self.parts.iter().zip(values).zip(&names);
            let line = match self.shape {
                Shape::Json => {
                    Value::from_iter(fields.map(|((_, value), name)| (name.clone(), value)))
                        .to_string()
                }
                _ => Vec::from_iter(
                    fields.map(|((part, value), name)| self.field(*part, name, &value)),
                )
                .join(self.separator),
            };
            lines.push(self.wrap(&line, visit));
        }
        lines.join("\n") + "\n"
    }

    fn name(&self, at: usize) -> String {
        match self.parts[at] {
            _ if !self.has_names => format!("k{}", char::from(b'a' + at as u8)),
            Time(_) => "logged".into(),
            Client => "visitor_addr".into(),
            Bytes => "sent_size".into(),
            Seconds => "req_time".into(),
            part => format!("the_{part:?}")
                .replace("Length", "_length")
                .to_lowercase(),
        }
    }

    fn field(&self, part: Part, name: &str, value: &str) -> String {
        let value = if value.is_empty() { self.absent } else { value };
        let is_standard = matches!(self.shape, Shape::Combined(_)) && COMBINED.contains(&part);
        let is_quoted = match self.quoting {
            Quoting::None => false,
            Quoting::All if !is_standard => true,
            _ => matches!(part, Request | Referrer | Agent),
        };
        let value = if is_quoted {
            format!("\"{value}\"")
        } else {
            value.into()
        };
        match self.shape {
            Shape::Labelled(sign) | Shape::Combined(Some(sign)) if !is_standard => {
                format!("{name}{sign}{value}")
            }
            _ => value,
        }
    }

    /// The collector's time is an hour later.
    fn wrap(&self, line: &str, visit: &Visit) -> String {
        let shipped = visit.time.to_utc() + chrono::TimeDelta::hours(1);
        let time = shipped.format("%FT%T%.3fZ").to_string();
        match self.wrapper {
            Wrapper::None => line.into(),
            Wrapper::Syslog => format!("{} web1 nginx[7]: {line}", shipped.format("%b %e %T")),
            Wrapper::Docker => format!(
                r#"{{"log":{},"stream":"stdout","time":"{time}"}}"#,
                json!(format!("{line}\n"))
            ),
            Wrapper::JsonField => {
                json!({"@timestamp": time, "host": "web1.example.net", "event": {"text": line}})
                    .to_string()
            }
            Wrapper::CsvColumn => {
                format!("{time},web1.example.net,\"{}\"", line.replace('"', "\"\""))
            }
            Wrapper::Loki => format!(
                "{time} {{job=\"web\"{}}} {line}",
                if visit.status == 200 {
                    ""
                } else {
                    ", level=\"warn\""
                }
            ),
        }
    }
}

fn value(part: Part, visit: &Visit, index: usize, random: &mut Rng) -> String {
    let (path, query) = visit.url.split_once('?').unwrap_or((&visit.url, ""));
    match part {
        Time(spelling) => visit.time.format(spelling).to_string(),
        Client => visit.client.clone(),
        Host => visit.host.into(),
        Request => format!("{} {} HTTP/1.1", visit.method, visit.url),
        Method => visit.method.into(),
        Url => visit.url.clone(),
        Path => path.into(),
        Query => query.into(),
        Status => visit.status.to_string(),
        Bytes => visit.bytes.to_string(),
        Referrer => visit.referrer.into(),
        Agent => visit.agent.into(),
        Seconds => format!("{:.3}", f64::from(visit.millis) / 1000.0),
        Dash => String::new(),
        Upstream => pick(random, &["10.0.0.8:8080", "10.0.0.9:8080", ""]).into(),
        Server => "203.0.113.5".into(),
        Port => "443".into(),
        RequestLength => {
            (200 + visit.url.len() + visit.agent.len() + visit.referrer.len()).to_string()
        }
        Counter => (70_000 + 3 * index).to_string(),
        Cache => pick(random, &["HIT", "MISS", ""]).into(),
        Id => format!("{:032x}", random.u128(..)),
        Protocol => "HTTP/2.0".into(),
        Tls => "TLSv1.3".into(),
        Country => pick(random, &["DE", "US", "JP"]).into(),
        Ratio => pick(random, &["3.52", "4.10", ""]).into(),
        Type => pick(random, &["text/html", "image/png"]).into(),
    }
}
