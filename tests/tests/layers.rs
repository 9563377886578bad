//! Imports run one way: a layer names only itself and those below it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::ToTokens;
use syn::visit::{self, Visit};

#[test]
fn the_generator_keeps_to_its_map() {
    check(&checkout().join("generator/src"), &map("## The generator"));
}

#[test]
fn the_core_keeps_to_its_map() {
    check(&checkout().join("runtime/support/src"), &map("## The ownership core"));
}

/// A review gives each argument a role, and its wrapper picks the form that the loaded release has.
#[test]
fn the_backends_call_their_drivers_only_through_reviews() {
    fn words(tokens: TokenStream) -> Vec<String> {
        let of = |token| match token {
            TokenTree::Group(group) => words(group.stream()),
            token => vec![token.to_string()],
        };
        tokens.into_iter().flat_map(of).collect()
    }
    let declared = |backend| parse(&checkout().join(format!("generated/src/{backend}/sys/functions.rs"))).items;
    let mut raw = BTreeSet::from_iter(["hip", "cuda"].into_iter().flat_map(declared).filter_map(|item| match item {
        syn::Item::Fn(function) => Some(function.sig.ident.to_string()),
        _ => None,
    }));
    assert!(raw.contains("hipMalloc") && raw.contains("cuInit"));
    // HIP 6.4 declares another function under this name, so no roles fit all releases.
    raw.remove("hipDeviceGetTexture1DLinearMaxWidth");
    let folders = ["hip", "cuda", "common"].map(|folder| checkout().join("spec").join(folder).join("manual"));
    for file in folders.iter().flat_map(|folder| sources(folder)) {
        let named = Vec::from_iter(words(parse(&file).into_token_stream()).into_iter().filter(|it| raw.contains(it)));
        assert!(named.is_empty(), "{} calls {named:?}; give each a `call` in its review", file.display());
    }
}

fn sources(root: &Path) -> Vec<PathBuf> {
    let files = glob::glob(&format!("{}/**/*.rs", glob::Pattern::escape(root.to_str().unwrap()))).unwrap();
    let files = Vec::from_iter(files.map(Result::unwrap));
    assert!(!files.is_empty(), "{} has no source", root.display());
    files
}

fn checkout() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

/// The names in the first column of the first table after `heading` in `docs/architecture.md`.
fn map(heading: &str) -> Vec<String> {
    let page = fs::read_to_string(checkout().join("docs/architecture.md")).unwrap();
    let section = page.lines().skip_while(|line| *line != heading);
    let rows = section.skip_while(|line| !line.starts_with('|')).map_while(|line| line.split('|').nth(1));
    rows.flat_map(|cell| cell.split('`').skip(1).step_by(2)).map(|name| name.trim_end_matches('/').into()).collect()
}

/// Fails unless the top modules of the crate in `root` are `layers`, lowest first, and none names a higher one.
fn check(root: &Path, layers: &[impl AsRef<str>]) {
    let breaches = breaches(root, &Vec::from_iter(layers.iter().map(AsRef::as_ref)));
    assert!(breaches.is_empty(), "in {}:\n{}", root.display(), Vec::from_iter(breaches).join("\n"));
}

fn breaches(root: &Path, layers: &[&str]) -> BTreeSet<String> {
    let (exports, mut breaches, mut seen) = (exports(root), BTreeSet::new(), BTreeSet::new());
    let height = |name: &str| layers.iter().position(|layer| *layer == name);
    for file in sources(root) {
        let shown = file.strip_prefix(root).unwrap();
        let mut module = Vec::from_iter(shown.with_extension("").iter().map(|part| part.display().to_string()));
        module.pop_if(|last| last == "mod");
        let layer = module[0].clone();
        let Some(own) = height(&layer) else {
            breaches.extend((layer != "lib" && layer != "main").then(|| format!("`{layer}` is not in the map")));
            continue;
        };
        let mut finder = Finder { depth: module.len(), found: Vec::new() };
        finder.visit_file(&parse(&file));
        for (line, name) in finder.found {
            let place = format!("{}:{line}", shown.display());
            let home = if height(&name).is_some() { &name } else { exports.get(&name).unwrap_or(&name) };
            let is_foreign = exports.contains_key(&name) && !is_module(root, home);
            breaches.extend(match height(home) {
                Some(other) => (other > own).then(|| format!("{place}: `{layer}` imports `{home}`, a higher layer")),
                None => (!is_foreign).then(|| format!("{place}: `crate::{name}` is in no layer")),
            });
        }
        seen.insert(layer);
    }
    let absent = layers.iter().filter(|layer| !seen.contains(**layer));
    breaches.extend(absent.map(|layer| format!("`{layer}` is only in the map")));
    breaches
}

fn is_module(root: &Path, name: &str) -> bool {
    root.join(name).is_dir() || root.join(name).with_extension("rs").is_file()
}

fn parse(file: &Path) -> syn::File {
    syn::parse_file(&fs::read_to_string(file).unwrap()).unwrap_or_else(|error| panic!("{}: {error}", file.display()))
}

/// For each name that `lib.rs` imports, the module or crate that it comes from.
fn exports(root: &Path) -> BTreeMap<String, String> {
    fn add(tree: &syn::UseTree, path: &[&syn::Ident], exports: &mut BTreeMap<String, String>) {
        let (old, new) = match tree {
            syn::UseTree::Path(step) => return add(&step.tree, &[path, &[&step.ident]].concat(), exports),
            syn::UseTree::Group(group) => return group.items.iter().for_each(|tree| add(tree, path, exports)),
            syn::UseTree::Glob(_) => return,
            syn::UseTree::Name(name) if name.ident == "self" => (&name.ident, path[path.len() - 1]),
            syn::UseTree::Name(name) => (&name.ident, &name.ident),
            syn::UseTree::Rename(rename) => (&rename.ident, &rename.rename),
        };
        let home = path.iter().copied().find(|step| *step != "crate" && *step != "self").unwrap_or(old);
        exports.insert(new.to_string(), home.to_string());
    }
    let mut exports = BTreeMap::new();
    for item in parse(&root.join("lib.rs")).items {
        if let syn::Item::Use(import) = item {
            add(&import.tree, &[], &mut exports);
        }
    }
    exports
}

