//! The `Link` header (RFC 8288).

use nom::branch::alt;
use nom::bytes::complete::{take_till, take_till1};
use nom::character::complete::{char, space0};
use nom::combinator::opt;
use nom::multi::{many0, separated_list0};
use nom::sequence::{delimited, preceded};
use nom::{IResult, Parser};

pub(super) struct HeaderLink<'a> {
    pub target: &'a str,
    parameters: Vec<(&'a str, Option<&'a str>)>,
}

impl HeaderLink<'_> {
    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.parameters
            .iter()
            .find(|it| it.0.eq_ignore_ascii_case(name))?
            .1
    }
}

/// Returns the links before any that is malformed.
pub(super) fn links(header: &str) -> Vec<HeaderLink<'_>> {
    let parsed = separated_list0(mark(','), link).parse(header.trim_start());
    parsed.map_or(Vec::new(), |(_, links)| links)
}

fn mark<'a>(mark: char) -> impl Parser<&'a str, Output = char, Error = nom::error::Error<&'a str>> {
    delimited(space0, char(mark), space0)
}

fn link(text: &str) -> IResult<&str, HeaderLink<'_>> {
    let token = || take_till1(|c| ";,= ".contains(c));
    let quoted = delimited(char('"'), take_till(|c| c == '"'), char('"'));
    let parameter = (token(), opt(preceded(mark('='), alt((quoted, token())))));
    let target = delimited(char('<'), take_till(|c| c == '>'), char('>'));
    (target, many0(preceded(mark(';'), parameter)))
        .map(|(target, parameters)| HeaderLink { target, parameters })
        .parse(text)
}
