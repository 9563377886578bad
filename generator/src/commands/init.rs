//! `init`.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use super::exports::exports;
use super::generate::write;
use super::layouts::{layouts, name_of};
use super::planning::{Edits, Headers};
use super::project::Project;
use crate::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::facts::Release;
use crate::output::{self, Change};
use crate::scan::{Scanned, Scanner};
use crate::spec::{SETTINGS_FILE, SPEC_FORMAT, Settings, Spec, check_library_name};

/// The endings of headers that are tried as C++ first, in any case. `.H` is as often C, saved where case is lost.
const CXX_ENDINGS: [&str; 6] = ["hpp", "hh", "hxx", "h++", "hp", "cuh"];

/// What `init` is told of a library.
pub struct NewLibrary {
    /// The name of its folder, its module and its feature.
    pub name: String,
    /// Its header.
    pub header: PathBuf,
    /// Its shared object: a name to search for, or a path.
    pub file: PathBuf,
    /// The release that the header belongs to.
    pub release: Release,
    /// Arguments for clang.
    pub args: Vec<String>,
}

/// Starts the spec of a library, records its header and generates the crate. After an error nothing is left of it.
pub fn init(project: &Project, library: &NewLibrary) -> Result<()> {
    let folder = project.spec.join(&library.name);
    check_library_name(&library.name, &folder)?;
    if project.has_builtin(&library.name) {
        let error = Diagnostic::new(format!("the built-in spec has a library `{}`", library.name));
        return Err(error.help("choose another name, or record a release of it with `add`").into());
    }
    if folder.exists() {
        let error = Diagnostic::new(format!("{} already exists", folder.display()));
        return Err(error.help("`generate` writes its crate, and `add` records another release").into());
    }
    let (language, args) = split_language(&library.args);
    let (folders, args) = split_folders(&args, library.root());
    let layouts = layouts(&library.header, library.root(), &folders)?;
    let scanner = Scanner::new(&project.sdks())?;
    let is_cxx =
        library.header.extension().is_some_and(|it| CXX_ENDINGS.iter().any(|cxx| it.eq_ignore_ascii_case(cxx)));
    let usual = if is_cxx { ["c++", "c", "c23"] } else { ["c", "c23", "c++"] };
    let languages = if language.is_some() { language.as_slice() } else { &usual };
    let attempt = |language, layout: &str| -> Result<Reading<'_>> {
        let settings = library.settings(layout, language, &args)?;
        let scanned =
            scanner.survey(&library.name, &library.read(&settings)?, &[], library.root(), Some(library.release))?;
        Ok(Reading { scanned, language, layout: layout.to_owned(), settings })
    };
    let in_language = |&language| {
        let first = attempt(language, &layouts[0]);
        first.or_else(|errors| layouts[1..].iter().find_map(|layout| attempt(language, layout).ok()).ok_or(errors))
    };
    let exports = exports(&library.file, library.root());
    let mut reading = choose(languages.iter().map(in_language), exports.as_ref())?;
    let foreign = exports.as_ref().map(|exports| reading.foreign(library, exports)).unwrap_or_default();
    let mut fickle = scanner.compiler_dependent(&library.name, &library.read(&reading.settings)?, library.root())?;
    fickle.retain(|name| reading.scanned.facts.constants.contains_key(name));
    if !foreign.is_empty() || !fickle.is_empty() {
        let layout = [reading.layout, patterns("foreign", &foreign), patterns("omit", &fickle)].concat();
        reading = attempt(reading.language, &layout)?;
    }
    let (settings, facts) = (&reading.settings, &reading.scanned.facts);

    let (release, recorded) = (format!("releases/{}", facts.file_name()), facts.to_text());
    output::create(&folder, [(SETTINGS_FILE, settings.as_str()), (&release, &recorded)].into_iter())?;
    write(project, Headers::Ignore, &Edits::default()).map(drop).inspect_err(|_| {
        std::fs::remove_dir_all(&folder).and_then(|()| std::fs::remove_dir(&project.spec)).ok();
    })?;
    facts.skipped.iter().for_each(|(name, reason)| eprintln!("left out `{name}`: {reason}"));
    for name in fickle {
        eprintln!("left out `{name}`: depends on the compiler, and `cc` defines it otherwise (`scan.omit`)");
    }
    let file = library.file.display();
    for header in foreign {
        eprintln!("left out {header}: {file} exports nothing that it declares (`scan.foreign`)");
    }
    match &exports {
        Some(exports) if !reading.fits(exports) => {
            eprintln!("warning: {file} exports nothing that the header declares")
        }
        None if reading.language == "c++" && language.is_none() => {
            eprintln!(
                "note: the header was read as C++, and {file} is not at hand to confirm that; `-- -x c` reads it as C"
            );
        }
        _ => {}
    }
    let (name, count) = (&library.name, facts.functions.len());
    eprintln!("{name}::sys has {count} functions; `suggest {name}` drafts reviews for a file in {}", folder.display());
    Ok(())
}

/// The line of TOML in which `key` matches exactly these names, if there are any.
fn patterns(key: &str, names: &BTreeSet<String>) -> String {
    let patterns = toml::Value::from(Vec::from_iter(names.iter().map(|name| glob::Pattern::escape(name))));
    if names.is_empty() { String::new() } else { format!("{key} = {patterns}\n") }
}

/// One way to read the header, which clang accepted.
struct Reading<'a> {
    language: &'a str,
    layout: String,
    settings: String,
    scanned: Scanned,
}

