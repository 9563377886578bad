//! Tries one place after another until a file is the library, in a release that is understood.

use std::ffi::{c_int, c_void};
use std::mem::transmute;
use std::ops::ControlFlow::{self, Break, Continue};
use std::path::{self, Path, PathBuf};

use super::file::File;
use super::release::{self, Position};
use super::{Description, Loaded, Release, ReleaseSource, Search, places};
use crate::{Error, ErrorKind, Result};

/// Finds and opens a library.
///
/// # Safety
/// The description is true of every file that it leads to.
#[inline]
pub(super) unsafe fn load(description: &Description) -> Result<Loaded> {
    let search = if cfg!(windows) { &description.windows } else { &description.unix };
    let mut seeker = Seeker { description, search, tried: Vec::new(), seen: Vec::new(), unknown_major: false };
    let Description { name, variable, install, .. } = description;
    if let Some(Err(reason)) = description.check.map(|check| check()) {
        return Err(Error::new(ErrorKind::InvalidState, format!("cannot load the {name} library: {reason}")));
    }
    let (outcome, note) = match places::variable(variable) {
        Some(file) => (seeker.chosen(file.as_ref()), format!("{variable} names that file, so no other was tried\n")),
        None => (seeker.everywhere(), String::new()),
    };
    outcome.break_value().ok_or_else(|| {
        let kind = if seeker.unknown_major { ErrorKind::Unsupported } else { ErrorKind::LibraryNotFound };
        let (tried, advice) = (seeker.tried.join("\n  "), format!("install {install}, or set {variable} to its file"));
        let runtime = match ["`GLIBCXX_", "`CXXABI_"].iter().any(|version| tried.contains(version)) {
            true => "the process has an older C++ runtime; name the library's own libstdc++.so.6 in LD_PRELOAD, or\n",
            false => "",
        };
        Error::new(kind, format!("cannot load the {name} library. Tried:\n  {tried}\n{note}{runtime}{advice}"))
    })
}

/// Only [`load`] makes one, so its methods may trust the description.
struct Seeker<'a> {
    description: &'a Description,
    search: &'a Search,
    /// A line for each place that failed.
    tried: Vec<String>,
    /// The real paths of the files that failed.
    seen: Vec<PathBuf>,
    unknown_major: bool,
}

