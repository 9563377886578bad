//! Making an overlay of a full copy of the built-in spec, as `add` and `accept` of gpubind 259306a wrote it.
//!
//! The digests of that spec tell what is the user's. Each step leaves alone what it has already made, so a run that is
//! killed is finished by the next.

mod code;
mod known;
mod tables;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use known::Known;
pub use known::digests;
use tables::Entry;

use crate::diagnostic::{Diagnostics, Result};
use crate::spec::overlay::{BASE_FILE, Base, digest, key_of};
use crate::spec::{FAMILY_FILE, Files, KEPT_FOLDER, LOCK_FILE, SETTINGS_FILE, read_lock, stem};

/// What migrates a spec.
pub struct Migration {
    /// The path in the spec and the new text of each file, in the order to write them.
    pub changes: Vec<(PathBuf, Option<String>)>,
    /// What became of the files that the user had changed.
    pub report: String,
}

/// What a file is to a spec.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Settings,
    Topic,
    Code,
    Lock,
    Other,
}

impl Kind {
    fn of(path: &Path) -> Self {
        match path.extension().and_then(|it| it.to_str()) {
            _ if path.ends_with(SETTINGS_FILE) => Self::Settings,
            _ if path.ends_with(LOCK_FILE) => Self::Lock,
            Some("toml") if !path.ends_with(FAMILY_FILE) => Self::Topic,
            Some("rs") => Self::Code,
            _ => Self::Other,
        }
    }
}

struct Migrator<'a> {
    own: &'a Files,
    builtin: &'a Files,
    known: Known,
    /// The copies of what the user had changed.
    kept: Vec<(PathBuf, Option<String>)>,
    migration: Migration,
    replace: Vec<(String, String)>,
    /// The keys of the user's entries.
    entries: BTreeSet<String>,
}

/// The migration of the spec that has the files `own`, if it needs one.
pub fn plan(own: &Files, builtin: &Files) -> Result<Option<Migration>> {
    let base = Base::read(own)?;
    if base.as_ref().is_some_and(|base| !base.migrating) {
        return Ok(None);
    }
    // Without one of its hand-written files, a spec has nothing that a newer core could break.
    let known = Known::released();
    let is_copied = |path: &Path| own.source(path).is_ok_and(|it| known.has_file(path, &it.text));
    if base.is_none() && !known.files().filter(|path| Kind::of(path) == Kind::Code).any(is_copied) {
        return Ok(None);
    }
    let is_deleted = |path: &&Path| Kind::of(path) == Kind::Settings && !own.has(path) && builtin.has(path);
    let without = Vec::from_iter(known.files().filter(is_deleted).map(|path| key_of(folder(path))));
    let (kept, replace, entries) = Default::default();
    let migration = Migration { changes: Vec::new(), report: String::new() };
    let mut migrator = Migrator { own, builtin, known, kept, migration, replace, entries };
    migrator.run()?;
    let is_back = |path: &&Path| !own.has(path) && builtin.has(path) && !without.iter().any(|it| path.starts_with(it));
    let back = Vec::from_iter(migrator.known.files().filter(|_| base.is_none()).filter(is_back).map(key_of));

    let Migrator { kept, migration: Migration { changes, mut report }, replace, .. } = migrator;
    let text = match base {
        Some(_) => own.source(BASE_FILE)?.text.replacen(UNFINISHED, "", 1),
        None => Base::text(&without, &replace),
    };
    let [start, end] = [format!("{UNFINISHED}{text}"), text].map(|text| vec![(BASE_FILE.into(), Some(text))]);
    if !back.is_empty() {
        report += &format!("note: the built-in spec brings back what you had deleted: {}\n", back.join(", "));
    }
    report += &format!("{}: migrated; it now holds only what you added\n", own.shown("").display());
    Ok(Some(Migration { changes: [start, kept, changes, end].concat(), report }))
}

/// The first line of the spec's base until all else is written.
const UNFINISHED: &str = "migrating = true\n";

