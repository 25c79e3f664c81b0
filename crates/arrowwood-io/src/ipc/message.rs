//! Arrays as bytes, for messages and temporary files.

use arrow::array::{ArrayRef, RecordBatch};
use arrow::buffer::Buffer;
use arrow::error::ArrowError;
use arrow::ipc::reader::StreamDecoder;
use arrow::ipc::writer::StreamWriter;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

/// A batch as an Arrow IPC stream.
pub fn to_ipc(batch: &RecordBatch) -> Result<Vec<u8>, ArrowError> {
    let mut writer = StreamWriter::try_new(Vec::new(), batch.schema_ref())?;
    writer.write(batch).and_then(|()| writer.into_inner())
}

/// The batch that [`to_ipc`] wrote, which shares the memory of those bytes if they are aligned.
pub fn from_ipc(mut bytes: Buffer) -> Result<RecordBatch, ArrowError> {
    StreamDecoder::new().decode(&mut bytes)?.ok_or_else(|| ArrowError::IpcError("it is cut short".to_owned()))
}

/// An array that serialises, with its type.
#[derive(Clone, Debug)]
pub struct IpcArray(pub ArrayRef);

impl IpcArray {
    pub(crate) fn to_bytes(&self) -> Result<Vec<u8>, ArrowError> {
        to_ipc(&RecordBatch::try_from_iter_with_nullable([("", self.0.clone(), true)])?)
    }

    pub(crate) fn from_bytes(bytes: Buffer) -> Result<Self, ArrowError> {
        Ok(Self(from_ipc(bytes)?.project(&[0])?.column(0).clone()))
    }
}

impl Serialize for IpcArray {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&self.to_bytes().map_err(ser::Error::custom)?)
    }
}

impl<'de> Deserialize<'de> for IpcArray {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_bytes(<&[u8]>::deserialize(deserializer)?.into()).map_err(de::Error::custom)
    }
}
