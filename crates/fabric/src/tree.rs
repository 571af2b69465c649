//! The routes to one destination. A switch forwards by destination alone, so they form a tree.

use crate::graph::Graph;

/// The exit of a switch that forwards on no channel: the destination's own, or one without a route.
pub const NONE: usize = usize::MAX;

/// Turns the traffic that starts at each switch into the traffic that passes it, given each switch's exit channel.
/// Returns the switches, each before the one it forwards to. Those on a forwarding loop are left out.
pub fn accumulate(graph: &Graph, exits: &[usize], flow: &mut [u64]) -> Vec<usize> {
    let parent = |switch: usize| graph.channels.get(exits[switch]).map(|channel| channel.to);
    let mut children = vec![0u32; exits.len()];
    (0..exits.len()).filter_map(parent).for_each(|parent| children[parent] += 1);
    let mut order = Vec::with_capacity(exits.len());
    order.extend((0..exits.len()).filter(|&switch| children[switch] == 0));
    let mut visited = 0;
    while let Some(&switch) = order.get(visited) {
        visited += 1;
        if let Some(parent) = parent(switch) {
            flow[parent] += flow[switch];
            children[parent] -= 1;
            if children[parent] == 0 {
                order.push(parent);
            }
        }
    }
    order
}

/// The channels from `first` to the root of a tree.
#[inline]
pub fn path(graph: &Graph, exits: &[usize], first: usize) -> impl Iterator<Item = usize> {
    let channel = |channel| (channel != NONE).then_some(channel);
    std::iter::successors(channel(first), move |&last| channel(exits[graph.channels[last].to]))
}

/// Each turn that a tree takes: the switch that sends into it, its entry and its exit.
pub fn turns(graph: &Graph, exits: &[usize]) -> impl Iterator<Item = (usize, usize, usize)> {
    exits.iter().enumerate().filter_map(|(switch, &entry)| {
        let exit = exits[graph.channels.get(entry)?.to];
        (exit != NONE).then_some((switch, entry, exit))
    })
}

/// Each switch's exit channel, given its exit port.
pub fn of_ports(graph: &Graph, ports: &[u8]) -> Vec<usize> {
    ports.iter().enumerate().map(|(switch, &port)| graph.channel_at(switch, port).unwrap_or(NONE)).collect()
}
