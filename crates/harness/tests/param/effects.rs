//! No parameter is dead: each has a case here in which two of its values behave differently.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use muster_harness::{compile, mpiexec, run, scratch, tool};

static PROBE: LazyLock<PathBuf> = LazyLock::new(|| compile("param/programs/probe.c", "std", &[], &scratch("probe")));

/// Runs the rest of a command line with each value. `$PROBE` is `tests/param/programs/probe.c`.
fn differ(name: &str, values: [&str; 2], ranks: u32, options: &str, script: &str) {
    let folder = scratch(&format!("effect-{name}"));
    let host = fs::read_to_string("/proc/sys/kernel/hostname").unwrap();
    fs::write(folder.join("topology.conf"), format!("SwitchName=leaf Nodes={host}")).unwrap();
    // Linear barriers at any size, in Open MPI's classic format.
    fs::write(folder.join("rules"), "1\n6\n1\n1\n1\n0 1 0 0\n").unwrap();
    let behaviours = values.map(|value| {
        let mut job = mpiexec(ranks);
        job.args(options.split_whitespace()).args(["--mca", name, value, "sh", "-c", script]);
        let outcome = run(job.env("PROBE", &*PROBE).current_dir(&folder));
        assert!(!outcome.stdout.is_empty() || name == "strict" || name == "signal_grace", "{}", outcome.stderr);
        (outcome.status, BTreeSet::from_iter(outcome.stdout.lines().map(str::to_owned)))
    });
    assert_ne!(behaviours[0], behaviours[1], "{name} makes no difference");
}

macro_rules! cases {
    ($($name:ident: $values:expr, $ranks:literal, $options:literal, $script:literal;)+) => {
        const CASES: &[&str] = &[$(stringify!($name)),+];
        $(#[test]
        fn $name() {
            differ(stringify!($name), $values, $ranks, $options, $script);
        })+
    };
}

cases! {
    bind_to: ["none", "hwthread"], 1, "", "grep Cpus_allowed: /proc/self/status";
    btl: ["sm", "tcp"], 2, "", "$PROBE uses_tcp";
    coll_rules_file: ["", "rules"], 2, "", "$PROBE linear_barriers";
    coll_scratch_kept: ["0", "1G"], 3, "-x MALLOC_MMAP_THRESHOLD_=65536", "$PROBE keeps_scratch";
    connect_timeout: ["0", "1ms"], 2, "", "$PROBE connects_to_a_late_server";
    deadlock_check: ["no", "yes"], 2, "--timeout 6", "echo ran; exec $PROBE deadlocks";
    eager_limit: ["1k", "64k"], 2, "", "$PROBE completes_unreceived";
    fabric_map: ["", "topology.conf"], 1, "", "$PROBE has_switch";
    io_aggregators: ["1", "2"], 2, "", "$PROBE bytes_sent_for_file";
    io_buffer: ["16k", "1m"], 1, "", "$PROBE independent_file_calls";
    io_small_piece: ["0", "16k"], 1, "", "$PROBE independent_file_calls";
    progress_thread: ["no", "yes"], 2, "", "$PROBE arrives_while_the_sender_computes";
    rma_direct: ["no", "yes"], 2, "", "$PROBE put_is_a_message";
    rma_shared_alloc: ["1k", "1g"], 2, "", "$PROBE allocation_is_shared";
    signal_grace: ["0", "100s"], 1, "", "trap '' TERM; kill $PPID; sleep 1; echo finished";
    strict: ["no", "yes"], 1, "--mca misspelt 1", "echo ran";
    switch: ["", "leaf"], 1, "", "$PROBE has_switch";
    tcp_coalesce_time: ["0", "100s"], 2, "--mca btl tcp", "$PROBE holds_back";
    unexpected_limit: ["1m", "1g"], 2, "", "$PROBE completes_unreceived";
    wait_spin: ["0", "100s"], 1, "--mca wait_yield 0", "$PROBE sleeps_while_waiting";
    wait_yield: ["0", "100s"], 1, "--mca wait_spin 0", "$PROBE sleeps_while_waiting";
}

/// The simulator's tests force each algorithm and turn each knob that an algorithm declares.
fn simulated() -> Vec<&'static str> {
    let families = muster_coll::select::families();
    let knobs = families.iter().flat_map(|family| &family.algorithms).flat_map(|algorithm| algorithm.traits.knobs);
    families.iter().map(|family| family.parameter.name).chain(knobs.flatten().map(|knob| knob.name)).collect()
}

#[test]
fn every_parameter_has_a_case() {
    let listing = run(tool("ompi_info").args(["--parsable", "--all"])).ok().stdout;
    let fields = listing.lines().map(|line| Vec::from_iter(line.split(':')));
    let names = Vec::from_iter(fields.filter(|fields| fields.get(5) == Some(&"default")).map(|fields| fields[4]));
    let covered = [CASES, &simulated()].concat();
    let dead = Vec::from_iter(names.iter().filter(|name| !covered.contains(name)));
    assert!(names.len() > CASES.len() && dead.is_empty(), "add a case to {} for each of {dead:?}", file!());
}
