//! Which hosts share a switch, and which switches are near each other: what a scheduler and a launcher need of a map.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};

use muster_base::Result;

use crate::file::error_at;
use crate::format::gm::switch_guid;
use crate::model::{End, Fabric, Kind, MOST_PORTS, Node};
use crate::subnet::{Role, Subnet};

#[derive(Debug)]
pub struct Hierarchy {
    pub source: String,
    pub(crate) switches: Vec<Switch>,
    /// Each host's switch, and that switch's place in a walk that finishes one subtree before the next.
    homes: HashMap<String, (usize, usize)>,
    /// The fabric's adapters that are left out, because their description names no host.
    pub unnamed: usize,
}

#[derive(Debug)]
pub(crate) struct Switch {
    pub name: String,
    pub hosts: Vec<String>,
    pub children: Vec<usize>,
    pub line: usize,
}

impl Hierarchy {
    pub(crate) fn new(source: &str, switches: Vec<Switch>) -> Result<Self> {
        let mut parents = vec![0; switches.len()];
        switches.iter().flat_map(|switch| &switch.children).for_each(|&child| parents[child] += 1);
        // A switch is walked once the last of its parents has been, so one on a cycle never is.
        let mut waiting: Vec<_> = (0..switches.len()).rev().filter(|&switch| parents[switch] == 0).collect();
        let (mut homes, mut place) = (HashMap::new(), 0);
        while let Some(switch) = waiting.pop() {
            place += 1;
            for host in &switches[switch].hosts {
                // A name with a domain is also entered under its first part and a dot.
                let host = host.to_ascii_lowercase();
                for key in host.find('.').map(|dot| host[..=dot].to_owned()).into_iter().chain([host]) {
                    homes.entry(key).or_insert((switch, place));
                }
            }
            for &child in switches[switch].children.iter().rev() {
                parents[child] -= 1;
                if parents[child] == 0 {
                    waiting.push(child);
                }
            }
        }
        match switches.iter().zip(parents).rfind(|(switch, parents)| *parents > 0 && !switch.children.is_empty()) {
            Some((switch, _)) => {
                Err(error_at(source, switch.line, format_args!("the switches above {} form a cycle", switch.name)))
            }
            None => Ok(Self { source: source.to_owned(), switches, homes, unnamed: 0 }),
        }
    }

    /// Puts each named host under one of its switches, and joins those into a tree by their distance.
    pub(crate) fn of(fabric: &Fabric) -> Result<Self> {
        let mut subnets = fabric.subnets()?;
        subnets.sort_by_key(|subnet| Reverse(subnet.addresses.len()));
        let mut tree = Builder::default();
        let tops: Vec<_> = subnets.iter().filter_map(|subnet| tree.add_subnet(fabric, subnet)).collect();
        if tops.is_empty() {
            return Err(fabric.error(0, "no adapter on a switch has a host's name as its description"));
        }
        tree.join(tops, "fabric");
        let unnamed = fabric.nodes.iter().filter(|node| node.is_host() && node.host_name().is_none()).count();
        Ok(Self { unnamed, ..Self::new(&fabric.source, tree.switches)? })
    }

    fn home(&self, host: &str) -> Option<(usize, usize)> {
        let host = host.to_ascii_lowercase();
        let other_form = host.split_once('.').map_or_else(|| format!("{host}."), |(short, _)| short.to_owned());
        self.homes.get(&host).or_else(|| self.homes.get(&other_form)).copied()
    }

    /// The switch that a host hangs on. Letter case is ignored, and so is a domain that only one of the names has.
    pub fn switch_of(&self, host: &str) -> Option<&str> {
        self.home(host).map(|(switch, _)| self.switches[switch].name.as_str())
    }

    /// Gives the slots of these hosts to ranks in turn. Yields each rank's host, as its position in `hosts`.
    ///
    /// The first host has rank 0. Ranks fill its switch, then the other switches, near ones after each other, and
    /// last the hosts that the map lacks. With `by_switch` they are dealt to the switches like cards instead.
    pub fn place(&self, hosts: &[(impl AsRef<str>, u32)], by_switch: bool) -> impl Iterator<Item = usize> {
        let place = |host: usize| self.home(hosts[host].0.as_ref()).map(|home| home.1);
        let mut switches = BTreeMap::<_, VecDeque<_>>::new();
        for (host, &(_, slots)) in hosts.iter().enumerate().filter(|(_, host)| host.1 > 0) {
            let (place, start) = (place(host), place(0));
            switches
                .entry((place != start, place.is_none(), place < start, place))
                .or_default()
                .push_back((host, slots));
        }
        let mut switches = VecDeque::from_iter(switches.into_values());
        std::iter::from_fn(move || {
            let free = switches.front_mut()?;
            let host = free[0].0;
            free[0].1 -= 1;
            free.pop_front_if(|(_, slots)| *slots == 0);
            if switches.pop_front_if(|free| free.is_empty()).is_none() && by_switch {
                switches.rotate_left(1);
            }
            Some(host)
        })
    }

