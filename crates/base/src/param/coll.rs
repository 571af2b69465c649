//! Parameters of the collectives: which algorithm each one uses, and the algorithms' knobs.

use super::{Kind, Param, Value, params};

/// The algorithms of one collective, of which a parameter can force one.
pub trait Forcible: Copy + PartialEq + 'static {
    const ALL: &[Self];

    /// The position in [`Forcible::ALL`].
    fn index(self) -> usize;

    fn name(self) -> &'static str;

    fn parameter() -> &'static Param<Option<Self>>;
}

/// The word `auto` is stored as 0, and an algorithm as its index plus 1.
impl<A: Forcible> Value for Option<A> {
    #[inline]
    fn from_stored(stored: u64) -> Self {
        A::ALL.get((stored as usize).checked_sub(1)?).copied()
    }
}

macro_rules! algorithms {
    ($($family:ident by $parameter:ident { $($algorithm:ident = $name:literal),+ })+) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $family {
            $($algorithm),+
        }

        impl $family {
            const KIND: Kind = Kind::Choice(&["auto", $($name),+]);
        }

        impl Forcible for $family {
            const ALL: &[Self] = &[$(Self::$algorithm),+];

            #[inline]
            fn index(self) -> usize {
                self as usize
            }

            fn name(self) -> &'static str {
                [$($name),+][self.index()]
            }

            #[inline]
            fn parameter() -> &'static Param<Option<Self>> {
                &$parameter
            }
        }
    )+};
}

algorithms! {
    Allgather by ALLGATHER {
        Direct = "direct", Linear = "linear", Bruck = "bruck", RecursiveDoubling = "recursive_doubling", Ring = "ring",
        Neighbor = "neighbor", Streamed = "streamed", Hierarchical = "hierarchical"
    }
    Allgatherv by ALLGATHERV {
        Direct = "direct", Linear = "linear", Bruck = "bruck", Ring = "ring", Neighbor = "neighbor",
        Hierarchical = "hierarchical"
    }
    Allreduce by ALLREDUCE {
        Direct = "direct", Linear = "linear", Split = "split", RecursiveDoubling = "recursive_doubling",
        Rabenseifner = "rabenseifner", Ring = "ring", Nonoverlapping = "nonoverlapping", Hierarchical = "hierarchical"
    }
    Alltoall by ALLTOALL {
        Linear = "linear", Windowed = "windowed", Pairwise = "pairwise", Bruck = "bruck", Hierarchical = "hierarchical"
    }
    Alltoallv by ALLTOALLV { Linear = "linear", Windowed = "windowed", Pairwise = "pairwise" }
    Barrier by BARRIER {
        Direct = "direct", Linear = "linear", Bruck = "bruck", Tree = "tree", RecursiveDoubling = "recursive_doubling",
        DoubleRing = "double_ring", Hierarchical = "hierarchical"
    }
    Bcast by BCAST {
        Linear = "linear", Knomial = "knomial", Pipeline = "pipeline", ScatterAllgather = "scatter_allgather",
        ScatterAllgatherRing = "scatter_allgather_ring", Streamed = "streamed", Hierarchical = "hierarchical"
    }
    Exscan by EXSCAN { RecursiveDoubling = "recursive_doubling", Linear = "linear" }
    Gather by GATHER { Linear = "linear", Binomial = "binomial" }
    Reduce by REDUCE {
        Linear = "linear", Binomial = "binomial", Rabenseifner = "rabenseifner", Pipeline = "pipeline",
        Hierarchical = "hierarchical"
    }
    ReduceScatter by REDUCE_SCATTER {
        Direct = "direct", Butterfly = "butterfly", Ring = "ring", Nonoverlapping = "nonoverlapping"
    }
    ReduceScatterBlock by REDUCE_SCATTER_BLOCK {
        Direct = "direct", Butterfly = "butterfly", Ring = "ring", Nonoverlapping = "nonoverlapping"
    }
    Scan by SCAN { RecursiveDoubling = "recursive_doubling", Linear = "linear" }
    Scatter by SCATTER { Linear = "linear", Binomial = "binomial" }
}

const SEGMENT: Kind = Kind::Size(1, 1 << 40);
const RADIX: Kind = Kind::Count(2, 1 << 16);
const WINDOW: Kind = Kind::Count(1, 1 << 16);

