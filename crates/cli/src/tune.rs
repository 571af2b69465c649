//! `muster tune`. It starts this program again as the ranks of a job, and rank 0 reports.

use std::ffi::{OsStr, OsString};
use std::io::{IsTerminal, stderr};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use muster_base::param::{self, Kind, Source};
use muster_base::{Result, ensure, error};
use muster_coll::select::{Family, families};
use muster_coll::sim::Simulation;
use muster_tune::{Bench, Plan, Ranks};

use crate::{mpiexec, print};

const USAGE: &str = "\
Usage: muster tune [OPTION...] [MPIEXEC OPTION...]

Times the algorithms of the collectives, and writes rules for those that clearly beat the built-in choice.
Options that are not listed here go to mpiexec: run as many ranks as your program does, placed in the same way.

  --collectives LIST   which to tune, with commas between; by default all
  --budget TIME        about how long to take; by default 30s
  --output FILE        the rules, by default muster.rules; the curves go beside it, in FILE.svg
  --any-order          also try algorithms that change the bits of floating-point sums
  --simulate HOSTSxRANKS
                       ask the simulator about that many hosts with that many ranks each, and start no job
";
const MOST_SIMULATED: u32 = 100_000;

/// Options that only the ranks get.
const RANK: &str = "--as-rank";
const BAR: &str = "--with-bar";

struct Arguments {
    plan: Plan,
    output: PathBuf,
    simulation: Option<Simulation>,
    is_rank: bool,
    bar: bool,
    own: Vec<OsString>,
    for_mpiexec: Vec<OsString>,
}

impl Arguments {
    fn parse(words: Vec<OsString>) -> Result<Self, String> {
        let mut it = Self {
            plan: Plan { families: families(), budget: Duration::from_secs(30), any_order: false },
            output: "muster.rules".into(),
            simulation: None,
            is_rank: false,
            bar: stderr().is_terminal(),
            own: Vec::new(),
            for_mpiexec: Vec::new(),
        };
        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            let text = word.to_string_lossy();
            let (name, attached) =
                text.split_once('=').map_or((&*text, None), |(name, value)| (name, Some(value.into())));
            match name {
                "--collectives" | "--budget" | "--output" | "--simulate" => {
                    let value = attached.or_else(|| words.next()).ok_or_else(|| format!("{name} needs a value"))?;
                    it.set(name, &value)?;
                    it.own.extend([name.into(), value]);
                    continue;
                }
                "--any-order" => it.plan.any_order = true,
                RANK => it.is_rank = true,
                BAR => it.bar = true,
                _ => {
                    it.for_mpiexec.push(word);
                    continue;
                }
            }
            it.own.push(word);
        }
        Ok(it)
    }

    fn set(&mut self, name: &str, value: &OsStr) -> Result<(), String> {
        let text = value.to_string_lossy();
        let invalid = |valid: &dyn std::fmt::Display| format!("{name} is {text:?}, but must be {valid}");
        match name {
            "--collectives" => {
                self.plan.families = text.split(',').map(|it| Family::named(it.trim())).collect::<Result<_, _>>()?
            }
            "--budget" => {
                self.plan.budget = Duration::from_nanos(Kind::Time.parse(&text).ok_or_else(|| invalid(&Kind::Time))?)
            }
            "--output" => self.output = value.into(),
            _ => {
                let counts =
                    text.split_once(['x', 'X']).and_then(|(hosts, each)| hosts.parse().ok().zip(each.parse().ok()));
                let sizes = counts.map(|(hosts, each): (u32, u32)| (hosts.saturating_mul(each), each));
                let sizes = sizes.filter(|(ranks, _)| (2..=MOST_SIMULATED).contains(ranks));
                let (ranks, each) =
                    sizes.ok_or_else(|| invalid(&format_args!("like 16x8, for 2 to {MOST_SIMULATED} ranks")))?;
                self.simulation = Some(Simulation::new(ranks, each));
            }
        }
        Ok(())
    }
}

pub fn main(words: Vec<OsString>) -> Result<ExitCode> {
    if words.iter().any(|word| word == "--help" || word == "-h") {
        return print(USAGE);
    }
    let mut arguments =
        Arguments::parse(words).map_err(|cause| error!(Arg, "tune: {cause}; see `muster tune --help`"))?;
    if arguments.is_rank {
        let mut ranks = Ranks::join()?;
        let reports = ranks.is_first();
        let status = tune(&mut ranks, arguments, reports)?;
        return ranks.leave().map(|()| status);
    }
    let folder = arguments.output.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    ensure!(folder.is_dir(), Arg, "tune: there is no directory {} for the output", folder.display());
    if let Some(mut simulation) = arguments.simulation.take() {
        ensure!(
            arguments.for_mpiexec.is_empty(),
            Arg,
            "tune: --simulate starts no job, so {:?} has no use",
            arguments.for_mpiexec[0]
        );
        return tune(&mut simulation, arguments, true);
    }
    let program = std::env::current_exe().map_err(|cause| error!(Other, "cannot find this program: {cause}"))?;
    let as_rank = [program.into(), "tune".into(), RANK.into()].into_iter().chain(arguments.bar.then(|| BAR.into()));
    mpiexec::main(arguments.for_mpiexec.into_iter().chain(as_rank).chain(arguments.own).collect())
}

fn tune(bench: &mut impl Bench, arguments: Arguments, reports: bool) -> Result<ExitCode> {
    ensure!(bench.ranks() > 1, Arg, "tune: one rank has nothing to tune; ask for more with -n");
    // The rules say where to depart from the built-in choice, so that is what the candidates must be compared with.
    if let Some(set) = param::all().find(|entry| entry.name.starts_with("coll_") && entry.source() != Source::Default) {
        return Err(error!(Arg, "tune: {} is set (from {}), which would distort the times", set.name, set.source()));
    }
    let bar = |done: f64| {
        if reports && arguments.bar {
            eprint!(
                "\r[{:50}] {:3.0}%{}",
                "#".repeat((done * 50.0) as usize),
                done * 100.0,
                if done < 1.0 { "" } else { "\n" }
            );
        }
    };
    let curves = muster_tune::survey(bench, arguments.plan, bar)?;
    if !reports {
        return Ok(ExitCode::SUCCESS);
    }
    print(muster_tune::table(&curves))?;
    let (rules, picture) = (&arguments.output, arguments.output.with_added_extension("svg"));
    for (path, text) in [(rules, muster_tune::rules(&curves)), (&picture, muster_tune::picture(&curves))] {
        std::fs::write(path, text).map_err(|cause| error!(Io, "cannot write {}: {cause}", path.display()))?;
    }
    print(format!(
        "\nThe curves are in {}. To use the rules: mpiexec --mca coll_rules_file {} ...\n",
        picture.display(),
        rules.display()
    ))
}
