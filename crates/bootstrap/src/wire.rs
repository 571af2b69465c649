//! What ranks and their launcher say to each other.
//!
//! The launcher listens on an abstract Unix socket, which has no file to clean up. Its name is in the environment, so
//! it is found behind wrappers that close descriptors. Each end checks that the other is the same user. A frame is a
//! version and a length, 32 bits each, then a message; a descriptor may ride on its first byte.

use std::collections::{BTreeSet, VecDeque};
use std::ffi::OsString;
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::{fmt, slice};

use rustix::io::retry_on_intr;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
};
use rustix::process::Pid;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;
const HEADER: usize = 8;
/// Above the kernel's limit on a command line, which is the largest thing sent.
const LARGEST_MESSAGE: usize = 16 << 20;

/// Which launcher started a process, and as which of its children.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ticket {
    pub launcher: u64,
    pub slot: u32,
}

impl Ticket {
    pub const VARIABLE: &str = "MUSTER_TICKET";

    pub fn parse(text: &str) -> Option<Self> {
        let (launcher, slot) = text.split_once(':')?;
        Some(Self { launcher: u64::from_str_radix(launcher, 16).ok()?, slot: slot.parse().ok()? })
    }
}

impl fmt::Display for Ticket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:x}:{}", self.launcher, self.slot)
    }
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum FromRank {
    Join {
        slot: u32,
    },
    /// Whether MPI is in use, so that an exit would strand the other ranks. Joining sets it.
    Active(bool),
    Abort {
        code: i32,
        reason: String,
    },
    /// For the user, who reads each text once however many ranks send it.
    Warning(String),
    /// Answered once every rank of the job has sent one.
    Exchange(Vec<u8>),
    /// Answered once every new rank has joined.
    Spawn {
        programs: Vec<Program>,
        parent_port: String,
    },
    /// Opens a rank's second line, on which `stall`'s questions and reports pass.
    Watch {
        slot: u32,
    },
    /// From a user, who is answered with a text.
    Status,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum ToRank {
    /// Carries the job's segment.
    Welcome(Place),
    /// Another live process is that rank, so the asker is a child of it.
    Taken,
    /// What each rank sent, in rank order.
    Exchanged(Vec<Vec<u8>>),
    Spawned,
    /// The request failed, for this reason.
    Refused(String),
}

/// A rank's place in its job.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub job: u64,
    pub rank: u32,
    pub size: u32,
    pub app_number: u32,
    pub universe_size: u32,
    pub crowded: bool,
    pub parent_port: Option<String>,
}

/// Some ranks of a job that run the same command.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Program {
    pub count: u32,
    pub command: OsString,
    pub arguments: Vec<OsString>,
    /// Set on top of the launcher's own variables; a later one wins.
    pub environment: Vec<(OsString, OsString)>,
    pub directory: Option<OsString>,
    /// Directories searched for the command before `PATH`.
    pub search_path: Vec<OsString>,
}

const NAME: &str = "muster/launcher/";

fn address(launcher: u64) -> io::Result<SocketAddr> {
    SocketAddr::from_abstract_name(format!("{NAME}{launcher:016x}"))
}

/// The launchers that run in this network namespace.
pub fn launchers() -> io::Result<BTreeSet<u64>> {
    let sockets = std::fs::read("/proc/net/unix")?;
    let launcher = |line: &str| u64::from_str_radix(line.split_once(NAME)?.1, 16).ok();
    Ok(String::from_utf8_lossy(&sockets).lines().filter_map(launcher).collect())
}

pub fn listen(launcher: u64) -> io::Result<UnixListener> {
    UnixListener::bind_addr(&address(launcher)?)
}

/// One end of a connection to a process of the same user.
#[derive(Debug)]
pub struct Line {
    socket: UnixStream,
    peer: Pid,
    received: Vec<u8>,
    descriptors: VecDeque<OwnedFd>,
}

impl Line {
    pub fn connect(launcher: u64) -> io::Result<Self> {
        Self::new(UnixStream::connect_addr(&address(launcher)?)?)
    }

