//! Fills with values of any size, from drivers that repeat only 1, 2 or 4 bytes.

use super::Queue;
use super::queue::issue_copy;
use crate::memory::{Span, in_ranges};
use crate::stream::strays;
use crate::{Driver, Result, Word};

/// One driver call. Offsets are in bytes from the start of the fill.
#[derive(Debug, PartialEq, Eq)]
enum Step {
    Set {
        offset: usize,
        word: Word,
        count: usize,
    },
    /// Copies the first `bytes` of the fill to `offset`.
    Repeat {
        offset: usize,
        bytes: usize,
    },
}

/// # Safety
///
/// The caller must have the right to write `span`, whose size is a multiple of `value`'s.
#[track_caller]
pub(super) unsafe fn fill<Q: Queue>(queue: &Q, span: Span<'_>, value: &[u8]) -> Result<()> {
    let (context, uses) = (queue.context(), [span.addressed(true)]);
    // SAFETY: the work touches only the span, and so does its stand-in.
    unsafe {
        if queue.captures() && span.bytes > 0 && repeated(value, span.address()).is_none() && strays(context, &uses) {
            let (kept, value) = (span.keep(), value.to_vec());
            let stand_in = |stream| issue(context.driver(), stream, span.part(0, 1), &[0]);
            return queue
                .enqueue_apart(uses, stand_in, move |driver, stream| issue(driver, stream, kept.span(), &value));
        }
        queue.enqueue_as(super::Work::Fill, uses, |stream| issue(context.driver(), stream, span, value))
    }
}

/// Makes the driver calls of a fill.
///
/// # Safety
///
/// It must be part of work that is being queued on `stream` with a write of `span`, whose size is a multiple of
/// `value`'s.
#[inline]
pub(crate) unsafe fn issue(driver: &dyn Driver, stream: usize, span: Span<'_>, value: &[u8]) -> Result<()> {
    // SAFETY: every step stays within the span, and a `Repeat` reads only what earlier steps wrote.
    plan(value, span.address(), span.bytes, |step| unsafe {
        match step {
            Step::Set { offset, word, count } => in_ranges([span.part(offset, count * word.size())], |[part]| {
                driver.fill(stream, part.address(), word, part.bytes / word.size())
            }),
            Step::Repeat { offset, bytes } => issue_copy(driver, stream, span.part(0, bytes), span.part(offset, bytes)),
        }
    })
}

/// The sizes of word that divide both `value` and `address`.
#[inline]
fn widths(value: &[u8], address: usize) -> impl Iterator<Item = usize> {
    [1, 2, 4].into_iter().filter(move |&width| (value.len() | address).is_multiple_of(width))
}

/// The word that `value`, which is not empty, repeats, and its size, if one can be written at `address`.
#[inline]
pub(crate) fn repeated(value: &[u8], address: usize) -> Option<(Word, usize)> {
    let width = widths(value, address).find(|&width| value[width..] == value[..value.len() - width])?;
    Some((word(&value[..width]), width))
}

/// One step if the value is a repeated word. Otherwise it is written once, word by word, and then doubled.
fn plan(value: &[u8], address: usize, bytes: usize, mut run: impl FnMut(Step) -> Result<()>) -> Result<()> {
    if bytes == 0 {
        return Ok(());
    }
    if let Some((word, width)) = repeated(value, address) {
        return run(Step::Set { offset: 0, word, count: bytes / width });
    }
    let width = widths(value, address).max().unwrap_or(1);
    for (index, part) in value.chunks(width).enumerate() {
        run(Step::Set { offset: index * width, word: word(part), count: 1 })?;
    }
    let mut offset = value.len();
    while offset < bytes {
        let more = offset.min(bytes - offset);
        run(Step::Repeat { offset, bytes: more })?;
        offset += more;
    }
    Ok(())
}

#[inline]
fn word(bytes: &[u8]) -> Word {
    match *bytes {
        [a, b, c, d] => Word::U32(u32::from_ne_bytes([a, b, c, d])),
        [a, b] => Word::U16(u16::from_ne_bytes([a, b])),
        _ => Word::U8(bytes[0]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Carries a plan out on the host, and counts its steps.
    fn filled(value: &[u8], address: usize, len: usize) -> (Vec<u8>, usize) {
        let (mut memory, mut steps) = (vec![0xEE; value.len() * len], 0);
        let run = |step| {
            steps += 1;
            match step {
                Step::Set { offset, word, count } => {
                    let word = match word {
                        Word::U8(word) => vec![word],
                        Word::U16(word) => word.to_ne_bytes().to_vec(),
                        Word::U32(word) => word.to_ne_bytes().to_vec(),
                    };
                    assert!((address + offset).is_multiple_of(word.len()));
                    memory[offset..][..word.len() * count].copy_from_slice(&word.repeat(count));
                }
                Step::Repeat { offset, bytes } => {
                    assert!(bytes <= offset);
                    memory.copy_within(..bytes, offset);
                }
            }
            Ok(())
        };
        plan(value, address, value.len() * len, run).unwrap();
        (memory, steps)
    }

    #[test]
    fn any_value_fills_any_length_at_any_alignment() {
        let bytes: Vec<u8> = (1..=12).collect();
        for (size, address, len) in (0..13 * 4 * 9).map(|case| (case / 36, case / 9 % 4, case % 9)) {
            assert_eq!(filled(&bytes[..size], address, len).0, bytes[..size].repeat(len));
        }
    }

    #[test]
    fn a_repeated_word_takes_one_step() {
        for value in [&[0; 24][..], &[1, 2, 1, 2, 1, 2], &1.5f32.to_ne_bytes(), &[1, 2, 3, 4, 1, 2, 3, 4]] {
            assert_eq!(filled(value, 256, 100), (value.repeat(100), 1));
        }
    }
}
