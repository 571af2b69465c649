//! The sending end of one lane.
//!
//! A frame normally goes to the kernel at once. One that follows another closely, with no poll between, is part of a
//! burst: it is held, so that one system call carries many. The next poll sends what is held, and if the program does
//! not call MPI again in time, the hub does.

use std::collections::HashMap;
use std::io::IoSlice;
use std::net::TcpStream;
use std::sync::Arc;
use std::time::{Duration, Instant};

use muster_base::param::stream::COALESCE_TIME;
use rustix::io::Errno;
use rustix::net::{SendAncillaryBuffer, SendFlags};

use super::Streams;
use super::frame::{self, Backlog, LONGEST_PAYLOAD};
use super::handshake::Purpose;
use super::hub::Hub;
use crate::{Head, Peer};

/// About the cost of a system call that sends: frames further apart gain little by sharing one.
const BURST_GAP: Duration = Duration::from_micros(5);
/// This much is sent without waiting for more.
const BATCH: usize = 16 << 10;
/// The kernel would take frames for ever from a sender that never polls, and so never hears that it should hold back.
/// After this many bytes the lane counts as full until its next poll. A frame counts as at least [`LEAST_WEIGHT`].
const BETWEEN_POLLS: usize = 512 << 10;
const LEAST_WEIGHT: usize = 512;

enum Route {
    Dialing,
    Open(Link),
    /// The process has gone, and that has been dealt with. Frames for it are dropped.
    Abandoned,
}

struct Link {
    socket: Arc<TcpStream>,
    backlog: Backlog,
    /// When the last write ended, and how many polls there had been.
    last_write: (Instant, u64),
    /// Whether it is in [`Routes::behind`].
    is_behind: bool,
}

/// Shared by the lane's two ends and the hub.
#[derive(Default)]
pub struct Routes {
    routes: HashMap<Peer, Route>,
    /// The peers whose backlogs may hold something.
    behind: Vec<Peer>,
    polls: u64,
    sent_since_poll: usize,
    hub_will_flush: bool,
}

impl Link {
    /// Writes the backlog, then `extra`, as far as the kernel takes them now. The rest is the new backlog.
    fn write(&mut self, extra: &[u8], polls: u64) {
        let held = self.backlog.bytes().len();
        let slices = [IoSlice::new(self.backlog.bytes()), IoSlice::new(extra)];
        let written = match extra {
            [] => rustix::net::send(&self.socket, self.backlog.bytes(), SendFlags::NOSIGNAL),
            _ => rustix::net::sendmsg(&self.socket, &slices, &mut SendAncillaryBuffer::default(), SendFlags::NOSIGNAL),
        };
        let written = match written {
            Ok(written) => written,
            Err(Errno::AGAIN | Errno::INTR | Errno::NOBUFS | Errno::NOMEM) => 0,
            // The receiving end sees the connection close, and knows whether that is a loss.
            Err(_) => held + extra.len(),
        };
        self.backlog.consume(written.min(held));
        self.backlog.push(&extra[written.saturating_sub(held)..]);
        self.last_write = (Instant::now(), polls);
    }

    fn is_in_burst(&self, polls: u64) -> bool {
        self.is_behind || self.last_write.1 == polls && self.last_write.0.elapsed() < BURST_GAP
    }
}

impl Routes {
    pub fn wants_connection(&self, peer: Peer) -> bool {
        matches!(self.routes.get(&peer), None | Some(Route::Dialing))
    }

    pub fn open(&mut self, peer: Peer, socket: Arc<TcpStream>) {
        let link =
            Link { socket, backlog: Backlog::default(), last_write: (Instant::now(), u64::MAX), is_behind: false };
        self.routes.insert(peer, Route::Open(link));
    }

    /// A second connection to the peer may still be in its handshake. A process of another job would come back under
    /// a new number, but one of ours must be remembered, or that connection's end would look like a crash.
    pub fn close(&mut self, peer: Peer, is_of_our_job: bool) {
        self.routes.remove(&peer);
        self.routes.extend(is_of_our_job.then_some((peer, Route::Abandoned)));
    }

    /// After a dial has failed. False if the peer's own dial has made it needless.
    pub fn abandon(&mut self, peer: Peer) -> bool {
        self.routes
            .get_mut(&peer)
            .filter(|route| matches!(route, Route::Dialing))
            .map(|route| *route = Route::Abandoned)
            .is_some()
    }

    pub fn is_flushed(&self) -> bool {
        self.behind.is_empty()
    }

