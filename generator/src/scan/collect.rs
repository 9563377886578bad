//! One job, from its headers to its facts.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::addresses::{self, Candidate};
use super::attributes::{self, Attributes};
use super::declarations::Declarations;
use super::files::{Files, Owners};
use super::job::Job;
use super::macros::{self, Listed, Macro, Probes};
use super::types::{Expressed, Types, identifier};
use super::{Scanned, closure, constants, depth, hiding, text};
use crate::clang::{Cursor, CursorKind, Shape, Unit};
use crate::diagnostic::{Diagnostic, Result};
use crate::facts::{
    Constant, Data, Definition, FORMAT, Facts, Function, Release, Type, TypeDecl, is_identifier, is_symbol,
};

/// Parses the job's headers. `asked` is the release that the caller takes them for.
pub fn run(job: &Job<'_>, asked: Option<Release>) -> Result<Scanned> {
    let only_functions = job.only_functions_of.is_some();
    // The parse that only adds functions needs no list of macros, and the other has looked through most of its files.
    let mut unit = if only_functions { job.parse(None)? } else { job.preprocess()? };
    let is_replaced = read_texts(job, &unit)?;
    let will_not_do = if only_functions { is_replaced } else { job.forces_includes() || !unit.errors().is_empty() };
    if will_not_do {
        drop(unit);
        unit = job.parse(None)?;
    }
    let directives = unit.root().children();
    // A header of another release is the likely cause of any error that follows it.
    let files = Files::sort(job, &directives)?;
    job.refuse(&unit.errors())?;
    let mut listed = Listed::default();
    if !only_functions {
        listed = macros::list(&directives, &Owners::new(&files), &job.sdk.own().spec.omit);
        drop(unit);
        unit = macros::parse(job, &mut listed)?;
    }
    let macros = &listed.macros;

    let (owners, probes) = (Owners::new(&files), Probes::read(&unit));
    let facts = Facts {
        format: FORMAT,
        library: job.sdk.own().name.to_owned(),
        release: release(job, &probes, asked)?,
        snapshot: None,
        headers: files.hashes.clone(),
        functions: BTreeMap::new(),
        types: BTreeMap::new(),
        constants: BTreeMap::new(),
        data: BTreeMap::new(),
        skipped: listed.skipped.clone(),
    };
    let expansions: Vec<_> = (0..macros.len()).map(|index| probes.expansion(index).unwrap_or_default()).collect();
    let aliases = (macros.iter().zip(&expansions))
        .filter(|(alias, target)| is_identifier(target) && alias.name != **target)
        .map(|(alias, target)| (alias.name.as_str(), target.clone()));
    let mut declarations = Declarations::gather(unit.root(), &owners);
    declarations.rename(&aliases.collect());
    declarations.hidden = hiding::find(job, &declarations, &listed, &probes)?;

    let attributes = Attributes::read(&unit);
    let (types, (own, candidates)) = (Types::new(job, &owners, &declarations, &attributes), Default::default());
    let mut collector =
        Collector { facts, types, declarations: &declarations, attributes: &attributes, own, candidates };
    declarations.symbols.iter().for_each(|(name, all)| collector.symbol(name, all));
    if !only_functions {
        declarations.types.iter().for_each(|&cursor| collector.own_type(cursor));
        for cursor in &declarations.cxx_only {
            collector.keep::<()>(&cursor.name(), Err("is a C++ namespace or template".into()));
        }
    }
    let mut type_aliases = Vec::new();
    for (index, (Macro { name, .. }, expansion)) in
        macros.iter().zip(&expansions).enumerate().filter(|(_, (it, _))| it.wanted)
    {
        match collector.aliased_type(name, expansion) {
            Some(target) => type_aliases.push((name, target)),
            None => collector.value(name, expansion, &probes, index),
        }
    }

    let Collector { mut facts, types, mut own, candidates, .. } = collector;
    facts.data.extend(addresses::resolve(job, candidates)?);
    let mut named = types.finish();
    for (name, target) in type_aliases {
        let decl =
            TypeDecl { definition: Definition::Typedef(target), tag_only: false, origin: None, deprecated: false };
        named.types.entry(name.clone()).or_insert(decl);
        own.insert(name.clone());
    }
    closure::complete(&mut facts, named, &own);
    let is_bound = |name: &&String| {
        facts.constants.contains_key(*name) || facts.types.contains_key(*name) || facts.data.contains_key(*name)
    };
    let hidden = Vec::from_iter(declarations.hidden.iter().filter(|name| !is_bound(name)));
    facts.skipped.extend(hidden.into_iter().map(|name| (name.clone(), hiding::HIDDEN.to_owned())));
    facts.skipped.retain(|name, _| !facts.functions.contains_key(name));

    let mut homes = Vec::new();
    for (name, all) in &declarations.symbols {
        let name = declarations.source_name(name.clone());
        let symbol = facts.functions.get(&name).map(|it| &it.symbol).or(facts.data.get(&name).map(|it| &it.symbol));
        let home = owners.header(all[0]).zip(symbol);
        homes.extend(home.map(|(header, symbol)| (header.name.clone(), symbol.clone().unwrap_or(name))));
    }
    Ok(Scanned { facts, homes })
}

