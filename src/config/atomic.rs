//! Replacing a file's content without changing what the file is.

use std::{
    fs::{self, Permissions},
    io::{self, Write},
    os::unix::fs::{MetadataExt, PermissionsExt, fchown},
    path::Path,
};

/// Writes `content` so that a crash leaves the old content or the new.
///
/// A symbolic link is followed, and mode and owner are kept. A new file gets `new_mode`, less the
/// umask. Where a rename would change what the file is (it has other hard links, an owner that
/// cannot be handed on, or a folder that takes no new file), it is written in place.
pub fn write_atomically(path: &Path, content: &[u8], new_mode: u32) -> io::Result<()> {
    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let folder = path.parent().unwrap_or(Path::new("."));
    let mut builder = tempfile::Builder::new();
    builder.prefix(".alta-write-");
    let mut staged = match fs::metadata(&path) {
        Err(_) => {
            fs::create_dir_all(folder)?;
            builder.permissions(Permissions::from_mode(new_mode)).tempfile_in(folder)?
        }
        Ok(old) => {
            // A rename would get round a read-only file.
            let mut in_place = fs::OpenOptions::new().write(true).open(&path)?;
            let twin = builder.tempfile_in(folder).and_then(|twin| {
                fchown(twin.as_file(), Some(old.uid()), Some(old.gid()))?;
                twin.as_file().set_permissions(old.permissions())?;
                Ok(twin)
            });
            match twin {
                Ok(twin) if old.nlink() == 1 => twin,
                Err(error) if error.kind() != io::ErrorKind::PermissionDenied => return Err(error),
                _ => {
                    in_place.write_all(content)?;
                    in_place.set_len(content.len() as u64)?;
                    return in_place.sync_data();
                }
            }
        }
    };
    staged.write_all(content)?;
    staged.as_file().sync_data()?;
    staged.persist(&path)?;
    Ok(())
}

/// Makes writers of the files in `folder` take turns, across threads and processes, until the result
/// is dropped. A file cannot be locked for this, since a write replaces it. Some network file systems
/// cannot lock a folder, and there each writer goes ahead alone.
pub fn lock_folder(folder: &Path) -> io::Result<fs::File> {
    let lock = fs::File::open(folder)?;
    let _ = lock.lock();
    Ok(lock)
}
