//! Macros, as clang expands and evaluates them.
//!
//! Each macro is put to clang as the initialiser of a few variables, each on a line of its own, so that an error
//! tells which of them means nothing.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt::Write;
use std::path::Path;

use glob::Pattern;

use super::files::Owners;
use super::job::{Job, MAIN_FILE, include};
use crate::clang::{Cursor, CursorKind, Evaluated, Unit};
use crate::diagnostic::{Diagnostic, Result};
use crate::facts::{Release, is_identifier};

/// What every probe's name starts with.
const PREFIX: &str = "gpubind_probe_";

/// Defines `GPUBIND_EXPAND`, which makes a string of what its argument expands to.
const QUOTING: &str =
    "#define GPUBIND_QUOTE(...) #__VA_ARGS__\n#define GPUBIND_EXPAND(...) GPUBIND_QUOTE(__VA_ARGS__)\n";

/// Macros that differ between runs, machines or compilers. Without them, a macro that uses one has no value.
const UNSTABLE: &str = "__FILE__ __FILE_NAME__ __BASE_FILE__ __LINE__ __INCLUDE_LEVEL__ __COUNTER__ __DATE__ __TIME__ \
    __TIMESTAMP__ __VERSION__ __clang_major__ __clang_minor__ __clang_patchlevel__ __clang_version__ __GNUC__ \
    __GNUC_MINOR__ __GNUC_PATCHLEVEL__";

/// The most tokens that a macro may expand to. Clang may recurse for each.
const MOST_TOKENS: usize = 20_000;

/// The longest chain of macros that is followed.
const LONGEST_CHAIN: usize = 200;

const TOO_LARGE: &str = "is too large or too deep a macro";

/// A macro without parameters.
pub struct Macro {
    pub name: String,
    /// Whether its value is wanted, and not only the name that it may stand for.
    pub wanted: bool,
}

/// The macros of a unit.
#[derive(Default)]
pub struct Listed {
    /// Those of the libraries' headers that can be put to clang.
    pub macros: Vec<Macro>,
    /// Those that are too large, with the reason.
    pub skipped: BTreeMap<String, String>,
    /// The names of all but the first kind.
    pub others: Vec<String>,
}

/// The last definition of each macro.
pub fn definitions<'u>(directives: &[Cursor<'u>]) -> BTreeMap<String, Cursor<'u>> {
    let definitions = directives.iter().filter(|cursor| cursor.kind() == CursorKind::Macro);
    definitions.map(|cursor| (cursor.name(), *cursor)).collect()
}

