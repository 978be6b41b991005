//! Where a result goes: a file that is replaced whole or not at all, or a stream that is added to.

use std::fs::{self, File};
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::path::{Path, PathBuf};

use super::output::ignore_closed_pipe;
use crate::model::{Error, Result};
use crate::util::atomic_file::AtomicFile;
use crate::util::file_identity::{FileIdentity, link_chain};

/// A place to write to, checked before the work that fills it begins.
pub(super) struct Destination {
    /// As the user gave it. `None` for standard output when no file was named.
    given: Option<PathBuf>,
    kind: DestinationKind,
    is_readable_by_all: bool,
}

enum DestinationKind {
    Stdout,
    Stderr,
    /// Another file that the shell has opened, such as `/dev/fd/3`.
    Descriptor(File),
    /// A device or a named pipe. It is opened late, because opening a pipe waits for its reader.
    Device(PathBuf),
    /// Where any symbolic links lead, so that their target is replaced and they stay.
    File(PathBuf),
}

impl Destination {
    pub const STDOUT: Self = Self {
        given: None,
        kind: DestinationKind::Stdout,
        is_readable_by_all: false,
    };

    /// Fails if the path cannot be written. What is there stays as it is.
    pub fn open(path: &Path) -> Result<Self> {
        let kind =
            DestinationKind::of(path).map_err(|cause| Error::write(path.display(), cause))?;
        Ok(Self {
            given: Some(path.into()),
            kind,
            is_readable_by_all: false,
        })
    }

    /// For metrics, which node_exporter reads as another user. The umask must not keep it out.
    pub fn readable_by_all(mut self) -> Self {
        self.is_readable_by_all = true;
        self
    }

    pub fn name(&self) -> String {
        let given = self.given.as_ref();
        given.map_or("standard output".into(), |path| path.display().to_string())
    }

    pub fn given(&self) -> Option<&Path> {
        self.given.as_deref()
    }

    /// Whether writing replaces what is there. If not, it adds to it.
    pub fn replaces(&self) -> bool {
        matches!(self.kind, DestinationKind::File(_))
    }

    pub fn is_terminal(&self) -> bool {
        match &self.kind {
            DestinationKind::Stdout => io::stdout().is_terminal(),
            DestinationKind::Stderr => io::stderr().is_terminal(),
            DestinationKind::Descriptor(file) => file.is_terminal(),
            DestinationKind::Device(_) | DestinationKind::File(_) => false,
        }
    }

    pub fn refuse_parquet_on_terminal(&self) -> Result<()> {
        if self.is_terminal() {
            return Err(Error::usage("Parquet is not text; name a file with -o"));
        }
        Ok(())
    }

    /// The regular file that would be changed, if any.
    pub fn identity(&self) -> Option<FileIdentity> {
        match &self.given {
            Some(path) => FileIdentity::of(path),
            None => FileIdentity::of_stdout(),
        }
    }

    /// A reader that closes its pipe ends the writing, and is no error.
    pub fn write(&self, write: impl FnOnce(&mut (dyn Write + Send)) -> Result<()>) -> Result<()> {
        let failed = |cause| self.failure(cause);
        let write_to = |out: &mut (dyn Write + Send)| {
            ignore_closed_pipe(write(out).and_then(|()| out.flush().map_err(failed)))
        };
        match &self.kind {
            DestinationKind::Stdout => write_to(&mut io::stdout()),
            DestinationKind::Stderr => write_to(&mut io::stderr()),
            DestinationKind::Descriptor(file) => write_to(&mut &*file),
            DestinationKind::Device(path) => write_to(&mut append_to(path).map_err(failed)?),
            DestinationKind::File(path) => {
                let mut staged = stage(path).map_err(failed)?;
                if let Ok(old) = fs::metadata(path) {
                    let file = staged.file();
                    file.set_permissions(old.permissions()).map_err(failed)?;
                }
                if self.is_readable_by_all {
                    let_all_read(staged.file()).map_err(failed)?;
                }
                write_to(staged.file())?;
                staged.commit(path).map_err(failed)
            }
        }
    }

    /// Adds to the output, a file too. It is opened each time, so it may be rotated. A reader that
    /// has closed its pipe is an error, which tells a loop to stop.
    pub fn append(&self, bytes: &[u8]) -> Result<()> {
        let write_to = |out: &mut dyn Write| out.write_all(bytes).and_then(|()| out.flush());
        let written = match &self.kind {
            DestinationKind::Stdout => write_to(&mut io::stdout()),
            DestinationKind::Stderr => write_to(&mut io::stderr()),
            DestinationKind::Descriptor(file) => write_to(&mut &*file),
            DestinationKind::Device(path) | DestinationKind::File(path) => {
                let file = File::options().append(true).create(true).open(path);
                file.and_then(|mut file| write_to(&mut file))
            }
        };
        written.map_err(|cause| self.failure(cause))
    }

    pub fn failure(&self, cause: io::Error) -> Error {
        match &self.given {
            Some(path) => Error::write(path.display(), cause),
            None => Error::write("to standard output", cause),
        }
    }
}

impl DestinationKind {
    fn of(path: &Path) -> io::Result<Self> {
        if let Some(descriptor) = link_chain(path).find(|step| is_descriptor(step)) {
            // Opening these two again would lose the shell's position, and fails for a socket.
            let is_own =
                |name: &str| link_chain(Path::new(name)).next().as_ref() == Some(&descriptor);
            return Ok(if is_own("/dev/fd/1") {
                Self::Stdout
            } else if is_own("/dev/fd/2") {
                Self::Stderr
            } else {
                Self::Descriptor(append_to(path)?)
            });
        }
        let ends_in_slash = path.to_string_lossy().ends_with(std::path::is_separator);
        match fs::metadata(path) {
            _ if ends_in_slash || path.is_dir() => Err(ErrorKind::IsADirectory.into()),
            Ok(metadata) if !metadata.is_file() => Ok(Self::Device(path.into())),
            Err(cause) if cause.kind() != ErrorKind::NotFound => Err(cause),
            _ => {
                let target = link_chain(path).last().unwrap_or_else(|| path.into());
                // The cause's own message would name the temporary file.
                stage(&target).map_err(|cause| match cause.kind() {
                    ErrorKind::NotFound => io::Error::other("its folder does not exist"),
                    kind => kind.into(),
                })?;
                Ok(Self::File(target))
            }
        }
    }
}

/// Whether a path, whose folder is resolved, stands for a file that a process has open.
fn is_descriptor(path: &Path) -> bool {
    path.parent().is_some_and(|folder| {
        folder == Path::new("/dev/fd") || (folder.starts_with("/proc") && folder.ends_with("fd"))
    })
}

#[cfg(unix)]
fn let_all_read(file: &File) -> io::Result<()> {
    use std::os::unix::fs::PermissionsExt;
    let mode = file.metadata()?.permissions().mode();
    file.set_permissions(fs::Permissions::from_mode(mode | 0o444))
}

/// The file takes its permissions from its folder.
#[cfg(not(unix))]
fn let_all_read(_: &File) -> io::Result<()> {
    Ok(())
}

fn append_to(path: &Path) -> io::Result<File> {
    File::options().append(true).open(path)
}

fn stage(path: &Path) -> io::Result<AtomicFile> {
    AtomicFile::new(path.parent().unwrap_or(path))
}
