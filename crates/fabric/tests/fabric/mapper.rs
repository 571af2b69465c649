//! GM's mapper: what it finds, whom it gives way to, and what its options do.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use muster_base::Result;
use muster_fabric::mapper::{self, Counters, Outcome, State};
use muster_fabric::{End, Fabric};

use crate::fabrics::{Folder, Plan, assert_fails, assert_has, printed};

struct Run {
    outcome: Outcome,
    log: String,
}

impl Folder {
    /// Runs on the sample network unless the options name another. `@` stands for this folder.
    fn try_map(&self, options: &str, scenario: &str) -> Result<Run> {
        let here = |text: &str| text.replace('@', self.path("").to_str().unwrap());
        self.write("scenario", &format!("muster-scenario 1\n{}", here(scenario).replace(", ", "\n")));
        let words = Vec::from_iter(format!("--scenario @scenario {options}").split(' ').map(here));
        let mut log = String::new();
        let outcome = mapper::run(&words, &mut |line| log += &format!("{line}\n"))?;
        Ok(Run { outcome, log })
    }

    fn map(&self, options: &str, scenario: &str) -> Run {
        self.try_map(options, scenario).unwrap()
    }

    fn network(fabric: &Fabric) -> Self {
        let folder = Self::new();
        folder.write("network", &printed(|out| fabric.write_ibnetdiscover(out)));
        folder
    }
}

fn run(options: &str, scenario: &str) -> Run {
    Folder::new().map(&format!("-make-hosts {options}"), scenario)
}

impl Run {
    fn counters(&self) -> &Counters {
        self.outcome.mappers[0].counters()
    }

    fn states(&self) -> Vec<State> {
        self.outcome.mappers.iter().map(|mapper| mapper.state).collect()
    }

    fn found(&self) -> &Fabric {
        self.outcome.mappers[0].map.as_ref().unwrap()
    }

    fn ids(&self) -> BTreeMap<&str, u16> {
        self.outcome.boards.values().filter_map(|board| Some((board.host.as_str(), board.id?))).collect()
    }

    fn route_counts(&self) -> Vec<usize> {
        self.outcome.boards.values().map(|board| board.routes.len()).collect()
    }
}

/// Walks both fabrics in step from one host. They match if that pairs off their nodes, with each switch's ports
/// shifted by one amount, and each host with itself.
fn isomorphic(real: &Fabric, found: &Fabric) -> bool {
    let host =
        |fabric: &Fabric| fabric.nodes.iter().position(|node| node.guid == 0x100).map(|node| End { node, port: 1 });
    let (mut partners, mut open) = (BTreeMap::new(), vec![(host(real).unwrap(), host(found).unwrap())]);
    while let Some((a, b)) = open.pop() {
        let partner = (b.node, i16::from(b.port) - i16::from(a.port));
        match partners.insert(a.node, partner) {
            Some(known) if known == partner => continue,
            Some(_) => return false,
            None => {}
        }
        let (a, b) = (&real.nodes[a.node], &found.nodes[b.node]);
        let same_ports =
            a.cables().map(|cable| i16::from(cable.0) + partner.1).eq(b.cables().map(|cable| cable.0.into()));
        if !same_ports || a.kind != b.kind || (a.is_host() && a.guid != b.guid) {
            return false;
        }
        open.extend(a.cables().zip(b.cables()).map(|(a, b)| (a.1, b.1)));
    }
    let reached = BTreeSet::from_iter(partners.values().map(|partner| partner.0)).len();
    [partners.len(), reached, found.nodes.len()] == [real.nodes.len(); 3]
}

#[track_caller]
fn assert_recovered(fabric: &Fabric, options: &str) {
    let run = Folder::network(fabric).map(&format!("--network @network -map-once -find-loops {options}"), "");
    assert!(isomorphic(fabric, run.found()), "with {options}:\n{}", printed(|out| fabric.write_ibnetdiscover(out)));
}

