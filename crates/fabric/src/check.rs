//! Judges routes under all-to-all traffic on one virtual lane: lost pairs, credit loops and load.

use std::collections::HashMap;
use std::fmt;
use std::path::Path;

use muster_base::{Error, Result};

use crate::file::{ROUTES_LIMIT, Text};
use crate::format::gm::{self, SourceRoutes};
use crate::format::opensm;
use crate::model::Fabric;
use crate::subnet::{Address, NO_PORT, Role, Subnet, Tables};
use crate::tree;

const ROLES: [Role; 3] = [Role::Host, Role::Aggregation, Role::Switch];
const EXAMPLES: usize = 5;

pub struct Report {
    pub subnets: Vec<Verdict>,
    /// A sign that the file is cut off, which would explain lost pairs.
    doubt: Option<Error>,
}

/// What one subnet's routes do.
pub struct Verdict {
    /// Between hosts.
    pub hosts: Traffic,
    /// To and from the aggregation nodes inside switches, on top of the hosts' traffic.
    pub aggregation: Traffic,
    /// To and from the switches' own addresses, on top of both. Only management takes these routes.
    pub switches: Traffic,
    /// The most ordered host pairs on one direction of a cable between switches.
    pub busiest: u64,
    /// No routing has a lighter busiest link.
    pub bound: u64,
    busiest_name: String,
    /// The host pairs on each channel.
    pub(crate) load: Vec<u64>,
}

#[derive(Default)]
pub struct Traffic {
    pub ports: u64,
    pub lost: u64,
    examples: Vec<String>,
    /// The ports of a credit loop, each of which can wait for the next. Empty if there is none.
    pub credit_loop: Vec<String>,
}

impl Traffic {
    pub fn is_sound(&self) -> bool {
        self.lost == 0 && self.credit_loop.is_empty()
    }
}

/// Judges a file of forwarding tables or of source routes.
pub fn check(fabric: &Fabric, routes: &Path) -> Result<Report> {
    let subnets = fabric.subnets()?;
    let text = Text::read(routes, ROUTES_LIMIT)?;
    if gm::is_ours(&text) {
        return Report::of_source_routes(fabric, &gm::read_routes(&text)?);
    }
    let (tables, doubt) = opensm::read_tables(&text, fabric, &subnets)?;
    Ok(Report { doubt, ..Report::of_tables(fabric, &subnets.into_iter().zip(tables).collect::<Vec<_>>()) })
}

impl Report {
    pub(crate) fn of_tables(fabric: &Fabric, subnets: &[(Subnet, Tables)]) -> Self {
        Self {
            subnets: subnets.iter().map(|(subnet, tables)| Tally::new(fabric, subnet).tables(tables)).collect(),
            doubt: None,
        }
    }

    pub(crate) fn of_source_routes(fabric: &Fabric, routes: &SourceRoutes) -> Result<Self> {
        let subnets = fabric.subnets()?;
        Ok(Self {
            subnets: subnets.iter().map(|subnet| Tally::new(fabric, subnet).source_routes(routes)).collect(),
            doubt: None,
        })
    }

    /// Whether every host reaches every other, without a credit loop.
    pub fn passed(&self) -> bool {
        self.subnets.iter().all(|verdict| verdict.hosts.is_sound())
    }
}

/// Adds up one subnet's routes. A pair counts under the later of its two roles.
struct Tally<'a> {
    fabric: &'a Fabric,
    subnet: &'a Subnet,
    load: Vec<u64>,
    /// For each turn, the first role under which a route that arrives takes it.
    taken: Vec<Option<Role>>,
    traffic: [Traffic; 3],
}

impl<'a> Tally<'a> {
    fn new(fabric: &'a Fabric, subnet: &'a Subnet) -> Self {
        let (load, taken) = (vec![0; subnet.graph.channels.len()], vec![None; subnet.graph.turns()]);
        let traffic = ROLES.map(|role| Traffic { ports: subnet.ports(&[role]).count() as u64, ..Traffic::default() });
        Self { fabric, subnet, load, taken, traffic }
    }

    fn take(&mut self, entry: usize, exit: usize, role: Role) {
        let taken = &mut self.taken[self.subnet.graph.turn(entry, exit)];
        *taken = Some(taken.map_or(role, |earlier| earlier.min(role)));
    }

