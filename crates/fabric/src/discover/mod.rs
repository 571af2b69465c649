//! Walks an InfiniBand subnet breadth first. It sends only Get requests, and needs no subnet manager.

mod umad;

use std::collections::{HashMap, HashSet, VecDeque};
use std::str::FromStr;
use std::{fmt, io};

use muster_base::{Result, error};

use crate::model::{End, Fabric, Kind, MOST_PORTS, Node, Rate};
use umad::{Agent, Data, MOST_HOPS};

const NODE_DESCRIPTION: u16 = 0x10;
const NODE_INFO: u16 = 0x11;
const SWITCH_INFO: u16 = 0x12;
const PORT_INFO: u16 = 0x15;
const MELLANOX_PORT_INFO: u16 = 0xff90;
const MELLANOX: u64 = 0x2c9;
const HAS_EXTENDED_SPEEDS: u64 = 1 << 14;
const LINK_UP: u8 = 5;

/// A local port, written `mlx5_0` or `mlx5_0:1`. What is left open, libibumad chooses.
#[derive(Clone, Debug, Default)]
pub struct Card {
    name: Option<String>,
    port: u8,
}

impl FromStr for Card {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (name, port) = text.split_once(':').unwrap_or((text, "0"));
        Ok(Self { name: Some(name.to_owned()), port: port.parse()? })
    }
}

impl fmt::Display for Card {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.name, self.port) {
            (None, _) => f.write_str("the default InfiniBand port"),
            (Some(name), 0) => f.write_str(name),
            (Some(name), port) => write!(f, "{name}:{port}"),
        }
    }
}

pub struct Discovery {
    pub fabric: Fabric,
    /// The places that did not answer, and may be missing from the map with all that lies behind them.
    pub gaps: Vec<String>,
}

/// Maps the subnets of all these ports into one fabric.
pub fn discover(cards: &[Card]) -> Result<Discovery> {
    let mut walk =
        Walk { fabric: Fabric::new("the discovered fabric"), by_guid: HashMap::new(), extended: HashSet::new() };
    let mut gaps = Vec::new();
    for card in cards {
        let agent = &mut Agent::open(card)?;
        let (home, _) = walk.visit(agent, &[]).map_err(|cause| error!(Io, "{card} does not answer: {cause}"))?;
        let mut queue = VecDeque::from([(home, Vec::new())]);
        while let Some((entry, path)) = queue.pop_front() {
            let node = &walk.fabric.nodes[entry.node];
            for port in if node.is_switch() { 1..=node.ports.len() as u8 - 1 } else { entry.port..=entry.port } {
                let here = End { port, ..entry };
                let onward = [&path[..], &[port]].concat();
                match walk.cross(agent, here, &onward) {
                    Ok(Some((there, _))) if walk.fabric.port(there).peer.is_some() => {
                        let (one, other) = (walk.fabric.end_name(here), walk.fabric.end_name(there));
                        let message = format_args!("duplicate GUID: {one} leads to {other}, which has another cable");
                        return Err(walk.fabric.error(0, message));
                    }
                    Ok(Some((there, is_new))) => {
                        walk.fabric.connect(here, there);
                        walk.fabric.port_mut(there).rate = walk.fabric.port(here).rate;
                        if is_new && walk.fabric.nodes[there.node].is_switch() {
                            queue.push_back((there, onward));
                        }
                    }
                    Ok(None) => {}
                    Err(cause) => gaps.push(format!("no answer from behind {}: {cause}", walk.fabric.end_name(here))),
                }
            }
        }
        if walk.fabric.nodes[home.node].cables().all(|(port, _)| home.port != 0 && port != home.port) {
            return Err(error!(Io, "nothing answers on {card}; is its link up?"));
        }
    }
    Ok(Discovery { fabric: walk.fabric.validated()?, gaps })
}

struct Walk {
    fabric: Fabric,
    by_guid: HashMap<u64, usize>,
    /// The nodes whose ports report FDR and faster speeds in a field of their own.
    extended: HashSet<usize>,
}

