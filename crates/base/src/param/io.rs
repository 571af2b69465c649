//! Parameters of file access.

use super::{Kind, params};

params! {
    /// The most ranks that access a file on behalf of all in a collective call. The hint `cb_nodes` overrides it.
    AGGREGATORS: usize = "io_aggregators", Kind::Count(1, 1 << 30), 16;
    /// How much of a file is read or assembled at a time. The hint `cb_buffer_size` overrides it.
    BUFFER: usize = "io_buffer", Kind::Size(1, 1 << 30), 256 << 10;
    /// Pieces of a file that average less than this are merged into larger system calls. 0 merges none.
    SMALL_PIECE: usize = "io_small_piece", Kind::Size(0, 1 << 30), 16 << 10;
}
