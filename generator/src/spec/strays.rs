//! Files that look like part of the spec, but have a name or a place in which they would not be read.

use std::path::Path;

use walkdir::WalkDir;

use super::SETTINGS_FILE;
use crate::diagnostic::{Diagnostic, Diagnostics};

/// Each kind of file, and where it is read.
const KINDS: [(&str, &str); 3] = [
    ("toml", "a file of reviews is `<library>/<topic>.toml`, beside `library.toml`"),
    ("rs", "hand-written code is `<library>/manual/<name>.rs`"),
    ("json", "the facts of a release are `<library>/releases/<major.minor>.json`"),
];

/// The steps to the deepest file of a spec: `common/<family>/manual/<part>/<file>`.
const DEEPEST: usize = 5;

/// Reports each such file of the spec in `root`, which has these `libraries`.
pub fn check(root: &Path, libraries: &[String], errors: &mut Diagnostics) {
    let is_visible =
        |entry: &walkdir::DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
    let walk = WalkDir::new(root).max_depth(DEEPEST).follow_links(true).sort_by_file_name().into_iter();
    let is_in_spec = |entry: &walkdir::DirEntry| entry.depth() != 1 || is_part(entry.path(), libraries);
    for entry in walk.filter_entry(|entry| is_visible(entry) && is_in_spec(entry)).flatten() {
        let path = entry.path().strip_prefix(root).unwrap_or(entry.path()).to_string_lossy();
        // Some editors add `.txt`, and some systems hide that.
        let plain = path.to_lowercase();
        let ending = plain.trim_end().trim_end_matches(".txt").rsplit_once('.').map(|(_, ending)| ending);
        let kind = KINDS.iter().find(|(kind, _)| ending == Some(kind) && entry.file_type().is_file());
        if let Some((_, place)) = kind.filter(|_| !is_read(&Vec::from_iter(path.split(std::path::is_separator)))) {
            let error = Diagnostic::new(format!("{} would not be read", entry.path().display()));
            errors.push(error.help(format!("{place}, in lower case; rename it, or move it out of the spec")));
        }
    }
}

/// Whether `folder` is meant as a library's or is `common/`. Anything else beside them is the user's own business.
fn is_part(folder: &Path, libraries: &[String]) -> bool {
    let has_settings = |name: std::ffi::OsString| name.to_string_lossy().to_lowercase().starts_with(SETTINGS_FILE);
    folder.ends_with("common")
        || libraries.iter().any(|name| folder.ends_with(name))
        || folder.read_dir().is_ok_and(|entries| entries.flatten().any(|entry| has_settings(entry.file_name())))
}

fn is_read(path: &[&str]) -> bool {
    match path {
        ["common", file] => file.ends_with(".toml") && ![SETTINGS_FILE, "family.toml"].contains(file),
        ["common", "manual", file] | ["common", "manual", "vendor" | "portable", file] => file.ends_with(".rs"),
        ["common", "manual", ..] => false,
        ["common", _, file] => file.ends_with(".toml") && *file != SETTINGS_FILE,
        ["common", _, "manual", file] | ["common", _, "manual", "vendor" | "portable" | "shared", file] => {
            file.ends_with(".rs")
        }
        [_, file] => file.ends_with(".toml") && *file != "family.toml" && !file.starts_with(char::is_uppercase),
        [_, "manual", file] => file.ends_with(".rs"),
        [_, "releases", file] => file.ends_with(".json"),
        _ => false,
    }
}
