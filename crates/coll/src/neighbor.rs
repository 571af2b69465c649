//! The five neighbourhood collectives, which differ only in their blocks. Cost `degree (α + n β)`.

use crate::{Blocks, Channel};

/// Who a rank talks to, in the order of its blocks. `None` is a border of a grid, whose block is left alone.
#[derive(Clone, Debug, Default)]
pub struct Neighbors {
    pub sources: Vec<Option<u32>>,
    pub destinations: Vec<Option<u32>>,
    /// Whether they are the lower and upper neighbour in each dimension of a grid.
    pub grid: bool,
}

pub async fn neighbor_exchange<'a>(
    channel: &impl Channel,
    neighbors: &Neighbors,
    data: impl Blocks<'a>,
    into: impl Blocks<'a>,
) {
    for (block, destination) in (0..).zip(&neighbors.destinations) {
        if let Some(destination) = *destination {
            channel.send(destination, data(block));
        }
    }
    // What a rank sends downwards arrives from above. That matters where both neighbours are the same rank.
    for block in (0..neighbors.sources.len() as u32).map(|block| block ^ u32::from(neighbors.grid)) {
        if let Some(source) = neighbors.sources[block as usize] {
            channel.receive(source, into(block));
        }
    }
    channel.settle(0, 0).await;
}
