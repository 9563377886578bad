//! The paths that a hand-written file names, with its imports followed. Tokens are read, so macros hide nothing.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use proc_macro2::{Delimiter, Spacing, Span, TokenStream, TokenTree};

/// The segment that stands for what only the compiler knows: a macro's parameter, or a type in `<..>`.
pub const UNKNOWN: &str = "$";

/// How many imports a name is followed through.
const IMPORT_DEPTH: usize = 8;

/// All that a file names.
#[derive(Clone, Debug, Default)]
pub struct Mentions {
    /// The paths, in the order of the text.
    pub paths: Vec<Mention>,
    /// The first and the last token of each function.
    pub functions: Vec<(Span, Span)>,
    /// The paths that it imports with `*`.
    pub globs: Vec<Vec<String>>,
    /// The macros that it defines.
    pub macros: BTreeSet<String>,
}

/// One path.
#[derive(Clone, Debug)]
pub struct Mention {
    /// Its segments, where the first has been replaced by what it imports.
    pub path: Vec<String>,
    /// Its last token.
    pub span: Span,
    /// The index of the outermost function that holds it.
    pub function: Option<usize>,
    /// The macros in whose arguments it stands.
    pub macros: Vec<String>,
    /// How it is written.
    pub form: Form,
}

/// How a path is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// In code, or in a `use` that other files can reach.
    Code,
    /// In a private `use`.
    Import,
    /// As a string that is a call's only argument, as in `exports("name")`.
    Text,
}

impl Mentions {
    /// Reads a file's tokens.
    pub fn read(tokens: TokenStream) -> Self {
        let mut reader = Reader::default();
        reader.read(tokens, None);
        let Reader { mut found, imports, .. } = reader;
        found.globs = found.globs.iter().flat_map(|path| expand(path, &imports, IMPORT_DEPTH)).collect();
        for mention in std::mem::take(&mut found.paths) {
            if mention.form == Form::Text || !imports.contains_key(&mention.path[0]) {
                found.paths.push(mention);
                continue;
            }
            let paths = expand(&mention.path, &imports, IMPORT_DEPTH);
            found.paths.extend(paths.into_iter().map(|path| Mention { path, ..mention.clone() }));
        }
        found
    }
}

/// What each imported name stands for. Functions may import different things under one name.
type Imports = HashMap<String, HashSet<Vec<String>>>;

fn expand(path: &[String], imports: &Imports, depth: usize) -> BTreeSet<Vec<String>> {
    let Some(origins) = path.first().and_then(|first| imports.get(first)).filter(|_| depth > 0) else {
        return [path.to_vec()].into();
    };
    let follow = |origin: &Vec<String>| {
        let depth = if origin[0] == path[0] { 0 } else { depth - 1 };
        expand(&[origin, &path[1..]].concat(), imports, depth)
    };
    origins.iter().flat_map(follow).collect()
}

#[derive(Default)]
struct Reader {
    found: Mentions,
    imports: Imports,
    /// The macros whose arguments are being read.
    within: Vec<String>,
}

impl Reader {
    fn read(&mut self, tokens: TokenStream, outer: Option<usize>) {
        let (tokens, mut at, mut function) = (Vec::from_iter(tokens), 0, outer);
        while let Some(token) = tokens.get(at) {
            let (before, rest) = tokens.split_at(at);
            at += match token {
                TokenTree::Group(group) => {
                    self.group(group, before, function);
                    1
                }
                TokenTree::Ident(word) if word == "use" => self.import(before, rest, function).unwrap_or(1),
                TokenTree::Ident(word) if word == "fn" && segment(&rest[1..]).is_some() => {
                    if function.is_none() {
                        function = Some(self.found.functions.len());
                        self.found.functions.push((word.span(), word.span()));
                    }
                    2
                }
                _ => self.path(before, rest, function).unwrap_or(1),
            };
            let is_body = matches!(token, TokenTree::Group(group) if group.delimiter() == Delimiter::Brace);
            if let Some(index) = function.filter(|_| outer.is_none() && (is_body || is(token, ';'))) {
                (self.found.functions[index].1, function) = (token.span(), None);
            }
        }
    }

