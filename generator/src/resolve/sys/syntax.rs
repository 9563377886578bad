//! Tokens as plain data. Those of proc-macro2 cannot leave their thread, and a `sys` module is emitted on another.

use std::fmt;

use proc_macro2::{Delimiter, Group, Ident, Literal, Punct, Spacing, Span, TokenStream, TokenTree};
use quote::{ToTokens, TokenStreamExt};

use crate::diagnostic::Diagnostic;
use crate::resolve::adapters::parse;
use crate::spec::Text;

/// A type, a path or an expression.
#[derive(Clone, Debug)]
pub struct Syntax(Box<[Token]>);

#[derive(Clone, Debug)]
enum Token {
    Group(Delimiter, Syntax),
    Ident(String),
    Literal(String),
    Punct(char, Spacing),
}

impl From<TokenStream> for Syntax {
    fn from(tokens: TokenStream) -> Self {
        let plain = |token| match token {
            TokenTree::Group(group) => Token::Group(group.delimiter(), group.stream().into()),
            TokenTree::Ident(ident) => Token::Ident(ident.to_string()),
            TokenTree::Literal(literal) => Token::Literal(literal.to_string()),
            TokenTree::Punct(punct) => Token::Punct(punct.as_char(), punct.spacing()),
        };
        Self(tokens.into_iter().map(plain).collect())
    }
}

impl Syntax {
    /// The path of a hand-written function, as the spec gives it.
    pub(super) fn function(path: &Text) -> Result<Self, Diagnostic> {
        parse::<syn::Path>(path, "the path of a function").map(|path| path.into_token_stream().into())
    }
}

impl ToTokens for Syntax {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        for token in &self.0 {
            match token {
                Token::Group(delimiter, inner) => tokens.append(Group::new(*delimiter, inner.to_token_stream())),
                Token::Ident(name) => tokens.append(match name.strip_prefix("r#") {
                    Some(name) => Ident::new_raw(name, Span::call_site()),
                    None => Ident::new(name, Span::call_site()),
                }),
                Token::Literal(text) => tokens.append(text.parse::<Literal>().expect("it was a literal before")),
                Token::Punct(character, spacing) => tokens.append(Punct::new(*character, *spacing)),
            }
        }
    }
}

impl fmt::Display for Syntax {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_token_stream().fmt(f)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_kind_of_token_comes_back_as_it_was() {
        let tokens = quote::quote!(r#type::check::<[*mut u8; 4]>(-1.5, c"a\"b") as _);
        assert_eq!(super::Syntax::from(tokens.clone()).to_string(), tokens.to_string());
    }
}
