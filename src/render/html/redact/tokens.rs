//! Tells tokens from words, slugs and ids, and the names of secrets from other names.

/// Each list is separated by spaces. These make a secret's name wherever they are in it.
const SECRET_STEMS: &str = "passw passphrase passcode kennwort motdepasse contrasena token secret session sessid \
    apikey accesskey authkey privatekey signature credential authoriz nonce csrf xsrf saml jwt bearer email";
/// These must be a whole word of the name, because `author` and `keyword` are harmless.
const SECRET_WORDS: &str = "pass pwd pw psw senha key auth oauth sid ssid sess sig sign hmac otp pin cvv iban ssn cfid \
    zenid oscsid cookie mail phone login user username";
/// Words that name a secret about as often as a country or a product.
const DOUBTFUL_WORDS: &str = "code state hash ticket invite verify confirm activation reset";
/// Path segments with one of these words are followed by tokens, even by short ones.
const SECRET_STEPS: &str = "reset forgot recover recovery verify verification confirm confirmation activate activation \
    unsubscribe optout invite invitation magic signin callback webhook webhooks hooks";
/// A UUID under one of these is a key to what it names.
const PRIVATE_FOLDERS: &str =
    "share shared download downloads invoice invoices order orders checkout preview private s";
const ID_WORDS: &str = "id ids uuid guid sku";

/// The length of MongoDB's ids, which are no secrets.
const OBJECT_ID: usize = 24;
const MIN_TOKEN: usize = 16;
/// For a value whose name or place suggests a secret.
const MIN_CODE: usize = 6;

fn has(list: &str, word: &str) -> bool {
    list.split_whitespace()
        .any(|it| it.eq_ignore_ascii_case(word))
}

/// Splits `X-Amz-Signature` or `userAPIKey2` into runs of digits and words.
fn pieces(name: &str) -> impl Iterator<Item = &str> {
    let parts = name.split(|it: char| !it.is_ascii_alphanumeric());
    let is_joined = |a: &u8, b: &u8| {
        a.is_ascii_digit() == b.is_ascii_digit()
            && !(a.is_ascii_lowercase() && b.is_ascii_uppercase())
    };
    let pieces = parts.flat_map(move |part| part.as_bytes().chunk_by(is_joined));
    pieces.filter_map(|piece| str::from_utf8(piece).ok())
}

fn names_a_secret(name: &str) -> bool {
    let joined = String::from_iter(pieces(name)).to_ascii_lowercase();
    SECRET_STEMS
        .split_whitespace()
        .any(|it| joined.contains(it))
        || (pieces(name).any(|word| has(SECRET_WORDS, word)) && !is_id_name(name))
}

fn is_id_name(name: &str) -> bool {
    let is_session = pieces(name).any(|word| has("sess auth key", word));
    pieces(name).last().is_some_and(|it| has(ID_WORDS, it)) && !is_session
}

/// Whether a parameter's whole value is to be masked.
pub(super) fn is_secret_parameter(name: &str, value: &str) -> bool {
    let is_base64 = |it: u8| it.is_ascii_alphanumeric() || b"+/=".contains(&it);
    let is_doubtful = pieces(name).any(|word| has(DOUBTFUL_WORDS, word));
    names_a_secret(name)
        || (is_doubtful && is_code(value))
        || (is_uuid(value) && !is_id_name(name))
        || (value.len() == OBJECT_ID && is_hex(value) && !is_id_name(name))
        // Its slashes would cut it into pieces too short to judge.
        || (value.bytes().all(is_base64) && value.contains(['+', '/']) && is_base64_token(value))
}

/// Whether a path segment is to be masked, given the few segments before it.
pub(super) fn is_secret_segment(before: &[&str], segment: &str) -> bool {
    let is_step = |it: &&str| {
        // A slug such as `how-to-reset-a-router` is an article.
        pieces(it).count() <= 3
            && (names_a_secret(it) || pieces(it).any(|word| has(SECRET_STEPS, word)))
    };
    let is_public = |it: &&str| has("user users mail email login phone sessions", it);
    let mut steps = before.iter().filter(|it| !is_public(it));
    (is_code(segment) && steps.any(is_step))
        || (is_uuid(segment) && before.iter().any(|it| has(PRIVATE_FOLDERS, it)))
}

