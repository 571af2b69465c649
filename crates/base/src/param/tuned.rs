//! Open MPI's names and numbers for the collective algorithms, as its `coll_tuned_*` parameters and rules files use them.

use super::Entry;
use super::coll::*;
use crate::{Result, error};

/// One of Open MPI's algorithms as one of ours, with the knobs that make it so.
pub struct Algorithm {
    pub name: &'static str,
    pub ours: &'static str,
    pub knobs: &'static [(&'static Entry, u64)],
}

pub struct Collective {
    pub name: &'static str,
    /// Its number in a classic rules file.
    pub id: u64,
    pub parameter: &'static Entry,
    /// Whether rules give its size for all ranks together, where ours give one block's.
    pub counts_all_ranks: bool,
    /// Numbered from 1.
    pub algorithms: &'static [Algorithm],
}

macro_rules! collectives {
    ($($name:literal = $id:literal, $parameter:ident, $all:literal {
        $($theirs:ident $(=> $ours:ident)? $(($($knob:ident = $value:expr),+))?),+
    })+) => {
        pub static COLLECTIVES: &[Collective] = &[$(Collective {
            name: $name,
            id: $id,
            parameter: &$parameter.entry,
            counts_all_ranks: $all,
            algorithms: &[$(Algorithm {
                name: stringify!($theirs),
                ours: [$(stringify!($ours),)? stringify!($theirs)][0],
                knobs: &[$($((&$knob.entry, $value)),+)?],
            }),+],
        }),+];
    };
}

collectives! {
    "allgather" = 0, ALLGATHER, true {
        linear, bruck, recursive_doubling, ring, neighbor, two_proc => direct, sparbit => bruck,
        direct_messaging => direct
    }
    "allgatherv" = 1, ALLGATHERV, true { default => linear, bruck, ring, neighbor, two_proc => direct, sparbit => bruck }
    "allreduce" = 2, ALLREDUCE, false {
        basic_linear => linear, nonoverlapping, recursive_doubling, ring,
        segmented_ring => ring (ALLREDUCE_RING_SEGMENT = 1 << 20), rabenseifner, allgather_reduce => direct
    }
    "alltoall" = 3, ALLTOALL, true {
        linear, pairwise, modified_bruck => bruck (ALLTOALL_BRUCK_RADIX = 2), linear_sync => windowed,
        two_proc => linear
    }
    "alltoallv" = 4, ALLTOALLV, false { basic_linear => linear, pairwise }
    "barrier" = 6, BARRIER, false {
        linear, double_ring, recursive_doubling, bruck (BARRIER_BRUCK_RADIX = 2), two_proc => direct,
        tree (BARRIER_TREE_RADIX = 2)
    }
    "bcast" = 7, BCAST, false {
        basic_linear => linear, chain => pipeline (BCAST_PIPELINE_FANOUT = 4), pipeline (BCAST_PIPELINE_FANOUT = 1),
        split_binary_tree => pipeline (BCAST_PIPELINE_FANOUT = 2), binary_tree => pipeline (BCAST_PIPELINE_FANOUT = 2),
        binomial => knomial (BCAST_KNOMIAL_RADIX = 2), knomial, scatter_allgather, scatter_allgather_ring
    }
    "exscan" = 8, EXSCAN, true { linear, recursive_doubling }
    "gather" = 9, GATHER, true { basic_linear => linear, binomial, linear_sync => linear }
    "reduce" = 11, REDUCE, false {
        linear, chain => pipeline (REDUCE_PIPELINE_FANOUT = 4), pipeline (REDUCE_PIPELINE_FANOUT = 1),
        binary => pipeline (REDUCE_PIPELINE_FANOUT = 2), binomial, in_order_binary => binomial, rabenseifner,
        knomial => binomial
    }
    "reduce_scatter" = 12, REDUCE_SCATTER, true {
        non_overlapping => nonoverlapping, recursive_halving => butterfly, ring, butterfly
    }
    "reduce_scatter_block" = 13, REDUCE_SCATTER_BLOCK, true {
        basic_linear => nonoverlapping, recursive_doubling => butterfly, recursive_halving => butterfly, butterfly
    }
    "scan" = 14, SCAN, true { linear, recursive_doubling }
    "scatter" = 15, SCATTER, true { basic_linear => linear, binomial, linear_nb => linear }
}

