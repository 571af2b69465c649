//! Which hardware threads each rank may run on.

use std::io;
use std::path::Path;

use muster_base::hardware::{self, Core};
use muster_base::param::launch::{BIND_TO, BindTo};
use rustix::thread::{CpuSet, sched_getaffinity};

/// A mask for each rank, or none at all if the ranks stay unbound.
pub fn masks(ranks: usize) -> io::Result<Vec<CpuSet>> {
    let policy = BIND_TO.get();
    if policy == BindTo::None || policy == BindTo::Share && ranks == 1 {
        return Ok(Vec::new());
    }
    let allowed = sched_getaffinity(None)?;
    if policy == BindTo::Share && ranks > allowed.count() as usize {
        return Ok(Vec::new());
    }
    let cores = hardware::cores(Path::new("/sys"), (0..CpuSet::MAX_CPU).filter(|&thread| allowed.is_set(thread)));
    let mask = |threads: Vec<usize>| {
        let mut mask = CpuSet::new();
        threads.into_iter().for_each(|thread| mask.set(thread));
        mask
    };
    Ok(assign(policy, &cores, ranks).into_iter().map(mask).collect())
}

fn assign(policy: BindTo, cores: &[Core], ranks: usize) -> Vec<Vec<usize>> {
    let threads_of = |cores: &[Core]| cores.iter().flat_map(|core| core.threads.clone()).collect::<Vec<_>>();
    let units: Vec<Vec<usize>> = match policy {
        BindTo::Package => cores.chunk_by(|a, b| a.package == b.package).map(threads_of).collect(),
        BindTo::Core => cores.chunks(1).map(threads_of).collect(),
        BindTo::Share if ranks <= cores.len() => cores.chunks(1).map(threads_of).collect(),
        _ => threads_of(cores).into_iter().map(|thread| vec![thread]).collect(),
    };
    let of_rank = |rank: usize| match policy {
        BindTo::Share => units[rank * units.len() / ranks..(rank + 1) * units.len() / ranks].concat(),
        _ => units[rank % units.len()].clone(),
    };
    (0..ranks).map(of_rank).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn two_packages() -> Vec<Core> {
        (0..6).map(|core| Core { package: core as i64 / 3, threads: vec![core, core + 6] }).collect()
    }

    #[test]
    fn shares_are_even_and_cover_each_thread_once() {
        for ranks in 1..=12 {
            let shares = assign(BindTo::Share, &two_packages(), ranks);
            let mut all = shares.concat();
            all.sort_unstable();
            assert_eq!(all, Vec::from_iter(0..12));
            let unit = if ranks <= 6 { 2 } else { 1 };
            assert!(shares.iter().all(|share| !share.is_empty() && share.len().abs_diff(12 / ranks) <= unit));
        }
    }

    #[test]
    fn named_units_are_dealt_in_turn() {
        assert_eq!(assign(BindTo::Core, &two_packages(), 2), [[0, 6], [1, 7]]);
        assert_eq!(assign(BindTo::Thread, &two_packages(), 3), [[0], [6], [1]]);
        assert_eq!(assign(BindTo::Package, &two_packages(), 2), [[0, 6, 1, 7, 2, 8], [3, 9, 4, 10, 5, 11]]);
    }
}