/// Looks through every file that `unit` includes, and tells whether later parses will read one with another text.
fn read_texts(job: &Job<'_>, unit: &Unit) -> Result<bool, Diagnostic> {
    let (mut seen, mut is_replaced) = (HashSet::new(), false);
    let includes = unit.root().children().into_iter().filter(|cursor| cursor.kind() == CursorKind::Include);
    for file in includes.filter_map(|include| include.included()).filter(|file| seen.insert(file.id())) {
        depth::check(file)?;
        if let Some(text) = attributes::unsilenced(file.contents()) {
            job.replace(file, text);
            is_replaced = true;
        }
    }
    Ok(is_replaced)
}

fn release(job: &Job<'_>, probes: &Probes<'_>, asked: Option<Release>) -> Result<Release, Diagnostic> {
    let (name, folder) = (job.sdk.own().name, job.sdk.own().include.display());
    let Some(spec) = job.release() else {
        return asked.ok_or_else(|| {
            Diagnostic::new(format!("the headers in {folder} do not tell their release of {name}"))
                .help("give it with --release, or say how to read it in `[scan.release]`")
        });
    };
    match (probes.release(), asked) {
        (None, _) => Err(spec.major.error(format!("the release does not evaluate with the headers in {folder}"))),
        (Some(told), Some(asked)) if told != asked => {
            Err(Diagnostic::new(format!("the headers in {folder} are of {name} {told}, not {asked}")))
        }
        (Some(told), _) => Ok(told),
    }
}

struct Collector<'a, 'u> {
    facts: Facts,
    types: Types<'a, 'u>,
    declarations: &'a Declarations<'u>,
    attributes: &'a Attributes<'u>,
    /// The named types that the library declares.
    own: BTreeSet<String>,
    /// The macros that may be addresses of its variables.
    candidates: Vec<Candidate>,
}

