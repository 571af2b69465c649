//! Where settings come from, what Open MPI's names mean, and what slips are told.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use muster_harness::{Outcome, compile, mpiexec, prefix, run, scratch, tool};

/// A home directory with these files.
fn home(name: &str, files: &[(&str, &[u8])]) -> PathBuf {
    let folder = scratch(name);
    for (file, text) in files {
        fs::create_dir_all(folder.join(file).parent().unwrap()).unwrap();
        fs::write(folder.join(file), text).unwrap();
    }
    folder
}

/// What a rank knows of the parameters, in a job with these options and variables.
fn seen_by_a_rank(home: &Path, options: &str, variables: &[(&str, &str)]) -> Outcome {
    let mut job = mpiexec(1);
    job.args(options.split_whitespace()).arg(prefix().join("bin/ompi_info"));
    run(job.env("HOME", home).current_dir(home).envs(variables.iter().copied()))
}

#[track_caller]
fn shows(outcome: &Outcome, text: &str) {
    assert!(outcome.stdout.contains(text), "no {text:?} in\n{}{}", outcome.stdout, outcome.stderr);
}

#[test]
fn each_source_beats_the_last_and_is_named() {
    let files: [(_, &[u8]); _] = [
        (".openmpi/mca-params.conf", b"btl_vader_eager_limit = 2048\nwait_spin = 7us"),
        (".muster/params.conf", b"\neager_limit = 3k"),
        ("tuned", b"--mca eager_limit 4k"),
    ];
    let home = home("precedence", &files);
    let variables = [("MUSTER_EAGER_LIMIT", "6k"), ("OMPI_MCA_eager_limit", "5k")];
    for (options, variables, text) in [
        ("", &[][..], "eager_limit = 3KiB (from line 2 of /"),
        ("", &[], "wait_spin = 7us (from line 2 of /"),
        ("--tune tuned", &[], "eager_limit = 4KiB (from line 1 of tuned)"),
        ("--tune tuned", &variables[1..], "eager_limit = 5KiB (from the variable OMPI_MCA_eager_limit)"),
        ("", &variables, "eager_limit = 6KiB (from the variable MUSTER_EAGER_LIMIT)"),
        ("--mca eager_limit 7k --tune tuned", &variables, "eager_limit = 7KiB (from the command line)"),
        ("--prtemca bind_to none", &[], "bind_to = none (from the command line)"),
        ("--general-mca ompi wait_spin 0", &[], "wait_spin = 0 (from the command line)"),
    ] {
        shows(&seen_by_a_rank(&home, options, variables).ok(), text);
    }
}

#[test]
fn files_read_the_same_however_they_were_saved() {
    for text in [
        &b"eager_limit = 8k\nswitch = a#b c\n"[..],
        b"\xef\xbb\xbfeager_limit=8k\r\nswitch=a#b c\r\n",
        b"# caf\xe9\r\r\tEAGER_LIMIT\t=\t8 KB # why\rswitch = 'a#b c' # too",
        b"--mca eager_limit 8192 # why\r\n  -x A=b -mca switch \"a#b c\"\r\n",
    ] {
        let outcome = seen_by_a_rank(&home("saved", &[("tuned", text)]), "--tune tuned", &[]).ok();
        shows(&outcome, "eager_limit = 8KiB (from line ");
        shows(&outcome, "switch = a#b c (from line ");
    }
}

#[test]
fn bad_files_name_the_line() {
    for (text, status, message) in [
        (&b"\neager_limit 8k"[..], 0, "line 2 of tuned has no effect"),
        (b"\n\neager_limit = lots", 2, "(from line 3 of tuned), but must be a size"),
        (b"-n 4", 2, "line 1 of tuned: -n may stand only on the command line"),
        (b"--mca switch 'a", 2, "line 1 of tuned: a quote is not closed"),
        (b"\xff\xfea\0=\0b\0", 2, "save it as UTF-8"),
    ] {
        seen_by_a_rank(&home("bad-files", &[("tuned", text)]), "--tune tuned", &[]).exits(status).says(message);
    }
    seen_by_a_rank(&home("bad-files", &[]), "--tune missing", &[]).exits(2).says("cannot read missing");
}

