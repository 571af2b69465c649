//! A fabric's subnets: the sets of switches that cables join. Hosts forward nothing, so each is routed alone.

use std::collections::{BTreeMap, BTreeSet};

use muster_base::Result;

use crate::graph::Graph;
use crate::model::{End, Fabric};

const HIGHEST_LID: usize = 0xbfff;
pub const MOST_SWITCHES: usize = 8192;

/// A forwarding table's "no route".
pub const NO_PORT: u8 = 255;

/// One subnet's forwarding tables: the exit port by address, then by switch.
pub type Tables = Vec<Vec<u8>>;

pub struct Subnet {
    /// Each switch's node in the fabric.
    pub switches: Vec<usize>,
    /// And that node's GUID.
    pub guids: Vec<u64>,
    pub graph: Graph,
    /// By rising LID.
    pub addresses: Vec<Address>,
}

/// A destination in the forwarding tables.
#[derive(Clone, Copy)]
pub struct Address {
    pub end: End,
    pub guid: u64,
    pub lid: u16,
    /// Which of its port's LIDs this is, from 0.
    pub alias: u16,
    pub role: Role,
    /// The last switch on the way here, and its exit port.
    pub switch: usize,
    pub port: u8,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Host,
    Aggregation,
    Switch,
}

impl Subnet {
    /// The ports with one of these roles, each once.
    pub fn ports(&self, roles: &[Role]) -> impl Iterator<Item = &Address> {
        self.addresses.iter().filter(move |address| address.alias == 0 && roles.contains(&address.role))
    }

    /// How many of them each switch has.
    pub fn count(&self, roles: &[Role]) -> Vec<u64> {
        let mut count = vec![0; self.switches.len()];
        self.ports(roles).for_each(|address| count[address.switch] += 1);
        count
    }

    /// Where a channel starts.
    pub fn end(&self, channel: usize) -> End {
        let channel = &self.graph.channels[channel];
        End { node: self.switches[channel.from], port: channel.port }
    }
}

impl Fabric {
    /// There may be several, if each host has a port on one that it shares with any other host.
    pub(crate) fn subnets(&self) -> Result<Vec<Subnet>> {
        // Each switch's subnet, and its number there.
        let mut place = vec![None; self.nodes.len()];
        let mut parts = Vec::new();
        for first in (0..self.nodes.len()).filter(|&node| self.nodes[node].is_switch()) {
            if place[first].is_some() {
                continue;
            }
            place[first] = Some((parts.len(), 0));
            let (mut switches, mut visited) = (vec![first], 0);
            while let Some(&switch) = switches.get(visited) {
                visited += 1;
                for (_, far) in self.nodes[switch].cables() {
                    if self.nodes[far.node].is_switch() && place[far.node].is_none() {
                        place[far.node] = Some((parts.len(), 0));
                        switches.push(far.node);
                    }
                }
            }
            switches.sort();
            switches.iter().enumerate().for_each(|(number, &node)| place[node] = Some((parts.len(), number)));
            parts.push(switches);
        }
        self.ensure_whole(&parts, &place)?;
        parts.into_iter().map(|switches| self.subnet(switches, &place)).collect()
    }

