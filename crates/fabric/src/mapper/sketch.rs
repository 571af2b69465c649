//! The network as far as a mapper knows it. A crossbar is known only by a route to it, so one on a cycle is first
//! drawn several times. A host has one cable and a port has one, so finding two copies to be one merges their
//! neighbours too.

use std::collections::{BTreeMap, HashMap};

use crate::format::gm::switch_guid;
use crate::model::{End, Fabric, Kind, Node};

/// A crossbar, and a port counted from the one by which its route enters.
pub type Socket = (usize, i16);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Peer {
    Host(u64),
    Crossbar(Socket),
}

/// Answers that no one network can give: cables changed under the mapper.
pub struct Contradiction;

#[derive(Clone)]
pub struct Crossbar {
    pub route: Vec<i16>,
    pub ports: BTreeMap<i16, Peer>,
    pub explored: bool,
    /// Where port 0 is on the earlier crossbar that this is a copy of.
    copy_of: Option<Socket>,
}

#[derive(Clone)]
pub struct Sketch {
    /// In the order of discovery. The mapper hangs on port 0 of the first.
    pub crossbars: Vec<Crossbar>,
    /// How many are explored and not known to be copies.
    pub explored: usize,
    hosts: HashMap<u64, Socket>,
    radix: i16,
}

impl Sketch {
    pub fn new(mapper: u64, radix: i16) -> Self {
        let first =
            Crossbar { route: Vec::new(), ports: [(0, Peer::Host(mapper))].into(), explored: false, copy_of: None };
        Self { crossbars: vec![first], explored: 0, hosts: [(mapper, (0, 0))].into(), radix }
    }

    pub fn is_copy(&self, crossbar: usize) -> bool {
        self.crossbars[crossbar].copy_of.is_some()
    }

    pub fn finish(&mut self, crossbar: usize) {
        self.crossbars[crossbar].explored = true;
        self.explored += usize::from(!self.is_copy(crossbar));
    }

    /// The same port on the original.
    pub fn resolve(&self, (mut crossbar, mut port): Socket) -> Socket {
        while let Some((original, offset)) = self.crossbars[crossbar].copy_of {
            (crossbar, port) = (original, port + offset);
        }
        (crossbar, port)
    }

    /// Whether nothing is known at this port of an original, and the crossbar can be wide enough to have it.
    pub fn is_open(&self, (crossbar, port): Socket) -> bool {
        let ports = &self.crossbars[crossbar].ports;
        let mut extremes = ports.keys().take(1).chain(ports.keys().next_back());
        !self.is_copy(crossbar) && !ports.contains_key(&port) && extremes.all(|known| (known - port).abs() < self.radix)
    }

    pub fn route_to(&self, (crossbar, port): Socket) -> Vec<i16> {
        [&self.crossbars[crossbar].route[..], &[port]].concat()
    }

    pub fn add_host(&mut self, socket: Socket, board: u64) -> Result<(), Contradiction> {
        match self.hosts.insert(board, socket) {
            Some(known) => self.merge(known, socket),
            None => self.plug(socket, Peer::Host(board)),
        }
    }

    pub fn add_crossbar(&mut self, socket: Socket) -> Result<(), Contradiction> {
        let ports = [(0, Peer::Crossbar(socket))].into();
        self.crossbars.push(Crossbar { route: self.route_to(socket), ports, explored: false, copy_of: None });
        self.plug(socket, Peer::Crossbar((self.crossbars.len() - 1, 0)))
    }

    /// Puts a host that no longer answers back at the end of its old route, if that port is free.
    pub fn restore_host(&mut self, board: u64, route: &[i16]) -> Option<()> {
        let (last, turns) = route.split_last()?;
        let (crossbar, entry) = turns.iter().try_fold((0, 0), |(crossbar, entry): Socket, turn| {
            match self.crossbars[crossbar].ports.get(&(entry + turn))? {
                Peer::Crossbar(next) => Some(self.resolve(*next)),
                Peer::Host(_) => None,
            }
        })?;
        let socket = (crossbar, entry + last);
        (self.crossbars[crossbar].explored && self.is_open(socket)).then(|| self.add_host(socket, board).ok())?
    }

