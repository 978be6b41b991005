//! Compiles nginx's `log_format` and Apache's `LogFormat`, as pasted from a server's configuration,
//! to a [`Template`].

use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::{is_not, take_till, take_while, take_while1};
use nom::character::complete::{anychar, char, one_of, satisfy};
use nom::combinator::{eof, opt};
use nom::multi::{many0, many0_count};
use nom::sequence::{delimited, preceded, terminated};

use super::role::FieldRole;
use super::template::{FieldContent, MAX_FIELDS, Template};

type ConfigResult<'a, T> = nom::IResult<&'a str, T, ()>;

/// The variables for each role, best first. An Apache directive is listed as `%X`, or as the nginx
/// variable that means the same.
const VARIABLES: &[(&str, &str)] = &[
    ("time", "time_iso8601 time_local msec"),
    ("client", "remote_addr %a %h realip_remote_addr"),
    (
        "forwarded",
        "http_x_forwarded_for proxy_add_x_forwarded_for http_cf_connecting_ip http_true_client_ip http_x_real_ip proxy_protocol_addr",
    ),
    ("method", "request_method %m"),
    ("request", "request %r"),
    ("url", "request_uri"),
    ("path", "uri document_uri %U"),
    ("query", "args query_string %q"),
    ("host", "host http_host %V server_name %v"),
    ("status", "status %>s %s"),
    ("bytes", "body_bytes_sent %b %B bytes_sent %O"),
    ("referrer", "http_referer"),
    ("agent", "http_user_agent"),
    ("duration-us", "%D"),
    ("duration-ms", "%{ms}T"),
    ("duration", "request_time %T"),
];

/// Whether text is a format string rather than a format's name.
pub(super) fn is_format_string(text: &str) -> bool {
    text.contains(['$', '%'])
}

/// The error is a reason to show to the user.
pub(super) fn compile(text: &str) -> Result<Template, String> {
    let string = unquote(text.trim())?;
    let mut builder = TemplateBuilder::default();
    let is_nginx = string.contains('$') && !string.contains("%{") && !string.contains("%>s");
    let (mark, mut rest) = (if is_nginx { '$' } else { '%' }, string.trim());
    while let Some((before, after)) = rest.split_once(mark) {
        builder.template.push_text(before);
        let broken = |_| {
            format!(
                "cannot read the field at '{mark}{}'",
                crate::util::words::shorten(after, 20)
            )
        };
        rest = if is_nginx {
            let (rest, name) = variable(after).map_err(broken)?;
            builder.field(&name.to_ascii_lowercase())?;
            rest
        } else {
            let (rest, directive) = directive(after).map_err(broken)?;
            builder.directive(directive)?;
            rest
        };
    }
    builder.template.push_text(rest);
    if !builder.template.has_target() {
        return Err("it logs no URL; botlog needs $request or $request_uri, or %r or %U".into());
    }
    Ok(builder.template.finish())
}

/// Returns the format string of a whole statement, or of quoted text alone. nginx joins several
/// strings into one.
fn unquote(text: &str) -> Result<String, String> {
    let is_statement = ["log_format", "logformat", "customlog"]
        .iter()
        .any(|word| text.to_ascii_lowercase().starts_with(word));
    let is_quoted = text.starts_with('\'') || (text.starts_with('"') && text.contains("\\\""));
    if !is_statement && !is_quoted {
        return Ok(text.replace("\\\"", "\"").replace("\\t", "\t"));
    }
    let (_, mut strings) = quoted_strings(text).map_err(|_| "a quote is not closed")?;
    // CustomLog names its file first, and LogFormat may end in a quoted name.
    if !text.starts_with("log_format") && !text.starts_with('\'') {
        strings.retain(|string| string.contains('%') || string.contains("$r"));
    }
    Ok(strings.concat())
}

/// The quoted strings of a statement. Comments and all other text are skipped.
fn quoted_strings(input: &str) -> ConfigResult<'_, Vec<String>> {
    let other_text = || {
        let comment = preceded(char('#'), take_till(|c| c == '\n'));
        many0_count(alt((comment, is_not("#\"'"))))
    };
    let strings = many0(terminated(quoted_string, other_text()));
    delimited(other_text(), strings, eof).parse(input)
}

/// A string in single or double quotes, unescaped. A backslash before a line end joins two lines.
fn quoted_string(input: &str) -> ConfigResult<'_, String> {
    let (rest, quote) = one_of("\"'")(input)?;
    let escape = preceded(char('\\'), anychar).map(|escaped| match escaped {
        't' => Some('\t'),
        '\n' => None,
        other => Some(other),
    });
    let plain = satisfy(|c| c != quote).map(Some);
    terminated(many0(alt((escape, plain))), char(quote))
        .map(|characters| characters.into_iter().flatten().collect())
        .parse(rest)
}

