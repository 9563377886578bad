//! Headers of another release, which clang finds through a folder that its arguments or the environment name.

use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::job::{Job, Library};
use crate::diagnostic::Diagnostic;

/// The arguments that name a folder or a file to include, each with whether it says that this is another library's.
const FLAGS: [(&str, bool); 7] = [
    ("--include-directory", false),
    ("-I", false),
    ("-idirafter", false),
    ("-imacros", false),
    ("-include", false),
    ("-iquote", false),
    ("-isystem", true),
];

const ARGUMENTS: &str = "`scan.args`";

/// The variables from which clang takes more folders.
const VARIABLES: [&str; 3] = ["CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"];

/// Where all libraries are installed side by side.
const SHARED: [&str; 5] = ["/", "/usr", "/usr/include", "/usr/local", "/usr/local/include"];

/// The folders and files that clang is told of, whichever release it scans.
pub struct Named<'a> {
    library: &'a Library<'a>,
    places: Vec<Place>,
}

struct Place {
    path: PathBuf,
    /// What names it, in words.
    by: &'static str,
    is_foreign: bool,
}

impl<'a> Named<'a> {
    /// Lists those that are no folders of the job's SDK.
    pub fn new(job: &Job<'a>) -> Self {
        let from_args = job.args.iter().enumerate().filter_map(|(at, arg)| {
            let (rest, is_foreign) =
                FLAGS.iter().find_map(|(flag, is_foreign)| Some((arg.strip_prefix(flag)?, *is_foreign)))?;
            let path = if rest.is_empty() { job.args.get(at + 1)? } else { rest.trim_start_matches('=') };
            Some((PathBuf::from(path), ARGUMENTS, is_foreign))
        });
        let from_variables = VARIABLES.iter().flat_map(|name| {
            let paths = Vec::from_iter(std::env::split_paths(&std::env::var_os(name).unwrap_or_default()));
            paths.into_iter().map(move |path| (path, *name, false))
        });
        let places = from_args.chain(from_variables);
        let places =
            places.filter_map(|(path, by, is_foreign)| Some(Place { path: path.canonicalize().ok()?, by, is_foreign }));
        let is_own = |it: &Place| job.sdk.libraries.iter().flat_map(Library::searched).any(|own| *own == it.path);
        Self { library: job.sdk.own(), places: places.filter(|it| !is_own(it) && !is_shared(&it.path)).collect() }
    }

    /// Whether the spec itself asks for the header at `path`, and does not leave it to the system.
    pub fn is_asked_for(&self, path: &Path) -> bool {
        let holds = |it: &Place| path.canonicalize().is_ok_and(|path| path.starts_with(&it.path));
        self.places.iter().any(|it| it.by == ARGUMENTS && !it.is_foreign && holds(it))
    }

    /// Refuses the header at `path`, which was included as `written`, if it may be another release's.
    pub fn check(&self, path: &Path, written: &str) -> Result<(), Diagnostic> {
        let Some(path) = self.places.first().and_then(|_| path.canonicalize().ok()) else { return Ok(()) };
        let Library { name, include, .. } = self.library;
        // A folder above the SDK holds its headers too.
        let is_through =
            |it: &&Place| path.starts_with(&it.path) && !(include.starts_with(&it.path) && path.starts_with(include));
        let Some(place) = self.places.iter().find(is_through) else { return Ok(()) };
        let twins = if path.starts_with(include) { Vec::new() } else { self.twins(&path, written) };
        if twins.iter().any(|twin| fs::read(twin).ok() == fs::read(&path).ok()) {
            return Ok(());
        }
        let cause = match (twins.first(), self.other_release(&place.path).filter(|_| !place.is_foreign)) {
            (Some(twin), _) => format!("though this release has {}", twin.display()),
            (None, Some(header)) => format!("which belongs with {}, of another release", header.display()),
            (None, None) => return Ok(()),
        };
        let (path, Place { path: folder, by, .. }) = (path.display(), place);
        Err(Diagnostic::new(format!("{name} would be recorded with {path}, {cause}")).help(format!(
            "take {} out of {by}. List a folder of the SDK under `scan.folders`, by its path from {}; \
            name another library's with `-isystem`",
            folder.display(),
            include.display()
        )))
    }

    /// The files in the SDK that could be included in place of the one at `path`.
    fn twins(&self, path: &Path, written: &str) -> Vec<PathBuf> {
        let is_plain = Path::new(written).is_relative() && !written.contains("..");
        let name = if is_plain { Path::new(written) } else { path.file_name().map_or(path, Path::new) };
        let entries = self.library.searched().flat_map(|folder| WalkDir::new(folder).sort_by_file_name()).flatten();
        entries.map(walkdir::DirEntry::into_path).filter(|it| it.ends_with(name) && it.is_file()).collect()
    }

    /// Another copy of the library's first header, in or beside the tree that leads to `folder`.
    fn other_release(&self, folder: &Path) -> Option<PathBuf> {
        let (include, header) = (&self.library.include, &self.library.spec.headers[0].value);
        let own = include.join(header).canonicalize().ok();
        let above = folder.ancestors().take_while(|it| !include.starts_with(it) && !is_shared(it));
        let headers = above.flat_map(|it| [it.join(header), it.join("include").join(header)]);
        headers.into_iter().find(|it| it.is_file() && it.canonicalize().ok() != own)
    }
}

fn is_shared(folder: &Path) -> bool {
    SHARED.iter().any(|shared| folder == Path::new(shared))
}