    fn ensure_whole(&self, parts: &[Vec<usize>], place: &[Option<(usize, usize)>]) -> Result<()> {
        // Each host's first card, and the subnets it is on. A cable between two hosts is a subnet too.
        let mut hosts = BTreeMap::new();
        for (index, node) in self.nodes.iter().enumerate().filter(|(_, node)| node.is_host()) {
            let subnet = |far: End| place[far.node].map_or(parts.len() + index.min(far.node), |place| place.0);
            let host = hosts.entry(node.host_name().ok_or(index)).or_insert((index, BTreeSet::new()));
            host.1.extend(node.cables().map(|(_, far)| subnet(far)));
        }
        // A card that names no host may sit in any of them, so it is enough that some host is on its subnet.
        let named: BTreeSet<_> = hosts.iter().filter(|host| host.0.is_ok()).flat_map(|host| host.1.1.clone()).collect();
        hosts.retain(|name, (_, subnets)| name.is_ok() || subnets.is_empty() || !subnets.is_subset(&named));
        let mut groups = BTreeMap::<_, Vec<usize>>::new();
        hosts.into_values().for_each(|(card, subnets)| groups.entry(subnets).or_default().push(card));
        let mut groups: Vec<_> = groups.into_iter().collect();
        groups.sort_by_key(|group| group.1.len());

        let split = |node: usize, what| {
            self.error(self.nodes[node].line, format_args!("the fabric is split: {} {what}", self.node_name(node)))
        };
        for (index, (subnets, few)) in groups.iter().enumerate() {
            if subnets.is_empty() {
                return Err(split(few[0], "has no cable".to_owned()));
            }
            if let Some((_, many)) = groups[index + 1..].iter().rfind(|other| other.0.is_disjoint(subnets)) {
                let (other, few_count, many_count) = (self.node_name(many[0]), few.len(), many.len());
                return Err(split(
                    few[0],
                    format!("cannot reach {other}; the parts have {few_count} and {many_count} hosts"),
                ));
            }
        }
        let used: BTreeSet<_> = groups.iter().flat_map(|group| &group.0).collect();
        match (0..parts.len()).rfind(|part| !used.contains(part)) {
            Some(part) if parts.len() > 1 || !groups.is_empty() => {
                Err(split(parts[part][0], "reaches no host".to_owned()))
            }
            _ => Ok(()),
        }
    }

    fn subnet(&self, switches: Vec<usize>, place: &[Option<(usize, usize)>]) -> Result<Subnet> {
        if let Some(&extra) = switches.get(MOST_SWITCHES) {
            return Err(
                self.error(self.nodes[extra].line, format_args!("a subnet may have {MOST_SWITCHES} switches at most"))
            );
        }
        let mut cables = vec![Vec::new(); switches.len()];
        let mut ports = Vec::new();
        for (switch, &node) in switches.iter().enumerate() {
            let mut add = |end, role, port| {
                ports.push(Address { end, guid: self.port(end).guid, lid: 0, alias: 0, role, switch, port });
            };
            add(End { node, port: 0 }, Role::Switch, 0);
            for (port, far) in self.nodes[node].cables().filter(|(_, far)| far.node != node) {
                match place[far.node] {
                    Some((_, other)) => cables[switch].push((port, other, far.port)),
                    None if self.nodes[far.node].is_aggregation() => add(far, Role::Aggregation, port),
                    None => add(far, Role::Host, port),
                }
            }
        }
        let guids = switches.iter().map(|&node| self.nodes[node].guid).collect();
        Ok(Subnet { guids, graph: Graph::new(&cables), addresses: self.with_lids(ports)?, switches })
    }

    /// One address for each LID of each port. A port keeps the map's LIDs; one without gets the lowest that are free.
    fn with_lids(&self, ports: Vec<Address>) -> Result<Vec<Address>> {
        let mut owners = vec![None; HIGHEST_LID + 1];
        let mut claim = |port: &Address, first: usize| {
            let lids = owners.get_mut(first..first + (1 << self.port(port.end).lmc)).filter(|_| first > 0)?;
            lids.iter().all(Option::is_none).then(|| {
                (0..)
                    .zip(lids)
                    .for_each(|(alias, lid)| *lid = Some(Address { lid: first as u16 + alias, alias, ..*port }));
            })
        };
        let unnumbered: Vec<_> =
            ports.iter().filter(|port| claim(port, self.port(port.end).lid.into()).is_none()).collect();
        let mut free = 1..=HIGHEST_LID;
        for port in unnumbered {
            if !free.any(|lid| lid % (1 << self.port(port.end).lmc) == 0 && claim(port, lid).is_some()) {
                let message = format_args!("the subnet needs more than InfiniBand's {HIGHEST_LID} LIDs");
                return Err(self.error(self.nodes[port.end.node].line, message));
            }
        }
        Ok(owners.into_iter().flatten().collect())
    }
}
