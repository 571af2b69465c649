//! Who a process is, how to reach it, and its number in this process.

use std::collections::HashMap;
use std::fmt;
use std::net::SocketAddr;

use serde::{Deserialize, Serialize};

use crate::Peer;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ProcessId {
    pub job: u64,
    pub rank: u32,
}

impl fmt::Display for ProcessId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "rank {} of job {:016x}", self.rank, self.job)
    }
}

pub(super) type Key = [u8; 16];

/// Whoever has it may connect to the process.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Contact {
    pub id: ProcessId,
    pub(super) address: SocketAddr,
    pub(super) key: Key,
}

impl Contact {
    pub const BYTES: usize = 56;
    /// Bytes that are no contact.
    pub const NONE: [u8; Self::BYTES] = [u8::MAX; Self::BYTES];

    pub fn to_bytes(self) -> [u8; Self::BYTES] {
        let mut bytes = [0; Self::BYTES];
        postcard::to_slice(&self, &mut bytes).expect("the longest contact fits");
        bytes
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        postcard::from_bytes(bytes).ok()
    }
}

/// A rank of our own job is its own number. Other processes get the numbers after those, each used only once.
pub(super) struct Directory {
    job: u64,
    size: u32,
    next: Peer,
    foreigners: HashMap<ProcessId, Peer>,
    contacts: HashMap<Peer, Contact>,
}

impl Directory {
    pub fn new(job: u64, size: u32) -> Self {
        Self { job, size, next: size, foreigners: HashMap::new(), contacts: HashMap::new() }
    }

    pub fn find(&self, id: ProcessId) -> Option<Peer> {
        if id.job == self.job { Some(id.rank) } else { self.foreigners.get(&id).copied() }
    }

    pub fn number(&mut self, id: ProcessId) -> Peer {
        self.find(id).unwrap_or_else(|| {
            self.foreigners.insert(id, self.next);
            self.next += 1;
            self.next - 1
        })
    }

    pub fn learn(&mut self, contact: Contact) -> Peer {
        let peer = self.number(contact.id);
        self.contacts.insert(peer, contact);
        peer
    }

    pub fn identify(&self, peer: Peer) -> Option<ProcessId> {
        if peer < self.size { Some(ProcessId { job: self.job, rank: peer }) } else { Some(self.contact(peer)?.id) }
    }

    pub fn contact(&self, peer: Peer) -> Option<Contact> {
        self.contacts.get(&peer).copied()
    }

    /// For a process that has exited.
    pub fn forget(&mut self, peer: Peer, id: ProcessId) {
        self.foreigners.remove(&id);
        self.contacts.remove(&peer);
    }
}
