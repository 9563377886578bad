//! Which item of a library a hand-written path names.

use std::collections::{HashMap, HashSet};

use crate::merge::{Api, Span};
use crate::resolve::plan::{Body, LibraryPlan};
use crate::resolve::sys::{Slot, SysFunction, field_ident, item_ident};
use crate::spec::Manual;
use crate::spec::mentions::{Form, Mention, UNKNOWN};

/// The module that gives a constant's value on the loaded release.
pub const LOADED: &str = "loaded";

/// How a path into this crate starts.
const INSIDE: [&str; 4] = ["crate", "self", "super", UNKNOWN];

/// What a path names. Each has its C name.
#[derive(Clone, Copy)]
pub enum Target<'a> {
    /// One ABI of a function.
    Function(&'a SysFunction),
    /// The same, where the code looks its symbol up by itself.
    Export(&'a SysFunction),
    /// A function's wrapper, which calls each ABI that is reviewed.
    Wrapper(&'a str),
    /// One ABI of a variable.
    Variable(&'a str, Slot),
    /// The layout that a type has in these releases.
    Type(&'a str, Span),
    /// The value that a constant or an enumerator has in these releases, with the enum that it was written in.
    Value(&'a str, Span, Option<&'a str>),
    /// The value of one on the loaded release.
    Loaded(&'a str),
}

impl<'a> Target<'a> {
    /// Its C name.
    pub fn name(self) -> &'a str {
        match self {
            Self::Function(function) | Self::Export(function) => &function.source,
            Self::Variable(name, _) | Self::Type(name, _) | Self::Value(name, ..) => name,
            Self::Wrapper(name) | Self::Loaded(name) => name,
        }
    }

    /// The releases for which it is right.
    pub fn span(self) -> Span {
        match self {
            Self::Function(function) | Self::Export(function) => function.slot.span,
            Self::Variable(_, slot) => slot.span,
            Self::Type(_, span) | Self::Value(_, span, _) => span,
            Self::Wrapper(_) | Self::Loaded(_) => Span(0),
        }
    }
}

/// The items of one library, by their names in `sys`.
pub struct Index<'a> {
    pub api: &'a Api,
    pub plan: &'a LibraryPlan,
    items: HashMap<String, Target<'a>>,
    /// The constants and enumerators that are integers, by the name of their plain value.
    integers: HashMap<String, &'a str>,
    /// The C function behind each wrapper that is no method.
    wrappers: HashMap<&'a str, &'a str>,
    /// The names that the reviewed layer defines, which hide those of `sys`.
    own: HashSet<&'a str>,
}

impl<'a> Index<'a> {
    /// Lists the items of a library whose module has these hand-written `files`.
    pub fn new(api: &'a Api, plan: &'a LibraryPlan, files: &[&'a Manual]) -> Self {
        let (sys, module, mut items) = (&plan.sys, &plan.module, HashMap::new());
        for (name, item) in &api.types {
            let variants = item.variants.iter().enumerate();
            items.extend(
                variants.map(|(index, it)| (sys.type_ident(name, index).to_owned(), Target::Type(name, it.span))),
            );
        }
        for (name, item) in &api.constants {
            for (index, variant) in item.variants.iter().enumerate() {
                items.insert(item_ident(&api.variant_name(name, item, index)), Target::Value(name, variant.span, None));
            }
        }
        items.extend(sys.functions.iter().map(|it| (it.ident.clone(), Target::Function(it))));
        items.extend(sys.data.iter().map(|it| {
            (it.ident.clone(), Target::Variable(it.address.as_ref().map_or(&it.symbol, |(name, _)| name), it.slot))
        }));
        let written = files.iter().flat_map(|file| file.functions.iter().map(|it| &it.path).chain(&file.exports));
        let own = (written.filter_map(|path| path.rsplit("::").next()))
            .chain(plan.wrappers.iter().map(|it| it.signature.name.as_str()))
            .chain(module.handles.iter().map(|it| it.name.as_str()))
            .chain(module.types.iter().map(|it| it.name.as_str()))
            .chain(module.shared.iter().map(|(name, _)| name.as_str()))
            .chain(module.manual.iter().map(|it| it.module.as_str()));
        let integers = api.value_names().map(|name| (field_ident(name), name)).collect();
        let wrappers = plan.wrappers.iter().filter(|it| it.signature.owner.is_none()).filter_map(|it| match &it.body {
            Body::Calls { function, .. } => Some((it.signature.name.as_str(), function.as_str())),
            Body::Unsupported(_) => None,
        });
        Self { api, plan, items, integers, wrappers: wrappers.collect(), own: own.collect() }
    }

    /// What `mention` names, if anything. It errs towards `sys` where `file` has a glob or one of `macros` takes it.
    pub fn find(&self, mention: &Mention, file: &Manual, macros: &HashSet<&str>) -> Option<Target<'a>> {
        let path = &mention.path[..];
        if mention.form == Form::Text {
            let exported =
                || self.plan.sys.functions.iter().filter(|it| it.symbol == path[0]).min_by_key(|it| it.ident.len());
            return file.source.text.contains("Exports").then(exported)?.map(Target::Export);
        }
        if let Some(at) = path.iter().rposition(|segment| segment == "sys") {
            return self.item(&path[at + 1..]).or_else(|| self.enumerator(path.last()?, None));
        }
        if let [.., module, name] = path
            && module == LOADED
            && !self.own.contains(LOADED)
        {
            return self.integers.get(name).map(|name| Target::Loaded(name));
        }
        if let [.., module, name] = path
            && ["reviewed", "super"].contains(&module.as_str())
            && let Some(function) = self.wrappers.get(name.as_str())
        {
            return Some(Target::Wrapper(function));
        }
        let is_passed = mention.macros.iter().any(|name| macros.contains(name.as_str()));
        let is_inside = INSIDE.contains(&path[0].as_str()) && path.len() > 1;
        let ends_in_sys = |path: &[String]| path.ends_with(&["sys".to_owned(), UNKNOWN.to_owned()]);
        let is_hidden = |name: &str| {
            let is_glob = file.mentions.globs.iter().any(|glob| glob.last().is_some_and(|it| it == "sys"));
            let is_pasted = || is_passed && file.mentions.paths.iter().any(|it| ends_in_sys(&it.path));
            self.own.contains(name) && (path.len() > 1 || !(is_glob || is_pasted()))
        };
        // Past the modules, which may re-export it.
        let last_start = if is_inside { path.len() - 1 } else { 0 };
        let starts = (0..=last_start).filter(|_| is_inside || is_passed || !file.mentions.globs.is_empty());
        let is_module = |name: &String| !name.starts_with(char::is_uppercase);
        let mut starts = starts.take_while(|&at| path[..at].iter().all(is_module));
        let found = starts.find_map(|at| self.item(&path[at..]).filter(|_| !is_hidden(&path[at])));
        found.or_else(|| match path {
            [name] => self.enumerator(name, None).filter(|_| is_passed),
            // An alias of an enum, unless it is a type that has no enumerators of C.
            [.., ty, name] => self.enumerator(name, None).filter(|_| !self.own.contains(ty.as_str()) && !is_number(ty)),
            [] => None,
        })
    }

    /// The releases of each ABI or value that the item of `target` has had.
    pub fn forms(&self, target: Target<'_>) -> Vec<Span> {
        let (api, name) = (self.api, target.name());
        let item = match target {
            Target::Function(_) | Target::Export(_) | Target::Wrapper(_) => api.functions.get(name),
            Target::Variable(..) => api.data.get(name),
            Target::Type(..) => api.types.get(name),
            Target::Value(..) | Target::Loaded(_) => api.constants.get(name).filter(|_| api.values_of(name).is_empty()),
        };
        match item {
            Some(item) => item.variants.iter().map(|variant| variant.span).collect(),
            None => api.values_of(name).into_iter().map(|(_, span)| span).collect(),
        }
    }

    /// The item of `sys` that starts `path`.
    fn item(&self, path: &[String]) -> Option<Target<'a>> {
        let ident = path.first()?;
        // A record without a name is called after what holds it.
        let holders = ident.rmatch_indices("__").map(|(at, _)| &ident[..at]);
        let is_type = || self.plan.sys.types.iter().any(|it| it.ident == *ident);
        let holder = || holders.filter_map(|name| self.items.get(name)).next().filter(|_| is_type());
        let target = *self.items.get(ident).or_else(holder)?;
        match (target, path.get(1)) {
            (Target::Type(name, span), Some(member)) => self.enumerator(member, Some((name, span))).or(Some(target)),
            _ => Some(target),
        }
    }

    /// The enumerator `ident`, of the enum that these releases have or else of any.
    fn enumerator(&self, ident: &str, of: Option<(&'a str, Span)>) -> Option<Target<'a>> {
        let api = self.api;
        let suffixed = |release: usize| {
            let number = api.releases[release].release;
            Some((
                *self.integers.get(ident.strip_suffix(&format!("_r{}_{}", number.major, number.minor))?)?,
                Span::of(release),
            ))
        };
        let (name, releases) = match self.integers.get(ident) {
            Some(name) => (*name, of.map_or(api.all(), |(_, span)| span)),
            None => ident.contains("_r").then(|| api.all().iter().find_map(suffixed))??,
        };
        let values = api.values_of(name);
        let value =
            api.by_priority(releases).find_map(|release| values.iter().find(|(_, span)| span.contains(release)));
        Some(Target::Value(name, value?.1, of.map(|(name, _)| name)))
    }
}

fn is_number(name: &str) -> bool {
    crate::spec::NUMBERS.contains(&name) || name.starts_with("c_")
}
