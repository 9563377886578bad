//! Hand-written wrappers: ordinary Rust files, read only for what they define and what they name.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use proc_macro2::{Delimiter, Group, Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::spanned::Spanned;

use super::Files;
use super::mentions::Mentions;
use super::reader::Text;
use crate::diagnostic::{Diagnostic, Located, Place, Source};

/// One file of a `manual/` folder.
#[derive(Clone, Debug)]
pub struct Manual {
    /// The module's name: the file's, without `.rs`.
    pub module: String,
    /// Its path in the spec.
    pub path: PathBuf,
    /// The text, which is carried over as it is.
    pub source: Arc<Source>,
    /// The public items at its top level, which the library's module re-exports.
    pub exports: Vec<Text>,
    /// Its free functions and inherent methods.
    pub functions: Vec<ManualFunction>,
    /// The paths in its code; see [`Self::place`].
    pub mentions: Mentions,
    /// The files that it takes with `include_str!`, each by its path in the spec.
    pub included: Vec<(PathBuf, Arc<Source>)>,
    /// For each name of `sys` in its text that an overlay has given to another ABI, the name that it means there.
    pub renames: BTreeMap<String, String>,
}

/// A hand-written function or method.
#[derive(Clone, Debug)]
pub struct ManualFunction {
    /// `Type::method` or `function`, at the start of its declaration.
    pub path: Text,
    /// Whether users can call it.
    pub public: bool,
    /// Whether it is `unsafe`.
    pub is_unsafe: bool,
    /// Its signature.
    pub signature: syn::Signature,
    /// The last segment of the name of each function and method that its body calls, if it is public.
    pub callees: BTreeSet<String>,
}

impl Manual {
    /// Reads the file at `path` of a spec.
    pub fn read(path: PathBuf, source: Arc<Source>) -> Result<Self, Diagnostic> {
        let located = |error: syn::Error| {
            Place { source: Arc::clone(&source), range: error.span().byte_range() }.error(error.to_string())
        };
        let tokens = without_docs(&source.text).parse::<TokenStream>().map_err(|error| located(error.into()))?;
        let file: syn::File = syn::parse2(with_opaque_bodies(tokens.clone())).map_err(located)?;
        let (module, mentions) = (super::stem(&path), Mentions::read(tokens));
        let (exports, functions, included, renames) = Default::default();
        let mut manual = Self { module, path, source, exports, functions, mentions, included, renames };
        file.items.iter().for_each(|item| manual.add_item(item));
        Ok(manual)
    }

    /// Reads the files of `spec` that it includes from its own folder or below. A copy finds any other where it is.
    pub fn include(mut self, spec: &Files) -> Result<Self, Diagnostic> {
        const MACRO: &str = "include_str!(\"";
        let names = self.source.text.split(MACRO).skip(1).filter_map(|rest| Some(Path::new(rest.split_once('"')?.0)));
        let below = names.filter(|name| name.components().all(|step| matches!(step, Component::Normal(_))));
        for path in below.map(|name| self.path.with_file_name(name)).filter(|path| spec.has(path)) {
            self.included.push((path.clone(), spec.source(path)?));
        }
        Ok(self)
    }

    /// The place for what concerns the whole file.
    pub fn start(&self) -> Place {
        Place { source: Arc::clone(&self.source), range: 0..0 }
    }

    /// Where one of its tokens stands. That is slow to work out, so `mentions` leaves it to an error.
    pub fn place(&self, span: Span) -> Place {
        Place { source: Arc::clone(&self.source), range: span.byte_range() }
    }

    fn add_item(&mut self, item: &syn::Item) {
        use syn::Item;
        let (visibility, ident) = match item {
            Item::Const(item) => (&item.vis, &item.ident),
            Item::Enum(item) => (&item.vis, &item.ident),
            Item::Static(item) => (&item.vis, &item.ident),
            Item::Struct(item) => (&item.vis, &item.ident),
            Item::Trait(item) => (&item.vis, &item.ident),
            Item::Type(item) => (&item.vis, &item.ident),
            Item::Fn(item) => {
                self.add_function("", &item.vis, &item.sig, &item.block);
                (&item.vis, &item.sig.ident)
            }
            Item::Use(item) if is_public(&item.vis) => return self.add_uses(&item.tree),
            Item::Impl(item) if item.trait_.is_none() => return self.add_methods(item),
            _ => return,
        };
        if is_public(visibility) {
            self.export(ident);
        }
    }

