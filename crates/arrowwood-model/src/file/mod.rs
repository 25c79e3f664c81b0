//! The model file: a JSON envelope that names the format and guards the model with a checksum.

mod forest;
mod gaps;
mod model;
mod scalar;
mod tree;

use serde::Deserialize;
use serde_json::value::RawValue;

use self::forest::StoredForest;
use self::model::StoredModel;
use crate::model::{Model, Node};

pub use self::scalar::{Number, Scalar};

const FORMAT: &str = "arrowwood-model";
/// The newest version, which is the one written. Every older one must still be read.
const VERSION: u64 = 2;

/// Why some bytes are not a usable model.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FileError {
    /// They are some other kind of file.
    #[error("not an Arrowwood model; give a file that `arrowwood train -o` saved")]
    NotAModel,
    /// They end early.
    #[error("the model file is cut short; copy it again, or train again")]
    Truncated,
    /// They are not the bytes that were saved.
    #[error("the model file was damaged or edited, and fails its checksum; copy it again, or train again")]
    Altered,
    /// A later release wrote them.
    #[error(
        "the model file has format version {version}, but this release reads up to {VERSION}; upgrade Arrowwood"
    )]
    TooNew {
        /// The file's format version.
        version: u64,
    },
    /// The checksum is right, but what it covers is no model.
    #[error("the model file is invalid ({}); train again", reason.replace(char::is_control, " "))]
    Invalid {
        /// The rule that is broken.
        reason: String,
    },
}

/// The fields that every version of the file has. What the last two hold is up to the version.
#[derive(Deserialize)]
struct Envelope<'a> {
    format: String,
    version: u64,
    #[serde(borrow)]
    checksum: Option<&'a RawValue>,
    #[serde(borrow)]
    model: Option<&'a RawValue>,
}

impl Model {
    /// The bytes of the model's file. Equal models give equal bytes.
    pub fn to_json(&self) -> Vec<u8> {
        // The header's length doesn't depend on the checksum, so it can be filled in afterwards.
        let stored = StoredModel::new(self);
        let mut file = Vec::with_capacity(
            self.likely_file_size() + stored.forest.as_ref().map_or(0, StoredForest::likely_size),
        );
        file.extend(header(0).bytes());
        let start = file.len();
        serde_json::to_writer(&mut file, &stored).expect("plain data can be written to memory");
        let checksum = crc32fast::hash(&file[start..]);
        file[..start].copy_from_slice(header(checksum).as_bytes());
        file.push(b'}');
        file
    }

    /// A generous guess. Growing the buffer would cost as much as filling it, since fresh memory is slow.
    fn likely_file_size(&self) -> usize {
        let listed_levels = |node: &Node| node.split.as_ref().map_or(0, |split| split.test.listed_levels());
        self.tree.nodes.iter().map(|node| 64 + 8 * node.class_weights().len() + 2 * listed_levels(node)).sum()
    }

    /// Reads what [`Self::to_json`] wrote, in this release or an earlier one.
    pub fn from_json(file: &[u8]) -> Result<Self, FileError> {
        // A file that is just as this release writes it needs no scan to find its model.
        let body = file.get(header(0).len()..).and_then(|rest| rest.strip_suffix(b"}"));
        let body = body.filter(|body| file.starts_with(header(crc32fast::hash(body)).as_bytes()));
        let body = body.map_or_else(|| unwrapped(file), Ok)?;
        let invalid = |reason: String| FileError::Invalid { reason };
        let stored: StoredModel = serde_json::from_slice(body).map_err(|error| invalid(error.to_string()))?;
        stored.into_model().map_err(|reason| invalid(reason.to_owned()))
    }
}

/// The model in an envelope, if that is of a known version and its checksum holds.
fn unwrapped(file: &[u8]) -> Result<&[u8], FileError> {
    let envelope: Envelope = serde_json::from_slice(file).map_err(|error| unparsable(file, &error))?;
    if envelope.format != FORMAT {
        return Err(FileError::NotAModel);
    }
    if envelope.version > VERSION {
        return Err(FileError::TooNew { version: envelope.version });
    }
    let body = envelope.model.ok_or(FileError::Altered)?.get().as_bytes();
    let checksum = checksum_json(crc32fast::hash(body));
    if envelope.version == 0 || envelope.checksum.map(RawValue::get) != Some(&checksum) {
        return Err(FileError::Altered);
    }
    Ok(body)
}

fn header(checksum: u32) -> String {
    format!(r#"{{"format":"{FORMAT}","version":{VERSION},"checksum":{},"model":"#, checksum_json(checksum))
}

fn checksum_json(checksum: u32) -> String {
    format!(r#""crc32:{checksum:08x}""#)
}

fn unparsable(file: &[u8], error: &serde_json::Error) -> FileError {
    let signature = format!(r#"{{"format":"{FORMAT}""#);
    match file.iter().zip(signature.as_bytes()).all(|(a, b)| a == b) {
        // A cut within a number is reported as a bad number, not as an early end.
        true if error.is_eof() || !file.trim_ascii_end().ends_with(b"}") => FileError::Truncated,
        true => FileError::Altered,
        false => FileError::NotAModel,
    }
}

/// Serialises a model as the bytes of its file.
pub mod as_file {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    use crate::model::Model;

    /// Writes the file as bytes.
    pub fn serialize<S: Serializer>(model: &Model, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&model.to_json())
    }

    /// Reads those bytes, with all the checks of [`Model::from_json`].
    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Model, D::Error> {
        Model::from_json(<&[u8]>::deserialize(deserializer)?).map_err(D::Error::custom)
    }
}
