//! Parameters of one-sided communication.

use super::{Kind, params};

params! {
    /// Whether one-sided calls use loads, stores and CPU atomics on memory that the ranks share. If not, they use
    /// messages, except on a window from MPI_Win_allocate_shared.
    RMA_DIRECT: bool = "rma_direct", Kind::Flag, 1;
    /// The smallest MPI_Alloc_mem block that comes from shared memory, so that a window on it is reached directly.
    RMA_SHARED_ALLOC: usize = "rma_shared_alloc", Kind::Size(1, 1 << 60), 64 << 10;
}
