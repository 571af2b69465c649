//! What a rank is waiting for, in the program's own terms.

use std::sync::{Arc, OnceLock};

use muster_bootstrap::stall::{Call, Operation, Report, Subject};

use super::sleepers;
use crate::coll::Signature;
use crate::worker::Pending;
use crate::{ANY_TAG, Comm, Context, runtime};

/// How many operations and messages are looked up, and how many of each a report holds.
const LOOKED_AT: usize = 64;
const REPORTED: usize = 3;

/// What only the language binding knows.
pub struct Binding {
    /// The MPI call that the current thread is in.
    pub current_call: fn() -> Call,
    /// The program's communicator with this context, and its name.
    pub communicator: fn(Context) -> Option<(Arc<Comm>, String)>,
}

static BINDING: OnceLock<Binding> = OnceLock::new();

pub fn set_binding(binding: Binding) {
    BINDING.get_or_init(|| binding);
}

pub(super) fn current_call() -> Call {
    BINDING.get().map(|binding| (binding.current_call)()).unwrap_or_default()
}

pub(crate) fn communicator(context: u64) -> Option<(Arc<Comm>, String)> {
    (BINDING.get()?.communicator)(Context::of_message(context))
}

pub(super) fn report(answers: u64, blocked: Option<u64>) -> Report {
    let calls = sleepers::blocked().threads.iter().map(|thread| thread.call.clone()).collect();
    let mut report = Report { answers, blocked, calls, ..Report::default() };
    let (mut open, mut unreceived) = (Vec::new(), Vec::new());
    for lane in runtime::get().lanes_in_use().iter() {
        let worker = lane.lock();
        open.extend(worker.core.open_operations().take(LOOKED_AT));
        unreceived.extend(worker.core.inbound.unreceived().take(LOOKED_AT));
        report.holds_back |= worker.core.inbound.held().next().is_some();
        report.frames_in_flight = report.frames_in_flight.wrapping_add(worker.stream_frames_sent_less_received());
    }
    // A message that is near to what some receive wants is the likeliest to explain it.
    unreceived.sort_by_key(|message| !open.iter().any(|wanted| wanted.context == message.context));
    report.operations = open.into_iter().filter_map(operation).take(REPORTED).collect();
    report.unreceived = unreceived.into_iter().filter_map(operation).take(REPORTED).collect();
    report
}

/// `None` for Muster's own traffic.
fn operation(pending: Pending) -> Option<Operation> {
    let (comm, name) = communicator(pending.context)?;
    let is_collective = Context::is_collective(pending.context);
    let source = u32::try_from(pending.source).ok().map(|source| match source.checked_sub(comm.size()) {
        _ if !is_collective => comm.targets.peer(source),
        None => comm.group().peer(source),
        Some(remote) => comm.targets.peer(remote),
    });
    let subject = match is_collective {
        true => Subject::Collective {
            which: crate::comm::call_of_tag(pending.tag),
            call: Signature(pending.signature).to_string(),
        },
        false => Subject::Tag(Some(pending.tag).filter(|&tag| tag != ANY_TAG)),
    };
    Some(Operation {
        is_send: pending.destination.is_some(),
        peer: pending.destination.or(source),
        subject,
        comm: name,
    })
}
