//! A private, bounded folder of entries, which any number of processes share without a lock.
//!
//! An entry is [`MAGIC`], the digest of the rest, the key's length, the key and the image. Numbers have 8 bytes, the
//! lowest first. It is written under another name and then renamed, and the digest shows what a crash has damaged.

use std::fs::{self, DirBuilder, File, Metadata, OpenOptions};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read, Write};
#[cfg(unix)]
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, process};

use super::digest;

/// It ends in the version of the format.
const MAGIC: &[u8] = b"gpubind kernel 1";
/// Of every file that the store may delete.
const EXTENSION: &str = "kernel";
/// Each write lists the folder.
const MAX_ENTRIES: usize = 4096;

pub(super) struct Store {
    folder: PathBuf,
    limit: u64,
}

impl Store {
    /// The user's, unless it is switched off or others could reach it.
    #[inline]
    pub(super) fn for_user(limit: usize) -> Option<Self> {
        let named = |name| env::var_os(name).filter(|path| !path.is_empty()).map(PathBuf::from);
        let absolute = |name| named(name).filter(|path| path.is_absolute());
        let caches = match cfg!(windows) {
            true => absolute("LOCALAPPDATA"),
            false => absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache"))),
        };
        Self::open(&named("GPUBIND_CACHE_DIR").or_else(|| Some(caches?.join("gpubind")))?, limit)
    }

    #[inline]
    fn open(root: &Path, limit: usize) -> Option<Self> {
        if limit == 0 {
            return None;
        }
        let (folder, mut builder) = (root.join("kernels"), DirBuilder::new());
        #[cfg(unix)]
        builder.mode(0o700);
        builder.recursive(true).create(&folder).ok()?;
        is_private(&fs::metadata(&folder).ok()?).then_some(Self { folder, limit: limit as u64 })
    }

    #[inline]
    fn path(&self, key: &[u8]) -> PathBuf {
        self.folder.join(format!("{:016x}.{EXTENSION}", digest(key)))
    }

    /// A name that no one else uses. Processes in several containers can have one number, so it has a random part.
    #[inline]
    pub(super) fn scratch(&self) -> PathBuf {
        self.folder.join(format!("{}-{:016x}.{EXTENSION}", process::id(), RandomState::new().hash_one(())))
    }

    #[inline]
    pub(super) fn read(&self, key: &[u8]) -> Option<Vec<u8>> {
        let (file, mut entry) = (OpenOptions::new().read(true).write(true).open(self.path(key)).ok()?, Vec::new());
        // The folder may have been exchanged since it was checked.
        file.metadata().ok().filter(|file| file.is_file() && is_private(file))?;
        (&file).take(self.limit).read_to_end(&mut entry).ok()?;
        let (sum, rest) = entry.strip_prefix(MAGIC)?.split_first_chunk()?;
        let image = rest.strip_prefix(&(key.len() as u64).to_le_bytes())?.strip_prefix(key)?;
        if u64::from_le_bytes(*sum) != digest(rest) {
            return None;
        }
        let _ = file.set_modified(SystemTime::now());
        Some(image.to_vec())
    }

    #[inline]
    pub(super) fn write(&self, key: &[u8], image: &[u8]) -> io::Result<()> {
        let rest = [&(key.len() as u64).to_le_bytes(), key, image].concat();
        let entry = [MAGIC, &digest(&rest).to_le_bytes(), &rest].concat();
        if entry.len() as u64 <= self.limit {
            let (path, partial) = (self.path(key), self.scratch());
            if create(&partial)?.write_all(&entry).and_then(|()| fs::rename(&partial, path)).is_err() {
                fs::remove_file(partial)?;
            }
        }
        self.shrink()
    }

    /// Deletes what was used longest ago, which in time includes what a killed process left half written.
    #[inline]
    fn shrink(&self) -> io::Result<()> {
        let describe = |path: PathBuf| {
            let file = fs::metadata(&path).ok().filter(|_| path.extension().is_some_and(|it| it == EXTENSION))?;
            Some((file.modified().ok()?, file.len(), path))
        };
        let mut files: Vec<_> = fs::read_dir(&self.folder)?.flatten().filter_map(|it| describe(it.path())).collect();
        files.sort();
        let mut total = 0;
        for (newer, (_, bytes, path)) in files.iter().rev().enumerate() {
            total += bytes;
            if total > self.limit || newer >= MAX_ENTRIES {
                // Another process may have been first.
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}

#[inline]
fn create(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    options.mode(0o600);
    options.write(true).create_new(true).open(path)
}

#[inline]
#[cfg(unix)]
fn is_private(file: &Metadata) -> bool {
    unsafe extern "C" {
        safe fn geteuid() -> u32;
    }
    file.uid() == geteuid() && file.mode() & 0o077 == 0
}

/// Files inherit the access list of the user's profile.
#[inline]
#[cfg(windows)]
fn is_private(_: &Metadata) -> bool {
    true
}
