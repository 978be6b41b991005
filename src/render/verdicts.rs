//! The output of `botlog verify`: a line or a row for each address, with its evidence in full.

use std::io::{self, Write};
use std::net::IpAddr;

use serde::Serialize;

use super::export::{ExportSchema, ExportType, ExportValue};
use crate::model::Verdict;
use crate::report::{Claimant, Owner};
use crate::util::words::{count, inert};

/// An address that the user named, and the verdict on it.
#[derive(Serialize)]
pub(crate) struct CheckedAddress<'a> {
    pub address: IpAddr,
    pub bot: &'a str,
    pub verdict: Verdict,
    pub reason: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<&'a Owner>,
    /// Its line in a list.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u64>,
}

/// What each form of `verify` lists.
pub(crate) trait VerdictRow: Serialize + Sized {
    const COLUMNS: ExportSchema;

    fn export(&self) -> Vec<ExportValue<'_>>;

    /// The verdict and the address come first, for `awk` and `cut`.
    fn write_lines(rows: &[Self], out: &mut dyn Write) -> io::Result<()>;
}

impl CheckedAddress<'_> {
    pub fn sentence(&self) -> String {
        let evidence = evidence(self.reason, self.owner);
        let (verdict, address, bot) = (self.verdict, self.address, self.bot);
        format!("{verdict}: {address} as {bot}: {evidence}")
    }
}

impl VerdictRow for CheckedAddress<'_> {
    const COLUMNS: ExportSchema = &[
        ("address", ExportType::Text),
        ("bot", ExportType::Text),
        ("verdict", ExportType::Text),
        ("reason", ExportType::Text),
        ("owner", ExportType::Text),
        ("line", ExportType::Count),
    ];

    fn export(&self) -> Vec<ExportValue<'_>> {
        vec![
            ExportValue::text(self.address.to_string()),
            ExportValue::text(self.bot),
            ExportValue::text(self.verdict.key()),
            ExportValue::text(self.reason),
            optional_text(self.owner),
            ExportValue::Count(self.line.unwrap_or(1)),
        ]
    }

    fn write_lines(rows: &[Self], out: &mut dyn Write) -> io::Result<()> {
        let width = widest(rows.iter().map(|row| row.address.to_string()));
        rows.iter().try_for_each(|row| {
            let (verdict, address, bot) = (row.verdict, row.address, row.bot);
            let evidence = evidence(row.reason, row.owner);
            writeln!(out, "{verdict:<12}  {address:<width$}  {bot}  {evidence}")
        })
    }
}

impl VerdictRow for Claimant {
    const COLUMNS: ExportSchema = &[
        ("address", ExportType::Text),
        ("bot", ExportType::Text),
        ("verdict", ExportType::Text),
        ("requests", ExportType::Count),
        ("first", ExportType::Text),
        ("last", ExportType::Text),
        ("reason", ExportType::Text),
        ("owner", ExportType::Text),
    ];

    fn export(&self) -> Vec<ExportValue<'_>> {
        vec![
            optional_text(self.address),
            ExportValue::text(&self.bot),
            ExportValue::text(self.verdict.key()),
            ExportValue::Count(self.requests),
            ExportValue::text(self.first.to_string()),
            ExportValue::text(self.last.to_string()),
            ExportValue::text(&self.reason),
            optional_text(self.owner.as_ref()),
        ]
    }

    fn write_lines(rows: &[Self], out: &mut dyn Write) -> io::Result<()> {
        let address = |row: &Self| row.address.map_or("-".into(), |it| it.to_string());
        let width = widest(rows.iter().map(address));
        let name_width = widest(rows.iter().map(|row| &row.bot));
        rows.iter().try_for_each(|row| {
            let (verdict, address, bot) = (row.verdict, address(row), &row.bot);
            let requests = count(row.requests, "request");
            let evidence = evidence(&row.reason, row.owner.as_ref());
            writeln!(
                out,
                "{verdict:<12}  {address:<width$}  {bot:<name_width$}  {requests:>15}  {evidence}"
            )
        })
    }
}

/// The owner comes last, so that a script finds the other fields where they are without it.
fn evidence(reason: &str, owner: Option<&Owner>) -> String {
    let owner = owner.map_or(String::new(), |owner| format!("; owner: {owner}"));
    inert(&format!("{reason}{owner}")).into_owned()
}

fn optional_text(value: Option<impl ToString>) -> ExportValue<'static> {
    ExportValue::Text(value.map(|it| it.to_string().into()))
}

fn widest(texts: impl Iterator<Item = impl AsRef<str>>) -> usize {
    texts.map(|text| text.as_ref().len()).max().unwrap_or(0)
}
