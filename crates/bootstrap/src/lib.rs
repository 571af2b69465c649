//! How a process finds its job. [`join`] asks the launcher named in the environment, and makes a job of one process
//! if there is none. [`wire`] is the language of that conversation. No message between ranks passes through here.

mod adoption;
mod job;
mod names;
pub mod stall;
mod stdio;
pub mod wire;

pub use adoption::COMMAND as ADOPT_COMMAND;
pub use job::{Job, abort_status, join, new_segment, random};
pub use names::Publication;
