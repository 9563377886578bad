//! Reading a project's spec over the built-in one, and finding a library in it.

use std::path::Path;

use super::project::Project;
use crate::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::spec::overlay::{BASE_FILE, Under};
use crate::spec::{LibrarySpec, SETTINGS_FILE, Spec};

impl Project {
    /// Reads the spec.
    pub fn read(&self) -> Result<Spec> {
        let mut errors = Diagnostics::default();
        let spec = self.read_into(&mut errors);
        errors.finish(spec)
    }

    /// Reads as much of the spec as has no errors.
    pub(super) fn read_into(&self, errors: &mut Diagnostics) -> Spec {
        Spec::read_files(&self.own, self.base.builtin.then(|| Under::new(&self.builtin.spec, &self.base)), errors)
    }

    /// Whether the spec is an overlay that gets a built-in library of this name.
    pub(super) fn has_builtin(&self, name: &str) -> bool {
        self.base.builtin && self.is_builtin(name) && self.base.without.iter().all(|it| it.value != name)
    }

    fn is_builtin(&self, name: &str) -> bool {
        self.builtin.spec.has(Path::new(name).join(SETTINGS_FILE))
    }

    /// The library that the user names.
    pub(super) fn library<'a>(&self, spec: &'a Spec, name: &str) -> Result<&'a LibrarySpec, Diagnostic> {
        let names: Vec<&str> = spec.libraries.iter().map(|library| library.name.as_str()).collect();
        let (unknown, all) = (Diagnostic::new(format!("the spec has no library `{name}`")), names.join(", "));
        spec.library(name).ok_or_else(|| match !self.base.builtin && self.is_builtin(name) {
            true => unknown.help(format!(
                "it has {all}; for the built-in libraries too, write `format = 1` and `builtin = true` in {}",
                self.own.shown(BASE_FILE).display()
            )),
            false => unknown.help(format!("it has {all}")).suggest(name, &names),
        })
    }
}