    /// What each poll of the lane does.
    pub fn on_poll(&mut self) {
        self.sent_since_poll = 0;
        self.flush();
    }

    fn flush(&mut self) {
        self.polls += 1;
        self.behind.retain(|peer| {
            let Some(Route::Open(link)) = self.routes.get_mut(peer) else { return false };
            if !link.backlog.is_empty() {
                link.write(&[], self.polls - 1);
            }
            link.is_behind = !link.backlog.is_empty();
            link.is_behind
        });
    }

    /// The hub's turn.
    pub fn flush_late(&mut self, hub: &Hub) {
        self.flush();
        self.hub_will_flush = false;
        for peer in &self.behind {
            if let Some(Route::Open(link)) = self.routes.get(peer) {
                hub.flush_when_writable(&link.socket);
            }
        }
    }

    pub fn say_farewell(&mut self, peers: Option<&[Peer]>, streams: &Streams) {
        for peer in peers.map_or_else(|| self.routes.keys().copied().collect(), <[Peer]>::to_vec) {
            if let Some(Route::Open(link)) = self.routes.get_mut(&peer) {
                link.backlog.push(&frame::farewell());
                link.write(&[], self.polls);
                self.note_backlog(peer, streams);
            }
        }
    }

    /// Sees to it that whatever a link holds will be sent.
    fn note_backlog(&mut self, peer: Peer, streams: &Streams) {
        let Some(Route::Open(link)) = self.routes.get_mut(&peer) else { return };
        if link.backlog.is_empty() {
            return;
        }
        if !std::mem::replace(&mut link.is_behind, true) {
            self.behind.push(peer);
        }
        if !std::mem::replace(&mut self.hub_will_flush, true) {
            streams.hub.wait().flush_after(COALESCE_TIME.get().max(BURST_GAP));
        }
    }
}

pub struct Sender {
    streams: &'static Streams,
    lane: usize,
}

impl Sender {
    pub fn new(streams: &'static Streams, lane: usize) -> Self {
        Self { streams, lane }
    }

    /// How much of a message one frame takes.
    pub fn part_len(left: usize) -> usize {
        left.min(LONGEST_PAYLOAD)
    }

    #[inline]
    pub fn send(&self, to: Peer, head: Head, len: usize, fill: impl FnOnce(&mut [u8])) -> bool {
        let mut fill = Some(fill);
        self.send_frame(to, head, len, &mut |out| fill.take().into_iter().for_each(|fill| fill(out)), &[])
    }

    /// For a payload that is in one piece, which the kernel can then take from where it is.
    pub fn send_slice(&self, to: Peer, head: Head, payload: &[u8]) -> bool {
        match payload.len() {
            len @ ..BATCH => self.send(to, head, len, |out| out.copy_from_slice(payload)),
            _ => self.send_frame(to, head, 0, &mut |_| (), payload),
        }
    }

    /// The payload is `len` bytes that `fill` writes, then `rest`.
    #[inline(never)]
    fn send_frame(&self, to: Peer, head: Head, len: usize, fill: &mut dyn FnMut(&mut [u8]), rest: &[u8]) -> bool {
        if len + rest.len() > LONGEST_PAYLOAD {
            return false;
        }
        let routes = &mut *self.streams.outgoing[self.lane].lock().unwrap();
        let link = match routes.routes.entry(to).or_insert_with(|| self.dial(to)) {
            Route::Open(link) if link.backlog.bytes().len() < BATCH && routes.sent_since_poll < BETWEEN_POLLS => link,
            route => return matches!(route, Route::Abandoned),
        };
        routes.sent_since_poll += LEAST_WEIGHT.max(len + rest.len());
        link.backlog.push(&frame::header(head, len + rest.len()));
        fill(link.backlog.room(len));
        link.backlog.commit(len);
        let is_small = link.backlog.bytes().len() + rest.len() < BATCH;
        if !(is_small && link.is_in_burst(routes.polls) && !COALESCE_TIME.get().is_zero()) {
            link.write(rest, routes.polls);
        }
        if !(link.backlog.is_empty() || link.is_behind && routes.hub_will_flush) {
            routes.note_backlog(to, self.streams);
        }
        true
    }

    #[cold]
    fn dial(&self, to: Peer) -> Route {
        // Only the contact of a process that has exited is forgotten.
        let Some(contact) = self.streams.directory.lock().unwrap().contact(to) else { return Route::Abandoned };
        self.streams.hub.wait().dial(contact, Purpose::Lane(self.lane), None);
        Route::Dialing
    }
}
