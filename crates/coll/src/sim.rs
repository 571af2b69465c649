//! Runs the real algorithms on many ranks in one thread, with real data and a modelled clock.
//!
//! It also finds the faults that a fast transport hides: a deadlock when sends wait for their receives, a buffer that
//! changes while it is being sent, and an operation left open.

use std::cell::{RefCell, RefMut};
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::future::poll_fn;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use muster_base::{Error, Result, ensure, error};
use muster_datatype::Buffer;

use crate::{Channel, Fold, Hosts};

/// The costs of one kind of link, in nanoseconds.
#[derive(Clone, Copy, Debug)]
pub struct Link {
    pub latency: f64,
    /// What posting a send or a receive costs the rank.
    pub overhead: f64,
    pub per_byte: f64,
}

impl Link {
    /// Round figures for shared memory, where each rank copies in and out by itself and a multicast is one copy.
    pub const MEMORY: Self = Self { latency: 150.0, overhead: 30.0, per_byte: 0.06 };
    /// Round figures for a 100 Gb/s fabric, where the ranks of a host share one link each way.
    pub const FABRIC: Self = Self { latency: 1000.0, overhead: 150.0, per_byte: 0.08 };
    /// The least time that a message holds a host's link.
    const GAP: f64 = 50.0;
}

#[derive(Clone, Debug)]
pub struct Simulation {
    pub ranks: u32,
    /// The size of a second group, which makes the communicator an intercommunicator. Its ranks have a host each.
    pub remote_ranks: u32,
    pub hosts: Hosts,
    /// Changes only the choice of algorithms: the model gives every rank a core.
    pub crowded: bool,
    pub near: Link,
    pub far: Link,
    pub per_reduced_byte: f64,
    /// A message of this many bytes or more is read only when its receive is posted. With 0, every message is.
    pub rendezvous_from: usize,
    /// Runs the ranks in an order drawn from this seed, rather than by their clocks.
    pub shuffle: Option<u64>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Report {
    /// When the last rank ended.
    pub nanoseconds: f64,
    pub messages: usize,
    pub bytes: usize,
}

impl Simulation {
    pub fn new(ranks: u32, ranks_per_host: u32) -> Self {
        Self {
            ranks,
            remote_ranks: 0,
            hosts: Hosts::new((0..ranks).map(|rank| rank / ranks_per_host)),
            crowded: false,
            near: Link::MEMORY,
            far: Link::FABRIC,
            per_reduced_byte: 0.03,
            rendezvous_from: (128 << 10) + 1,
            shuffle: None,
        }
    }

    /// The link between two processes, and the processes whose ends of it they use.
    fn route(&self, from: u32, to: u32) -> (Link, [usize; 2], bool) {
        let gate = |it: u32| if it < self.ranks { self.hosts.members(self.hosts.host_of(it))[0] } else { it } as usize;
        if gate(from) == gate(to) {
            (self.near, [from as usize, to as usize], true)
        } else {
            (self.far, [gate(from), gate(to)], false)
        }
    }

    /// Runs `program` on every rank. Errors that a rank's program did not take from its channel are returned.
    pub fn run(&self, program: impl AsyncFn(&Endpoint)) -> Result<Report> {
        let processes = 0..self.ranks + self.remote_ranks;
        let world = RefCell::new(World {
            simulation: self.clone(),
            ranks: processes.clone().map(|_| Rank::default()).collect(),
            pairs: HashMap::new(),
            events: BTreeMap::new(),
            scheduled: 0,
            report: Report::default(),
        });
        processes.clone().for_each(|process| world.borrow_mut().schedule(0.0, Event::Run(process)));
        let endpoints: Vec<_> =
            processes.map(|process| Endpoint { simulation: self, world: &world, process }).collect();
        let mut programs: Vec<_> = endpoints.iter().map(|endpoint| Some(Box::pin(program(endpoint)))).collect();
        let next = || world.borrow_mut().next_to_run();
        while let Some(process) = next() {
            let slot = &mut programs[process as usize];
            if slot.as_mut().is_some_and(|it| it.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_ready()) {
                *slot = None;
                ensure!(world.borrow().ranks[process as usize].open == [0, 0], Intern, "rank {process} left work open");
            }
        }
        if let Some(process) = programs.iter().position(Option::is_some) {
            return Err(error!(Intern, "deadlock: rank {process} waits for ever"));
        }
        endpoints.iter().try_for_each(Endpoint::outcome)?;
        let world = world.borrow();
        ensure!(world.pairs.is_empty(), Intern, "a message was never received");
        Ok(Report { nanoseconds: world.ranks.iter().map(|rank| rank.clock).fold(0.0, f64::max), ..world.report })
    }
}

const SENDS: usize = 0;
const RECEIVES: usize = 1;

#[derive(Default)]
struct Rank {
    clock: f64,
    /// These are indexed by `SENDS` and `RECEIVES`; the links first by whether they are near.
    open: [usize; 2],
    link_free_at: [[f64; 2]; 2],
    closed_at: [f64; 2],
    waits_for: Option<[usize; 2]>,
    error: Option<Error>,
}

struct Message {
    bytes: Rc<[u8]>,
    departs_at: f64,
    /// The sender's buffer, if the send stays open until it is matched.
    held: Option<Buffer<'static>>,
}

enum Target {
    Buffer(Buffer<'static>),
    Fold(Fold),
}

/// What is unmatched from one rank to another. One of the two is empty.
#[derive(Default)]
struct Pair {
    messages: VecDeque<Message>,
    receives: VecDeque<(Target, f64)>,
}

enum Event {
    Run(u32),
    /// A matched message reaches its receiver's link at this time.
    Arrival {
        from: u32,
        to: u32,
        message: Message,
        target: Target,
        at: f64,
    },
}

struct World {
    simulation: Simulation,
    ranks: Vec<Rank>,
    pairs: HashMap<(u32, u32), Pair>,
    /// By time, so that links are taken in the order in which messages reach them.
    events: BTreeMap<(u64, usize), Event>,
    scheduled: usize,
    report: Report,
}

impl World {
    fn schedule(&mut self, at: f64, event: Event) {
        let draw = |seed| BuildHasherDefault::<DefaultHasher>::default().hash_one((seed, self.scheduled));
        self.events.insert((self.simulation.shuffle.map_or(at as u64, draw), self.scheduled), event);
        self.scheduled += 1;
    }

