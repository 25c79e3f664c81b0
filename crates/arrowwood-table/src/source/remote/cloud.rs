//! Buckets of S3, Google Cloud Storage and Azure, and the objects that a key or a pattern stands for.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use futures_util::TryStreamExt;
use glob::{MatchOptions, Pattern};
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use object_store::azure::{AzureConfigKey, MicrosoftAzureBuilder};
use object_store::gcp::GoogleCloudStorageBuilder;
use object_store::path::Path;
use object_store::{ClientConfigKey, ObjectMeta, ObjectStore, ObjectStoreExt};

use super::failure::failure;
use super::fetch;
use super::runtime::{spawn, turn};
use crate::source::address::Address;
use crate::source::object::{Failure, unreadable};
use crate::source::paths::{Entry, Listing, Opener, TABLE_LOGS, WILDCARDS, is_meant};
use crate::{Error, limits};

/// The bucket of a URL, with the settings and credentials of the environment.
pub(super) fn bucket(address: &Address) -> io::Result<Arc<dyn ObjectStore>> {
    let service = address.service().unwrap_or_default();
    if address.user != address.container() || address.query.is_some() && service != "az" {
        let problem = "its credentials belong in the environment, not in the URL";
        return Err(Failure::of(io::ErrorKind::InvalidInput, problem));
    }
    // Whoever names an endpoint without TLS means it.
    let is_plain = |endpoint: Option<String>| endpoint.is_some_and(|url| url.starts_with("http://"));
    Ok(match service {
        "s3" => {
            let mut builder = AmazonS3Builder::from_env().with_bucket_name(address.host);
            if [AmazonS3ConfigKey::Endpoint, AmazonS3ConfigKey::S3Endpoint]
                .iter()
                .any(|key| is_plain(builder.get_config_value(key)))
            {
                builder = builder.with_allow_http(true);
            }
            Arc::new(builder.build().map_err(failure)?)
        }
        "gs" => Arc::new(
            GoogleCloudStorageBuilder::from_env().with_bucket_name(address.host).build().map_err(failure)?,
        ),
        _ => {
            let container = address.container().map_or(String::new(), |name| format!("{name}@"));
            let mut builder =
                MicrosoftAzureBuilder::from_env().with_url(format!("az://{container}{}", address.host));
            if is_plain(builder.get_config_value(&AzureConfigKey::Endpoint)) {
                builder = builder.with_config(AzureConfigKey::Client(ClientConfigKey::AllowHttp), "true");
            }
            if let Some(signature) = address.query {
                builder = builder.with_config(AzureConfigKey::SasKey, signature);
            }
            Arc::new(builder.build().map_err(failure)?)
        }
    })
}

/// Starts to find the object of a key; or else those under it, or under what it matches.
pub(super) fn list(bucket: Arc<dyn ObjectStore>, address: &Address) -> io::Result<Listing> {
    let (root, path) = (address.root(), address.path.to_owned());
    let wanted = Wanted::new(&path)?;
    let keys = spawn({
        let bucket = bucket.clone();
        async move { wanted.find(&*bucket).await }
    });
    Ok(Box::new(move || {
        let keys = keys().map_err(|cause| unreadable(&format!("{root}{path}"), cause))?;
        let entry = |key: Path| {
            let (bucket, name, path) = (bucket.clone(), format!("{root}/{key}"), PathBuf::from(key.as_ref()));
            let shown = name.clone();
            let whole = || Failure::of(io::ErrorKind::Unsupported, "its store doesn't serve ranges");
            let opener: Opener = Box::new(move || {
                spawn(async move { fetch::open(bucket, key, name).await?.ok_or_else(whole) })
            });
            Entry { path, remote: Some((shown, opener)) }
        };
        match keys {
            Found::Keys(keys) => Ok(keys.into_iter().map(entry).collect()),
            Found::Log(log) => Err(Error::ManagedTable { path: format!("{root}/{log}") }),
        }
    }))
}

struct Wanted {
    key: Path,
    is_folder: bool,
    /// The folders before any wildcard.
    prefix: Path,
    pattern: Option<Pattern>,
}

enum Found {
    Keys(Vec<Path>),
    /// A file of a table's log.
    Log(Path),
}

impl Wanted {
    fn new(path: &str) -> io::Result<Self> {
        let invalid = |problem: String| Failure::of(io::ErrorKind::InvalidInput, problem);
        let key = Path::parse(path).map_err(|_| {
            invalid("a name in its path is empty, is only dots, or has a control character".to_owned())
        })?;
        let prefix = key.parts().take_while(|name| !name.as_ref().contains(WILDCARDS)).collect();
        let pattern = path.contains(WILDCARDS).then(|| Pattern::new(key.as_ref())).transpose();
        let is_folder = path.is_empty() || path.ends_with('/');
        Ok(Self { is_folder, prefix, pattern: pattern.map_err(|error| invalid(error.to_string()))?, key })
    }

    async fn find(self, bucket: &dyn ObjectStore) -> io::Result<Found> {
        let _turn = turn().await?;
        let mut is_empty_object = false;
        if self.pattern.is_none() && !self.is_folder {
            match bucket.head(&self.key).await {
                Ok(found) if found.size > 0 => return Ok(Found::Keys(vec![self.key])),
                // It may stand for a folder.
                Ok(_) => is_empty_object = true,
                Err(object_store::Error::NotFound { .. }) => {}
                Err(error) => return Err(failure(error)),
            }
        }
        let (mut keys, mut listed) = (Vec::new(), bucket.list(Some(&self.prefix)));
        // One too many is enough for the caller to refuse them.
        while keys.len() <= limits::FILES
            && let Some(ObjectMeta { location, size, .. }) = listed.try_next().await.map_err(failure)?
        {
            let Some(match_len) = self.matched(location.as_ref()) else { continue };
            let (matched, below) = location.as_ref().split_at(match_len);
            if !is_meant(matched[self.prefix.as_ref().len()..].as_ref(), self.key.as_ref()) {
                continue;
            } else if below.split('/').any(|name| TABLE_LOGS.contains(&name)) {
                return Ok(Found::Log(location));
            }
            // Consoles make a folder by storing nothing under its name.
            let is_folder = size == 0
                && location.filename().is_some_and(|name| name.contains('=') || !name.contains('.'));
            if !is_folder && location != self.prefix && is_meant(below.as_ref(), "") {
                keys.push(location);
            }
        }
        if keys.is_empty() && is_empty_object {
            keys.push(self.key);
        }
        Ok(Found::Keys(keys))
    }

    /// The length of the shortest start of a key, being the whole or one of its folders, that is wanted.
    fn matched(&self, key: &str) -> Option<usize> {
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        let Some(pattern) = &self.pattern else {
            return key.starts_with(self.prefix.as_ref()).then_some(self.prefix.as_ref().len());
        };
        let ends = key.match_indices('/').map(|(at, _)| at).chain([key.len()]);
        let mut ends =
            ends.filter(|&end| end > self.prefix.as_ref().len() && key.starts_with(self.prefix.as_ref()));
        ends.find(|&end| key[..end] == *self.key.as_ref() || pattern.matches_with(&key[..end], options))
    }
}
