//! The spec folder: which files make up `common/` and each library.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::overlay::{BASE_FILE, Under, read_settings};
use super::reader::{Entries, ReadTable, Table, Text, read_text};
use super::shared::{self, Offer};
use super::{Files, Layers, Lock, Manual, Settings, Topic, is_builtin, stem};
use crate::diagnostic::{Diagnostic, Diagnostics, Source};

/// The file that makes a folder a library.
pub const SETTINGS_FILE: &str = "library.toml";
/// The file that makes a folder of `common/` a family.
pub const FAMILY_FILE: &str = "family.toml";
/// The file that holds a library's [`Lock`].
pub const LOCK_FILE: &str = "reviewed.lock";
/// The folder in which a migration keeps the files that the user had changed. No library can have this name.
pub const KEPT_FOLDER: &str = "before-migration";

/// A whole spec.
#[derive(Debug)]
pub struct Spec {
    /// What the backends share.
    pub common: Common,
    /// What libraries of one kind share.
    pub families: Vec<Family>,
    /// The libraries, each after those that it depends on.
    pub libraries: Vec<LibrarySpec>,
    /// What an overlay holds that has no effect, and why.
    pub unused: Diagnostics,
}

/// The folder `common/`.
#[derive(Debug)]
pub struct Common {
    /// The shared types and methods.
    pub topics: Topics,
    /// Hand-written code for each backend's module and for `portable`.
    pub manual: Vec<Manual>,
    /// Hand-written code for each backend's module only.
    pub vendor_manual: Vec<Manual>,
    /// Hand-written code for `portable` only.
    pub portable_manual: Vec<Manual>,
}

/// A folder of `common/`, which is to the libraries that name it what `common/` is to the backends.
#[derive(Debug)]
pub struct Family {
    /// The folder's name, which is also its Cargo feature's and its module's in `portable`.
    pub name: String,
    /// That module's documentation.
    pub doc: String,
    /// Its types, and the code for each library's module and for `portable`'s.
    pub common: Common,
    /// The hand-written types of each library's module that `portable`'s forwards to.
    pub handles: Vec<Text>,
    /// Hand-written code that is compiled once for them all.
    pub shared_manual: Vec<Manual>,
}

/// The contents of `family.toml`.
struct FamilySettings {
    doc: Text,
    handles: Vec<Text>,
}

impl ReadTable for FamilySettings {
    fn read_table(table: &mut Table<'_>) -> Option<Self> {
        Some(Self { handles: table.or_default("handles"), doc: table.required("doc")? })
    }
}

/// A library's folder.
#[derive(Debug)]
pub struct LibrarySpec {
    /// The folder's name, which is also the module's and the Cargo feature's.
    pub name: String,
    /// The folder.
    pub folder: PathBuf,
    /// Its `library.toml`.
    pub settings: Settings,
    /// Its other TOML files.
    pub topics: Topics,
    /// Its hand-written code.
    pub manual: Vec<Manual>,
    /// Its lock; empty before the first run.
    pub lock: Lock,
    /// What that is made of, if it is a built-in library in an overlay. The folder is then the user's.
    pub layers: Option<Layers>,
}

impl LibrarySpec {
    /// The folder of its release facts.
    pub fn releases(&self) -> PathBuf {
        self.folder.join("releases")
    }
}

/// The topic files of a folder, by their names without `.toml`.
#[derive(Debug, Default)]
pub struct Topics(pub Vec<(String, Topic)>);

impl Topics {
    /// One kind of entry from all the files, each with its topic's name.
    pub fn all<'a, T: 'a>(
        &'a self,
        kind: fn(&Topic) -> &Entries<T>,
    ) -> impl Iterator<Item = (&'a str, &'a Text, &'a T)> {
        self.0.iter().flat_map(move |(name, topic)| kind(topic).iter().map(move |(key, entry)| (&**name, key, entry)))
    }
}

impl Spec {
    /// Reads the spec in `folder`. What has errors is left out, so that later stages can report theirs too.
    pub fn read(folder: &Path, errors: &mut Diagnostics) -> Self {
        Self::read_files(&Files::on_disk(folder), None, errors)
    }

