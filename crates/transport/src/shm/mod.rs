//! Shared memory between the ranks of one host.
//!
//! Each ordered pair of ranks has, per lane, a single-writer ring for heads and short payloads. Longer payloads go
//! into the sender's pool, where several receivers can read one copy. Rings shrink as the job grows and pages are
//! touched only when used, so memory grows with the ranks and not with the pairs.

mod doorbell;
mod heap;
mod pool;
mod receiver;
mod ring;
mod segment;
mod sender;

pub use doorbell::Doorbell;
pub use heap::{Claim, Heap, Mapping};
pub use pool::Shared;
pub use receiver::{Kept, Payload, Receiver, Tap};
pub use segment::Segment;
pub use sender::Sender;
