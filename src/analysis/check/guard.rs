//! The URLs that `check` never fetches, because a GET for them may do something.

use heck::ToSnakeCase;

use crate::analysis::traps::ParameterRole;
use crate::analysis::traps::hints::{is_action_phrase, is_campaign, role_of_name};
use crate::model::url::{Url, decode, is_token};

const ACTION: &str = "it looks like an action, which botlog never sets off";
const SECRET: &str = "it seems to hold a token, which botlog never uses";
const CODE: &str = "it seems to hold code or another site's address, which botlog never sends";
const PROBE: &str = "it is a path that scanners probe, which botlog never asks for";

/// Without `-`, `_` and letter case.
const VERBS: &str = "logout logoff signout signoff abmelden ausloggen deconnexion cerrarsesion unsubscribe optout \
    delete destroy remove trash cancel confirm verify activate deactivate approve reset resetpassword passwordreset \
    purge flush revoke cron wpcron upgrade install";
/// These are verbs only after one of [`LISTS`], or as a parameter.
const LIST_VERBS: &str = "add update clear empty change toggle vote like subscribe";
const LISTS: &str =
    "cart basket bag wishlist compare favorites favourites checkout warenkorb panier carrito";
/// The ends of keys whose value lets its holder do something.
const SECRET_KEYS: &str = "token nonce signature sig secret password passwd pwd apikey auth authkey otp csrf jwt sessid sessionid";
/// A random name after one of these is a key to an account or a document, however many there are.
const PRIVATE_PLACES: &str = "login signin signup auth magic invite invitation invites join share shared token \
    password account order orders invoice invoices download preview session sso redeem claim";
/// What a router such as `?action=` may ask for without harm.
const READING: &str = "view show display read list";

fn word(text: &str) -> String {
    decode(text)
        .to_lowercase()
        .replace(['-', '_', ' ', '+'], "")
}

fn is_among(words: &str, text: &str) -> bool {
    let word = word(text);
    words.split(' ').any(|it| it == word)
}

/// Splits at punctuation and in camelCase.
fn words(text: &str) -> Vec<String> {
    decode(text)
        .to_snake_case()
        .split('_')
        .map(String::from)
        .collect()
}

/// Whether a name starts with a verb, or is short and has one. A long one may be an article's title.
fn is_command(name: &str) -> bool {
    const MOST_WORDS: usize = 3;
    let words = words(name);
    let starts = if words.len() <= MOST_WORDS {
        words.len()
    } else {
        1
    };
    let is_verb_at = |at: usize| {
        is_among(VERBS, &words[at])
            || words
                .get(at..at + 2)
                .is_some_and(|it| is_among(VERBS, &it.concat()))
    };
    (0..starts).any(is_verb_at)
}

/// No list knows every attack in a log, but hardly any can do without these characters. An address
/// in a query may make the server fetch it.
fn may_hold_code(url: Url<'_>) -> bool {
    let is_code = |c: char| c.is_control() || "<>{}`|\\\"".contains(c);
    let query = decode(&decode(url.query)).into_owned();
    decode(url.path).contains(is_code)
        || query.contains(|c| is_code(c) || "();$'*".contains(c))
        || query.contains("//")
}

/// For a URL that the user has named. Only what is plainly an action, a secret or an attack is refused.
pub(crate) fn refusal_of_named(path: &str) -> Option<&'static str> {
    let url = Url::new(path);
    let names = || {
        url.segments()
            .map(|it| it.split(['.', ';']).next().unwrap_or(it))
    };
    let is_verb = |text: &str| is_among(VERBS, text) || is_action_phrase(text);
    // A page of documentation may well be called /install or /upgrade.
    let is_page_name = |name: &str| is_among("install upgrade", name) && !url.is_script();
    let mut pairs = names().zip(names().skip(1));
    let is_action = names().any(|it| is_verb(it) && !is_page_name(it))
        || pairs.any(|(list, verb)| is_among(LISTS, list) && is_among(LIST_VERBS, verb))
        || url.parameters().any(|(key, value)| {
            is_verb(key)
                || is_among(LIST_VERBS, key)
                || decode(value).split('/').any(|it| is_among(VERBS, it))
                || (role_of_name(key) == Some(ParameterRole::Action)
                    && (is_verb(value) || is_among(LIST_VERBS, value)))
        });
    let is_secret = |(key, value): (&str, &str)| {
        !value.is_empty() && SECRET_KEYS.split(' ').any(|it| word(key).ends_with(it))
    };
    if url.is_attack() || url.has_injection() {
        Some(PROBE)
    } else if is_action {
        Some(ACTION)
    } else {
        url.parameters().any(is_secret).then_some(SECRET)
    }
}

