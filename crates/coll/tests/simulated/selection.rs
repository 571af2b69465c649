//! The rules, forcing, and how the default choices scale.

use std::sync::atomic::Ordering::Relaxed;

use muster_base::Class;
use muster_base::param::{self, Source};
use muster_coll::sample::Sample;
use muster_coll::select::{Medium, Shape, families, unread_knobs};
use muster_coll::sim::{Endpoint, Simulation};
use muster_coll::{self as coll, Channel};
use muster_datatype::{Buffer, Op, SUM, UINT64_T};

use crate::case::default_parameters;

#[test]
fn every_default_serves_any_operation_and_keeps_the_bits() {
    let _turn = default_parameters();
    for family in families() {
        for (ranks, bytes) in (0..20).flat_map(|ranks| (0..40).map(move |bytes| (1 << ranks, 1 << bytes))) {
            for medium in Medium::ALL {
                let decision = (family.decide)(Shape { ranks, bytes, medium, commutative: false });
                let traits = family.algorithms[decision.algorithm].traits;
                assert!(traits.keeps_bits && !traits.needs_commutative, "{}", family.name);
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
        Simulation::new(3, 1).run(program).unwrap();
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
    Simulation::new(16, 1).run(program).unwrap();
}

fn simulate(family: &'static str, ranks: u32, ranks_per_host: u32) -> f64 {
    let program = async |channel: &Endpoint| Sample::new(family, ranks, 8).run(channel, 0).await;
    Simulation::new(ranks, ranks_per_host).run(program).unwrap().nanoseconds
}

#[test]
fn small_calls_take_logarithmic_time_without_cliffs() {
    let _turn = default_parameters();
    for family in families().iter().filter(|family| family.name != "alltoallv") {
        for ranks_per_host in [1, u32::MAX] {
            let times =
                [8, 9, 16, 17, 32, 33, 64, 65, 127, 128].map(|ranks| simulate(family.name, ranks, ranks_per_host));
            assert!(times.windows(2).all(|two| two[1] < 2.7 * two[0]), "{}: {times:?}", family.name);
            assert!(ranks_per_host > 1 || times[9] < 3.0 * times[3], "{}: {times:?}", family.name);
        }
    }
}

#[test]
fn a_knob_of_an_algorithm_that_never_ran_is_reported() {
    let _turn = default_parameters();
    families().iter().flat_map(|family| &family.algorithms).for_each(|member| member.calls.store(0, Relaxed));
    param::find("coll_alltoall_bruck_radix").unwrap().set("3", Source::CommandLine).unwrap();
    assert_eq!(unread_knobs(), [""; 0]);
    simulate("alltoall", 2, 1);
    assert!(unread_knobs()[0].contains("alltoall used linear; set coll_alltoall_algorithm to bruck"));
    simulate("alltoall", 40, 1);
    assert_eq!(unread_knobs(), [""; 0]);
}

#[test]
fn every_knob_changes_the_traffic_of_its_algorithm() {
    let _turn = default_parameters();
    for family in families() {
        for (member, knob) in family.algorithms.iter().flat_map(|it| it.traits.each_knob().map(move |knob| (it, knob)))
        {
            family.parameter.set(member.name, Source::CommandLine).unwrap();
            let time = |value| {
                knob.set(value, Source::CommandLine).unwrap();
                let program = async |channel: &Endpoint| Sample::new(family.name, 12, 1024).run(channel, 0).await;
                Simulation::new(12, 1).run(program).unwrap().nanoseconds
            };
            assert_ne!(time("2"), time("64"), "{}", knob.name);
        }
    }
}