    fn group(&mut self, group: &proc_macro2::Group, before: &[TokenTree], function: Option<usize>) {
        let depth = self.within.len();
        match before {
            [.., TokenTree::Ident(rules), mark, TokenTree::Ident(name)] if rules == "macro_rules" && is(mark, '!') => {
                self.found.macros.insert(name.to_string());
            }
            [.., TokenTree::Ident(name), mark] if is(mark, '!') => self.within.push(name.to_string()),
            [.., TokenTree::Ident(_)] if group.delimiter() == Delimiter::Parenthesis => {
                let mut inside = group.stream().into_iter();
                if let (Some(TokenTree::Literal(literal)), None) = (inside.next(), inside.next())
                    && let syn::Lit::Str(text) = syn::Lit::new(literal)
                {
                    self.add(vec![text.value()], text.span(), function, Form::Text);
                }
            }
            _ => {}
        }
        self.read(group.stream(), function);
        self.within.truncate(depth);
    }

    /// Reads the path that starts `rest`, and gives its number of tokens.
    fn path(&mut self, before: &[TokenTree], rest: &[TokenTree], function: Option<usize>) -> Option<usize> {
        let (first, mut len) = segment(rest)?;
        let mut path = match before {
            [.., one, two] if is(one, '.') && is(two, '.') => vec![first],
            [.., dot] if is(dot, '.') => return Some(len),
            [.., close, one, two] if is(close, '>') && is_separator(one, two) => vec![UNKNOWN.to_owned(), first],
            _ => vec![first],
        };
        while let [one, two, more @ ..] = &rest[len..]
            && is_separator(one, two)
            && let Some((name, taken)) = segment(more)
        {
            path.push(name);
            len += 2 + taken;
        }
        self.add(path, rest[len - 1].span(), function, Form::Code);
        Some(len)
    }

    /// Reads the `use` that starts `rest`, and gives its number of tokens.
    fn import(&mut self, before: &[TokenTree], rest: &[TokenTree], function: Option<usize>) -> Option<usize> {
        let len = rest.iter().position(|token| is(token, ';'))? + 1;
        let item: syn::ItemUse = syn::parse2(rest[..len].iter().cloned().collect()).ok()?;
        let is_shared = before.iter().rev().take(2).any(|it| matches!(it, TokenTree::Ident(word) if word == "pub"));
        self.tree(&item.tree, Vec::new(), function, if is_shared { Form::Code } else { Form::Import });
        Some(len)
    }

    fn tree(&mut self, tree: &syn::UseTree, mut path: Vec<String>, function: Option<usize>, form: Form) {
        let (origin, local) = match tree {
            syn::UseTree::Path(step) => {
                path.push(name_of(&step.ident));
                return self.tree(&step.tree, path, function, form);
            }
            syn::UseTree::Group(group) => {
                return group.items.iter().for_each(|tree| self.tree(tree, path.clone(), function, form));
            }
            syn::UseTree::Glob(_) => return self.found.globs.push(path),
            syn::UseTree::Name(name) => (&name.ident, None),
            syn::UseTree::Rename(rename) => (&rename.ident, Some(name_of(&rename.rename))),
        };
        path.extend((origin != "self" || path.is_empty()).then(|| name_of(origin)));
        let local = local.unwrap_or_else(|| path[path.len() - 1].clone());
        self.imports.entry(local).or_default().insert(path.clone());
        self.add(path, origin.span(), function, form);
    }

    fn add(&mut self, path: Vec<String>, span: Span, function: Option<usize>, form: Form) {
        self.found.paths.push(Mention { path, span, function, macros: self.within.clone(), form });
    }
}

/// The segment that starts `tokens`, and its number of tokens.
fn segment(tokens: &[TokenTree]) -> Option<(String, usize)> {
    match tokens {
        [TokenTree::Ident(name), ..] => Some((name_of(name), 1)),
        [mark, TokenTree::Ident(_), ..] if is(mark, '$') => Some((UNKNOWN.to_owned(), 2)),
        _ => None,
    }
}

fn name_of(ident: &proc_macro2::Ident) -> String {
    syn::ext::IdentExt::unraw(ident).to_string()
}

fn is(token: &TokenTree, mark: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == mark)
}

fn is_separator(one: &TokenTree, two: &TokenTree) -> bool {
    matches!(one, TokenTree::Punct(first) if first.as_char() == ':' && first.spacing() == Spacing::Joint)
        && is(two, ':')
}
