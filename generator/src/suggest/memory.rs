//! Whether words, or a name, say that something is in a device's memory. In doubt they do: the draft is then `ptr`.

use heck::ToSnakeCase;

const DEVICES: [&str; 9] = ["device", "devices", "dev", "gpu", "gpus", "accelerator", "cuda", "hip", "global"];

/// What a word for a device makes device memory of, as in "device array". Each may have an ending.
const PLACES: [&str; 19] = [
    "addr",
    "alloc",
    "array",
    "buf",
    "data",
    "location",
    "matri",
    "mem",
    "pointer",
    "ptr",
    "resident",
    "scalar",
    "scratch",
    "side",
    "storage",
    "tensor",
    "vector",
    "workspace",
    "ram",
];

/// Words that are passed over, as in "on the current device".
const FILLERS: [&str; 12] = ["the", "a", "an", "s", "current", "same", "given", "target", "host", "cpu", "or", "and"];

/// Whether prose says so.
pub fn is_described(text: &str) -> bool {
    let text = text.to_lowercase();
    let all = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let words = Vec::from_iter(all.filter(|word| !FILLERS.contains(word)));
    let is_tagged = ["(device)", "[device]", "(gpu)", "[gpu]"].iter().any(|tag| text.contains(tag));
    let says_so = |(at, word): (usize, &&str)| {
        let before = |steps: usize| at.checked_sub(steps).map_or("", |at| words[at]);
        // "The size of the device buffer" is itself on the host.
        let is_measure = before(1) == "of" && ["size", "amount", "length", "bytes"].contains(&before(2));
        let is_place = words[at + 1..].iter().take(2).any(|next| PLACES.iter().any(|place| next.starts_with(place)));
        DEVICES.contains(word) && !is_measure && (is_place || ["on", "in", "into"].contains(&before(1)))
            || ["vram", "hbm"].contains(word)
    };
    is_tagged || words.iter().enumerate().any(says_so)
}

/// Whether the name of a pointer, or of its type, says so, as `d_x` and `devPtr` do.
pub fn is_named(name: &str) -> bool {
    let name = name.to_snake_case();
    match Vec::from_iter(name.split('_'))[..] {
        ["d" | "dev" | "gpu", next, ..] if !["count", "id", "attr", "prop"].contains(&next) => true,
        [_, .., "d" | "dev" | "gpu"] | ["dptr" | "devptr"] => true,
        _ => is_described(&name),
    }
}
