//! The items of a hand-written file, and which of them the user added or changed.

use std::collections::BTreeSet;
use std::path::Path;

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::spanned::Spanned;
use syn::{ImplItem, Item, UseTree, Visibility};

use super::Known;
use crate::spec::overlay::key_of;

/// What is the user's in a file.
pub struct Own {
    /// A file with the new items that can stand apart, if there are any.
    pub added: Option<String>,
    /// The names of the others: those that were changed, and new ones that need the file's private items.
    pub bound: Vec<String>,
}

/// An item, or a method of an inherent `impl`.
struct Piece<'a> {
    /// The start of that `impl`, up to its brace.
    head: Option<&'a str>,
    /// Its name, after that of the `impl`'s type.
    name: String,
    /// The name by which only its own file reaches it.
    private: Option<String>,
    tokens: TokenStream,
    /// Its text, with the comments above it.
    text: &'a str,
}

impl Piece<'_> {
    fn key(&self, path: &Path) -> String {
        format!("{} {}", key_of(path), self.name)
    }

    /// Its tokens without the spaces, which are the printer's choice.
    fn value(&self) -> String {
        self.tokens.to_string().replace(' ', "")
    }
}

/// The traits whose methods hand-written code calls on the core's objects. No word shows that an item needs one, and a
/// built-in file whose methods are now generated no longer imports it.
const CORE_TRAITS: [&str; 2] = ["gpubind_support::Handle", "gpubind_support::Queue"];

/// The value that stands for an item's having been there, in any form.
const PRESENT: &str = "";

fn pieces<'a>(file: &syn::File, text: &'a str) -> Vec<Piece<'a>> {
    let mut pieces = Vec::new();
    let mut start = file.attrs.last().map_or(0, |attribute| attribute.span().byte_range().end);
    for item in &file.items {
        let (tokens, end) = (item.to_token_stream(), item.span().byte_range().end);
        match item {
            Item::Use(_) => {}
            Item::Impl(block) if block.trait_.is_none() => {
                let mut inner = block.brace_token.span.open().byte_range().end;
                let head = Some(&text[start..inner]);
                for member in &block.items {
                    let (visibility, ident) = match member {
                        ImplItem::Fn(it) => (&it.vis, &it.sig.ident),
                        ImplItem::Const(it) => (&it.vis, &it.ident),
                        _ => continue,
                    };
                    let name = format!("{}::{ident}", block.self_ty.to_token_stream()).replace(' ', "");
                    let private = matches!(visibility, Visibility::Inherited).then(|| ident.to_string());
                    let (tokens, end) = (member.to_token_stream(), member.span().byte_range().end);
                    pieces.push(Piece { head, name, private, tokens, text: &text[inner..end] });
                    inner = end;
                }
            }
            _ => {
                let (name, is_public) = name_of(item);
                let private = (!is_public).then(|| name.clone());
                pieces.push(Piece { head: None, name, private, tokens, text: &text[start..end] });
            }
        }
        start = end;
    }
    pieces
}

