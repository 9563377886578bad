//! The properties that safe code cannot give OCCA.

use gpubind_support::Result;

use super::errors::invalid;
use super::syntax::Tree;
use super::{Json, sys};

/// Whether a shell takes this as one word, and expands nothing in it.
pub(crate) fn is_plain(text: &str) -> bool {
    text.chars().all(|c| !c.is_ascii() || c.is_ascii_alphanumeric() || "/._-+:@,=".contains(c))
}

/// Refuses properties that reach a shell, or that undo what the wrappers rely on.
#[track_caller]
pub(crate) fn screened(properties: &Json) -> Result<((sys::occaJson,), ())> {
    let tree = properties.tree()?;
    if !matches!(tree, Tree::Object(_)) {
        return Err(invalid("properties must be a JSON object"));
    }
    match refusal(&tree) {
        Some((key, reason)) => Err(invalid(format!("the property `{key}` {reason}"))),
        None => as_they_are(properties),
    }
}

pub(crate) fn as_they_are(properties: &Json) -> Result<((sys::occaJson,), ())> {
    Ok(((properties.as_raw(),), ()))
}

/// OCCA merges objects from several places, such as `modes/<mode>/kernel`, so a key counts at any depth.
fn refusal(tree: &Tree) -> Option<(&str, &'static str)> {
    let Tree::Object(members) = tree else { return None };
    members.iter().find_map(|(key, value)| {
        let reason = match key.as_str() {
            "defines" => return None,
            "compiler_language" => None,
            key if key.starts_with("compiler") || key.ends_with("_flags") => {
                Some("is part of a shell command; use the `with_shell` methods of `CompileOptions`")
            }
            "arch" if !is_plain_value(value) => Some("is part of a shell command, and must be one plain word"),
            "use_host_pointer" | "own_host_pointer" => Some("shares host memory with no lifetime; use `Device::wrap`"),
            "wrapped" | "functions" => Some("needs objects that only OCCA's C++ API can give"),
            "silent" => Some("would hide a failed build"),
            _ => None,
        };
        reason.map(|reason| (key.as_str(), reason)).or_else(|| refusal(value))
    })
}

fn is_plain_value(value: &Tree) -> bool {
    match value {
        Tree::Text(text) => is_plain(text),
        Tree::Object(members) => members.iter().all(|(key, value)| is_plain(key) && matches!(value, Tree::Number(_))),
        other => matches!(other, Tree::Number(_)),
    }
}