    /// The same for these files, laid over the spec that is `under` them.
    pub fn read_files(own: &Files, under: Option<Under<'_>>, errors: &mut Diagnostics) -> Self {
        let mut reader = Reader { own, under, errors };
        let common = reader.common("common".as_ref());
        let names = Vec::from_iter(reader.marked("", SETTINGS_FILE).iter().map(|folder| stem(folder)));
        super::strays::check(&own.shown(""), &names, reader.errors);
        if names.is_empty() {
            let folder = own.shown("");
            let message = format!("{} holds no library: no folder in it has a {SETTINGS_FILE}", folder.display());
            reader.errors.push(Diagnostic::new(message).help("name the spec's folder with `--spec`"));
        }
        let families = reader.marked("common", FAMILY_FILE);
        let families = Vec::from_iter(families.iter().filter_map(|folder| reader.family(folder, &names)));
        let mut libraries =
            Vec::from_iter(names.iter().filter_map(|name| reader.library(name, &names, (&common, &families))));
        if let Some(under) = &mut reader.under {
            under.leave_out(own, &mut libraries, &names, reader.errors);
        }
        let unused = reader.under.map(Under::finish).unwrap_or_default();
        let spec = Self { common, families, libraries: in_dependency_order(libraries, errors), unused };
        shared::check(&spec, errors);
        spec
    }

    /// The library of that name.
    pub fn library(&self, name: &str) -> Option<&LibrarySpec> {
        self.libraries.iter().find(|library| library.name == name)
    }
}

/// Refuses a `name` that the module of the library in `folder` cannot have.
pub fn check_library_name(name: &str, folder: &Path) -> Result<(), Diagnostic> {
    if is_module_name(name) && !["common", "families", "portable", "default"].contains(&name) {
        return Ok(());
    }
    let error = Diagnostic::new(format!("{}: `{name}` cannot be the name of a library's module", folder.display()));
    Err(error.help(
        "use lower-case letters, digits and `_`; no keyword, and not `common`, `families`, `portable` or `default`",
    ))
}

/// Whether `folder` holds a library's folder, or says that it is a spec.
pub fn is_spec(folder: &Path) -> bool {
    let files = Files::on_disk(folder);
    files.has(BASE_FILE)
        || files.list("", &mut Diagnostics::default()).iter().any(|it| files.has(it.join(SETTINGS_FILE)))
}

/// Reads each folder from the user's files and from those under them.
struct Reader<'a, 'b> {
    own: &'a Files,
    under: Option<Under<'b>>,
    errors: &'a mut Diagnostics,
}

impl Reader<'_, '_> {
    /// The folders in `parent` that have the file `mark`.
    fn marked(&mut self, parent: &str, mark: &str) -> BTreeSet<PathBuf> {
        let mut folders = BTreeSet::new();
        for files in self.under.iter().map(|under| under.files).chain([self.own]) {
            folders.extend(files.list(parent, self.errors).into_iter().filter(|folder| files.has(folder.join(mark))));
        }
        folders
    }

    fn common(&mut self, folder: &Path) -> Common {
        Common {
            topics: self.topics(folder, Offer::default()),
            manual: self.manual(&folder.join("manual")),
            vendor_manual: self.manual(&folder.join("manual/vendor")),
            portable_manual: self.manual(&folder.join("manual/portable")),
        }
    }

    fn library(&mut self, name: &str, all: &[String], (common, families): (&Common, &[Family])) -> Option<LibrarySpec> {
        let (folder, file) = (self.own.shown(name), Path::new(name).join(SETTINGS_FILE));
        self.errors.keep(check_library_name(name, &folder))?;
        let source = self.own.has(&file).then(|| self.errors.keep(self.own.source(&file))).flatten();
        // Settings with a format are whole: the user had a library of this name before the built-in spec did.
        let is_whole = |it: &Arc<Source>| it.text.parse::<toml::Table>().is_ok_and(|it| it.contains_key("format"));
        let hidden = self.under.take_if(|under| !under.files.has(&file) || source.as_ref().is_some_and(is_whole));
        let builtin = self.under.as_ref().map(|under| under.files);
        let settings = match (builtin.and_then(|files| self.errors.keep(files.source(&file))), source) {
            (Some(builtin), Some(own)) => read_settings(&builtin, &own, self.errors),
            (builtin, own) => builtin.or(own).and_then(|source| read_text::<Settings>(&source, self.errors)),
        };
        let taken = settings.as_ref().map(|settings| Offer::to(settings, common, families)).unwrap_or_default();
        let (topics, manual) = (self.topics(name.as_ref(), taken), self.manual(&Path::new(name).join("manual")));
        self.under = self.under.take().or(hidden);
        let own = self.errors.keep(read_lock(self.own, name))?;
        let builtin = self.errors.keep(builtin.map(|files| read_lock(files, name)).transpose())?;
        let layers = builtin.map(|builtin| Layers { builtin, own: own.clone() });
        let (settings, lock) = (settings?, layers.as_ref().map_or(own, Layers::joined));
        for other in settings.depends.iter().chain(&settings.brings).filter(|other| !all.contains(other)) {
            self.errors.push(other.error(format!("the spec has no library `{other}`")).suggest(other, all));
        }
        Some(LibrarySpec { name: name.to_owned(), folder, settings, topics, manual, lock, layers })
    }

