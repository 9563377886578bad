//! Reads the `vocab.json` beside a checkpoint. GPT-2 numbers its tokens in the order of their merges, so that is enough.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use serde_json::Value;
use tiktoken_rs::CoreBPE;

use crate::checkpoint::{about, read_json};
use crate::gpt::Outcome;

/// GPT-2 merges bytes only within these parts of a text.
const WORDS: &str = r"'(?:s|t|re|ve|m|ll|d)| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+";

/// `size` is the number of tokens that the model has.
pub fn read(checkpoint: &Path, size: usize) -> Outcome<CoreBPE> {
    let file = checkpoint.with_file_name("vocab.json");
    about(&file, tokeniser(read_json(&file)?, size))
}

/// The byte that each letter of the file stands for. Those that do not print have the letters from U+0100 on.
pub fn alphabet() -> HashMap<char, u8> {
    let (printed, others): (Vec<u8>, Vec<u8>) =
        (0..=255).partition(|byte| matches!(byte, 33..=126 | 161..=172 | 174..));
    printed.into_iter().map(|byte| (byte.into(), byte)).chain(('\u{100}'..).zip(others)).collect()
}

fn tokeniser(json: Value, size: usize) -> Outcome<CoreBPE> {
    let (tokens, alphabet): (HashMap<String, u32>, _) = (serde_json::from_value(json)?, alphabet());
    if let Some(byte) = alphabet.iter().filter(|it| !tokens.contains_key(&it.0.to_string())).map(|it| it.1).min() {
        return Err(format!("it has no token for the byte {byte}").into());
    }
    let mut taken = HashSet::new();
    let entry = |(text, &token): (&String, &u32)| {
        if token as usize >= size {
            return Err(format!("{text:?} is token {token}, and the model has only {size}"));
        }
        if !taken.insert(token) {
            return Err(format!("it has token {token} twice"));
        }
        let bytes: Option<Vec<u8>> = text.chars().map(|letter| alphabet.get(&letter).copied()).collect();
        Ok((bytes.ok_or_else(|| format!("{text:?} is not in GPT-2's letters for bytes"))?, token))
    };
    Ok(CoreBPE::new(tokens.iter().map(entry).collect::<Result<_, _>>()?, Default::default(), WORDS)?)
}