/// An item's name, and whether every other file reaches it.
fn name_of(item: &Item) -> (String, bool) {
    let (visibility, ident) = match item {
        Item::Const(it) => (&it.vis, &it.ident),
        Item::Enum(it) => (&it.vis, &it.ident),
        Item::Fn(it) => (&it.vis, &it.sig.ident),
        Item::Static(it) => (&it.vis, &it.ident),
        Item::Struct(it) => (&it.vis, &it.ident),
        Item::Trait(it) => (&it.vis, &it.ident),
        Item::Type(it) => (&it.vis, &it.ident),
        Item::Macro(syn::ItemMacro { ident: Some(ident), .. }) => (&Visibility::Inherited, ident),
        Item::Macro(it) => return (format!("{}!", it.mac.path.to_token_stream()).replace(' ', ""), true),
        Item::Impl(syn::ItemImpl { trait_: Some((path, _)), self_ty, .. }) => {
            let [path, ty] = [quote!(#path), quote!(#self_ty)].map(|it| it.to_string().replace(' ', ""));
            return (format!("impl {path} for {ty}"), true);
        }
        Item::Mod(it) => (&Visibility::Inherited, &it.ident),
        _ => return (item.to_token_stream().to_string(), true),
    };
    (ident.to_string(), matches!(visibility, Visibility::Public(_)))
}

/// For each item of a file, that it is there and what it is.
pub fn parts(path: &Path, text: &str) -> Vec<(String, String)> {
    let pieces = syn::parse_file(text).map(|file| pieces(&file, text)).unwrap_or_default();
    pieces.iter().flat_map(|piece| [PRESENT.to_owned(), piece.value()].map(|value| (piece.key(path), value))).collect()
}

/// What is not `known` in a file, if that is Rust. `builtin` is the text that the built-in one has now.
pub fn own(known: &Known, path: &Path, text: &str, builtin: &str) -> Option<Own> {
    let file = syn::parse_file(text).ok()?;
    let (old, new): (Vec<_>, Vec<_>) =
        pieces(&file, text).into_iter().partition(|it| known.has(&it.key(path), PRESENT));
    let mut bound = Vec::from_iter(old.iter().filter(|it| !known.has(&it.key(path), &it.value())));
    let words = BTreeSet::from_iter(new.iter().flat_map(|piece| {
        let head = piece.head.iter().flat_map(|head| head.split(|c: char| !c.is_alphanumeric() && c != '_'));
        words(piece.tokens.clone()).into_iter().chain(head.map(str::to_owned))
    }));
    let is_apart = old.iter().filter_map(|piece| piece.private.as_ref()).all(|name| !words.contains(name));
    bound.extend(new.iter().filter(|_| !is_apart));
    let added = (is_apart && !new.is_empty()).then(|| {
        // An import that the built-in file has dropped may name what the core has no more. One that it has kept may
        // be a trait's, which no word shows.
        let current = syn::parse_file(builtin).map(|file| imports(&file)).unwrap_or_default();
        let is_outside = |it: &str| it.starts_with("std::") || it.starts_with("core::");
        let is_needed = |it: &(String, String)| {
            words.contains(&it.1) || current.contains(it) || is_outside(&it.0) || CORE_TRAITS.contains(&it.0.as_str())
        };
        let needed = imports(&file).into_iter().filter(is_needed).map(|(path, _)| path);
        let needed = BTreeSet::from_iter(needed.chain(["super::*".to_owned()]));
        let mut text = format!("//! What was added to `{}`.\n#![allow(unused_imports)]\n\n", key_of(path));
        text.extend(needed.iter().map(|path| format!("use {path};\n")));
        for run in new.chunk_by(|a, b| a.head == b.head) {
            let items = String::from_iter(run.iter().map(|piece| piece.text));
            let items = items.trim_start_matches('\n');
            text +=
                &run[0].head.map_or(format!("\n{items}\n"), |head| format!("\n{}\n{items}\n}}\n", head.trim_start()));
        }
        text
    });
    Some(Own { added, bound: bound.iter().map(|piece| piece.name.clone()).collect() })
}

fn words(tokens: TokenStream) -> Vec<String> {
    let of_token = |token| match token {
        TokenTree::Group(group) => words(group.stream()),
        TokenTree::Ident(word) => vec![word.to_string()],
        _ => Vec::new(),
    };
    tokens.into_iter().flat_map(of_token).collect()
}

/// Each path that a file imports, with the name that it brings.
fn imports(file: &syn::File) -> Vec<(String, String)> {
    fn leaves(above: &str, tree: &UseTree) -> Vec<(String, String)> {
        match tree {
            UseTree::Path(it) => leaves(&format!("{above}{}::", it.ident), &it.tree),
            UseTree::Group(it) => it.items.iter().flat_map(|tree| leaves(above, tree)).collect(),
            UseTree::Name(it) if it.ident == "self" => {
                let path = above.trim_end_matches(':');
                vec![(path.to_owned(), path.rsplit(':').next().unwrap_or(path).to_owned())]
            }
            UseTree::Name(it) => vec![(format!("{above}{}", it.ident), it.ident.to_string())],
            UseTree::Rename(it) => vec![(format!("{above}{{{} as {}}}", it.ident, it.rename), it.rename.to_string())],
            UseTree::Glob(_) => vec![(format!("{above}*"), "*".to_owned())],
        }
    }
    let trees = file.items.iter().filter_map(|item| if let Item::Use(it) = item { Some(&it.tree) } else { None });
    trees.flat_map(|tree| leaves("", tree)).collect()
}
