//! The thread that makes connections, sends what a sender held back for too long, and wakes sleepers.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::os::fd::{AsFd, OwnedFd};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use muster_base::system;
use rustix::buffer::spare_capacity;
use rustix::event::epoll::{self, CreateFlags, EventData, EventFlags};
use rustix::event::{EventfdFlags, eventfd};
use rustix::io::Errno;
use rustix::net::{AddressFamily, SocketFlags, SocketType};
use rustix::time::{self, Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags, Timespec};

use super::handshake::{Handshake, Hello, Purpose, Step};
use super::{Contact, Streams};

/// Connections that have shown nothing yet. Past this the oldest is dropped, so strangers cannot use up descriptors.
const MOST_UNPROVEN: usize = 128;
/// A dialer that was dropped so tries again.
const ATTEMPTS: u32 = 8;

const LISTENER: u64 = 0;
const DIALS: u64 = 1;
const TIMER: u64 = 2;
const WRITABLE: u64 = 3;
const READABLE: u64 = 4;
const FIRST_GREETING: u64 = 5;

type Reply = mpsc::Sender<io::Result<TcpStream>>;

/// How the rest of the process reaches the thread.
pub struct Hub {
    pub contact: Contact,
    events: OwnedFd,
    timer: OwnedFd,
    dials: mpsc::Sender<Dial>,
    dial_signal: OwnedFd,
}

struct Dial {
    to: Contact,
    purpose: Purpose,
    /// For a port.
    reply: Option<Reply>,
    attempts: u32,
}

/// A connection during its handshake.
struct Greeting {
    socket: TcpStream,
    handshake: Handshake,
    /// To send once the connection is made.
    opening: Vec<u8>,
    received: Vec<u8>,
    dial: Option<Dial>,
}

impl Hub {
    /// The thread begins once the result is in `streams`.
    pub fn start(streams: &'static Streams) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        // A whole job may dial at once. The kernel cuts this down to its own limit.
        rustix::net::listen(&listener, i32::MAX)?;
        listener.set_nonblocking(true)?;
        let (dials, requests) = mpsc::channel();
        let hub = Self {
            contact: Contact { id: streams.me, address: listener.local_addr()?, key: system::random() },
            events: epoll::create(CreateFlags::CLOEXEC)?,
            timer: time::timerfd_create(TimerfdClockId::Monotonic, TimerfdFlags::CLOEXEC | TimerfdFlags::NONBLOCK)?,
            dials,
            dial_signal: eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?,
        };
        for (source, token) in
            [(listener.as_fd(), LISTENER), (hub.dial_signal.as_fd(), DIALS), (hub.timer.as_fd(), TIMER)]
        {
            epoll::add(&hub.events, source, EventData::new_u64(token), EventFlags::IN)?;
        }
        system::spawn_helper("muster-streams", move || {
            let (hub, greetings) = (streams.hub.wait(), BTreeMap::new());
            Worker { streams, hub, listener, requests, greetings, next_token: FIRST_GREETING }.run();
        })?;
        Ok(hub)
    }

    pub fn dial(&self, to: Contact, purpose: Purpose, reply: Option<Reply>) {
        // The thread never ends, and the counter cannot fill.
        let _ = self.dials.send(Dial { to, purpose, reply, attempts: ATTEMPTS });
        let _ = rustix::io::write(&self.dial_signal, &1u64.to_ne_bytes());
    }

    pub fn flush_after(&self, delay: Duration) {
        let it_value = Timespec::try_from(delay).unwrap_or_default();
        let setting = Itimerspec { it_interval: Timespec::default(), it_value };
        time::timerfd_settime(&self.timer, TimerfdTimerFlags::empty(), &setting).expect("the time is valid");
    }

    pub fn flush_when_writable(&self, socket: &TcpStream) {
        // Failing that, the next poll of the lane flushes.
        let _ = self.once(socket, WRITABLE, EventFlags::OUT);
    }

    pub fn ring_when_ready(&self, readiness: &OwnedFd) {
        // Failing that, the sleeper's nap runs out.
        let _ = self.once(readiness, READABLE, EventFlags::IN);
    }

