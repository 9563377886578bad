//! Groups the releases of a library by each item's ABI. A respelling is never a change.

mod api;
mod compare;
mod history;
mod span;

use std::collections::{BTreeMap, BTreeSet};

pub use api::{Api, Item, Variant};
pub use compare::{Comparison, Difference, Member, Rules, Verdict, members};
use foldhash::{HashMap, HashMapExt, HashSet, HashSetExt};
use history::History;
pub use span::Span;

use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::facts::{Definition, Facts, Function, Primitive, Release, Type, Value};
use crate::spec::{PLAIN_STATUS, Settings, Text};

/// Merges the releases of one library.
///
/// `published` lists the releases in the batches in which they were first published; the rest form a last batch.
pub fn merge(
    mut releases: Vec<Facts>,
    settings: &Settings,
    published: &[Vec<Release>],
    errors: &mut Diagnostics,
) -> Api {
    releases.sort_by_key(|facts| facts.release);
    if releases.len() > Span::CAPACITY {
        let (library, count, limit) = (&releases[0].library, releases.len(), Span::CAPACITY);
        let message = format!("`{library}` has {count} recorded releases, and the limit is {limit}");
        errors.push(Diagnostic::new(message).help("remove the files of releases that are no longer needed"));
        releases.truncate(limit);
    }
    let rules = rules(&Vec::from_iter(&releases), settings, errors);
    let api = Api { batches: batches(&releases, published), releases, rules, ..Api::default() };
    let (mut judge, history) = (Judge::new(&api), History::new(&api));
    let functions = judge.items(
        |facts| &facts.functions,
        |release, name| history.keeps_function(release, name),
        |comparison, name| comparison.function(name, name),
    );
    let types =
        judge.items(|facts| &facts.types, |release, name| history.keeps_type(release, name), Comparison::definition);
    let data = judge.items(|facts| &facts.data, |_, _| false, |comparison, name| comparison.data(name, name));
    let constants = spans(&api, |facts| &facts.constants).into_iter().map(|(name, span)| {
        let value = |release: usize| &api.releases[release].constants[name].value;
        (name.to_owned(), api.group_equal(span, value))
    });
    Api { functions, types, data, constants: constants.collect(), values: values(&api), ..api }
}

/// What the spec says is no change between `releases`.
pub fn rules(releases: &[&Facts], settings: &Settings, errors: &mut Diagnostics) -> Rules {
    let enumerators = releases.iter().copied().flat_map(enumerators).map(|(name, _)| name);
    let int_functions = releases.iter().flat_map(|facts| {
        let returns_int = |it: &Function| *facts.canonical(&it.signature.returns) == Type::Primitive(Primitive::Int);
        facts.functions.iter().filter(move |(_, function)| returns_int(function)).map(|(name, _)| name)
    });
    let plain = settings.errors.get(PLAIN_STATUS).map_or(&[][..], |error| &error.functions);
    Rules {
        sentinels: matching(&settings.sentinels, enumerators.collect(), "enumerator", errors),
        statuses: settings.errors.keys().map(str::to_owned).collect(),
        plain_statuses: matching(plain, int_functions.collect(), "function that returns `int`", errors),
    }
}

/// The comparisons between the releases of a library, kept so that each type is compared once.
pub struct Judge<'a> {
    api: &'a Api,
    comparisons: HashMap<(usize, usize, usize), Comparison<'a>>,
}

impl<'a> Judge<'a> {
    /// A judge that has compared nothing yet.
    pub fn new(api: &'a Api) -> Self {
        Self { api, comparisons: HashMap::new() }
    }

    /// Splits `span` into variants by what `compare` says of each two releases.
    pub fn group(&mut self, span: Span, compare: impl Fn(&mut Comparison<'a>, usize, usize) -> Verdict) -> Item {
        self.api.group(span, |shown, a, b| compare(self.comparison(shown, a, b), a, b).is_ok())
    }

    fn comparison(&mut self, shown: usize, a: usize, b: usize) -> &mut Comparison<'a> {
        let Api { releases, rules, .. } = self.api;
        let start = || Comparison::new(&releases[a], &releases[b], rules).seen_from(&releases[shown]);
        self.comparisons.entry((shown, a, b)).or_insert_with(start)
    }

