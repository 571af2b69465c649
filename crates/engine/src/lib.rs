//! MPI's semantics, for every language and ABI. Values are the standard ABI's, and counts are 64-bit.
//!
//! A [`Comm`] names one of a few lanes. Each lane has a worker behind one lock, which holds the matching queues, the
//! requests and the transport's two ends. Anything that takes several steps is a future: [`Comm::block_on`] runs it
//! on the caller's stack, and [`Comm::spawn`] makes it a [`Request`] that any later MPI call drives. Futures run
//! outside every lock, so they may call the user's code and the engine.
//!
//! Left to the bindings: handles, error handlers, attributes, names, info objects, and checks of single arguments.

pub mod coll;
pub mod comm;
pub mod dynamic;
pub mod file;
pub mod group;
mod mismatch;
pub mod p2p;
mod progress;
pub mod request;
pub mod rma;
pub mod runtime;
pub mod statistics;
pub mod topology;
pub mod watch;
mod worker;

pub use comm::{Comm, Context};
pub use group::Group;
pub use muster_transport::Peer;
pub use p2p::{ANY_SOURCE, ANY_TAG, PROC_NULL};
pub use progress::Lanes;
pub use request::{Request, Status};
