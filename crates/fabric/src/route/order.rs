//! What keeps routes free of credit loops: the channels stand in one order, and a route only ever climbs it.

use fastrand::Rng;

use crate::graph::Graph;
use crate::tree::NONE;

#[derive(Clone)]
pub struct Order {
    /// By channel. Fractions let a channel move between two others.
    rank: Vec<f64>,
    rising: Vec<usize>,
}

impl Order {
    /// Up*/down*: a route goes towards the root, then away from it, and never towards it again.
    ///
    /// The switches are ranked from the bottom. Each time, the one is taken whose place at the bottom forbids the
    /// least `demand`, and without which the rest still hangs together. The last one is the root. On a fat tree,
    /// damaged or not, this forbids no shortest path between hosts. `bias` scales each switch's figure.
    pub fn up_down(graph: &Graph, demand: &[u64], bias: &[f64]) -> Self {
        let switches = graph.switches();
        let through = |entry: usize| graph.exits(graph.channels[entry].to).map(move |exit| graph.turn(entry, exit));
        let mut transit: Vec<u64> = (0..switches)
            .map(|switch| graph.entries(switch).flat_map(|(entry, _)| through(entry)).map(|turn| demand[turn]).sum())
            .collect();
        let mut rank = vec![f64::NAN; graph.channels.len()];
        let mut taken = vec![false; switches];
        // A switch that holds the rest together goes on doing so until one of its neighbours is taken.
        let mut holds = vec![false; switches];
        let mut height = 1;
        while height < switches {
            let figure = |switch: &usize| transit[*switch] as f64 * bias[*switch];
            let free = (0..switches).filter(|&switch| !taken[switch] && !holds[switch]);
            let lowest = free.min_by(|a, b| figure(a).total_cmp(&figure(b))).expect("a spanning tree has a leaf");
            let rest = |switch: usize| !taken[switch] && switch != lowest;
            if graph.search_within((0..switches).find(|&s| rest(s)), rest).order.len() < switches - height {
                holds[lowest] = true;
                continue;
            }
            taken[lowest] = true;
            for up in graph.exits(lowest).filter(|&up| !taken[graph.channels[up].to]) {
                let (above, down) = (graph.channels[up].to, graph.channels[up].back);
                (rank[up], rank[down]) = (height as f64, (2 * switches - height) as f64);
                holds[above] = false;
                for exit in graph.exits(above).filter(|&exit| rank[exit].is_nan()) {
                    transit[above] -=
                        demand[graph.turn(up, exit)] + demand[graph.turn(graph.channels[exit].back, down)];
                }
            }
            height += 1;
        }
        let mut order = Self { rising: (0..rank.len()).collect(), rank };
        order.renumber();
        order
    }

    #[inline]
    pub fn allows(&self, entry: usize, exit: usize) -> bool {
        exit == NONE || self.rank[entry] < self.rank[exit]
    }

    /// A tree of allowed routes to `root`, if every switch has an allowed route there at all. Each switch takes its
    /// highest usable exit, which shuts out the fewest of the channels that lead to it.
    pub fn surest_tree(&self, graph: &Graph, root: usize) -> Option<Vec<usize>> {
        let mut exits = vec![NONE; graph.switches()];
        let mut joined = 1;
        for &id in self.rising.iter().rev() {
            let channel = &graph.channels[id];
            if channel.from != root && exits[channel.from] == NONE && (channel.to == root || exits[channel.to] != NONE)
            {
                exits[channel.from] = id;
                joined += 1;
            }
        }
        (joined == exits.len()).then_some(exits)
    }

    /// Moves each channel in turn to the place where the allowed turns have the most `worth`. `heat` blurs the choice.
    pub fn sift(&mut self, graph: &Graph, worth: &[f64], heat: f64, random: &mut Rng) {
        // The ranks at which passing another channel gains or loses a turn.
        let mut steps = Vec::new();
        for (id, channel) in graph.channels.iter().enumerate() {
            let gains = graph.entries(channel.from).map(|(entry, _)| (self.rank[entry], worth[graph.turn(entry, id)]));
            let losses = graph.exits(channel.to).map(|exit| (self.rank[exit], -worth[graph.turn(id, exit)]));
            steps.clear();
            steps.extend(gains.chain(losses).filter(|step| step.1 != 0.0));
            steps.sort_by(|a, b| a.0.total_cmp(&b.0));
            steps.push((self.rank.len() as f64, 0.0));
            let (mut below, mut allowed) = (-1.0, 0.0);
            let mut best = (f64::MIN, 0.0..0.0);
            for &(above, change) in &steps {
                // Gumbel noise: each gap wins with the Boltzmann probability of its worth.
                let blurred = allowed - (heat + 1e-9) * libm::log(-libm::log(random.f64()));
                if blurred > best.0 {
                    best = (blurred, below..above);
                }
                (below, allowed) = (above, allowed + change);
            }
            self.rank[id] = best.1.start + (best.1.end - best.1.start) * (0.01 + 0.98 * random.f64());
        }
        self.renumber();
    }

    fn renumber(&mut self) {
        self.rising.sort_by(|&a, &b| self.rank[a].total_cmp(&self.rank[b]));
        self.rising.iter().enumerate().for_each(|(place, &channel)| self.rank[channel] = place as f64);
    }
}

/// The traffic on each turn if every switch split all-to-all traffic evenly over its shortest ways on.
pub fn demand(graph: &Graph, hosts: &[u64]) -> Vec<u64> {
    let mut demand = vec![0.0; graph.turns()];
    let mut onward = Vec::new();
    for root in (0..graph.switches()).filter(|&root| hosts[root] > 0) {
        let search = graph.search([root]);
        let mut carried = vec![0.0; graph.channels.len()];
        for &switch in search.order[1..].iter().rev() {
            onward.clear();
            onward.extend(
                graph.exits(switch).filter(|&c| search.distance[graph.channels[c].to] < search.distance[switch]),
            );
            let mut share = (hosts[switch] * hosts[root]) as f64 / onward.len() as f64;
            for (entry, _) in graph.entries(switch).filter(|&(entry, _)| carried[entry] > 0.0) {
                let part = carried[entry] / onward.len() as f64;
                onward.iter().for_each(|&exit| demand[graph.turn(entry, exit)] += part);
                share += part;
            }
            onward.iter().for_each(|&exit| carried[exit] = share);
        }
    }
    // Whole numbers subtract exactly, so a switch that nothing passes any more comes out at zero.
    demand.into_iter().map(|pairs: f64| libm::ceil(pairs * 1024.0) as u64).collect()
}