    fn add_methods(&mut self, block: &syn::ItemImpl) {
        let syn::Type::Path(owner) = &*block.self_ty else { return };
        let owner: String = owner.path.segments.last().iter().map(|last| format!("{}::", last.ident)).collect();
        for item in &block.items {
            if let syn::ImplItem::Fn(method) = item {
                self.add_function(&owner, &method.vis, &method.sig, &method.block);
            }
        }
    }

    fn add_uses(&mut self, tree: &syn::UseTree) {
        match tree {
            syn::UseTree::Path(path) => self.add_uses(&path.tree),
            syn::UseTree::Name(name) => self.export(&name.ident),
            syn::UseTree::Rename(rename) => self.export(&rename.rename),
            syn::UseTree::Group(group) => group.items.iter().for_each(|tree| self.add_uses(tree)),
            syn::UseTree::Glob(_) => {}
        }
    }

    fn add_function(
        &mut self,
        owner: &str,
        visibility: &syn::Visibility,
        signature: &syn::Signature,
        body: &syn::Block,
    ) {
        let public = is_public(visibility);
        let start = if matches!(visibility, syn::Visibility::Inherited) { signature.span() } else { visibility.span() };
        self.functions.push(ManualFunction {
            path: self.at(format!("{owner}{}", signature.ident), start),
            public,
            is_unsafe: matches!(signature.safety, syn::Safety::Unsafe(_)),
            signature: signature.clone(),
            callees: if public { callees(body.to_token_stream()) } else { BTreeSet::new() },
        });
    }

    fn export(&mut self, ident: &syn::Ident) {
        self.exports.push(self.at(ident.to_string(), ident.span()));
    }

    fn at(&self, value: String, span: Span) -> Text {
        Located { value, place: self.place(span) }
    }
}

/// `text` with its lines of documentation as plain comments, which take no time to parse. Every offset stays.
fn without_docs(text: &str) -> String {
    let mut plain = text.to_owned();
    for (at, _) in text.match_indices("/// ").filter(|(at, _)| text[..*at].ends_with([' ', '\n'])) {
        plain.replace_range(at + 2..at + 3, " ");
    }
    plain
}

/// `tokens` with the body of each function inside a macro's call, which syn does not parse. That is left to rustc.
fn with_opaque_bodies(tokens: TokenStream) -> TokenStream {
    let (mut follows_fn, mut in_function) = (false, false);
    let rewrite = |token| {
        // A function has a name, and a pointer to one has not.
        in_function |= follows_fn && matches!(token, TokenTree::Ident(_));
        follows_fn = matches!(&token, TokenTree::Ident(word) if word == "fn");
        match token {
            TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => {
                let is_body = std::mem::take(&mut in_function);
                let inner = if is_body { quote!(body! #group) } else { with_opaque_bodies(group.stream()) };
                let mut rewritten = Group::new(Delimiter::Brace, inner);
                rewritten.set_span(group.span());
                rewritten.into()
            }
            TokenTree::Punct(ref end) if end.as_char() == ';' => {
                in_function = false;
                token
            }
            _ => token,
        }
    };
    tokens.into_iter().map(rewrite).collect()
}

fn is_public(visibility: &syn::Visibility) -> bool {
    matches!(visibility, syn::Visibility::Public(_))
}

/// The names that an argument list follows, unless they are another type's, as in `Error::new`.
fn callees(tokens: TokenStream) -> BTreeSet<String> {
    let (tokens, mut names) = (Vec::from_iter(tokens), BTreeSet::new());
    let is_other_type = |name: &Ident| name != "Self" && name.to_string().starts_with(char::is_uppercase);
    for (index, token) in tokens.iter().enumerate() {
        let TokenTree::Group(group) = token else { continue };
        match &tokens[..index] {
            [.., TokenTree::Ident(owner), TokenTree::Punct(_), TokenTree::Punct(_), _] if is_other_type(owner) => {}
            [.., TokenTree::Ident(name)] if group.delimiter() == Delimiter::Parenthesis => {
                names.insert(name.to_string());
            }
            _ => {}
        }
        names.extend(callees(group.stream()));
    }
    names
}