    fn plug(&mut self, socket: Socket, peer: Peer) -> Result<(), Contradiction> {
        self.settle(vec![(socket, peer)])
    }

    /// Takes two sockets to be the same port.
    pub fn merge(&mut self, a: Socket, b: Socket) -> Result<(), Contradiction> {
        let moved = self.unite(a, b)?;
        self.settle(moved)
    }

    /// Makes the later crossbar a copy of the earlier. Returns what was plugged into the copy.
    fn unite(&mut self, a: Socket, b: Socket) -> Result<Vec<(Socket, Peer)>, Contradiction> {
        let (a, b) = (self.resolve(a), self.resolve(b));
        let (original, copy) = (a.min(b), a.max(b));
        if original.0 == copy.0 {
            return if a == b { Ok(Vec::new()) } else { Err(Contradiction) };
        }
        let crossbar = &mut self.crossbars[copy.0];
        self.explored -= usize::from(crossbar.explored);
        crossbar.copy_of = Some((original.0, original.1 - copy.1));
        Ok(std::mem::take(&mut crossbar.ports).into_iter().map(|(port, peer)| ((copy.0, port), peer)).collect())
    }

    fn settle(&mut self, mut loose: Vec<(Socket, Peer)>) -> Result<(), Contradiction> {
        while let Some((socket, peer)) = loose.pop() {
            let (crossbar, port) = self.resolve(socket);
            match (self.crossbars[crossbar].ports.get(&port).copied(), peer) {
                (None, _) if self.is_open((crossbar, port)) => _ = self.crossbars[crossbar].ports.insert(port, peer),
                (Some(Peer::Crossbar(known)), Peer::Crossbar(new)) => loose.extend(self.unite(known, new)?),
                (Some(known), _) if known == peer => {}
                _ => return Err(Contradiction),
            }
        }
        Ok(())
    }

    /// Numbers the crossbars breadth first from the mapper, and each one's ports from its first cable, so that the
    /// same network gives the same fabric however it was explored.
    pub fn fabric(&self, host_name: impl Fn(u64) -> String, with_loops: bool) -> Fabric {
        let cables = |crossbar: usize| {
            self.crossbars[crossbar].ports.iter().filter_map(move |(&port, &peer)| match peer {
                Peer::Host(_) => Some((port, peer)),
                Peer::Crossbar(far) => {
                    let far = self.resolve(far);
                    (self.crossbars[far.0].explored && (with_loops || far.0 != crossbar))
                        .then_some((port, Peer::Crossbar(far)))
                }
            })
        };
        let (mut order, mut numbers) = (vec![0], HashMap::from([(0, 0)]));
        let mut fabric = Fabric::new("the mapped network");
        while let Some(&crossbar) = order.get(fabric.nodes.len()) {
            let number = fabric.nodes.len();
            fabric.add(Node::new(Kind::Switch, switch_guid(number), &format!("s{number}"), 1, 0));
            for (_, peer) in cables(crossbar) {
                if let Peer::Crossbar((far, _)) = peer {
                    numbers.entry(far).or_insert_with(|| {
                        order.push(far);
                        order.len() - 1
                    });
                }
            }
        }
        let end = |(crossbar, port): Socket| {
            let first = cables(crossbar).next().map_or(port, |first| first.0);
            End { node: numbers[&crossbar], port: (port - first + 1) as u8 }
        };
        for &crossbar in &order {
            for (port, peer) in cables(crossbar) {
                let far = match peer {
                    Peer::Host(board) => {
                        End { node: fabric.add(Node::new(Kind::Adapter, board, &host_name(board), 1, 0)), port: 1 }
                    }
                    Peer::Crossbar(far) => end(far),
                };
                fabric.connect(end((crossbar, port)), far);
            }
        }
        fabric
    }
}
