//! A file that is being written, and is not yet in its place.

use std::fs::File;
use std::io;
use std::path::Path;

use tempfile::{Builder, NamedTempFile};

/// It has the permissions of any new file; `tempfile`'s own are for the owner alone.
pub(super) enum Draft {
    /// It has no name until it is whole, so not even a kill leaves anything behind.
    #[cfg(target_os = "linux")]
    Unnamed(File),
    /// It has a hidden name, which is removed if it is dropped.
    Hidden(NamedTempFile),
}

impl Draft {
    pub(super) fn new_in(folder: &Path) -> io::Result<Self> {
        #[cfg(target_os = "linux")]
        if let Some(file) = linux::unnamed_in(folder) {
            return Ok(Self::Unnamed(file));
        }
        hidden().make_in(folder, |path| File::create_new(path)).map(Self::Hidden)
    }

    pub(super) fn file(&mut self) -> &mut File {
        match self {
            #[cfg(target_os = "linux")]
            Self::Unnamed(file) => file,
            Self::Hidden(file) => file.as_file_mut(),
        }
    }

    /// Puts it at `path`, which is in its `folder`, in one step.
    pub(super) fn publish(self, folder: &Path, path: &Path) -> io::Result<()> {
        let name = match self {
            // A link can't replace a file, but a rename can.
            #[cfg(target_os = "linux")]
            Self::Unnamed(file) => {
                hidden().make_in(folder, |name| linux::link(&file, name))?.into_temp_path()
            }
            Self::Hidden(file) => file.into_temp_path(),
        };
        name.persist(path).map_err(|refusal| refusal.error)
    }
}

fn hidden() -> Builder<'static, 'static> {
    let mut builder = Builder::new();
    builder.prefix(".arrowwood-");
    builder
}

#[cfg(target_os = "linux")]
mod linux {
    use std::fs::File;
    use std::io;
    use std::os::fd::AsRawFd;
    use std::path::{Path, PathBuf};

    use rustix::fs::{AtFlags, CWD, Mode, OFlags, linkat, open};

    /// Not every file system can make one, and naming it later needs `/proc`.
    pub(super) fn unnamed_in(folder: &Path) -> Option<File> {
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        let file = File::from(open(folder, flags, Mode::from_raw_mode(0o666)).ok()?);
        alias(&file).exists().then_some(file)
    }

    pub(super) fn link(file: &File, name: &Path) -> io::Result<()> {
        Ok(linkat(CWD, alias(file), CWD, name, AtFlags::SYMLINK_FOLLOW)?)
    }

    fn alias(file: &File) -> PathBuf {
        format!("/proc/self/fd/{}", file.as_raw_fd()).into()
    }
}
