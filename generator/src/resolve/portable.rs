//! `common/`: what every backend must implement, and the module `portable` that is made from it.

use super::adapters::Adapters;
use super::handles::Handles;
use super::methods::{self, Declared};
use super::naming::Names;
use super::plan::{
    ApartPlan, Forward, HandlePlan, LibraryPlan, ManualPlan, ModulePlan, Origins, PortablePlan, TypePlan,
};
use super::shapes::{self, Declarations};
use super::{apart, constants, forwards, manual, origins};
use crate::diagnostic::Diagnostics;
use crate::spec::{Common, HandleSpec, LibrarySpec, Manual, ManualFunction, Text};

/// What `common/` declares. The default is empty, for a library that is no backend.
#[derive(Default)]
pub struct Shared<'a> {
    /// The entries of its enums, flags and structs.
    pub declarations: Declarations<'a>,
    /// The plans of those.
    pub types: Vec<TypePlan>,
    /// The names that they take in every module.
    pub names: Names,
    /// Its argument types and hooks.
    pub adapters: Adapters<'a>,
    /// Its handles.
    pub handles: Vec<(Text, HandlePlan)>,
    /// The C types that it lists for them.
    pub c_types: Vec<(Text, HandleSpec)>,
    /// Its handles of which each backend has a type of its own.
    pub apart: Vec<(Text, ApartPlan)>,
    /// The methods under its `[method]`, by path.
    pub methods: Vec<(Text, Declared)>,
    /// Its methods that only call the ownership core's.
    pub forwards: Vec<(ManualFunction, Forward)>,
    /// The hand-written files of each backend's module.
    pub vendor_manual: Vec<&'a Manual>,
    /// The quirks that those files ask about, each with its topic.
    pub quirks: Vec<(&'a str, &'a Text)>,
}

impl<'a> Shared<'a> {
    /// Reads the declarations.
    pub fn new(common: &'a Common, errors: &mut Diagnostics) -> Self {
        let (mut declarations, mut names) = (Declarations::new(), Names::default());
        let types = shapes::declare(&common.topics, &mut declarations, &mut names, errors);
        let handles = Handles::common(&common.topics, errors);
        let apart = apart::declared(&common.topics, errors);
        let owners = Vec::from_iter(handles.iter().map(|it| it.0.as_str()).chain(apart.iter().map(|it| it.0.as_str())));
        let methods = methods::declared(common, &owners, errors);
        let forwards = forwards::plan(&common.topics, &handles, errors);
        for (ManualFunction { path, .. }, forward) in &forwards {
            names.claim_in(Some(&forward.topic), path, &path.place, errors);
        }
        for (_, key, _) in common.topics.all(|topic| &topic.lacks) {
            errors.push(key.error("this belongs in a library's folder"));
        }
        let vendor_manual = common.manual.iter().chain(&common.vendor_manual).collect();
        Self {
            adapters: Adapters::default().with(&common.topics, errors),
            declarations,
            types,
            names,
            handles,
            c_types: Handles::c_types(&common.topics),
            apart,
            methods,
            forwards,
            vendor_manual,
            quirks: super::quirks::declared(&common.topics, errors),
        }
    }

    /// The plan of a module that has these, and what all that implement this folder have.
    pub fn module(&self, handles: Vec<HandlePlan>, types: Vec<TypePlan>, manual: Vec<ManualPlan>) -> ModulePlan {
        let shared = self.declarations.iter().filter(|(_, entry)| !entry.is_core());
        let shared = shared.map(|(name, entry)| ((*name).to_owned(), !entry.is_private())).collect();
        let forwards = self.forwards.iter().map(|(_, forward)| forwards::with_c_types(forward, &handles)).collect();
        ModulePlan { handles, types, shared, manual, forwards }
    }

    /// Plans the handles and the hand-written code of a module that stands for any of `libraries`.
    pub fn portable_module(
        &mut self,
        common: &Common,
        libraries: &[&LibraryPlan],
        errors: &mut Diagnostics,
    ) -> ModulePlan {
        let files: Vec<&Manual> = common.manual.iter().chain(&common.portable_manual).collect();
        let manual = manual::plan(&files, &mut self.names, errors);
        let handles = self.handles.iter().map(|(_, plan)| plan.clone()).collect();
        let mut module = self.module(handles, Vec::new(), manual);
        module.forwards.retain(|forward| forward.is_portable);
        origins::annotate_module(&mut module, files.iter().flat_map(|file| &file.functions), &origins_of(libraries));
        module
    }

    /// Plans `portable` over `backends`.
    pub fn into_plan(
        mut self,
        common: &Common,
        backends: &[(&LibrarySpec, &LibraryPlan)],
        errors: &mut Diagnostics,
    ) -> PortablePlan {
        // A wrapper that failed is missing from its backend, which would be one more error.
        let mut methods = if errors.is_empty() { methods::agreed(&self, common, backends, errors) } else { Vec::new() };
        let backends = &Vec::from_iter(backends.iter().map(|(_, plan)| *plan));
        constants::check_endings(&common.topics, backends, errors);
        apart::complete(&mut self.apart, backends, errors);
        let handles = self.handles.iter().map(|(name, _)| name).chain(self.apart.iter().map(|(name, _)| name));
        for name in handles.chain(methods.iter().map(|(path, _)| path)) {
            self.names.claim(name, &name.place, errors);
        }
        let module = self.portable_module(common, backends, errors);
        let modules = origins_of(backends);
        for (path, method) in &mut methods {
            let note = origins::note(path, &modules);
            origins::add_to_doc(&mut method.doc, &note);
            method.aliases = note.aliases;
        }
        backends.iter().for_each(|backend| shapes::add_aliases(&mut self.types, &backend.tables));
        PortablePlan {
            backends: backends.iter().map(|backend| backend.name.clone()).collect(),
            types: self.types,
            module,
            apart: self.apart.into_iter().map(|(_, plan)| plan).collect(),
            methods: methods.into_iter().map(|(_, method)| method).collect(),
        }
    }
}

fn origins_of<'a>(libraries: &[&'a LibraryPlan]) -> Vec<(Option<&'a str>, &'a Origins)> {
    libraries.iter().map(|library| (Some(library.name.as_str()), &library.origins)).collect()
}
