//! Gives each field its role, by what its values look like across a sample and by its name.

mod addresses;
pub(super) mod extras;
mod host;
mod numbers;
mod size;
mod texts;
mod times;

use bstr::ByteSlice;

use super::Doubt;
use super::names::Hint;
use super::sample::SampleField;
use crate::parse::formats::FieldChoice;
use crate::parse::role::{FieldRole, RoleBinding};
use crate::util::words;

pub(super) use addresses::{has_visitors, is_upstream};
pub(super) use texts::is_server_file;
pub(super) use times::{are_apart, is_servers_time, is_time};

/// The rank of an inferred role: below the user's choices, and above every known key.
pub(super) const INFERRED: usize = 1;

/// Gives out the roles that no field has yet.
pub(super) fn assign(fields: &mut [SampleField], choices: &[FieldChoice]) -> Vec<Doubt> {
    let mut assigner = Assigner {
        fields,
        choices,
        doubts: Vec::new(),
    };
    assigner.target();
    assigner.agent();
    assigner.time();
    assigner.zone();
    assigner.status();
    assigner.addresses();
    assigner.method();
    assigner.query();
    assigner.referrer();
    assigner.host();
    assigner.duration();
    assigner.size();
    assigner.whole_duration();
    assigner.doubts
}

/// Whether fields with these roles make an access log. A crawler's export has a time, a URL and a
/// status too, but nothing about a client. An error log has a client and a request, but no status.
pub(super) fn are_enough(
    fields: &[SampleField],
    has_outer_time: bool,
    choices: &[FieldChoice],
) -> bool {
    use FieldRole::{Agent, Client, Date, Method, Request, Status, Time};
    let has = |roles: &[FieldRole]| {
        (fields.iter()).any(|field| field.role().is_some_and(|role| roles.contains(&role)))
    };
    // Any program's log may have an address, a path and a number such as 404.
    let is_served = |it: &SampleField| it.role() == Some(Status) && numbers::has_successes(it);
    // A crawler's own log has its methods and URLs.
    let has_protocol = |it: &SampleField| {
        it.role() == Some(Request) && it.present().any(|line| line.contains_str(" HTTP/"))
    };
    (has_outer_time || has(&[Time, Date]))
        && has(&FieldRole::TARGETS)
        && (has(&[Agent])
            || fields.iter().any(has_protocol)
            || has(&[Client]) && (has(&[Method, Request]) || fields.iter().any(is_served)))
        && (has(&[Status])
            || has(&[Client]) && has(&[Agent])
            || choices.iter().any(|it| it.binding.role == Status))
}

/// Fields are known by their index.
struct Assigner<'a> {
    fields: &'a mut [SampleField],
    choices: &'a [FieldChoice],
    doubts: Vec<Doubt>,
}

