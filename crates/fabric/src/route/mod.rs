//! Computes forwarding tables, and refuses them unless they pass the same check as anyone else's.

mod balance;
mod order;
mod search;

use std::io::{self, Write};

use muster_base::{Result, ensure};

use crate::check::Report;
use crate::format::gm::{self, RouteTable};
use crate::format::opensm;
use crate::model::Fabric;
use crate::subnet::{Address, Role, Subnet, Tables};
use crate::tree::{self, NONE};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Engine {
    /// Starts from up*/down*, and searches for a loop-free set of turns that balances better.
    Balanced,
    /// Up*/down* from a root of its own choice, balanced within that rule.
    UpDown,
    /// Shortest paths, which have credit loops on most fabrics that are not trees.
    Shortest,
}

pub struct Routes {
    subnets: Vec<(Subnet, Tables)>,
    pub report: Report,
}

/// `effort` scales the work that goes into balancing: 1 is usual, and 0 takes the first loop-free tables.
pub fn route(fabric: &Fabric, engine: Engine, effort: u32) -> Result<Routes> {
    let subnets = fabric.subnets()?.into_iter().map(|subnet| {
        let tables = tables(&subnet, engine, effort);
        (subnet, tables)
    });
    let subnets: Vec<_> = subnets.collect();
    ensure!(!subnets.is_empty(), Arg, "{} has no switch, so there is nothing to route", fabric.source);
    let report = Report::of_tables(fabric, &subnets);
    let safe = report.passed() && report.subnets.iter().all(|verdict| verdict.aggregation.is_sound());
    let advice = if engine == Engine::Shortest { "Use another engine." } else { "This is a fault in Muster." };
    ensure!(safe, Other, "the routes are refused, since they can deadlock or lose packets:\n{report}{advice}");
    Ok(Routes { subnets, report })
}

fn tables(subnet: &Subnet, engine: Engine, effort: u32) -> Tables {
    let graph = &subnet.graph;
    let mut trees = vec![Vec::new(); graph.switches()];
    for tree in search::trees(graph, &subnet.count(&[Role::Host, Role::Aggregation]), engine, effort) {
        let ports = tree.exits.iter().map(|&exit| if exit == NONE { 0 } else { graph.channels[exit].port });
        trees[tree.root].push(ports.collect::<Vec<_>>());
    }
    // A switch's own address shares a host's tree, and so do a port's further LIDs. They follow its first LID.
    let mut given = vec![0; graph.switches()];
    let row = |address: &Address| {
        given[address.switch] += usize::from(address.role != Role::Switch && address.alias == 0);
        let mut ports = trees[address.switch][given[address.switch].max(1) - 1].clone();
        ports[address.switch] = address.port;
        ports
    };
    subnet.addresses.iter().map(row).collect()
}

impl Routes {
    pub fn subnets(&self) -> usize {
        self.subnets.len()
    }

    /// The tables of all subnets, for `opensm -R file -U`, which skips the switches that are not its own.
    pub fn write_tables(&self, out: &mut dyn Write) -> io::Result<()> {
        self.subnets.iter().try_for_each(|(subnet, tables)| opensm::write_tables(subnet, tables, out))
    }

    /// The LIDs that one subnet's tables use, as OpenSM's cache holds them.
    pub fn write_guid2lid(&self, subnet: usize, out: &mut dyn Write) -> io::Result<()> {
        opensm::write_guid2lid(&self.subnets[subnet].0, out)
    }

    pub fn write_source_routes(&self, out: &mut dyn Write) -> io::Result<()> {
        gm::write_routes(self.source_routes(), out)
    }

    /// For each host port, its GUID and the turns that take it to each other one.
    pub(crate) fn source_routes(&self) -> impl Iterator<Item = (u64, RouteTable)> {
        const ENDPOINTS: &[Role] = &[Role::Host, Role::Aggregation];
        self.subnets.iter().flat_map(|(subnet, tables)| {
            let graph = &subnet.graph;
            let rows = subnet.addresses.iter().zip(tables).filter(|(to, _)| to.alias == 0 && to.role != Role::Switch);
            let trees: Vec<_> = rows.map(|(to, ports)| (to, tree::of_ports(graph, ports))).collect();
            subnet.ports(ENDPOINTS).map(move |from| {
                let routes = trees.iter().filter(|(to, _)| to.guid != from.guid).map(|(to, exits)| {
                    let (mut turns, mut entry) = (Vec::new(), from.port);
                    for channel in tree::path(graph, exits, exits[from.switch]).map(|id| graph.channels[id]) {
                        turns.push(i16::from(channel.port) - i16::from(entry));
                        entry = graph.channels[channel.back].port;
                    }
                    turns.push(i16::from(to.port) - i16::from(entry));
                    (to.guid, turns)
                });
                (from.guid, routes.collect())
            })
        })
    }
}
