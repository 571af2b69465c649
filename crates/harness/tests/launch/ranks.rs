//! Which process is which rank, and which library it gets.

use std::fs;
use std::process::Command;

use muster_harness::{compile, mpiexec, prefix, run, scratch};

use crate::{ACTOR, ACTOR_SOURCE, shell};

const ALONE: &str = "0 of 1, app 0";
const PAIR: [&str; 2] = ["0 of 2, app 0", "1 of 2, app 0"];

#[test]
fn a_program_without_a_launcher_is_a_singleton() {
    run(&mut Command::new(&*ACTOR)).ok().prints(&[ALONE]);
    run(Command::new(&*ACTOR).args(["abort", "42"])).exits(42).says("MPI_Abort");
}

#[test]
fn programs_share_one_world() {
    let outcome = run(mpiexec(1).arg(&*ACTOR).args([":", "-np", "2"]).arg(&*ACTOR));
    outcome.ok().prints(&["0 of 3, app 0", "1 of 3, app 1", "2 of 3, app 1"]);
}

#[test]
fn programs_in_turn_are_jobs_in_turn() {
    run(&mut shell(2, "$ACTOR; $ACTOR; exec $ACTOR")).ok().prints(&PAIR.repeat(3));
}

#[test]
fn a_wrapper_may_close_descriptors() {
    run(&mut shell(2, "exec 3>&- 4>&- 5>&- 6>&- 7>&- 8>&- 9>&-; $ACTOR; true")).ok().prints(&PAIR);
}

#[test]
fn an_mpi_child_of_a_rank_is_a_singleton() {
    run(&mut shell(2, "$ACTOR system $ACTOR")).ok().prints(&[ALONE; 2]);
}

#[test]
fn a_rank_may_run_mpiexec() {
    let inner = format!("'{}/bin/mpiexec' -n 2 $ACTOR", prefix().display());
    run(shell(2, "exec $ACTOR system \"$0\"").arg(inner)).ok().prints(&PAIR.repeat(2));
}

#[test]
fn a_rank_whose_launcher_has_gone_says_so() {
    let outcome = run(Command::new(&*ACTOR).env("MUSTER_TICKET", "1:0"));
    assert_ne!(outcome.says("cannot join the job").status, Some(0));
}

fn run_path_loses(abi: &str, library: &str) {
    let folder = scratch(&format!("run-path-{abi}"));
    fs::write(folder.join(library), "not a library").unwrap();
    for tags in ["--disable-new-dtags", "--enable-new-dtags"] {
        let program = compile(ACTOR_SOURCE, abi, &[&format!("-Wl,{tags},-rpath,{}", folder.display())], &folder);
        run(mpiexec(2).arg(&program).arg("library")).ok().prints(&["Muster"; 2]);
        run(shell(2, "\"$0\"; true").arg(&program)).ok().prints(&PAIR);
    }
}

#[test]
fn our_library_beats_a_run_path_on_mpich() {
    run_path_loses("mpich", "libmpich.so.12");
}

#[test]
fn our_library_beats_a_run_path_on_ompi() {
    run_path_loses("ompi", "libmpi.so.40");
}

#[test]
fn a_second_engine_is_refused_on_ompi() {
    let flags = ["-Wl,--no-as-needed", "-l:libmpich.so.12", "-l:libmpi.so.40"];
    let program = compile(ACTOR_SOURCE, "ompi", &flags, &scratch("two-engines"));
    run(mpiexec(1).arg(program)).exits(127).says("two kinds of MPI");
}
