//! Telling URLs from paths, and showing them without their secrets.

use std::borrow::Cow;
use std::path::Path;

use percent_encoding::percent_decode_str;

/// The schemes that are read, each with the one that it is another name for.
const SCHEMES: [(&str, &str); 14] = [
    ("s3", "s3"),
    ("s3a", "s3"),
    ("s3n", "s3"),
    ("gs", "gs"),
    ("gcs", "gs"),
    ("az", "az"),
    ("azure", "az"),
    ("adl", "az"),
    ("abfs", "az"),
    ("abfss", "az"),
    ("wasb", "az"),
    ("wasbs", "az"),
    ("http", "http"),
    ("https", "https"),
];

/// The parts of a URL, as they were written.
pub(crate) struct Address<'a> {
    scheme: &'a str,
    /// What comes before an `@`, which is a container's name for Azure and otherwise a secret.
    pub(crate) user: Option<&'a str>,
    pub(crate) host: &'a str,
    /// Empty, or starting with a slash.
    pub(crate) path: &'a str,
    pub(crate) query: Option<&'a str>,
}

impl<'a> Address<'a> {
    pub(crate) fn of(path: &'a Path) -> Option<Self> {
        let (scheme, rest) = path.to_str()?.split_once(":/")?;
        let mut address = Self { scheme, user: None, host: "", path: "", query: None };
        let is_scheme =
            scheme.len() > 1 && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'+');
        // Libraries for paths, such as Python's, leave only one of the two slashes.
        let rest = rest.strip_prefix('/').filter(|_| is_scheme).or(address.service().map(|_| rest))?;

        let (authority, _) = split_before(rest, &['/', '?', '#']);
        let has_password = !authority.starts_with('[')
            && !authority.contains('@')
            && authority.split_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_err());
        // A password that was not escaped may hold a slash, or anything else.
        let user_end = if has_password {
            split_before(rest, &['?']).0.rfind('@').or(rest.rfind('@'))
        } else {
            authority.rfind('@')
        };
        address.user = user_end.map(|end| &rest[..end]);
        let (host, rest) = split_before(&rest[user_end.map_or(0, |end| end + 1)..], &['/', '?', '#']);
        address.host = host;

        (address.path, address.query) = if matches!(address.service(), Some("s3" | "gs" | "az")) {
            // In a key, a question mark is a wildcard unless a parameter follows it.
            let is_query = |&at: &usize| split_before(&rest[at + 1..], &['/', '?']).0.contains('=');
            let start = rest.match_indices('?').map(|(at, _)| at).find(is_query);
            start.map_or((rest, None), |at| (&rest[..at], Some(&rest[at + 1..])))
        } else {
            let (path, rest) = split_before(rest, &['?', '#']);
            (path, split_before(rest, &['#']).0.strip_prefix('?'))
        };
        Some(address)
    }

    /// The usual name of its scheme, if that is one that is read.
    pub(crate) fn service(&self) -> Option<&'static str> {
        SCHEMES.iter().find(|(name, _)| name.eq_ignore_ascii_case(self.scheme)).map(|&(_, service)| service)
    }

    /// The Azure container that it names before its host.
    pub(crate) fn container(&self) -> Option<&'a str> {
        self.user.filter(|user| self.service() == Some("az") && !user.contains(':'))
    }

    /// The URL up to its path, without any secret.
    pub(crate) fn root(&self) -> String {
        let container = self.container().map_or(String::new(), |name| format!("{name}@"));
        format!("{}://{container}{}", self.scheme, self.host)
    }
}

fn split_before<'a>(text: &'a str, marks: &[char]) -> (&'a str, &'a str) {
    text.split_at(text.find(marks).unwrap_or(text.len()))
}

/// Whether a path is a URL, such as `s3://bucket/key`, other than that of a local file.
pub fn is_url(path: &Path) -> bool {
    Address::of(&local_path(path)).is_some()
}

/// The path of a `file:` URL on this machine. Any other path or URL is unchanged.
pub fn local_path(path: &Path) -> Cow<'_, Path> {
    let url = path.to_str().and_then(|text| text.split_once(':'));
    let Some((_, rest)) = url.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("file")) else {
        return path.into();
    };
    let rest = rest.strip_prefix("//localhost").or(rest.strip_prefix("//")).unwrap_or(rest);
    let Some(relative) = rest.strip_prefix('/') else { return path.into() };
    let written = if cfg!(windows) && Path::new(relative).is_absolute() { relative } else { rest };
    // Spark takes a path as it is written, where other programs escape theirs.
    let has_escape =
        |path: &&Path| path.file_name().is_some_and(|name| name.as_encoded_bytes().contains(&b'%'));
    if Path::new(written).ancestors().find(has_escape).is_none_or(Path::exists) {
        return Path::new(written).into();
    }
    Cow::Owned(percent_decode_str(written).decode_utf8_lossy().into_owned().into())
}

/// A path as messages give it. A URL loses its user, password and query, any of which may be a secret.
pub fn shown_path(path: &Path) -> String {
    Address::of(path).map_or_else(|| path.display().to_string(), |address| address.root() + address.path)
}
