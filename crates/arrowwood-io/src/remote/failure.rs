//! Saying why a request failed.
//!
//! The library's own messages repeat URLs and servers' answers, which can hold signatures and keys. So
//! ours are made from the status alone, or from the innermost cause.

use std::error::Error;
use std::io::{self, ErrorKind};

use object_store::RetryError;

use crate::storage::address::shown_path;
use crate::storage::object::{Failure, changed};

pub(super) const RANGE_NOT_SATISFIABLE: u16 = 416;

pub(super) fn failure(error: impl Error + 'static) -> io::Error {
    if let Some(request) = request_of(&error) {
        if let Some(status) = request.status() {
            return refusal(status.as_u16(), request.body().unwrap_or_default());
        }
    } else if let Some(object_store::Error::NotFound { .. }) = (&error as &dyn Error).downcast_ref() {
        return refusal(404, "");
    }
    let innermost = chain(&error).last().unwrap_or(&error);
    let kind = innermost.downcast_ref::<io::Error>().map_or(ErrorKind::Other, io::Error::kind);
    let cure = "check the address, the network, and the store's settings and credentials in the environment";
    Failure::of(kind, format!("{}; {cure}", censored(&innermost.to_string())))
}

pub(super) fn status_of(error: &object_store::Error) -> Option<u16> {
    Some(request_of(error)?.status()?.as_u16())
}

fn refusal(status: u16, body: &str) -> io::Error {
    let (kind, meaning) = match status {
        412 => return changed(),
        404 | 410 => (ErrorKind::NotFound, "there is no such object; check the URL"),
        401 | 403 => (
            ErrorKind::PermissionDenied,
            "access is denied; check the credentials, and that they haven't expired",
        ),
        400..500 => {
            (ErrorKind::Other, "the request was refused; check the URL, the region and the credentials")
        }
        _ => (ErrorKind::Other, "the server failed; try again later"),
    };
    let code = body.split_once("<Code>").and_then(|(_, rest)| rest.split_once("</Code>"));
    let code = code.filter(|(code, _)| code.bytes().all(|byte| byte.is_ascii_alphabetic()));
    let code = code.map_or(String::new(), |(code, _)| format!(" {code}"));
    Failure::of(kind, format!("HTTP {status}{code}: {meaning}"))
}

fn chain<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |&error| error.source())
}

fn request_of<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a RetryError> {
    chain(error).find_map(|cause| cause.downcast_ref())
}

/// A message without whatever it quotes, which may be a setting's value, or the secrets of any URL.
fn censored(message: &str) -> String {
    let unquoted = match (message.find('"'), message.rfind('"')) {
        (Some(first), Some(last)) => format!("{}…{}", &message[..first], &message[last + 1..]),
        _ => message.to_owned(),
    };
    let word = |word: &str| shown_path(word.trim_start_matches(['(', '\'', '`', '<']).as_ref());
    unquoted
        .split(' ')
        .map(|text| if text.contains("://") { word(text) } else { text.to_owned() })
        .collect::<Vec<_>>()
        .join(" ")
}
