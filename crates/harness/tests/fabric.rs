//! `muster fabric` beside InfiniBand's own tools on a simulated subnet, and jobs that are given a map.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{fs, process, thread};

use muster_harness::{Outcome, compile, mpiexec, prefix, run, scratch, tool};

fn fabric(folder: &Path, arguments: &str) -> Outcome {
    run(tool("muster").arg("fabric").args(arguments.split(' ')).current_dir(folder))
}

/// A 4 by 4 torus with links of several speeds. Each host has two ports, on neighbouring switches.
fn torus() -> String {
    let step = |switch: usize, right: usize, down: usize| (switch + right) % 4 + (switch / 4 + down) % 4 * 4;
    let hosts = (0..16).map(|n| format!("Hca 2 \"n{n}\"\n[1] \"s{n}\"[1]\n[2] \"s{}\"[2]\n\n", step(n, 1, 0)));
    let switches = (0..16).map(|n| {
        let [left, right, up, down] = [step(n, 3, 0), step(n, 1, 0), step(n, 0, 3), step(n, 0, 1)];
        format!(
            "Switch 8 \"s{n}\"\n[1] \"n{n}\"[1]\n[2] \"n{left}\"[2]\n\
             [3] \"s{left}\"[4] # \"\" lid 0 1xDDR\n[4] \"s{right}\"[3] # \"\" lid 0 1xDDR\n\
             [5] \"s{up}\"[6] # \"\" lid 0 4xEDR\n[6] \"s{down}\"[5] # \"\" lid 0 4xEDR\n\n"
        )
    });
    hosts.chain(switches).collect()
}

/// ibsim, on abstract Unix sockets of its own.
struct Subnet {
    simulator: Child,
    socket: String,
    folder: PathBuf,
}

impl Subnet {
    fn start(name: &str, network: &str) -> Self {
        let (folder, socket) = (scratch(name), format!("{name}-{}", process::id()));
        fs::write(folder.join("network"), network).unwrap();
        let mut simulator = Command::new("ibsim");
        simulator.args(["-s", "-n", "network"]).env("IBSIM_SOCKNAME", &socket).current_dir(&folder);
        let simulator = simulator.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let mut subnet = Self { simulator, socket, folder };
        while !fs::read_to_string("/proc/net/unix").unwrap().contains(&format!("@{}:ctl", subnet.socket)) {
            assert!(subnet.simulator.try_wait().unwrap().is_none(), "ibsim has ended");
            thread::sleep(Duration::from_millis(10));
        }
        subnet
    }

    fn run(&self, program: impl AsRef<Path>, arguments: &str) -> Outcome {
        let mut command = Command::new("timeout");
        command.args(["120", "ibsim-run"]).arg(program.as_ref()).args(arguments.split_whitespace());
        command.env("IBSIM_SOCKNAME", &self.socket).env_remove("IBSIM_SERVER_NAME");
        run(command.env("OSM_CACHE_DIR", &self.folder).env("OSM_TMP_DIR", &self.folder).current_dir(&self.folder))
    }

    fn sweep(&self, arguments: &str) {
        self.run("/usr/sbin/opensm", &format!("-o -e -D 0x43 -f log --dump_files_dir . {arguments}")).exits(0);
    }

    fn discover(&self) -> Outcome {
        self.run(prefix().join("bin/muster"), "fabric discover")
    }
}

impl Drop for Subnet {
    fn drop(&mut self) {
        let _ = self.simulator.kill();
        let _ = self.simulator.wait();
    }
}

#[test]
fn fabric_discovery_prints_what_ibnetdiscover_does() {
    let subnet = Subnet::start("fabric-discover", &torus());
    let lines = |text: &str| BTreeSet::from_iter(text.lines().filter(|line| !line.starts_with('#')).map(str::to_owned));
    for lids in ["before a subnet manager", "after one"] {
        let (ours, theirs) = (subnet.discover().ok(), subnet.run("/usr/sbin/ibnetdiscover", "").exits(0));
        assert_eq!(lines(&ours.stdout), lines(&theirs.stdout), "{lids}");
        assert!(ours.stdout.contains("4xEDR") && ours.stdout.contains("1xDDR"));
        subnet.sweep("--lmc 1");
    }
    fs::write(subnet.folder.join("ports"), subnet.run("/usr/sbin/ibnetdiscover", "-p").stdout).unwrap();
    fabric(&subnet.folder, "diff network ports").ok().prints(&[]);
}

#[test]
fn fabric_discovery_reports_a_node_that_does_not_answer() {
    let subnet = Subnet::start("fabric-silent", &format!("{}do Error \"s10\" 100\n", torus()));
    let found = subnet.discover().exits(1).says("no answer from behind \"s9\"");
    assert_eq!(found.stdout.matches("\nSwitch").count(), 15);
}

