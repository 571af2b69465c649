//! `muster status`: what the ranks of the user's running jobs are waiting for.

use std::ffi::OsString;
use std::process::ExitCode;

use muster_base::{Result, error};
use muster_bootstrap::wire::{self, FromRank, Line};

const USAGE: &str = "\
Usage: muster status [PID]

Shows what each rank is waiting for, in the job whose mpiexec has this process id, or in all your jobs on this host.
";

pub fn main(arguments: Vec<OsString>) -> Result<ExitCode> {
    let wanted = match &arguments.iter().map(|argument| argument.to_string_lossy()).collect::<Vec<_>>()[..] {
        [] => None,
        [help] if help == "--help" || help == "-h" => return crate::print(USAGE),
        [pid] if let Ok(pid) = pid.parse::<i32>() => Some(pid),
        _ => return Err(error!(Arg, "status takes at most the process id of an mpiexec")),
    };
    let launchers = wire::launchers().map_err(|cause| error!(Other, "cannot list the running jobs: {cause}"))?;
    // Other users' launchers refuse the connection.
    let mut lines: Vec<_> = launchers.into_iter().filter_map(|launcher| Line::connect(launcher).ok()).collect();
    lines.retain(|line| {
        wanted.is_none_or(|pid| line.peer().as_raw_pid() == pid) && line.send(&FromRank::Status, None).is_ok()
    });
    let view =
        |line: &mut Line| Some(format!("mpiexec {}:\n{}\n", line.peer().as_raw_pid(), line.receive::<String>().ok()?));
    match lines.iter_mut().filter_map(view).collect::<String>() {
        text if !text.is_empty() => crate::print(text),
        _ => Err(wanted
            .map_or(error!(Arg, "you have no job running"), |pid| error!(Arg, "process {pid} is no mpiexec of yours"))),
    }
}
