//! What the words in a key or label say about its field.

use heck::ToSnakeCase;

use crate::parse::role::FieldRole;
use crate::parse::values::DurationUnit;

/// For each role, the words that point to it and those that rule it out. A word with `*` may go on.
const WORDS: [(FieldRole, &str, &str); 10] = [
    (
        FieldRole::Time,
        "time* ts date* start* when",
        "ingest* receiv* index* collect* creat* updat* expir* modif* observ* realtime monotonic \
         shipp* end header* cookie* id",
    ),
    (
        FieldRole::Client,
        "client* remote* peer source src visitor user cip",
        "upstream* server* backend* local lan dest* dst target origin edge sip node pod container \
         header* version",
    ),
    (
        FieldRole::Forwarded,
        "forward* xff fwd xforward* connecting true real* cf cfip",
        "upstream* server* backend* local lan dest* dst host proto* port",
    ),
    (
        FieldRole::Url,
        "url uri path request req page",
        "ref refer* file* script upstream* source log location redirect* route header* cookie* \
         root cwd exe cmdline",
    ),
    (
        FieldRole::Query,
        "query* qs qstr args search",
        "cookie* header* trace*",
    ),
    (
        FieldRole::Status,
        "status* code response result",
        "upstream* ups origin backend* target cache* sub* header* length bytes size",
    ),
    (
        FieldRole::Bytes,
        "byte* size* len* sent* out",
        "upstream* ups origin header file* object offset id pid port* time* ms level asn count \
         connection* ratio",
    ),
    (
        FieldRole::Duration,
        "duration* dur latenc* elapsed taken took time rt reqtime service ms msecs usecs millis* micros*",
        "upstream* ups urt uct uht ut connect* header* first ttfb queue* ssl tls dns origin backend* rtt stamp \
         timestamp port timeout* limit* zone lat latitude lon lng longitude version ratio id",
    ),
    (
        FieldRole::Host,
        "host* vhost domain authority site server sni",
        "upstream* backend* beat agent kubernetes node pod observer machine computer container \
         remote* client* ref refer* source sender logger instance user* file* tag* label*",
    ),
    (
        FieldRole::Referrer,
        "ref refer*",
        "location redirect* upstream* origin",
    ),
];

/// The words that say whether a size is the request's or the response's. The last one counts.
const INCOMING: &str = "request req receiv* recv* rcvd in cs rx input read";
const OUTGOING: &str = "resp* res sent* send out* sc tx written";

/// Under these, a client chooses the keys.
const CLIENTS_OWN: &str = "querystring params cookies";

const UNITS: [(&str, DurationUnit); 4] = [
    ("ms msec* milli*", DurationUnit::Milliseconds),
    ("us usec* micro* µs", DurationUnit::Microseconds),
    ("ns nsec* nano*", DurationUnit::Nanoseconds),
    ("s sec secs second*", DurationUnit::Seconds),
];

/// What a name says about a role. The order is that of preference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Hint {
    Against,
    Nothing,
    For,
}

/// The words of a name, in lower case: `responseTime.ms` has three.
#[derive(Clone, Debug, Default)]
pub(super) struct NameWords(Vec<String>);

impl NameWords {
    pub fn of(name: &str) -> Self {
        let snake = name.to_snake_case();
        Self(
            snake
                .split('_')
                .filter(|it| !it.is_empty())
                .map(String::from)
                .collect(),
        )
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has(&self, list: &str) -> bool {
        self.0.iter().any(|word| is_in(word, list))
    }

    pub fn hint(&self, role: FieldRole) -> Hint {
        let role = if FieldRole::TARGETS.contains(&role) {
            FieldRole::Url
        } else {
            role
        };
        let Some((_, pointers, vetoes)) = WORDS.iter().find(|it| it.0 == role) else {
            return Hint::Nothing;
        };
        let direction = (self.0.iter().rev()).find(|it| is_in(it, INCOMING) || is_in(it, OUTGOING));
        let is_incoming =
            role == FieldRole::Bytes && direction.is_some_and(|it| is_in(it, INCOMING));
        let is_vetoed = |word: &String| is_in(word, vetoes) && !is_in(word, pointers);
        if self
            .0
            .iter()
            .rev()
            .skip(1)
            .any(|parent| is_in(parent, CLIENTS_OWN))
        {
            return Hint::Against;
        }
        match (
            is_incoming || self.0.iter().any(is_vetoed),
            self.has(pointers),
        ) {
            (true, _) => Hint::Against,
            (false, true) => Hint::For,
            (false, false) => Hint::Nothing,
        }
    }

    pub fn unit(&self) -> Option<DurationUnit> {
        let unit = UNITS.iter().find(|(words, _)| self.has(words));
        unit.map(|(_, unit)| *unit)
    }
}

fn is_in(word: &str, list: &str) -> bool {
    list.split(' ').any(|entry| match entry.strip_suffix('*') {
        Some(start) => word.starts_with(start),
        None => word == entry,
    })
}

/// Returns the last word of text such as ` status=`.
pub(super) fn label_at_end(text: &str) -> &str {
    let is_gap = |letter: char| !(letter.is_ascii_alphanumeric() || "_-.".contains(letter));
    text.rsplit(is_gap)
        .find(|word| !word.is_empty())
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_belongs_to_the_side_that_its_name_gives_last() {
        for (name, hint) in [
            ("http.request.bytes", Hint::Against),
            ("request.bytesSent", Hint::For),
            ("upstream_response_length", Hint::Against),
            ("res.headers.content-length", Hint::For),
            ("groesse", Hint::Nothing),
        ] {
            assert_eq!(NameWords::of(name).hint(FieldRole::Bytes), hint, "{name}");
        }
    }
}