impl Migrator<'_> {
    fn run(&mut self) -> Result<()> {
        let mut errors = Diagnostics::default();
        let folders = BTreeSet::from_iter(self.known.files().map(folder));
        let is_there = |folder: &&Path| self.own.shown(folder).is_dir();
        let mut paths =
            Vec::from_iter(folders.into_iter().filter(is_there).flat_map(|it| self.own.list(it, &mut errors)));
        paths.retain(|path| self.known.has_path(path) || matches!(Kind::of(path), Kind::Topic | Kind::Code));
        // A lock is sorted by whose each entry is.
        paths.sort_by_key(|path| Kind::of(path) == Kind::Lock);
        for path in paths {
            errors.keep(self.file(&path));
        }
        errors.finish(())
    }

    fn file(&mut self, path: &Path) -> Result<()> {
        let (source, was_ours) = (self.own.source(path)?, self.known.has_path(path));
        let (text, kind) = (source.text.as_str(), Kind::of(path));
        if kind == Kind::Lock {
            let lock = tables::own_lock(&self.known, path, read_lock(self.own, &key_of(folder(path)))?, &self.entries);
            self.migration.changes.push((path.to_owned(), Some(lock.to_string())));
        } else if self.known.has_file(path, text) {
            self.migration.changes.push((path.to_owned(), None));
        } else if kind == Kind::Code && was_ours {
            self.code(path, text)?;
        } else if kind == Kind::Code && self.builtin.has(path) {
            let moved = self.add_code(path, text);
            self.migration.changes.push((path.to_owned(), None));
            self.say(path, &format!("is now {moved}, since a built-in file has its name"));
        } else if matches!(kind, Kind::Topic | Kind::Settings) {
            self.tables(path, text);
        } else if was_ours {
            self.say(path, "was changed, and is kept");
        }
        Ok(())
    }

    /// Leaves only the user's keys in a TOML file. One that does not parse stays, for the reader to report.
    fn tables(&mut self, path: &Path, text: &str) {
        let Some(own) = tables::own(&self.known, path, text) else { return };
        if !own.entries.is_empty() {
            // A wrapper of another name can stand beside the built-in one, which the built-in code may have come to call.
            let is_rival = |it: &Entry| own.entries.iter().any(|own| own.key == it.key && own.wrapper == it.wrapper);
            let rivals =
                tables::unchanged_entries(&self.known, self.builtin, folder(path)).into_iter().filter(is_rival);
            self.replace.extend(rivals.map(|it| (it.key, it.digest)));
        }
        self.entries.extend(own.entries.into_iter().map(|entry| entry.key));
        if own.has_copies || self.known.has_path(path) {
            let what = if own.text.is_some() { "now holds only what you added or changed" } else { "adds nothing" };
            self.rewrite(path, text, own.text, what);
        }
    }

    /// Moves the items that the user added to a hand-written file into one of their own.
    ///
    /// Any other change needs the whole file, which fits the core only if the built-in one is still as it was.
    fn code(&mut self, path: &Path, text: &str) -> Result<()> {
        let builtin = self.builtin.has(path).then(|| self.builtin.source(path)).transpose()?;
        let builtin = builtin.as_ref().map_or("", |it| &it.text);
        let Some(own) = code::own(&self.known, path, text, builtin) else { return Ok(()) };
        if !own.bound.is_empty() && self.known.has_file(path, builtin) {
            self.replace.push((key_of(path), digest(builtin)));
            self.say(path, "was changed, and is kept in place of the built-in one");
            return Ok(());
        }
        let mut parts =
            Vec::from_iter(own.added.map(|it| format!("has what you added in {}", self.add_code(path, &it))));
        if !own.bound.is_empty() {
            let names = own.bound.join("`, `");
            parts.push(format!("gives way to the newer built-in one, so your `{names}` is NOT used"));
        }
        let what = if parts.is_empty() { "adds no item".to_owned() } else { parts.join(", and ") };
        self.rewrite(path, text, None, &what);
        Ok(())
    }

    /// Adds a hand-written file beside `path`, and gives its name.
    fn add_code(&mut self, path: &Path, text: &str) -> String {
        let is_free = |path: &Path| !self.own.has(path) || self.own.source(path).is_ok_and(|it| it.text == text);
        let mut new = path.to_owned();
        while new == path || self.builtin.has(&new) || !is_free(&new) {
            new.set_file_name(format!("own_{}.rs", stem(&new)));
        }
        self.migration.changes.push((new.clone(), Some(text.to_owned())));
        self.own.shown(new).display().to_string()
    }

    /// Gives a file that the user has changed its `new` text, after keeping the `old` one.
    fn rewrite(&mut self, path: &Path, old: &str, new: Option<String>, what: &str) {
        let copy = Path::new(KEPT_FOLDER).join(path);
        self.say(
            path,
            &format!("was changed, and {what}; your whole file is kept as {}", self.own.shown(&copy).display()),
        );
        if !self.own.has(&copy) {
            self.kept.push((copy, Some(old.to_owned())));
        }
        self.migration.changes.push((path.to_owned(), new));
    }

    fn say(&mut self, path: &Path, what: &str) {
        self.migration.report += &format!("note: {} {what}\n", self.own.shown(path).display());
    }
}

fn folder(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}
