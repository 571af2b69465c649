//! How jobs end: the status, the message, and what is left.

use std::fs;
use std::time::Duration;

use muster_harness::{mpiexec, run, scratch};
use rustix::process::Signal;

use crate::{ACTOR, is_running, shell, signal, start, wait_until_gone};

#[test]
fn a_failing_rank_ends_the_job_and_is_named() {
    for (act, code, status, message) in [
        ("raise", "9", 137, "was killed by signal 9 (SIGKILL)"),
        ("exit", "0", 1, "exited with status 0 without calling MPI_Finalize"),
        ("exit", "7", 7, "exited with status 7 without calling MPI_Finalize"),
        ("abort", "42", 42, "MPI_Abort"),
        ("abort", "256", 1, "MPI_Abort"),
        ("abort", "0", 0, "MPI_Abort"),
    ] {
        let outcome = run(mpiexec(3).arg(&*ACTOR).args([act, code]));
        outcome.exits(status).says("rank 2 (pid").says(message).prints(&["last words"]);
    }
}

#[test]
fn a_wrapper_does_not_hide_a_failure() {
    run(&mut shell(2, "$ACTOR abort 42; sleep 1000")).exits(42).says("rank 1 ");
    for rest in ["true", "sleep 1000", "$ACTOR"] {
        run(&mut shell(2, &format!("$ACTOR raise 9; {rest}"))).exits(1).says("rank 1 ").says("MPI_Finalize");
    }
}

#[test]
fn a_rank_that_never_joins_ends_the_job() {
    run(&mut shell(2, "test $RANK = 1 || $ACTOR")).exits(1).says("rank 1 ").says("without calling MPI_Init");
    run(&mut shell(2, "test $RANK = 1 && exit 5; sleep 1000")).exits(5).says("rank 1 ");
}

#[test]
fn a_failure_after_finalizing_lets_the_others_finish() {
    run(mpiexec(2).arg(&*ACTOR).arg("late")).exits(3).says("rank 0 ").prints(&["results"]);
}

#[test]
fn the_status_is_never_lost() {
    for _ in 0..1000 {
        run(&mut shell(2, "exit 3")).exits(3);
    }
}

#[test]
fn a_detached_child_neither_holds_the_launcher_nor_dies() {
    let outcome = run(&mut shell(1, "sleep 1000 & echo $!")).ok();
    assert!(is_running(outcome.stdout.trim()));
    signal(outcome.stdout.trim(), Signal::KILL);
}

#[test]
fn a_time_limit_ends_even_ranks_that_ignore_signals() {
    run(shell(2, "trap '' TERM; sleep 1000").env("MPIEXEC_TIMEOUT", "0.1")).exits(124).says("timed out");
    run(mpiexec(2).args(["--timeout", "0.05", "sleep", "1000"])).exits(124).says("timed out");
}

#[test]
fn signals_reach_every_rank() {
    let script = "trap 'echo got $RANK; exit' USR1 TERM; echo ready; while :; do sleep 0.01; done";
    for (sent, status) in [(Signal::USR1, None), (Signal::TERM, Some(143))] {
        let (job, _) = start(shell(2, &script.replace("exit", "exit 0")).env("MUSTER_SIGNAL_GRACE", "100s"), 2);
        signal(job.id(), sent);
        let output = job.wait_with_output().unwrap();
        assert_eq!(output.status.code(), status.or(Some(0)));
        assert_eq!(String::from_utf8_lossy(&output.stdout).matches("got").count(), 2);
    }
}

#[test]
fn killing_the_launcher_ends_every_process() {
    for script in
        ["exec $ACTOR forever", "$ACTOR forever; true", "setsid -w $ACTOR forever; true", "sleep 1000 & echo $!; wait"]
    {
        let (mut job, pids) = start(&mut shell(3, script), 3);
        job.kill().unwrap();
        job.wait().unwrap();
        wait_until_gone(&pids);
    }
}

/// A process that is killed cannot clean up, so there must never be anything to clean.
#[test]
fn a_job_killed_at_any_moment_leaves_nothing() {
    let folder = scratch("killed");
    let (mut job, pids) = start(shell(2, "exec $ACTOR forever").env("TMPDIR", &folder), 2);
    for pid in pids.iter().chain([&job.id().to_string()]) {
        let open =
            fs::read_dir(format!("/proc/{pid}/fd")).unwrap().filter_map(|it| fs::read_link(it.ok()?.path()).ok());
        let files = fs::read_to_string(format!("/proc/{pid}/maps")).unwrap() + &format!("{:?}", Vec::from_iter(open));
        assert!(!files.contains("/dev/shm") && !files.contains("SYSV"), "{files}");
    }
    job.kill().unwrap();
    job.wait().unwrap();
    for microseconds in (0..6000).step_by(200) {
        let script = "echo $$ >>$0; exec $ACTOR forever";
        let (mut job, _) = start(shell(4, script).arg(folder.join("pids")).env("TMPDIR", &folder), 0);
        std::thread::sleep(Duration::from_micros(microseconds));
        job.kill().unwrap();
        job.wait().unwrap();
    }
    let pids = fs::read_to_string(folder.join("pids")).unwrap_or_default();
    wait_until_gone(&Vec::from_iter(pids.lines().map(str::to_owned)));
    assert!(fs::read_dir(folder).unwrap().all(|entry| entry.unwrap().file_name() == "pids"));
}
