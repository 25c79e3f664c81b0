//! An HTTP client that follows object_store's client settings.
//!
//! object_store's own client can't be given a [TLS configuration](super::tls), so its settings are applied here.

use std::error::Error;

use object_store::{ClientConfigKey as Key, ClientOptions};
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::{ClientBuilder, NoProxy, Proxy};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use super::tls::{self, Trust};

pub(super) const USER_AGENT: &str = concat!("arrowwood/", env!("CARGO_PKG_VERSION"));

pub(super) type Outcome<T> = Result<T, Box<dyn Error + Send + Sync>>;

pub(super) fn builder(options: &ClientOptions) -> Outcome<ClientBuilder> {
    let text = |key| options.get_config_value(&key);
    let is_on = |key| parse(text(key), "boolean", flag).map(|flag| flag == Some(true));
    let duration = |key| parse(text(key), "Duration", |text| humantime::parse_duration(text).ok());

    // An object's length is that of its stored bytes, so the client must not decompress them.
    let mut builder = (ClientBuilder::new().no_gzip().no_brotli().no_zstd().no_deflate())
        .user_agent(text(Key::UserAgent).as_deref().unwrap_or(USER_AGENT))
        .https_only(!is_on(Key::AllowHttp)?)
        .http2_keep_alive_interval(duration(Key::Http2KeepAliveInterval)?)
        .http2_keep_alive_while_idle(is_on(Key::Http2KeepAliveWhileIdle)?);
    let limits: [(_, fn(_, _) -> _); 5] = [
        (Key::Timeout, ClientBuilder::timeout),
        (Key::ConnectTimeout, ClientBuilder::connect_timeout),
        (Key::ReadTimeout, ClientBuilder::read_timeout),
        (Key::PoolIdleTimeout, ClientBuilder::pool_idle_timeout),
        (Key::Http2KeepAliveTimeout, ClientBuilder::http2_keep_alive_timeout),
    ];
    for (key, set) in limits {
        builder = duration(key)?.into_iter().fold(builder, set);
    }
    if let Some(most) = parse(text(Key::PoolMaxIdlePerHost), "usize", |text| text.parse().ok())? {
        builder = builder.pool_max_idle_per_host(most);
    }
    if let Some(bytes) = parse(text(Key::Http2MaxFrameSize), "u32", |text| text.parse::<u32>().ok())? {
        builder = builder.http2_max_frame_size(bytes);
    }
    if is_on(Key::RandomizeAddresses)? {
        builder = builder.dns_resolver(Shuffled);
    }

    let mut roots = Vec::new();
    if let Some(url) = text(Key::ProxyUrl) {
        let excluded = text(Key::ProxyExcludes).and_then(|hosts| NoProxy::from_string(&hosts));
        builder = builder.proxy(Proxy::all(url)?.no_proxy(excluded));
        let pem = text(Key::ProxyCaCertificate).unwrap_or_default();
        roots = CertificateDer::pem_slice_iter(pem.as_bytes()).collect::<Result<_, _>>()?;
    }
    let trust = match (is_on(Key::AllowInvalidCertificates)?, is_on(Key::NoSystemCertificates)?) {
        (true, _) => Trust::Anyone,
        (false, true) => Trust::Only(roots),
        (false, false) => Trust::System(roots),
    };
    let (builder, protocols) = match (is_on(Key::Http2Only)?, is_on(Key::Http1Only)?) {
        (true, _) => (builder.http2_prior_knowledge(), &["h2"][..]),
        (false, true) => (builder.http1_only(), &["http/1.1"][..]),
        (false, false) => (builder, &["h2", "http/1.1"][..]),
    };
    Ok(builder.tls_backend_preconfigured(tls::config(trust, protocols)?))
}

/// The value of a setting, if it is given.
fn parse<T>(text: Option<String>, kind: &str, read: fn(&str) -> Option<T>) -> Outcome<Option<T>> {
    text.map(|text| read(&text).ok_or_else(|| format!("failed to parse \"{text}\" as {kind}").into()))
        .transpose()
}

fn flag(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "yes" | "y" | "on" | "1" => Some(true),
        "false" | "no" | "n" | "off" | "0" => Some(false),
        _ => None,
    }
}

/// Gives a host's addresses in a random order, which spreads connections over a store's servers.
struct Shuffled;

impl Resolve for Shuffled {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let mut addresses: Vec<_> = tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            fastrand::shuffle(&mut addresses);
            Ok(Box::new(addresses.into_iter()) as Addrs)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::{ClientOptions, Key, builder};

    #[test]
    fn a_client_is_built_without_installing_a_provider() {
        let options = ClientOptions::new().with_config(Key::NoSystemCertificates, "on");
        builder(&options.clone().with_config(Key::Timeout, "1m 30s")).unwrap().build().unwrap();
        assert!(rustls::crypto::CryptoProvider::get_default().is_none());

        let refusal = builder(&options.with_config(Key::Timeout, "soon")).unwrap_err();
        assert_eq!(refusal.to_string(), "failed to parse \"soon\" as Duration");
    }
}
