//! Turns a program into what `exec` takes: a file, arguments and an environment.

use std::collections::BTreeMap;
use std::ffi::{CString, OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::{env, fs, io, iter};

use muster_bootstrap::wire::{Program, Ticket};
use rustix::fs::Access;

use crate::event::Event;

/// Scripts written for Open MPI read the first three, and those for MPICH the last.
const RANK_VARIABLES: [&str; 4] =
    ["OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_NODE_RANK", "PMI_RANK"];
/// glibc skips, in silence, an entry of `LD_AUDIT` that is longer.
const LONGEST_AUDIT_PATH: usize = 254;

type Environment = BTreeMap<OsString, OsString>;

/// What all ranks of one program share.
pub struct Image {
    pub file: CString,
    pub arguments: Vec<CString>,
    pub environment: Vec<CString>,
    pub directory: Option<CString>,
}

impl Image {
    pub fn new(program: &Program, libraries: &Path, size: u32, universe_size: u32) -> Result<Self, Event> {
        let mut environment: Environment = env::vars_os().chain(program.environment.iter().cloned()).collect();
        environment.retain(|name, _| name != Ticket::VARIABLE && RANK_VARIABLES.iter().all(|own| name != own));
        let sizes = ["OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE", "PMI_SIZE"].map(|name| (name, size));
        for (name, value) in sizes.into_iter().chain([("OMPI_UNIVERSE_SIZE", universe_size)]) {
            environment.insert(name.into(), value.to_string().into());
        }
        redirect_loader(&mut environment, libraries).map_err(Event::broken("make ranks load Muster's libraries"))?;

        let enter = |path: &OsString| {
            let found = fs::canonicalize(Path::new(path).join("."));
            found.map_err(Event::broken(format_args!("use {path:?} as the working directory")))
        };
        let directory = program.directory.as_ref().map(enter).transpose()?;
        environment.extend(directory.clone().map(|directory| ("PWD".into(), directory.into())));

        let build = || {
            let file = find(program, environment.get(OsStr::new("PATH")), directory.as_deref())?;
            let arguments = iter::once(&program.command).chain(&program.arguments);
            Ok(Self {
                file: c_string(file)?,
                arguments: arguments.map(c_string).collect::<io::Result<_>>()?,
                environment: environment.iter().map(assignment).collect::<io::Result<_>>()?,
                directory: directory.as_ref().map(c_string).transpose()?,
            })
        };
        build().map_err(|cause| Event::CannotRun(program.command.clone(), cause))
    }
}

/// The variables that differ from rank to rank.
pub fn own_variables(rank: u32, ticket: Ticket) -> io::Result<Vec<CString>> {
    let ranks = RANK_VARIABLES.iter().map(|name| format!("{name}={rank}"));
    ranks.chain([format!("{}={ticket}", Ticket::VARIABLE)]).map(c_string).collect()
}

fn c_string(text: impl Into<OsString>) -> io::Result<CString> {
    Ok(CString::new(text.into().into_vec())?)
}

fn assignment((name, value): (&OsString, &OsString)) -> io::Result<CString> {
    Ok(CString::new([name.as_bytes(), b"=", value.as_bytes()].concat())?)
}

fn redirect_loader(environment: &mut Environment, libraries: &Path) -> io::Result<()> {
    let module = libraries.join(muster_redirect::MODULE);
    if module.as_os_str().len() > LONGEST_AUDIT_PATH || module.as_os_str().as_bytes().contains(&b':') {
        return Err(io::Error::other(format!(
            "the loader ignores {module:?}; move Muster to a short path with no ':'"
        )));
    }
    if !module.exists() {
        return Err(io::Error::other(format!("{module:?} is missing; run mpiexec from a whole installation")));
    }
    let others = environment.get(OsStr::new("LD_AUDIT")).into_iter().flat_map(env::split_paths);
    let modules = others.filter(|other| !other.ends_with(muster_redirect::MODULE)).chain([module]);
    let modules = env::join_paths(modules).map_err(io::Error::other)?;
    environment.insert("LD_AUDIT".into(), modules);
    environment.insert(muster_redirect::DIRECTORY_VARIABLE.into(), libraries.into());
    Ok(())
}

/// Looks along the search paths, then in the ranks' working directory, then in the launcher's.
fn find(program: &Program, path: Option<&OsString>, directory: Option<&Path>) -> io::Result<PathBuf> {
    let bare_name = !program.command.as_bytes().contains(&b'/');
    let path = path.filter(|_| bare_name).into_iter().flat_map(env::split_paths);
    let folders = (program.search_path.iter().map(PathBuf::from).chain(path))
        .chain(directory.map(Path::to_owned))
        .chain([PathBuf::from(".")]);
    let places = if bare_name { "no such program in PATH or the working directory" } else { "no such file" };
    let mut failure = io::Error::new(io::ErrorKind::NotFound, places);
    for file in folders.map(|folder| folder.join(&program.command)).filter(|file| file.is_file()) {
        match rustix::fs::access(&file, Access::EXEC_OK) {
            Ok(()) => return std::path::absolute(file),
            Err(cause) => failure = cause.into(),
        }
    }
    Err(failure)
}
