//! The rules, forcing, and how the default choices scale.

use std::sync::atomic::Ordering::Relaxed;

use muster_base::Class;
use muster_base::param::Source;
use muster_coll::select::{Shape, families};
use muster_coll::sim::{Endpoint, Simulation};
use muster_coll::{self as coll, Channel, Even};
use muster_datatype::{Buffer, Op, SUM, UINT64_T};

use crate::case::default_parameters;

#[test]
fn every_default_serves_any_operation_and_keeps_the_bits() {
    let _turn = default_parameters();
    for family in families() {
        for (ranks, bytes) in (0..20).flat_map(|ranks| (0..40).map(move |bytes| (1 << ranks, 1 << bytes))) {
            for crowded in [false, true] {
                let decision = (family.decide)(Shape { ranks, bytes, crowded, commutative: false });
                let (traits, rule) = (family.algorithms[decision.algorithm].traits, decision.rule.unwrap());
                assert!(traits.keeps_bits && !traits.needs_commutative, "{}", family.name);
                assert!(ranks <= rule.most_ranks && bytes <= rule.most_bytes, "{}", family.name);
            }
        }
    }
}

#[test]
fn a_forced_algorithm_runs_unless_it_cannot_serve_the_call() {
    let _turn = default_parameters();
    let family = families().into_iter().find(|family| family.name == "allreduce").unwrap();
    let ring = family.algorithms.iter().find(|member| member.name == "ring").unwrap();
    family.parameter.set("ring", Source::CommandLine).unwrap();
    for (op, calls) in [(SUM.clone(), 3), (Op::user(false, |_, _| {}), 0)] {
        let before = ring.calls.load(Relaxed);
        let program = async |channel: &Endpoint| {
            let mut data = [1u64; 5];
            let data = Buffer::of_mut(&mut data);
            coll::allreduce(channel, op.reducer(&UINT64_T).unwrap(), data, data).await;
        };
        Simulation::new(3).run(program).unwrap();
        assert_eq!(ring.calls.load(Relaxed) - before, calls);
    }
}

#[test]
fn a_rank_with_too_little_room_fails_and_still_serves_the_others() {
    let _turn = default_parameters();
    let program = async |channel: &Endpoint| {
        let mut data = [0u64; 4];
        coll::bcast(channel, Buffer::of_mut(&mut data[..if channel.rank() == 4 { 2 } else { 4 }]), 0).await;
        assert_eq!(
            channel.outcome().err().map(|error| error.class()),
            (channel.rank() == 4).then_some(Class::Truncate)
        );
    };
    Simulation::new(16).run(program).unwrap();
}

async fn small_call(name: &str, channel: &Endpoint<'_>) {
    let (mut one, mut all) = ([1u64], vec![0u64; channel.size() as usize]);
    let (one, all) = (Buffer::of_mut(&mut one), Even { whole: Buffer::of_mut(&mut all), each: 1 });
    let sum = SUM.reducer(&UINT64_T).unwrap();
    match name {
        "allgather" => coll::allgather(channel, None, all).await,
        "allgatherv" => coll::allgatherv(channel, None, all.blocks()).await,
        "allreduce" => coll::allreduce(channel, sum, one, one).await,
        "alltoall" => coll::alltoall(channel, None, all).await,
        "barrier" => coll::barrier(channel).await,
        "bcast" => coll::bcast(channel, one, 0).await,
        "gather" => coll::gather(channel, Some(one), all, 0).await,
        "reduce" => coll::reduce(channel, sum, one, one, 0).await,
        "reduce_scatter" => coll::reduce_scatter(channel, sum, all.whole, all.cuts(), one).await,
        "scan" => coll::scan(channel, sum, one, one).await,
        "scatter" => coll::scatter(channel, all, Some(one), 0).await,
        _ => panic!("no call for {name}"),
    }
}

#[test]
fn small_calls_take_logarithmic_time_without_cliffs() {
    let _turn = default_parameters();
    for family in families().iter().filter(|family| family.name != "alltoallv") {
        let time =
            |ranks| Simulation::new(ranks).run(async |it| small_call(family.name, it).await).unwrap().nanoseconds;
        let times = [8, 9, 16, 17, 32, 33, 64, 65, 127, 128, 129].map(time);
        assert!(times.windows(2).all(|two| two[1] < 2.7 * two[0]), "{}: {times:?}", family.name);
        assert!(times[10] < 3.0 * times[3], "{}: {times:?}", family.name);
    }
}