#[test]
fn exploration_recovers_random_networks() {
    for seed in 0..150 {
        let random = &mut Rng::with_seed(seed);
        let fabric = Plan::random(random).shuffled(random);
        let options = [
            "-compare-switches -scout-tries 1 -probe-tries 1",
            "-compare-switches -send-many-at-once -send-many-compares --loss 0.1 -scout-tries 8 -probe-tries 6",
            "-send-many-at-once -scout-tries 1 -probe-tries 1",
        ];
        assert_recovered(&fabric, &format!("--seed {seed} {}", options[seed as usize % 3]));
    }
}

#[test]
fn exploration_recovers_symmetric_networks_with_a_single_host() {
    let complete = Plan { hosts: vec![0; 5], cables: (0..5).flat_map(|a| (0..a).map(move |b| (a, b))).collect() };
    let tori = [&[6][..], &[4, 4], &[2, 2, 2], &[3, 3]].map(|sizes| Plan::torus(sizes, 0));
    for mut plan in tori.into_iter().chain([complete, Plan::two_level_tree(4, 4, 0), Plan::three_level_tree(4)]) {
        // The host has a switch of its own, so that the rest looks the same from everywhere.
        plan.hosts.fill(0);
        plan.cables.push((0, plan.hosts.len()));
        plan.hosts.push(1);
        assert_recovered(&plan.fabric(), "-compare-switches -scout-tries 1");
        assert_recovered(&plan.fabric(), "-scout-tries 1 -probe-tries 1");
    }
}

#[test]
fn the_isomorphism_test_tells_networks_apart() {
    let ring = Plan::torus(&[4], 1);
    let crossed = Plan { cables: vec![(0, 2), (2, 1), (1, 3), (3, 0)], ..ring.clone() };
    assert!(isomorphic(&ring.fabric(), &ring.fabric()) && !isomorphic(&ring.fabric(), &crossed.fabric()));
}

#[test]
fn the_static_files_configure_a_network_without_a_probe() {
    let folder = Folder::new();
    folder.write(
        "args",
        "; comment\r\n-mapper-args\r\n-MAP-ONCE\t-make-hosts ;-thrash\r\n-route-args\r\n-save-routes\r\n",
    );
    let files = "-map-file @map -host-file @hosts";
    let mapped = folder.map(&format!("@args {files} -routes-file @routes -counters-file @counters"), "");
    assert_has(&mapped.log, "-save-routes is not applicable");
    assert_has(&folder.read("counters"), "\nmaps 1\n");
    assert_eq!(mapped.route_counts(), [7; 8]);

    let from_files = format!("{files} -mapper-name fox -route-args -routes-file @routes");
    let configured = folder.map(&from_files, "");
    let &Counters { scouts, probes, compares, configures, .. } = configured.counters();
    assert_eq!((scouts + probes + compares, configures, configured.ids()), (0, 7, mapped.ids()));
    assert!(configured.outcome.boards.values().zip(mapped.outcome.boards.values()).all(|(a, b)| a.routes == b.routes));

    let routes = folder.read("routes");
    folder.write("routes", &routes.replacen(" +1\n", " +2\n", 1));
    assert_fails(folder.try_map(&from_files, ""), "the route leads elsewhere");
    folder.write("routes", routes.trim_end_matches("end\n"));
    assert_fails(folder.try_map(&from_files, ""), "routes:65: the file is cut off");
}

#[test]
fn ids_outlast_moves_restarts_and_absences() {
    let folder = Folder::new();
    let options = "-make-hosts -host-file @hosts --duration 100s";
    let first = folder.map(options, "at 0s off bee");
    let second = folder.map(
        &format!("{options} -mapper-name hen"),
        "at 0s off ant, at 10s join cat leaf3:4, at 50s off dog, at 51s on dog",
    );
    let mut expected = first.ids();
    expected.remove("ant");
    expected.insert("bee", 8);
    assert_eq!(second.ids(), expected);
    assert_has(&folder.read("hosts"), "host 0060dd000001 ant 1\n");
    assert!(Folder::new().map("-map-once", "").ids().is_empty(), "only -make-hosts gives ids");
}