/// Sorts the macros that `directives` define. Those that match `omit` are taken not to exist.
pub fn list(directives: &[Cursor<'_>], owners: &Owners<'_>, omit: &[Pattern]) -> Listed {
    let definitions = definitions(directives);
    let mut sizes = Sizes { definitions: &definitions, known: HashMap::new() };
    let mut listed = Listed::default();
    for (name, &cursor) in definitions.iter().filter(|(name, _)| !omit.iter().any(|pattern| pattern.matches(name))) {
        // Names with two underscores are the implementation's switches, often set by the compiler's version.
        if name.starts_with("__") || !is_identifier(name) || cursor.is_function_like() {
            listed.others.push(name.clone());
            continue;
        }
        let wanted = owners.is_wanted(cursor);
        match owners.header(cursor).and_then(|_| sizes.of(name, 0)).map(|size| size.tokens) {
            Some(1..=MOST_TOKENS) => listed.macros.push(Macro { name: name.clone(), wanted }),
            size => {
                listed
                    .skipped
                    .extend(size.filter(|&size| wanted && size > 0).map(|_| (name.clone(), TOO_LARGE.into())));
                listed.others.push(name.clone());
            }
        }
    }
    listed
}

/// Estimates of what macros expand to, so that clang is never asked for an expansion that would not end in time.
struct Sizes<'a, 'u> {
    definitions: &'a BTreeMap<String, Cursor<'u>>,
    known: HashMap<&'a str, Option<Size>>,
}

#[derive(Clone, Copy)]
struct Size {
    tokens: usize,
    /// How often the expansion repeats its most repeated argument.
    repeats: usize,
}

impl Sizes<'_, '_> {
    /// `None` for a macro that is no expression and could throw the parser off the lines that follow.
    fn of(&mut self, name: &str, depth: usize) -> Option<Size> {
        const TOKEN: Option<Size> = Some(Size { tokens: 1, repeats: 1 });
        let Some((name, definition)) = self.definitions.get_key_value(name) else { return TOKEN };
        if let Some(size) = self.known.get(name.as_str()) {
            return *size;
        }
        if depth > LONGEST_CHAIN {
            return Some(Size { tokens: usize::MAX, repeats: 1 });
        }
        // A macro does not expand inside itself.
        self.known.insert(name, TOKEN);
        let tokens = definition.tokens();
        let last = tokens.iter().position(|token| token == ")").filter(|_| definition.is_function_like());
        let (head, body) = tokens.split_at_checked(last.unwrap_or(0) + 1)?;
        let size = if is_expression(body) { self.of_body(&head[1..], body, depth) } else { None };
        self.known.insert(name, size);
        size
    }

    fn of_body(&mut self, parameters: &[String], body: &[String], depth: usize) -> Option<Size> {
        let (mut tokens, mut uses) = (0_usize, HashMap::<&str, usize>::new());
        // How often each open parenthesis has its contents repeated, and the next one would.
        let (mut open, mut next) = (Vec::new(), 1);
        for token in body {
            let times: usize = open.last().copied().unwrap_or(1);
            let size = self.of(token, depth + 1)?;
            tokens = tokens.saturating_add(size.tokens.saturating_mul(times));
            match token.as_str() {
                "(" => open.push(times.saturating_mul(next)),
                ")" => drop(open.pop()),
                name if name == "__VA_ARGS__" || name != "," && parameters.contains(token) => {
                    let count = uses.entry(name).or_default();
                    *count = count.saturating_add(times);
                }
                _ => {}
            }
            next = size.repeats;
        }
        Some(Size { tokens, repeats: uses.into_values().max().unwrap_or(next) })
    }
}

fn is_expression(tokens: &[String]) -> bool {
    let mut open = Vec::new();
    let balanced = tokens.iter().all(|token| match token.as_str() {
        "(" | "[" => {
            open.push(if token == "(" { ")" } else { "]" });
            true
        }
        ")" | "]" => open.pop() == Some(token),
        "{" | "}" | ";" | "_Pragma" => false,
        _ => true,
    });
    balanced && open.is_empty()
}

/// Parses the headers followed by probes of the macros.
pub fn parse(job: &Job<'_>, Listed { macros, skipped, others }: &mut Listed) -> Result<Unit> {
    loop {
        let unit = job.parse(Some(&source(job, macros)))?;
        let mut errors = unit.errors();
        let is_too_deep = errors.iter().any(|error| error.message.starts_with("bracket nesting level"));
        errors.retain(|error| error.position.is_none_or(|position| position.file.path() != Path::new(MAIN_FILE)));
        let probes = Probes::read(&unit);
        // What is wrong with the headers shows best where nothing follows them.
        if !errors.is_empty() || !probes.variables.contains_key("start") {
            job.refuse(&job.parse(None)?.errors())?;
        }
        job.refuse(&errors)?;
        // Token pasting can still build what swallows the following lines. That macro is the last to be seen.
        match (0..=macros.len()).find(|index| !probes.variables.contains_key(&format!("mark{index}"))) {
            Some(index @ 1..) => {
                let Macro { name, wanted } = macros.remove(index - 1);
                skipped.extend((wanted && is_too_deep).then(|| (name.clone(), TOO_LARGE.into())));
                others.push(name);
            }
            // Bodies are skipped, so clang itself reports nothing of one that is never closed.
            Some(0) if !probes.variables.contains_key("start") => {
                let message = format!("a header of {} ends inside the body of a function", job.sdk.own().name);
                return Err(Diagnostic::new(message)
                    .help("look for a missing `}`, or a file that is cut short")
                    .into());
            }
            _ => return Ok(unit),
        }
    }
}

fn source(job: &Job<'_>, macros: &[Macro]) -> String {
    // No unfinished declaration can go on with an assertion, so this probe fails after a header that is cut short.
    let mut text = format!("_Static_assert(1, \"\"); static const int {PREFIX}start = 0;\n");
    text.extend(job.release().and_then(|release| release.header.as_ref()).map(|header| include(header)));
    text.extend(UNSTABLE.split(' ').map(|name| format!("#undef {name}\n")));
    text += QUOTING;
    let mut line = |line: std::fmt::Arguments<'_>| writeln!(text, "{line}").expect("a string takes any text");
    for (key, number) in job.release().into_iter().flat_map(|spec| [("major", &spec.major), ("minor", &spec.minor)]) {
        line(format_args!("static const long long {PREFIX}{key} = ({number});"));
    }
    for (index, Macro { name, wanted }) in macros.iter().enumerate() {
        line(format_args!("static const int {PREFIX}mark{index} = 0;\n#ifdef {name}"));
        line(format_args!("static const char {PREFIX}text{index}[] = GPUBIND_EXPAND({name});"));
        if *wanted {
            line(format_args!("static __typeof__({name}) {PREFIX}value{index} = {name};"));
            line(format_args!("static const unsigned long {PREFIX}address{index} = (unsigned long)({name});"));
        }
        line(format_args!("#endif"));
    }
    line(format_args!("static const int {PREFIX}mark{} = 0;", macros.len()));
    text
}

/// What each name, with its arguments if it has any, expands to after the headers. It takes a parse of its own.
///
/// `None` where it is still a macro, but no expression or one that does not take those arguments.
pub fn expand(job: &Job<'_>, uses: &[(&str, Option<String>)]) -> Result<Vec<Option<String>>> {
    if uses.is_empty() {
        return Ok(Vec::new());
    }
    let preprocessed = job.preprocess()?;
    let definitions = definitions(&preprocessed.root().children());
    let mut sizes = Sizes { definitions: &definitions, known: HashMap::new() };
    let probe = |(index, (name, args)): (usize, &(&str, Option<String>))| {
        let args = args.as_deref().unwrap_or_default();
        let line = format!("static const char {PREFIX}text{index}[] = GPUBIND_EXPAND({name}{args});\n");
        let is_safe = sizes.of(name, 0).is_some_and(|size| size.tokens <= MOST_TOKENS);
        let is_idle = args.is_empty() && definitions.get(*name).is_some_and(|it| it.is_function_like());
        if is_safe || is_idle { line } else { format!("#ifndef {name}\n{line}#endif\n") }
    };
    let unit = job.parse(Some(&(QUOTING.to_owned() + &String::from_iter(uses.iter().enumerate().map(probe)))))?;
    let probes = Probes::read(&unit);
    Ok((0..uses.len()).map(|index| probes.expansion(index)).collect())
}

/// The value of each integer expression after the headers, where it has one. It takes a parse of its own.
pub fn evaluate(job: &Job<'_>, expressions: &[String]) -> Result<Vec<Option<i128>>> {
    if expressions.is_empty() {
        return Ok(Vec::new());
    }
    let probe = |(index, expression)| format!("static const long {PREFIX}{index} = {expression};\n");
    let unit = job.parse(Some(&String::from_iter(expressions.iter().enumerate().map(probe))))?;
    let probes = Probes::read(&unit);
    Ok((0..expressions.len()).map(|index| probes.integer(&index.to_string())).collect())
}

/// Whether an expansion names a macro that differs between runs. Made into a string, that would still have a value.
pub fn is_unstable(expansion: &str) -> bool {
    expansion.contains("__") && UNSTABLE.split(' ').any(|name| expansion.contains(name))
}

/// The probes that clang took without an error.
pub struct Probes<'u> {
    variables: HashMap<String, Cursor<'u>>,
}

