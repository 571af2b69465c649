//! Ports, and the other way for two jobs to find each other: a socket of the user's.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::os::fd::OwnedFd;
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use muster_base::{Result, error};
use muster_transport::Contact;
use rustix::event::{PollFd, PollFlags};

use crate::{Comm, runtime};

/// The start of a port's name, with the version of what follows: the owner's contact and the port's number, in hex.
const PREFIX: &str = "muster1:";
/// The start of what two leaders swap, with its version.
const MARK: [u8; 8] = *b"MUSTER:1";

type Callers = Arc<Mutex<mpsc::Receiver<TcpStream>>>;

/// The open ports of this process, by name.
static PORTS: Mutex<BTreeMap<String, Callers>> = Mutex::new(BTreeMap::new());

/// The name lets whoever has it connect to this process.
pub fn open_port() -> Result<String> {
    let streams = runtime::get().streams();
    let contact = streams.contact().map_err(|cause| error!(Other, "cannot listen for other jobs: {cause}"))?;
    let number = muster_bootstrap::random();
    let name = PREFIX.to_owned() + &hex::encode([&contact.to_bytes()[..], &number.to_le_bytes()].concat());
    PORTS.lock().unwrap().insert(name.clone(), Arc::new(Mutex::new(streams.open_port(number))));
    Ok(name)
}

pub fn close_port(name: &str) -> Result<()> {
    PORTS.lock().unwrap().remove(name.trim()).ok_or_else(|| not_ours(name))?;
    runtime::get().streams().close_port(parse(name)?.1);
    Ok(())
}

fn not_ours(name: &str) -> muster_base::Error {
    error!(Port, "port_name {name:?} is not a port that this process has open")
}

/// People paste port names, and read them from files with the line's end.
fn parse(name: &str) -> Result<(Contact, u64)> {
    let parts = || {
        let bytes = hex::decode(name.trim().strip_prefix(PREFIX)?).ok()?;
        let (contact, number) = bytes.split_at_checked(Contact::BYTES)?;
        Some((Contact::from_bytes(contact)?, u64::from_le_bytes(number.try_into().ok()?)))
    };
    parts().ok_or_else(|| error!(Port, "port_name {name:?} did not come from MPI_Open_port of this version of Muster"))
}

/// Waits for a caller that is still there, and swaps offers with it.
pub(super) fn answer(name: &str, offer: &[u8]) -> Result<Vec<u8>> {
    let callers = PORTS.lock().unwrap().get(name.trim()).cloned().ok_or_else(|| not_ours(name))?;
    let swapped = callers
        .lock()
        .unwrap()
        .iter()
        .find_map(|mut caller| send(&mut caller, offer).and_then(|()| receive(&mut caller)).ok());
    swapped.ok_or_else(|| error!(Port, "the port was closed before anyone connected"))
}

impl Comm {
    /// Only the root calls `port`.
    pub fn accept(&self, root: u32, port: impl FnOnce() -> Result<String>) -> Result<Self> {
        self.meet(root, |offer| {
            let name = port()?;
            self.wait_aside(move || answer(&name, &offer))
        })
    }

    /// Only the root calls `port`, for its name and how long to wait for the other side to accept.
    pub fn connect(&self, root: u32, port: impl FnOnce() -> Result<(String, Option<Duration>)>) -> Result<Self> {
        self.meet(root, |offer| {
            let (name, patience) = port()?;
            let (owner, number) = parse(&name)?;
            let call = move || {
                let mut socket = runtime::get().streams().call(owner, number)?;
                socket.set_read_timeout(patience)?;
                // The acceptor speaks first, so it never mistakes a caller that has given up for one that is there.
                let theirs = receive(&mut socket)?;
                send(&mut socket, &offer).map(|()| theirs)
            };
            self.wait_aside(move || {
                call().map_err(|cause| match cause.kind() {
                    io::ErrorKind::WouldBlock => {
                        error!(Port, "{} did not accept in time; connect_timeout sets the limit", owner.id)
                    }
                    io::ErrorKind::UnexpectedEof => error!(Port, "{} closed the port without accepting", owner.id),
                    _ => error!(Port, "cannot reach the port of {}: {cause}", owner.id),
                })
            })
        })
    }

    /// For a communicator of this process alone, and a socket whose other end does the same.
    pub fn join_over(&self, socket: OwnedFd) -> Result<Self> {
        self.meet(0, |offer| {
            self.wait_aside(move || {
                let mut socket = Patient(socket.into());
                let theirs = send(&mut socket, &offer).and_then(|()| receive(&mut socket));
                theirs.map_err(|cause| error!(Arg, "fd is not a socket with MPI_Comm_join at its other end: {cause}"))
            })
        })
    }
}

fn send(socket: &mut impl Write, offer: &[u8]) -> io::Result<()> {
    socket.write_all(&[&MARK, &(offer.len() as u64).to_le_bytes(), offer].concat())
}

/// Reads no byte past the offer.
fn receive(socket: &mut impl Read) -> io::Result<Vec<u8>> {
    let (mut header, mut offer) = ([[0; 8]; 2], Vec::new());
    socket.read_exact(header.as_flattened_mut())?;
    if header[0] != MARK {
        return Err(io::Error::other("it is not this version of Muster"));
    }
    let len = u64::from_le_bytes(header[1]);
    if socket.take(len).read_to_end(&mut offer)? as u64 != len {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(offer)
}

/// The user's socket, which may be nonblocking.
struct Patient(TcpStream);

impl Patient {
    fn when(&mut self, ready: PollFlags) -> io::Result<&mut TcpStream> {
        rustix::event::poll(&mut [PollFd::new(&self.0, ready)], None)?;
        Ok(&mut self.0)
    }
}

impl Read for Patient {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.when(PollFlags::IN)?.read(bytes)
    }
}

impl Write for Patient {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.when(PollFlags::OUT)?.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
