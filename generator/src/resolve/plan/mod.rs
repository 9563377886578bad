//! The plan: every decision about the crate, as plain data for `emit` and `report`.
#![expect(clippy::large_enum_variant, reason = "a plan is built once, and boxes would only clutter it")]

mod device;
mod forward;
mod types;
mod wrapper;

pub use device::*;
pub use forward::*;
pub use types::*;
pub use wrapper::*;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;

use super::sys::SysPlan;
use crate::diagnostic::{Diagnostic, Diagnostics, Source};
use crate::facts::Release;
use crate::spec::{Lock, Releases};

/// The whole crate.
pub struct Plan {
    /// A module for each library.
    pub libraries: Vec<LibraryPlan>,
    /// The module `portable`, if any library is a backend.
    pub portable: Option<PortablePlan>,
    /// The families that have a library.
    pub families: Vec<FamilyPlan>,
}

/// What libraries of one kind share.
pub struct FamilyPlan {
    /// The name of its Cargo feature, and of its module in `portable`.
    pub name: String,
    /// That module's documentation.
    pub doc: String,
    /// Its libraries, each with its backend.
    pub members: Vec<(String, String)>,
    /// The types that their modules and `portable`'s share.
    pub types: Vec<TypePlan>,
    /// The code that is compiled once.
    pub own: ModulePlan,
    /// Its module in `portable`.
    pub portable: ModulePlan,
    /// The types there that hold a library's.
    pub fronts: Vec<Front>,
}

/// A library's place in a family.
#[derive(PartialEq, Eq)]
pub struct Membership {
    /// The family.
    pub family: String,
    /// The backend whose streams and buffers it takes.
    pub backend: String,
    /// Whether the family's code reaches its libraries through a trait `Calls`.
    pub has_calls: bool,
}

/// One library.
pub struct LibraryPlan {
    /// The name of its module and its Cargo feature.
    pub name: String,
    /// The module's documentation.
    pub doc: String,
    /// Whether the feature is on by default.
    pub default: bool,
    /// The features that its feature switches on.
    pub features: Vec<String>,
    /// The optional crates of its hand-written code.
    pub crates: Vec<CratePlan>,
    /// Its family, if it has one.
    pub member: Option<Membership>,
    /// The raw layer.
    pub sys: SysPlan,
    /// The types and hand-written code of the reviewed layer.
    pub module: ModulePlan,
    /// The C constants behind its enums and flags.
    pub tables: Vec<ConstantTable>,
    /// The conversions of its structs.
    pub conversions: Vec<StructConversion>,
    /// The structs that it fills by asking.
    pub gathered: Vec<Gathered>,
    /// The wrappers that come from roles.
    pub wrappers: Vec<Wrapper>,
    /// What its hand-written code can ask about the loaded release.
    pub quirks: Vec<QuirkPlan>,
    /// The constants whose value on the loaded release hand-written code asks for, by their names in `loaded`.
    pub loaded: BTreeMap<String, ConstantPlan>,
    /// The status of each function.
    pub coverage: Vec<Coverage>,
    /// The C functions behind each public item.
    pub origins: Origins,
    /// The lock as it should now be.
    pub lock: Lock,
    /// The reviews that a release has outdated. They fail `--check`, but do not stop a run.
    pub outdated: Diagnostics,
    /// Those of them that are hand-written calls of an ABI, each with its function. They stop `accept` of that.
    pub unmended: Vec<(String, Diagnostic)>,
}

/// A behaviour of some releases.
pub struct QuirkPlan {
    /// The topic whose file it goes into.
    pub topic: String,
    /// The name of its static.
    pub name: String,
    /// What those releases do.
    pub doc: String,
    /// The releases, if the library has it at all.
    pub releases: Option<Releases>,
}

/// An optional dependency of the generated crate.
#[derive(Debug)]
pub struct CratePlan {
    /// Its name, and that of the feature that switches it on.
    pub name: String,
    /// The least version.
    pub version: String,
    /// Its features that the library needs.
    pub features: Vec<String>,
}

