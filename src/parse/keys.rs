//! The roles of a format's JSON keys or column names.

use hashbrown::HashMap;

use super::role::{FieldRole, RoleBinding};

/// Keys inside nested objects rank below all that are named in full.
pub(super) const NESTED: u8 = 128;

/// A hash of a key's letters and digits in lower case. A nested key is hashed as if it were
/// appended to its parents, so `{"a": {"b": …}}` and `a.b` are the same key.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct KeyHash(u64);

/// Maps each byte to the one that is hashed, or to zero if it is ignored.
const FOLDED: [u8; 256] = {
    let mut table = [0; 256];
    let mut byte = 0;
    while byte < 256 {
        if (byte as u8).is_ascii_alphanumeric() || byte > 127 {
            table[byte] = (byte as u8).to_ascii_lowercase();
        }
        byte += 1;
    }
    table
};

impl KeyHash {
    pub fn of(name: impl AsRef<[u8]>) -> Self {
        Self::default().child(name.as_ref())
    }

    #[inline]
    pub fn child(self, name: &[u8]) -> Self {
        let step = |hash: u64, &byte: &u8| match FOLDED[usize::from(byte)] {
            0 => hash,
            folded => (hash ^ u64::from(folded)).wrapping_mul(0x0000_0100_0000_01b3),
        };
        Self(name.iter().fold(self.0, step))
    }
}

/// A test on the start of a value, which a record must pass to count as a request.
#[derive(Clone, Debug)]
pub(super) struct RecordFilter {
    pub starts: Vec<String>,
    /// Whether the value must start with one of `starts`, or must not.
    pub wanted: bool,
}

impl RecordFilter {
    pub fn accepts(&self, value: &[u8]) -> bool {
        value.is_empty() || self.starts.iter().any(|start| starts_with(value, start)) == self.wanted
    }
}

fn starts_with(value: &[u8], start: &str) -> bool {
    value
        .get(..start.len())
        .is_some_and(|head| head.eq_ignore_ascii_case(start.as_bytes()))
}

/// What a format does with the value of one key.
#[derive(Clone, Debug, Default)]
pub(super) struct KeyRule {
    pub binding: Option<RoleBinding>,
    pub condition: Option<RecordFilter>,
}

/// The keys of one format.
#[derive(Clone, Debug, Default)]
pub(super) struct KeyMap {
    pub rules: HashMap<KeyHash, KeyRule>,
    /// Sets of keys, each key with the start of its value. A record that has all of one set is in
    /// this format.
    pub marks: Vec<Vec<(KeyHash, String)>>,
    /// Whether a key also counts when it is nested in objects of any name.
    pub anywhere: bool,
    /// Names that get no role, although they hash like one that does: `@timestamp` beside
    /// `timestamp`.
    pub passed_over: Vec<(KeyHash, Vec<u8>)>,
}

impl KeyMap {
    pub fn bind(&mut self, name: &str, binding: RoleBinding) {
        self.rules.entry(KeyHash::of(name)).or_default().binding = Some(binding);
    }

    #[inline]
    pub fn passes_over(&self, key: KeyHash, name: &[u8]) -> bool {
        (self.passed_over.iter()).any(|it| it.0 == key && it.1 == name)
    }

    pub fn unbind(&mut self, roles: &[FieldRole]) {
        for rule in self.rules.values_mut() {
            rule.binding
                .take_if(|binding| roles.contains(&binding.role));
        }
    }

    /// Looks up a full `key`. If that is unknown and keys count at any depth, looks up its last
    /// part, `name`.
    #[inline(always)]
    pub fn find(
        &self,
        key: KeyHash,
        name: Option<&[u8]>,
    ) -> (Option<RoleBinding>, Option<&RecordFilter>) {
        if let Some(rule) = self.rules.get(&key) {
            return (rule.binding, rule.condition.as_ref());
        }
        let name = name.filter(|_| self.anywhere);
        (name.and_then(|name| self.find_nested(name)), None)
    }

    fn find_nested(&self, name: &[u8]) -> Option<RoleBinding> {
        let binding = self.rules.get(&KeyHash::of(name))?.binding?;
        Some(binding.ranked(usize::from(NESTED) + usize::from(binding.rank)))
    }

    /// Whether a record with these keys and values is in this format.
    pub fn fit(&self, record: &[(KeyHash, &[u8])]) -> bool {
        let has = |(key, start): &(KeyHash, String)| {
            record
                .iter()
                .any(|(known, value)| known == key && starts_with(value, start))
        };
        self.marks.is_empty() || self.marks.iter().any(|mark| mark.iter().all(has))
    }
}