    fn lose(&mut self, from: &Address, to: &Address, why: impl FnOnce() -> String) {
        let traffic = &mut self.traffic[from.role.max(to.role) as usize];
        traffic.lost += 1;
        if traffic.examples.len() < EXAMPLES {
            let [from, to] = [from, to].map(|address| self.fabric.node_name(address.end.node));
            traffic.examples.push(format!("{from} to {to}: {}", why()));
        }
    }

    fn tables(mut self, tables: &Tables) -> Verdict {
        let (subnet, graph) = (self.subnet, &self.subnet.graph);
        let hosts = subnet.count(&[Role::Host]);
        let mut senders = vec![Role::Switch; graph.switches()];
        subnet.ports(&ROLES).for_each(|from| senders[from.switch] = senders[from.switch].min(from.role));
        for (to, ports) in subnet.addresses.iter().zip(tables) {
            let exits = tree::of_ports(graph, ports);
            let mut flow = hosts.clone();
            let order = tree::accumulate(graph, &exits, &mut flow);
            let mut arrives = vec![false; graph.switches()];
            for &switch in order.iter().rev() {
                let delivers = switch == to.switch && ports[switch] == to.port;
                arrives[switch] = graph.channels.get(exits[switch]).map_or(delivers, |channel| arrives[channel.to]);
            }
            let mut passing = senders.clone();
            for &switch in order.iter().filter(|&&switch| arrives[switch] && switch != to.switch) {
                let (exit, next) = (exits[switch], graph.channels[exits[switch]].to);
                if to.role == Role::Host && to.alias == 0 {
                    self.load[exit] += flow[switch];
                }
                passing[next] = passing[next].min(passing[switch]);
                if next != to.switch {
                    self.take(exit, exits[next], passing[switch].max(to.role));
                }
            }
            if arrives.contains(&false) {
                for from in subnet.ports(&ROLES).filter(|from| !arrives[from.switch] && from.end != to.end) {
                    let fabric = self.fabric;
                    self.lose(from, to, || dead_end(fabric, subnet, from.switch, &exits, ports));
                }
            }
        }
        self.verdict()
    }

    fn source_routes(mut self, routes: &SourceRoutes) -> Verdict {
        const ENDPOINTS: &[Role] = &[Role::Host, Role::Aggregation];
        let subnet = self.subnet;
        self.traffic[Role::Switch as usize].ports = 0;
        for from in subnet.ports(ENDPOINTS) {
            for to in subnet.ports(ENDPOINTS).filter(|to| to.end != from.end) {
                let route = routes.get(&from.guid).and_then(|table| table.get(&to.guid));
                let Some(path) = route.and_then(|turns| follow(subnet, from, turns, to)) else {
                    self.lose(from, to, || {
                        route.map_or("there is no route", |_| "the route leads elsewhere").to_owned()
                    });
                    continue;
                };
                let role = from.role.max(to.role);
                path.iter().for_each(|&channel| self.load[channel] += u64::from(role == Role::Host));
                path.windows(2).for_each(|turn| self.take(turn[0], turn[1], role));
            }
        }
        self.verdict()
    }

    /// A cycle of channels in which each turn is taken under `role` or an earlier one.
    fn credit_loop(&self, role: Role) -> Option<Vec<usize>> {
        let graph = &self.subnet.graph;
        let taken = |entry, exit| self.taken[graph.turn(entry, exit)].is_some_and(|first| first <= role);
        let onward = |entry: usize| graph.exits(graph.channels[entry].to).filter(move |&exit| taken(entry, exit));
        // Peel off the channels that wait for nothing. Each one that remains waits for another that remains.
        let mut awaited: Vec<_> = (0..graph.channels.len()).map(|channel| onward(channel).count()).collect();
        let mut free: Vec<_> = (0..awaited.len()).filter(|&channel| awaited[channel] == 0).collect();
        while let Some(exit) = free.pop() {
            for (entry, _) in graph.entries(graph.channels[exit].from).filter(|&(entry, _)| taken(entry, exit)) {
                awaited[entry] -= 1;
                if awaited[entry] == 0 {
                    free.push(entry);
                }
            }
        }
        let mut walk = vec![awaited.iter().position(|&count| count > 0)?];
        let mut step_of = HashMap::new();
        loop {
            let last = walk[walk.len() - 1];
            step_of.insert(last, walk.len() - 1);
            if let Some(&start) = onward(last).filter_map(|exit| step_of.get(&exit)).max() {
                return Some(walk.split_off(start));
            }
            walk.push(onward(last).find(|&exit| awaited[exit] > 0)?);
        }
    }

