//! `mpiexec` and the compiler wrappers.

mod compiling;
mod ending;
mod options;
mod ranks;
mod streams;

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use muster_harness::{compile, mpiexec, scratch};
use rustix::process::{Pid, Signal};

const ACTOR_SOURCE: &str = "launch/programs/actor.c";
static ACTOR: LazyLock<PathBuf> = LazyLock::new(|| compile(ACTOR_SOURCE, "std", &[], &scratch("actor")));

/// A job whose ranks run `script`, in which `$ACTOR` is the test program and `$RANK` the rank.
fn shell(ranks: u32, script: &str) -> Command {
    let mut command = mpiexec(ranks);
    command.args(["sh", "-c", &format!("RANK=$OMPI_COMM_WORLD_RANK; {script}")]).env("ACTOR", &*ACTOR);
    command
}

/// Starts a job and returns it with the first lines that it prints.
fn start(command: &mut Command, lines: usize) -> (Child, Vec<String>) {
    let mut job = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let printed = BufReader::new(job.stdout.as_mut().unwrap()).lines().take(lines).map(Result::unwrap).collect();
    (job, printed)
}

fn signal(pid: impl ToString, signal: Signal) {
    let _ = rustix::process::kill_process(Pid::from_raw(pid.to_string().parse().unwrap()).unwrap(), signal);
}

fn is_running(pid: &str) -> bool {
    std::fs::read_to_string(Path::new("/proc").join(pid).join("stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

#[track_caller]
fn wait_until_gone(pids: &[String]) {
    let start = Instant::now();
    while let Some(pid) = pids.iter().find(|pid| is_running(pid)) {
        assert!(start.elapsed() < Duration::from_secs(30), "process {pid} outlived its job");
        std::thread::sleep(Duration::from_millis(2));
    }
}
