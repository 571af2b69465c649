//! The engines and the check, against a model that follows each packet through the written tables.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use muster_fabric::{End, Engine, Fabric, Kind, Node, Report, check, draw, route};

use crate::fabrics::{Folder, Plan, assert_fails, assert_has, printed};

/// The lost pairs, whether there is a credit loop, and the busiest link, among hosts or among all addresses.
fn model(fabric: &Fabric, tables: &str, with_switches: bool) -> (u64, bool, u64) {
    let hex = |word: &str| u64::from_str_radix(&word[2..], 16).unwrap();
    let (mut exits, mut switch) = (BTreeMap::new(), 0);
    for line in tables.lines() {
        match Vec::from_iter(line.split(' '))[..] {
            ["Unicast", .., guid, ":"] => switch = hex(guid),
            [_, port, "#", _, guid] => _ = exits.insert((switch, hex(guid)), port.parse::<u8>().unwrap()),
            _ => {}
        }
    }
    let is_switch = |end: End| fabric.nodes[end.node].is_switch();
    let switches =
        (0..fabric.nodes.len()).map(|node| End { node, port: 0 }).filter(|&end| with_switches && is_switch(end));
    let ends: Vec<_> = fabric.ends().map(|cable| cable.0).filter(|&end| !is_switch(end)).chain(switches).collect();
    let (mut lost, mut loads, mut waits) = (0, BTreeMap::new(), BTreeSet::new());
    for (&from, &to) in ends.iter().flat_map(|from| ends.iter().map(move |to| (from, to))).filter(|(a, b)| a != b) {
        let (mut at, mut path) = (fabric.port(from).peer.unwrap_or(from), Vec::new());
        let arrived = loop {
            let node = &fabric.nodes[at.node];
            let port = exits[&(node.guid, fabric.port(to).guid)];
            match node.ports.get(usize::from(port)).and_then(|port| port.peer) {
                Some(far) if is_switch(far) && path.len() < 100 => {
                    path.push(End { port, ..at });
                    at = far;
                }
                far => break far.unwrap_or(End { port, ..at }) == to,
            }
        };
        lost += u64::from(!arrived);
        if arrived {
            path.iter().for_each(|&link| *loads.entry(link).or_insert(0) += 1);
            waits.extend(path.windows(2).map(|pair| (pair[0], pair[1])));
        }
    }
    loop {
        let (waiting, before) = (BTreeSet::from_iter(waits.iter().map(|wait| wait.0)), waits.len());
        waits.retain(|wait| waiting.contains(&wait.1));
        if waits.len() == before {
            return (lost, before > 0, loads.into_values().max().unwrap_or(0));
        }
    }
}

fn summary(report: &Report) -> (u64, bool, u64) {
    let verdict = &report.subnets[0];
    (verdict.hosts.lost, !verdict.hosts.credit_loop.is_empty(), verdict.busiest)
}

fn load_and_bound(fabric: &Fabric, engine: Engine) -> (u64, u64) {
    let report = route(fabric, engine, 1).unwrap().report;
    (report.subnets[0].busiest, report.subnets[0].bound)
}

#[test]
fn any_fabric_is_routed_without_a_loop_or_a_lost_pair() {
    let folder = Folder::new();
    for seed in 0..120 {
        let random = &mut Rng::with_seed(seed);
        let fabric = Plan::random(random).shuffled(random);
        let routes =
            route(&fabric, random.choice([Engine::Balanced, Engine::UpDown]).unwrap(), random.u32(..2)).unwrap();
        let tables = printed(|out| routes.write_tables(out));
        assert!(matches!(model(&fabric, &tables, true), (0, false, _)), "seed {seed}");
        assert_eq!(model(&fabric, &tables, false), summary(&routes.report), "seed {seed}");
        let source_routes = folder.write("routes", &printed(|out| routes.write_source_routes(out)));
        assert_eq!(summary(&check(&fabric, &source_routes).unwrap()), summary(&routes.report), "seed {seed}");
    }
}

#[test]
fn the_check_agrees_with_the_model_on_spoiled_tables() {
    let (folder, mut loops, mut losses) = (Folder::new(), 0, 0);
    for seed in 0..200 {
        let random = &mut Rng::with_seed(seed);
        let fabric = if seed % 2 == 0 { Plan::random(random) } else { Plan::torus(&[3, 4], 1) }.fabric();
        let tables = printed(|out| route(&fabric, Engine::UpDown, 0).unwrap().write_tables(out));
        let spoil = |line: &str| match line.starts_with("0x") && random.u8(..8) == 0 {
            true => format!("{}{:03}{}\n", &line[..7], random.u8(..7), &line[10..]),
            false => format!("{line}\n"),
        };
        let tables: String = tables.lines().map(spoil).collect();
        let expected = model(&fabric, &tables, false);
        assert_eq!(summary(&check(&fabric, &folder.write("tables", &tables)).unwrap()), expected, "seed {seed}");
        (losses, loops) = (losses + u32::from(expected.0 > 0), loops + u32::from(expected.1));
    }
    assert!(loops > 20 && losses > 20, "{loops} loops and {losses} losses are too few to show anything");
}

