//! Intercommunicators, with groups of unequal sizes.

use std::cell::Cell;

use muster_coll::Channel;
use muster_coll::inter::{self, Root};
use muster_coll::sim::Endpoint;

use crate::case::{Case, for_each_algorithm};
use crate::movement::{ALL, Apart, blank, block, joined};
use crate::reductions::Arithmetic;

/// The check gets the first process of the other group, and the root, which is in the first group.
fn for_each_pair_of_groups(check: impl AsyncFn(Case, &Endpoint, u32, Root)) {
    for_each_algorithm("gather", |case| {
        let case = Case { ranks: case.ranks.div_ceil(2), remote_ranks: case.draw("remote", 7) as u32 + 1, ..case };
        case.run(async |channel| match channel.process() {
            process if process >= case.ranks => check(case, channel, 0, Root::Remote(case.root())).await,
            process if process == case.root() => check(case, channel, case.ranks, Root::Here).await,
            _ => check(case, channel, case.ranks, Root::Beside).await,
        });
    });
}

#[test]
fn nobody_leaves_a_barrier_before_both_groups_arrive() {
    let (case_seen, arrived) = (Cell::new(0), Cell::new(0));
    for_each_pair_of_groups(async |case, channel, _, _| {
        arrived.set(if case_seen.replace(case.seed) == case.seed { arrived.get() + 1 } else { 1 });
        inter::barrier(channel).await;
        assert_eq!(arrived.get(), case.ranks + case.remote_ranks, "{case:?}");
    });
}

#[test]
fn data_crosses() {
    for_each_pair_of_groups(async |case, channel, first, root| {
        let (me, remote) = (channel.process(), channel.remote_size());
        let (sent, due) = (|rank| block(case, true, me, first + rank), |rank| block(case, true, first + rank, me));
        let (data, inbox) = (Apart::new(case, remote, sent), || Apart::new(case, remote, |rank| blank(&due(rank))));

        let into = inbox();
        inter::alltoallv(channel, data.blocks(), into.blocks()).await;
        assert_eq!(into.read(), joined(remote, due), "{case:?}");

        let (into, root_rank) = (inbox(), if let Root::Remote(rank) = root { rank } else { 0 });
        inter::gatherv(channel, data.blocks()(root_rank), into.blocks(), root).await;
        assert!(root != Root::Here || into.read() == joined(remote, due), "{case:?}");

        let own = case.memory(me, &blank(&due(root_rank)));
        inter::scatterv(channel, data.blocks(), own.buffer(), root).await;
        assert!(first > 0 || own.read() == due(root_rank), "{case:?}");

        let shared = |process| block(case, false, process, ALL);
        let (own, all) = (case.memory(me, &shared(me)), joined(remote, |rank| shared(first + rank)));
        let into = case.memory(!me, &blank(&all));
        inter::allgather(channel, own.buffer(), into.even(remote)).await;
        assert_eq!(into.read(), all, "{case:?}");

        inter::bcast(channel, own.buffer(), root).await;
        assert_eq!(own.read(), shared(if first == 0 { case.root() } else { me }), "{case:?}");
    });
}

#[test]
fn each_group_gets_the_reduction_of_the_other() {
    for_each_pair_of_groups(async |case, channel, first, root| {
        let (math, each) = (Arithmetic::of(case), channel.remote_size() as usize);
        let words = channel.size() as usize * each;
        let total = math.total(case, first..first + channel.remote_size(), words);
        let source = math.memory(&math.input(case, channel.process(), words));
        let input = math.view(source.buffer());
        let reducer = math.op.reducer(input.datatype()).unwrap();

        let out = math.memory(&blank(&total));
        inter::allreduce(channel, reducer, input, math.view(out.buffer())).await;
        assert_eq!(out.read(), total, "{case:?}");

        let out = math.memory(&blank(&total));
        inter::reduce(channel, reducer, input, math.view(out.buffer()), root).await;
        assert_eq!(out.read(), if root == Root::Here { total.clone() } else { blank(&total) }, "{case:?}");

        let out = math.memory(&vec![0; each]);
        inter::reduce_scatter(channel, reducer, input, |rank| rank as usize * each, math.view(out.buffer())).await;
        assert_eq!(out.read(), total[channel.rank() as usize * each..][..each], "{case:?}");
    });
}
