//! The topology calls.

use muster_base::{Class, Result, ensure, error};
use muster_engine::topology::{Axis, Edge, Edges, Graph, Grid, Shape, balance};

use crate::args::{HandleSlot, Numbers, natural};
use crate::constants::{MPI_CART, MPI_COMM_NULL, MPI_DIST_GRAPH, MPI_GRAPH, MPI_PROC_NULL, MPI_UNDEFINED};
use crate::handle::Handle;
use crate::info::Hints;
use crate::objects::CommObject;

impl CommObject {
    fn shape(&self) -> Option<&Shape> {
        self.comm.topology().map(|topology| &topology.shape)
    }

    fn grid(&self) -> Result<&Grid> {
        let Some(Shape::Grid(grid)) = self.shape() else {
            return Err(error!(Topology, "comm has no Cartesian topology"));
        };
        Ok(grid)
    }

    fn graph(&self) -> Result<&Graph> {
        let Some(Shape::Graph(graph)) = self.shape() else {
            return Err(error!(Topology, "comm has no graph topology"));
        };
        Ok(graph)
    }

    fn edges(&self) -> Result<&Edges> {
        let Some(Shape::Distributed(edges)) = self.shape() else {
            return Err(error!(Topology, "comm has no distributed graph topology"));
        };
        Ok(edges)
    }

    fn member(&self, rank: i64, name: &str) -> Result<u32> {
        self.comm.group().checked_rank(rank, name)
    }

    /// This rank, if it is among the first `size`.
    fn rank_below(&self, size: u32) -> i32 {
        if self.comm.rank() < size { self.comm.rank() as i32 } else { MPI_UNDEFINED }
    }
}

pub fn topo_test(comm: &CommObject) -> Result<i32> {
    Ok(match comm.shape() {
        Some(Shape::Grid(_)) => MPI_CART,
        Some(Shape::Graph(_)) => MPI_GRAPH,
        Some(Shape::Distributed(_)) => MPI_DIST_GRAPH,
        None => MPI_UNDEFINED,
    })
}

fn read_dims(ndims: i32, dims: Numbers) -> Result<Vec<u32>> {
    dims.read(natural(ndims.into(), Class::Dims, "ndims")?, Class::Dims)
}

pub fn dims_create(nnodes: i32, ndims: i32, dims: Numbers) -> Result<()> {
    ensure!(nnodes > 0, Arg, "nnodes is {nnodes}, but must be at least 1");
    let mut lengths = read_dims(ndims, dims)?;
    balance(nnodes as u32, &mut lengths)?;
    dims.write(lengths)
}

fn read_grid(comm: &CommObject, ndims: i32, dims: Numbers, periods: Numbers) -> Result<Grid> {
    let dims = read_dims(ndims, dims)?;
    let axes = periods.iter(dims.len())?.zip(dims).map(|(periodic, len)| Axis { len, periodic: periodic != 0 });
    Grid::new(axes.collect(), comm.comm.size())
}

/// A grid that is too large leaves `MPI_COMM_NULL` beside the error, as programs that try one expect.
pub fn cart_create(
    comm: &CommObject,
    ndims: i32,
    dims: Numbers,
    periods: Numbers,
    _reorder: bool,
    made: HandleSlot,
) -> Result<()> {
    let grid = read_grid(comm, ndims, dims, periods).inspect_err(|_| made.set(MPI_COMM_NULL))?;
    comm.adopt(comm.comm.on_grid(grid)?, &Hints::default()).map(|handle| made.set(handle))
}

pub fn cart_map(comm: &CommObject, ndims: i32, dims: Numbers, periods: Numbers) -> Result<i32> {
    Ok(comm.rank_below(read_grid(comm, ndims, dims, periods)?.size()))
}

pub fn cart_sub(comm: &CommObject, remain: Numbers) -> Result<Handle> {
    let grid = comm.grid()?;
    let keep = Vec::from_iter(remain.iter(grid.axes().len())?.map(|flag| flag != 0));
    comm.adopt(comm.comm.subgrid(grid, &keep)?, &Hints::default())
}

pub fn cartdim_get(comm: &CommObject) -> Result<usize> {
    Ok(comm.grid()?.axes().len())
}

pub fn cart_coords(comm: &CommObject, rank: i32, room: usize, coords: Numbers) -> Result<()> {
    let grid = comm.grid()?;
    ensure!(room >= grid.axes().len(), Arg, "maxdims is {room}, but the grid has {} dimensions", grid.axes().len());
    coords.write(grid.coordinates(comm.member(rank.into(), "rank")?))
}

pub fn cart_get(comm: &CommObject, room: usize, dims: Numbers, periods: Numbers, coords: Numbers) -> Result<()> {
    cart_coords(comm, comm.comm.rank() as i32, room, coords)?;
    let axes = comm.grid()?.axes();
    dims.write(axes.iter().map(|axis| axis.len))?;
    periods.write(axes.iter().map(|axis| axis.periodic))
}

pub fn cart_rank(comm: &CommObject, coords: Numbers) -> Result<u32> {
    let grid = comm.grid()?;
    grid.rank(coords.iter(grid.axes().len())?)
}

