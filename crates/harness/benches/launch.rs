//! Times what users wait for at the two ends of a job: `MUSTER_TEST_PREFIX=DIR cargo bench -p muster-harness`.

use std::io::{BufRead, BufReader, Read};
use std::process::Stdio;
use std::time::{Duration, Instant};

use muster_harness::{compile, mpiexec, run, scratch};

fn report(name: &str, rounds: usize, mut measure: impl FnMut() -> Duration) {
    let mut times = Vec::from_iter((0..rounds).map(|_| measure()));
    times.sort_unstable();
    println!("{name:<48} best {:>9.2?}   median {:>9.2?}", times[0], times[rounds / 2]);
}

fn timed(work: impl FnOnce()) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}

fn main() {
    let actor = compile("launch/programs/actor.c", "std", &["-O2"], &scratch("launch-bench"));
    for ranks in [1, 2, 16] {
        let job = || timed(|| drop(run(mpiexec(ranks).arg(&actor)).ok()));
        report(&format!("launch, MPI_Init and MPI_Finalize of {ranks}"), 51, job);
    }
    report("a flushed, unfinished line shows", 5, || {
        let mut job = mpiexec(1).args(["sh", "-c", "printf x; sleep 9"]).stdout(Stdio::piped()).spawn().unwrap();
        let time = timed(|| job.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap());
        job.kill().and_then(|()| job.wait()).unwrap();
        time
    });
    report("a rank behind a shell follows a killed launcher", 11, || {
        let mut job = mpiexec(1);
        job.args(["sh", "-c", "\"$0\" forever; true"]).arg(&actor).stdout(Stdio::piped());
        let mut job = job.spawn().unwrap();
        let pid = BufReader::new(job.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        timed(|| {
            job.kill().and_then(|()| job.wait()).unwrap();
            while std::fs::read_link(format!("/proc/{pid}/exe")).is_ok() {}
        })
    });
}
