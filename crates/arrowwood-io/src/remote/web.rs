//! Files on web servers, which need no credentials but any that their URL holds.

use std::io::{self, Write};
use std::sync::Arc;

use arrowwood_table::temporary;
use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::TryStreamExt;
use object_store::client::HttpClient;
use object_store::http::{HttpBuilder, HttpStore};
use object_store::path::Path;
use object_store::{HeaderMap, HeaderValue, ObjectStoreExt};
use percent_encoding::percent_decode_str;
use url::Url;

use super::client::{Connector, without_referer};
use super::failure::failure;
use super::fetch;
use super::runtime::{permit, spawn};
use crate::files::paths::{Entry, Listing, Opener};
use crate::files::select::Origin;
use crate::storage::address::Address;
use crate::storage::object::{Failure, Object};

/// How often a download that can't be resumed is started.
const DOWNLOADS: usize = 3;

pub(super) fn client(address: &Address) -> io::Result<HttpClient> {
    let mut headers = HeaderMap::new();
    if let Some(user) = address.user {
        let mut secret: Vec<_> = percent_decode_str(user).collect();
        secret.extend((!user.contains(':')).then_some(b':'));
        let mut value =
            HeaderValue::try_from(format!("Basic {}", BASE64_STANDARD.encode(secret))).map_err(failure)?;
        value.set_sensitive(true);
        headers.insert("authorization", value);
    }
    let builder = without_referer()
        .map_err(failure)?
        .https_only(address.service() == Some("https"))
        .default_headers(headers);
    builder.build().map(HttpClient::new).map_err(failure)
}

/// A URL is one file, since web servers have no way to list.
pub(super) fn list(client: HttpClient, address: &Address) -> io::Result<Listing> {
    let name = address.root() + address.path;
    let mut url = Url::parse(&name).map_err(failure)?;
    url.set_query(address.query);
    // The store's base is the whole URL, so that the path and the query go out exactly as they were signed.
    let store = HttpBuilder::new()
        .with_url(url.as_str())
        .with_http_connector(Connector::Web(client))
        .build()
        .map(Arc::new)
        .map_err(failure)?;
    let shown = name.clone();
    let opener: Opener = Box::new(|| {
        spawn(async move {
            match fetch::open(store.clone(), Path::default(), name.clone()).await? {
                Some(object) => Ok(object),
                None => download(&store, name).await,
            }
        })
    });
    let path = percent_decode_str(address.path).decode_utf8_lossy().into_owned().into();
    Ok(Box::new(|| Ok(vec![Entry { path, remote: Some((shown, opener)), origin: Origin::Web(url.into()) }])))
}

/// Copies the whole of a file whose server doesn't serve ranges, and may not even say how long it is.
async fn download(store: &HttpStore, name: String) -> io::Result<Object> {
    let _permit = permit().await?;
    let unwritable = |cause| Failure::of(io::ErrorKind::Other, temporary(cause).to_string());
    let mut attempts = 0;
    loop {
        let (mut file, mut len) = (tempfile::tempfile().map_err(unwritable)?, 0);
        // The store retries a request that fails, but can't start a body again.
        let mut body = store.get(&Path::default()).await.map_err(failure)?.into_stream();
        let error = loop {
            match body.try_next().await {
                Ok(Some(bytes)) => {
                    len += file.write_all(&bytes).map(|()| bytes.len() as u64).map_err(unwritable)?
                }
                Ok(None) => return Ok(Object::of_copy(name, len, file)),
                Err(error) => break error,
            }
        };
        attempts += 1;
        if attempts == DOWNLOADS {
            return Err(failure(error));
        }
    }
}
