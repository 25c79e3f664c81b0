//! The files of a source's paths and URLs.

use std::path::Path;

use arrowwood_table::{Error, limits};

use crate::files::paths::{Entry, Listing, files_of, too_many_files};
use crate::files::select::{Origin, select_files};
use crate::storage::address::{Address, is_url, shown_path};

/// The files of some paths and URLs, in the order given, and each only once.
pub(super) fn entries_of(paths: &[impl AsRef<Path>]) -> Result<Vec<Entry>, Error> {
    #[cfg(feature = "remote")]
    let mut stores = crate::remote::Stores::default();
    let list = |path: &Path| -> Result<Listing, Error> {
        let Some(address) = Address::of(path).filter(|_| is_url(path)) else {
            let files = files_of(path)?;
            let entry = |path| Entry { path, remote: None, origin: Origin::Disk };
            return Ok(Box::new(move || Ok(files.into_iter().map(entry).collect())));
        };
        let cure = match address.service() {
            #[cfg(feature = "remote")]
            Some(_) => return stores.list(&address),
            #[cfg(not(feature = "remote"))]
            Some(_) => "build with the `remote` feature",
            None => "give a plain path, or one that starts with file:///, s3://, gs://, az:// or https://",
        };
        Err(Error::UnsupportedFormat { file: shown_path(path), format: "a kind of URL", cure })
    };
    // They are all started first, so that remote ones run side by side.
    let listings = paths.iter().map(AsRef::as_ref).map(list).collect::<Result<Vec<_>, _>>()?;
    let mut entries = Vec::new();
    for (listing, path) in listings.into_iter().zip(paths) {
        let mut found = listing()?;
        if found.is_empty() {
            return Err(Error::NoFiles { path: shown_path(path.as_ref()) });
        } else if entries.len() + found.len() > limits::FILES {
            return Err(too_many_files(path.as_ref()));
        }
        found.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        entries.append(&mut found);
    }
    select_files(entries)
}
