//! What a header's comments say of its parameters: their directions, and which are device memory. No prose is kept.

use std::collections::{HashMap, HashSet};

use super::memory;

/// Words by which a sentence speaks of a function's pointers together.
const TOGETHER: [&str; 10] =
    ["all", "every", "both", "arrays", "buffers", "pointers", "vectors", "matrices", "operands", "arguments"];

/// Which way Doxygen says a parameter's data goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    In,
    Out,
    Both,
}

/// What is known, by function and parameter.
#[derive(Default)]
pub struct Directions {
    directions: HashMap<(String, String), Direction>,
    on_device: HashSet<(String, String)>,
}

/// A statement of a header, and the comments before it, in it and at the end of its last line.
#[derive(Default)]
struct Declaration<'a> {
    code: String,
    /// Each with how much of the code comes before it.
    comments: Vec<(usize, &'a str)>,
}

impl Directions {
    /// Adds those of one header. A later header's directions win.
    pub fn read(&mut self, header: &str) {
        let mut all_on_device = false;
        for Declaration { code, comments } in declarations(header) {
            // An attribute or a macro before the function may have parentheses too, so every such name counts.
            let names: Vec<&str> = code.split_inclusive('(').filter_map(called).collect();
            let keys = |param: &str| Vec::from_iter(names.iter().map(|name| ((*name).to_owned(), param.to_owned())));
            let (start, params) = code.split_once('(').map_or((code.len(), ""), |(head, params)| (head.len(), params));
            let (mut on_device, mut on_host, mut together) = (Vec::new(), Vec::new(), false);
            let leading =
                Vec::from_iter(comments.iter().filter(|(at, _)| *at <= start).map(|(_, text)| *text)).join("\n");
            let leading = leading.replace("@p ", "").replace("\\p ", "");
            for command in commands(&leading) {
                if let Some((listed, direction, text)) = parameter(command) {
                    let found = listed.iter().flat_map(|param| keys(param));
                    self.directions.extend(found.filter_map(|key| Some((key, direction?))));
                    if memory::is_described(text) {
                        on_device.extend(listed);
                    } else if words(text).any(|word| word.eq_ignore_ascii_case("host")) {
                        on_host.extend(listed);
                    }
                    continue;
                }
                for sentence in command.split(". ").flat_map(|it| it.split(".\n")).filter(|it| memory::is_described(it))
                {
                    let has = |wanted: &[&str]| words(sentence).any(|word| wanted.contains(&&*word.to_lowercase()));
                    on_device.extend(words(sentence));
                    together |= has(&TOGETHER);
                    all_on_device |= has(&["all", "every"])
                        && (names.is_empty()
                            || has(&["file", "header", "library", "functions", "below"])
                            || leading.contains("file"));
                }
            }
            for (at, text) in comments.iter().filter(|(at, text)| *at > start && memory::is_described(text)) {
                // It stands before its parameter, or after it on that line.
                let (before, after) = code.split_at(*at);
                let is_after = text.starts_with(['<'])
                    || after.trim_start_matches([' ', '\t']).starts_with(['\r', '\n', ',', ')'])
                    || after.is_empty();
                let line = before.rsplit('\n').next().filter(|line| is_after && words(line).next().is_some());
                on_device.extend(words(line.unwrap_or_else(|| after.split(',').next().unwrap_or_default())));
            }
            on_device.extend(words(params).filter(|word| (together || all_on_device) && !on_host.contains(word)));
            self.on_device
                .extend(on_device.into_iter().filter(|word| words(params).any(|it| it == *word)).flat_map(keys));
        }
    }

    pub fn get(&self, function: &str, param: &str) -> Option<Direction> {
        self.directions.get(&(function.to_owned(), param.to_owned())).copied()
    }

    pub fn is_on_device(&self, function: &str, param: &str) -> bool {
        self.on_device.contains(&(function.to_owned(), param.to_owned()))
    }
}

fn declarations(mut header: &str) -> Vec<Declaration<'_>> {
    let (mut all, mut has_ended) = (vec![Declaration::default()], false);
    while let Some(first) = header.chars().next() {
        let current = all.last_mut().expect("there is a first");
        let length = if let Some(rest) = header.strip_prefix("/*") {
            let text = rest.split("*/").next().unwrap_or(rest);
            current.comments.push((current.code.len(), text.trim_start_matches(['*', '!'])));
            text.len() + "/**/".len()
        } else if let Some(rest) = header.strip_prefix("//") {
            let text = rest.split('\n').next().unwrap_or(rest);
            current.comments.push((current.code.len(), text.trim_start_matches(['/', '!'])));
            text.len() + "//".len()
        } else if first == '#' {
            header.find('\n').unwrap_or(header.len())
        } else if has_ended && first != ' ' && first != '\t' {
            all.push(Declaration::default());
            has_ended = false;
            0
        } else {
            current.code.push(first);
            has_ended |= first == ';';
            first.len_utf8()
        };
        header = header.get(length..).unwrap_or_default();
    }
    all
}

/// Splits before each command that starts a paragraph. Those inside a sentence, such as `\c`, stay in it.
fn commands(comment: &str) -> impl Iterator<Item = &str> {
    let starts_paragraph = |at: &usize| {
        let rest = &comment[at + 1..];
        ["param", "return", "retval", "brief", "details", "note", "see", "sa"].iter().any(|name| rest.starts_with(name))
    };
    let starts = comment.match_indices(['@', '\\']).map(|(at, _)| at).filter(starts_paragraph);
    let cuts = Vec::from_iter([0].into_iter().chain(starts).chain([comment.len()]));
    (1..cuts.len()).map(move |index| comment[cuts[index - 1]..cuts[index]].trim_start_matches(['@', '\\']))
}

fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

fn called(piece: &str) -> Option<&str> {
    words(piece.strip_suffix('(')?).next_back()
}

/// Reads `param [out] a,b text`, or `param name - Returned text` where a vendor writes no directions.
fn parameter(command: &str) -> Option<(Vec<&str>, Option<Direction>, &str)> {
    let rest = command.strip_prefix("param")?.trim_start();
    let (tags, rest) = rest.strip_prefix('[').and_then(|rest| rest.split_once(']')).unwrap_or(("", rest));
    let rest = rest.trim_start_matches(|c: char| !c.is_alphanumeric() && c != '_');
    let ends_list = |at: &usize| !rest[..*at].trim_end().ends_with(',');
    let (list, text) =
        rest.split_at(rest.match_indices(char::is_whitespace).map(|(at, _)| at).find(ends_list).unwrap_or(rest.len()));
    let direction = match (tags.contains("in"), tags.contains("out")) {
        (true, true) => Some(Direction::Both),
        (false, true) => Some(Direction::Out),
        _ if !tags.is_empty() => Some(Direction::In),
        _ => words(text).next().filter(|word| word.to_lowercase().starts_with("return")).map(|_| Direction::Out),
    };
    Some((words(list).collect(), direction, text))
}
