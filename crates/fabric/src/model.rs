//! Nodes, ports and cables.

use std::collections::HashMap;
use std::fmt;

use muster_base::{Error, Result};

use crate::file::error_at;

/// InfiniBand's limit; 255 means "no port" in a forwarding table.
pub(crate) const MOST_PORTS: u8 = 254;

#[derive(Clone, Debug)]
pub struct Fabric {
    /// Where it came from, for messages.
    pub source: String,
    pub nodes: Vec<Node>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Switch,
    Adapter,
    Router,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub kind: Kind,
    pub guid: u64,
    pub description: String,
    /// By port number. Port 0 is a switch's own address, and unused elsewhere.
    pub ports: Vec<Port>,
    pub vendor: u64,
    pub device: u64,
    pub system_guid: u64,
    pub enhanced_port_0: bool,
    /// Where the source declares it.
    pub line: usize,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Port {
    pub guid: u64,
    /// 0 if none is known.
    pub lid: u16,
    /// The port answers to 2^lmc consecutive LIDs.
    pub lmc: u8,
    pub peer: Option<End>,
    pub rate: Option<Rate>,
}

/// One end of a cable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct End {
    pub node: usize,
    pub port: u8,
}

/// A link's width and speed, such as 4xEDR.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rate {
    lanes: u8,
    speed: usize,
}

/// Each speed's data rate in Gbit/s a lane.
const SPEEDS: [(&str, f32); 9] = [
    ("SDR", 2.0),
    ("DDR", 4.0),
    ("QDR", 8.0),
    ("FDR10", 10.0),
    ("FDR", 13.64),
    ("EDR", 25.0),
    ("HDR", 50.0),
    ("NDR", 100.0),
    ("XDR", 200.0),
];

impl Rate {
    pub fn new(lanes: u8, speed: &str) -> Option<Self> {
        Some(Self { lanes, speed: SPEEDS.iter().position(|known| known.0.eq_ignore_ascii_case(speed))? })
    }

    pub fn parse(text: &str) -> Option<Self> {
        let (lanes, speed) = text.split_once(['x', 'X'])?;
        Self::new(lanes.parse().ok()?, speed)
    }

    pub fn gigabits(self) -> f32 {
        f32::from(self.lanes) * SPEEDS[self.speed].1
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.lanes, SPEEDS[self.speed].0)
    }
}

impl Node {
    pub fn new(kind: Kind, guid: u64, description: &str, ports: u8, line: usize) -> Self {
        let mut ports = vec![Port::default(); usize::from(ports) + 1];
        if kind == Kind::Switch {
            ports[0].guid = guid;
        }
        // Any host sets its own description, and it ends up in quotes on one line of our files.
        let printable = |c: char| !c.is_control() && !c.is_whitespace() && !matches!(c, '\u{fffe}' | '\u{ffff}');
        let description = description.replace(|c| !printable(c), " ").replace('"', "'").trim().to_owned();
        Self { kind, guid, description, ports, vendor: 0, device: 0, system_guid: 0, enhanced_port_0: false, line }
    }

    pub fn is_switch(&self) -> bool {
        self.kind == Kind::Switch
    }

    /// Whether this is the adapter inside a switch that does in-network reductions (SHARP).
    pub fn is_aggregation(&self) -> bool {
        !self.is_switch() && self.description.to_ascii_lowercase().contains("aggregation node")
    }

    pub fn is_host(&self) -> bool {
        !self.is_switch() && !self.is_aggregation()
    }

    /// Hosts describe their cards as "NAME CARD". A factory's description is longer, and names no host.
    pub fn host_name(&self) -> Option<&str> {
        let mut words = self.description.split_whitespace();
        words.next().filter(|name| self.is_host() && !name.starts_with("localhost") && words.count() < 2)
    }

    /// The description without the wrapping of "MF0;NAME:MODEL/U1", or failing that the GUID.
    pub fn short_name(&self) -> String {
        match self.description.strip_prefix("MF0;").and_then(|rest| rest.split_once(':')) {
            Some((name, _)) => name.to_owned(),
            None if self.description.is_empty() => format!("{:#018x}", self.guid),
            None => self.description.clone(),
        }
    }

    /// The cabled ports, with their far ends.
    pub fn cables(&self) -> impl Iterator<Item = (u8, End)> {
        self.ports.iter().enumerate().filter_map(|(number, port)| Some((number as u8, port.peer?)))
    }

