//! A generator with a small spec built in, which a test can change as a newer release would. It is this program, run again.

use std::path::{Path, PathBuf};
use std::process::{Command, exit};
use std::{env, fs};

use generator::commands::{self, Builtin, Project, Purpose};
use include_dir::{Dir, DirEntry, File};
use walkdir::WalkDir;

const VARIABLE: &str = "GPUBIND_TEST_BUILTIN";

/// The generator that has the spec in `folder` built in. It has `generate`, `add`, `accept` and `report`.
/// Its core is what `support` and `support.toml` beside that folder hold, if anything.
pub fn command(folder: &Path) -> Command {
    let mut command = Command::new(env::current_exe().expect("the tests have a program"));
    command.env(VARIABLE, folder);
    command
}

/// The files below `folder`, as a program carries them.
fn carried(folder: &Path) -> &'static Dir<'static> {
    let files = WalkDir::new(folder).into_iter().flatten().filter(|entry| entry.file_type().is_file()).map(|entry| {
        let path = entry.path().strip_prefix(folder).unwrap().to_string_lossy().into_owned();
        DirEntry::File(File::new(path.leak(), fs::read(entry.path()).unwrap().leak()))
    });
    Box::leak(Box::new(Dir::new("", Vec::from_iter(files).leak())))
}

/// Acts as that generator and ends the process, if [`command`] started it.
pub fn run_if_asked() {
    let Some(folder) = env::var_os(VARIABLE).map(PathBuf::from) else { return };
    let [spec, support] = [&folder, &folder.with_file_name("support")].map(|folder| carried(folder));
    let manifest = fs::read_to_string(folder.with_file_name("support.toml")).unwrap_or_default();
    let builtin = Builtin::new(spec, support, manifest.leak());
    let args = Vec::from_iter(env::args().skip(1));
    let mut words = Vec::from_iter(args.iter().map(String::as_str));
    let out = if let ["--out", folder] = words[..] { Some(folder.into()) } else { None };
    words.retain(|_| out.is_none());
    let purpose = if matches!(words[..], ["add" | "accept", ..]) { Purpose::Change } else { Purpose::Read };
    let result = Project::new(None, out, builtin, purpose).and_then(|project| match words[..] {
        [] | ["generate", "--check"] => commands::generate(&project, !words.is_empty()).map(|()| String::new()),
        ["add", library, root] => commands::add(&project, library, root.as_ref(), None, None),
        ["accept", ..] => commands::accept(&project, &args[1..]).map(|()| String::new()),
        ["report"] => commands::report(&project, false),
        _ => panic!("this generator has no command {words:?}"),
    });
    exit(i32::from(result.map(|text| print!("{text}")).map_err(|errors| eprint!("{errors}")).is_err()))
}
