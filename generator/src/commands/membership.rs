//! Whether the Cargo project around the generated crate has taken it in.

use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};
use toml::{Table, Value};

/// Whether a `Cargo.toml` above `out` lists it as a member, or depends on it. One that does not parse names nothing.
pub(super) fn is_member(out: &Path) -> bool {
    let out = std::path::absolute(out).unwrap_or_default();
    out.ancestors().skip(1).any(|folder| {
        let manifest = std::fs::read_to_string(folder.join("Cargo.toml")).ok().and_then(|text| text.parse().ok());
        manifest.is_some_and(|manifest| names(&manifest, folder, &out))
    })
}

fn names(manifest: &Table, folder: &Path, out: &Path) -> bool {
    let listed = |key| {
        let list = manifest.get("workspace").and_then(|workspace| workspace.get(key)?.as_array());
        list.into_iter().flatten().filter_map(Value::as_str)
    };
    let matches = |member| {
        let literal = PathBuf::from(Pattern::escape(&folder.to_string_lossy()));
        let pattern = PathBuf::from_iter(literal.join(member).components());
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        Pattern::new(&pattern.to_string_lossy()).is_ok_and(|pattern| pattern.matches_path_with(out, options))
    };
    listed("members").any(matches) || dependency_paths(manifest).iter().any(|path| folder.join(path) == out)
}

/// The `path` of each dependency, of any kind and for any target.
fn dependency_paths(table: &Table) -> Vec<&str> {
    let tables = table.iter().filter(|(key, _)| *key != "metadata");
    (tables.filter_map(|(key, value)| Some((key, value.as_table()?))))
        .flat_map(|(key, inner)| match key.ends_with("dependencies") {
            true => inner.values().filter_map(|dependency| dependency.get("path")?.as_str()).collect(),
            false => dependency_paths(inner),
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_members_and_dependencies_count_however_they_are_written() {
        let names_it = |text: &str| names(&text.parse().unwrap(), "/a [b]".as_ref(), "/a [b]/crates/gpu".as_ref());
        for text in [
            "workspace.members = ['crates/gpu']",
            "workspace.members = ['other', './crates/*/']",
            "workspace.dependencies.gpu.path = 'crates/gpu/'",
            "target.'cfg(unix)'.dev-dependencies.gpu = { path = './crates/gpu' }",
        ] {
            assert!(names_it(text), "{text}");
        }
        for text in [
            "# workspace.members = [\"crates/gpu\"]",
            "workspace.members = [\"old-crates/gpu\", '*']",
            "workspace.exclude = [\"crates/gpu\"]",
            "package.description = \"see crates/gpu\"",
        ] {
            assert!(!names_it(text), "{text}");
        }
    }
}
