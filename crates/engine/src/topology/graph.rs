//! Graph topologies: those that every rank knows whole, and distributed ones.

use muster_base::{Result, ensure, error};

use super::Shape;
use crate::Comm;

pub struct Graph {
    ends: Vec<u32>,
    edges: Vec<u32>,
}

impl Graph {
    /// `ends` says where each node's neighbours end in the list that `edges` then reads.
    pub fn new(ends: Vec<u32>, edges: impl FnOnce(usize) -> Result<Vec<u32>>) -> Result<Self> {
        let nodes = ends.len();
        ensure!(ends.is_sorted(), Arg, "index decreases, but must hold running totals of the degrees");
        let edges = edges(ends.last().map_or(0, |&end| end as usize))?;
        match edges.iter().position(|&node| node as usize >= nodes) {
            Some(at) => Err(error!(Arg, "edges[{at}] is {}, but the graph has {nodes} nodes", edges[at])),
            None => Ok(Self { ends, edges }),
        }
    }

    pub fn size(&self) -> u32 {
        self.ends.len() as u32
    }

    pub fn ends(&self) -> &[u32] {
        &self.ends
    }

    pub fn edges(&self) -> &[u32] {
        &self.edges
    }

    pub fn neighbors(&self, node: u32) -> &[u32] {
        let start = node.checked_sub(1).map_or(0, |before| self.ends[before as usize]);
        &self.edges[start as usize..self.ends[node as usize] as usize]
    }
}

/// The far end of an edge.
#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub rank: u32,
    pub weight: u32,
}

/// One rank's part of a distributed graph.
#[derive(Default)]
pub struct Edges {
    pub incoming: Vec<Edge>,
    pub outgoing: Vec<Edge>,
    pub weighted: bool,
}

impl Comm {
    /// The graph must fit. `None` on the ranks that it leaves over.
    pub fn on_graph(&self, graph: Graph) -> Result<Option<Self>> {
        Ok(self.first_ranks(graph.size())?.map(|comm| comm.with_shape(Shape::Graph(graph))))
    }

    pub fn with_edges(&self, edges: Edges) -> Result<Self> {
        Ok(self.renewed()?.with_shape(Shape::Distributed(edges)))
    }

    /// Takes edges that any rank may know, each with its source, to both their ends. The two ends then list parallel
    /// edges in the same order.
    pub fn deliver_edges(&self, known: impl Iterator<Item = (u32, Edge)>, weighted: bool) -> Result<Edges> {
        let mut lists = vec![Vec::new(); self.size() as usize];
        for (source, Edge { rank, weight }) in known {
            lists[source as usize].extend([0, rank, weight]);
            lists[rank as usize].extend([1, source, weight]);
        }
        let mut edges = Edges { weighted, ..Edges::default() };
        for &[is_incoming, rank, weight] in self.exchange_lists::<u32>(&lists)?.as_chunks().0 {
            if is_incoming == 1 { &mut edges.incoming } else { &mut edges.outgoing }.push(Edge { rank, weight });
        }
        Ok(edges)
    }
}