impl Collective {
    /// By number or name. `None` for 0 or `ignore`, which leave the choice to the built-in rules.
    pub fn algorithm(&self, text: &str) -> Result<Option<&'static Algorithm>, String> {
        let text = text.trim().to_ascii_lowercase().replace('-', "_").replace("_k_fanout", "");
        let names = std::iter::once("ignore").chain(self.algorithms.iter().map(|algorithm| algorithm.name));
        let number = text.parse().ok().or_else(|| names.clone().position(|name| name == text));
        match number {
            Some(0) => Ok(None),
            Some(number) if number <= self.algorithms.len() => Ok(Some(&self.algorithms[number - 1])),
            _ => {
                let valid = Vec::from_iter(names.enumerate().map(|(number, name)| format!("{number} {name}")));
                Err(format!("one of {}", valid.join(", ")))
            }
        }
    }
}

/// Open MPI's knobs that are one of ours. Each takes 0 for its default.
static KNOBS: [(&str, &Entry); 7] = [
    ("allreduce_algorithm_segmentsize", &ALLREDUCE_RING_SEGMENT.entry),
    ("alltoall_algorithm_max_requests", &ALLTOALL_WINDOWED_PEERS.entry),
    ("bcast_algorithm_chain_fanout", &BCAST_PIPELINE_FANOUT.entry),
    ("bcast_algorithm_knomial_radix", &BCAST_KNOMIAL_RADIX.entry),
    ("bcast_algorithm_segmentsize", &BCAST_PIPELINE_SEGMENT.entry),
    ("reduce_algorithm_chain_fanout", &REDUCE_PIPELINE_FANOUT.entry),
    ("reduce_algorithm_segmentsize", &REDUCE_PIPELINE_SEGMENT.entry),
];

/// What a `coll_tuned_*` setting means in our parameters, or `None` if it has no counterpart. All but the first of the
/// settings are knobs that the algorithm's name implies, which give way to a knob that the user sets.
pub fn translate(name: &str, value: &str) -> Option<Result<Vec<(&'static Entry, String)>>> {
    let short = name.strip_prefix("coll_tuned_")?;
    if let Some(&(_, knob)) = KNOBS.iter().find(|(theirs, _)| *theirs == short) {
        return Some(Ok(vec![(knob, if value.trim() == "0" { knob.default_text() } else { value.to_owned() })]));
    }
    let collective = COLLECTIVES.iter().find(|collective| Some(collective.name) == short.strip_suffix("_algorithm"))?;
    Some(match collective.algorithm(value) {
        Ok(None) => Ok(vec![(collective.parameter, "auto".to_owned())]),
        Ok(Some(algorithm)) => {
            let knobs = algorithm.knobs.iter().map(|&(knob, value)| (knob, value.to_string()));
            Ok([(collective.parameter, algorithm.ours.to_owned())].into_iter().chain(knobs).collect())
        }
        Err(valid) => Err(error!(Arg, "{name} is {value:?}, but must be {valid}")),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_and_number_is_a_valid_setting() {
        for collective in COLLECTIVES {
            let name = format!("coll_tuned_{}_algorithm", collective.name);
            for (number, algorithm) in (1..).zip(collective.algorithms) {
                for value in [number.to_string(), algorithm.name.replace('_', "-").to_uppercase()] {
                    let settings = translate(&name, &value).unwrap().unwrap();
                    assert_eq!(settings[0].1, algorithm.ours);
                    assert!(settings.iter().all(|(entry, text)| entry.kind.parse(text).is_some()), "{name} {value}");
                }
            }
            assert!(translate(&name, "19").unwrap().unwrap_err().to_string().contains("0 ignore, 1 "));
        }
    }
}
