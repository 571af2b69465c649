//! Small collective steps that leave every rank of a file with the same value, or the same error.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use muster_base::{Class, Error, Result, ensure};
use muster_coll::{Channel, allreduce, bcast};
use muster_datatype::{Buffer, MIN};

use crate::Comm;

/// The signature of every collective call on a file.
pub const SIGNATURE: u64 = u64::from_be_bytes(*b"MPI_File");

/// Fails on every rank unless all pass the same value. No rank returns before all have called.
pub fn same(comm: &Comm, name: &str, value: impl Hash) -> Result<()> {
    let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(value);
    let mut least = [hash, !hash];
    comm.allreduce(&MIN, Buffer::of_mut(&mut least))?;
    ensure!(least[0] == !least[1], NotSame, "{name} is not the same on all ranks");
    Ok(())
}

/// Runs `work` on rank 0, where its value is returned. The others wait for it, and share its error.
pub fn on_first<T>(comm: &Comm, work: impl FnOnce() -> Result<T>) -> Result<Option<T>> {
    outcome(comm, (comm.rank() == 0).then(work).transpose())
}

pub fn outcome<T>(comm: &Comm, own: Result<T>) -> Result<T> {
    comm.block_on(share_failure(&comm.channel(SIGNATURE), own))
}

/// A rank's own error, or else that of the first rank that has one. No rank returns before all have called.
pub async fn share_failure<T>(channel: &impl Channel, own: Result<T>) -> Result<T> {
    let mut first = [if own.is_err() { channel.rank() } else { u32::MAX }];
    let buffer = Buffer::of_mut(&mut first);
    allreduce(channel, MIN.reducer(buffer.datatype())?, buffer, buffer).await;
    channel.outcome()?;
    let [failed] = first;
    if failed == u32::MAX {
        return own;
    }
    let (class, mut text) =
        own.as_ref().map_or_else(|error| (error.class() as usize, error.to_string().into_bytes()), |_| (0, Vec::new()));
    let mut head = [class, text.len()];
    bcast(channel, Buffer::of_mut(&mut head), failed).await;
    text.resize(head[1], 0);
    bcast(channel, Buffer::of_mut(&mut text), failed).await;
    own.and(channel.outcome())?;
    let class = Class::from_value(head[0] as i32).unwrap_or(Class::Io);
    Err(Error::new(class, format_args!("on rank {failed}, {}", String::from_utf8_lossy(&text))))
}