    /// `is_kept` says that a release has an item just as the one before it does.
    fn items<T: 'a>(
        &mut self,
        table: fn(&Facts) -> &BTreeMap<String, T>,
        is_kept: impl Fn(usize, &str) -> bool,
        compare: fn(&mut Comparison<'a>, &'a str) -> Verdict,
    ) -> BTreeMap<String, Item> {
        let api = self.api;
        let group = |(name, span): (&'a str, Span)| {
            // The first release of the unchanged run that each is in.
            let mut runs = Vec::from_iter(0..api.releases.len());
            for release in span.iter().filter(|&it| it > 0 && span.contains(it - 1) && is_kept(it, name)) {
                runs[release] = runs[release - 1];
            }
            let agree =
                |shown, a: usize, b: usize| runs[a] == runs[b] || compare(self.comparison(shown, a, b), name).is_ok();
            (name.to_owned(), api.group(span, agree))
        };
        spans(api, table).into_iter().map(group).collect()
    }
}

fn spans<'a, T: 'a>(api: &'a Api, table: fn(&Facts) -> &BTreeMap<String, T>) -> BTreeMap<&'a str, Span> {
    let mut spans = BTreeMap::<_, Span>::new();
    for (release, facts) in api.releases.iter().enumerate() {
        for name in table(facts).keys() {
            *spans.entry(name.as_str()).or_default() |= Span::of(release);
        }
    }
    spans
}

fn batches(releases: &[Facts], published: &[Vec<Release>]) -> Vec<Span> {
    let mut batches = vec![Span(0); published.len() + 1];
    for (index, facts) in releases.iter().enumerate() {
        let batch = published.iter().position(|batch| batch.contains(&facts.release));
        batches[batch.unwrap_or(published.len())] |= Span::of(index);
    }
    batches
}

fn enumerators(facts: &Facts) -> impl Iterator<Item = (&String, i128)> {
    let enums = facts.types.values().filter_map(|decl| match &decl.definition {
        Definition::Enum(definition) => Some(&definition.values),
        _ => None,
    });
    enums.flatten().map(|(name, value)| (name, value.get()))
}

fn values(api: &Api) -> BTreeMap<String, Vec<(i128, Span)>> {
    let mut values = HashMap::<&String, Vec<(i128, Span)>>::new();
    for release in api.by_priority(api.all()) {
        let facts = &api.releases[release];
        let constants = facts.constants.iter().filter_map(|(name, constant)| match constant.value {
            Value::Integer(value) => Some((name, value.get())),
            _ => None,
        });
        // A macro hides an enumerator of the same name.
        for (name, value) in enumerators(facts).chain(constants).collect::<HashMap<_, _>>() {
            let known = values.entry(name).or_default();
            match known.iter_mut().find(|(old, _)| *old == value) {
                Some((_, span)) => *span |= Span::of(release),
                None => known.push((value, Span::of(release))),
            }
        }
    }
    values.into_iter().map(|(name, values)| (name.clone(), values)).collect()
}

/// Those of `names` that fit one of `patterns`. `what` they are is for the error about a pattern that fits none.
fn matching(patterns: &[Text], names: BTreeSet<&String>, what: &str, errors: &mut Diagnostics) -> HashSet<String> {
    let mut found = HashSet::new();
    for text in patterns {
        let pattern = glob::Pattern::new(text).map_err(|cause| text.error(format!("bad pattern: {}", cause.msg)));
        let Some(pattern) = errors.keep(pattern) else { continue };
        let matches: Vec<_> = names.iter().filter(|name| pattern.matches(name)).collect();
        if matches.is_empty() {
            errors.push(text.error(format!("the pattern `{text}` matches no {what}")).suggest(text, &names));
        }
        found.extend(matches.into_iter().map(|&name| name.clone()));
    }
    found
}
