//! The one program of an installation. The name that it is started under, or its first argument, picks the tool.
//! This crate only parses arguments and prints. `mpiexec`'s start-up time counts, so nothing here runs before it.

mod compiler;
#[cfg(feature = "tune")]
mod explain;
#[cfg(feature = "fabric")]
mod fabric;
mod info;
mod mpiexec;
mod status;
#[cfg(feature = "tune")]
mod tune;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use compiler::Language;
use muster_base::{Result, error};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const USAGE: &str = "\
Usage: muster COMMAND [ARGUMENT...]

  run       run an MPI job; the same as mpiexec
  info      show what this installation can do, and the parameters
  explain   say which algorithm a collective would use, and why
  tune      time the collective algorithms, and write rules for the best
  status    show what the ranks of a running job wait for
  fabric    map and check a network

`muster COMMAND --help` says more.
";

fn main() -> ExitCode {
    let mut arguments = std::env::args_os();
    let program = PathBuf::from(arguments.next().unwrap_or_default());
    let arguments = arguments.collect();
    // Distributions add suffixes, as in mpiexec.muster.
    let outcome = match program.file_prefix().and_then(|name| name.to_str()) {
        Some("mpiexec" | "mpirun" | "prun") => mpiexec::main(arguments),
        Some("mpicc") => compiler::main(Language::C, arguments),
        Some("mpicxx" | "mpic++" | "mpiCC") => compiler::main(Language::Cxx, arguments),
        Some("ompi_info") => info::main(arguments),
        _ => command(arguments),
    };
    outcome.unwrap_or_else(|error| {
        warn(error);
        ExitCode::from(2)
    })
}

fn command(mut arguments: Vec<OsString>) -> Result<ExitCode> {
    let name = if arguments.is_empty() { "--help".into() } else { arguments.remove(0) };
    match name.to_str() {
        Some("run") => mpiexec::main(arguments),
        Some(muster_launch::ADOPT_COMMAND) => mpiexec::adopt_singleton(),
        Some("status") => status::main(arguments),
        Some("info") => info::main(arguments),
        #[cfg(feature = "tune")]
        Some("explain") => explain::main(arguments),
        #[cfg(feature = "tune")]
        Some("tune") => tune::main(arguments),
        #[cfg(feature = "fabric")]
        Some("fabric") => fabric::main(arguments),
        Some("--version" | "-V") => print(format!("Muster {VERSION}\n")),
        Some("--help" | "-h" | "help") => print(USAGE),
        _ => Err(error!(Arg, "there is no command {name:?}; see `muster --help`")),
    }
}

fn print(text: impl AsRef<[u8]>) -> Result<ExitCode> {
    match io::stdout().write_all(text.as_ref()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => Err(error!(Io, "cannot write: {cause}")),
        _ => Ok(ExitCode::SUCCESS),
    }
}

fn warn(message: impl std::fmt::Display) {
    let _ = io::stderr().write_all(format!("muster: {message}\n").as_bytes());
}
