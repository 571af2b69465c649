//! What has changed between two maps of one fabric.

use std::collections::{BTreeSet, HashMap, HashSet};

use muster_base::{Result, error};

use crate::format::Map;
use crate::hierarchy::Hierarchy;
use crate::model::{End, Fabric, Rate};

/// One line for each change, the missing things first.
pub fn diff(old: &Map, new: &Map) -> Result<Vec<String>> {
    let mut changes = match (old, new) {
        (Map::Cables(old), Map::Cables(new)) => of_cables(&Side::new(old), &Side::new(new)),
        (Map::Hierarchy(old), Map::Hierarchy(new)) => of_hierarchies(old, new),
        _ => return Err(error!(Arg, "a topology.conf has no cables to compare; convert the other map to one first")),
    };
    changes.sort_by_key(|line| {
        ["missing", "moved", "slowed", "faster", "new"].iter().position(|kind| line.starts_with(kind))
    });
    Ok(changes)
}

/// A port as any map knows it: by the GUID that addresses it, and its number.
type Key = (u64, u8);

struct Side<'a> {
    fabric: &'a Fabric,
    ends: HashMap<Key, End>,
    /// The GUIDs of the switches, and of the cabled ports of hosts.
    present: HashSet<u64>,
}

impl<'a> Side<'a> {
    fn new(fabric: &'a Fabric) -> Self {
        let ends: HashMap<_, _> = fabric.ends().map(|(end, _)| ((fabric.address(end).guid, end.port), end)).collect();
        let switches = fabric.nodes.iter().filter(|node| node.is_switch()).map(|node| node.ports[0].guid);
        Self { fabric, present: ends.keys().map(|key| key.0).chain(switches).collect(), ends }
    }

    fn key(&self, end: End) -> Key {
        (self.fabric.address(end).guid, end.port)
    }

    fn peer(&self, key: Key) -> Option<End> {
        self.fabric.port(*self.ends.get(&key)?).peer
    }

    /// The cables that `other` lacks, with a host's end first.
    fn cables_not_in(&self, other: &Self) -> Vec<[End; 2]> {
        let cables = self
            .fabric
            .cables()
            .filter(|&(a, b)| other.peer(self.key(a)).map(|far| other.key(far)) != Some(self.key(b)));
        cables.map(|(a, b)| if self.is_host(b) { [b, a] } else { [a, b] }).collect()
    }

    fn is_host(&self, end: End) -> bool {
        !self.fabric.nodes[end.node].is_switch()
    }

    fn describe(&self, [a, b]: [End; 2]) -> String {
        let (what, word) = if self.is_host(a) { ("host", "on") } else { ("cable", "to") };
        format!("{what}: {} {word} {}", self.fabric.end_name(a), self.fabric.end_name(b))
    }

    fn rate(&self, a: End, b: End) -> Option<Rate> {
        self.fabric.port(a).rate.or(self.fabric.port(b).rate)
    }
}

fn of_cables(old: &Side, new: &Side) -> Vec<String> {
    let mut changes = Vec::new();
    for (kind, here, there) in [("missing", old, new), ("new", new, old)] {
        let lacking = |node: &usize| {
            here.fabric.nodes[*node].is_switch() && !there.present.contains(&here.fabric.nodes[*node].ports[0].guid)
        };
        let switches = (0..here.fabric.nodes.len()).filter(lacking);
        changes.extend(switches.map(|node| format!("{kind} switch: {}", here.fabric.node_name(node))));
    }

    // The new map's ports whose cable is accounted for.
    let mut matched = HashSet::new();
    let mut pairs: Vec<_> = old
        .fabric
        .cables()
        .filter_map(|(a, b)| {
            let (now_a, now_b) = (*new.ends.get(&old.key(a))?, new.peer(old.key(a))?);
            (new.key(now_b) == old.key(b)).then_some(if old.is_host(b) {
                ([b, a], [now_b, now_a])
            } else {
                ([a, b], [now_a, now_b])
            })
        })
        .collect();
    for [a, b] in old.cables_not_in(new) {
        // A cable has moved if one end has stayed plugged in. For a host's cable, that must be the host's end.
        let stayed = [[a, b], [b, a]].into_iter().take(if old.is_host(a) { 1 } else { 2 }).find_map(|was| {
            let now = [*new.ends.get(&old.key(was[0]))?, new.peer(old.key(was[0]))?];
            (new.is_host(now[1]) == old.is_host(was[1]) && !matched.contains(&now[0])).then_some((was, now))
        });
        match stayed {
            Some((was, now)) => {
                changes.push(format!("moved {}, now {}", old.describe(was), new.fabric.end_name(now[1])));
                matched.extend(now);
                pairs.push((was, now));
            }
            None => changes.push(format!("missing {}", old.describe([a, b]))),
        }
    }
    let added = new.cables_not_in(old).into_iter().filter(|cable| !matched.contains(&cable[0]));
    changes.extend(added.map(|cable| format!("new {}", new.describe(cable))));

    for (was, now) in pairs {
        if let Some((before, after)) = old.rate(was[0], was[1]).zip(new.rate(now[0], now[1]))
            && before.gigabits() != after.gigabits()
        {
            let kind = if after.gigabits() < before.gigabits() { "slowed" } else { "faster" };
            changes.push(format!("{kind} {}, from {before} to {after}", new.describe(now)));
        }
    }
    changes
}

fn of_hierarchies(old: &Hierarchy, new: &Hierarchy) -> Vec<String> {
    let change = |host: &&str| match (old.switch_of(host), new.switch_of(host)) {
        (Some(was), None) => Some(format!("missing host: {host} on {was}")),
        (None, Some(now)) => Some(format!("new host: {host} on {now}")),
        (Some(was), Some(now)) if was != now => Some(format!("moved host: {host} on {was}, now {now}")),
        _ => None,
    };
    let mut changes: Vec<_> = old.hosts().union(&new.hosts()).filter_map(change).collect();
    let cables = |hierarchy: &Hierarchy| -> BTreeSet<_> {
        let name = |switch: usize| &hierarchy.switches[switch].name;
        let switches = hierarchy.switches.iter();
        switches
            .flat_map(|above| above.children.iter().map(|&child| format!("{} to {}", name(child), above.name)))
            .collect()
    };
    let (before, after) = (cables(old), cables(new));
    changes.extend(before.difference(&after).map(|cable| format!("missing cable: {cable}")));
    changes.extend(after.difference(&before).map(|cable| format!("new cable: {cable}")));
    changes
}
