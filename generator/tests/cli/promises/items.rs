//! The public items of Rust source, a line each, in a form that moving or documenting an item does not change.

use std::collections::BTreeSet;

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Attribute, Fields, FnArg, ImplItem, Item, Signature, TraitItem, UseTree, Visibility};

/// What one module shows to users.
#[derive(Default)]
pub struct Items {
    /// Each line, after the name of the type or item that it is about.
    pub lines: BTreeSet<(String, String)>,
    /// The names of the types that are declared but private.
    pub private: BTreeSet<String>,
    /// Whether its records come from C, where a union may gain members.
    pub from_c: bool,
}

impl Items {
    pub fn add(&mut self, item: &Item) {
        match item {
            Item::Fn(it) if shown(&it.vis, &it.attrs) => self.note(&it.sig.ident, signature(&it.sig)),
            Item::Const(syn::ItemConst { vis, attrs, ident, ty, expr, .. }) if shown(vis, attrs) => {
                self.note(ident, quote!(const #ty = #expr));
            }
            Item::Static(syn::ItemStatic { vis, attrs, ident, ty, .. }) if shown(vis, attrs) => {
                self.note(ident, quote!(static #ty))
            }
            Item::Type(syn::ItemType { vis, attrs, ident, generics, ty, .. }) if shown(vis, attrs) => {
                self.note(ident, quote!(type #generics = #ty));
            }
            Item::Struct(it) => self.record(&it.vis, &it.attrs, &it.ident, &it.generics, &it.fields),
            Item::Union(it) => {
                self.record(&it.vis, &it.attrs, &it.ident, &it.generics, &Fields::Named(it.fields.clone()))
            }
            Item::Enum(it) if self.declare(&it.vis, &it.attrs, &it.ident, &it.generics) => {
                let variant = |syn::Variant { ident, fields: list, .. }: &syn::Variant| {
                    let list = fields(list);
                    quote!(variant #ident #(#list),*)
                };
                self.members(&it.ident, it.variants.iter().map(variant).collect(), !has(&it.attrs, "non_exhaustive"));
            }
            Item::Trait(it) if self.declare(&it.vis, &it.attrs, &it.ident, &it.generics) => {
                for member in &it.items {
                    match member {
                        TraitItem::Fn(method) if !is_hidden(&method.attrs) => {
                            self.note(&it.ident, signature(&method.sig))
                        }
                        TraitItem::Type(syn::TraitItemType { ident, .. }) => self.note(&it.ident, quote!(type #ident)),
                        _ => {}
                    }
                }
            }
            Item::Impl(block) if !is_hidden(&block.attrs) => self.implementation(block),
            Item::Use(it) if shown(&it.vis, &it.attrs) => self.uses(&it.tree),
            Item::Macro(it) if text(&it.mac.path) == "bitflags" => self.flags(it.mac.tokens.clone()),
            _ => {}
        }
    }

    fn declare(
        &mut self,
        visibility: &Visibility,
        attributes: &[Attribute],
        name: &syn::Ident,
        generics: &syn::Generics,
    ) -> bool {
        if !shown(visibility, attributes) {
            self.private.insert(name.to_string());
            return false;
        }
        self.note(name, quote!(type #generics));
        for list in attributes.iter().filter(|it| it.path().is_ident("derive")).flat_map(|it| it.meta.require_list()) {
            let derived = text(&list.tokens);
            // Those of `sys` all come from one line of the generator, and are many.
            let traits: Vec<&str> = if self.from_c { vec![&derived] } else { derived.split(", ").collect() };
            self.lines.extend(traits.iter().map(|it| (name.to_string(), format!("impl {it}"))));
        }
        true
    }

    fn record(
        &mut self,
        vis: &Visibility,
        attrs: &[Attribute],
        name: &syn::Ident,
        generics: &syn::Generics,
        all: &Fields,
    ) {
        if self.declare(vis, attrs, name, generics) {
            let is_public = |field: &syn::Field| shown(&field.vis, &field.attrs);
            let public = all.iter().zip(fields(all)).filter(|(field, _)| is_public(field));
            let is_closed = !self.from_c && all.iter().all(is_public) && !has(attrs, "non_exhaustive");
            self.members(name, public.map(|(_, field)| quote!(field #field)).collect(), is_closed);
        }
    }

    /// The members of a closed type share a line, since one more is a break too.
    fn members(&mut self, name: &syn::Ident, members: Vec<TokenStream>, is_closed: bool) {
        if is_closed {
            self.note(name, quote!(exactly { #(#members);* }));
        } else {
            members.into_iter().for_each(|member| self.note(name, member));
        }
    }

    fn implementation(&mut self, block: &syn::ItemImpl) {
        let (ty, generics) = (&block.self_ty, &block.generics);
        let owner = text(ty)
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .find(|it| it.len() > 1 && *it != "mut")
            .map(str::to_owned);
        let (owner, bounds) = (owner.unwrap_or_default(), &generics.where_clause);
        if let Some((path, ..)) = &block.trait_ {
            let line = if generics.params.is_empty() && text(ty) == owner {
                quote!(impl #path)
            } else {
                quote!(impl #generics #path for #ty #bounds)
            };
            self.lines.insert((owner, text(&line)));
            return;
        }
        let context = (text(ty) != owner).then(|| quote!(in #generics #ty #bounds));
        for member in &block.items {
            let line = match member {
                ImplItem::Fn(it) if shown(&it.vis, &it.attrs) => signature(&it.sig),
                ImplItem::Const(syn::ImplItemConst { vis, attrs, ident, ty, expr, .. }) if shown(vis, attrs) => {
                    if self.from_c { quote!(const #ident = #expr) } else { quote!(const #ident: #ty) }
                }
                _ => continue,
            };
            self.lines.insert((owner.clone(), text(&quote!(#line #context))));
        }
    }

    fn uses(&mut self, tree: &UseTree) {
        match tree {
            UseTree::Path(path) => self.uses(&path.tree),
            UseTree::Group(group) => group.items.iter().for_each(|tree| self.uses(tree)),
            UseTree::Name(syn::UseName { ident }) | UseTree::Rename(syn::UseRename { rename: ident, .. }) => {
                self.note(ident, quote!(exported));
            }
            UseTree::Glob(_) => {}
        }
    }

    /// Reads `pub struct Name: u64 { const FLAG = ..; }`.
    fn flags(&mut self, tokens: TokenStream) {
        let tokens = Vec::from_iter(tokens);
        for window in tokens.windows(5) {
            let [keyword, TokenTree::Ident(name), _, _, TokenTree::Group(body)] = window else { continue };
            if ["struct", "impl"].contains(&&*keyword.to_string()) && body.delimiter() == Delimiter::Brace {
                for pair in Vec::from_iter(body.stream()).windows(2).filter(|pair| pair[0].to_string() == "const") {
                    self.note(name, quote!(#(#pair)*));
                }
            }
        }
    }

    fn note(&mut self, name: &syn::Ident, line: TokenStream) {
        self.lines.insert((name.to_string(), text(&line)));
    }
}

fn has(attributes: &[Attribute], name: &str) -> bool {
    attributes.iter().any(|attribute| attribute.path().is_ident(name))
}

fn is_hidden(attributes: &[Attribute]) -> bool {
    let mut lists = attributes.iter().filter(|it| it.path().is_ident("doc")).flat_map(|it| it.meta.require_list());
    lists.any(|list| list.tokens.to_string() == "hidden")
}

fn shown(visibility: &Visibility, attributes: &[Attribute]) -> bool {
    matches!(visibility, Visibility::Public(_)) && !is_hidden(attributes)
}

fn fields(fields: &Fields) -> Vec<TokenStream> {
    fields.iter().zip(fields.members()).map(|(syn::Field { ty, .. }, name)| quote!(#name: #ty)).collect()
}

/// A signature without the names of its arguments.
fn signature(signature: &Signature) -> TokenStream {
    let Signature { constness, safety, ident, generics, output, .. } = signature;
    let inputs = signature.inputs.iter().map(|input| match input {
        FnArg::Receiver(receiver) if text(receiver) == "mut self" => quote!(self),
        FnArg::Receiver(receiver) => receiver.to_token_stream(),
        FnArg::Typed(typed) => typed.ty.to_token_stream(),
    });
    let bounds = &generics.where_clause;
    quote!(#constness #safety fn #ident #generics(#(#inputs),*) #output #bounds)
}

/// Tokens without the modules in their paths, and with few spaces.
fn text(tokens: &impl ToTokens) -> String {
    let spaced = tokens.to_token_stream().to_string().replace('(', " ( ").replace('[', " [ ");
    let words: Vec<&str> = spaced.split_whitespace().collect();
    let is_module = |at: usize| words.get(at + 1) == Some(&"::") && words[at].starts_with(char::is_lowercase);
    let kept = (0..words.len()).filter(|&at| !is_module(at) && (at == 0 || !is_module(at - 1)));
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    kept.map(|at| words[at]).fold(String::new(), |text, word| {
        let apart = text.ends_with([',', ';', '=']) || text.ends_with("->") || ["=", "->"].contains(&word);
        let apart = apart || word.starts_with(is_word) && text.ends_with(|c| is_word(c) || c == '>' || c == ')');
        text + if apart { " " } else { "" } + word
    })
}