impl<'u> Probes<'u> {
    pub fn read(unit: &'u Unit) -> Self {
        let failed: HashSet<_> = unit.errors().iter().filter_map(|error| Some(error.position?.line())).collect();
        let variables = unit.root().children().into_iter().filter(|cursor| cursor.kind() == CursorKind::Variable);
        let variables = variables.filter_map(|cursor| {
            let key = cursor.name().strip_prefix(PREFIX)?.to_owned();
            (!failed.contains(&cursor.position()?.line())).then_some((key, cursor))
        });
        Self { variables: variables.collect() }
    }

    /// The text that the macro at `index` expands to.
    pub fn expansion(&self, index: usize) -> Option<String> {
        match self.variables.get(&format!("text{index}"))?.evaluate()? {
            Evaluated::Bytes(bytes) => String::from_utf8(bytes).ok(),
            _ => None,
        }
    }

    /// A variable that has the type and value of the macro at `index`.
    pub fn value(&self, index: usize) -> Option<Cursor<'u>> {
        self.variables.get(&format!("value{index}")).copied()
    }

    /// The macro at `index` as an address, since libclang does not evaluate pointers.
    pub fn address(&self, index: usize) -> Option<Evaluated> {
        self.variables.get(&format!("address{index}"))?.evaluate()
    }

    /// The release that the headers tell.
    pub fn release(&self) -> Option<Release> {
        let number = |key: &str| self.integer(key)?.try_into().ok();
        Some(Release { major: number("major")?, minor: number("minor")? })
    }

    fn integer(&self, key: &str) -> Option<i128> {
        match self.variables.get(key)?.evaluate()? {
            Evaluated::Integer(number) => Some(number.get()),
            _ => None,
        }
    }
}
