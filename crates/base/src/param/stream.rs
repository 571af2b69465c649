//! Parameters of the TCP transport, and of connections between jobs.

use std::time::Duration;

use super::{Kind, params};

/// The bits of [`TRANSPORTS`].
pub const SHARED_MEMORY: usize = 1;
const TCP: usize = 2;

params! {
    /// The transports that ranks of one job may use: shared memory if it is named, else TCP. Processes of different
    /// jobs always use TCP.
    TRANSPORTS: usize = "btl", Kind::Set(&["sm", "tcp"]), (SHARED_MEMORY | TCP) as u64, at Start;
    /// How long a small TCP message that closely follows another may wait for company, if the sender makes no further
    /// MPI call. 0 sends each by itself.
    COALESCE_TIME: Duration = "tcp_coalesce_time", Kind::Time, 500_000;
    /// How long MPI_Comm_connect waits for the other side to accept. 0 means no limit. The hint `timeout` overrides it.
    CONNECT_TIMEOUT: Duration = "connect_timeout", Kind::Time, 120_000_000_000;
}
