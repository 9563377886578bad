//! Compiled kernels on disk, so that a program compiles each only once. `docs/compiling.md` has the rules.
//!
//! The key holds what the compiler's own preprocessor makes of the source now, so nothing here knows how headers are
//! found. Whatever goes wrong here is a miss, and never an error.

mod files;
mod store;

use std::path::Path;
use std::{env, fs};

use store::Store;

use crate::{CompileOptions, Library, Result, Tunable, base};

/// What decides a compiler's output, besides what it is given.
#[doc(hidden)]
pub struct Compiler {
    pub library: &'static Library,
    /// One of these is in the name of each file that does some of its work.
    pub parts: &'static [&'static str],
    /// How the names of the environment variables that it reads start.
    pub variables: &'static [&'static str],
    /// The variables that can bring in any option or another compiler. While one is set, nothing is cached.
    pub overrides: &'static [&'static str],
}

/// What a compiler's preprocessor gave.
#[doc(hidden)]
pub struct Preprocessed {
    /// The compiler's own header. It is long and seldom differs, so only its digest is kept.
    pub prelude: Vec<u8>,
    /// All the rest, with the marks that name each file.
    pub text: Vec<u8>,
    pub log: String,
}

/// Byte strings, each after its length, so that no two lists are the same.
#[derive(Default, PartialEq)]
struct Key(Vec<u8>);

impl Key {
    fn push(&mut self, part: impl AsRef<[u8]>) {
        self.0.extend((part.as_ref().len() as u64).to_le_bytes());
        self.0.extend(part.as_ref());
    }
}

/// FNV-1a, which tells accidents apart. Only the user can write to the store, so it faces no forger.
#[inline]
fn digest(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3))
}

/// Whether an option may have a later stage read a file, or asks for a file of timings, which a hit would not write.
#[inline]
fn uses_a_file(option: &str) -> bool {
    let (name, value) = option.split_once(['=', ' ']).unwrap_or((option, option));
    !["-D", "-U", "-I"].iter().any(|start| option.starts_with(start))
        && (name.contains("time") || Path::new(value.trim()).exists())
}

impl Compiler {
    /// What `compile` gives for these options with `architecture` in front, or gave before.
    ///
    /// `preprocess` gets the same options, and a file that it may write. It gives `None` where its output does not
    /// decide the image.
    #[track_caller]
    pub fn cached(
        &self,
        source: &str,
        options: &CompileOptions,
        architecture: &str,
        preprocess: impl Fn(&[&str], &Path) -> Option<Preprocessed>,
        compile: impl FnOnce(&[&str]) -> Result<Vec<u8>>,
    ) -> Result<Vec<u8>> {
        let arguments = options.arguments(architecture)?;
        let opaque = self.overrides.iter().any(|name| env::var_os(name).is_some())
            || arguments.iter().any(|option| uses_a_file(option));
        let look = |store: &Store| {
            let scratch = store.scratch();
            let seen = preprocess(&arguments, &scratch);
            let _ = fs::remove_file(scratch);
            Some((self.key(source, options, &arguments, seen.as_ref()?)?, seen?.text))
        };
        let store = Store::for_user(Tunable::KernelCacheBytes.get()).filter(|_| !opaque);
        let Some(((key, text), store)) = store.and_then(|store| Some((look(&store)?, store))) else {
            return base::here(compile(&arguments));
        };
        if let Some(image) = store.read(&key.0) {
            return Ok(image);
        }
        // A header may be saved while the compiler runs, and even be put back. If none was from here to the end of a
        // second look, the compiler read what that look did.
        let stamps = files::stamps_of_inputs(&text, &arguments);
        let image = base::here(compile(&arguments))?;
        if look(&store).is_some_and(|(after, _)| after == key) && files::stamps_of_inputs(&text, &arguments) == stamps {
            let _ = store.write(&key.0, &image);
        }
        Ok(image)
    }

    /// `None` if the compiler's files cannot be told apart from others.
    #[inline]
    fn key(&self, source: &str, options: &CompileOptions, arguments: &[&str], seen: &Preprocessed) -> Option<Key> {
        let (mut key, headers) = (Key::default(), options.headers());
        // The keys of releases that scanned for includes start with a version, so none of theirs is ever matched.
        key.push("preprocessed");
        key.push(format!("{} {} {:?}", env!("CARGO_PKG_VERSION"), self.library.name(), self.library.release().ok()?));

        let is_read = |name: &str| self.variables.iter().any(|start| name.starts_with(start));
        let mut variables: Vec<_> = env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_read)).collect();
        variables.sort();
        // A value may be a secret.
        key.push(digest(format!("{variables:?}").as_bytes()).to_le_bytes());

        // A release number leaves out the patch level, so the files are identified too.
        let folders = variables.iter().map(|(_, value)| value.into()).collect();
        key.push(files::stamps_of_compiler(self.library.path().ok()?, self.parts, folders)?);

        key.push(format!("{arguments:?} {}", headers.len()));
        for (name, text) in [(options.source_name(), source)].iter().chain(&headers) {
            key.push(name);
            key.push(text);
        }
        key.push(digest(&seen.prelude).to_le_bytes());
        key.push(&seen.text);
        key.push(&seen.log);
        Some(key)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_option_uses_a_file_if_it_names_one_or_asks_for_timings() {
        for option in ["--apply-controls=Cargo.toml", "--profile Cargo.toml", "Cargo.toml", "--time=absent.csv"] {
            assert!(uses_a_file(option), "{option}");
        }
        for option in ["-Dtime=Cargo.toml", "-Isrc", "-O3", "-std=c++17"] {
            assert!(!uses_a_file(option), "{option}");
        }
    }
}