    /// The port, which a node of unknown size gains if it has to.
    pub(crate) fn grow_to(&mut self, port: u8) -> &mut Port {
        self.ports.resize(self.ports.len().max(usize::from(port) + 1), Port::default());
        &mut self.ports[usize::from(port)]
    }
}

impl Fabric {
    pub fn new(source: &str) -> Self {
        Self { source: source.to_owned(), nodes: Vec::new() }
    }

    pub fn add(&mut self, node: Node) -> usize {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    /// Lays a cable. A node gains the port if it lacks it, and a host's port that has no GUID gets the node's.
    pub fn connect(&mut self, a: End, b: End) {
        for (here, there) in [(a, b), (b, a)] {
            let node = &mut self.nodes[here.node];
            let own_guid = if node.is_switch() { 0 } else { node.guid };
            let port = node.grow_to(here.port);
            port.peer = Some(there);
            if port.guid == 0 {
                port.guid = own_guid;
            }
        }
    }

    pub fn port(&self, end: End) -> &Port {
        &self.nodes[end.node].ports[usize::from(end.port)]
    }

    pub fn port_mut(&mut self, end: End) -> &mut Port {
        &mut self.nodes[end.node].ports[usize::from(end.port)]
    }

    /// The port that holds the GUID and the LID by which `end` is addressed.
    pub fn address(&self, end: End) -> &Port {
        self.port(if self.nodes[end.node].is_switch() { End { port: 0, ..end } } else { end })
    }

    /// Every cabled port with its far end, so each cable from both sides.
    pub fn ends(&self) -> impl Iterator<Item = (End, End)> {
        let nodes = self.nodes.iter().enumerate();
        nodes.flat_map(|(node, data)| data.cables().map(move |(port, far)| (End { node, port }, far)))
    }

    /// Each cable once.
    pub fn cables(&self) -> impl Iterator<Item = (End, End)> {
        self.ends().filter(|(here, there)| here <= there)
    }

    pub(crate) fn node_name(&self, node: usize) -> String {
        let node = &self.nodes[node];
        match node.description.is_empty() {
            true => node.short_name(),
            false => format!("\"{}\" ({:#018x})", node.short_name(), node.guid),
        }
    }

    pub(crate) fn end_name(&self, end: End) -> String {
        format!("{} port {}", self.node_name(end.node), end.port)
    }

    pub(crate) fn error(&self, line: usize, message: impl fmt::Display) -> Error {
        error_at(&self.source, line, message)
    }

    /// Refuses a GUID that two nodes or two ports share.
    pub(crate) fn validated(self) -> Result<Self> {
        let mut owners = HashMap::new();
        for (index, node) in self.nodes.iter().enumerate() {
            let ports = node.ports.iter().filter(|port| port.guid != 0).map(|port| ("port", port.guid));
            for (what, guid) in [("node", node.guid)].into_iter().chain(ports) {
                if let Some(first) = owners.insert((what, guid), index) {
                    return Err(self.duplicate(node.line, what, guid, first));
                }
            }
        }
        Ok(self)
    }

    pub(crate) fn duplicate(&self, line: usize, what: &str, guid: u64, first: usize) -> Error {
        let (name, first_line) = (self.nodes[first].short_name(), self.nodes[first].line);
        self.error(
            line,
            format_args!("duplicate GUID: {guid:#018x} is also a {what} GUID of \"{name}\" on line {first_line}"),
        )
    }

    /// Refuses a cable that its far end does not confirm. `lines` has the line that gave each end its peer.
    pub(crate) fn ensure_two_ended(&self, lines: &HashMap<End, usize>) -> Result<()> {
        for (here, there) in self.ends() {
            let found = match self.nodes[there.node].ports.get(usize::from(there.port)).and_then(|port| port.peer) {
                Some(back) if back == here => continue,
                Some(other) => format!("line {} cables that port to {}", lines[&there], self.end_name(other)),
                None => "no line lists a cable at that port (is the file cut off?)".to_owned(),
            };
            let (from, to) = (self.end_name(here), self.end_name(there));
            return Err(self.error(lines[&here], format_args!("one-ended cable: {from} leads to {to}, but {found}")));
        }
        Ok(())
    }
}
