//! Where hand-written files go, and what their module re-exports.

use std::sync::Arc;

use super::naming::Names;
use super::plan::ManualPlan;
use crate::diagnostic::Diagnostics;
use crate::spec::{Manual, is_builtin};

/// The modules that the generator itself writes next to the hand-written ones.
const RESERVED: [&str; 2] = ["sys", "reviewed"];

/// Plans the files of one module, and claims the names that they define.
pub fn plan(files: &[&Manual], names: &mut Names, errors: &mut Diagnostics) -> Vec<ManualPlan> {
    let plan = |file: &&Manual| {
        let place = file.start();
        if RESERVED.contains(&file.module.as_str()) {
            errors.push(place.error(format!("the generator writes the module `{}`; rename this file", file.module)));
        }
        names.claim(&format!("mod {}", file.module), &place, errors);
        let methods = file.functions.iter().map(|function| &function.path).filter(|path| path.contains("::"));
        for name in file.exports.iter().chain(methods) {
            names.claim(name, &name.place, errors);
        }
        ManualPlan {
            module: file.module.clone(),
            path: file.path.clone(),
            is_builtin: is_builtin(&place),
            source: Arc::clone(&file.source),
            included: file.included.clone(),
            exports: file.exports.iter().map(|name| name.value.clone()).collect(),
            notes: Vec::new(),
            renames: file.renames.clone(),
        }
    };
    files.iter().map(plan).collect()
}
