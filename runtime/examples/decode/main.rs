//! A GPT-2 decoder whose step runs eagerly or as a graph: `cargo run --release --example decode --features blas`.
//!
//! The step is in `gpt/decoder.rs`. Without arguments, this checks it against the host at a tiny size.

mod checkpoint;
mod gpt;
#[cfg(test)]
mod tests;
mod vocabulary;

use std::env;
use std::ffi::OsString;
use std::io::{Write, stdout};
use std::path::Path;
use std::process::ExitCode;

use gpubind::portable::{Device, Stream};
use tiktoken_rs::CoreBPE;

use gpt::decoder::{Decoder, Products};
use gpt::model::Shape;
use gpt::reference::{Reference, likeliest};
use gpt::{Outcome, check};

const USAGE: &str = "\
usage: decode                           check seeded weights against the host, at a tiny size
       decode full                      the same at the size of GPT-2 small
       decode MODE FILE PROMPT [COUNT]  continue PROMPT by COUNT tokens (32), always taking the likeliest

FILE is a GPT-2 in safetensors, with its config.json and vocab.json beside it.
MODE is `captured`, `eager`, `host`, which needs no GPU, or `check`, which compares those three.";

fn main() -> ExitCode {
    let Err(error) = run(&Vec::from_iter(env::args_os().skip(1))) else { return ExitCode::SUCCESS };
    eprintln!("{error}");
    ExitCode::FAILURE
}

fn run(arguments: &[OsString]) -> Outcome {
    let words = Vec::from_iter(arguments.iter().map(|word| word.to_str()));
    match words[..] {
        [] => check::seeded(&stream()?, Shape::TINY),
        [Some("full")] => check::seeded(&stream()?, Shape::GPT2_SMALL),
        [Some(mode @ ("captured" | "eager" | "host" | "check")), _, Some(prompt), ref rest @ ..] => {
            let count = match rest {
                [] => 32,
                [Some(count)] => count.parse().map_err(|_| format!("COUNT is {count:?}, and not a number"))?,
                _ => return Err(USAGE.into()),
            };
            continue_text(mode, Path::new(&arguments[1]), prompt, count)
        }
        _ => Err(USAGE.into()),
    }
}

fn stream() -> gpubind::Result<Stream> {
    Device::new(0)?.stream()
}

fn continue_text(mode: &str, file: &Path, prompt: &str, count: usize) -> Outcome {
    let model = checkpoint::read(file)?;
    let vocabulary = vocabulary::read(file, model.shape.vocabulary)?;
    let (prompt, context) = (vocabulary.encode_ordinary(prompt), model.shape.context);
    if prompt.is_empty() || count == 0 {
        return Err("the prompt and the count each need a token".into());
    }
    if prompt.len().saturating_add(count) > context {
        return Err(
            format!("{} tokens of the prompt and {count} more are past the model's {context}", prompt.len()).into()
        );
    }
    if mode == "host" {
        let (mut reference, mut chosen) = (Reference::new(&model), 0);
        return write(&vocabulary, &prompt, count, |token| {
            chosen = likeliest(&reference.step(token.unwrap_or(chosen)));
            Ok(chosen)
        });
    }
    let stream = stream()?;
    if mode == "check" {
        return check::compare(&stream, &model, &prompt, prompt.len() + count - 1);
    }
    let mut decoder = Decoder::new(&stream, &model, Products::One)?;
    let graph = if mode == "captured" { Some(stream.capture(|| decoder.step(&stream))?.instantiate()?) } else { None };
    write(&vocabulary, &prompt, count, |token| {
        if let Some(token) = token {
            decoder.feed(&stream, token)?;
        }
        match &graph {
            Some(graph) => stream.replay(graph)?,
            None => decoder.step(&stream)?,
        }
        Ok(decoder.token(&stream)?)
    })
}

/// Prints the text as it grows. `step` reads the token that it is given, or else its last choice, and gives the next.
fn write(
    vocabulary: &CoreBPE,
    prompt: &[u32],
    count: usize,
    mut step: impl FnMut(Option<u32>) -> Outcome<u32>,
) -> Outcome {
    let mut out = stdout().lock();
    out.write_all(&vocabulary.decode_bytes(prompt)?)?;
    for index in 0..prompt.len() + count - 1 {
        let chosen = step(prompt.get(index).copied())?;
        if index + 1 >= prompt.len() {
            // A token can be a part of a letter, so it goes out as bytes.
            out.write_all(&vocabulary.decode_bytes(&[chosen])?)?;
            out.flush()?;
        }
    }
    Ok(writeln!(out)?)
}