#[test]
fn the_highest_level_wins_and_then_the_highest_board() {
    use State::{Active, Finished, Passive};
    let rivals = "at 0s mapper cat, at 0s mapper bee -sore-loser";
    assert_eq!(run("--duration 100s", rivals).states(), [Passive, Active, Finished]);
    assert_eq!(run("--duration 100s -level 1", rivals).states(), [Active, Passive, Finished]);
}

#[test]
fn a_passive_mapper_takes_over_after_a_death_or_a_split() {
    use State::{Active, Dead, Passive};
    let ids = run("-map-once", "");
    let death = run("-level 1 --duration 200s", "at 0s mapper hen -clear-routes, at 40s off ant");
    assert_eq!((death.states(), death.route_counts()), (vec![Dead, Active], vec![0, 6, 6, 6, 6, 6, 6, 6]));
    assert!(death.ids().iter().all(|(host, id)| ids.ids()[host] == *id));

    let split = "at 0s mapper hen -clear-routes, at 40s cut leaf3:7, at 40s cut leaf3:8";
    let apart = run("-level 1 -clear-routes --duration 200s", split);
    assert_eq!((apart.states(), apart.route_counts()), (vec![Active, Active], vec![5, 5, 5, 5, 5, 5, 1, 1]));
    let healed = run("-level 1 --duration 400s", &format!("{split}, at 200s join leaf3:7 spine0:4"));
    assert_eq!((healed.states(), healed.route_counts(), healed.ids()), (vec![Active, Passive], vec![7; 8], ids.ids()));
}

#[test]
fn cables_may_change_in_the_middle_of_a_mapping() {
    for time in (50..3000).step_by(100) {
        let scenario = format!(
            "at {time}ms join leaf1:7 spine0:3, at {time}ms join leaf2:7 spine0:2, at {time}ms join bee leaf2:3"
        );
        let run = run("-compare-switches -scout-tries 2 -unchanged-maps 1", &scenario);
        assert_eq!((run.found().nodes.len(), run.found().cables().count()), (14, 16), "{}", run.log);
        assert_eq!((run.states(), run.route_counts()), (vec![State::Finished], vec![7; 8]));
    }
}

#[test]
fn routes_that_can_deadlock_are_not_configured() {
    let ring = Folder::network(&Plan::torus(&[5], 1).fabric());
    assert_fails(
        ring.try_map("--network @network -make-hosts -shortest-path -routes-file @routes", ""),
        "credit loop: YES",
    );
    assert!(!ring.path("routes").exists());
    let run = ring.map("--network @network -make-hosts -shortest-path -never-end --duration 1m", "");
    assert_eq!((run.ids().len(), run.outcome.failures.len()), (0, 1));
}

#[test]
fn options_change_what_is_mapped_and_configured() {
    let maps = |options: &str, scenario| {
        run(&format!("--duration 100s -send-many-at-once {options}"), scenario).counters().maps
    };
    assert_eq!(
        ["-map-once", "-unchanged-maps 2", "-map-once -never-end", "-active-time 60000"].map(|it| maps(it, "")),
        [1, 3, 4, 2]
    );
    let late_host = "at 0s off hen, at 40s on hen";
    assert_eq!(["-map-once -expected-hosts 8", "-map-once -expected-nodes 14"].map(|it| maps(it, late_host)), [3, 3]);

    let rounds = |options: &str| {
        run(&format!("--duration 100s -send-many-at-once {options}"), late_host).counters().configurations
    };
    assert_eq!(["-verify", "-thrash", "-changed-maps 2", "-never-configure"].map(rounds), [2, 4, 1, 0]);
    let configured = |options: &str| run(&format!("-map-once {options}"), "").ids().len();
    assert_eq!(["-never-configure-others", "-boot-host 0060dd000003", "-max-depth 2"].map(configured), [1, 1, 2]);
    assert_eq!(run("-boot-host 0060dd000003 --duration 1m", "").ids().len(), 8);
    let messages = |options: &str| run(&format!("-map-once {options}"), "").counters().configures;
    assert_eq!(["-max-configure-routes 2", "-max-configure-byte-stream 1"].map(messages), [28, 49]);

    let silent_host = |options: &str| run(&format!("--duration 1m {options}"), "at 20s off hen");
    assert_eq!(
        ["-warnings", "-clear-routes", "-add-missing-hosts"].map(|it| silent_host(it).route_counts()[..2].to_vec()),
        [[7, 6], [6, 6], [7, 7]]
    );
    assert_has(
        &silent_host("-add-missing-hosts -configure-missing-hosts -thrash").outcome.failures[0],
        "hen among them",
    );
    let cables = |options: &str| run(options, "at 0s join leaf0:4 leaf0:5").found().cables().count();
    assert_eq!(["-map-once", "-map-once -find-loops"].map(cables), [16, 17]);
}