    pub(crate) fn hosts(&self) -> BTreeSet<&str> {
        self.switches.iter().flat_map(|switch| &switch.hosts).map(String::as_str).collect()
    }

    pub(crate) fn to_fabric(&self) -> Result<Fabric> {
        let mut fabric = Fabric::new(&self.source);
        for (number, switch) in self.switches.iter().enumerate() {
            fabric.add(Node::new(Kind::Switch, switch_guid(number), &switch.name, 0, switch.line));
        }
        for (number, switch) in self.switches.iter().enumerate() {
            let mut below = switch.children.clone();
            for host in &switch.hosts {
                below.push(fabric.add(Node::new(Kind::Adapter, fabric.nodes.len() as u64, host, 0, switch.line)));
            }
            for child in below {
                let [a, b] = [number, child].map(|node| End { node, port: fabric.nodes[node].ports.len() as u8 });
                if a.port.max(b.port) > MOST_PORTS {
                    return Err(fabric.error(switch.line, format_args!("a switch may have {MOST_PORTS} ports at most")));
                }
                fabric.connect(a, b);
            }
        }
        Ok(fabric)
    }
}

/// A name that is one word in Slurm's lists and in our files.
pub(crate) fn plain(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c), "_")
}

#[derive(Default)]
struct Builder<'a> {
    switches: Vec<Switch>,
    names: HashSet<String>,
    placed: HashSet<&'a str>,
}

impl<'a> Builder<'a> {
    fn add(&mut self, name: &str, hosts: Vec<String>, children: Vec<usize>) -> usize {
        let mut unique = plain(name);
        while !self.names.insert(unique.clone()) {
            unique = format!("{unique}-{}", self.switches.len());
        }
        self.switches.push(Switch { name: unique, hosts, children, line: 0 });
        self.switches.len() - 1
    }

    fn join(&mut self, children: Vec<usize>, name: &str) -> usize {
        if let [only] = children[..] { only } else { self.add(name, Vec::new(), children) }
    }

    /// Adds the hosts that no earlier subnet had. Returns the top of their tree.
    fn add_subnet(&mut self, fabric: &'a Fabric, subnet: &Subnet) -> Option<usize> {
        let mut hosts = vec![BTreeSet::new(); subnet.switches.len()];
        for port in subnet.ports(&[Role::Host]) {
            hosts[port.switch].extend(fabric.nodes[port.end.node].host_name());
        }
        // A host with several cards goes to the fullest of its switches, which keeps a rail-optimised group together.
        let mut fullest: Vec<_> = (0..hosts.len()).collect();
        fullest.sort_by_key(|&switch| Reverse(hosts[switch].len()));
        fullest.into_iter().for_each(|switch| hosts[switch].retain(|host| self.placed.insert(host)));

        let leaves = subnet.graph.tour((0..hosts.len()).filter(|&switch| !hosts[switch].is_empty()));
        // The tour leaves a cluster only when it has finished it, so a cluster is a run of short steps.
        let steps = leaves.windows(2).map(|step| subnet.graph.search([step[0]]).distance[step[1]]);
        let mut clusters = Vec::new();
        for (&leaf, step) in leaves.iter().zip([usize::MAX].into_iter().chain(steps)) {
            let name = fabric.nodes[subnet.switches[leaf]].short_name();
            clusters.push((step, self.add(&name, hosts[leaf].iter().map(|host| plain(host)).collect(), Vec::new())));
        }
        let mut level = 0;
        while let Some(shortest) = clusters.iter().skip(1).map(|cluster| cluster.0).min() {
            level += 1;
            let runs = clusters.chunk_by(|_, next| next.0 == shortest).enumerate().map(|(number, run)| {
                (run[0].0, self.join(run.iter().map(|cluster| cluster.1).collect(), &format!("level{level}-{number}")))
            });
            clusters = runs.collect();
        }
        clusters.first().map(|top| top.1)
    }
}
