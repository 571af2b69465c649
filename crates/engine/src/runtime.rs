//! The one engine of this process. It starts with the first MPI_Init or session, and is never taken down.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64};
use std::sync::{Arc, Mutex, OnceLock};

use muster_base::{Result, error, param};
use muster_bootstrap::Job;
use muster_transport::{Contact, Doorbell, LANES, Network, Peer, ProcessId, Streams};
use rustix::process::{Pid, getpid};
use std::os::fd::AsFd;

use crate::dynamic::ties;
use crate::progress::Lane;
use crate::worker::Worker;
use crate::{Comm, Context, Group, Lanes};

static RUNTIME: OnceLock<Runtime> = OnceLock::new();
/// How many times [`start`] has been called without its [`finish`].
static USERS: Mutex<usize> = Mutex::new(0);

pub struct Runtime {
    job: Job,
    lanes: [Lane; LANES],
    lanes_in_use: AtomicU8,
    network: Network,
    doorbell: &'static Doorbell,
    threaded: AtomicBool,
    contexts_minted: AtomicU64,
    process: Pid,
}

/// Joins the job, unless that has been done. With `threaded`, new communicators spread over the lanes.
pub fn start(threaded: bool) -> Result<&'static Runtime> {
    let mut users = USERS.lock().unwrap();
    match RUNTIME.get() {
        None => {
            drop(RUNTIME.set(Runtime::new()?));
            crate::watch::start()?;
        }
        Some(runtime) if *users == 0 => runtime.job.resumed(),
        Some(_) => {}
    }
    *users += 1;
    get().threaded.fetch_or(threaded, Relaxed);
    Ok(get())
}

/// Undoes one [`start`]. After the last, the process may exit. Peers need nothing more from it if the caller has
/// first passed a barrier with them.
pub fn finish() {
    let runtime = get();
    let mut users = USERS.lock().unwrap();
    *users -= 1;
    if *users == 0 && !runtime.is_forked() {
        for lane in (0..LANES).filter(|lane| runtime.lanes_in_use().0 & 1 << lane != 0) {
            runtime.lane(lane).wait(|core| core.outbound.is_idle().then_some(()));
        }
        if runtime.streams().is_listening() {
            runtime.streams().say_farewell(None);
            runtime.lanes_in_use().wait(|| runtime.streams().is_flushed().then_some(()));
        }
        if runtime.job.rank == 0 {
            muster_coll::select::unread_knobs().iter().for_each(|line| runtime.job.warn(line));
        }
        runtime.job.finalized();
    }
}

pub(crate) fn users() -> usize {
    *USERS.lock().unwrap()
}

/// False while the engine starts or finishes, too.
pub(crate) fn is_running() -> bool {
    USERS.try_lock().is_ok_and(|users| *users > 0)
}

/// # Panics
/// Before [`start`].
#[inline(always)]
pub fn get() -> &'static Runtime {
    RUNTIME.get().expect("MPI has not been initialised")
}

#[inline(always)]
pub fn try_get() -> Option<&'static Runtime> {
    RUNTIME.get()
}

fn exchange_contacts(job: &Job, streams: &'static Streams) -> std::io::Result<()> {
    for contact in job.exchange(&streams.contact()?.to_bytes())? {
        streams.learn(Contact::from_bytes(&contact).ok_or(std::io::ErrorKind::InvalidData)?);
    }
    Ok(())
}

impl Runtime {
    fn new() -> Result<Self> {
        let warnings = param::load_environment()?;
        let job = muster_bootstrap::join()?;
        muster_coll::select::file::load()?;
        muster_coll::select::WARN.get_or_init(|| |line| get().job.warn(line));
        warnings.iter().for_each(|warning| job.warn(warning));
        let me = ProcessId { job: job.id, rank: job.rank };
        let network = Network::open(job.segment.as_fd(), me, job.size, job.crowded, ties::on_loss)?;
        if network.near() != (0..job.size) {
            exchange_contacts(&job, network.streams()).map_err(|cause| error!(Other, "cannot start TCP: {cause}"))?;
        }
        Ok(Self {
            lanes: std::array::from_fn(|index| Lane::new(index, Worker::new(network.lane(index), network.near()))),
            job,
            lanes_in_use: AtomicU8::new(0),
            doorbell: network.doorbell(),
            network,
            threaded: AtomicBool::new(false),
            contexts_minted: AtomicU64::new(0),
            process: getpid(),
        })
    }

    #[inline(always)]
    pub fn job(&self) -> &Job {
        &self.job
    }

    /// False for processes of other jobs, and for all other processes if the user has chosen TCP.
    pub fn shares_memory_with(&self, peer: Peer) -> bool {
        self.network.near().contains(&peer)
    }

    #[inline]
    pub(crate) fn streams(&self) -> &'static Streams {
        self.network.streams()
    }

    /// Makes the communicator of the whole job. Call it once, and share the result.
    pub fn world(&self) -> Arc<Comm> {
        Arc::new(Comm::new(Context::WORLD, Group::range(0, self.job.size), None))
    }

    /// Makes the communicator of this process alone. Only one of them may carry collective calls.
    pub fn alone(&self) -> Arc<Comm> {
        Arc::new(Comm::new(Context::ALONE, Group::range(self.job.rank, 1), None))
    }

    pub(crate) fn is_threaded(&self) -> bool {
        self.threaded.load(Relaxed)
    }

    /// Whether this is a child that a rank forked. Its exit handlers must not speak for the rank.
    pub fn is_forked(&self) -> bool {
        getpid() != self.process
    }

    /// Wakes this process's sleeping threads, after a change that no message announces.
    #[inline]
    pub fn wake(&self) {
        self.doorbell.ring();
    }

    #[inline(always)]
    pub fn lanes_in_use(&self) -> Lanes {
        Lanes(self.lanes_in_use.load(Relaxed))
    }

    #[inline(always)]
    pub(crate) fn lane(&self, index: usize) -> &Lane {
        &self.lanes[index % LANES]
    }

    /// From now on, waiting threads keep this lane moving too.
    pub(crate) fn use_lane(&self, index: usize) -> &Lane {
        if self.lanes_in_use().0 & 1 << index == 0 {
            self.lanes_in_use.fetch_or(1 << index, Relaxed);
        }
        self.lane(index)
    }

    pub(crate) fn segment(&self) -> &'static muster_transport::shm::Segment {
        self.network.segment()
    }

    pub(crate) fn doorbell(&self) -> &Doorbell {
        self.doorbell
    }

    /// A context that no process has used or will use.
    pub fn mint_context(&self) -> Context {
        let serial = self.contexts_minted.fetch_add(1, Relaxed);
        let lane = if self.threaded.load(Relaxed) { (serial as usize + 1) % LANES } else { 0 };
        Context::minted(self.job.id, self.job.rank, serial, lane)
    }
}