    pub fn new(socket: UnixStream) -> io::Result<Self> {
        let peer = rustix::net::sockopt::socket_peercred(&socket)?;
        if peer.uid != rustix::process::geteuid() {
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, "the other end belongs to another user"));
        }
        Ok(Self { socket, peer: peer.pid, received: Vec::new(), descriptors: VecDeque::new() })
    }

    pub fn peer(&self) -> Pid {
        self.peer
    }

    pub fn send(&self, message: &impl Serialize, descriptor: Option<BorrowedFd<'_>>) -> io::Result<()> {
        let body = postcard::to_allocvec(message).map_err(io::Error::other)?;
        let frame = [&VERSION.to_le_bytes()[..], &(body.len() as u32).to_le_bytes(), &body].concat();
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        if let Some(descriptor) = &descriptor {
            control.push(SendAncillaryMessage::ScmRights(slice::from_ref(descriptor)));
        }
        let mut rest = &frame[..];
        while !rest.is_empty() {
            let data = [IoSlice::new(rest)];
            let sent = retry_on_intr(|| rustix::net::sendmsg(&self.socket, &data, &mut control, SendFlags::NOSIGNAL))?;
            rest = &rest[sent..];
            control.clear();
        }
        Ok(())
    }

    /// Waits for the next message. A closed connection is `UnexpectedEof`.
    pub fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        self.next_message(RecvFlags::empty())
    }

    /// As [`Line::receive`], but `WouldBlock` unless a whole message is here.
    pub fn try_receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        self.next_message(RecvFlags::DONTWAIT)
    }

    /// The oldest descriptor that came with a message.
    pub fn take_descriptor(&mut self) -> io::Result<OwnedFd> {
        self.descriptors.pop_front().ok_or_else(|| io::Error::other("a descriptor was lost; raise `ulimit -n`"))
    }

    fn next_message<T: DeserializeOwned>(&mut self, flags: RecvFlags) -> io::Result<T> {
        loop {
            if let Some(end) = frame_end(&self.received)? {
                let message = postcard::from_bytes(&self.received[HEADER..end]).map_err(invalid)?;
                self.received.drain(..end);
                return Ok(message);
            }
            self.read_more(flags)?;
        }
    }

    fn read_more(&mut self, flags: RecvFlags) -> io::Result<()> {
        let mut chunk = [0; 2048];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        let flags = flags | RecvFlags::CMSG_CLOEXEC;
        let read = || rustix::net::recvmsg(&self.socket, &mut [IoSliceMut::new(&mut chunk)], &mut control, flags);
        let count = retry_on_intr(read)?.bytes;
        if count == 0 {
            return Err(io::Error::new(io::ErrorKind::UnexpectedEof, "the other end closed the connection"));
        }
        self.received.extend_from_slice(&chunk[..count]);
        for message in control.drain() {
            if let RecvAncillaryMessage::ScmRights(descriptors) = message {
                self.descriptors.extend(descriptors);
            }
        }
        Ok(())
    }
}

impl AsFd for Line {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

/// Where the first frame ends, if all of it is there.
fn frame_end(bytes: &[u8]) -> io::Result<Option<usize>> {
    let ([version, length, ..], _) = bytes.as_chunks() else { return Ok(None) };
    let (version, length) = (u32::from_le_bytes(*version), u32::from_le_bytes(*length) as usize);
    if version != VERSION {
        return Err(invalid(format!("the other end is another version of Muster (protocol {version}, not {VERSION})")));
    }
    if length > LARGEST_MESSAGE {
        return Err(invalid(format!("a message of {length} bytes is over the limit of {LARGEST_MESSAGE}")));
    }
    Ok(Some(HEADER + length).filter(|&end| end <= bytes.len()))
}

fn invalid(cause: impl ToString) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause.to_string())
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn messages_and_descriptors_arrive_in_order() {
        let (near, far) = UnixStream::pair().unwrap();
        let (near, mut far) = (Line::new(near).unwrap(), Line::new(far).unwrap());
        assert_eq!(far.try_receive::<FromRank>().unwrap_err().kind(), io::ErrorKind::WouldBlock);
        let long = FromRank::Abort { code: -3, reason: "é".repeat(9000) };
        near.send(&long, Some(near.as_fd())).unwrap();
        near.send(&FromRank::Active(false), None).unwrap();
        assert_eq!(far.receive::<FromRank>().unwrap(), long);
        assert_eq!(far.receive::<FromRank>().unwrap(), FromRank::Active(false));
        assert!(far.take_descriptor().is_ok() && far.take_descriptor().is_err());
    }

    #[test]
    fn bad_frames_are_refused_with_the_cause() {
        for (frame, cause) in [([9, 0, 0, 0, 1, 0, 0, 0], "another version"), ([1, 0, 0, 0, 0, 0, 0, 9], "limit")] {
            let (mut near, far) = UnixStream::pair().unwrap();
            near.write_all(&frame).unwrap();
            assert!(Line::new(far).unwrap().receive::<FromRank>().unwrap_err().to_string().contains(cause));
        }
    }
}
