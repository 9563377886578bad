//! Code on its way to a driver, and what the driver's compiler says about it.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};
use std::{fs, io};

use crate::{Error, ErrorKind, Result, base};

/// A copy of a code object as drivers want it: aligned, with a NUL after it, and staying in place when it is moved.
pub struct Image {
    words: Vec<u128>,
    size: usize,
}

impl Image {
    /// Copies `code`. A byte order mark, which an editor may have put before text, is left out.
    #[inline]
    #[track_caller]
    pub fn new(code: &[u8]) -> Result<Self> {
        let code = code.strip_prefix("\u{feff}".as_bytes()).unwrap_or(code);
        match code {
            [] => Err(Error::new(ErrorKind::InvalidImage, "the image is empty")),
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => {
                Err(Error::new(ErrorKind::InvalidImage, "the image is UTF-16 text; save it as UTF-8"))
            }
            _ => {
                let mut words = vec![0u128; code.len() / size_of::<u128>() + 1];
                bytemuck::cast_slice_mut(&mut words)[..code.len()].copy_from_slice(code);
                Ok(Self { words, size: code.len() })
            }
        }
    }

    /// The contents of a file. Drivers get a copy, since some would map the file and see later changes to it.
    #[inline]
    #[track_caller]
    pub fn read(path: &Path) -> Result<Vec<u8>> {
        let read = |about: fs::Metadata| match about.is_file() {
            true => fs::read(path),
            false => Err(io::Error::other("it is not a regular file")),
        };
        match fs::metadata(path).and_then(read) {
            Ok(code) => Ok(code),
            Err(error) => {
                let kind = if error.kind() == io::ErrorKind::NotFound { ErrorKind::NotFound } else { ErrorKind::Other };
                Err(Error::new(kind, format!("cannot read {}: {error}", path.display())))
            }
        }
    }

    /// Where it starts.
    #[inline]
    pub fn address(&self) -> usize {
        self.words.as_ptr().expose_provenance()
    }

    /// Whether its kernels may share state that no argument names. Only PTX and NVIDIA's ELF files are known not to.
    #[inline]
    pub(crate) fn may_have_variables(&self) -> bool {
        const NVIDIA_MACHINE: [u8; 2] = [190, 0];
        let code = &bytemuck::cast_slice::<_, u8>(&self.words)[..self.size];
        let has = |text: &[u8]| code.windows(text.len()).any(|it| it == text);
        match std::str::from_utf8(code) {
            Ok(text) if text.contains(".target") => {
                text.split_whitespace().any(|it| it == ".global" || it == "vprintf" || it == "malloc")
            }
            _ if code.starts_with(b"\x7fELF") && code.get(18..20) == Some(&NVIDIA_MACHINE) => {
                has(b".nv.global") || has(b"malloc")
            }
            _ => true,
        }
    }

    /// Its bytes, without the NUL.
    #[inline]
    pub fn size(&self) -> usize {
        self.size
    }
}

/// A buffer in which a driver leaves the messages of its compiler and linker. Clones share it. The default has no room.
#[derive(Clone, Default)]
pub struct Log(Arc<[AtomicU8]>);

impl Log {
    /// An empty log with room for `bytes`.
    #[inline]
    pub fn with_room(bytes: usize) -> Self {
        Self((0..bytes).map(|_| AtomicU8::new(0)).collect())
    }

    /// Where the driver may write.
    #[inline]
    pub fn address(&self) -> usize {
        self.0.as_ptr().expose_provenance()
    }

    /// Adds the messages, if there are any, to an error.
    #[inline]
    pub fn explain(&self, error: Error) -> Error {
        let text = base::text(self.0.iter().map(|byte| byte.load(Ordering::Relaxed)).collect::<Vec<_>>());
        if text.is_empty() { error } else { error.with_log(text) }
    }
}