impl Seeker<'_> {
    #[inline]
    fn chosen(&mut self, file: &Path) -> ControlFlow<Loaded> {
        // The system would not look for a bare name in the working folder.
        self.file(path::absolute(file).ok().filter(|path| path.exists()).as_deref().unwrap_or(file))
    }

    #[inline]
    fn everywhere(&mut self) -> ControlFlow<Loaded> {
        if let Some(sibling) = self.sibling() {
            self.file(&sibling.file.path)?;
            sibling.file.real_path().parent().into_iter().try_for_each(|folder| self.folder(folder))?;
        }
        self.patterns(self.search.roots)?;
        self.search.names.iter().filter(|name| !name.contains('*')).try_for_each(|name| self.file(name.as_ref()))?;
        self.patterns(self.search.folders)
    }

    #[inline]
    fn sibling(&self) -> Option<&'static Loaded> {
        self.description.sibling?.loaded().ok()
    }

    #[inline]
    fn patterns(&mut self, patterns: &[&str]) -> ControlFlow<Loaded> {
        for pattern in patterns {
            match places::folders(pattern) {
                Ok(folders) => folders.iter().try_for_each(|folder| self.folder(folder))?,
                Err(line) => self.note(line),
            }
        }
        Continue(())
    }

    #[inline]
    fn folder(&mut self, folder: &Path) -> ControlFlow<Loaded> {
        let mut files = Vec::new();
        for name in self.search.names {
            files.append(&mut places::entries(folder, name));
        }
        if files.is_empty() {
            self.note(format!("{}: no file of the library", folder.display()));
        }
        files.iter().try_for_each(|file| self.file(file))
    }

    #[inline]
    fn file(&mut self, name: &Path) -> ControlFlow<Loaded> {
        if name.is_absolute()
            && let Ok(real) = name.canonicalize()
        {
            if self.seen.contains(&real) {
                return Continue(());
            }
            self.seen.push(real);
        }
        // SAFETY: the description or the user says that this file is the library, which the program means to run.
        match unsafe { File::open(name) } {
            Ok(file) => {
                let path = file.path.clone();
                match self.accept(file) {
                    Ok(loaded) => return Break(loaded),
                    Err(reason) => self.note(format!("{}: {reason}", path.display())),
                }
            }
            Err(reason) => {
                let shown = name.display();
                let reason = reason.strip_prefix(&format!("{shown}: ")).unwrap_or(&reason);
                let how = if name.components().count() == 1 { " (system search)" } else { "" };
                self.note(format!("{shown}{how}: {reason}"));
            }
        }
        Continue(())
    }

    #[inline]
    fn note(&mut self, line: String) {
        if !self.tried.contains(&line) {
            self.tried.push(line);
        }
    }

    #[inline]
    fn accept(&mut self, file: File) -> Result<Loaded, String> {
        let &Description { name, releases, probe, compatible, .. } = self.description;
        probe.map(|symbol| exported(&file, symbol)).transpose()?;
        let release = self.release(&file)?;
        let position = match release {
            None => Position::UNKNOWN,
            Some(release) => Position::of(release, releases, compatible).ok_or_else(|| {
                self.unknown_major = true;
                format!(
                    "it is release {release}, and no release of major {} is recorded (only {}); \
                     add it with `gpubind-gen add {name} SDK_ROOT`, or update gpubind",
                    release.major,
                    release::describe(releases, u64::MAX),
                )
            })?,
        };
        self.open_companions(&file, release);
        Ok(Loaded { file, release, position })
    }

    #[inline]
    fn release(&self, file: &File) -> Result<Option<Release>, String> {
        let mut reasons = Vec::new();
        for source in self.description.release {
            match self.ask(file, source) {
                Ok(release) => return Ok(release),
                Err(reason) => reasons.push(reason),
            }
        }
        Err(format!("its release is unknown: {}", reasons.join("; ")))
    }

    #[inline]
    fn ask(&self, file: &File, source: &ReleaseSource) -> Result<Option<Release>, String> {
        type Pair = unsafe extern "C" fn(*mut u32, *mut u32) -> c_int;
        type Written = unsafe extern "C" fn(*mut u32) -> c_int;
        type Returned = unsafe extern "C" fn() -> u32;
        let split = |number: u32, major: u32, minor: u32| {
            Some(Release::new(number.checked_div(major)?, (number % major).checked_div(minor)?))
        };
        let (mut first, mut second) = (0, 0);
        match *source {
            ReleaseSource::Pair(name) => {
                // SAFETY: the description gives the function this signature.
                let status = unsafe { transmute::<*mut c_void, Pair>(exported(file, name)?)(&mut first, &mut second) };
                succeeded(name, status).map(|()| Some(Release::new(first, second)))
            }
            ReleaseSource::Written(name, major, minor) => {
                // SAFETY: the description gives the function this signature.
                let status = unsafe { transmute::<*mut c_void, Written>(exported(file, name)?)(&mut first) };
                succeeded(name, status).map(|()| split(first, major, minor))
            }
            ReleaseSource::Returned(name, major, minor) => {
                // SAFETY: the description gives the function this signature.
                Ok(split(unsafe { transmute::<*mut c_void, Returned>(exported(file, name)?)() }, major, minor))
            }
            // SAFETY: the description gives this function for the library.
            ReleaseSource::Manual(ask) => unsafe { ask(&|name| exported(file, name)) }.map(Some),
            ReleaseSource::FileName => (file.real_path().file_name())
                .and_then(|name| Release::in_file_name(name.to_str()?))
                .map(Some)
                .ok_or_else(|| "the file's name has no major and minor".to_owned()),
            ReleaseSource::Sibling => (self.sibling())
                .filter(|sibling| sibling.file.real_path().parent() == file.real_path().parent())
                .map(|sibling| sibling.release)
                .ok_or_else(|| "the library that it comes with is not loaded from its folder".to_owned()),
            ReleaseSource::Unknown => Ok(None),
        }
    }

    /// A library that opens a file by bare name does not find it in its own folder, unless it is open already.
    #[inline]
    fn open_companions(&self, file: &File, release: Option<Release>) {
        let Release { major, minor } = release.unwrap_or(Release::new(0, 0));
        for name in self.search.companions {
            let name = name.replace("{major}", &major.to_string()).replace("{minor}", &minor.to_string());
            // SAFETY: the library itself would open this file. If that fails here, it may still find it elsewhere.
            drop(unsafe { File::open(&file.real_path().with_file_name(name)) });
        }
    }
}

#[inline]
fn exported(file: &File, symbol: &str) -> Result<*mut c_void, String> {
    file.address(symbol).map(|address| address.as_ptr()).ok_or_else(|| format!("it does not export {symbol}"))
}

#[inline]
fn succeeded(function: &str, status: c_int) -> Result<(), String> {
    if status == 0 { Ok(()) } else { Err(format!("{function} failed with code {status}")) }
}