    fn verdict(mut self) -> Verdict {
        let (fabric, subnet) = (self.fabric, self.subnet);
        if let Some((role, cycle)) = ROLES.into_iter().find_map(|role| Some((role, self.credit_loop(role)?))) {
            self.traffic[role as usize].credit_loop = cycle.iter().map(|&id| fabric.end_name(subnet.end(id))).collect();
        }
        let load = self.load;
        let (busiest_name, busiest) = match load.iter().enumerate().rev().max_by_key(|(_, load)| **load) {
            Some((channel, &load)) => (fabric.end_name(subnet.end(channel)), load),
            None => (String::new(), 0),
        };
        let bound = subnet.graph.load_bound(&subnet.count(&[Role::Host]));
        let [hosts, aggregation, switches] = self.traffic;
        Verdict { hosts, aggregation, switches, busiest, bound, busiest_name, load }
    }
}

/// The channels of a source route, if it ends at `to`.
fn follow(subnet: &Subnet, from: &Address, turns: &[i16], to: &Address) -> Option<Vec<usize>> {
    let graph = &subnet.graph;
    let (last, turns) = turns.split_last()?;
    let (mut switch, mut entry, mut path) = (from.switch, from.port, Vec::new());
    let exit = |entry: u8, turn: i16| u8::try_from(i32::from(entry) + i32::from(turn)).ok();
    for &turn in turns {
        let channel = graph.channel_at(switch, exit(entry, turn)?)?;
        (switch, entry) = (graph.channels[channel].to, graph.channels[graph.channels[channel].back].port);
        path.push(channel);
    }
    (switch == to.switch && exit(entry, *last) == Some(to.port)).then_some(path)
}

/// Says where packets from `start` go astray.
fn dead_end(fabric: &Fabric, subnet: &Subnet, start: usize, exits: &[usize], ports: &[u8]) -> String {
    let path = tree::path(&subnet.graph, exits, exits[start]).take(exits.len());
    let last = path.last().map_or(start, |channel| subnet.graph.channels[channel].to);
    let node = subnet.switches[last];
    let name = fabric.node_name(node);
    match (ports[last], fabric.nodes[node].cables().find(|cable| cable.0 == ports[last])) {
        _ if exits[last] != tree::NONE => format!("packets circle through {name}"),
        (NO_PORT, _) => format!("{name} has no entry"),
        (0, _) => format!("{name} keeps the packets for itself"),
        (port, None) => format!("{name} sends to port {port}, which has no cable"),
        (_, Some((_, far))) => format!("{name} delivers to {}", fabric.node_name(far.node)),
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(doubt) = self.doubt.as_ref().filter(|_| !self.passed()) {
            writeln!(f, "{doubt}")?;
        }
        for (number, verdict) in (1..).zip(&self.subnets) {
            if self.subnets.len() > 1 {
                writeln!(f, "subnet {number}")?;
            }
            let Verdict { hosts, aggregation, switches, busiest, bound, busiest_name, .. } = verdict;
            write!(f, "host ports: {hosts}")?;
            if *busiest > 0 {
                let times = *busiest as f64 / *bound as f64;
                writeln!(
                    f,
                    "busiest link: {busiest} pairs, {times:.2} times the bound of {bound}, out of {busiest_name}"
                )?;
            }
            // Only the first loop is looked for: it would be found again under each later role.
            let mut looped = !hosts.credit_loop.is_empty();
            for (name, traffic) in [("aggregation nodes", aggregation), ("switch addresses", switches)] {
                match traffic.ports {
                    0 => {}
                    ports if looped => writeln!(f, "{name}: {ports}, lost pairs: {}", traffic.lost)?,
                    _ => write!(f, "{name}: {traffic}")?,
                }
                looped |= !traffic.credit_loop.is_empty();
            }
        }
        Ok(())
    }
}

impl fmt::Display for Traffic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, lost pairs: {}, credit loop: ", self.ports, self.lost)?;
        match self.credit_loop.len() {
            0 => writeln!(f, "none")?,
            links => writeln!(f, "YES, over {links} links")?,
        }
        self.examples.iter().try_for_each(|example| writeln!(f, "  lost: {example}"))?;
        self.credit_loop.iter().try_for_each(|port| writeln!(f, "  loop: out of {port}"))
    }
}