    fn next_to_run(&mut self) -> Option<u32> {
        loop {
            match self.events.pop_first()?.1 {
                Event::Run(process) => return Some(process),
                Event::Arrival { from, to, message, target, at } => self.deliver(from, to, &message, target, at),
            }
        }
    }

    fn close(&mut self, process: u32, side: usize, at: f64, error: Option<Error>) {
        let rank = &mut self.ranks[process as usize];
        rank.open[side] -= 1;
        rank.closed_at[side] = rank.closed_at[side].max(at);
        rank.error = rank.error.take().or(error);
        let open = rank.open;
        if rank.waits_for.take_if(|most| open[SENDS] <= most[SENDS] && open[RECEIVES] <= most[RECEIVES]).is_some() {
            self.schedule(at, Event::Run(process));
        }
    }

    /// Changes a pair's queues, and delivers a message if that makes a match.
    fn post(&mut self, from: u32, to: u32, change: impl FnOnce(&mut Pair)) {
        let mut pair = self.pairs.remove(&(from, to)).unwrap_or_default();
        change(&mut pair);
        if !pair.receives.is_empty()
            && let Some(message) = pair.messages.pop_front()
            && let Some((target, posted_at)) = pair.receives.pop_front()
        {
            let latency = self.simulation.route(from, to).0.latency;
            let at = latency + message.departs_at.max(if message.held.is_some() { posted_at + latency } else { 0.0 });
            self.schedule(at, Event::Arrival { from, to, message, target, at });
        }
        if !pair.messages.is_empty() || !pair.receives.is_empty() {
            self.pairs.insert((from, to), pair);
        }
    }

    fn deliver(&mut self, from: u32, to: u32, message: &Message, target: Target, at: f64) {
        let (link, ends, near) = self.simulation.route(from, to);
        let len = message.bytes.len();
        let changed = message.held.is_some_and(|buffer| buffer.to_vec() != *message.bytes);
        let (room, per_reduced_byte) = match target {
            Target::Buffer(into) => {
                into.unpack(0, &message.bytes[..len.min(into.len())]);
                (into.len(), 0.0)
            }
            Target::Fold(fold) => {
                // SAFETY: the fold is still open, and the fragment is no longer than it.
                unsafe { fold.apply(0, &message.bytes[..len.min(fold.bytes)]) };
                (fold.bytes, self.simulation.per_reduced_byte)
            }
        };
        let free_at = &mut self.ranks[ends[RECEIVES]].link_free_at[usize::from(near)][RECEIVES];
        let starts_at = free_at.max(at);
        *free_at = starts_at + (len as f64 * link.per_byte).max(if near { 0.0 } else { Link::GAP });
        let arrived_at = starts_at + len as f64 * (link.per_byte + per_reduced_byte);
        if message.held.is_some() {
            let fault = changed.then(|| error!(Intern, "rank {from} changed a buffer that it was sending"));
            self.close(from, SENDS, arrived_at - link.latency, fault);
        }
        let fault = (len > room).then(|| error!(Truncate, "rank {from} sent {len} bytes where {room} fit"));
        self.close(to, RECEIVES, arrived_at, fault);
    }
}

/// One simulated rank's channel.
pub struct Endpoint<'a> {
    simulation: &'a Simulation,
    world: &'a RefCell<World>,
    process: u32,
}

impl Endpoint<'_> {
    /// The rank's number in the whole simulation, where the second group follows the first.
    pub fn process(&self) -> u32 {
        self.process
    }

