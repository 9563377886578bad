//! Which library each header belongs to.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::path::{Component, Path, PathBuf};

use sha2::{Digest, Sha256};

use super::job::{Job, Library};
use super::stale::Named;
use crate::clang::{Cursor, CursorKind, File};
use crate::diagnostic::Diagnostic;

/// The headers of ISO C that come from the system, which some libraries include in quotes.
const STANDARD: &str = "assert complex ctype errno fenv float inttypes limits locale math setjmp signal stdalign \
    stdarg stdatomic stdbool stddef stdint stdio stdlib string time wchar wctype";

/// A header of one of the libraries.
pub struct Header {
    /// The library's index in the SDK, where the one to scan is 0.
    pub library: usize,
    /// Its name below the include folder.
    pub name: String,
}

/// The headers of the libraries, by path. Any other file is the system's.
pub struct Files {
    headers: HashMap<PathBuf, Header>,
    /// The hashes of the headers that facts are taken from.
    pub hashes: BTreeMap<String, String>,
}

impl Files {
    /// Sorts the files that `directives` include, and refuses a library's header that came from outside the SDK.
    pub fn sort(job: &Job<'_>, directives: &[Cursor<'_>]) -> Result<Self, Diagnostic> {
        let mut files = Self { headers: HashMap::new(), hashes: BTreeMap::new() };
        let libraries = &job.sdk.libraries;
        let in_sdk = |path: &Path| libraries.iter().flat_map(Library::searched).any(|folder| path.starts_with(folder));
        let named = Named::new(job);
        for directive in directives.iter().filter(|cursor| cursor.kind() == CursorKind::Include) {
            let (Some(file), Some(position)) = (directive.included(), directive.position()) else { continue };
            let (from, path, written) = (normal(&position.file.path()), normal(&file.path()), directive.name());
            if Job::is_stand_in(&path) || files.headers.contains_key(&path) {
                continue;
            }
            let is_foreign = |it: &Library<'_>| {
                let name = path.strip_prefix(&it.include).ok().map(slashed);
                name.is_some_and(|name| it.spec.foreign.iter().any(|pattern| pattern.matches(&name)))
            };
            if !is_standard(&written) {
                named.check(&file.path(), &written)?;
            }
            // A library that does not list its headers has those that it includes in quotes.
            let includer = files.headers.get(&from).map(|header| header.library);
            let heir = includer.filter(|&index| libraries[index].spec.own.is_none() && is_quoted(*directive, &written));
            let name_in = |index: usize| Some(slashed(path.strip_prefix(&libraries[index].include).ok()?));
            let listed =
                (0..libraries.len()).find(|&index| name_in(index).is_some_and(|name| claims(&libraries[index], &name)));
            let owner = listed.or(heir).filter(|&index| !is_foreign(&libraries[index]));
            if let Some((library, name)) = owner.and_then(|index| Some((index, name_in(index)?))) {
                if library == 0 && job.only_functions_of.as_ref().is_none_or(|only| only.contains(&name.as_str())) {
                    files.hashes.insert(name.clone(), hash(file.contents()));
                }
                files.headers.insert(path, Header { library, name });
            } else if in_sdk(&from)
                && !in_sdk(&path)
                && let Some(index) =
                    libraries.iter().position(|library| claims(library, &written)).or(heir).or_else(|| {
                        libraries
                            .iter()
                            .position(|library| is_namesake(library, &written) && !named.is_asked_for(&path))
                    })
            {
                let Library { name, include, .. } = &libraries[index];
                let place = format!("{}:{}", from.display(), position.line());
                let (include, path) = (include.display(), path.display());
                return Err(Diagnostic::new(format!(
                    "{place}: the header {written} is missing from {include}, and {path} may be of another release"
                ))
                .help(format!("complete the SDK or, if that header is not {name}'s, say which are in `scan.own`")));
            }
        }
        Ok(files)
    }
}

/// [`Files`] for the cursors of one unit.
pub struct Owners<'a> {
    files: &'a Files,
    seen: RefCell<HashMap<usize, Option<&'a Header>>>,
}

impl<'a> Owners<'a> {
    pub fn new(files: &'a Files) -> Self {
        Self { files, seen: RefCell::default() }
    }

    /// The header that holds `cursor`, unless that is the system's.
    pub fn header(&self, cursor: Cursor<'_>) -> Option<&'a Header> {
        let file: File<'_> = cursor.position()?.file;
        *self.seen.borrow_mut().entry(file.id()).or_insert_with(|| self.files.headers.get(&normal(&file.path())))
    }

    /// Whether `cursor` is in a header that facts are taken from.
    pub fn is_wanted(&self, cursor: Cursor<'_>) -> bool {
        self.header(cursor).is_some_and(|header| header.library == 0 && self.files.hashes.contains_key(&header.name))
    }
}

fn claims(library: &Library<'_>, name: &str) -> bool {
    let spec = library.spec;
    let cxx = spec.cxx.iter().flat_map(|cxx| &cxx.headers);
    spec.headers.iter().chain(&spec.optional).chain(cxx).any(|header| header.value == name)
        || spec.own.iter().flatten().any(|pattern| pattern.matches(name))
}

/// Whether `written` is called after a library that does not list its headers, as `api_types.h` is after `api.h`.
fn is_namesake(library: &Library<'_>, written: &str) -> bool {
    let first_word = |name: &str| name.split(|c: char| !c.is_alphanumeric()).next().map(str::to_owned);
    library.spec.own.is_none() && !is_standard(written) && first_word(written) == first_word(&library.spec.headers[0])
}

fn is_standard(written: &str) -> bool {
    written.strip_suffix(".h").is_some_and(|stem| STANDARD.split(' ').any(|name| name == stem))
}

fn is_quoted(directive: Cursor<'_>, written: &str) -> bool {
    !is_standard(written) && directive.tokens().get(2).is_some_and(|token| token.starts_with('"'))
}

/// Removes `..` without following links, since an SDK may be a tree of links into other folders.
fn normal(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        if component != Component::ParentDir || !normal.pop() {
            normal.push(component);
        }
    }
    normal
}

fn slashed(path: &Path) -> String {
    path.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/")
}

/// The SHA-256 of a header without a byte-order mark, and with LF for CRLF.
fn hash(bytes: &[u8]) -> String {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let mut hasher = Sha256::new();
    if bytes.contains(&b'\r') {
        for line in bytes.split_inclusive(|byte| *byte == b'\n') {
            hasher.update(line.strip_suffix(b"\r\n").map_or_else(|| line.to_vec(), |text| [text, b"\n"].concat()));
        }
    } else {
        hasher.update(bytes);
    }
    hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect()
}