#[test]
fn open_mpi_scripts_run_unchanged() {
    let home = home("scripts", &[]);
    let horovod = "--allow-run-as-root -H localhost:1 -bind-to none -map-by slot -mca pml ob1 -mca btl ^openib";
    let others = "--mca btl_tcp_if_include eth0 --mca plm_rsh_args -p22 --map-by :OVERSUBSCRIBE --mca osc ^ucx";
    let variables = [("PMIX_MCA_gds", "hash"), ("OMPI_MCA_rmaps_base_oversubscribe", "true"), ("OMPI_MCA_btl", "")];
    seen_by_a_rank(&home, &format!("{horovod} {others}"), &variables).ok();
    for (options, text) in [
        ("--mca btl vader,self", "btl = sm "),
        ("--mca btl ^sm", "btl = tcp "),
        ("--mca mpi_yield_when_idle 1", "wait_spin = 0 "),
        ("--bind-to core:overload-allowed", "bind_to = core "),
        ("--mca coll_tuned_bcast_algorithm 6", "radix = 2 (from the setting of coll_tuned_bcast_algorithm)"),
        ("--mca coll_bcast_knomial_radix 5 --mca coll_tuned_bcast_algorithm 6", "coll_bcast_knomial_radix = 5 "),
        ("--mca coll_tuned_bcast_algorithm 6 --mca coll_bcast_algorithm knomial", "coll_bcast_knomial_radix = 4 "),
    ] {
        shows(&seen_by_a_rank(&home, options, &[]).ok(), text);
    }
    seen_by_a_rank(&home, "--mca btl openib,tcp,self", &[]).exits(0).says("names openib, which Muster lacks");
    seen_by_a_rank(&home, "--mca btl ofi,self", &[]).exits(2).says("some of sm, tcp");
    seen_by_a_rank(&home, "-H elsewhere.invalid", &[]).exits(2).says("another host");
}

#[test]
fn a_slip_gets_one_warning_a_job() {
    let home = home("slips", &[(".openmpi/mca-params.conf", b"wait_spinn = 0")]);
    let program = compile("launch/programs/actor.c", "std", &[], &home);
    let mut job = mpiexec(3);
    job.args(["--mca", "coll_tuned_alltoall_small_msg", "9", "env", "MUSTER_BIND=none"]).arg(&program);
    let outcome = run(job.env("HOME", &home).env("OMPI_MCA_eagre_limit", "2k")).exits(0);
    assert_eq!(outcome.stderr.lines().count(), 4, "{}", outcome.stderr);
    outcome
        .says("mca-params.conf) has no effect: there is no such parameter, and the nearest name is wait_spin")
        .says("(from the variable OMPI_MCA_eagre_limit) has no effect")
        .says("the variable MUSTER_BIND")
        .says("(from the command line) has no effect: use coll_rules_file");
    run(Command::new(&program).env("HOME", &home)).exits(0).says("wait_spinn");
    run(mpiexec(1).arg(&program).env("HOME", &home).env("MUSTER_STRICT", "1")).exits(2).says("wait_spinn").prints(&[]);
}

#[test]
fn info_answers_scripts() {
    let info = |words: &str| run(tool("ompi_info").args(words.split_whitespace()));
    shows(&info("--parsable --all").ok(), "mpi_built_with_cuda_support:value:false\n");
    shows(&info("--parsable --param btl tcp --level 9").ok(), "mca:stream:base:param:btl:default:sm,tcp\n");
    shows(&info("--json --mca eager_limit 2k eager").ok(), "\"value\": \"2KiB\"");
    assert!(!info("--level 1").ok().stdout.contains("eager_limit"));
    info("nonsense").exits(2).says("no parameter matches");
}