#[test]
fn options_change_how_long_mapping_takes() {
    let time = |options: &str| run(&format!("-unchanged-maps 1 {options}"), "").counters().time;
    for (usual, faster) in [
        ("-warnings", "-send-many-at-once"),
        ("-warnings", "-remember-nodes"),
        ("-warnings", "-verify"),
        ("-warnings", "-measure-latency"),
        ("-warnings", "-timeout-decrease 50"),
        ("-warnings", "-scout-time 1000"),
        ("-warnings", "-send-many-configures"),
        ("-verify", "-verify -verify-scout-tries 1"),
        ("-verify", "-verify -verify-probe-time 100"),
        ("-compare-switches", "-compare-switches -send-many-compares"),
        ("-send-many-at-once -receive-buffers 2", "-send-many-at-once"),
        ("--loss 0.3 -probe-tries 20 -grow-configure-timeouts", "--loss 0.3 -probe-tries 20"),
        ("--loss 0.3 -probe-tries 20 -thrash", "--loss 0.3 -probe-tries 20 -thrash -measure-configure-latency"),
    ] {
        assert!(time(faster) < time(usual), "{faster}");
    }
    let many = "-send-many-configures -max-configure-routes 1 -receive-buffers 7";
    assert!(time(&format!("{many} -interleave-configures")) < time(many));
    let lossy = format!("{many} --loss 0.3 -probe-tries 20");
    assert!(time(&lossy) < time(&format!("{lossy} -resend-configures-in-order")));

    let slow_hosts =
        |options: &str| run(&format!("--latency 20ms --duration 5m -compare-switches -warnings {options}"), "");
    assert_has(&slow_hosts("-verbose").log, "came too late");
    assert_eq!(
        ["-verbose", "-timeout-increase 100", "-measure-latency"].map(|it| slow_hosts(it).ids().len()),
        [1, 8, 8]
    );
}

#[test]
fn hosts_may_have_long_names_and_several_boards() {
    let mut fabric = Plan::torus(&[3], 1).fabric();
    (3..5).for_each(|node| fabric.nodes[node].description = format!("ant.example.org HCA-{node}"));
    let folder = Folder::network(&fabric);
    let run = folder.map("--network @network -map-once -make-hosts -never-configure-others -mapper-name ant -unit 1 -short-host-names -map-file @map", "");
    assert_eq!(run.route_counts(), [0, 2, 0]);
    assert_has(&folder.read("map"), "host 000000000101 ant s0:1\n");
    assert_fails(folder.try_map("--network @network -unit 2", ""), "last board is unit 1");
}

#[test]
fn bad_options_and_scenarios_are_refused_with_their_place() {
    let folder = Folder::new();
    folder.write("args", "-map-once\n-scout-tires 3\n");
    for (options, scenario, message) in [
        ("@args", "", "args:2: \"-scout-tires\" is not an option of the mapper; did you mean -scout-tries?"),
        ("-map-file -map-once", "", "-map-file takes a file's name"),
        ("--loss 2", "", "--loss takes a share from 0 to 1"),
        ("-map-file @same -host-file @same", "", "named twice"),
        ("--file-mapper", "", "needs a -map-file"),
        ("-map-once", "at 1s cut leaf0:9", "scenario:2: the network has no port leaf0:9"),
        ("-map-once", "at soon off ant", "scenario:2: expected a time"),
        ("-map-once", "at 0s mapper ant", "two mappers run on the same board"),
    ] {
        assert_fails(folder.try_map(options, scenario), message);
    }
}