pub fn cart_shift(comm: &CommObject, direction: i32, by: i32) -> Result<(i32, i32)> {
    let grid = comm.grid()?;
    let (axis, axes) = (direction as usize, grid.axes().len());
    ensure!(axis < axes, Arg, "direction is {direction}, but the grid has {axes} dimensions");
    let shift = |by| grid.shift(comm.comm.rank(), axis, by).map_or(MPI_PROC_NULL, |rank| rank as i32);
    Ok((shift(-i64::from(by)), shift(by.into())))
}

fn read_graph(comm: &CommObject, nodes: usize, index: Numbers, edges: Numbers) -> Result<Graph> {
    let size = comm.comm.size();
    ensure!(nodes <= size as usize, Arg, "nnodes is {nodes}, but the communicator has {size} ranks");
    Graph::new(index.read(nodes, Class::Arg)?, |len| edges.read(len, Class::Arg))
}

pub fn graph_create(comm: &CommObject, nodes: usize, index: Numbers, edges: Numbers, _reorder: bool) -> Result<Handle> {
    comm.adopt(comm.comm.on_graph(read_graph(comm, nodes, index, edges)?)?, &Hints::default())
}

pub fn graph_map(comm: &CommObject, nodes: usize, index: Numbers, edges: Numbers) -> Result<i32> {
    Ok(comm.rank_below(read_graph(comm, nodes, index, edges)?.size()))
}

pub fn graphdims_get(comm: &CommObject) -> Result<(u32, usize)> {
    comm.graph().map(|graph| (graph.size(), graph.edges().len()))
}

pub fn graph_get(comm: &CommObject, index_room: usize, edge_room: usize, index: Numbers, edges: Numbers) -> Result<()> {
    let graph = comm.graph()?;
    index.write(graph.ends().iter().copied().take(index_room))?;
    edges.write(graph.edges().iter().copied().take(edge_room))
}

pub fn graph_neighbors_count(comm: &CommObject, rank: i32) -> Result<usize> {
    Ok(comm.graph()?.neighbors(comm.member(rank.into(), "rank")?).len())
}

pub fn graph_neighbors(comm: &CommObject, rank: i32, room: usize, neighbors: Numbers) -> Result<()> {
    neighbors.write(comm.graph()?.neighbors(comm.member(rank.into(), "rank")?).iter().copied().take(room))
}

fn read_edges(comm: &CommObject, len: usize, ranks: Numbers, weights: Option<Numbers>) -> Result<Vec<Edge>> {
    let name = format!("one of {}", ranks.name);
    let weights = weights.map_or_else(|| Ok(vec![1; len]), |weights| weights.read(len, Class::Arg))?;
    ranks.iter(len)?.zip(weights).map(|(rank, weight)| Ok(Edge { rank: comm.member(rank, &name)?, weight })).collect()
}

#[expect(clippy::too_many_arguments, reason = "the standard's")]
pub fn dist_graph_create_adjacent(
    comm: &CommObject,
    indegree: usize,
    sources: Numbers,
    source_weights: Option<Numbers>,
    outdegree: usize,
    destinations: Numbers,
    destination_weights: Option<Numbers>,
    hints: Hints,
    _reorder: bool,
) -> Result<Handle> {
    let edges = Edges {
        incoming: read_edges(comm, indegree, sources, source_weights)?,
        outgoing: read_edges(comm, outdegree, destinations, destination_weights)?,
        weighted: source_weights.or(destination_weights).is_some(),
    };
    comm.adopt(comm.comm.with_edges(edges)?, &hints)
}

#[expect(clippy::too_many_arguments, reason = "the standard's")]
pub fn dist_graph_create(
    comm: &CommObject,
    n: usize,
    sources: Numbers,
    degrees: Numbers,
    destinations: Numbers,
    weights: Option<Numbers>,
    hints: Hints,
    _reorder: bool,
) -> Result<Handle> {
    let (sources, degrees) = (read_edges(comm, n, sources, None)?, degrees.read::<usize>(n, Class::Arg)?);
    let ends = read_edges(comm, degrees.iter().sum(), destinations, weights)?;
    let starts = sources.iter().zip(degrees).flat_map(|(source, degree)| std::iter::repeat_n(source.rank, degree));
    let edges = comm.comm.deliver_edges(starts.zip(ends), weights.is_some())?;
    comm.adopt(comm.comm.with_edges(edges)?, &hints)
}

pub fn dist_graph_neighbors_count(comm: &CommObject) -> Result<(usize, usize, bool)> {
    comm.edges().map(|edges| (edges.incoming.len(), edges.outgoing.len(), edges.weighted))
}

pub fn dist_graph_neighbors(
    comm: &CommObject,
    source_room: usize,
    sources: Numbers,
    source_weights: Option<Numbers>,
    destination_room: usize,
    destinations: Numbers,
    destination_weights: Option<Numbers>,
) -> Result<()> {
    let edges = comm.edges()?;
    let write = |list: &[Edge], room, ranks: Numbers, weights: Option<Numbers>| {
        ranks.write(list.iter().take(room).map(|edge| edge.rank))?;
        let weights = weights.filter(|_| edges.weighted);
        weights.map_or(Ok(()), |weights| weights.write(list.iter().take(room).map(|edge| edge.weight)))
    };
    write(&edges.incoming, source_room, sources, source_weights)?;
    write(&edges.outgoing, destination_room, destinations, destination_weights)
}
