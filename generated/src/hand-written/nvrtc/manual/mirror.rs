//! Lets NVRTC read headers that start with a byte order mark.
//!
//! It rejects one, and cannot be given other text for a path. So it is shown a folder of links to the whole file system,
//! with a clean copy in the place of each such file. NVRTC still finds every header by its own rules.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::path::{self, Path, PathBuf};
use std::{env, process};

use gpubind_support::{Error, ErrorKind, Result};

const MARK: &str = "\u{feff}";

/// Calls `compile` with the source's name and the options, and then with those of a mirror while it fails on a mark.
///
/// It also gets what makes a log of that run name the user's own files.
#[inline]
pub(crate) fn compile(
    name: &str,
    options: &[&str],
    mut compile: impl FnMut(&str, &[&str], Renames) -> Result<()>,
) -> Result<()> {
    let (mut outcome, mut mirror) = (compile(name, options, Vec::new()), Mirror::new());
    while let Err(error) = &outcome {
        let log = error.log().unwrap_or_default();
        let files = marked(log);
        let Some(first) = files.first() else { break };
        let before = mirror.replaced.len();
        if files.iter().try_for_each(|file| mirror.clean(Path::new(file))).is_err() || mirror.replaced.len() == before {
            let message =
                format!("NVRTC cannot read {first}, which starts with a byte order mark; save it without one");
            return Err(Error::new(ErrorKind::Compilation, message).with_log(log.to_owned()).at(error.location()));
        }
        let (own, options) = (mirror.name(name), mirror.options(options));
        let renames = vec![(own.clone(), name.to_owned()), (mirror.root.clone(), String::new())];
        outcome = compile(&own, &Vec::from_iter(options.iter().map(String::as_str)), renames);
    }
    outcome
}

/// Texts of a log, each with what to show in its place.
pub(crate) type Renames = Vec<(String, String)>;

/// The files whose first line is quoted with a mark.
#[inline]
fn marked(log: &str) -> BTreeSet<&str> {
    let lines = log.lines().zip(log.lines().skip(1)).filter(|(_, source)| source.trim_start().starts_with(MARK));
    lines.filter_map(|(message, _)| Some(message.split_once("(1): error")?.0)).collect()
}

struct Mirror {
    /// It is made at first need.
    folder: PathBuf,
    /// What stands for `/`. It lies deep in that folder, so that a `..` too many does not reach other users' files.
    root: String,
    /// The real paths that have a folder or a copy here. Each has its parent among them, so nothing is written through a link.
    replaced: BTreeSet<PathBuf>,
}

impl Mirror {
    #[inline]
    fn new() -> Self {
        let name = format!("gpubind-{}-{:016x}", process::id(), RandomState::new().hash_one(()));
        let folder = env::temp_dir().join(name);
        let folder = path::absolute(&folder).unwrap_or(folder);
        Self { root: folder.display().to_string() + &"/-".repeat(16), folder, replaced: BTreeSet::new() }
    }

    #[inline]
    fn path(&self, original: &Path) -> PathBuf {
        Path::new(&self.root).join(original.strip_prefix("/").unwrap_or(original))
    }

    #[inline]
    fn name(&self, original: &str) -> String {
        path::absolute(original).map_or_else(|_| original.to_owned(), |it| self.path(&it).display().to_string())
    }

    #[inline]
    fn options(&self, originals: &[&str]) -> Vec<String> {
        let mirrored = |(before, option): (&&str, &&str)| match ["-I", "--include-path"]
            .into_iter()
            .find_map(|start| option.strip_prefix(start))
        {
            _ if ["-I", "--include-path"].contains(before) => self.name(option),
            Some(folder) if !folder.is_empty() => format!("-I{}", self.name(folder.trim_start_matches(['=', ' ']))),
            _ => (*option).to_owned(),
        };
        [""].iter().chain(originals).zip(originals).map(mirrored).collect()
    }

    /// Replaces `file`, and each folder on the way to it, which may be one that `..` or a link leaves again.
    #[inline]
    fn clean(&mut self, file: &Path) -> io::Result<()> {
        for step in path::absolute(file)?.ancestors() {
            Vec::from_iter(step.canonicalize()?.ancestors()).into_iter().rev().try_for_each(|it| self.replace(it))?;
            if let Ok(target) = step.read_link() {
                self.clean(&step.with_file_name(target))?;
            }
        }
        Ok(())
    }

    #[inline]
    fn replace(&mut self, real: &Path) -> io::Result<()> {
        let own = self.path(real);
        if self.replaced.contains(real) {
            return Ok(());
        } else if real.parent().is_some() {
            fs::remove_file(&own)?;
        }
        if real.is_dir() {
            return self.open(real);
        }
        let bytes = fs::read(real)?;
        File::create_new(own)?.write_all(bytes.strip_prefix(MARK.as_bytes()).unwrap_or(&bytes))?;
        self.replaced.insert(real.to_owned());
        Ok(())
    }

    /// Makes the folder of links for `real`. A link in that stays one, and leads to the mirror of its target.
    /// Outside Unix a link needs privileges.
    #[inline]
    fn open(&mut self, real: &Path) -> io::Result<()> {
        #[cfg(not(unix))]
        return Err(io::Error::new(io::ErrorKind::Unsupported, real.display().to_string()));
        #[cfg(unix)]
        {
            use std::os::unix::fs::{DirBuilderExt, symlink};

            let mut builder = fs::DirBuilder::new();
            if self.replaced.is_empty() {
                builder.mode(0o700).create(&self.folder)?;
            }
            builder.recursive(true).create(self.path(real))?;
            self.replaced.insert(real.to_owned());
            fs::read_dir(real)?.try_for_each(|entry| {
                let entry = entry?.path();
                let target = entry.read_link().map(|to| if to.is_absolute() { self.path(&to) } else { to });
                symlink(target.as_ref().unwrap_or(&entry), self.path(&entry))
            })
        }
    }
}

impl Drop for Mirror {
    #[inline]
    fn drop(&mut self) {
        if !self.replaced.is_empty() {
            let _ = fs::remove_dir_all(&self.folder);
        }
    }
}