impl Assigner<'_> {
    /// Returns the field that has a role, and values.
    fn holder(&self, role: FieldRole) -> Option<&SampleField> {
        let holders =
            (self.fields.iter()).filter(|it| it.role() == Some(role) && it.presence() > 0.0);
        holders.min_by_key(|field| field.binding.map(|binding| binding.rank))
    }

    fn target_field(&self) -> Option<&SampleField> {
        FieldRole::TARGETS
            .into_iter()
            .find_map(|role| self.holder(role))
    }

    /// Whether a field has the role, or the user has decided on it.
    fn is_settled(&self, role: FieldRole) -> bool {
        self.holder(role).is_some() || self.choices.iter().any(|it| it.binding.role == role)
    }

    /// Returns the fields without a role that pass a test, unless their names rule `role` out. If
    /// some are named for it, returns only those.
    fn candidates(&self, role: FieldRole, test: impl Fn(&SampleField) -> bool) -> Vec<usize> {
        if self.is_settled(role) {
            return Vec::new();
        }
        let mut found = self.free(|field| field.hint(role) != Hint::Against && test(field));
        let best = found.iter().map(|at| self.fields[*at].hint(role)).max();
        found.retain(|at| Some(self.fields[*at].hint(role)) == best);
        found
    }

    /// Returns the fields that have values but no role, and pass a test.
    fn free(&self, test: impl Fn(&SampleField) -> bool) -> Vec<usize> {
        let is_free = |field: &SampleField| field.binding.is_none() && field.presence() > 0.0;
        let all = 0..self.fields.len();
        all.filter(|at| is_free(&self.fields[*at]) && test(&self.fields[*at]))
            .collect()
    }

    /// Returns the candidate with the greatest key, or the first of several.
    fn best<K: PartialOrd>(
        &self,
        candidates: &[usize],
        key: impl Fn(&SampleField) -> K,
    ) -> Option<usize> {
        if let [only] = candidates {
            return Some(*only);
        }
        let keyed = candidates.iter().map(|at| (key(&self.fields[*at]), *at));
        let best = keyed.reduce(|best, next| if next.0 > best.0 { next } else { best });
        best.map(|(_, at)| at)
    }

    fn give(&mut self, at: usize, role: FieldRole) {
        self.bind(at, RoleBinding::new(role));
    }

    fn bind(&mut self, at: usize, binding: RoleBinding) {
        self.fields[at].binding = Some(binding.ranked(INFERRED));
    }

    /// Notes that the role of the field `taken` could also be one of `rivals`', if there are any.
    fn doubt_between(&mut self, taken: usize, rivals: impl IntoIterator<Item = usize>) {
        let rivals = Vec::from_iter(rivals.into_iter().filter(|at| *at != taken));
        let (Some(binding), Some(first)) = (self.fields[taken].binding, rivals.first()) else {
            return;
        };
        let names = Vec::from_iter(rivals.iter().map(|at| self.fields[*at].name()));
        let text = format!(
            "{} was read as the {}, but that could also be {}. To settle it, give {} or {}.",
            self.fields[taken].name(),
            binding.role.noun(),
            words::list(&names, 4).replace(" and ", " or "),
            flag(binding, &self.fields[taken].key),
            flag(binding, &self.fields[*first].key),
        );
        self.doubts.push(Doubt {
            role: Some(binding.role),
            text,
        });
    }

    /// Notes that a field which has no role may have this one.
    fn doubt_unread(&mut self, at: usize, binding: RoleBinding) {
        let otherwise = flag(binding, FieldChoice::NO_KEY);
        (self.doubts).push(unread(&self.fields[at], binding, &otherwise));
    }

    /// Notes that a field's role is a guess.
    fn doubt_about(&mut self, at: usize) {
        let field = &self.fields[at];
        (self.doubts).extend(field.binding.map(|binding| guessed(field, binding)));
    }
}

/// Says that a field's role is a guess.
pub(super) fn guessed(field: &SampleField, binding: RoleBinding) -> Doubt {
    let text = format!(
        "{} was read as the {}, which its values do not prove. Give {} if it is, or {} if not.{}",
        field.name(),
        meaning(binding),
        flag(binding, &field.key),
        flag(binding, FieldChoice::NO_KEY),
        other_units(binding),
    );
    Doubt {
        role: Some(binding.role),
        text,
    }
}

/// Says that a field may have a role in which it is not read. The flag `otherwise` denies it.
fn unread(field: &SampleField, binding: RoleBinding, otherwise: &str) -> Doubt {
    let text = format!(
        "{} may be the {}, and was not read. Give {} if it is, or {otherwise} if not.{}",
        field.name(),
        meaning(binding),
        flag(binding, &field.key),
        other_units(binding),
    );
    Doubt {
        role: Some(binding.role),
        text,
    }
}

/// The same in a combined log, where `--field ROLE=-` would also drop what is read already.
pub(super) fn unread_in_combined(field: &SampleField, binding: RoleBinding) -> Doubt {
    unread(field, binding, "--log-format combined")
}

fn meaning(binding: RoleBinding) -> String {
    let unit = binding.unit.map(|unit| format!(" in {unit}"));
    binding.role.noun().to_owned() + &unit.unwrap_or_default()
}

fn other_units(binding: RoleBinding) -> &'static str {
    match binding.unit {
        Some(_) => " For another unit, the roles are duration, duration-ms and duration-us.",
        None => "",
    }
}

pub(super) fn flag(binding: RoleBinding, key: &str) -> String {
    let choice = format!("{}={}", binding.name(), words::excerpt(key.as_bytes()));
    format!("--field {}", words::shell_quote(&choice))
}
