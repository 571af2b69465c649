//! TCP, for processes that share no memory. It listens on the loopback interface only.
//!
//! Nothing exists until a process first asks for its own [`Contact`]. That starts the `hub`, a thread that makes and
//! accepts connections, has each prove a key (`handshake`), and does what cannot wait for the next MPI call. Messages
//! bypass it: a pair of processes has one connection per lane, made by the first frame and closed when either exits,
//! which the lane's [`Sender`] writes and its [`Receiver`] reads.

mod contact;
mod frame;
mod handshake;
mod hub;
mod receiver;
mod sender;

use std::collections::HashMap;
use std::io;
use std::net::TcpStream;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, OnceLock, mpsc};

pub use contact::{Contact, ProcessId};
pub(crate) use receiver::Receiver;
pub(crate) use sender::Sender;

use self::contact::Directory;
use self::handshake::Purpose;
use self::hub::Hub;
use crate::{Doorbell, LANES, Peer};

/// Told of a process that has gone without a farewell, or cannot be reached.
pub type OnLoss = fn(Peer, ProcessId, &io::Error);

/// The streams of one process.
pub struct Streams {
    me: ProcessId,
    doorbell: &'static Doorbell,
    on_loss: OnLoss,
    directory: Mutex<Directory>,
    hub: OnceLock<Hub>,
    /// Held to start the hub.
    starting: Mutex<()>,
    outgoing: [Mutex<sender::Routes>; LANES],
    incoming: [receiver::Inbox; LANES],
    /// Whether a lane's receiver has anything to look at.
    active: [AtomicBool; LANES],
    ports: Mutex<HashMap<u64, mpsc::Sender<TcpStream>>>,
}

impl Streams {
    pub(crate) fn new(me: ProcessId, job_size: u32, doorbell: &'static Doorbell, on_loss: OnLoss) -> Self {
        Self {
            me,
            doorbell,
            on_loss,
            directory: Mutex::new(Directory::new(me.job, job_size)),
            hub: OnceLock::new(),
            starting: Mutex::new(()),
            outgoing: Default::default(),
            incoming: Default::default(),
            active: Default::default(),
            ports: Mutex::default(),
        }
    }

    fn hub(&'static self) -> io::Result<&'static Hub> {
        let _starting = self.starting.lock().unwrap();
        if let Some(hub) = self.hub.get() {
            return Ok(hub);
        }
        let hub = Hub::start(self)?;
        Ok(self.hub.get_or_init(|| hub))
    }

    /// What another process needs to reach this one. From now on it can.
    pub fn contact(&'static self) -> io::Result<Contact> {
        Ok(self.hub()?.contact)
    }

    /// Notes how to reach a process, and gives its number here.
    pub fn learn(&self, contact: Contact) -> Peer {
        self.directory.lock().unwrap().learn(contact)
    }

    #[inline]
    pub fn is_listening(&self) -> bool {
        self.hub.get().is_some()
    }

    /// A process's number here.
    pub fn number(&self, id: ProcessId) -> Peer {
        self.directory.lock().unwrap().number(id)
    }

    /// Who has that number. `None` for a process of another job that has exited.
    pub fn identify(&self, peer: Peer) -> Option<ProcessId> {
        self.directory.lock().unwrap().identify(peer)
    }

    /// Lets those who have our contact [`Streams::call`] this port. Their connections queue up in the result.
    pub fn open_port(&self, port: u64) -> mpsc::Receiver<TcpStream> {
        let (queue, callers) = mpsc::channel();
        self.ports.lock().unwrap().insert(port, queue);
        callers
    }

    pub fn close_port(&self, port: u64) {
        self.ports.lock().unwrap().remove(&port);
    }

    /// Waits for a connection of its own to another process's port.
    pub fn call(&'static self, owner: Contact, port: u64) -> io::Result<TcpStream> {
        let (reply, outcome) = mpsc::channel();
        self.hub()?.dial(owner, Purpose::Port(port), Some(reply));
        outcome.recv().map_err(io::Error::other)?
    }

    /// Has the doorbell rung when a stream next has something to read. Call it after arming the doorbell.
    #[inline]
    pub fn watch(&self) {
        if let Some(hub) = self.hub.get() {
            let active = self.incoming.iter().zip(&self.active).filter(|(_, active)| active.load(Relaxed));
            active.filter_map(|(inbox, _)| inbox.readiness.get()).for_each(|readiness| hub.ring_when_ready(readiness));
        }
    }

    /// Tells these processes, or all, that it is no loss if this one exits now.
    pub fn say_farewell(&self, peers: Option<&[Peer]>) {
        self.outgoing.iter().for_each(|routes| routes.lock().unwrap().say_farewell(peers, self));
    }

    /// Whether the kernel has every frame that was sent, so that an exit would lose none.
    pub fn is_flushed(&self) -> bool {
        self.outgoing.iter().all(|routes| routes.lock().unwrap().is_flushed())
    }
}
