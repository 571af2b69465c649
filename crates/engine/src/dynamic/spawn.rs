//! Starting another job. The launcher hands the new ranks the name of a port, and they connect to it in `MPI_Init`.

use muster_base::{Result, error};

use super::{Program, port};
use crate::{Comm, runtime};

impl Comm {
    /// Only the root calls `programs`.
    pub fn spawn_job(&self, root: u32, programs: impl FnOnce() -> Result<Vec<Program>>) -> Result<Self> {
        self.meet(root, |offer| {
            let programs = programs()?;
            self.wait_aside(move || {
                let name = port::open_port()?;
                let started = runtime::get().job().spawn(programs, &name).map_err(|cause| error!(Spawn, "{cause}"));
                let theirs = started.and_then(|()| port::answer(&name, &offer));
                port::close_port(&name).and(theirs)
            })
        })
    }

    /// For the communicator of the whole job: the intercommunicator to those who spawned it, if any did.
    pub fn meet_parents(&self) -> Result<Option<Self>> {
        let port = runtime::get().job().parent_port.clone();
        port.map(|name| self.connect(0, || Ok((name, None)))).transpose()
    }
}
