//! The collective algorithms, the rules that choose among them, and a simulator that runs them.
//!
//! A collective has a folder, and an algorithm a file in it: one function over [`Channel`], which is `async` unless it
//! has only one step. Nothing here does I/O, checks arguments or knows whether the call blocks. The functions at the top of this crate work within the local
//! group; those of [`inter`] work between the two groups of an intercommunicator. Each leaves nothing open when it
//! ends, and the caller then takes [`Channel::outcome`]. A future must be awaited as soon as it is made.
//!
//! A reduction is in place when its input and its output are the same buffer. Elsewhere `None` stands for
//! `MPI_IN_PLACE`. A buffer that the standard does not use on this rank is not touched.
//!
//! Cost formulas use `p` ranks, `n` bytes, `α` per message, `β` per byte moved and `γ` per byte reduced.

mod allgather;
mod allreduce;
mod alltoall;
mod barrier;
mod bcast;
mod blocks;
mod channel;
mod fold;
mod gather;
mod hosts;
pub mod inter;
mod neighbor;
mod reduce;
mod reduce_scatter;
mod rest;
pub mod sample;
mod scan;
mod scatter;
mod scratch;
pub mod select;
pub mod sim;
mod tree;

pub use allgather::{allgather, allgatherv};
pub use allreduce::allreduce;
pub use alltoall::{alltoall, alltoallv};
pub use barrier::barrier;
pub use bcast::bcast;
pub use blocks::{Blocks, Cuts, Even};
pub use channel::{ANY, Channel, Fold};
pub use gather::{gather, gatherv};
pub use hosts::Hosts;
pub use neighbor::{Neighbors, neighbor_exchange};
pub use reduce::reduce;
pub use reduce_scatter::{reduce_scatter, reduce_scatter_block};
pub use scan::{exscan, scan};
pub use scatter::{scatter, scatterv};