    fn once(&self, source: impl AsFd, token: u64, flags: EventFlags) -> io::Result<()> {
        let (token, flags) = (EventData::new_u64(token), flags | EventFlags::ONESHOT);
        match epoll::modify(&self.events, &source, token, flags) {
            Err(Errno::NOENT) => Ok(epoll::add(&self.events, source, token, flags)?),
            outcome => Ok(outcome?),
        }
    }
}

struct Worker {
    streams: &'static Streams,
    hub: &'static Hub,
    listener: TcpListener,
    requests: mpsc::Receiver<Dial>,
    /// Oldest first.
    greetings: BTreeMap<u64, Greeting>,
    next_token: u64,
}

impl Worker {
    fn run(mut self) {
        let mut events = Vec::with_capacity(64);
        loop {
            // It fails only when the process is stopped and continued.
            let _ = epoll::wait(&self.hub.events, spare_capacity(&mut events), None);
            for event in events.drain(..) {
                match event.data.u64() {
                    LISTENER => self.accept(),
                    DIALS => {
                        let _ = rustix::io::read(&self.hub.dial_signal, &mut [0; 8]);
                        while let Ok(dial) = self.requests.try_recv() {
                            self.dial(dial);
                        }
                    }
                    TIMER | WRITABLE => {
                        let _ = rustix::io::read(&self.hub.timer, &mut [0; 8]);
                        self.streams.outgoing.iter().for_each(|routes| routes.lock().unwrap().flush_late(self.hub));
                        self.streams.doorbell.ring();
                    }
                    READABLE => self.streams.doorbell.ring(),
                    token => self.advance(token),
                }
            }
        }
    }

    fn accept(&mut self) {
        let is_stranger = |(_, greeting): &(_, &Greeting)| greeting.dial.is_none() && greeting.handshake.is_unproven();
        let (oldest, count) = {
            let mut strangers = self.greetings.iter().filter(is_stranger);
            (strangers.next().map(|(&token, _)| token), 1 + strangers.count())
        };
        match self.listener.accept() {
            Ok((socket, _)) => {
                oldest.filter(|_| count >= MOST_UNPROVEN).and_then(|token| self.greetings.remove(&token));
                let handshake = Handshake::accept(self.streams.me, &self.hub.contact.key);
                self.greet(Greeting { socket, handshake, opening: Vec::new(), received: Vec::new(), dial: None });
            }
            Err(cause) if matches!(Errno::from_io_error(&cause), Some(Errno::MFILE | Errno::NFILE)) => match oldest {
                Some(token) => drop(self.greetings.remove(&token)),
                None => (self.streams.on_loss)(self.streams.me.rank, self.streams.me, &cause),
            },
            Err(_) => {}
        }
    }

    fn dial(&mut self, dial: Dial) {
        let connect = || {
            let family = if dial.to.address.is_ipv4() { AddressFamily::INET } else { AddressFamily::INET6 };
            let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
            let socket = rustix::net::socket_with(family, SocketType::STREAM, flags, None)?;
            match rustix::net::connect(&socket, &dial.to.address) {
                Ok(()) | Err(Errno::INPROGRESS) => Ok(socket.into()),
                Err(cause) => Err(cause.into()),
            }
        };
        match connect() {
            Ok(socket) => {
                let (handshake, opening) = Handshake::dial(self.streams.me, dial.to.id, &dial.to.key, dial.purpose);
                self.greet(Greeting { socket, handshake, opening, received: Vec::new(), dial: Some(dial) });
            }
            Err(cause) => self.fail(dial, cause),
        }
    }

    fn greet(&mut self, greeting: Greeting) {
        self.next_token += 1;
        match greeting.socket.set_nonblocking(true).and_then(|()| greeting.socket.set_nodelay(true)) {
            Ok(()) => self.wait_on(self.next_token, greeting),
            Err(cause) => self.give_up(greeting, cause),
        }
    }

    fn wait_on(&mut self, token: u64, greeting: Greeting) {
        let interest = if greeting.opening.is_empty() { EventFlags::IN } else { EventFlags::OUT };
        match self.hub.once(&greeting.socket, token, interest) {
            Ok(()) => drop(self.greetings.insert(token, greeting)),
            Err(cause) => self.give_up(greeting, cause),
        }
    }

