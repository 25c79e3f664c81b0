//! Files that are written whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::iter::successors;
use std::path::{Path, PathBuf};

use arrowwood_io::{STANDARD_INPUT, files_of, is_url, local_path, shown_path};
use arrowwood_model::Model;
use same_file::Handle;

use super::draft::Draft;
use super::escaped_for;
use crate::{Error, TableFormat};

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

/// A path that is fit to be written: it and its folder allow that, and it is none of the job's inputs.
///
/// Make one before the work starts, so that a mistyped path doesn't cost the result.
#[derive(Clone, Debug)]
pub struct OutputFile {
    path: PathBuf,
}

impl OutputFile {
    /// Checks `path` against the files, folders and patterns that the job reads. Nothing is written yet.
    pub fn new(path: impl Into<PathBuf>, inputs: &[&Path]) -> Result<Self, Error> {
        let output = Self { path: local_path(&path.into()).into_owned() };
        if is_url(&output.path) {
            return Err(Error::NotLocal { file: shown_path(&output.path) });
        }
        if output.path.is_dir() {
            return Err(output.failed(io::ErrorKind::IsADirectory.into()));
        }
        if !folder_of(&output.path).is_dir() {
            return Err(output.failed(io::Error::new(io::ErrorKind::NotFound, "its folder doesn't exist")));
        }
        if output.path.is_file() && inputs.iter().any(|input| output.is_among(input)) {
            return Err(Error::OutputIsInput { path: output.path });
        }
        if TableFormat::of(&output.path).is_ok()
            && inputs.iter().any(|input| output.is_inside(&local_path(input)))
        {
            return Err(Error::OutputInInput { path: output.path });
        }
        output.draft().map_err(|cause| output.failed(cause))?;
        Ok(output)
    }

    /// Like [`new`](Self::new), for a model, which must not take the place of a table.
    pub fn for_model(path: impl Into<PathBuf>, inputs: &[&Path]) -> Result<Self, Error> {
        let output = Self::new(path, inputs)?;
        if TableFormat::of(&output.path).is_ok() || output.path.as_os_str() == STANDARD_INPUT {
            return Err(Error::NotForModel { path: output.path });
        }
        Ok(output)
    }

    fn is_inside(&self, folder: &Path) -> bool {
        let [own, folder] = [folder_of(&self.path), folder].map(|path| path.canonicalize().ok());
        own.zip(folder).is_some_and(|(own, folder)| own.starts_with(folder))
    }

    /// Whether this file is one of those that an input stands for. If they can't be listed, reading will say so.
    fn is_among(&self, input: &Path) -> bool {
        let Ok(own) = Handle::from_path(&self.path) else { return false };
        let is_own = |file: &PathBuf| match file.as_os_str() == STANDARD_INPUT {
            true => Handle::stdin().is_ok_and(|other| other == own),
            // Opening a pipe would block.
            false => file.is_file() && Handle::from_path(file).is_ok_and(|other| other == own),
        };
        !is_url(input) && files_of(input).is_ok_and(|files| files.iter().any(is_own))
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

    /// Replaces the file with a model.
    pub fn write_model(&self, model: &Model) -> Result<(), Error> {
        self.write(|out| out.write_all(&model.to_json()))
    }

    /// Lets `fill` write a temporary file beside this one, which takes its place if all goes well.
    pub(crate) fn write_with<T>(
        &self,
        fill: impl FnOnce(&mut (dyn Write + Send)) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let failed = |error| self.failed(error);
        let Some((mut draft, path)) = self.draft().map_err(failed)? else {
            return fill(&mut escaped_for(File::options().write(true).open(&self.path).map_err(failed)?));
        };
        let result = fill(draft.file())?;
        draft.file().sync_all().map_err(failed)?;
        draft.publish(folder_of(&path), &path).map_err(failed)?;
        Ok(result)
    }

    /// An empty file that can take this one's place, and that place. There is none for a pipe or a device, such
    /// as /dev/null, which must be written to and not replaced.
    fn draft(&self) -> io::Result<Option<(Draft, PathBuf)>> {
        let existing = fs::metadata(&self.path).ok();
        if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
            return Ok(None);
        }
        // A symbolic link keeps pointing where it did, even if nothing is there yet.
        let follow = |link: &PathBuf| Some(folder_of(link).join(link.read_link().ok()?));
        let path = successors(Some(self.path.clone()), follow).take(MAX_LINKS).last().unwrap_or_default();
        let mut draft = Draft::new_in(folder_of(&path))?;
        if let Some(existing) = existing {
            // A rename heeds only the folder's permissions.
            if existing.permissions().readonly() {
                let cure = "it is read-only; make it writable, or choose another path";
                return Err(io::Error::new(io::ErrorKind::PermissionDenied, cure));
            }
            File::options().write(true).open(&path)?;
            #[cfg(unix)]
            {
                use std::os::unix::fs::{MetadataExt, fchown};
                // Only root may give a file away, and others may choose only among their own groups.
                _ = fchown(&*draft.file(), None, Some(existing.gid()));
                _ = fchown(&*draft.file(), Some(existing.uid()), None);
            }
            draft.file().set_permissions(existing.permissions())?;
        }
        Ok(Some((draft, path)))
    }

    pub(crate) fn failed(&self, cause: io::Error) -> Error {
        Error::Write { path: Some(self.path.clone()), cause }
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
