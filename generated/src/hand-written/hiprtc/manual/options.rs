//! Reading the compiler's options.

use gpubind_support::{Error, ErrorKind, Result};

/// The spellings that hiprtc or clang take for the architecture.
const ARCHITECTURE: [&str; 3] = ["--offload-arch=", "--gpu-architecture=", "--cuda-gpu-arch="];

/// Options that are followed by their value.
const PREFIXES: [&str; 10] = [
    "-D",
    "-U",
    "-I",
    "-std=",
    "--std=",
    "-ffp-contract=",
    "-ferror-limit=",
    "-ftemplate-depth=",
    "-fconstexpr-steps=",
    "--gpu-max-threads-per-block=",
];

const SWITCHES: [&str; 10] = ["-O0", "-O1", "-O2", "-O3", "-Os", "-Oz", "-Ofast", "-g", "-gline-tables-only", "-w"];

/// What `-f` and `-fno-` may switch.
const FEATURES: [&str; 16] = [
    "approx-func",
    "associative-math",
    "fast-math",
    "finite-math-only",
    "gpu-approx-transcendentals",
    "gpu-flush-denormals-to-zero",
    "gpu-rdc",
    "hip-fp32-correctly-rounded-divide-sqrt",
    "honor-infinities",
    "honor-nans",
    "inline-functions",
    "reciprocal-math",
    "signed-zeros",
    "strict-aliasing",
    "unroll-loops",
    "unsafe-math-optimizations",
];

/// What `-m` and `-mno-` may switch.
const MODES: [&str; 3] = ["cumode", "unsafe-fp-atomics", "wavefrontsize64"];

/// Whether an option is known to do no more than steer the compiler.
#[inline]
pub(crate) fn is_harmless(option: &str) -> bool {
    let switches = |prefix: &str, names: &[&str]| {
        option.strip_prefix(prefix).is_some_and(|name| names.contains(&name.strip_prefix("no-").unwrap_or(name)))
    };
    let has_value = |prefix: &&str| option.strip_prefix(prefix).is_some_and(|value| !value.is_empty());
    // With a comma, `-W` passes options to another tool.
    let is_warning = option.starts_with("-W") && !option.contains(',');
    is_warning
        || SWITCHES.contains(&option)
        || PREFIXES.iter().chain(&ARCHITECTURE).any(has_value)
        || switches("-f", &FEATURES)
        || switches("-m", &MODES)
}

/// The architecture that the options name, and the other options.
#[inline]
#[track_caller]
pub(crate) fn split_architecture<'a>(options: &[&'a str]) -> Result<(Option<&'a str>, Vec<&'a str>)> {
    let (mut target, mut others) = (None, Vec::new());
    for option in options {
        match (ARCHITECTURE.iter().find_map(|prefix| option.strip_prefix(prefix)), target) {
            (None, _) => others.push(*option),
            (Some(named), Some(earlier)) if named != earlier => {
                let message = format!("the options name two architectures, {earlier:?} and {named:?}");
                return Err(Error::new(ErrorKind::InvalidValue, message));
            }
            (named, _) => target = named,
        }
    }
    Ok((target, others))
}