    fn advance(&mut self, token: u64) {
        let Some(mut greeting) = self.greetings.remove(&token) else { return };
        match greeting.advance() {
            Ok(Step::Decide(_, hello)) => self.settle(greeting, hello, true),
            Ok(Step::Decided(true, hello)) => self.settle(greeting, hello, false),
            // The arbiter has kept the connection that it dialed, which is on its way here.
            Ok(Step::Decided(false, Hello { purpose: Purpose::Lane(_), .. })) => {}
            Ok(Step::Decided(false, _)) => self.give_up(greeting, io::Error::other("the port is not open")),
            Ok(Step::Reject) => self.give_up(greeting, io::Error::other("another process has taken its address")),
            Err(cause) if cause.kind() != io::ErrorKind::WouldBlock => self.give_up(greeting, cause),
            Ok(Step::Continue(_)) | Err(_) => self.wait_on(token, greeting),
        }
    }

    /// Puts a proven connection to its use. As the arbiter, first tells the other end whether it is wanted.
    fn settle(&mut self, Greeting { mut socket, dial, .. }: Greeting, hello: Hello, is_arbiter: bool) {
        // If this fails the other end has gone, which the connection's user finds out.
        let mut announce = |wanted: bool| drop(socket.write_all(&[wanted.into()][..is_arbiter.into()]));
        match (hello.purpose, dial.and_then(|dial| dial.reply)) {
            (Purpose::Port(_), Some(reply)) => drop(reply.send(socket.set_nonblocking(false).map(|()| socket))),
            (Purpose::Port(port), None) => {
                let queue = self.streams.ports.lock().unwrap().get(&port).cloned();
                announce(queue.is_some());
                if let (Some(queue), Ok(())) = (queue, socket.set_nonblocking(false)) {
                    let _ = queue.send(socket);
                }
            }
            (Purpose::Lane(lane), _) => {
                let other = if hello.from == self.streams.me { hello.to } else { hello.from };
                let peer = self.streams.directory.lock().unwrap().number(other);
                let mut routes = self.streams.outgoing[lane].lock().unwrap();
                let wanted = routes.wants_connection(peer);
                announce(wanted);
                if wanted {
                    let socket = Arc::new(socket);
                    routes.open(peer, socket.clone());
                    drop(routes);
                    self.streams.adopt(lane, peer, other, socket);
                    self.streams.doorbell.ring();
                }
            }
        }
    }

    fn give_up(&mut self, greeting: Greeting, cause: io::Error) {
        let dropped = matches!(cause.kind(), io::ErrorKind::UnexpectedEof | io::ErrorKind::ConnectionReset);
        match greeting.dial {
            Some(dial) if dropped && greeting.handshake.is_unproven() && dial.attempts > 1 => {
                self.dial(Dial { attempts: dial.attempts - 1, ..dial });
            }
            Some(dial) => self.fail(dial, cause),
            None => {}
        }
    }

    fn fail(&self, dial: Dial, cause: io::Error) {
        let cause = io::Error::new(cause.kind(), format!("connecting to {} failed: {cause}", dial.to.address));
        if let Some(reply) = dial.reply {
            let _ = reply.send(Err(cause));
        } else if let Purpose::Lane(lane) = dial.purpose {
            let Some(peer) = self.streams.directory.lock().unwrap().find(dial.to.id) else { return };
            let was_needed = self.streams.outgoing[lane].lock().unwrap().abandon(peer);
            if was_needed {
                (self.streams.on_loss)(peer, dial.to.id, &cause);
                self.streams.doorbell.ring();
            }
        }
    }
}

impl Greeting {
    /// Takes one step, and sends what it says to. A fresh socket always has room for so few bytes.
    fn advance(&mut self) -> io::Result<Step> {
        self.socket.write_all(&std::mem::take(&mut self.opening))?;
        let missing = self.handshake.wants() - self.received.len();
        if (&self.socket).take(missing as u64).read_to_end(&mut self.received)? < missing {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        let step = self.handshake.step(&std::mem::take(&mut self.received));
        if let Step::Continue(reply) | Step::Decide(reply, _) = &step {
            self.socket.write_all(reply)?;
        }
        Ok(step)
    }
}
