//! Parameters of the TCP transport.

use std::time::Duration;

use super::{Kind, params};

/// The bits of [`TRANSPORTS`].
pub const SHARED_MEMORY: usize = 1;
const TCP: usize = 2;

params! {
    /// The transports that ranks of one job may use: shared memory if it is named, else TCP. Processes of different
    /// jobs always use TCP.
    TRANSPORTS: usize = "btl", Kind::Set(&["sm", "tcp"]), (SHARED_MEMORY | TCP) as u64;
    /// How long a small TCP message that closely follows another may wait for company, if the sender makes no further
    /// MPI call. 0 sends each by itself.
    COALESCE_TIME: Duration = "tcp_coalesce_time", Kind::Time, 500_000;
}
