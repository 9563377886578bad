//! Tokens as text that reads like hand-written Rust.

use proc_macro2::TokenStream;
use syn::parse::{ParseStream, Parser};

use super::tokens::LINE_BREAK;

/// The first line of what stands for a `bitflags!` call until it is printed.
const FLAGS: &str = "mod __bitflags {";

/// Formats a file.
pub fn rust(tokens: TokenStream) -> String {
    let printed = print.parse2(tokens).expect("the emitters write valid Rust");
    let mut text = String::with_capacity(printed.len() * 9 / 8);
    let mut previous = "";
    let mut in_flags = false;
    for line in printed.lines() {
        in_flags = line == FLAGS || in_flags && line != "}";
        if starts_paragraph(previous, line) {
            text.push('\n');
        }
        let (indent, code) = line.split_at(line.len() - line.trim_start().len());
        match code.strip_prefix("///SAFETY:") {
            Some(reason) => text.extend([indent, "// SAFETY:", reason]),
            None if code.starts_with("//") => {
                text.push_str(&line.replace(LINE_BREAK, &format!("\n{}", &line[..indent.len() + "///".len()])));
            }
            None if in_flags => text.push_str(&flags_line(line)),
            None => text.push_str(line),
        }
        text.push('\n');
        previous = line;
    }
    text
}

/// Prints each item as soon as it is parsed, since the tree of a whole file takes many megabytes.
fn print(input: ParseStream<'_>) -> syn::Result<String> {
    let mut part: syn::File = syn::parse_quote!();
    part.attrs = input.call(syn::Attribute::parse_inner)?;
    let mut printed = prettyplease::unparse(&part);
    part.attrs.clear();
    let inline = syn::parse_quote!(#[inline]);
    while !input.is_empty() {
        part.items = vec![input.parse()?];
        part.items.iter_mut().for_each(|item| mark_inline(item, &inline));
        printed += &prettyplease::unparse(&part);
    }
    Ok(printed)
}

/// A line of that stand-in, as the macro takes it.
fn flags_line(line: &str) -> String {
    match line {
        FLAGS => "gpubind_support::bitflags::bitflags! {".to_owned(),
        _ => line.replace(" trait ", " impl ").replace(": _ = ", " = "),
    }
}

/// Marks functions `#[inline]`, so that a program's build makes machine code only for those that it calls.
fn mark_inline(item: &mut syn::Item, inline: &syn::Attribute) {
    let mark = |attributes: &mut Vec<syn::Attribute>| {
        if !attributes.iter().any(|attribute| attribute.path().is_ident("inline")) {
            attributes.push(inline.clone());
        }
    };
    match item {
        syn::Item::Fn(function) => mark(&mut function.attrs),
        syn::Item::Impl(block) => block.items.iter_mut().for_each(|item| {
            if let syn::ImplItem::Fn(method) = item {
                mark(&mut method.attrs);
            }
        }),
        _ => {}
    }
}

/// Whether a blank line belongs between two lines: the printer writes none.
fn starts_paragraph(previous: &str, line: &str) -> bool {
    let after_block = previous == "}" || previous == "    }" && line.starts_with("    /// ");
    let after_header = previous.starts_with("//!") && !line.starts_with("//!") && !line.starts_with("#!");
    let before_item =
        ["///", "impl ", "#[derive"].iter().any(|start| line.starts_with(start)) && previous.ends_with(';');
    after_block || after_header || before_item
}