impl Walk {
    /// Finds the far end of the cable at `here`, if one is up and not yet known. `path` ends with that port.
    fn cross(&mut self, agent: &mut Agent, here: End, path: &[u8]) -> io::Result<Option<(End, bool)>> {
        if self.fabric.port(here).peer.is_some() {
            return Ok(None);
        }
        let near = &path[..path.len() - 1];
        let info = agent.get(near, PORT_INFO, here.port)?;
        if info[33] >> 4 != LINK_UP {
            return Ok(None);
        }
        if path.len() > MOST_HOPS {
            return Err(io::Error::other(format!("a directed route has {MOST_HOPS} hops at most")));
        }
        // To the standard's fields, FDR10 looks like QDR.
        let mut is_fdr10 = || agent.get(near, MELLANOX_PORT_INFO, here.port).is_ok_and(|info| info[15] & 1 != 0);
        let speed = match (if self.extended.contains(&here.node) { info[62] >> 4 } else { 0 }, info[35] >> 4) {
            (0, 1) => "SDR",
            (0, 2) => "DDR",
            (0, 4) if self.fabric.nodes[here.node].vendor == MELLANOX && is_fdr10() => "FDR10",
            (0, 4) => "QDR",
            (1, _) => "FDR",
            (2, _) => "EDR",
            (4, _) => "HDR",
            (8, _) => "NDR",
            _ => "unknown",
        };
        let lanes = [1, 4, 8, 12, 2].get(info[31].trailing_zeros() as usize);
        self.fabric.port_mut(here).rate = lanes.and_then(|&lanes| Rate::new(lanes, speed));
        self.visit(agent, path).map(Some)
    }

    /// Asks who is at the end of `path`. Returns the port by which we came in, and whether the node is new.
    fn visit(&mut self, agent: &mut Agent, path: &[u8]) -> io::Result<(End, bool)> {
        let info = agent.get(path, NODE_INFO, 0)?;
        let (ports, guid, port) = (info[3].min(MOST_PORTS), number(&info, 12..20), info[36]);
        let kind = match info[2] {
            2 => Kind::Switch,
            3 => Kind::Router,
            _ => Kind::Adapter,
        };
        let known = self.by_guid.get(&guid).copied();
        if usize::from(port) >= known.map_or(usize::from(ports) + 1, |node| self.fabric.nodes[node].ports.len()) {
            return Err(io::Error::other(format!("{guid:#018x} answers from a port {port} that it does not have")));
        }
        if let (Some(node), Kind::Switch) = (known, kind) {
            return Ok((End { node, port }, false));
        }

        let addressed = if kind == Kind::Switch { 0 } else { port };
        let port_info = agent.get(path, PORT_INFO, addressed)?;
        let node = match known {
            Some(node) => node,
            None => {
                let description = agent.get(path, NODE_DESCRIPTION, 0)?;
                let description =
                    String::from_utf8_lossy(description.split(|&byte| byte == 0).next().unwrap_or_default());
                let mut node = Node::new(kind, guid, &description, ports, 0);
                [node.system_guid, node.device, node.vendor] =
                    [4..12, 30..32, 37..40].map(|bytes| number(&info, bytes));
                node.enhanced_port_0 = kind == Kind::Switch && agent.get(path, SWITCH_INFO, 0)?[16] & 0x08 != 0;
                self.by_guid.insert(guid, self.fabric.nodes.len());
                self.fabric.add(node)
            }
        };
        if number(&port_info, 20..24) & HAS_EXTENDED_SPEEDS != 0 {
            self.extended.insert(node);
        }
        let address = self.fabric.port_mut(End { node, port: addressed });
        (address.guid, address.lid) = (number(&info, 20..28), number(&port_info, 16..18) as u16);
        address.lmc = port_info[34] & 7;
        Ok((End { node, port }, known.is_none()))
    }
}

/// A big-endian field.
fn number(data: &Data, bytes: std::ops::Range<usize>) -> u64 {
    data[bytes].iter().fold(0, |number, &byte| number << 8 | u64::from(byte))
}