/// For a URL that a log or a redirect supplies. When in doubt, it is refused.
pub(crate) fn refusal_of_found(path: &str) -> Option<&'static str> {
    let url = Url::new(path);
    let path_words = words(url.path);
    let is_later = |first: &str, then: &str| {
        let mut rest = path_words
            .iter()
            .skip_while(|it| !is_among(first, it))
            .skip(1);
        rest.any(|it| is_among(then, it))
    };
    let has_verb = decode(url.path).split('/').any(is_command)
        || is_later(LISTS, LIST_VERBS)
        || url
            .parameters()
            .any(|(key, value)| !is_campaign(key) && (is_command(key) || is_command(value)));
    let is_private =
        has_random_segment(url) && path_words.iter().any(|it| is_among(PRIVATE_PLACES, it));
    let acts = |(key, value)| {
        role_of_name(key) == Some(ParameterRole::Action) && !is_among(READING, value)
    };
    let is_secret = |(key, value): (&str, &str)| {
        !is_campaign(key)
            && (is_token(&decode(value))
                || is_token(key)
                || is_among("key code", key)
                || matches!(
                    role_of_name(key),
                    Some(ParameterRole::Session | ParameterRole::Signature)
                ))
    };
    refusal_of_named(path).or(if url.is_probe() {
        Some(PROBE)
    } else if may_hold_code(url) {
        Some(CODE)
    } else if has_verb || url.parameters().any(acts) || url.is_webhook() || url.is_self_call() {
        Some(ACTION)
    } else {
        (is_private || url.parameters().any(is_secret) || url.path != url.bare_path())
            .then_some(SECRET)
    })
}

/// Whether a part of the path looks random. That is a token, unless the site names many pages so.
pub(super) fn has_random_segment(url: Url<'_>) -> bool {
    url.segments()
        .any(|it| is_token(it.split('.').next().unwrap_or(it)) && it.matches('-').count() <= 4)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn actions_tokens_and_attacks_are_refused_even_when_named() {
        for path in [
            "/logout",
            "/user/sign-out/",
            "/Logout.aspx",
            "/wp-login.php?action=logout",
            "/index.php?route=account%2Flogout",
            "/p/1?add-to-cart=1",
            "/cart/add/5",
            "/add-to-cart/5",
            "/newsletter/unsubscribe?id=4",
            "/a?token=abc",
            "/a?_wpnonce=1f",
            "/post/7/delete",
            "/?do=add",
            "/.env",
            "/a?q=../../etc/passwd",
            "/wp-cron.php",
        ] {
            assert!(refusal_of_named(path).is_some(), "{path}");
            assert!(refusal_of_found(path).is_some(), "{path}");
        }
    }

    #[test]
    fn what_is_in_doubt_is_refused_only_if_the_log_supplies_it() {
        for path in [
            "/delete-post/4",
            "/list?sort=if(now()=sysdate()%2Cpause(6)%2C0)",
            "/a?q=%2524%257Bx%257D",
            "/image-proxy.php?url=https%3A%2F%2Fother.example%2Fa",
            "/deleteUser?id=4",
            "/account/doLogout",
            "/cart/addItem/5",
            "/cart/5/add",
            "/p?deleteId=4",
            "/index.php?task=user.logout",
            "/index.php?page=delete_user&id=4",
            "/account%2Flogout",
            "/unsubscribe-from-this-list/4",
            "/log-out-of-account",
            "/magic-login/9f8a7b6c5d4e3f2a1b0c9d8e7f6a5b4c",
            "/wiki?action=rollback",
            "/a?c=9f8a7b6c5d4e3f2a1b0c",
            "/wp-login.php",
            "/a;jsessionid=1",
            "/docs/install",
        ] {
            assert_eq!(refusal_of_named(path), None, "{path}");
            assert!(refusal_of_found(path).is_some(), "{path}");
        }
    }

    #[test]
    fn ordinary_pages_are_fetched() {
        for path in [
            "/",
            "/cart",
            "/blog/how-to-delete-a-stain",
            "/shop?color=red&page=2",
            "/p.php?action=view&id=3",
            "/compare/a-vs-b",
            "/login",
            "/wiki/Tent_(shelter)",
            "/video/9f8a7b6c5d4e3f2a1b0c9d8e7f6a5b4c",
        ] {
            assert_eq!(refusal_of_found(path), None, "{path}");
        }
    }
}
