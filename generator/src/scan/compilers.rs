//! Macros that the system's C compiler defines otherwise than libclang, since a header asks which compiler reads it.

use std::collections::{BTreeSet, HashMap};
use std::io::{Seek, Write};
use std::process::{Command, Stdio};

use super::files::{Files, Owners};
use super::job::{Job, Library};
use super::macros;
use super::text::is_word;
use crate::diagnostic::Result;

/// The library's macros that differ, and those that use one which does. None where `cc` cannot read the headers.
pub fn differing(job: &Job<'_>) -> Result<BTreeSet<String>> {
    let Some(printed) = preprocess(job) else { return Ok(BTreeSet::new()) };
    let lines = printed.lines().filter_map(|line| line.strip_prefix("#define "));
    let theirs: HashMap<_, _> = lines.filter_map(|line| Some((line.split(|c| !is_word(c)).next()?, line))).collect();

    let unit = job.preprocess()?;
    let directives = unit.root().children();
    let files = Files::sort(job, &directives)?;
    let owners = Owners::new(&files);
    let own = macros::definitions(&directives).into_iter().filter(|(_, cursor)| owners.is_wanted(*cursor));
    let own = Vec::from_iter(own.map(|(name, cursor)| (name, cursor.tokens())));

    let squeezed = |text: &str| text.replace(char::is_whitespace, "");
    let agrees =
        |name: &str, tokens: &[String]| theirs.get(name).is_some_and(|it| squeezed(it) == squeezed(&tokens.concat()));
    let (mut same, mut differing): (Vec<_>, Vec<_>) = own.into_iter().partition(|(name, tokens)| agrees(name, tokens));
    let mut names = BTreeSet::new();
    while !differing.is_empty() {
        names.extend(differing.into_iter().map(|(name, _)| name));
        differing = same.extract_if(.., |(_, tokens)| tokens.iter().any(|token| names.contains(token))).collect();
    }
    Ok(names)
}

/// Every macro that is defined after the headers, one a line.
fn preprocess(job: &Job<'_>) -> Option<String> {
    let mut source = tempfile::tempfile().ok()?;
    source.write_all(job.source().as_bytes()).and_then(|()| source.rewind()).ok()?;
    let mut cc = Command::new("cc");
    cc.args(job.language_args()).args(["-E", "-dM"]);
    for folder in job.sdk.libraries.iter().flat_map(Library::searched) {
        cc.arg("-I").arg(folder);
    }
    let output = cc.args(&job.args).arg("-").stdin(source).stderr(Stdio::null()).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
}
