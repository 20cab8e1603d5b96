//! A log file that stays small.

use std::{
    fs::{self, File, OpenOptions},
    io::{self, Write},
    os::unix::fs::{MetadataExt, OpenOptionsExt},
    path::PathBuf,
};

const LIMIT: u64 = 1 << 20;

/// Appends to a file, which becomes `NAME.old` at 1 MB. Several processes can share it.
pub struct LogFile {
    path: PathBuf,
    open: Option<File>,
}

impl LogFile {
    /// Nothing is created before the first write.
    pub fn new(path: PathBuf) -> Self {
        Self { path, open: None }
    }
}

impl Write for LogFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let file = match &mut self.open {
            Some(file) => file,
            closed => {
                self.path.parent().map_or(Ok(()), super::private_dir)?;
                closed.insert(
                    OpenOptions::new().append(true).create(true).mode(0o600).open(&self.path)?,
                )
            }
        };
        let (written, ours) = (file.write(bytes)?, file.metadata()?);
        if ours.len() > LIMIT {
            self.open = None;
            // Unless another process has moved it already.
            if fs::metadata(&self.path).is_ok_and(|named| named.ino() == ours.ino()) {
                fs::rename(&self.path, self.path.with_added_extension("old"))?;
            }
        }
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