params! {
    /// The algorithm of MPI_Allgather.
    ALLGATHER: Option<Allgather> = "coll_allgather_algorithm", Allgather::KIND, 0;
    /// How much of each block the streamed allgather moves in one round.
    ALLGATHER_STREAMED_SEGMENT: usize = "coll_allgather_streamed_segment", SEGMENT, 64 << 10;
    /// The algorithm of MPI_Allgatherv.
    ALLGATHERV: Option<Allgatherv> = "coll_allgatherv_algorithm", Allgatherv::KIND, 0;
    /// The algorithm of MPI_Allreduce.
    ALLREDUCE: Option<Allreduce> = "coll_allreduce_algorithm", Allreduce::KIND, 0;
    /// The ring allreduce takes the buffer in rounds, with at most this much in one message.
    ALLREDUCE_RING_SEGMENT: usize = "coll_allreduce_ring_segment", SEGMENT, 1 << 30;
    /// The split allreduce takes the buffer in rounds, with at most this much in one message.
    ALLREDUCE_SPLIT_SEGMENT: usize = "coll_allreduce_split_segment", SEGMENT, 128 << 10;
    /// The algorithm of MPI_Alltoall.
    ALLTOALL: Option<Alltoall> = "coll_alltoall_algorithm", Alltoall::KIND, 0;
    /// Bruck's alltoall talks to one peer less than this in each round.
    ALLTOALL_BRUCK_RADIX: usize = "coll_alltoall_bruck_radix", RADIX, 4;
    /// How many peers the windowed alltoall talks to at a time.
    ALLTOALL_WINDOWED_PEERS: usize = "coll_alltoall_windowed_peers", WINDOW, 16;
    /// The algorithm of MPI_Alltoallv and MPI_Alltoallw.
    ALLTOALLV: Option<Alltoallv> = "coll_alltoallv_algorithm", Alltoallv::KIND, 0;
    /// How many peers the windowed alltoallv talks to at a time.
    ALLTOALLV_WINDOWED_PEERS: usize = "coll_alltoallv_windowed_peers", WINDOW, 32;
    /// The algorithm of MPI_Barrier.
    BARRIER: Option<Barrier> = "coll_barrier_algorithm", Barrier::KIND, 0;
    /// Bruck's barrier signals one peer less than this in each round.
    BARRIER_BRUCK_RADIX: usize = "coll_barrier_bruck_radix", RADIX, 4;
    /// The radix of the tree barrier's k-nomial tree.
    BARRIER_TREE_RADIX: usize = "coll_barrier_tree_radix", RADIX, 8;
    /// The algorithm of MPI_Bcast.
    BCAST: Option<Bcast> = "coll_bcast_algorithm", Bcast::KIND, 0;
    /// The radix of the k-nomial broadcast's tree; 2 gives a binomial tree.
    BCAST_KNOMIAL_RADIX: usize = "coll_bcast_knomial_radix", RADIX, 4;
    /// How many children a rank has in the pipelined broadcast; 1 gives a chain and 2 a binary tree.
    BCAST_PIPELINE_FANOUT: usize = "coll_bcast_pipeline_fanout", WINDOW, 2;
    /// The size of the pieces that the pipelined broadcast forwards.
    BCAST_PIPELINE_SEGMENT: usize = "coll_bcast_pipeline_segment", SEGMENT, 64 << 10;
    /// The size of the pieces that the streamed broadcast sends to all ranks at once.
    BCAST_STREAMED_SEGMENT: usize = "coll_bcast_streamed_segment", SEGMENT, 64 << 10;
    /// The algorithm of MPI_Exscan.
    EXSCAN: Option<Exscan> = "coll_exscan_algorithm", Exscan::KIND, 0;
    /// The algorithm of MPI_Gather.
    GATHER: Option<Gather> = "coll_gather_algorithm", Gather::KIND, 0;
    /// The algorithm of MPI_Reduce.
    REDUCE: Option<Reduce> = "coll_reduce_algorithm", Reduce::KIND, 0;
    /// How many children a rank has in the pipelined reduction; 1 gives a chain and 2 a binary tree.
    REDUCE_PIPELINE_FANOUT: usize = "coll_reduce_pipeline_fanout", WINDOW, 2;
    /// The size of the pieces that the pipelined reduction forwards.
    REDUCE_PIPELINE_SEGMENT: usize = "coll_reduce_pipeline_segment", SEGMENT, 64 << 10;
    /// The algorithm of MPI_Reduce_scatter.
    REDUCE_SCATTER: Option<ReduceScatter> = "coll_reduce_scatter_algorithm", ReduceScatter::KIND, 0;
    /// The algorithm of MPI_Reduce_scatter_block.
    REDUCE_SCATTER_BLOCK: Option<ReduceScatterBlock> = "coll_reduce_scatter_block_algorithm", ReduceScatterBlock::KIND, 0;
    /// A file of rules that choose algorithms, read at the start: from `muster tune`, or in one of Open MPI's formats.
    RULES_FILE: String = "coll_rules_file", Kind::Text, 0, at Start;
    /// The algorithm of MPI_Scan.
    SCAN: Option<Scan> = "coll_scan_algorithm", Scan::KIND, 0;
    /// The algorithm of MPI_Scatter.
    SCATTER: Option<Scatter> = "coll_scatter_algorithm", Scatter::KIND, 0;
    /// How much scratch memory a thread keeps for its next collective, to save it the page faults of fresh memory.
    SCRATCH_KEPT: usize = "coll_scratch_kept", Kind::Size(0, 1 << 40), 64 << 20;
}
