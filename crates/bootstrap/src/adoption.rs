//! A launcher for a singleton that spawns. The singleton starts one and is adopted by it, as if it had been a rank.

use std::io;
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{self, Child, Command};
use std::sync::Mutex;

use crate::wire::Line;

/// The command of `muster` that serves the singleton on its standard input.
pub const COMMAND: &str = "adopt-singleton";

struct Adopter {
    process: Child,
    socket: UnixStream,
    /// A forked child has a copy of this, which it must leave alone.
    singleton: u32,
}

static ADOPTER: Mutex<Option<Adopter>> = Mutex::new(None);

pub fn start_launcher() -> io::Result<Line> {
    let program = muster_base::system::installation().join("bin/muster");
    let (socket, far_end) = UnixStream::pair()?;
    // Ctrl-C is the singleton's business, hence the process group.
    let process = Command::new(&program).arg(COMMAND).stdin(OwnedFd::from(far_end)).process_group(0).spawn();
    let process = process.map_err(|cause| io::Error::other(format!("cannot run the launcher {program:?}: {cause}")))?;
    *ADOPTER.lock().unwrap() = Some(Adopter { process, socket: socket.try_clone()?, singleton: process::id() });
    Line::new(socket)
}

/// As with `mpiexec`, the command ends only when all that it spawned has, and their output is out. A destructor runs
/// after the program's exit handlers, which may be what finalizes MPI.
#[used]
#[unsafe(link_section = ".fini_array")]
static DESTRUCTOR: extern "C" fn() = await_launcher;

extern "C" fn await_launcher() {
    let adopter = ADOPTER.try_lock().ok().and_then(|mut adopter| adopter.take_if(|it| it.singleton == process::id()));
    if let Some(mut adopter) = adopter {
        crate::stdio::flush();
        let _ = adopter.socket.shutdown(Shutdown::Both);
        let _ = adopter.process.wait();
    }
}
