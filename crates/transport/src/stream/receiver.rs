//! The receiving end of one lane.

use std::collections::BTreeMap;
use std::io;
use std::mem::MaybeUninit;
use std::net::TcpStream;
use std::os::fd::OwnedFd;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, Mutex, OnceLock};

use rustix::event::Timespec;
use rustix::event::epoll::{self, CreateFlags, EventData, EventFlags};
use rustix::io::Errno;
use rustix::net::RecvFlags;

use super::frame::{self, Backlog, Frame, HEADER, LONGEST_PAYLOAD};
use super::{ProcessId, Streams};
use crate::{Flow, Head, Payload, Peer};

/// Up to this many connections are simply read; asking first which is ready would add a system call to each message.
const READ_BLINDLY: usize = 2;
const SHORTEST_READ: usize = 4 << 10;
const LONGEST_READ: usize = 2 * (HEADER + LONGEST_PAYLOAD);

type Deliver<'a> = dyn FnMut(Peer, Head, Payload) -> Flow + 'a;

/// Where the hub leaves new connections for a lane.
#[derive(Default)]
pub struct Inbox {
    arrivals: Mutex<Vec<(Peer, Source)>>,
    has_arrivals: AtomicBool,
    /// An epoll set of the connections that the receiver has taken up.
    pub readiness: OnceLock<OwnedFd>,
}

struct Source {
    id: ProcessId,
    socket: Arc<TcpStream>,
    backlog: Backlog,
    /// Grows whenever a read fills it, so that a quiet peer costs little memory.
    read_len: usize,
    said_farewell: bool,
}

impl Streams {
    pub(super) fn adopt(&self, lane: usize, peer: Peer, id: ProcessId, socket: Arc<TcpStream>) {
        let source = Source { id, socket, backlog: Backlog::default(), read_len: SHORTEST_READ, said_farewell: false };
        let mut arrivals = self.incoming[lane].arrivals.lock().unwrap();
        arrivals.push((peer, source));
        self.incoming[lane].has_arrivals.store(true, Release);
        self.active[lane].store(true, Release);
    }
}

pub struct Receiver {
    streams: &'static Streams,
    lane: usize,
    active: &'static AtomicBool,
    sources: BTreeMap<Peer, Source>,
    ready: Vec<Peer>,
}

impl Receiver {
    pub fn new(streams: &'static Streams, lane: usize) -> Self {
        let active = &streams.active[lane];
        Self { streams, lane, active, sources: BTreeMap::new(), ready: Vec::new() }
    }

    #[inline(always)]
    pub fn is_active(&self) -> bool {
        self.active.load(Relaxed)
    }

    /// Reads each connection at most once, and delivers every whole frame. True if anything came.
    #[inline(never)]
    pub fn poll(&mut self, deliver: &mut Deliver) -> bool {
        let inbox = &self.streams.incoming[self.lane];
        let mut any = inbox.has_arrivals.load(Acquire);
        if any {
            self.take_arrivals(inbox);
        }
        self.streams.outgoing[self.lane].lock().unwrap().on_poll();
        match inbox.readiness.get() {
            Some(readiness) if self.sources.len() > READ_BLINDLY => {
                let mut events = [MaybeUninit::uninit(); 64];
                if let Ok((events, _)) = epoll::wait(readiness, &mut events, Some(&Timespec::default())) {
                    self.ready.extend(events.iter().map(|event| event.data.u64() as Peer));
                }
            }
            _ => self.ready.extend(self.sources.keys()),
        }
        while let Some(peer) = self.ready.pop() {
            let Some(source) = self.sources.get_mut(&peer) else { continue };
            any |= source.read(peer, deliver).unwrap_or_else(|cause| {
                self.close(peer, &cause);
                true
            });
        }
        any
    }

    #[cold]
    fn take_arrivals(&mut self, inbox: &Inbox) {
        inbox.has_arrivals.store(false, Relaxed);
        let arrivals = std::mem::take(&mut *inbox.arrivals.lock().unwrap());
        for (peer, source) in arrivals {
            let watched = inbox.watch(peer, &source.socket);
            self.sources.insert(peer, source);
            if let Err(cause) = watched {
                self.close(peer, &cause);
            }
        }
    }

    #[cold]
    fn close(&mut self, peer: Peer, cause: &io::Error) {
        let (streams, inbox) = (self.streams, &self.streams.incoming[self.lane]);
        let Some(source) = self.sources.remove(&peer) else { return };
        // Closing would not remove it if a forked child has a copy.
        let _ = inbox.readiness.get().map(|readiness| epoll::delete(readiness, &source.socket));
        streams.outgoing[self.lane].lock().unwrap().close(peer, source.id.job == streams.me.job);
        streams.directory.lock().unwrap().forget(peer, source.id);
        if !source.said_farewell {
            (streams.on_loss)(peer, source.id, cause);
        }
        let arrivals = inbox.arrivals.lock().unwrap();
        self.active.store(!(self.sources.is_empty() && arrivals.is_empty()), Relaxed);
    }
}

impl Inbox {
    fn watch(&self, peer: Peer, socket: &TcpStream) -> io::Result<()> {
        if self.readiness.get().is_none() {
            let _ = self.readiness.set(epoll::create(CreateFlags::CLOEXEC)?);
        }
        Ok(epoll::add(self.readiness.wait(), socket, EventData::new_u64(peer.into()), EventFlags::IN)?)
    }
}

impl Source {
    fn read(&mut self, peer: Peer, deliver: &mut Deliver) -> io::Result<bool> {
        let count = match rustix::net::recv(&self.socket, self.backlog.room(self.read_len), RecvFlags::empty()) {
            Ok((0, _)) => return Err(io::Error::new(io::ErrorKind::UnexpectedEof, "it ended without finalizing")),
            Ok((count, _)) => count,
            Err(Errno::AGAIN | Errno::INTR) => return Ok(false),
            Err(cause) => return Err(cause.into()),
        };
        self.backlog.commit(count);
        if count == self.read_len {
            self.read_len = LONGEST_READ.min(4 * count);
        }
        while let Some((frame, len)) = frame::parse(self.backlog.bytes())? {
            self.said_farewell = frame == Frame::Farewell;
            if let Frame::Message(head, payload) = frame {
                deliver(peer, head, Payload::borrowed(payload));
            }
            self.backlog.consume(len);
        }
        Ok(true)
    }
}
