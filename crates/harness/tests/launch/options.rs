//! The command line of `mpiexec`, and `muster info`.

use std::fs;
use std::process::Command;

use muster_harness::{mpiexec, prefix, run, scratch, source, tool};

#[test]
fn ranks_get_their_variables() {
    let script = "echo $OMPI_COMM_WORLD_RANK $OMPI_COMM_WORLD_LOCAL_RANK $OMPI_COMM_WORLD_SIZE $A $B $C";
    let mut job = mpiexec(1);
    job.args(["-x", "A=a=1", "-env", "B", "b", "-x", "C", "--allow-run-as-root", "-oversubscribe", "sh", "-c", script]);
    job.args([":", "--np=1", "-x", "A=other", "sh", "-c", script]).env("C", "c").env("OMPI_COMM_WORLD_RANK", "9");
    run(&mut job).ok().prints(&["0 0 2 a=1 b c", "1 1 2 other c"]);
}

#[test]
fn arguments_arrive_as_they_were_given() {
    let outcome = run(mpiexec(1).args(["printf", "[%s]\\n", "", "-n", "a  b", "$HOME;"]));
    outcome.ok().prints(&["[]", "[-n]", "[a  b]", "[$HOME;]"]);
}

#[test]
fn a_program_is_found_in_its_working_directory() {
    let folder = scratch("working directory");
    std::os::unix::fs::symlink("/bin/sh", folder.join("local-shell")).unwrap();
    let outcome = run(mpiexec(1).arg("--wdir").arg(&folder).args(["local-shell", "-c", "pwd -P"]));
    outcome.ok().prints(&[folder.to_str().unwrap()]);
}

#[test]
fn bad_command_lines_name_the_cause_and_start_nothing() {
    for (words, status, message) in [
        ("", 2, "no program"),
        ("-n", 2, "needs COUNT"),
        ("-n 0 echo", 2, "not a whole number"),
        ("-n two echo", 2, "not a whole number"),
        ("-n 1000000 echo", 1, "at most"),
        ("--frobnicate echo", 2, "no option --frobnicate"),
        ("-n 1 echo :", 2, "no program"),
        ("-n 1 echo : -n 1 no-such-program", 127, "no-such-program"),
        ("-n 1 /etc/passwd", 126, "Permission denied"),
        ("--wdir /no/such/folder echo", 1, "/no/such/folder"),
        ("--timeout soon echo", 2, "seconds"),
        ("-n 2 --stdin 2 echo", 2, "rank 2"),
        ("--mca eager_limit lots echo", 2, "eager_limit"),
        ("-x MUSTER_EAGER_LIMIT=lots echo", 2, "eager_limit"),
        ("--bind-to planet echo", 2, "hwthread, core"),
    ] {
        run(tool("mpiexec").args(words.split_whitespace())).exits(status).says(message).prints(&[]);
    }
}

#[test]
fn ranks_share_the_allowed_cores() {
    let masks = |ranks: usize, options: &[&str]| {
        let mut job = mpiexec(ranks as u32);
        let printed = run(job.args(options).args(["grep", "Cpus_allowed:", "/proc/self/status"])).ok().stdout;
        std::collections::BTreeSet::from_iter(printed.lines().map(str::to_owned)).len()
    };
    let threads = rustix::thread::sched_getaffinity(None).unwrap().count() as usize;
    assert_eq!(masks(threads, &[]), threads);
    assert_eq!(masks(threads, &["--bind-to", "none"]), 1);
    assert_eq!(masks(threads + 1, &[]), 1);
}

#[test]
fn the_default_count_follows_the_affinity_mask() {
    let mut confined = Command::new("taskset");
    confined.args(["-c", &rustix::thread::sched_getcpu().to_string()]).arg(prefix().join("bin/mpiexec"));
    run(confined.args(["echo", "rank"])).ok().prints(&["rank"]);
}

#[test]
fn the_page_of_parameters_is_current() {
    let page = run(tool("muster").args(["info", "--markdown"])).ok().stdout;
    let advice = "run `muster info --markdown > docs/parameters.md`";
    assert!(page == fs::read_to_string(source("docs/parameters.md")).unwrap(), "{advice}");
}
