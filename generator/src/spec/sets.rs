//! What one line says for many: a key with braces or commas, a file's `[defaults]`, and the `columns` of an entry's wrappers.

use std::sync::Arc;

use super::reader::{Entries, Node, Read, ReadTable, Table, Text};
use super::{FunctionSpec, Role, RoleKind, WrapperSpec};
use crate::diagnostic::{Diagnostic, Located};

/// The most functions that one key may list.
const MOST_MEMBERS: usize = 256;

/// What the entries of one file take where they do not say otherwise.
#[derive(Debug, Default)]
pub struct Defaults {
    /// The hook.
    pub through: Option<Text>,
    /// The roles of the parameters of these names, in the functions that have them.
    pub params: Entries<Located<Role>>,
}

impl ReadTable for Defaults {
    fn read_table(table: &mut Table<'_>) -> Option<Self> {
        let defaults = Self { through: table.optional("through"), params: table.or_default::<Roles>("params").0 };
        for (_, role) in defaults.params.iter() {
            if matches!(role.kind, RoleKind::Device(_) | RoleKind::Slice { .. } | RoleKind::OutVec(_)) {
                table.report(role.error("an extent cannot be a default").help("give it in each function's entry"));
            }
            if role.takes_given() {
                let help = "name the hook's values under its `gives`, and take one with `from(..)`";
                table.report(role.error("`given` cannot be a default, since it goes by its place").help(help));
            }
        }
        Some(defaults)
    }
}

/// The roles under `params`, or those of a call. A key with commas gives one role to several parameters.
#[derive(Default)]
pub struct Roles(pub Entries<Located<Role>>);

impl Read for Roles {
    fn read(node: Node<'_>) -> Option<Self> {
        let each = |(key, role): (Text, Located<Role>)| {
            Vec::from_iter(key.split(',').map(|name| (key.with(name.trim().to_owned()), role.clone())))
        };
        Some(Self(Entries(Entries::read(node)?.0.into_iter().flat_map(each).collect())))
    }
}

/// The entries of a file, with one for each function that a key lists.
pub fn members(written: Entries<FunctionSpec>, defaults: Defaults, table: &mut Table<'_>) -> Entries<FunctionSpec> {
    let (defaults, mut entries) = (Arc::new(defaults), Vec::new());
    for (key, entry) in written.0 {
        let (names, stem) = expand(&key).unwrap_or_else(|error| {
            table.report(error);
            Default::default()
        });
        let stem = (stem != key.value).then_some(stem);
        let entry = FunctionSpec { stem, defaults: Arc::clone(&defaults), ..entry };
        entries.extend(names.into_iter().map(|name| (key.with(name), entry.clone())));
    }
    Entries(entries)
}

/// The names that `key` lists, and what stands outside its braces.
fn expand(key: &Text) -> Result<(Vec<String>, String), Diagnostic> {
    let (mut names, mut stem, mut rest) = (vec![String::new()], String::new(), key.as_str());
    let unpaired = || key.error("braces come in pairs, and do not nest");
    while !rest.is_empty() {
        let (plain, list, after) = match rest.split_once('{') {
            Some((plain, open)) => {
                open.split_once('}').map(|(list, after)| (plain, list, after)).ok_or_else(unpaired)?
            }
            None => (rest, "", ""),
        };
        if plain.contains('}') || list.contains('{') {
            return Err(unpaired());
        }
        if names.len() * list.split(',').count() > MOST_MEMBERS {
            return Err(key.error(format!("one key lists at most {MOST_MEMBERS} functions")));
        }
        let longer = |name: &String| Vec::from_iter(list.split(',').map(|it| format!("{name}{plain}{}", it.trim())));
        (names, stem, rest) = (names.iter().flat_map(longer).collect(), stem + plain, after);
    }
    Ok((names, stem))
}

/// An entry of `each`, as it is written.
enum Each {
    Keys(Box<WrapperSpec>),
    /// A word for each of the entry's `columns`, and then any documentation.
    Row(Located<Vec<Text>>),
}

impl Read for Each {
    fn read(node: Node<'_>) -> Option<Self> {
        match node.value.is_array() {
            true => Located::read(node).map(Self::Row),
            false => WrapperSpec::read(node).map(|it| Self::Keys(Box::new(it))),
        }
    }
}

/// The wrappers under an entry's `each`.
pub fn each(table: &mut Table<'_>) -> Entries<WrapperSpec> {
    let (written, columns): (Entries<Each>, Entries<Text>) = (table.or_default("each"), table.or_default("columns"));
    for (_, column) in columns.iter() {
        if column.matches("{}").count() != 1 {
            table.report(column.error("a column is a role with one `{}`, for which each row has a word"));
        } else if written.iter().all(|(_, it)| matches!(it, Each::Keys(_))) {
            table.report(column.error("this would have no effect, since `each` has no row"));
        }
    }
    let wrapper = |(name, entry)| match entry {
        Each::Keys(wrapper) => Some((name, *wrapper)),
        Each::Row(cells) => row(&columns, &cells).map_err(|error| table.report(error)).ok().map(|it| (name, it)),
    };
    Entries(written.0.into_iter().filter_map(wrapper).collect())
}

fn row(columns: &Entries<Text>, cells: &Located<Vec<Text>>) -> Result<WrapperSpec, Diagnostic> {
    let width = columns.0.len();
    if width == 0 || !(width..=width + 1).contains(&cells.len()) {
        return Err(
            cells.error(format!("a row has a word for each of the entry's {width} `columns`, and then any doc"))
        );
    }
    let role = |((param, column), cell): (&(Text, Text), &Text)| {
        Ok((param.clone(), cell.with(Role::parse(&column.replace("{}", cell), &cell.place)?)))
    };
    let params = Entries(columns.iter().zip(cells.iter()).map(role).collect::<Result<_, Diagnostic>>()?);
    match cells.get(width) {
        Some(doc) if doc.trim().is_empty() => Err(doc.error("`doc` says nothing")),
        doc => Ok(WrapperSpec { params: Some(params), doc: doc.cloned(), ..WrapperSpec::default() }),
    }
}
