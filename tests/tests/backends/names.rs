//! `hip`, `cuda` and `portable` have the same names, so that changing one `use` line ports a program.

use std::collections::BTreeSet;
use std::fs;

use gpubind_tests::needs::{self, Outcome};
use quote::ToTokens;
use syn::{ImplItem, Item, UseTree, Visibility};

use crate::machine::Machine;

/// A few names for each thing that must be common.
const COMMON: &str = "
    Device::all Device::properties Device::attribute DeviceProperties
    Device::stream Stream::wait Device::event Event::elapsed Stream::callback Completion
    Stream::zeros Device::pinned PinnedFlags Device::register Device::managed Stream::pitched_zeros
    Stream::array Stream::mipmapped_array Array::texture Array::surface Device::linear_texture Sampler
    Stream::upload Stream::download Stream::copy Stream::fill Stream::copy_region Stream::upload_region
    Device::compile Device::compile_with Device::load_module Module::function Module::global
    Function::registers Function::set_max_dynamic_shared_memory Function::set_cache_preference
    Function::max_active_blocks Function::best_occupancy Stream::launch Stream::launch_cooperative
    Device::capture Device::graph Graph::add_kernel Graph::instantiate GraphExec::update Stream::replay";

/// Parts of the names that both vendors have and `portable` lacks. They are about one vendor's own library, status
/// codes, C handles or current device.
const OWN: [&str; 8] =
    [" library ", " driver_version ", " error_", "_raw ", "::borrow_", "::adopt_", "::current ", "::make_current "];

fn is_public(visibility: &Visibility) -> bool {
    matches!(visibility, Visibility::Public(_))
}

fn imported(tree: &UseTree) -> Vec<String> {
    match tree {
        UseTree::Path(path) => imported(&path.tree),
        UseTree::Name(name) => vec![name.ident.to_string()],
        UseTree::Rename(rename) => vec![rename.rename.to_string()],
        UseTree::Group(group) => group.items.iter().flat_map(imported).collect(),
        UseTree::Glob(_) => Vec::new(),
    }
}

fn declared(item: &Item) -> Vec<String> {
    match item {
        Item::Use(item) if is_public(&item.vis) => imported(&item.tree),
        Item::Struct(item) if is_public(&item.vis) => vec![item.ident.to_string()],
        Item::Enum(item) if is_public(&item.vis) => vec![item.ident.to_string()],
        Item::Fn(item) if is_public(&item.vis) => vec![item.sig.ident.to_string()],
        Item::Impl(block) => (block.items.iter())
            .filter_map(|item| match item {
                ImplItem::Fn(method) if is_public(&method.vis) => Some(&method.sig.ident),
                _ => None,
            })
            .map(|method| format!("{}::{method}", block.self_ty.to_token_stream()))
            .collect(),
        _ => Vec::new(),
    }
}

/// The public types, functions and methods of a generated module, outside `sys`.
fn names(module: &str) -> Outcome<BTreeSet<String>> {
    let (folder, mut names) = (needs::repository().join("generated/src").join(module), BTreeSet::new());
    let root = fs::read_to_string(folder.join("mod.rs"))?;
    let mut files =
        Vec::from_iter(root.split('"').filter(|it| it.starts_with("../hand-written/")).map(|it| folder.join(it)));
    for entry in fs::read_dir(&folder)?.chain(fs::read_dir(folder.join("reviewed"))?) {
        files.push(entry?.path());
    }
    for path in files.iter().filter(|path| path.is_file()) {
        names.extend(syn::parse_file(&fs::read_to_string(path)?)?.items.iter().flat_map(declared));
    }
    Ok(names)
}

pub fn portable_has_what_both_vendors_have_and_no_more(_: Machine) -> Outcome {
    let (both, mut portable) = (&names("hip")? & &names("cuda")?, names("portable")?);
    portable.retain(|name| !name.contains("::as_hip") && !name.contains("::as_cuda"));
    let lacking = both.difference(&portable).filter(|name| !OWN.iter().any(|part| format!(" {name} ").contains(part)));
    assert_eq!(Vec::from_iter(lacking), [""; 0], "portable lacks these");
    assert_eq!(Vec::from_iter(portable.difference(&both)), [""; 0], "a vendor lacks these");
    let absent = COMMON.split_whitespace().filter(|name| !portable.contains(*name));
    assert_eq!(Vec::from_iter(absent), [""; 0], "these are not common");
    Ok(())
}
