//! Process topologies. Ranks keep their order, which the standard allows even where it asks for `reorder`.

mod dims;
mod graph;
mod grid;

use std::sync::Arc;

use muster_coll::Neighbors;

pub use dims::balance;
pub use graph::{Edge, Edges, Graph};
pub use grid::{Axis, Grid};

use crate::Comm;

pub struct Topology {
    pub shape: Shape,
    /// This rank's, for the neighbourhood collectives.
    pub neighbors: Neighbors,
}

pub enum Shape {
    Grid(Grid),
    Graph(Graph),
    Distributed(Edges),
}

impl Comm {
    fn with_shape(mut self, shape: Shape) -> Self {
        let ends = |edges: &[Edge]| edges.iter().map(|edge| Some(edge.rank)).collect();
        let both_ways = |peers: Vec<_>, grid| Neighbors { sources: peers.clone(), destinations: peers, grid };
        let neighbors = match &shape {
            Shape::Grid(grid) => {
                let sides = (0..grid.axes().len()).flat_map(|axis| [-1, 1].map(|by| grid.shift(self.rank(), axis, by)));
                both_ways(sides.collect(), true)
            }
            Shape::Graph(graph) => both_ways(graph.neighbors(self.rank()).iter().copied().map(Some).collect(), false),
            Shape::Distributed(edges) => {
                Neighbors { sources: ends(&edges.incoming), destinations: ends(&edges.outgoing), grid: false }
            }
        };
        self.topology = Some(Arc::new(Topology { shape, neighbors }));
        self
    }
}
