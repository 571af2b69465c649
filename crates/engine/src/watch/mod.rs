//! The one thread that looks after a rank: it makes progress while the program computes, keeps the limit on unexpected
//! messages from stalling the job, and tells the launcher what the rank is waiting for. It never runs the user's code.

mod assist;
mod describe;
pub(crate) mod sleepers;
mod witness;

use std::sync::OnceLock;
use std::thread::Thread;
use std::time::{Duration, Instant};

pub(crate) use assist::note_open_work;
pub(crate) use describe::communicator;
pub use describe::{Binding, set_binding};
use muster_base::{Result, error, system};
pub(crate) use witness::excuse;

use crate::runtime;
use crate::worker::threads;

/// Between two rounds of chores.
const ROUND: Duration = Duration::from_millis(250);
/// How long a rank may keep calling MPI, holding senders back and receiving none of their messages.
const STUCK: Duration = Duration::from_secs(10);

static THREAD: OnceLock<Thread> = OnceLock::new();

pub(crate) fn start() -> Result<()> {
    // Quick only while there is no second thread.
    threads::has_heavy_fence();
    let helper = system::spawn_helper("muster-watch", run);
    let helper = helper.map_err(|cause| error!(Other, "cannot start a thread: {cause}; check `ulimit -u`"))?;
    THREAD.get_or_init(|| helper.thread().clone());
    Ok(())
}

fn run() {
    let (mut assistant, mut witness) = (assist::Assistant::default(), witness::Witness::default());
    let mut pressure = Pressure { drained: 0, polls: 0, since: Instant::now() };
    loop {
        let next_round = Instant::now() + ROUND;
        while let Some(left) = next_round.checked_duration_since(Instant::now()) {
            assistant.step(left);
        }
        if runtime::is_running() {
            witness.step();
            pressure.step();
        }
    }
}

/// Notices a rank that polls for something which its own limit keeps from coming.
struct Pressure {
    drained: u64,
    polls: u32,
    since: Instant,
}

impl Pressure {
    fn step(&mut self) {
        let lanes = runtime::get().lanes_in_use();
        let is_polling = std::mem::replace(&mut self.polls, lanes.polls()) != self.polls;
        let (mut holds, mut drained) = (false, 0);
        for lane in lanes.iter().filter(|_| is_polling) {
            let inbound = &lane.lock().core.inbound;
            if inbound.allowance.is_holding_back() {
                holds |= inbound.held().next().is_some();
                drained += inbound.allowance.drained;
            }
        }
        if std::mem::replace(&mut self.drained, drained) != drained || !holds {
            self.since = Instant::now();
        } else if self.since.elapsed() >= STUCK {
            grow_allowance();
        }
    }
}

fn grow_allowance() {
    let runtime = runtime::get();
    for lane in runtime.lanes_in_use().iter() {
        let core = &mut lane.lock().core;
        if core.inbound.held().next().is_some() {
            core.grow_allowance();
        }
    }
    runtime.wake();
    runtime.job().warn(
        "a rank needs more room than unexpected_limit gives for messages that come before their receives, so the limit \
         grows as needed; post the receives earlier, or raise it",
    );
}
