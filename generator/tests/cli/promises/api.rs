//! The public API, as the files that `tests/api` in the repository should hold at least.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use gpubind_tests::needs::{self, Outcome};
use walkdir::WalkDir;

use super::items::Items;
use crate::harness::Project;

/// The lines of each part of the API.
pub type Api = BTreeMap<String, BTreeSet<String>>;

/// What the working tree offers: a part for each module, the types of the core that they export, and the commands.
pub fn current() -> Outcome<Api> {
    let root = needs::repository();
    let module = |path: &Path| {
        let folders = path.parent().into_iter().flatten().map(|folder| folder.to_string_lossy());
        let public: Vec<_> = folders.filter(|folder| folder != "reviewed").collect();
        if public.is_empty() { "root".to_owned() } else { public.join("-") }
    };
    let mut modules = read(&root.join("generated/src"), module)?;
    let mut core = read(&root.join("runtime/support/src"), |_| "core".to_owned())?;
    let lines = modules.values().filter(|items| !items.from_c).flat_map(|items| &items.lines);
    let exported: BTreeSet<&String> = lines.filter(|(_, line)| line == "exported").map(|(name, _)| name).collect();
    for items in core.values_mut() {
        items.lines.retain(|(name, line)| exported.contains(name) && line != "exported");
        items.private.clear();
    }
    modules.extend(core);
    let mut api: Api = modules.into_iter().map(|(name, items)| (name, lines_of(&items))).collect();
    super::threads::add_auto_traits(&mut api)?;
    api.insert("interface".to_owned(), features(root)?.into_iter().chain(commands()?).collect());
    Ok(api)
}

pub fn lines_of(items: &Items) -> BTreeSet<String> {
    let public = items.lines.iter().filter(|(name, _)| !items.private.contains(name));
    public.map(|(name, line)| format!("{name}: {line}")).collect()
}

/// The items of the Rust files below `folder`, by the `module` of each file's path.
fn read(folder: &Path, module: impl Fn(&Path) -> String) -> Outcome<BTreeMap<String, Items>> {
    let mut modules = BTreeMap::<String, Items>::new();
    for entry in WalkDir::new(folder) {
        let path = entry?.into_path();
        if path.extension().is_some_and(|extension| extension == "rs")
            && !path.ends_with("sys/layouts.rs")
            && !path.starts_with(folder.join("hand-written"))
        {
            let name = module(path.strip_prefix(folder)?);
            let from_c = name.ends_with("-sys");
            let items = modules.entry(name).or_insert_with(|| Items { from_c, ..Items::default() });
            let text = std::fs::read_to_string(&path)?;
            let mounted =
                text.split('"').filter(|it| it.contains("../hand-written/")).map(|it| path.with_file_name(it));
            for file in mounted.chain([path.clone()]) {
                syn::parse_file(&std::fs::read_to_string(file)?)?.items.iter().for_each(|item| items.add(item));
            }
        }
    }
    Ok(modules)
}

fn features(root: &Path) -> Outcome<Vec<String>> {
    let manifest: toml::Table = std::fs::read_to_string(root.join("runtime/Cargo.toml"))?.parse()?;
    let features = manifest["features"].as_table().ok_or("features are a table")?;
    let default = features["default"].as_array().into_iter().flatten().map(|name| format!("default feature {name}"));
    Ok(features.keys().map(|name| format!("feature {name}")).chain(default).collect())
}

/// Each command of `gpubind-gen` with each of its arguments and flags, from its help.
fn commands() -> Outcome<Vec<String>> {
    let (project, mut lines) = (Project::new()?, Vec::new());
    let entries = |help: &str| -> Vec<String> {
        let listed =
            help.lines().filter(|line| line.starts_with("  ")).filter_map(|line| line.trim().split("  ").next());
        listed.map(str::to_owned).collect()
    };
    let top = entries(&project.run(&["-h"])?.stdout);
    for command in top.iter().filter(|entry| !entry.starts_with('-') && *entry != "help") {
        let help = project.run(&[command, "-h"])?.stdout;
        lines.extend(entries(&help).iter().map(|entry| format!("gpubind-gen {command} {entry}")));
    }
    Ok(lines)
}
