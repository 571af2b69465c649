//! `MPI_Comm_spawn` and `MPI_Comm_spawn_multiple`.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::{env, iter};

use muster_base::{Class, Result, ensure, error, hardware};
use muster_engine::dynamic::Program;

use super::Unread;
use crate::args::{self, HandleArray, Numbers};
use crate::constants::native;
use crate::handle::Handle;
use crate::info::Hints;
use crate::objects::CommObject;

pub fn comm_spawn(
    command: Unread,
    arguments: Unread,
    count: i32,
    info: Handle,
    root: i32,
    comm: &CommObject,
    codes: Numbers,
) -> Result<Handle> {
    spawn(comm, root, codes, || Ok(vec![program(command.text()?, arguments.texts()?, count, info)?]))
}

#[expect(clippy::too_many_arguments, reason = "the standard's signature")]
pub fn comm_spawn_multiple(
    len: i32,
    commands: Unread,
    arguments: Unread,
    counts: Numbers,
    infos: HandleArray,
    root: i32,
    comm: &CommObject,
    codes: Numbers,
) -> Result<Handle> {
    spawn(comm, root, codes, || {
        let len = args::natural(len.into(), Class::Count, "count")?;
        let each = counts.read(len, Class::Arg)?.into_iter().zip(infos.slots(len)?).enumerate();
        each.map(|(at, (count, info))| {
            let arguments = if arguments.is_null() { Vec::new() } else { arguments.at(at)?.texts()? };
            program(commands.at(at)?.text()?, arguments, count, info.get())
        })
        .collect()
    })
}

/// All the processes start, or none.
fn spawn(
    comm: &CommObject,
    root: i32,
    codes: Numbers,
    programs: impl FnOnce() -> Result<Vec<Program>>,
) -> Result<Handle> {
    let mut asked = 0;
    let outcome = comm.comm.spawn_job(root as u32, || {
        let programs = programs()?;
        asked = programs.iter().map(|program| program.count as usize).sum();
        ensure!(asked > 0, Arg, "maxprocs asks for no process");
        Ok(programs)
    });
    if !codes.is_null() {
        codes.write(match &outcome {
            Ok(children) => iter::repeat_n(0, children.target_count() as usize),
            Err(_) => iter::repeat_n(native::MPI_ERR_SPAWN.get(), asked),
        })?;
    }
    comm.adopt(outcome?, &Hints::default())
}

/// The new processes get this one's variables and working directory, unless hints say otherwise.
fn program(command: OsString, arguments: Vec<OsString>, count: i32, info: Handle) -> Result<Program> {
    let count = args::natural(count.into(), Class::Arg, "maxprocs")? as u32;
    let hints = args::hints(info, "info")?;
    let hint = |key| hints.bytes(key).map(OsStr::from_bytes);
    for host in hints.get("host").iter().flat_map(|hosts| hosts.split(',')) {
        ensure!(hardware::is_this_host(host.trim()), Spawn, "host is {host:?}, but processes start only on this host");
    }
    let here = env::current_dir().map_err(|cause| error!(Spawn, "cannot find the working directory: {cause}"))?;
    let mut search_path: Vec<_> = hint("path").iter().flat_map(env::split_paths).map(|path| here.join(path)).collect();
    let added = hints.bytes("env").unwrap_or_default().split(|&byte| byte == b'\n').filter_map(|line| {
        let mut parts = line.splitn(2, |&byte| byte == b'=').map(|part| OsStr::from_bytes(part).to_owned());
        parts.next().zip(parts.next())
    });
    let directory = here.join(hint("wdir").unwrap_or_default());
    if !directory.join(&command).exists() && command.as_bytes().contains(&b'/') {
        search_path.push(here);
    }
    Ok(Program {
        count,
        command,
        arguments,
        environment: env::vars_os().chain(added).collect(),
        directory: Some(directory.into()),
        search_path: search_path.into_iter().map(Into::into).collect(),
    })
}
