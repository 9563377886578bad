//! What `common/` and a family's folder say for all their libraries, and how each library's differences are laid over it.

use super::{
    Common, Entries, EnumSpec, Family, FunctionSpec, Settings, Spec, StructSpec, Text, Topic, Topics, WrapperSpec,
};
use crate::diagnostic::Diagnostics;

/// The folder that a library with these `settings` implements.
fn folder<'a>(settings: &Settings, common: &'a Common, families: &'a [Family]) -> Option<&'a Common> {
    let family = settings.family.as_ref().and_then(|name| families.iter().find(|it| it.name == name.value));
    settings.portable.then_some(common).or(family.map(|it| &it.common))
}

/// What one library takes from a shared folder. The default is nothing.
#[derive(Clone, Copy, Default)]
pub struct Offer<'a> {
    prefix: &'a str,
    topics: &'a [(String, Topic)],
}

impl<'a> Offer<'a> {
    /// That to a library with these `settings`.
    pub fn to(settings: &'a Settings, common: &'a Common, families: &'a [Family]) -> Self {
        let offer = settings.prefix.as_ref().zip(folder(settings, common, families));
        offer.map(|(prefix, folder)| Self { prefix, topics: &folder.topics.0 }).unwrap_or_default()
    }

    /// The library's `own` topics, with each shared review that they are `like`, and each other one that `is_wanted`.
    ///
    /// An entry under the name of one that is wanted is like that, unless another entry is.
    pub fn reviews(self, mut own: Topics, is_wanted: impl Fn(&Text) -> bool, errors: &mut Diagnostics) -> Topics {
        let shared = || self.topics.iter().flat_map(|(_, topic)| topic.functions.iter());
        let mut named = Vec::from_iter(own.all(|topic| &topic.functions).filter_map(|(.., it)| it.like.clone()));
        for (_, topic) in &mut own.0 {
            topic.functions.0.retain_mut(|(name, entry)| {
                let is_its_name = |key: &&Text| is_wanted(key) && name.strip_prefix(self.prefix) == Some(key.as_str());
                let implied = shared().map(|(key, _)| key).find(is_its_name).map(|key| name.with(key.value.clone()));
                let implied =
                    implied.filter(|key| entry.like.is_none() && named.iter().all(|it| it.value != key.value));
                named.extend(implied.clone());
                entry.like = entry.like.take().or(implied);
                let Some(like) = entry.like.clone() else { return true };
                let Some((key, review)) = shared().find(|(key, _)| key.value == like.value) else {
                    let error = like.error(format!("this library takes no shared review `{like}`"));
                    errors.push(error.suggest(&like, shared().map(|(key, _)| key.as_str())));
                    return false;
                };
                *entry = taken(key, review).with(entry.clone());
                true
            });
        }
        for (name, topic) in self.topics {
            let left = topic
                .functions
                .iter()
                .filter(|(key, _)| is_wanted(key) && named.iter().all(|it| it.value != key.value));
            let left = left.map(|(key, review)| (key.with(format!("{}{key}", self.prefix)), taken(key, review)));
            own.0.push((name.clone(), Topic { functions: Entries(left.collect()), ..Topic::default() }));
        }
        own
    }

    /// The library's `own` topics, with the C side that the shared types have.
    pub fn types(self, mut own: Topics) -> Topics {
        for (name, topic) in self.topics {
            let more = Topic {
                enums: bind(&topic.enums, &mut own, |it| &mut it.enums),
                flags: bind(&topic.flags, &mut own, |it| &mut it.flags),
                structs: bind(&topic.structs, &mut own, |it| &mut it.structs),
                ..Topic::default()
            };
            own.0.push((name.clone(), more));
        }
        own
    }
}

/// A shared review, as the entry of one library.
fn taken(key: &Text, review: &FunctionSpec) -> FunctionSpec {
    let mut entry = FunctionSpec { shared: Some(key.clone()), ..review.clone() };
    for wrapper in entry.each.0.iter_mut().map(|(_, wrapper)| wrapper).chain([&mut entry.wrapper]) {
        (wrapper.is_shared, wrapper.shared_doc) = (true, wrapper.doc.take());
    }
    entry
}

/// Whether two keys, either of which may be `a|b`, have a name in common.
pub fn overlap(a: &str, b: &str) -> bool {
    a.split('|').any(|name| b.split('|').any(|other| name == other))
}

/// Lays the `own` entries over the `shared` ones of their names, and adds the rest.
fn lay<T>(shared: &mut Entries<T>, own: Entries<T>, with: impl Fn(&mut T, T)) {
    for (key, value) in own.0 {
        match shared.0.iter_mut().find(|(other, _)| overlap(other, &key)) {
            Some((_, below)) => with(below, value),
            None => shared.0.push((key, value)),
        }
    }
}

fn replace<T>(below: &mut T, own: T) {
    *below = own;
}

impl FunctionSpec {
    /// This shared review, with what a library's `own` entry says otherwise.
    fn with(mut self, own: Self) -> Self {
        if own.manual.is_some() || own.covered.is_some() || own.raw.is_some() {
            (self.manual, self.covered, self.raw) = (own.manual, own.covered, own.raw);
        }
        self.wrapper.lay(own.wrapper);
        lay(&mut self.each, own.each, WrapperSpec::lay);
        lay(&mut self.calls, own.calls, WrapperSpec::lay);
        Self { name: own.name.or(self.name), like: own.like, stem: own.stem, ..self }
    }

