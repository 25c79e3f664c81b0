//! Files that are written whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use same_file::is_same_file;
use tempfile::NamedTempFile;

use crate::Error;

/// A path that is fit to be written: its folder exists, and it is none of the job's inputs.
///
/// Make one before the work starts, so that a mistyped path doesn't cost the result.
#[derive(Clone, Debug)]
pub struct OutputFile {
    path: PathBuf,
}

impl OutputFile {
    /// Checks `path` against the files that the job reads. Nothing is written yet.
    pub fn new(path: impl Into<PathBuf>, inputs: &[&Path]) -> Result<Self, Error> {
        let output = Self { path: path.into() };
        if output.path.is_dir() {
            return Err(output.failed(io::ErrorKind::IsADirectory.into()));
        }
        if !folder_of(&output.path).is_dir() {
            return Err(output.failed(io::Error::new(io::ErrorKind::NotFound, "its folder doesn't exist")));
        }
        // Comparing would open both files, which blocks on a pipe.
        let is_output = |input: &&Path| input.is_file() && is_same_file(input, &output.path).unwrap_or(false);
        if output.path.is_file() && inputs.iter().any(is_output) {
            return Err(Error::OutputIsInput { path: output.path });
        }
        Ok(output)
    }

    /// The path as given.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Replaces the file with what `fill` writes, through a buffer.
    pub fn write(&self, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Error> {
        self.write_with(|file| {
            let mut out = BufWriter::new(file);
            fill(&mut out).and_then(|()| out.flush()).map_err(|cause| self.failed(cause))
        })
    }

    /// Lets `fill` write a temporary file beside this one, which takes its place if all goes well.
    pub(crate) fn write_with<T>(&self, fill: impl FnOnce(&mut File) -> Result<T, Error>) -> Result<T, Error> {
        let failed = |error| self.failed(error);
        let existing = fs::metadata(&self.path).ok();
        if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
            // A pipe or a device, such as /dev/null, must be written to and not replaced.
            return fill(&mut File::options().write(true).open(&self.path).map_err(failed)?);
        }
        // A symbolic link keeps pointing where it did.
        let path = fs::canonicalize(&self.path).unwrap_or_else(|_| self.path.clone());
        let mut draft = draft_in(folder_of(&path)).map_err(failed)?;
        if let Some(existing) = existing {
            draft.as_file().set_permissions(existing.permissions()).map_err(failed)?;
        }
        let result = fill(draft.as_file_mut())?;
        draft.as_file().sync_all().map_err(failed)?;
        draft.persist(path).map_err(|refusal| failed(refusal.error))?;
        Ok(result)
    }

    pub(crate) fn failed(&self, cause: io::Error) -> Error {
        Error::Write { path: Some(self.path.clone()), cause }
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// A temporary file with the permissions of any new file; `tempfile`'s own are for the owner alone.
fn draft_in(folder: &Path) -> io::Result<NamedTempFile> {
    tempfile::Builder::new().prefix(".arrowwood-").make_in(folder, |path| File::create_new(path))
}