#[test]
fn intact_fat_trees_reach_the_bound() {
    let random = &mut Rng::with_seed(1);
    for (plan, bound) in
        [(Plan::two_level_tree(12, 6, 6), 66), (Plan::two_level_tree(6, 4, 12), 180), (Plan::three_level_tree(8), 124)]
    {
        assert_eq!(load_and_bound(&plan.shuffled(random), Engine::Balanced), (bound, bound));
    }
}

#[test]
fn damaged_fat_trees_stay_near_the_bound() {
    for seed in 0..3 {
        let random = &mut Rng::with_seed(seed);
        for plan in [Plan::two_level_tree(16, 8, 8), Plan::three_level_tree(8)] {
            let (load, bound) = load_and_bound(&plan.without(5, random).shuffled(random), Engine::Balanced);
            assert!(load * 100 <= bound * 115, "seed {seed}: {load} against {bound}");
        }
    }
}

#[test]
fn the_default_beats_up_down_on_a_torus() {
    let torus = Plan::torus(&[5, 5], 2).fabric();
    let [(balanced, bound), (up_down, _)] =
        [Engine::Balanced, Engine::UpDown].map(|engine| load_and_bound(&torus, engine));
    assert!(balanced < up_down && balanced * 10 <= bound * 14, "{balanced} and {up_down} against {bound}");
}

#[test]
fn shortest_paths_are_refused_where_they_loop() {
    assert_fails(route(&Plan::torus(&[5], 1).fabric(), Engine::Shortest, 1), "credit loop: YES, over 5 links");
    assert_eq!(load_and_bound(&Plan::two_level_tree(4, 2, 2).fabric(), Engine::Shortest), (6, 6));
}

#[test]
fn a_loop_that_needs_aggregation_nodes_is_reported_apart() {
    let (mut ring, folder) = (Plan::torus(&[4], 1).fabric(), Folder::new());
    let mut clockwise = String::new();
    for switch in 0..4 {
        clockwise += &format!("Unicast lids of switch guid {:#x} :\n", 0x20_0000 + switch);
        for host in 0..4 {
            let port = if host == switch { 1 } else { 2 + u8::from(switch > 0) };
            clockwise += &format!("0x1 {port} # portguid {:#x}\n", 0x100 + host);
        }
    }
    let tables = folder.write("tables", &clockwise);
    assert!(!check(&ring, &tables).unwrap().passed());
    for lines in [15, 18] {
        let cut = folder.write("cut", &String::from_iter(clockwise.split_inclusive('\n').take(lines)));
        assert_has(&check(&ring, &cut).unwrap().to_string(), &format!("cut:{lines}: the file ends after tables for"));
    }
    for node in [5, 7] {
        ring.nodes[node].description = "Mellanox Technologies Aggregation Node".to_owned();
    }
    let report = check(&ring, &tables).unwrap();
    assert!(report.passed());
    assert_has(&report.to_string(), "aggregation nodes: 2, lost pairs: 0, credit loop: YES, over 4 links");
}

#[test]
fn a_host_may_be_on_several_subnets_but_all_must_share_one() {
    let mut fabric = Plan { hosts: vec![2, 0, 0], cables: vec![(1, 2)] }.fabric();
    assert_fails(route(&fabric, Engine::Balanced, 1), "split: \"s1\" (0x0000000000200001) reaches no host");
    // A second port of n0's card, and a second card in n1.
    fabric.connect(End { node: 3, port: 2 }, End { node: 1, port: 2 });
    fabric.port_mut(End { node: 3, port: 2 }).guid = 0x900;
    let node = fabric.add(Node::new(Kind::Adapter, 0x901, "n1 HCA-2", 1, 0));
    fabric.connect(End { node, port: 1 }, End { node: 2, port: 2 });
    let routes = route(&fabric, Engine::Balanced, 1).unwrap();
    let report = check(&fabric, &Folder::new().write("tables", &printed(|out| routes.write_tables(out)))).unwrap();
    assert_eq!(
        Vec::from_iter(report.subnets.iter().map(|it| (it.hosts.ports, it.hosts.lost, it.busiest))),
        [(2, 0, 0), (2, 0, 1)]
    );

    fabric.nodes[node].description = "MT4129 ConnectX7 Mellanox Technologies".to_owned();
    assert!(route(&fabric, Engine::Balanced, 1).is_ok());
    fabric.nodes[node].description = "n2 HCA-1".to_owned();
    assert_fails(route(&fabric, Engine::Balanced, 1), "cannot reach");
}

#[test]
fn a_picture_has_every_host_and_keeps_names_as_text() {
    for plan in [Plan::two_level_tree(4, 2, 3), Plan::torus(&[3, 4], 1)] {
        let mut fabric = plan.fabric();
        fabric.nodes[0].description = "<script>&".to_owned();
        let picture = draw(&fabric, &route(&fabric, Engine::UpDown, 0).unwrap().report).unwrap();
        assert_eq!((picture.matches("<circle").count(), picture.matches("<path").count()), (12, plan.cables.len()));
        assert!(picture.contains("&lt;script&gt;&amp;") && !picture.contains("<script") && !picture.contains("NaN"));
    }
}