    /// Gives the wrappers of a user's entry what the shared ones of their names in the built-in `rival` tell of them.
    pub(super) fn stand_for(&mut self, rival: &Self) {
        let main_of =
            |name: &Text| rival.name.as_ref().filter(|other| other.value == name.value).map(|_| &rival.wrapper);
        // The main wrapper and one under `each` may have one name, on two types.
        let main = self.name.as_ref().map(|name| (&mut self.wrapper, main_of(name).or(rival.each.get(name))));
        let each = self.each.0.iter_mut().map(|(name, own)| (own, rival.each.get(name).or(main_of(name))));
        for (own, shared) in main.into_iter().chain(each) {
            let Some(shared) = shared.filter(|it| it.is_shared) else { continue };
            (own.is_shared, own.shared_doc) = (true, shared.shared_doc.clone());
            own.private |= shared.private;
            own.safety = own.safety.take().or_else(|| shared.safety.clone().or(rival.wrapper.safety.clone()));
        }
    }
}

impl WrapperSpec {
    fn lay(&mut self, own: Self) {
        let Self { on, through, args, private, params, returns, doc, safety, .. } = own;
        (self.on, self.through, self.args) =
            (on.or(self.on.take()), through.or(self.through.take()), args.or(self.args.take()));
        (self.returns, self.safety) = (returns.or(self.returns.take()), safety.or(self.safety.take()));
        (self.doc, self.private) = (doc, private || self.private);
        if let Some(params) = params {
            lay(self.params.get_or_insert_default(), params, replace);
        }
    }
}

/// The entry of a type, which has a Rust shape, a C side, or both.
trait Bound: Sized {
    /// Its C side alone, if that says anything.
    fn c_side(&self) -> Option<Self>;
    /// Puts a `shared` C side below its own.
    fn above(&mut self, shared: Self);
}

impl Bound for EnumSpec {
    fn c_side(&self) -> Option<Self> {
        let Self { prefix, words, c, lacks, .. } = self.clone();
        (prefix.is_some() || !c.0.is_empty()).then(|| Self { prefix, words, c, lacks, ..Self::default() })
    }

    fn above(&mut self, mut shared: Self) {
        lay(&mut shared.c, std::mem::take(&mut self.c), replace);
        (self.c, self.prefix) = (shared.c, self.prefix.take().or(shared.prefix));
        self.words.0.extend(shared.words.0);
        self.lacks.extend(shared.lacks);
    }
}

impl Bound for StructSpec {
    fn c_side(&self) -> Option<Self> {
        let Self { c, fixed, skip, .. } = self.clone();
        Some(Self { c, fixed, skip, is_shared: true, ..Self::default() })
    }

    fn above(&mut self, mut shared: Self) {
        lay(&mut shared.c, std::mem::take(&mut self.c), replace);
        lay(&mut shared.fixed, std::mem::take(&mut self.fixed), replace);
        (self.c, self.fixed) = (shared.c, shared.fixed);
        self.skip.extend(shared.skip);
    }
}

/// Puts the C side of each `shared` type below the library's `own` entry, and gives those for which it has none.
fn bind<T: Bound>(shared: &Entries<T>, own: &mut Topics, kind: fn(&mut Topic) -> &mut Entries<T>) -> Entries<T> {
    let mut left = Vec::new();
    for (name, c_side) in shared.iter().filter_map(|(name, entry)| Some((name, entry.c_side()?))) {
        match own.0.iter_mut().flat_map(|(_, topic)| &mut kind(topic).0).find(|(other, _)| other.value == name.value) {
            Some((_, entry)) => entry.above(c_side),
            None => left.push((name.clone(), c_side)),
        }
    }
    Entries(left)
}

impl Spec {
    /// Whether the folder `shared` has libraries, of which none has the `prefix` that takes what it says of C.
    pub fn none_takes(&self, shared: &Common) -> bool {
        let is_member =
            |it: &&Settings| folder(it, &self.common, &self.families).is_some_and(|it| std::ptr::eq(it, shared));
        let mut members = self.libraries.iter().map(|library| &library.settings).filter(is_member).peekable();
        members.peek().is_some() && members.all(|it| it.prefix.is_none())
    }
}

/// Reports each `prefix` that takes no reviews, and the reviews of a folder whose libraries have none.
pub fn check(spec: &Spec, errors: &mut Diagnostics) {
    let settings = spec.libraries.iter().map(|library| &library.settings);
    for prefix in settings.filter(|it| !it.portable && it.family.is_none()).flat_map(|it| &it.prefix) {
        errors.push(prefix.error("`prefix` would have no effect without `portable` or a `family`"));
    }
    for shared in spec.families.iter().map(|family| &family.common).chain([&spec.common]) {
        for (_, key, entry) in shared.topics.all(|topic| &topic.functions).filter(|(.., entry)| !entry.is_builtin) {
            if let Some(like) = &entry.like {
                errors.push(like.error("`like` belongs in a library's folder"));
            } else if spec.none_takes(shared) {
                errors.push(
                    key.error("no library takes this review").help("give each a `prefix`, or move it to one's folder"),
                );
            }
        }
    }
}
