//! `init`.

use std::path::{Path, PathBuf};

use super::generate::write;
use super::layouts::{layouts, name_of};
use super::project::{self, Edits, Headers, Project};
use crate::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::facts::{Facts, Release};
use crate::output::{self, Change};
use crate::scan::Scanner;
use crate::spec::{SETTINGS_FILE, SPEC_FORMAT, Spec, check_library_name};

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
    if folder.exists() {
        let error = Diagnostic::new(format!("{} already exists", folder.display()));
        return Err(error.help("`generate` writes its crate, and `add` records another release").into());
    }
    let (language, args) = split_language(&library.args);
    let (folders, args) = split_folders(&args, library.root());
    let layouts = layouts(&library.header, library.root(), &folders)?;
    let scanner = Scanner::new(&project.sdks())?;
    let usual = if library.header.extension().is_some_and(|it| it != "h") { ["c++", "c"] } else { ["c", "c++"] };
    let languages = if language.is_some() { language.as_slice() } else { &usual };
    let attempt = |(language, layout): (&str, &String)| {
        let settings = library.settings(layout, language, &args)?;
        library.scan(&scanner, &settings).map(|facts| (settings, facts))
    };
    let mut attempts = languages.iter().flat_map(|it| layouts.iter().map(|layout| (*it, layout))).map(attempt);
    let first = attempts.next().expect("there is a language and a layout");
    let (settings, facts) = first.or_else(|errors| attempts.find_map(Result::ok).ok_or(errors))?;

    let (release, recorded) = (format!("releases/{}", facts.file_name()), facts.to_text());
    output::create(&folder, [(SETTINGS_FILE, &*settings), (&release, &recorded)].into_iter())?;
    write(project, Headers::Ignore, &Edits::default()).map(drop).inspect_err(|_| {
        std::fs::remove_dir_all(&folder).and_then(|()| std::fs::remove_dir(&project.spec)).ok();
    })?;
    facts.skipped.iter().for_each(|(name, reason)| eprintln!("left out `{name}`: {reason}"));
    let (name, count) = (&library.name, facts.functions.len());
    eprintln!("{name}::sys has {count} functions; `suggest {name}` drafts reviews for a file in {}", folder.display());
    Ok(())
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

    /// Scans the header under `settings`, which are read back from a spec of their own.
    fn scan(&self, scanner: &Scanner, settings: &str) -> Result<Facts> {
        let scratch = project::scratch_folder()?;
        let path = scratch.path().join(&self.name).join(SETTINGS_FILE);
        output::apply(&[Change { path, text: Some(settings.to_owned()) }])?;
        let mut errors = Diagnostics::default();
        let spec = Spec::read(scratch.path(), &mut errors);
        errors.finish(())?;
        project::scan(scanner, &spec, &spec.libraries[0], self.root(), Some(self.release))
    }
}
