//! Collective calls that the ranks did not agree on.

use std::fmt;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use muster_base::{Class, Error, Result, error};
use muster_datatype::{Buffer, MAX, Op};

use crate::coll::{Collective, Signature};
use crate::worker::Pending;
use crate::{Comm, Context, runtime, watch};

/// By number, from 1.
const CALLS: &str = "Allgather Allgatherv Allreduce Alltoall Alltoallv Alltoallw Barrier Bcast Exscan Gather Gatherv \
    Reduce Reduce_scatter Reduce_scatter_block Scan Scatter Scatterv Neighbor_allgather Neighbor_allgatherv \
    Neighbor_alltoall Neighbor_alltoallv Neighbor_alltoallw";
const ROOTED: [Collective; 6] = {
    use Collective::*;
    [Bcast, Gather, Gatherv, Reduce, Scatter, Scatterv]
};

impl Signature {
    /// `None` for a collective of Muster's own.
    fn call(self) -> Option<&'static str> {
        CALLS.split_whitespace().nth(usize::from(self.0 as u8).checked_sub(1)?)
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(call) = self.call() else { return f.write_str("a call that makes or uses an object collectively") };
        write!(f, "MPI_{call}")?;
        let op = match Op::predefined(self.operation().into()) {
            Some(op) => Some(op.to_string()),
            None => self.has_user_op().then(|| "a user's operation".to_owned()),
        };
        let root = ROOTED.iter().any(|&rooted| rooted as u8 == self.0 as u8).then(|| format!("root {}", self.0 >> 32));
        let details: Vec<_> = op.into_iter().chain(root).collect();
        if details.is_empty() { Ok(()) } else { write!(f, " with {}", details.join(" and ")) }
    }
}

/// The error of a collective's message whose signature or length is not what its receive expects.
#[cold]
pub(crate) fn of_message(source: i32, (theirs, len): (u64, usize), (ours, room): (u64, usize)) -> Option<Error> {
    let (theirs, ours) = (Signature(theirs), Signature(ours));
    if theirs.0 != ours.0 {
        return Some(error!(NotSame, "rank {source} called {theirs}, but this rank called {ours}"));
    }
    let class = match ours.call() {
        _ if len > room => Class::Truncate,
        None => return None,
        Some(_) if ours.operation() != 0 => Class::NotSame,
        Some(_) => SPARE_ROOM,
    };
    Some(Error::new(class, format_args!("in {ours}, rank {source} sent {len} bytes where this rank expects {room}")))
}

/// The class of the one slip that working programs make, and that is forgiven.
pub(crate) const SPARE_ROOM: Class = Class::Count;

#[cold]
pub(crate) fn forgive(error: Error) -> Result<()> {
    static WARNED: AtomicBool = AtomicBool::new(false);
    if error.class() != SPARE_ROOM {
        return Err(error);
    }
    if !WARNED.swap(true, Relaxed) {
        runtime::get().job().warn(
            "a rank gave a collective call more room than was sent to it. The standard wants equal amounts: the rest of \
             the buffer is undefined, and with other sizes the call may fail or hang",
        );
    }
    Ok(())
}

impl Comm {
    /// The last collective call of the whole job. It is a barrier, and an error if a message of an earlier collective
    /// call was never received.
    pub fn last_barrier(&self) -> Result<()> {
        let first_of_ours = self.next_tag();
        self.barrier()?;
        let runtime = runtime::get();
        runtime.lanes_in_use().drain();
        let is_stray = |message: &Pending| {
            let is_ours = message.context == self.context().collective()
                && (first_of_ours..first_of_ours + 2).contains(&message.tag);
            Context::is_collective(message.context) && !is_ours && message.sender.is_some_and(|peer| peer < self.size())
        };
        // A session may have calls to come.
        let lanes = runtime.lanes_in_use().iter().filter(|_| runtime::users() == 1);
        let stray = lanes.filter_map(|lane| lane.lock().core.inbound.unreceived().find(is_stray)).next();
        let mut any = [u64::from(stray.is_some())];
        self.allreduce(&MAX, Buffer::of_mut(&mut any))?;
        if any == [0] {
            return Ok(());
        }
        let own = stray.map_or([0; 4], |stray| [stray.context, stray.tag as u64, stray.source as u64, stray.signature]);
        let all = self.allgather(&own)?;
        let mut strays = (0..).zip(all.as_chunks::<4>().0).filter(|(_, stray)| stray[0] != 0);
        let (holder, &[context, number, source, signature]) = strays.next().expect("some rank has one");
        let other =
            strays.map(|(_, stray)| stray).find(|other| other[..2] == [context, number] && other[3] != signature);
        let other = match other {
            Some(&[.., source, signature]) => format!("rank {source} called {}", Signature(signature)),
            None => format!("rank {holder} of MPI_COMM_WORLD did not, or gave another root or amount"),
        };
        let comm = watch::communicator(context).map_or("a communicator".to_owned(), |(_, name)| name);
        Err(error!(
            NotSame,
            "in {} on {comm}, rank {source} called {}, but {other}",
            crate::comm::call_of_tag(number as i32),
            Signature(signature)
        ))
    }
}