#[test]
fn fabric_tables_load_into_opensm_and_pass_ibdmchk() {
    let subnet = Subnet::start("fabric-route", &torus());
    let folder = &subnet.folder;
    let verdict = || {
        run(Command::new("ibdmchk")
            .args("-s opensm-subnet.lst -f opensm.fdbs -m opensm.mcfdbs".split(' '))
            .current_dir(folder))
        .stdout
    };
    let routed = fabric(folder, "route network -o tables --guid2lid lids").ok();
    // Once with LIDs of OpenSM's choice, and once with ours.
    for keep_lids in ["", "-x"] {
        subnet.sweep(&format!("-R file,no_fallback -U tables {keep_lids}"));
        assert_eq!(fabric(folder, "check network opensm-lfts.dump").ok().stdout, routed.stdout);
        assert!(verdict().contains("no credit loops found"));
        fs::copy(folder.join("lids"), folder.join("guid2lid")).unwrap();
    }
    fs::write(folder.join("found"), subnet.discover().stdout).unwrap();
    fabric(folder, "route found -o again --guid2lid found-lids --effort 0").ok();
    assert_eq!(fs::read(folder.join("found-lids")).unwrap(), fs::read(folder.join("lids")).unwrap());

    subnet.sweep("-R minhop");
    assert!(fabric(folder, "check network opensm-lfts.dump").exits(1).stdout.contains("credit loop: YES"));
    assert!(verdict().contains("credit loops in routing"));
}

#[test]
fn fabric_commands_keep_files_when_they_refuse() {
    let folder = &scratch("fabric-refusals");
    fs::write(folder.join("network"), torus()).unwrap();
    fs::write(folder.join("tables"), "old").unwrap();
    fabric(folder, "route network -o tables --engine shortest").exits(2).says("can deadlock");
    fabric(folder, "route network -o ./network").exits(2).says("would be overwritten");
    fabric(folder, "route network -o tables --engine best").exits(2).says("one of balanced, updown, shortest");
    fabric(folder, "check network").exits(2).says("a map and routes");
    assert_eq!(
        ["network", "tables"].map(|name| fs::read_to_string(folder.join(name)).unwrap()),
        [torus(), "old".to_owned()]
    );
}

#[test]
fn fabric_mapper_writes_files_that_the_other_commands_read() {
    let folder = &scratch("fabric-mapper");
    fs::write(folder.join("args"), "-map-once -make-hosts -unique-host-file\n-map-file map -routes-file routes\n")
        .unwrap();
    assert!(fabric(folder, "mapper args -very-verbose").ok().stdout.contains("ant: Scout [1]: answer after"));
    assert!(folder.join("ant.hosts").exists());
    assert!(fabric(folder, "check map routes").ok().stdout.contains("6 pairs, 1.00 times the bound"));
    assert!(fabric(folder, "draw map routes").ok().stdout.starts_with("<svg"));
    assert!(fabric(folder, "convert map --format slurm").ok().stdout.contains("SwitchName=s0 Nodes=ant,bee\n"));
    let placed = fabric(folder, "place map -H ant,cat,bee:2").ok().stdout;
    assert_eq!(
        placed,
        "ant # rank 0, switch s0\nbee # rank 1, switch s0\nbee # rank 2, switch s0\ncat # rank 3, switch s3\n"
    );
}

#[test]
fn fabric_map_gives_ranks_their_switch() {
    let folder = scratch("fabric-job");
    let program = compile("fabric/programs/switch.c", "std", &[], &folder);
    let job = |ranks, map: &str| {
        fs::write(folder.join("map"), map).unwrap();
        run(mpiexec(ranks).args(["--bind-to", "none", "--fabric-map", "map"]).arg(&program).current_dir(&folder))
    };
    let host = fs::read_to_string("/proc/sys/kernel/hostname").unwrap();
    job(2, &format!("SwitchName=leaf Nodes=other,{host}"))
        .ok()
        .prints(&["0: known true, guided 2, unguided 0 by none", "1: known true, guided 2, unguided 0 by none"]);
    job(1, "SwitchName=leaf Nodes=other")
        .exits(0)
        .says("map has no host")
        .prints(&["0: known false, guided 0, unguided 0 by none"]);
    job(1, "SwitchName=leaf Nodes=n[1-").exits(2).says("map:1:").prints(&[]);

    let mut two_switches = mpiexec(2);
    two_switches.args(["-env", "MUSTER_SWITCH", "left"]).arg(&program);
    run(two_switches.args([":", "-env", "MUSTER_SWITCH", "right"]).arg(&program)).ok().prints(&[
        "0: known true, guided 2, unguided 2 by muster://Switch",
        "1: known true, guided 2, unguided 2 by muster://Switch",
        "2: known true, guided 1, unguided 1 by muster://Switch",
    ]);
}
