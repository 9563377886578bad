//! Facts as files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Definition, Facts, TypeDecl};
use crate::diagnostic::{Diagnostic, Diagnostics, Result};

/// The version of the facts format that this generator reads and writes.
pub const FORMAT: u32 = 1;

/// Reads and validates one file of facts.
pub fn read(path: &Path) -> Result<Facts, Diagnostic> {
    parse(path, &std::fs::read_to_string(path).map_err(|cause| Diagnostic::io("read", path, cause))?)
}

/// The same for the `text` of the file at `path`.
pub fn parse(path: &Path, text: &str) -> Result<Facts, Diagnostic> {
    #[derive(Deserialize)]
    struct Head {
        format: u32,
    }
    let text = text.trim_start_matches('\u{feff}');
    let damaged = |cause: String| {
        Diagnostic::new(format!("the facts in {} are damaged: {cause}", path.display()))
            .help("restore the file from version control, or delete it and record the release again")
    };
    match serde_json::from_str::<Facts>(text) {
        Ok(facts) if facts.format == FORMAT => super::validate(&facts).map(|()| facts).map_err(damaged),
        Ok(facts) => Err(other_format(path, facts.format)),
        Err(cause) => Err(match serde_json::from_str(text) {
            Ok(Head { format }) if format != FORMAT => other_format(path, format),
            _ => damaged(cause.to_string()),
        }),
    }
}

fn other_format(path: &Path, format: u32) -> Diagnostic {
    let path = path.display();
    Diagnostic::new(format!("the facts in {path} have format {format}, but this generator reads format {FORMAT}"))
        .help("use a newer gpubind-gen, or delete the file and record the release again")
}

/// Reads every `<major.minor>.json` in a library's `releases` folder, oldest first. An absent folder holds none.
pub fn read_all(releases: &Path) -> Result<Vec<Facts>> {
    let mut errors = Diagnostics::default();
    let mut all: Vec<Facts> = files(releases)?.iter().filter_map(|path| errors.keep(read_named(path))).collect();
    all.sort_by_key(|facts| facts.release);
    errors.finish(all)
}

fn files(releases: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
    if !releases.exists() {
        return Ok(Vec::new());
    }
    let listing = std::fs::read_dir(releases).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<_> = listing.map_err(|cause| Diagnostic::io("list", releases, cause))?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "json"));
    paths.sort();
    Ok(paths)
}

/// Like [`read`], and insists that the file is named after its release, so that no release is there twice.
pub fn read_named(path: &Path) -> Result<Facts, Diagnostic> {
    let facts = read(path)?;
    let name = facts.file_name();
    if path.ends_with(&name) {
        return Ok(facts);
    }
    Err(Diagnostic::new(format!("{} holds the facts of release {}", path.display(), facts.release))
        .help(format!("name the file {name}, or remove it")))
}

impl Facts {
    /// The name of these facts' file in the `releases` folder.
    pub fn file_name(&self) -> String {
        format!("{}.json", self.release)
    }

    /// The canonical JSON: a line for each item, field and enumerator, so that a release reads as a diff.
    pub fn to_text(&self) -> String {
        let head = [
            format!("\"format\":{}", self.format),
            format!("\"library\":{}", json(&self.library)),
            format!("\"release\":{}", json(&self.release)),
        ];
        let snapshot = self.snapshot.iter().map(|source| format!("\"snapshot\":{}", json(source)));
        let sections = [
            section("headers", &self.headers, json),
            section("functions", &self.functions, json),
            section("types", &self.types, type_text),
            section("constants", &self.constants, json),
            section("data", &self.data, json),
            section("skipped", &self.skipped, json),
        ];
        format!("{{{}}}\n", lines(head.into_iter().chain(snapshot).chain(sections), ""))
    }
}

fn json<T: Serialize>(value: &T) -> String {
    serde_json::to_string(value).expect("facts have only string keys")
}

fn lines(items: impl IntoIterator<Item = String>, indent: &str) -> String {
    let items: Vec<_> = items.into_iter().map(|item| format!("\n{indent}{item}")).collect();
    if items.is_empty() { String::new() } else { items.join(",") + "\n" + indent.get(1..).unwrap_or("") }
}

fn section<T>(key: &str, items: &BTreeMap<String, T>, text: impl Fn(&T) -> String) -> String {
    format!("\"{key}\":{{{}}}", lines(items.iter().map(|(name, item)| format!("{}:{}", json(name), text(item))), " "))
}

fn type_text(decl: &TypeDecl) -> String {
    let members: Vec<String> = match &decl.definition {
        Definition::Record(record) => record.fields.iter().map(json).collect(),
        Definition::Enum(definition) => definition.values.iter().map(json).collect(),
        Definition::Typedef(_) | Definition::Opaque {} => return json(decl),
    };
    json(decl).replacen(&format!("[{}]", members.join(",")), &format!("[{}]", lines(members, "  ")), 1)
}
