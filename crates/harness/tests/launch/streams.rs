//! Standard input and output.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::process::{Command, Stdio};

use muster_harness::{mpiexec, prefix, run, scratch};

use crate::{ACTOR, shell};

#[test]
fn input_goes_to_one_rank() {
    let file = scratch("input").join("text");
    fs::write(&file, "text\n").unwrap();
    let lines = [("0", &["0 text", "1 "]), ("1", &["0 ", "1 text"]), ("none", &["0 ", "1 "])];
    for (reader, lines) in lines {
        let mut job = mpiexec(2);
        job.args(["--stdin", reader, "sh", "-c", "echo \"$OMPI_COMM_WORLD_RANK $(cat)\""]);
        run(job.stdin(File::open(&file).unwrap())).ok().prints(lines);
    }
}

#[test]
fn a_hundred_megabytes_pass_through_in_flat_memory() {
    let mut job = shell(2, "sleep 0.1; exec cat").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut output) = (job.stdin.take().unwrap(), job.stdout.take().unwrap());
    let block = Vec::from_iter((0..1_000_000u32).map(|at| (at.wrapping_mul(2_654_435_761) >> 24) as u8));
    std::thread::scope(|threads| {
        let writer = threads.spawn(|| (0..100).for_each(|_| input.write_all(&block).unwrap()));
        std::thread::sleep(std::time::Duration::from_millis(300));
        let mut copy = vec![0; block.len()];
        for _ in 0..100 {
            output.read_exact(&mut copy).unwrap();
            assert!(copy == block);
        }
        writer.join().unwrap();
    });
    let status = fs::read_to_string(format!("/proc/{}/status", job.id())).unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    assert!(peak.trim_end_matches("kB").trim().parse::<u32>().unwrap() < 20_000, "{peak}");
    drop(input);
    assert!(output.read(&mut [0]).unwrap() == 0 && job.wait().unwrap().success());
}

#[test]
fn whole_lines_never_interleave() {
    let outcome = run(mpiexec(4).arg(&*ACTOR).arg("chatter")).ok();
    let lines = Vec::from_iter((0..4).map(|rank| format!("{rank:0width$}", width = 50 + 1000 * rank)));
    assert!(outcome.stdout.lines().all(|line| lines.iter().any(|whole| whole == line)));
    assert_eq!(outcome.stdout.lines().count(), 8000);
}

#[test]
fn a_prompt_shows_before_its_line_ends() {
    let mut job = shell(2, "test $RANK = 1 || { printf 'name? '; read name; }");
    let mut job = job.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut prompt = [0; 6];
    job.stdout.as_mut().unwrap().read_exact(&mut prompt).unwrap();
    assert_eq!(&prompt, b"name? ");
    job.stdin.take().unwrap().write_all(b"x\n").unwrap();
    assert!(job.wait().unwrap().success());
}

#[test]
fn tags_name_the_rank_and_the_stream() {
    let outcome = run(mpiexec(2).args(["--tag-output", "sh", "-c", "printf 'a\\nb'; echo c >&2"])).ok();
    let lines = ["[1,0]<stdout>: a", "[1,0]<stdout>: b", "[1,1]<stdout>: a", "[1,1]<stdout>: b"];
    outcome.prints(&lines).says("[1,1]<stderr>: c\n");
}

#[test]
fn output_that_cannot_be_written_fails_the_job() {
    run(shell(2, "echo results").stdout(File::create("/dev/full").unwrap())).exits(1).says("No space left");
}

#[test]
fn a_closed_pipe_ends_the_job_quietly() {
    let mut pipeline = Command::new("sh");
    pipeline.args(["-c", "\"$0\" -n 2 yes | head -n 1"]).arg(prefix().join("bin/mpiexec"));
    run(&mut pipeline).ok().prints(&["y"]);
}

#[test]
fn a_terminal_reaches_the_ranks() {
    let folder = scratch("terminal");
    fs::write(folder.join("typed"), "word\n").unwrap();
    let job = "\"$MPIEXEC\" --timeout 100 -n 1 sh -c 'test -t 1 && read line && echo got $line'";
    let mut terminal = Command::new("script");
    terminal.args(["-qec", job, "/dev/null"]).env("MPIEXEC", prefix().join("bin/mpiexec"));
    assert!(run(terminal.stdin(File::open(folder.join("typed")).unwrap())).ok().stdout.contains("got word\r\n"));
}
