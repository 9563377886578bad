//! Tells whether the files of a compiler, or those that it has read, are still the same ones.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

/// A text that changes with each write to a file, and when a folder gains or loses one.
#[inline]
fn stamp(path: &Path) -> Option<String> {
    let file = fs::metadata(path).ok()?;
    // A program can set the time of modification back, but not this one.
    #[cfg(unix)]
    let changed = (std::os::unix::fs::MetadataExt::ctime(&file), std::os::unix::fs::MetadataExt::ctime_nsec(&file));
    #[cfg(not(unix))]
    let changed = file.created().ok();
    Some(format!("{path:?} {} {:?} {changed:?}\n", file.len(), file.modified().ok()?))
}

/// Stamps `library`, and each file with one of `parts` in its name that is loaded, beside it or in one of `folders`.
///
/// A loaded file that has since been replaced gives `None`: Linux adds " (deleted)" to its name.
#[inline]
pub(super) fn stamps_of_compiler(library: &Path, parts: &[&str], mut folders: Vec<PathBuf>) -> Option<String> {
    let library = library.canonicalize().ok()?;
    folders.extend(library.parent().map(PathBuf::from));
    let is_part = |path: &PathBuf| {
        path.file_name().is_some_and(|name| parts.iter().any(|part| name.to_string_lossy().contains(part)))
    };
    let listed = folders.iter().flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.path());
    let mut files: BTreeSet<_> = listed.filter(|path| is_part(path) && path.is_file()).chain([library]).collect();
    let maps = fs::read("/proc/self/maps").unwrap_or_default();
    let maps = String::from_utf8_lossy(&maps);
    files.extend(maps.lines().filter_map(|line| Some(PathBuf::from(&line[line.find('/')?..]))).filter(is_part));
    files.iter().map(|file| stamp(file)).collect()
}

/// Stamps the files that the marks in preprocessed `text` name, their folders, and those that the options name.
#[inline]
pub(super) fn stamps_of_inputs(text: &[u8], arguments: &[&str]) -> Vec<Option<String>> {
    let mut paths: BTreeSet<_> = text.split(|byte| *byte == b'\n').filter_map(marked_file).collect();
    paths.retain(|path| path.is_file());
    let homes: Vec<_> = paths.iter().filter_map(|path| Some(Path::new(".").join(path.parent()?))).collect();
    paths.extend(homes);
    paths.extend(arguments.iter().filter_map(|option| option.strip_prefix("-I")).map(PathBuf::from));
    paths.iter().map(|path| stamp(path)).collect()
}

/// The file in `#line 1 "file"` or `# 1 "file" 2`, where a backslash comes before itself, a quote or an octal byte.
#[inline]
fn marked_file(line: &[u8]) -> Option<PathBuf> {
    let mut rest = line.strip_prefix(b"#")?.splitn(2, |byte| *byte == b'"').nth(1)?;
    let mut name = Vec::new();
    loop {
        let (byte, after) = match rest {
            [] | [b'"', ..] => return String::from_utf8(name).ok().map(PathBuf::from),
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', after @ ..] => {
                ((a - b'0') * 64 + (b - b'0') * 8 + (c - b'0'), after)
            }
            [b'\\', byte, after @ ..] | [byte, after @ ..] => (*byte, after),
        };
        name.push(byte);
        rest = after;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mark_names_its_file_as_either_compiler_spells_it() {
        assert_eq!(marked_file(br#"#line 3 "a b/c.h""#), Some("a b/c.h".into()));
        assert_eq!(marked_file(br#"# 1 "\303\251\\\"x.h" 2"#), Some("\u{e9}\\\"x.h".into()));
        assert_eq!(marked_file(br#"char text[] = "a.h";"#), None);
    }
}