impl Reading<'_> {
    /// The headers that declare a symbol which the library does, or does not, export.
    fn headers(&self, exports: &HashSet<String>, exported: bool) -> BTreeSet<String> {
        let is_exported = |symbol: &str| exports.contains(symbol.split('@').next().unwrap_or(symbol));
        let homes = self.scanned.homes.iter().filter(|(_, symbol)| is_exported(symbol) == exported);
        homes.map(|(header, _)| header.clone()).collect()
    }

    /// Whether the library's symbols do not speak against it.
    fn fits(&self, exports: &HashSet<String>) -> bool {
        self.scanned.homes.is_empty() || !self.headers(exports, true).is_empty()
    }

    /// The included headers of which the library exports nothing, although it does of others.
    fn foreign(&self, library: &NewLibrary, exports: &HashSet<String>) -> BTreeSet<String> {
        let (own, main) = (self.headers(exports, true), name_of(&library.header));
        let folder = library.root().canonicalize().map(|root| name_of(&root)).unwrap_or_default();
        let mut foreign = &self.headers(exports, false) - &own;
        foreign.retain(|header| !own.is_empty() && *header != main && *header != format!("{folder}/{main}"));
        foreign
    }
}

/// The first reading that fits the library. A name means another symbol in C++ than in C, so parsing is not enough.
fn choose<'a>(
    readings: impl Iterator<Item = Result<Reading<'a>>>,
    exports: Option<&HashSet<String>>,
) -> Result<Reading<'a>> {
    let (mut unfit, mut failure) = (None, None);
    for reading in readings {
        match reading {
            Ok(reading) if exports.is_none_or(|exports| reading.fits(exports)) => return Ok(reading),
            Ok(reading) => unfit = unfit.or(Some(reading)),
            Err(errors) => failure = failure.or(Some(errors)),
        }
    }
    // Where the library has the plain names, it is C, and what is wrong with the header as C is the cause.
    let is_c =
        |it: &Reading<'_>| it.scanned.facts.functions.keys().any(|name| exports.is_some_and(|all| all.contains(name)));
    match (unfit, failure) {
        (Some(reading), Some(errors)) if is_c(&reading) => Err(errors),
        (reading, errors) => reading.ok_or_else(|| errors.expect("there is a language")),
    }
}

/// Takes `-x LANGUAGE` out of clang's arguments, since the spec has a key for it.
fn split_language(args: &[String]) -> (Option<&str>, Vec<&str>) {
    let (mut language, mut rest, mut args) = (None, Vec::new(), args.iter().map(String::as_str));
    while let Some(arg) = args.next() {
        match arg.strip_prefix("-x") {
            Some("") => language = args.next(),
            Some(joined) => language = Some(joined),
            None => rest.push(arg),
        }
    }
    (language, rest)
}

/// Takes each `-I` of a folder below `root` out of clang's arguments, since the next release has that folder elsewhere.
fn split_folders<'a>(args: &[&'a str], root: &Path) -> (Vec<PathBuf>, Vec<&'a str>) {
    let below = |folder: &str| {
        let path = Path::new(folder).canonicalize().ok()?.strip_prefix(root.canonicalize().ok()?).ok()?.to_owned();
        Some(if path.as_os_str().is_empty() { ".".into() } else { path })
    };
    let (mut folders, mut rest, mut args) = (Vec::new(), Vec::new(), args);
    while let [first, more @ ..] = args {
        let (folder, len) = if *first == "-I" { (more.first().copied(), 2) } else { (first.strip_prefix("-I"), 1) };
        match folder.and_then(below) {
            Some(folder) => {
                folders.push(folder);
                args = &args[len..];
            }
            None => {
                rest.push(*first);
                args = more;
            }
        }
    }
    (folders, rest)
}

impl NewLibrary {
    /// The root of its SDK.
    fn root(&self) -> &Path {
        self.header.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."))
    }

    /// The text of its `library.toml`.
    fn settings(&self, layout: &str, language: &str, args: &[&str]) -> Result<String, Diagnostic> {
        let quoted = |text: &str| toml::Value::from(text);
        let mut scan = layout.to_owned();
        if language != "c" {
            scan += &format!("language = {}\n", quoted(language));
        }
        if !args.is_empty() {
            scan += &format!("args = {}\n", toml::Value::from(args.to_vec()));
        }
        let mut load = format!("names = [{}]\n", quoted(&name_of(&self.file)));
        if let Some(folder) = self.file.parent().filter(|folder| *folder != Path::new("")) {
            let folder = folder.canonicalize().map_err(|cause| Diagnostic::io("open", folder, cause))?;
            load += &format!("roots = [{}]\n", quoted(&folder.to_string_lossy()));
        }
        let platform = if self.file.extension().is_some_and(|it| it == "dll") { "windows" } else { "unix" };
        let head = format!("format = {SPEC_FORMAT}\ndoc = \"The C library `{}`.\"\ndefault = true\n", self.name);
        Ok(format!("{head}\n[scan]\n{scan}\n[load.{platform}]\n{load}"))
    }

    /// Reads `settings` back from a spec of their own.
    fn read(&self, settings: &str) -> Result<Settings> {
        let scratch =
            tempfile::tempdir().map_err(|cause| Diagnostic::io("make a folder in", &std::env::temp_dir(), cause))?;
        let path = scratch.path().join(&self.name).join(SETTINGS_FILE);
        output::apply(&[Change { path, text: Some(settings.to_owned()) }])?;
        let mut errors = Diagnostics::default();
        let mut spec = Spec::read(scratch.path(), &mut errors);
        errors.finish(())?;
        Ok(spec.libraries.remove(0).settings)
    }
}
