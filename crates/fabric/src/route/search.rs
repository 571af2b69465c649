//! Decides which passes of the balancer to spend the effort on. Effort is counted in work, not in time, so the same
//! map always gets the same tables.

use fastrand::Rng;

use super::Engine;
use super::balance::{Balancer, IDLE, Rule, Tree};
use super::order::{self, Order};
use crate::graph::Graph;
use crate::tree;

/// The work of one unit of effort, where a pass costs one for each tree and channel.
const WORK: f64 = 16e7;
const ATTEMPTS: u32 = 4;
/// A busiest link this far above the bound is not worth a search for another order.
const SLACK: f64 = 0.05;
/// The passes over which the tolls rise from the first figure to the last.
const TOLL_PASSES: i32 = 20;
const TOLLS: (f64, f64) = (0.6, 3.0);

#[derive(Clone)]
struct Routing<'a> {
    balancer: Balancer<'a>,
    trees: Vec<Tree>,
}

struct Budget {
    passes: f64,
    spent: f64,
    bound: u64,
}

impl Budget {
    /// Whether to pay for another pass. The more is spent, the further from the bound we settle.
    fn grants(&mut self, busiest: u64) -> bool {
        let used = self.spent / self.passes;
        self.spent += 1.0;
        used < 1.0 && busiest as f64 > self.bound as f64 * (1.0 + SLACK * used)
    }
}

/// One tree for each host, and one for each switch without hosts.
pub fn trees(graph: &Graph, hosts: &[u64], engine: Engine, effort: u32) -> Vec<Tree> {
    let demand = order::demand(graph, hosts);
    let tour = graph.tour((0..graph.switches()).filter(|&switch| hosts[switch] > 0));
    let plant = |bias: &[f64], rule| {
        let mut balancer = Balancer::new(graph, hosts, Order::up_down(graph, &demand, bias), rule);
        let loaded = tour.iter().flat_map(|&root| (0..hosts[root]).map(move |_| (root, true)));
        let idle = (0..graph.switches()).filter(|&root| hosts[root] == 0).map(|root| (root, false));
        let trees = loaded.chain(idle).map(|(root, loaded)| balancer.plant(root, loaded)).collect();
        Routing { balancer, trees }
    };
    let even = vec![1.0; graph.switches()];
    if engine == Engine::Shortest {
        return plant(&even, Rule::Free).trees;
    }

    let mut best = plant(&even, Rule::Forbidden);
    let pass = (best.trees.len() * graph.channels.len().max(1)) as f64;
    // However large the fabric, the first passes are worth their time.
    let passes = f64::from(effort) * (WORK / pass).max(3.0);
    let mut budget = Budget { passes, spent: 0.0, bound: graph.load_bound(hosts) };
    best.level(&mut budget);

    let mut random = Rng::with_seed(1);
    for attempt in 0..ATTEMPTS.saturating_mul(effort) {
        let near_bound = best.balancer.busiest() as f64 <= budget.bound as f64 * (1.0 + SLACK);
        if engine == Engine::UpDown || near_bound || budget.passes - budget.spent < 2.0 * f64::from(TOLL_PASSES) {
            break;
        }
        let mut trial = match attempt % 2 {
            0 => best.clone(),
            _ => plant(&even.iter().map(|_| 1.0 + 0.3 * random.f64()).collect::<Vec<_>>(), Rule::Forbidden),
        };
        if trial.negotiate(&mut budget, &mut random) {
            trial.level(&mut budget);
            if trial.balancer.busiest() < best.balancer.busiest() {
                best = trial;
            }
        }
    }
    best.trees
}

impl Routing<'_> {
    /// Relieves the busiest channels within the order, with an ever steeper cost, until that stops helping.
    fn level(&mut self, budget: &mut Budget) {
        let (mut least, mut stalled) = (self.balancer.busiest(), 0);
        for pass in 0.. {
            if stalled == 4 || !budget.grants(self.balancer.busiest()) {
                break;
            }
            self.balancer.set_cost(self.balancer.busiest() as f64, (3 + pass / 2).min(6));
            for tree in self.trees.iter_mut().filter(|tree| tree.loaded) {
                // Grafting alone is quicker, and all that most damaged trees need.
                if pass == 0 {
                    let mut flow = self.balancer.flow(tree);
                    self.balancer.graft(&mut tree.exits, &mut flow);
                } else {
                    self.balancer.regrow(tree);
                }
            }
            let busiest = self.balancer.busiest();
            (least, stalled) = if busiest < least { (busiest, 0) } else { (least, stalled + 1) };
        }
    }

    /// Looks for a better order than up*/down*. Routes may take forbidden turns for a toll, and the order is sifted
    /// to allow the turns that pay the most. Tolls rise, fastest on the turns that stay in dispute, until the order
    /// joins all switches. Returns whether that happened; all routes then keep to it.
    fn negotiate(&mut self, budget: &mut Budget, random: &mut Rng) -> bool {
        const SIFTS: u32 = 10;
        let Self { balancer, trees } = self;
        let graph = balancer.graph;
        let mut tolls = vec![TOLLS.0; graph.turns()];
        let growth = libm::pow(TOLLS.1 / TOLLS.0, 1.0 / f64::from(TOLL_PASSES));
        for pass in 0..3 * TOLL_PASSES {
            if !budget.grants(u64::MAX) {
                break;
            }
            let fourth_powers: f64 = balancer.load.iter().map(|&load| (load as f64).powi(4)).sum();
            balancer.set_cost((fourth_powers / balancer.load.len() as f64).sqrt().sqrt(), 2);
            balancer.rule = Rule::Tolled(tolls.clone());
            let mut worth = vec![0.0; graph.turns()];
            for tree in trees.iter_mut() {
                balancer.regrow(tree);
                let flow = balancer.flow(tree);
                for (from, entry, exit) in tree::turns(graph, &tree.exits) {
                    let turn = graph.turn(entry, exit);
                    worth[turn] += (flow[from] as f64 + IDLE) * tolls[turn];
                }
            }

            let early = f64::from((TOLL_PASSES - pass).max(0)) / f64::from(TOLL_PASSES);
            let heat = 0.1 * early * worth.iter().sum::<f64>() / worth.len() as f64;
            for left in (0..SIFTS).rev() {
                balancer.order.sift(graph, &worth, heat * f64::from(left.saturating_sub(1)) / f64::from(SIFTS), random);
            }
            let mut disputed = 0;
            for (entry, channel) in graph.channels.iter().enumerate() {
                for exit in graph.exits(channel.to) {
                    let turn = graph.turn(entry, exit);
                    let in_dispute = worth[turn] > 0.0 && !balancer.order.allows(entry, exit);
                    disputed += u32::from(in_dispute);
                    tolls[turn] *= match (pass < TOLL_PASSES, in_dispute) {
                        (true, true) => growth * 1.2,
                        (true, false) => growth,
                        (false, true) => 2.0,
                        (false, false) => 1.0,
                    };
                }
            }

            let complete = || (0..graph.switches()).all(|root| balancer.order.surest_tree(graph, root).is_some());
            if (disputed == 0 || pass >= TOLL_PASSES) && complete() {
                balancer.rule = Rule::Forbidden;
                trees.iter_mut().for_each(|tree| balancer.regrow(tree));
                return true;
            }
        }
        false
    }
}