/// Whether a value is neither a word nor a slug.
fn is_code(value: &str) -> bool {
    let is_odd = |part: &str| {
        let is_number = part.bytes().all(|it| it.is_ascii_digit());
        part.len() >= MIN_TOKEN
            || (part.len() >= MIN_CODE && is_number)
            || (part.len() >= 4 && pieces(part).count() >= 2 && !is_camel_case(part))
    };
    let mut parts = value.split(|it: char| !it.is_ascii_alphanumeric());
    value.len() >= MIN_CODE && (is_uuid(value) || parts.any(is_odd))
}

fn is_camel_case(text: &str) -> bool {
    text.bytes().all(|it| it.is_ascii_alphabetic()) && text.len() >= 4 * pieces(text).count()
}

fn is_hex(text: &str) -> bool {
    text.bytes().all(|it| it.is_ascii_hexdigit())
}

fn is_uuid(text: &str) -> bool {
    text.split('-').map(str::len).eq([8, 4, 4, 4, 12]) && text.split('-').all(is_hex)
}

/// Whether a part of a slug is a word or a number.
pub(super) fn is_plain(part: &str) -> bool {
    let rest = part.get(1..).unwrap_or_default();
    part.bytes().all(|it| it.is_ascii_digit())
        || (!part.starts_with(|it: char| it.is_ascii_digit())
            && rest.bytes().all(|it| it.is_ascii_lowercase()))
}

fn is_base64_token(value: &str) -> bool {
    let letters = value.replace(['+', '/', '='], "");
    let mut parts = value.split(['+', '/']);
    let is_path = value.starts_with('/') && !value.ends_with('=');
    !is_path && parts.any(|it| it.len() >= 8 && !is_plain(it)) && is_random(&letters)
}

/// Whether letters and digits, with any dashes between them, look drawn at random.
pub(super) fn is_random(text: &str) -> bool {
    let has_any = |test: fn(&u8) -> bool| text.bytes().any(|it| test(&it));
    let (has_upper, has_lower) = (
        has_any(u8::is_ascii_uppercase),
        has_any(u8::is_ascii_lowercase),
    );
    if text.len() < MIN_TOKEN || !(has_upper || has_lower) {
        return false;
    }
    if is_hex(text) && has_any(u8::is_ascii_digit) {
        return text.len() != OBJECT_ID;
    }
    // Model numbers are joined by dashes too, but keep to one case.
    if text.contains(['-', '_']) && !(has_upper && has_lower) {
        return text.split(['-', '_']).any(is_random);
    }
    let is_number = |piece: &&str| piece.starts_with(|it: char| it.is_ascii_digit());
    let numbers = pieces(text).filter(is_number).count();
    if has_upper && has_lower {
        // Words are longer than four letters on average.
        return numbers >= 3 || 4 * pieces(text).count() > text.len() || is_garbled(text);
    }
    let vowels = text.bytes().filter(is_vowel).count();
    let has_few_vowels = 4 * vowels < text.bytes().filter(u8::is_ascii_alphabetic).count();
    match numbers {
        0 => has_few_vowels && text.len() >= OBJECT_ID,
        1 => has_few_vowels || (has_upper && text.len() >= OBJECT_ID),
        2 => has_few_vowels || text.len() >= 20,
        _ => true,
    }
}

/// Whether a text changes case often, and under half of its letters form what could be words.
pub(super) fn is_garbled(text: &str) -> bool {
    let is_word =
        |piece: &&str| piece.len() >= 3 && is_plain(piece) && piece.bytes().any(|it| is_vowel(&it));
    let in_words: usize = pieces(text).filter(is_word).map(str::len).sum();
    let is_hump = |[a, b]: &&[u8; 2]| a.is_ascii_lowercase() && b.is_ascii_uppercase();
    text.len() >= MIN_TOKEN
        && text.as_bytes().array_windows().filter(is_hump).count() >= 2
        && 2 * in_words < text.bytes().filter(u8::is_ascii_alphabetic).count()
}

fn is_vowel(letter: &u8) -> bool {
    b"aeiouy".contains(&letter.to_ascii_lowercase())
}