/// The name in `$name` or `${name}`, after the dollar sign.
fn variable(input: &str) -> ConfigResult<'_, &str> {
    let name = || take_while1(|c: char| c.is_ascii_alphanumeric() || c == '_');
    alt((delimited(char('{'), name(), char('}')), name())).parse(input)
}

/// The modifiers, the argument and the letter of `%>{arg}X`.
type ApacheDirective<'a> = (&'a str, Option<&'a str>, char);

fn directive(input: &str) -> ConfigResult<'_, ApacheDirective<'_>> {
    let modifiers = take_while(|c: char| c.is_ascii_digit() || "<>!,".contains(c));
    let argument = opt(delimited(char('{'), take_till(|c| c == '}'), char('}')));
    // Two letters follow a caret, as in `%^FB` and `%{x}^ti`.
    let letter = alt((
        preceded(char('^'), (anychar, anychar)).map(|_| '^'),
        anychar,
    ));
    (modifiers, argument, letter).parse(input)
}

#[derive(Default)]
struct TemplateBuilder {
    template: Template,
    used: Vec<String>,
}

impl TemplateBuilder {
    fn directive(&mut self, directive: ApacheDirective<'_>) -> Result<(), String> {
        let name = match directive {
            (_, None, '%') => {
                self.template.push_text("%");
                return Ok(());
            }
            (_, None, 't') => {
                self.template.push_text("[");
                self.field("time_local")?;
                self.template.push_text("]");
                return Ok(());
            }
            (_, Some(format), 't') => {
                return self.time(
                    format
                        .trim_start_matches("begin:")
                        .trim_start_matches("end:"),
                );
            }
            (_, Some(header), 'i') => {
                format!("http_{}", header.to_ascii_lowercase().replace('-', "_"))
            }
            (_, Some("us"), 'T') => "%D".into(),
            (_, Some("ms"), 'T') => "%{ms}T".into(),
            (_, Some("c"), 'a' | 'h') => "realip_remote_addr".into(),
            (">", _, 's') => "%>s".into(),
            (_, _, 'u') => "remote_user".into(),
            (_, Some(_), 'o' | 'e' | 'n' | 'C' | 'x') => "http_other".into(),
            (.., letter) => format!("%{letter}"),
        };
        self.field(&name)
    }

    /// Adds `%{format}t`. Apache builds a precise time from several of these in a row, so they are
    /// merged into one field.
    fn time(&mut self, format: &str) -> Result<(), String> {
        let is_fraction = format.ends_with("sec_frac");
        let format = match format {
            "sec" | "msec" | "usec" => return self.field("msec"),
            "" => return self.directive(("", None, 't')),
            "msec_frac" => "%3f",
            "usec_frac" => "%6f",
            format => format,
        };
        match self.template.fields.last_mut() {
            Some(last) if last.role() == Some(FieldRole::Time) && last.separator.len() <= 3 => {
                let between = std::mem::take(&mut last.separator);
                if let FieldContent::Strftime(earlier) = &mut last.content {
                    *earlier += &(between + format);
                }
            }
            _ if is_fraction => self.template.push_field(FieldContent::Number),
            _ => self
                .template
                .push_field(FieldContent::Strftime(format.into())),
        }
        Ok(())
    }

    fn field(&mut self, name: &str) -> Result<(), String> {
        let mut variables = VARIABLES
            .iter()
            .flat_map(|(role, names)| names.split(' ').map(move |name| (role, name)));
        let known = variables
            .by_ref()
            .enumerate()
            .find(|(_, (_, known))| *known == name);
        let content = match known.filter(|_| !self.used.iter().any(|used| used == name)) {
            Some((rank, (role, _))) => {
                FieldContent::Value(role.parse::<super::role::RoleBinding>()?.ranked(rank))
            }
            None if name.starts_with("time_")
                || name == "remote_user"
                || name.contains("http_") =>
            {
                FieldContent::Text
            }
            None => FieldContent::Anything,
        };
        self.used.push(name.into());
        if self.used.len() > MAX_FIELDS {
            return Err(format!("it has more than {MAX_FIELDS} fields"));
        }
        let role = if let FieldContent::Value(binding) = content {
            Some(binding.role)
        } else {
            None
        };
        match self
            .template
            .fields
            .last()
            .filter(|last| last.separator.is_empty())
        {
            // In `$uri$is_args$args`, the first field holds the text of all three.
            Some(_) if matches!(role, None | Some(FieldRole::Query)) => {}
            Some(_) if !matches!(role, Some(FieldRole::Url | FieldRole::Path)) => {
                return Err(format!("nothing separates {name} from the field before it"));
            }
            _ => self.template.push_field(content),
        }
        Ok(())
    }
}
