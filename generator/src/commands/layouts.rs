//! The ways in which the headers of a library that `init` meets may lie.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use glob::Pattern;
use toml::Value;

use crate::diagnostic::Diagnostic;

/// How many bytes of a header are searched for `#include`.
const INCLUDES_WITHIN: u64 = 1 << 20;

/// The keys of `[scan]` that place `header`, whose folder is `root`. The likeliest come first.
///
/// Programs write `<api.h>` or `<folder/api.h>`, and what it includes as `<api/..>` or `<folder/..>` is its own too.
/// `folders` are further ones to search, by their paths from `root`.
pub fn layouts(header: &Path, root: &Path, folders: &[PathBuf]) -> Result<[String; 3], Diagnostic> {
    let unreadable = |cause| Diagnostic::io("read", header, cause);
    let included = includes(header).map_err(unreadable)?;
    let own_folder = |folder: &str| {
        let is_used = included.iter().any(|it| it.starts_with(&format!("<{folder}/")));
        is_used.then(|| vec![format!("{}/*", Pattern::escape(folder))])
    };
    let (file, folder) = (name_of(header), name_of(&root.canonicalize().map_err(unreadable)?));
    let further = |start: &str| {
        let paths = Vec::from_iter(folders.iter().map(|it| Path::new(start).join(it).to_string_lossy().into_owned()));
        if paths.is_empty() { String::new() } else { format!("folders = {}\n", Value::from(paths)) }
    };
    let alone = keys(&file, &["."], own_folder(file.split('.').next().unwrap_or_default())) + &further("");
    let nested = keys(&format!("{folder}/{file}"), &["..", "."], own_folder(&folder)) + &further(&folder);
    // For a library that includes another's header in quotes.
    let listed = keys(&file, &["."], Some(neighbours(root, &file))) + &further("");
    Ok(if own_folder(&folder).is_some() { [nested, alone, listed] } else { [alone, nested, listed] })
}

/// The last step of `path`.
pub fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn keys(header: &str, include: &[&str], own: Option<Vec<String>>) -> String {
    let own = own.map(|own| format!("own = {}\n", Value::from(own))).unwrap_or_default();
    format!("headers = [{}]\ninclude = {}\n{own}", Value::from(header), Value::from(include.to_vec()))
}

/// Patterns for `file`, and for the headers in `root` that it includes in quotes, directly or not.
fn neighbours(root: &Path, file: &str) -> Vec<String> {
    let (mut found, mut pending) = (BTreeSet::new(), vec![file.to_owned()]);
    while let Some(name) = pending.pop() {
        if let Ok(included) = includes(&root.join(&name))
            && found.insert(Pattern::escape(&name))
        {
            pending.extend(included.iter().filter_map(|it| Some(it.strip_prefix('"')?.split_once('"')?.0.to_owned())));
        }
    }
    Vec::from_iter(found)
}

/// What follows each `#include` of a header.
fn includes(header: &Path) -> io::Result<Vec<String>> {
    let mut start = Vec::new();
    File::open(header)?.take(INCLUDES_WITHIN).read_to_end(&mut start)?;
    let text = String::from_utf8_lossy(&start);
    let directives = text.trim_start_matches('\u{feff}').lines().filter_map(|line| line.trim().strip_prefix('#'));
    Ok(directives.filter_map(|it| Some(it.trim().strip_prefix("include")?.trim().to_owned())).collect())
}