    fn family(&mut self, folder: &Path, libraries: &[String]) -> Option<Family> {
        let (name, file) = (stem(folder), folder.join(FAMILY_FILE));
        let files = self.under.as_ref().filter(|_| !self.own.has(&file)).map_or(self.own, |under| under.files);
        self.errors.keep(check_library_name(&name, &files.shown(folder)))?;
        if libraries.contains(&name) {
            self.errors
                .push(Diagnostic::new(format!("{}: a library has this name too", files.shown(folder).display())));
        }
        let settings = read::<FamilySettings>(files, &file, self.errors);
        let (common, shared_manual) = (self.common(folder), self.manual(&folder.join("manual/shared")));
        let FamilySettings { doc, handles } = settings?;
        Some(Family { name, doc: doc.value, common, handles, shared_manual })
    }

    /// The topics in `folder`, with what it takes from a shared one.
    fn topics(&mut self, folder: &Path, offer: Offer<'_>) -> Topics {
        let own = read_topics(self.own, folder, self.errors);
        let Some(under) = &mut self.under else { return offer.types(offer.reviews(own, |_| true, self.errors)) };
        let own = offer.reviews(own, |key| !is_builtin(&key.place), self.errors);
        let builtin = read_topics(under.files, folder, self.errors);
        let builtin = offer.reviews(builtin, |key| is_builtin(&key.place), self.errors);
        offer.types(under.topics(folder, builtin, own))
    }

    fn manual(&mut self, folder: &Path) -> Vec<Manual> {
        let own = read_manual(self.own, folder, self.errors);
        let Some(under) = &mut self.under else { return own };
        under.manual(read_manual(under.files, folder, self.errors), own)
    }
}

fn read<T: ReadTable>(files: &Files, path: &Path, errors: &mut Diagnostics) -> Option<T> {
    read_text(&errors.keep(files.source(path))?, errors)
}

/// The lock of a `library`, which is empty if it has none.
pub fn read_lock(files: &Files, library: &str) -> Result<Lock, Diagnostics> {
    let file = Path::new(library).join(LOCK_FILE);
    let mut errors = Diagnostics::default();
    let lock = files.has(&file).then(|| read(files, &file, &mut errors)).flatten().unwrap_or_default();
    if !errors.is_empty() {
        let path = files.shown(file);
        let help = "restore it from version control; without it, every review would count for every release";
        errors.push(Diagnostic::new(format!("{} is damaged, or is a newer generator's", path.display())).help(help));
    }
    errors.finish(lock)
}

fn in_dependency_order(mut waiting: Vec<LibrarySpec>, errors: &mut Diagnostics) -> Vec<LibrarySpec> {
    let mut ordered = Vec::new();
    let waits_for = |library: &LibrarySpec, waiting: &[LibrarySpec]| {
        library.settings.depends.iter().find(|name| waiting.iter().any(|other| other.name == name.value)).cloned()
    };
    while let Some(ready) = waiting.iter().position(|library| waits_for(library, &waiting).is_none()) {
        ordered.push(waiting.remove(ready));
    }
    for name in waiting.iter().filter_map(|library| waits_for(library, &waiting)) {
        errors.push(name.error("this dependency leads into a cycle"));
    }
    ordered
}

fn read_topics(spec: &Files, folder: &Path, errors: &mut Diagnostics) -> Topics {
    let mut files = modules(spec, folder, "toml", errors);
    files.retain(|file| !file.ends_with(SETTINGS_FILE) && !file.ends_with(FAMILY_FILE));
    Topics(files.iter().filter_map(|file| Some((stem(file), read(spec, file, errors)?))).collect())
}

fn read_manual(spec: &Files, folder: &Path, errors: &mut Diagnostics) -> Vec<Manual> {
    let files = modules(spec, folder, "rs", errors);
    let read = |file: PathBuf| spec.source(&file).and_then(|source| Manual::read(file, source)?.include(spec));
    files.into_iter().filter_map(|file| errors.keep(read(file))).collect()
}

/// The files of one kind in `folder`. Each gives its name to a Rust module.
fn modules(spec: &Files, folder: &Path, extension: &str, errors: &mut Diagnostics) -> Vec<PathBuf> {
    let mut files = spec.list(folder, errors);
    files.retain(|file| file.extension().is_some_and(|found| found == extension));
    files.retain(|file| {
        let usable = is_module_name(&stem(file));
        if !usable {
            let message = format!("{}: the file's name cannot be that of a Rust module", spec.shown(file).display());
            errors.push(Diagnostic::new(message).help("use lower-case letters, digits and `_`, and no keyword"));
        }
        usable
    });
    files
}

fn is_module_name(name: &str) -> bool {
    name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_')
        && syn::parse_str::<syn::Ident>(name).is_ok()
}
