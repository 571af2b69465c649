//! Runs a job on this host: starts its processes, carries their output, and ends them together.
//!
//! One thread waits in one `poll` (`supervisor`). A `world` follows the ranks that started together and reports what
//! befalls them as an `event`; the supervisor's one policy is to end the job at the first. Command lines are parsed
//! elsewhere, and no message between ranks passes through here.

mod binding;
mod event;
mod image;
mod input;
mod inquiry;
mod lifeline;
mod output;
mod process;
mod signals;
mod starter;
mod supervisor;
mod world;

use std::path::PathBuf;
use std::time::Duration;

pub use muster_bootstrap::ADOPT_COMMAND;
pub use muster_bootstrap::wire::Program;
pub use muster_redirect::ABIS;
pub use supervisor::run;

/// A job, as the user asked for it.
#[derive(Debug, Default)]
pub struct Plan {
    /// With none, the job is the singleton at the other end of standard input.
    pub programs: Vec<Program>,
    /// Where the installation keeps its libraries.
    pub library_directory: PathBuf,
    pub timeout: Option<Duration>,
    pub tag_output: bool,
    /// The rank that reads the launcher's standard input.
    pub input_rank: Option<u32>,
    pub universe_size: Option<u32>,
    /// Shown first, and not again when ranks come to the same.
    pub warnings: Vec<String>,
}