/// What a library's module and `portable` both consist of.
#[derive(Default)]
pub struct ModulePlan {
    /// The handles.
    pub handles: Vec<HandlePlan>,
    /// The enums, flags and structs that it defines.
    pub types: Vec<TypePlan>,
    /// The names of the common types that it re-exports, and whether users see each.
    pub shared: Vec<(String, bool)>,
    /// The hand-written files.
    pub manual: Vec<ManualPlan>,
    /// The methods that only call the ownership core's.
    pub forwards: Vec<Forward>,
}

/// A hand-written file, as it is mounted in a module.
pub struct ManualPlan {
    /// The name of its module.
    pub module: String,
    /// Its path in the spec.
    pub path: PathBuf,
    /// Whether it is from the built-in spec, and so not in the spec's folder.
    pub is_builtin: bool,
    /// Its text.
    pub source: Arc<Source>,
    /// The files that it includes, each by its path in the spec.
    pub included: Vec<(PathBuf, Arc<Source>)>,
    /// The names to re-export.
    pub exports: Vec<String>,
    /// The C functions behind its public ones, by the path of each.
    pub notes: Vec<(String, Note)>,
    /// For each name of `sys` that it knows an item by, and the user does not, the user's name.
    pub renames: BTreeMap<String, String>,
}

/// The C functions behind each item of a module, by the item's path.
pub type Origins = BTreeMap<String, Vec<Origin>>;

/// A C function behind a Rust item.
#[derive(Clone)]
pub struct Origin {
    /// Its source name.
    pub function: String,
    /// The symbols of its reviewed ABIs.
    pub symbols: Vec<String>,
    /// The releases that have those, in words.
    pub releases: String,
    /// Whether the item is its wrapper, and does not only do its job.
    pub called: bool,
}

/// What an item's documentation says of its origins.
#[derive(Clone, Default)]
pub struct Note {
    /// Their names and releases.
    pub text: String,
    /// The names under which rustdoc finds the item.
    pub aliases: Vec<String>,
}

/// The module that picks its backend when the program runs.
pub struct PortablePlan {
    /// The libraries that implement it, in the order of their names.
    pub backends: Vec<String>,
    /// The types that it and all backends share.
    pub types: Vec<TypePlan>,
    /// Its handles and hand-written code.
    pub module: ModulePlan,
    /// Its types that hold one of a backend's own.
    pub apart: Vec<ApartPlan>,
    /// The methods that forward to the backend's.
    pub methods: Vec<CommonMethod>,
}

/// How one exported function is served.
#[derive(Clone, Debug, Serialize)]
pub struct Coverage {
    /// The library.
    pub library: String,
    /// The exported name.
    pub symbol: String,
    /// The recorded releases that this row is about.
    pub releases: Vec<Release>,
    /// Those of them in which it is neither deprecated nor `internal`.
    #[serde(skip)]
    pub live: Vec<Release>,
    /// Its status.
    pub status: Status,
    /// Whether safe code reaches the function's job.
    pub safe: bool,
    /// The Rust item that serves it.
    pub rust: Option<String>,
    /// Whether its wrapper's body is hand-written, or forwards to the ownership core.
    pub manual: bool,
    /// Why it is left in `sys`.
    pub reason: Option<String>,
}

/// The outcome of a function's review.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// It has its own safe wrapper.
    Safe,
    /// It has its own `unsafe` wrapper with Rust types.
    Unsafe,
    /// Another function's wrapper does its whole job.
    Covered,
    /// It was reviewed and left in `sys`.
    Raw,
    /// It is only in `sys`.
    Unreviewed,
}

impl Status {
    /// Every status, best first.
    pub const ALL: [Self; 5] = [Self::Safe, Self::Unsafe, Self::Covered, Self::Raw, Self::Unreviewed];

    /// Its name in reports.
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}
