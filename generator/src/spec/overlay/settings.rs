//! Laying a user's `library.toml` over the built-in one, key by key.

use std::sync::Arc;

use toml::de::{DeTable, DeValue};

use crate::diagnostic::{Diagnostics, Source};
use crate::spec::Settings;
use crate::spec::reader::{parse, read_root};

/// Reads the `builtin` settings with the keys of the user's `own`.
pub fn read_settings(builtin: &Source, own: &Arc<Source>, errors: &mut Diagnostics) -> Option<Settings> {
    // A value's place is in one text. With the user's first, its lines keep their numbers.
    let both = Arc::new(Source { path: own.path.clone(), text: format!("{}\n{}", own.text, builtin.text) });
    let shifted = format!("{}\n{}", " ".repeat(own.text.len()), builtin.text);
    let mut table = errors.keep(parse(&both, &shifted))?;
    lay(&mut table, errors.keep(parse(own, &own.text))?, false);
    read_root(&both, table, errors)
}

/// A list of strings grows, and any other value is replaced. Below `load`, the user's are tried first.
fn lay<'a>(table: &mut DeTable<'a>, own: DeTable<'a>, is_first: bool) {
    for (key, mut value) in own {
        let name = key.get_ref().as_ref();
        match (table.get_mut(name).map(|it| it.get_mut()), value.get_mut()) {
            (Some(DeValue::Table(below)), DeValue::Table(own)) => {
                lay(below, std::mem::take(own), is_first || name == "load");
            }
            (Some(DeValue::Array(below)), DeValue::Array(own)) if below.iter().all(|it| it.get_ref().is_str()) => {
                // Clang's arguments may repeat, as `-I` does.
                let is_new = |text| name == "args" || below.iter().all(|it| it.get_ref().as_str() != text);
                let new = Vec::from_iter(own.iter().filter(|it| is_new(it.get_ref().as_str())).cloned());
                *below = if is_first { [&new[..], below] } else { [&below[..], &new] }.concat().into_iter().collect();
            }
            _ => {
                table.insert(key, value);
            }
        }
    }
}
