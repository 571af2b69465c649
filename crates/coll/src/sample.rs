//! One call of a collective by its name, on memory of its own: what `muster tune` times, on ranks or in the simulator.

use muster_datatype::{Buffer, DOUBLE, SUM};

use crate::{Channel, Even};

pub struct Sample {
    family: &'static str,
    words: usize,
    data: Vec<f64>,
    into: Vec<f64>,
}

impl Sample {
    /// How many blocks a rank's buffers hold.
    pub fn blocks(family: &str, ranks: u32) -> usize {
        if matches!(family, "allreduce" | "barrier" | "bcast" | "exscan" | "reduce" | "scan") {
            1
        } else {
            ranks as usize
        }
    }

    /// Reductions are sums of doubles, so `bytes` is a multiple of 8.
    pub fn new(family: &'static str, ranks: u32, bytes: usize) -> Self {
        let (words, blocks) = (bytes / 8, Self::blocks(family, ranks));
        Self { family, words, data: vec![1.0; words * blocks], into: vec![0.0; words * blocks] }
    }

    pub async fn run(&mut self, channel: &impl Channel, root: u32) {
        let data = Even { whole: Buffer::of(&self.data), each: self.words };
        let into = Even { whole: Buffer::of_mut(&mut self.into), each: self.words };
        let (own, out, sum) = (data.block(0), into.block(0), SUM.reducer(&DOUBLE).expect("doubles can be added"));
        match self.family {
            "allgather" => crate::allgather(channel, Some(own), into).await,
            "allgatherv" => crate::allgatherv(channel, Some(own), into.blocks()).await,
            "allreduce" => crate::allreduce(channel, sum, own, out).await,
            "alltoall" => crate::alltoall(channel, Some(data), into).await,
            "alltoallv" => crate::alltoallv(channel, Some(data.blocks()), into.blocks()).await,
            "barrier" => crate::barrier(channel).await,
            "bcast" => crate::bcast(channel, if channel.rank() == root { own } else { out }, root).await,
            "exscan" => crate::exscan(channel, sum, own, out).await,
            "gather" => crate::gather(channel, Some(own), into, root).await,
            "reduce" => crate::reduce(channel, sum, own, out, root).await,
            "reduce_scatter" => crate::reduce_scatter(channel, sum, data.whole, data.cuts(), out).await,
            "reduce_scatter_block" => crate::reduce_scatter_block(channel, sum, data.whole, out).await,
            "scan" => crate::scan(channel, sum, own, out).await,
            "scatter" => crate::scatter(channel, data, Some(out), root).await,
            other => unreachable!("{other} is not among the families"),
        }
    }
}