impl<'u> Collector<'_, 'u> {
    /// The item, or `None` after noting why it is skipped.
    fn keep<T>(&mut self, name: &str, item: Expressed<T>) -> Option<T> {
        item.map_err(|reason| self.facts.skipped.insert(name.to_owned(), reason)).ok()
    }

    fn constant(&mut self, name: &str, constant: Expressed<Constant>) {
        let constant = self.keep(name, identifier(name.to_owned()).and(constant));
        self.facts.constants.extend(constant.map(|constant| (name.to_owned(), constant)));
    }

    /// Adds a function or a variable from `all` its declarations, and those of its overloads.
    fn symbol(&mut self, name: &str, all: &[Cursor<'u>]) {
        if self.declarations.hidden.contains(name) {
            return;
        }
        let name = self.declarations.source_name(name.to_owned());
        let inline: Vec<_> = all.iter().filter(|cursor| !cursor.is_exported()).map(|cursor| cursor.first()).collect();
        let mut exported: Vec<_> = all.iter().copied().filter(|cursor| !inline.contains(&cursor.first())).collect();
        // An `extern "C"` function may have C++ overloads.
        if exported.iter().any(|cursor| !is_mangled(*cursor)) {
            exported.retain(|cursor| !is_mangled(*cursor));
        }
        // A C program uses the definition that it sees, whatever the library has.
        let initialised =
            all.iter().copied().find(|it| it.kind() == CursorKind::Variable && it.initializer().is_some());
        if let Some(variable) = initialised
            && let Some(constant) = constants::of_variable(&mut self.types, variable)
        {
            return self.constant(&name, self.attributes.check(variable).and(constant));
        }
        // The last declaration has inherited the attributes of the others.
        let Some(&last) = exported.last() else { return };
        let symbol = identifier(name.clone()).and_then(|_| match last.symbol() {
            _ if exported.iter().any(|other| other.first() != last.first()) => Err("is overloaded in C++".into()),
            _ if last.is_thread_local() => Err("is thread-local".into()),
            _ if last.is_hidden() || last.is_register() => Err("is not exported".into()),
            _ if initialised.is_some() || exported.iter().any(|it| has_body(*it)) => {
                Err("is defined in the header".into())
            }
            symbol if !is_symbol(&symbol) => Err("has an assembler label that is no plain symbol".into()),
            symbol => {
                exported.iter().try_for_each(|it| self.attributes.check(*it))?;
                Ok(Some(self.declarations.assembly.reached(symbol)?).filter(|symbol| *symbol != name))
            }
        });
        let Some(symbol) = self.keep(&name, symbol) else { return };
        if last.kind() == CursorKind::Variable {
            let constant = last.ty().is_const();
            let data = self.types.pointee(last.ty(), last).map(|ty| Data { symbol, ty, constant, address: None });
            let data = self.keep(&name, data);
            self.facts.data.extend(data.map(|data| (name, data)));
        } else {
            let named = |cursor: &Cursor<'_>| cursor.parameters().iter().filter(|it| !it.name().is_empty()).count();
            let best = exported.into_iter().max_by_key(named).unwrap_or(last);
            let signature = self.types.signature(best.ty(), best);
            let function = signature.map(|signature| Function { symbol, signature, deprecated: last.is_deprecated() });
            let function = self.keep(&name, function);
            self.facts.functions.extend(function.map(|function| (name, function)));
        }
    }

    fn own_type(&mut self, cursor: Cursor<'u>) {
        let ty = match cursor.kind() {
            CursorKind::Typedef => self.types.typedef(cursor),
            CursorKind::Enum if cursor.is_anonymous() => return self.unnamed_enum(cursor),
            _ if cursor.is_anonymous() => return,
            _ => self.types.tag(cursor),
        };
        if let Some(Type::Named(name)) = self.keep(&cursor.name(), ty) {
            self.own.insert(name);
        }
    }

    fn unnamed_enum(&mut self, cursor: Cursor<'u>) {
        match self.types.enumeration(cursor) {
            Ok(definition) => definition.values.into_iter().for_each(|(name, value)| {
                let constant = constants::of_enumerator(&mut self.types, cursor, value);
                self.constant(&name, constant);
            }),
            Err(reason) => cursor.children().iter().for_each(|child| self.constant(&child.name(), Err(reason.clone()))),
        }
    }

    /// The type that the macro `name` is a second name for, which makes it a typedef.
    fn aliased_type(&mut self, name: &str, expansion: &str) -> Option<Type> {
        let declarations = self.declarations;
        let ty = match (declarations.typedefs.get(expansion), declarations.tags.get(expansion)) {
            (Some(&typedef), _) => self.types.typedef(typedef),
            (None, tag) => self.types.tag(*tag?),
        };
        ty.ok().filter(|ty| !matches!(ty, Type::Named(target) if target == name))
    }

    /// Adds the macro `name`, if it has a value.
    fn value(&mut self, name: &str, expansion: &str, probes: &Probes<'u>, index: usize) {
        // `#define A A` only lets a program test for an enumerator, and Rust has one name for both.
        let is_enumerator =
            self.declarations.enumerators.contains_key(name) && !self.declarations.hidden.contains(name);
        let Some(variable) = probes.value(index).filter(|_| !is_enumerator && !macros::is_unstable(expansion)) else {
            return;
        };
        let address = || probes.address(index);
        if let Some(constant) = constants::of_macro(&mut self.types, self.declarations, variable, expansion, address) {
            self.constant(name, constant);
        } else if let Some((expression, ty)) = constants::typed(variable)
            && let Shape::Pointer(target) = ty.canonical().shape()
            && !matches!(target.shape(), Shape::Function)
        {
            for variable in addresses::variables(expression).into_iter().filter(|variable| variable != name) {
                let source = self.declarations.source_name(variable.clone());
                let Some(symbol) = self.facts.data.get(&source).map(|it| it.symbol.clone().unwrap_or(source)) else {
                    continue;
                };
                let ty = self.types.convert(ty, expression);
                let candidate = self.keep(name, ty).map(|ty| Candidate { name: name.to_owned(), ty, variable, symbol });
                self.candidates.extend(candidate);
            }
        }
    }
}

/// Bodies are skipped, so only the text tells.
fn has_body(cursor: Cursor<'_>) -> bool {
    let Some((file, extent)) = cursor.extent().filter(|_| cursor.kind() == CursorKind::Function) else { return false };
    let mut rest = text::code(file.contents().get(extent.end..).unwrap_or_default());
    rest.find(|(_, byte)| !byte.is_ascii_whitespace()).is_some_and(|(_, byte)| byte == b'{')
}

fn is_mangled(cursor: Cursor<'_>) -> bool {
    cursor.symbol().starts_with("_Z")
}