/// Finds the names at the crate's root that a file reaches, with their lines.
struct Finder {
    /// How far the current module is below the root.
    depth: usize,
    found: Vec<(usize, String)>,
}

impl Finder {
    /// Follows every path in `tokens` that starts with `crate` or `super`.
    fn search(&mut self, tokens: TokenStream) {
        let tokens = Vec::from_iter(tokens);
        for (at, token) in tokens.iter().enumerate() {
            let is_after = |word: &str| at > 0 && tokens[at - 1].to_string() == word;
            match token {
                TokenTree::Group(group) if !is_after("pub") || group.delimiter() != Delimiter::Parenthesis => {
                    self.search(group.stream());
                }
                TokenTree::Ident(word) if word == "crate" || word == "super" => self.follow(&tokens[at..], self.depth),
                _ => {}
            }
        }
    }

    /// Follows the rest of a path, which has led to a module at `depth`.
    fn follow(&mut self, path: &[TokenTree], depth: usize) {
        let is = |token: &TokenTree, text: &str| !matches!(token, TokenTree::Group(_)) && token.to_string() == text;
        match path {
            [TokenTree::Group(group), ..] => {
                let branches = Vec::from_iter(group.stream());
                branches.split(|token| is(token, ",")).for_each(|branch| self.follow(branch, depth));
            }
            [step, colon, _, rest @ ..] if is(colon, ":") && is(step, "crate") => self.follow(rest, 0),
            [step, colon, _, rest @ ..] if is(colon, ":") && is(step, "super") => {
                self.follow(rest, depth.saturating_sub(1));
            }
            // Under another name, the root would hide where a path leads.
            [step, word, ..] if is(word, "as") && (is(step, "crate") || is(step, "super") && depth == 1) => {
                self.found.push((step.span().start().line, "self".into()));
            }
            [name, ..] if depth == 0 => self.found.push((name.span().start().line, name.to_string())),
            _ => {}
        }
    }
}

impl Visit<'_> for Finder {
    fn visit_item_mod(&mut self, module: &syn::ItemMod) {
        self.depth += 1;
        visit::visit_item_mod(self, module);
        self.depth -= 1;
    }

    fn visit_item_use(&mut self, import: &syn::ItemUse) {
        self.search(import.tree.to_token_stream());
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.search(path.to_token_stream());
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.visit_path(&call.path);
        // What is quoted is the code of another crate.
        if !call.path.segments.last().is_some_and(|last| last.ident == "quote" || last.ident == "parse_quote") {
            self.search(call.tokens.clone());
        }
    }

    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}

/// The breaches in a crate with the layers `low` and `high`, if it has `code` in `file` too.
fn breaches_with(file: &str, code: &str) -> Vec<String> {
    let root = tempfile::tempdir().unwrap();
    let lib = "pub use high::{Tall, inner::{self, Deep as Renamed}}; pub use low::Short; pub use other::Foreign;";
    for (file, code) in [("lib.rs", lib), ("low/mod.rs", ""), ("high.rs", "use crate::{Short, low};"), (file, code)] {
        let file = root.path().join(file);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, code).unwrap();
    }
    Vec::from_iter(breaches(root.path(), &["low", "high"]))
}

#[test]
fn a_higher_layer_is_seen_however_it_is_named() {
    for code in [
        "use crate::high;",
        "use crate::{low::Short, high::{self, Tall}};",
        "use {std::fs, super::{super::high::Tall}};",
        "use crate::Tall;",
        "use crate::{Renamed as Other};",
        "use crate::inner::Deep;",
        "fn f(_: Vec<super::super::high::Tall>) {}",
        "fn f() { <u8 as crate::Tall>::new(); }",
        "fn f() { crate::high::shout!(); }",
        "fn f() { assert!(matches!(x, [crate::high::Tall::<u8> { .. }])); }",
        "macro_rules! m { () => { $crate::Tall } }",
        "mod tests { use super::super::super::high; }",
    ] {
        assert_eq!(breaches_with("low/a.rs", code), ["low/a.rs:1: `low` imports `high`, a higher layer"], "{code}");
    }
    assert_eq!(
        breaches_with("low/mod.rs", "\nuse super::Tall;"),
        ["low/mod.rs:2: `low` imports `high`, a higher layer"]
    );
}

#[test]
fn a_name_that_only_looks_like_a_higher_layer_is_allowed() {
    for code in [
        "use super::high; use crate::{Foreign, Short, low::high};",
        "mod tests { use super::super::high; }",
        "/// Unlike [`crate::high`].\npub(crate) fn f() { quote!(crate::high); }",
        "m! { pub(crate) fn f() {} }",
    ] {
        assert_eq!(breaches_with("low/a.rs", code), [""; 0], "{code}");
    }
}

#[test]
fn nothing_is_outside_the_map() {
    assert_eq!(breaches_with("new/mod.rs", ""), ["`new` is not in the map"]);
    assert_eq!(breaches_with("new.rs", ""), ["`new` is not in the map"]);
    assert_eq!(breaches_with("low/a.rs", "use crate::*;"), ["low/a.rs:1: `crate::*` is in no layer"]);
    assert_eq!(breaches_with("low/a.rs", "use crate as all;"), ["low/a.rs:1: `crate::self` is in no layer"]);
}
