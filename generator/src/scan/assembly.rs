//! Assembly at file scope, which can send a name to another symbol behind the compiler's back.

use std::collections::{HashMap, HashSet};

use super::text::is_word;
use super::types::Expressed;
use crate::clang::Cursor;

/// Directives that leave a name with its symbol.
const NEUTRAL: [&str; 6] = [".extern", ".global", ".globl", ".size", ".type", ".weak"];

/// What the assembly of one unit does to symbols.
#[derive(Default)]
pub struct Assembly {
    /// What `.symver` makes of a symbol, as `name@VERSION`.
    versions: HashMap<String, String>,
    /// Every word of the other statements.
    words: HashSet<String>,
}

impl Assembly {
    /// Takes in a declaration of a kind that libclang does not expose, if it is assembly.
    pub fn read(&mut self, cursor: Cursor<'_>) {
        let printed = cursor.printed();
        let Some((_, quoted)) = printed.strip_prefix("__asm").and_then(|rest| rest.split_once('"')) else { return };
        let code = quoted.rsplit_once('"').map_or(quoted, |(code, _)| code).replace("\\n", ";").replace("\\t", " ");
        for statement in code.split(';') {
            let words = statement.split(|c| !is_word(c) && !".$@".contains(c)).filter(|word| !word.is_empty());
            match Vec::from_iter(words)[..] {
                [".symver", name, versioned] | [".symver", name, versioned, "remove"]
                    if let Some((symbol, version)) = versioned.split_once('@')
                        && !self.versions.contains_key(name) =>
                {
                    self.versions.insert(name.to_owned(), format!("{symbol}@{}", version.trim_start_matches('@')));
                }
                [first, ..] if NEUTRAL.contains(&first) => {}
                ref words => self.words.extend(words.iter().map(|word| word.replace('$', ""))),
            }
        }
    }

    /// The symbol that a use of `symbol` reaches.
    pub fn reached(&self, symbol: String) -> Expressed<String> {
        if self.words.contains(&symbol) {
            return Err("is named by assembly, which may give it another symbol".into());
        }
        Ok(self.versions.get(&symbol).cloned().unwrap_or(symbol))
    }
}