    /// The first process of this rank's group, and the sizes of this group and the other.
    fn group(&self) -> (u32, u32, u32) {
        let Simulation { ranks, remote_ranks, .. } = *self.simulation;
        if self.process < ranks { (0, ranks, remote_ranks) } else { (ranks, remote_ranks, ranks) }
    }

    fn process_of(&self, peer: u32) -> u32 {
        let (first, size, remote_size) = self.group();
        assert!(peer < size + remote_size, "there is no peer {peer}");
        (first + peer) % (size + remote_size)
    }

    fn own(&self) -> RefMut<'_, Rank> {
        RefMut::map(self.world.borrow_mut(), |world| &mut world.ranks[self.process as usize])
    }

    fn post_receive(&self, from: u32, target: Target) {
        let (from, world) = (self.process_of(from), &mut *self.world.borrow_mut());
        let rank = &mut world.ranks[self.process as usize];
        rank.open[RECEIVES] += 1;
        rank.clock += self.simulation.route(from, self.process).0.overhead;
        let posted_at = rank.clock;
        world.post(from, self.process, |pair| pair.receives.push_back((target, posted_at)));
    }
}

fn while_open(buffer: Buffer) -> Buffer<'static> {
    // SAFETY: by `Channel`'s contract the buffer outlives its operation, and a simulation stops where one does not.
    unsafe { std::mem::transmute(buffer) }
}

impl Channel for Endpoint<'_> {
    fn rank(&self) -> u32 {
        self.process - self.group().0
    }

    fn size(&self) -> u32 {
        self.group().1
    }

    fn remote_size(&self) -> u32 {
        self.group().2
    }

    fn crowded(&self) -> bool {
        self.simulation.crowded
    }

    fn hosts(&self) -> Option<&Hosts> {
        (self.simulation.remote_ranks == 0).then_some(&self.simulation.hosts)
    }

    fn send(&self, to: u32, data: Buffer) {
        self.multicast([to].into_iter(), data);
    }

    fn multicast(&self, to: impl Iterator<Item = u32> + Clone, data: Buffer) {
        let bytes = Rc::<[u8]>::from(data.to_vec());
        let mut copied_at = None;
        for to in to {
            let (to, world) = (self.process_of(to), &mut *self.world.borrow_mut());
            let (link, ends, near) = self.simulation.route(self.process, to);
            let held = (bytes.len() >= self.simulation.rendezvous_from).then(|| while_open(data));
            let rank = &mut world.ranks[self.process as usize];
            rank.open[SENDS] += usize::from(held.is_some());
            rank.clock += link.overhead;
            let now = rank.clock;
            let free_at = &mut world.ranks[ends[SENDS]].link_free_at[usize::from(near)][SENDS];
            let mut transmit = || {
                let departs_at = now.max(*free_at);
                *free_at = departs_at + (bytes.len() as f64 * link.per_byte).max(if near { 0.0 } else { Link::GAP });
                departs_at
            };
            let departs_at =
                if near && held.is_none() { now.max(*copied_at.get_or_insert_with(transmit)) } else { transmit() };
            world.report.messages += 1;
            world.report.bytes += bytes.len();
            let message = Message { bytes: bytes.clone(), departs_at, held };
            world.post(self.process, to, |pair| pair.messages.push_back(message));
        }
    }

    fn receive(&self, from: u32, into: Buffer) {
        self.post_receive(from, Target::Buffer(while_open(into)));
    }

    fn receive_fold(&self, from: u32, fold: Fold) {
        self.post_receive(from, Target::Fold(fold));
    }

    fn settle(&self, sends: usize, receives: usize) -> impl Future<Output = ()> {
        poll_fn(move |_| {
            let (mut rank, most) = (self.own(), [sends, receives]);
            if rank.open[SENDS] > sends || rank.open[RECEIVES] > receives {
                rank.waits_for = Some(most);
                return Poll::Pending;
            }
            for side in [SENDS, RECEIVES].into_iter().filter(|&side| most[side] == 0) {
                rank.clock = rank.clock.max(rank.closed_at[side]);
            }
            Poll::Ready(())
        })
    }

    fn is_idle(&self) -> bool {
        self.own().open == [0, 0]
    }

    fn outcome(&self) -> Result<()> {
        self.own().error.take().map_or(Ok(()), Err)
    }
}
