//! What a kernel's build is told besides its source.

use std::path::Path;

use gpubind_support::Result;

use super::syntax::Tree;
use super::{Json, kernels, properties::screened, sys};

/// Macros, include folders and properties for a kernel. Only the `with_shell` methods give text that a shell reads.
///
/// A mistake is reported by the build, so that the methods can be chained.
#[derive(Clone, Debug, Default)]
pub struct CompileOptions {
    /// The macros and folders, as `-D` and `-I` options.
    common: gpubind_support::CompileOptions,
    properties: Option<Result<Tree>>,
    shell: Vec<(&'static str, String)>,
}

impl CompileOptions {
    /// No macros, folders or properties.
    pub fn new() -> Self {
        Self::default()
    }

    /// Defines the macro `name`, a C identifier, as `value`, which is one line.
    #[must_use]
    pub fn with_define(self, name: &str, value: impl ToString) -> Self {
        Self { common: self.common.with_define(name, value), ..self }
    }

    /// Adds a folder in which OKL's `#include` looks. Its path must be Unicode, and cannot hold a `$`.
    #[must_use]
    pub fn with_include_dir(self, folder: impl AsRef<Path>) -> Self {
        Self { common: self.common.with_include_dir(folder), ..self }
    }

    /// Sets OCCA's kernel properties, such as `{okl: {enabled: false}}`. Those that a shell reads are refused.
    #[must_use]
    #[track_caller]
    pub fn with_properties(self, properties: &Json) -> Self {
        Self { properties: Some(screened(properties).and(properties.tree())), ..self }
    }

    /// Sets the start of the shell command that compiles, such as `clang++`.
    #[must_use]
    pub fn with_shell_compiler(self, command: impl Into<String>) -> Self {
        self.with_shell("compiler", command.into())
    }

    /// Sets the compiler's flags, such as `-O2 -g`, as unquoted text of a shell command.
    #[must_use]
    pub fn with_shell_compiler_flags(self, flags: impl Into<String>) -> Self {
        self.with_shell("compiler_flags", flags.into())
    }

    /// Sets the linker's flags in the CPU's modes, such as `-lm`, as unquoted text of a shell command.
    #[must_use]
    pub fn with_shell_linker_flags(self, flags: impl Into<String>) -> Self {
        self.with_shell("compiler_linker_flags", flags.into())
    }

    /// Sets any other property that OCCA puts into a shell command, such as `compiler_env_script`.
    #[must_use]
    pub fn with_shell(mut self, property: &'static str, text: impl Into<String>) -> Self {
        self.shell.push((property, text.into()));
        self
    }
}

#[track_caller]
pub(crate) fn properties(options: &CompileOptions) -> Result<((sys::occaJson,), Json)> {
    let mut json = Json::from_tree(&options.properties.clone().unwrap_or(Ok(Tree::Object(Vec::new())))?)?;
    for option in options.common.arguments("")? {
        if let Some((name, value)) = option.strip_prefix("-D").and_then(|define| define.split_once('=')) {
            json.set(&format!("defines/{name}"), value)?;
        } else if let Some(folder) = option.strip_prefix("-I") {
            let mut folders = json.get("okl/include_paths")?.map_or_else(Json::array, Ok)?;
            folders.push(kernels::unexpanded(folder.as_ref())?)?;
            json.set("okl/include_paths", folders)?;
        }
    }
    for (property, text) in &options.shell {
        json.set(property, text)?;
    }
    Ok(((json.as_raw(),), json))
}
