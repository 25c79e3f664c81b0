//! Buckets of S3, Google Cloud Storage and Azure, and the objects that a key or a pattern stands for.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use arrowwood_table::limits;
use futures_util::TryStreamExt;
use glob::{MatchOptions, Pattern};
use hashbrown::HashSet;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use object_store::azure::{AzureConfigKey, MicrosoftAzureBuilder};
use object_store::gcp::GoogleCloudStorageBuilder;
use object_store::path::Path;
use object_store::{ClientConfigKey, ObjectMeta, ObjectStore, ObjectStoreExt};

use super::bucket::Bucket;
use super::client::{Connector, ODD_NAME};
use super::failure::failure;
use super::fetch;
use super::runtime::{permit, spawn};
use crate::files::logs::Log;
use crate::files::paths::{Entry, Listing, Opener, WILDCARDS, is_meant};
use crate::files::select::Origin;
use crate::storage::address::Address;
use crate::storage::object::{Failure, unreadable};

/// The bucket of a URL, with the settings and credentials of the environment.
pub(super) fn bucket(address: &Address) -> io::Result<Arc<Bucket>> {
    let service = address.service().unwrap_or_default();
    if address.user != address.container() || address.query.is_some() && service != "az" {
        let problem = "its credentials belong in the environment, not in the URL";
        return Err(Failure::of(io::ErrorKind::InvalidInput, problem));
    }
    // Whoever names an endpoint without TLS means it.
    let is_plain = |endpoint: Option<String>| endpoint.is_some_and(|url| url.starts_with("http://"));
    let (root, connector) = (address.root(), Connector::Bucket { signs_in_query: false });
    Ok(match service {
        "s3" => {
            let mut builder = AmazonS3Builder::from_env().with_bucket_name(address.host);
            if [AmazonS3ConfigKey::Endpoint, AmazonS3ConfigKey::S3Endpoint]
                .iter()
                .any(|key| is_plain(builder.get_config_value(key)))
            {
                builder = builder.with_allow_http(true);
            }
            Bucket::new(root, builder.with_http_connector(connector).build().map_err(failure)?)
        }
        "gs" => {
            let builder = GoogleCloudStorageBuilder::from_env().with_bucket_name(address.host);
            Bucket::new(root, builder.with_http_connector(connector).build().map_err(failure)?)
        }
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
            let connector = Connector::Bucket {
                signs_in_query: builder.get_config_value(&AzureConfigKey::SasKey).is_some(),
            };
            Bucket::new(root, builder.with_http_connector(connector).build().map_err(failure)?)
        }
    })
}

/// Starts to find the object of a key; or else those under it, or under what it matches.
pub(super) fn list(bucket: Arc<Bucket>, address: &Address) -> io::Result<Listing> {
    let (root, path) = (address.root(), address.path.to_owned());
    let wanted = Wanted::new(&path)?;
    let keys = spawn({
        let bucket = bucket.clone();
        async move { wanted.find(&bucket).await }
    });
    Ok(Box::new(move || {
        let keys = keys().map_err(|cause| unreadable(&format!("{root}{path}"), cause))?;
        let entry = |key: Path| {
            let origin = Origin::Bucket(bucket.clone());
            let (bucket, name, path) =
                (bucket.objects.clone(), format!("{root}/{key}"), PathBuf::from(key.as_ref()));
            let shown = name.clone();
            let whole = || Failure::of(io::ErrorKind::Unsupported, "its store doesn't serve ranges");
            let opener: Opener = Box::new(move || {
                spawn(async move { fetch::open(bucket, key, name).await?.ok_or_else(whole) })
            });
            Entry { path, remote: Some((shown, opener)), origin }
        };
        match keys {
            Found::Keys(keys) => Ok(keys.into_iter().map(entry).collect()),
            Found::Table(log, folder) => Err(log.refusal(format!("{root}/{folder}"))),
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
    /// A table's log, and the table's folder.
    Table(Log, String),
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

    async fn find(self, bucket: &Bucket) -> io::Result<Found> {
        let _permit = permit().await?;
        let (mut is_empty_object, mut denial) = (false, None);
        if self.pattern.is_none() && !self.is_folder {
            match bucket.objects.head(&self.key).await {
                Ok(found) if found.size > 0 => return Ok(Found::Keys(vec![self.key])),
                // It may stand for a folder.
                Ok(_) => is_empty_object = true,
                Err(object_store::Error::NotFound { .. }) => {}
                // Whoever may read only what is under a prefix is not told that the prefix itself is no object.
                Err(error @ object_store::Error::PermissionDenied { .. }) => denial = Some(failure(error)),
                Err(error) => return Err(failure(error)),
            }
        }
        let (mut keys, mut listed) = (Vec::new(), bucket.objects.list(Some(&self.prefix)));
        let mut empty = HashSet::new();
        // One too many is enough for the caller to refuse them.
        while keys.len() <= limits::FILES
            && let Some(ObjectMeta { location, size, .. }) = listed.try_next().await.map_err(failure)?
        {
            bucket.saw(&location);
            let Some(match_len) = self.matched(location.as_ref()) else { continue };
            let (matched, below) = location.as_ref().split_at(match_len);
            if !is_meant(matched[self.prefix.as_ref().len()..].as_ref(), self.key.as_ref()) {
                continue;
            } else if let Some(log) = below.split('/').find_map(|name| Log::named(name.as_ref())) {
                let folders = below.split('/').take_while(|name| Log::named(name.as_ref()).is_none());
                return Ok(Found::Table(log, matched.to_owned() + &folders.collect::<Vec<_>>().join("/")));
            }
            // Some tools make a folder by storing nothing under its name, with no slash after it.
            let is_folder = size == 0
                && location.filename().is_some_and(|name| name.contains('=') || !name.contains('.'));
            if is_folder || location == self.prefix || !is_meant(below.as_ref(), "") {
                continue;
            } else if location
                .parts()
                .any(|name| matches!(name.as_ref().strip_prefix(ODD_NAME), Some("" | "." | "..")))
            {
                let key = location.as_ref().replace(ODD_NAME, "");
                let problem = format!(
                    "a name in the key {key:?} is empty or only dots; rename it, or give a pattern that leaves it out"
                );
                return Err(Failure::of(io::ErrorKind::InvalidInput, problem));
            } else if size == 0 {
                empty.insert(location.to_string());
            }
            keys.push(location);
        }
        bucket.saw_all_under(&self.prefix);
        if !empty.is_empty() {
            let folders = keys
                .iter()
                .flat_map(|key| key.as_ref().match_indices('/').map(|(at, _)| &key.as_ref()[..at]));
            let folders: HashSet<_> =
                folders.filter_map(|folder| empty.get(folder)).map(String::as_str).collect();
            keys.retain(|key| !folders.contains(key.as_ref()));
        }
        if keys.is_empty() && is_empty_object {
            keys.push(self.key);
        } else if let Some(denial) = denial.filter(|_| keys.is_empty()) {
            return Err(denial);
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
