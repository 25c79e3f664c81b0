//! Object stores and web servers, through the object_store crate.
//!
//! Requests run on a [`runtime`] of our own, and the threads that decode wait for their answers.

mod bucket;
mod client;
mod cloud;
mod failure;
mod fetch;
mod runtime;
mod settings;
mod tls;
mod web;

use std::sync::Arc;

use arrowwood_table::Error;
use hashbrown::HashMap;
use object_store::client::HttpClient;

use self::bucket::Bucket;
use crate::files::paths::Listing;
use crate::storage::address::Address;
use crate::storage::object::unreadable;

/// The clients that one table's URLs share, by what they have before their paths.
#[derive(Default)]
pub(crate) struct Stores {
    buckets: HashMap<String, Arc<Bucket>>,
    servers: HashMap<String, HttpClient>,
}

impl Stores {
    /// Starts to find the files of a URL whose scheme is known.
    pub(crate) fn list(&mut self, address: &Address) -> Result<Listing, Error> {
        let (root, user) = (address.root(), address.user.unwrap_or_default());
        let listing = match address.service() {
            Some("http" | "https") => {
                shared(&mut self.servers, format!("{user}@{root}"), || web::client(address))
                    .and_then(|client| web::list(client, address))
            }
            service => shared(
                &mut self.buckets,
                format!("{service:?} {user}@{}?{:?}", address.host, address.query),
                || cloud::bucket(address),
            )
            .and_then(|bucket| cloud::list(bucket, address)),
        };
        listing.map_err(|cause| unreadable(&(root + address.path), cause))
    }
}

fn shared<T: Clone>(
    known: &mut HashMap<String, T>,
    key: String,
    make: impl FnOnce() -> std::io::Result<T>,
) -> std::io::Result<T> {
    let client = known.get(&key).cloned().map_or_else(make, Ok)?;
    known.insert(key, client.clone());
    Ok(client)
}
