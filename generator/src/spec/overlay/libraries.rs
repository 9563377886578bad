//! Which built-in libraries an overlay has.

use std::path::Path;

use super::{BASE_FILE, Under};
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::spec::{Files, LibrarySpec, SETTINGS_FILE, Text, stem};

impl Under<'_> {
    /// Takes out the built-in libraries that an overlay does without, and those that need one that is gone or the user's.
    pub(in crate::spec) fn leave_out(
        &mut self,
        files: &Files,
        libraries: &mut Vec<LibrarySpec>,
        all: &[String],
        errors: &mut Diagnostics,
    ) {
        let is_builtin = |name: &str| self.files.has(Path::new(name).join(SETTINGS_FILE));
        for name in self.base.without.iter().filter(|name| !is_builtin(name)) {
            self.unused.push(name.error(format!("the built-in spec has no library `{name}`")).suggest(name, all));
        }
        for folder in files.list("", errors).iter().filter(|it| files.shown(it).is_dir()) {
            let (name, inside) = (stem(folder), files.list(folder, errors));
            let has_reviews = inside.iter().any(|file| file.extension().is_some_and(|it| it == "toml"));
            if has_reviews && !all.contains(&name) && name != "common" {
                let message =
                    format!("{} is no built-in library, and has no {SETTINGS_FILE}", files.shown(folder).display());
                errors.push(Diagnostic::new(message).suggest(&name, all));
            }
        }
        let mut gone = Vec::from_iter(self.base.without.iter().map(|name| name.value.clone()));
        let own = libraries.iter().filter(|it| it.layers.is_none());
        for LibrarySpec { name, settings, .. } in own.filter(|it| is_builtin(&it.name) && !gone.contains(&it.name)) {
            let help = format!(
                "rename the folder to have both, or add \"{name}\" to `without` in {BASE_FILE}; \
                 to change only some of the built-in settings, take out `format` and the keys that are to stay"
            );
            let message = format!("the built-in library `{name}` is left out, since yours has its name");
            self.unused.push(settings.doc.error(message).help(help));
        }
        gone.extend(libraries.iter().filter(|it| it.layers.is_none()).map(|it| it.name.clone()));
        let is_gone = |it: &LibrarySpec, gone: &[String]| {
            let mut needed = it.settings.depends.iter().chain(&it.settings.brings);
            it.layers.is_some()
                && (gone.contains(&it.name) || needed.any(|name| is_builtin(name) && gone.contains(name)))
        };
        while let Some(at) = libraries.iter().position(|it| is_gone(it, &gone)) {
            gone.push(libraries.remove(at).name);
        }
        let is_left_out = |name: &&Text| gone.contains(name) && !libraries.iter().any(|it| it.name == name.value);
        for name in
            libraries.iter().flat_map(|it| it.settings.depends.iter().chain(&it.settings.brings)).filter(is_left_out)
        {
            errors.push(name.error(format!("`{name}` is left out")).help(format!("see `without` in {BASE_FILE}")));
        }
    }
}
