//! HTTP clients, and repairing the valid answers that object_store would refuse.

use std::pin::Pin;
use std::time::Duration;

use object_store::client::{HttpClient, HttpConnector, HttpError, HttpRequest, HttpResponse, HttpService};
use object_store::{ClientConfigKey, ClientOptions, HeaderValue};
use reqwest::{ClientBuilder, Proxy, StatusCode};

use super::settings::{self, Outcome, USER_AGENT};
use super::tls::{self, Trust};

/// How long a server may be silent. A whole download may take any time.
const SILENCE: Duration = Duration::from_secs(30);
/// Goes before a name in a listed key that object_store has no path for: an empty one, `.` or `..`.
pub(super) const ODD_NAME: char = '\u{fffd}';

/// A client for URLs whose query may be a secret, which `Referer` would take along a redirect.
pub(super) fn without_referer() -> Result<ClientBuilder, rustls::Error> {
    let builder = ClientBuilder::new().referer(false).read_timeout(SILENCE).connect_timeout(SILENCE);
    // HTTP/2 would put all the requests on one connection, which is slower.
    let tls = tls::config(Trust::System(Vec::new()), &["http/1.1"])?;
    Ok(builder.http1_only().user_agent(USER_AGENT).tls_backend_preconfigured(tls))
}

/// Makes the clients of a store.
#[derive(Debug)]
pub(super) enum Connector {
    /// Lets the stores of many URLs use one pool of connections.
    Web(HttpClient),
    Bucket {
        signs_in_query: bool,
    },
}

impl Connector {
    fn client(&self, options: &ClientOptions) -> Outcome<HttpClient> {
        let builder = match self {
            Self::Web(client) => return Ok(client.clone()),
            Self::Bucket { signs_in_query: false } => settings::builder(options)?,
            Self::Bucket { signs_in_query: true } => {
                let is_plain =
                    options.get_config_value(&ClientConfigKey::AllowHttp).is_some_and(|on| on == "true");
                let proxy =
                    options.get_config_value(&ClientConfigKey::ProxyUrl).map(Proxy::all).transpose()?;
                proxy.into_iter().fold(without_referer()?.https_only(!is_plain), ClientBuilder::proxy)
            }
        };
        Ok(HttpClient::new(builder.build()?))
    }
}

impl HttpConnector for Connector {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        let client =
            self.client(options).map_err(|source| object_store::Error::Generic { store: "HTTP", source })?;
        Ok(HttpClient::new(Repairing { client, is_bucket: matches!(self, Self::Bucket { .. }) }))
    }
}

#[derive(Debug)]
struct Repairing {
    client: HttpClient,
    is_bucket: bool,
}

impl HttpService for Repairing {
    fn call<'own, 'call>(
        &'own self,
        request: HttpRequest,
    ) -> Pin<Box<dyn Future<Output = Result<HttpResponse, HttpError>> + Send + 'call>>
    where
        'own: 'call,
        Self: 'call,
    {
        let mut parameters = request.uri().query().unwrap_or_default().split('&');
        let is_listing = self.is_bucket && parameters.any(|pair| matches!(pair, "list-type=2" | "comp=list"));
        Box::pin(async move {
            let mut answer = self.client.execute(request).await?;
            if is_listing && answer.status().is_success() {
                let (head, body) = answer.into_parts();
                let listing = String::from_utf8_lossy(&body.bytes().await?).into_owned();
                return Ok(HttpResponse::from_parts(
                    head,
                    repair_keys(&repair_keys(&listing, "Key"), "Name").into(),
                ));
            }
            repair_head(&mut answer, self.is_bucket);
            Ok(answer)
        })
    }
}

fn repair_head(answer: &mut HttpResponse, is_bucket: bool) {
    let headers = answer.headers_mut();
    let is_unreadable = |name: &str, value: &HeaderValue| match value.to_str() {
        Ok(date) if name == "last-modified" => chrono::DateTime::parse_from_rfc2822(date).is_err(),
        text => text.is_err(),
    };
    let unreadable = headers.iter().filter(|(name, value)| is_unreadable(name.as_str(), value));
    for name in unreadable.map(|(name, _)| name.clone()).collect::<Vec<_>>() {
        headers.remove(name);
    }
    let has_total = headers.get("content-range").map(|range| !range.as_bytes().ends_with(b"/*"));
    // A chunked answer has no length. One is demanded, but used only to resume a whole file that has a tag.
    if !headers.contains_key("content-length") && (has_total.is_some() || !is_bucket) {
        headers.insert("content-length", HeaderValue::from(0));
        if has_total.is_none() {
            headers.remove("etag");
        }
    }
    // Without the total a footer can't be found, so the server is taken for one that ignores ranges.
    if has_total == Some(false) && answer.status() == StatusCode::PARTIAL_CONTENT {
        *answer.status_mut() = StatusCode::OK;
    }
}

/// Rewrites the keys in some elements of a listing. object_store fails a whole page for one key such as
/// `a//b`, and drops the last slash that tells a folder's marker from an empty file.
fn repair_keys(listing: &str, element: &str) -> String {
    let repair = |text: &str| {
        let Some((key, rest)) = text.split_once('<') else { return text.to_owned() };
        let key =
            key.strip_suffix('/').map_or_else(|| key.to_owned(), |folder| format!("{folder}/_$folder$"));
        let mark = |name| {
            if matches!(name, "" | "." | "..") { format!("{ODD_NAME}{name}") } else { name.to_owned() }
        };
        format!("{}<{rest}", key.split('/').map(mark).collect::<Vec<_>>().join("/"))
    };
    let tag = format!("<{element}>");
    let mut slices = listing.split(&tag);
    let start = slices.next().map(str::to_owned);
    start.into_iter().chain(slices.map(repair)).collect::<Vec<_>>().join(&tag)
}
