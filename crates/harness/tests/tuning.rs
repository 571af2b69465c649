//! Forcing algorithms, rules files, `muster explain` and `muster tune`.

use std::fs;
use std::process::Command;

use muster_harness::{compile, mpiexec, run, scratch, tool};

fn muster(line: &str) -> Command {
    let mut command = tool("muster");
    command.args(line.split(' '));
    command
}

/// Each round forces the next algorithm of every collective at once.
#[test]
fn every_forced_algorithm_matches_the_model_in_all_three_forms() {
    let program = compile("coll/model.c", "std", &[], &scratch("forced"));
    let refusal = run(&mut muster("explain none --ranks 2")).exits(2).stderr;
    let collectives = refusal.rsplit_once(": ").unwrap().1.split(';').next().unwrap().split(", ");
    let algorithms = |collective| {
        let answer = run(&mut muster(&format!("explain {collective} --ranks 2"))).ok().stdout;
        let after = |topic| answer.lines().find_map(|line| line.trim().strip_prefix(topic)).unwrap().split(';').next();
        let names = [after("algorithm"), after("others")].into_iter().flatten().flat_map(|names| names.split(','));
        (format!("coll_{collective}_algorithm"), Vec::from_iter(names.map(|name| name.trim().to_owned())))
    };
    let families = Vec::from_iter(collectives.map(algorithms));
    assert!(families.len() >= 14);
    for round in 0..families.iter().map(|(_, names)| names.len()).max().unwrap() {
        let mut job = mpiexec(7);
        for (parameter, names) in &families {
            job.args(["--mca", parameter, &names[round % names.len()]]);
        }
        run(job.arg(&program)).exits(0);
        run(job.arg("--commutative")).ok();
    }
}

#[test]
fn a_rules_file_chooses_and_a_forced_algorithm_beats_it() {
    let folder = scratch("rules");
    fs::write(folder.join("ring"), "1\n2 1\n4 2\n0 0 0 0\n16 4 0 0\n").unwrap();
    let explain = |more: &str| {
        let line = format!("explain MPI_Allreduce --ranks 4 --medium shared --mca coll_rules_file ring {more}");
        run(muster(&line).current_dir(&folder)).ok().stdout
    };
    assert!(explain("--bytes 8").contains("the built-in rule for up to 4 ranks"));
    let answer = explain("--bytes 1k");
    assert!(
        answer.contains("algorithm  ring") && answer.contains("line 5 of ring") && answer.contains("another order")
    );
    assert!(explain("--bytes 1k --non-commutative").contains("not used   ring"));
    assert!(explain("--bytes 1k --mca coll_allreduce_algorithm split").contains("coll_allreduce_split_segment = "));

    let program = compile("coll/model.c", "std", &[], &folder);
    let job = |name, value| run(mpiexec(4).args(["--mca", name, value]).arg(&program).current_dir(&folder));
    let refused =
        job("coll_rules_file", "ring").exits(0).says("line 5 of ring asks for ring, which needs a commutative");
    assert_eq!(refused.stderr.lines().count(), 1, "{}", refused.stderr);
    job("coll_alltoall_bruck_radix", "3").exits(0).says("coll_alltoall_bruck_radix (from ").says("had no effect");
    fs::write(folder.join("bad"), "muster-rules 1\n\nbcast any any any fast\n").unwrap();
    for (file, cause) in [("bad", "bad:3: bcast has no algorithm"), ("missing", "cannot read the rules file missing")] {
        assert_ne!(job("coll_rules_file", file).says(cause).status, Some(0));
    }
}

#[test]
fn tune_writes_rules_that_load() {
    let folder = scratch("tune");
    let here = |line: &str| run(muster(line).current_dir(&folder));
    let table = here("tune -n 2 --collectives barrier,scan --budget 1s --output real").ok().stdout;
    assert!(
        table.contains("barrier") && fs::read_to_string(folder.join("real.svg")).unwrap().contains("scan, 2 ranks")
    );
    here("explain scan --ranks 2 --mca coll_rules_file real").ok();

    // In the model, two rounds of up to seven signals beat three rounds of three.
    here("tune --simulate 32x1 --collectives barrier --budget 100s").ok();
    let answer = here("explain barrier --ranks 32 --medium network --mca coll_rules_file muster.rules").ok().stdout;
    assert!(answer.contains("of muster.rules") && answer.contains("radix = 8"), "{answer}");
    here("tune --simulate 0x4").exits(2).says("like 16x8");
    here("tune -n 2 --output nowhere/rules").exits(2).says("no directory nowhere");
}
