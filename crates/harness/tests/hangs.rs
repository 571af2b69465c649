//! Jobs that cannot go on say why, and jobs that can are left alone.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use muster_harness::{Outcome, compile, mpiexec, run, scratch, source, tool};

const SOURCE: &str = "hangs/programs/stuck.c";
const DEADLOCK: i32 = 125;
static STUCK: LazyLock<PathBuf> = LazyLock::new(|| compile(SOURCE, "std", &["-g"], &scratch("stuck")));

fn job(ranks: u32, way: &str) -> Command {
    let mut command = mpiexec(ranks);
    command.arg(&*STUCK).arg(way);
    command
}

fn deadlock(command: &mut Command) -> Outcome {
    run(command).exits(DEADLOCK).says("deadlock: every rank waits in MPI")
}

#[test]
fn a_cycle_is_shown_with_call_line_peer_tag_and_near_miss() {
    let text = std::fs::read_to_string(source("tests").join(SOURCE)).unwrap();
    let line = 1 + text.lines().position(|line| line.contains("the receive")).unwrap();
    for transports in ["sm,self", "tcp,self"] {
        deadlock(job(2, "tag").env("OMPI_MCA_btl", transports))
            .says(&format!(
                "rank 0: in MPI_Recv at stuck.c:{line}\n      receives from rank 1 with tag 5 on MPI_COMM_WORLD"
            ))
            .says("has not received a message from rank 1 with tag 6 on MPI_COMM_WORLD")
            .says("the cycle of waits: rank 0 -> 1 -> 0");
    }
}

#[test]
fn alike_ranks_are_grouped() {
    let outcome = deadlock(&mut job(40, "ring")).says("ranks 0-39: in MPI_Recv").says("from its own rank + 1");
    assert_eq!(outcome.stderr.lines().count(), 4, "{}", outcome.stderr);
}

#[test]
fn deadlocks_are_found_in_finalize_among_threads_and_in_a_singleton() {
    deadlock(&mut job(3, "finalize")).says("sends to rank 1 with tag 9").says(": in MPI_Finalize");
    deadlock(&mut job(2, "threads"));
    deadlock(Command::new(&*STUCK).arg("ring")).says("receives from rank 0 with tag 5");
}

#[test]
fn a_job_that_can_go_on_is_not_ended() {
    std::thread::scope(|scope| {
        for way in ["late_rank", "late_thread"] {
            scope.spawn(|| run(&mut job(2, way)).ok());
        }
    });
}

#[test]
fn status_shows_a_live_job_when_the_check_is_off() {
    let mut job = job(2, "ring").env("MUSTER_DEADLOCK_CHECK", "off").stderr(Stdio::null()).spawn().unwrap();
    let status = || run(tool("muster").args(["status", &job.id().to_string()])).stdout;
    // Eight answers take longer than a proof would.
    let views: Vec<_> = std::iter::repeat_with(status)
        .take(2000)
        .filter(|view| view.matches("MPI_Recv").count() == 2)
        .take(8)
        .collect();
    let lives = job.try_wait().unwrap().is_none();
    job.kill().and_then(|()| job.wait()).unwrap();
    assert!(lives && views.len() == 8 && views[7].contains("receives from rank 0 with tag 5"), "{views:?}");
}

#[test]
fn mismatched_collectives_name_both_sides() {
    run(&mut job(2, "ops")).exits(40).says("MPI_Allreduce with MPI_MAX").says("MPI_Allreduce with MPI_SUM");
    run(&mut job(2, "calls")).exits(40).says("rank 0 called MPI_Bcast with root 0, but this rank called MPI_Barrier");
    run(&mut job(2, "roots")).exits(40).says(
        "in collective call 1 on MPI_COMM_WORLD, rank 1 called MPI_Bcast with root 1, but rank 0 called MPI_Bcast with root 0",
    );
    assert_ne!(run(&mut job(2, "counts")).says("bytes where this rank expects").status, Some(0));
}

#[test]
fn spare_room_only_warns_once() {
    assert_eq!(run(&mut job(3, "room")).exits(0).says("more room than was sent").stderr.lines().count(), 1);
}
