//! `mpiexec`: turns a command line into a plan. It has its own table of options because of `-np` and `:`, and because
//! every option may start with one dash or two.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::process::ExitCode;
use std::time::Duration;

use muster_base::param::{self, Settings, Source};
use muster_base::{Result, ensure, error, hardware, system};
use muster_launch::{Plan, Program};

use crate::{VERSION, print, warn};

const TIMEOUT_VARIABLE: &str = "MPIEXEC_TIMEOUT";
const UNIVERSE_VARIABLE: &str = "MPIEXEC_UNIVERSE_SIZE";

struct Flag {
    names: &'static [&'static str],
    values: &'static [&'static str],
    help: &'static str,
    apply: fn(&mut Parser, &[OsString]) -> Result<()>,
}

macro_rules! flags {
    ($($($name:literal)+ ($($value:literal),*) $help:literal => $apply:expr;)+) => {
        &[$(Flag { names: &[$($name),+], values: &[$($value),*], help: $help, apply: $apply }),+]
    };
}

const FLAGS: &[Flag] = flags! {
    "n" "np" "c" ("COUNT") "run this many ranks of the program; by default one for each usable core"
        => |parser, values| count(&values[0]).map(|count| parser.program.count = count);
    "wdir" "wd" ("DIR") "run the program in this directory"
        => |parser, values| set(&mut parser.program.directory, Some(values[0].clone()));
    "path" ("DIRS") "look for the program here before PATH"
        => |parser, values| set(&mut parser.program.search_path, std::env::split_paths(&values[0]).map(Into::into).collect());
    "x" ("NAME[=VALUE]") "set a variable; before the first program for all, later for that program"
        => |parser, values| parser.export(&values[0]);
    "env" ("NAME", "VALUE") "set a variable for this program"
        => |parser, values| variable(&values[0], &values[1]).map(|it| parser.program.environment.push(it));
    "genv" ("NAME", "VALUE") "set a variable for all programs"
        => |parser, values| variable(&values[0], &values[1]).map(|it| parser.environment.push(it));
    "mca" "gmca" "omca" "prtemca" "prmca" "pmixmca" "pxmca" ("NAME", "VALUE") "set a parameter; `muster info` lists them"
        => |parser, values| parser.set_parameter(&values[0], &values[1]);
    "general-mca" ("PROJECT", "NAME", "VALUE") "the same; no two layers share a name, so the project does not matter"
        => |parser, values| parser.set_parameter(&values[1], &values[2]);
    "tune" ("FILES") "read parameters and -x options from these files, with commas between"
        => |parser, values| parser.tune(&values[0]);
    "H" "host" "hosts" ("HOST[:SLOTS],...") "must name this host; the slots are the default number of ranks"
        => |parser, values| parser.hosts(&values[0]);
    "map-by" ("WHAT") "slot, core, node or switch, which on one host are all the same"
        => |parser, values| parser.map_by(&values[0]);
    "bind-to" ("WHAT") "bind each rank to its share of the cores (the default), none, hwthread, core or package"
        => |parser, values| parser.set_parameter(param::launch::BIND_TO.entry.name, &values[0]);
    "fabric-map" ("FILE") "look up each host's switch in this map of the network; see `muster fabric --help`"
        => |parser, values| parser.set_parameter(param::fabric::FABRIC_MAP.entry.name, &values[0]);
    "timeout" ("SECONDS") "end the job after this long; also MPIEXEC_TIMEOUT"
        => |parser, values| seconds(&values[0]).map(|limit| parser.timeout = Some(limit));
    "tag-output" "l" () "start each line of output with its rank"
        => |parser, _| set(&mut parser.plan.tag_output, true);
    "stdin" ("RANK") "give standard input to this rank (by default 0), or to none"
        => |parser, values| input_rank(&values[0]).map(|rank| parser.plan.input_rank = rank);
    "usize" ("COUNT") "set MPI_UNIVERSE_SIZE; also MPIEXEC_UNIVERSE_SIZE"
        => |parser, values| count(&values[0]).map(|count| parser.plan.universe_size = Some(count));
    "oversubscribe" "allow-run-as-root" "genvall" () "accepted; Muster does this anyway"
        => |_, _| Ok(());
    "version" "V" () "print the version"
        => |parser, _| set(&mut parser.answer, Some(format!("mpiexec (Muster) {VERSION}\nTakes Open MPI's options.\n")));
    "help" "h" () "print this"
        => |parser, _| set(&mut parser.answer, Some(usage()));
};

pub fn main(arguments: Vec<OsString>) -> Result<ExitCode> {
    let mut parser = Parser { settings: Settings::gather()?, ..Parser::default() };
    parser.plan.input_rank = Some(0);
    for section in arguments.split(|argument| argument == ":") {
        parser.read_section(section)?;
        if let Some(answer) = parser.answer {
            return print(answer);
        }
    }
    Ok(muster_launch::run(&parser.finish()?).into())
}

/// Not for users: a singleton runs it when it first spawns.
pub fn adopt_singleton() -> Result<ExitCode> {
    param::load_environment()?;
    Ok(muster_launch::run(&Plan { library_directory: system::installation().join("lib"), ..Plan::default() }).into())
}

#[derive(Default)]
struct Parser {
    plan: Plan,
    /// The one whose options are being read.
    program: Program,
    /// For every program.
    environment: Vec<(OsString, OsString)>,
    /// The same from `--tune` files, which the command line overrides.
    tuned_environment: Vec<(OsString, OsString)>,
    settings: Settings,
    /// The line being read, if it is not the command line.
    in_file: Option<Source>,
    slots: u32,
    maps_by_switch: bool,
    timeout: Option<Duration>,
    /// Printed in place of running a job.
    answer: Option<String>,
}

impl Parser {
    /// Returns the words that follow the options.
    fn read_options<'a>(&mut self, mut words: &'a [OsString]) -> Result<&'a [OsString]> {
        while let Some((word, rest)) = words.split_first().filter(|(word, _)| word.as_bytes().starts_with(b"-")) {
            words = rest;
            if word == "--" {
                break;
            }
            let (name, attached) = split_assignment(word);
            let name = name.to_string_lossy();
            let flag = FLAGS.iter().find(|flag| flag.names.contains(&name.trim_start_matches('-')));
            let flag = flag.ok_or_else(|| error!(Arg, "there is no option {name}; see `mpiexec --help`"))?;
            let fits_here = self.in_file.is_none() || ["x", "mca", "general-mca"].contains(&flag.names[0]);
            ensure!(fits_here, Arg, "{name} may stand only on the command line");
            let wanted = flag.values.len().checked_sub(usize::from(attached.is_some()));
            let wanted = wanted.ok_or_else(|| error!(Arg, "{name} takes no value"))?;
            let values =
                words.split_off(..wanted).ok_or_else(|| error!(Arg, "{name} needs {}", flag.values.join(" ")))?;
            let values: Vec<_> = attached.map(OsStr::to_owned).into_iter().chain(values.iter().cloned()).collect();
            (flag.apply)(self, &values).map_err(|cause| error!(Arg, "{name}: {cause}"))?;
            if self.answer.is_some() {
                break;
            }
        }
        Ok(words)
    }

    /// Reads options, then a command.
    fn read_section(&mut self, words: &[OsString]) -> Result<()> {
        let words = self.read_options(words)?;
        if self.answer.is_some() {
            return Ok(());
        }
        let (command, arguments) =
            words.split_first().ok_or_else(|| error!(Arg, "no program to run; see `mpiexec --help`"))?;
        let options = std::mem::take(&mut self.program);
        self.plan.programs.push(Program { command: command.clone(), arguments: arguments.to_vec(), ..options });
        Ok(())
    }

    fn export(&mut self, word: &OsStr) -> Result<()> {
        match split_assignment(word) {
            (name, Some(value)) if self.plan.programs.is_empty() => self.environment.push(variable(name, value)?),
            (name, Some(value)) => self.program.environment.push(variable(name, value)?),
            // Ranks inherit every variable anyway.
            (name, None) if name.as_bytes().ends_with(b"*") || std::env::var_os(name).is_some() => {}
            (name, None) => warn(format_args!("-x: the variable {} is not set", name.display())),
        }
        Ok(())
    }

    fn set_parameter(&mut self, name: impl AsRef<OsStr>, value: &OsStr) -> Result<()> {
        let source = self.in_file.clone().unwrap_or(Source::CommandLine);
        self.settings.add(&name.as_ref().to_string_lossy(), &value.to_string_lossy(), source);
        Ok(())
    }

    fn map_by(&mut self, policy: &OsStr) -> Result<()> {
        let text = policy.to_string_lossy().to_ascii_lowercase();
        ensure!(!text.starts_with("ppr:"), Arg, "ppr is not supported; give the number of ranks with -n");
        self.maps_by_switch = text.starts_with("switch");
        self.set_parameter("mapby", policy)
    }

    /// Each host may be followed by its number of slots.
    fn hosts(&mut self, list: &OsStr) -> Result<()> {
        for host in list.to_string_lossy().split(',').map(str::trim) {
            let (name, slots) = host.split_once(':').filter(|_| !hardware::is_this_host(host)).unwrap_or((host, "1"));
            ensure!(hardware::is_this_host(name), Arg, "{name:?} is another host, but jobs run only on this one");
            self.slots = self.slots.saturating_add(count(slots.as_ref())?);
        }
        Ok(())
    }

    /// Each line holds `-x` and `--mca` options, or is one of a file of parameters.
    fn tune(&mut self, files: &OsStr) -> Result<()> {
        for file in files.as_bytes().split(|&byte| byte == b',').map(OsStr::from_bytes) {
            let mut settings = std::mem::take(&mut self.settings);
            settings.read_file(file.as_ref(), |settings, line, source| {
                if !line.starts_with('-') {
                    return Ok(false);
                }
                let words = shlex::split(line).ok_or_else(|| error!(Arg, "a quote is not closed"))?;
                let words = Vec::from_iter(words.into_iter().map(OsString::from));
                let mut inner =
                    Self { settings: std::mem::take(settings), in_file: Some(source.clone()), ..Self::default() };
                let rest = inner.read_options(&words)?;
                ensure!(rest.is_empty(), Arg, "{:?} is not an option", rest[0]);
                *settings = inner.settings;
                self.tuned_environment.extend(inner.environment);
                Ok(true)
            })?;
            self.settings = settings;
        }
        Ok(())
    }

    fn finish(self) -> Result<Plan> {
        let Self { mut plan, environment, tuned_environment, mut settings, slots, maps_by_switch, mut timeout, .. } =
            self;
        let mut environment = [tuned_environment, environment].concat();
        environment.iter().for_each(|(name, value)| settings.add_variable(name, value));
        plan.warnings = check_settings(&settings, &plan.programs)?;
        environment.push(settings.bequest());
        ensure!(
            !maps_by_switch || !param::fabric::FABRIC_MAP.get().is_empty(),
            Arg,
            "--map-by switch needs --fabric-map"
        );
        #[cfg(feature = "fabric")]
        environment.extend(crate::fabric::switch_variable()?);
        // Ranks read the rules in their own directory, where a relative name may mean another file.
        #[cfg(feature = "tune")]
        if plan.programs.iter().all(|program| program.directory.is_none()) {
            muster_coll::select::file::load()?;
        }
        let alone = plan.programs.len() == 1;
        for program in &mut plan.programs {
            program.environment.splice(..0, environment.iter().cloned());
            if program.count == 0 {
                program.count = match slots {
                    _ if !alone => 1,
                    0 => hardware::usable_cores(),
                    slots => slots,
                };
            }
        }
        let size: u64 = plan.programs.iter().map(|program| u64::from(program.count)).sum();
        let reader = plan.input_rank.unwrap_or(0);
        ensure!(u64::from(reader) < size, Arg, "--stdin names rank {reader}, but the job has {size} ranks");
        if let (None, Some(text)) = (timeout, std::env::var_os(TIMEOUT_VARIABLE).filter(|text| !text.is_empty())) {
            timeout = Some(seconds(&text).map_err(|cause| error!(Arg, "{TIMEOUT_VARIABLE}: {cause}"))?);
        }
        if let (None, Some(text)) = (plan.universe_size, std::env::var_os(UNIVERSE_VARIABLE)) {
            plan.universe_size = Some(count(&text).map_err(|cause| error!(Arg, "{UNIVERSE_VARIABLE}: {cause}"))?);
        }
        plan.timeout = timeout.filter(|limit| !limit.is_zero());
        plan.library_directory = system::installation().join("lib");
        Ok(plan)
    }
}

/// Gives the launcher its values, and tries each program's, so that a bad one stops the job before it starts.
fn check_settings(settings: &Settings, programs: &[Program]) -> Result<Vec<String>> {
    let mut warnings = settings.settle()?;
    for program in programs.iter().filter(|program| !program.environment.is_empty()) {
        let mut own = settings.clone();
        program.environment.iter().for_each(|(name, value)| own.add_variable(name, value));
        warnings.extend(own.resolve().check()?);
    }
    let mut seen = HashSet::new();
    warnings.retain(|warning| seen.insert(warning.clone()));
    Ok(warnings)
}

fn set<T>(field: &mut T, value: T) -> Result<()> {
    *field = value;
    Ok(())
}

fn split_assignment(word: &OsStr) -> (&OsStr, Option<&OsStr>) {
    let mut parts = word.as_bytes().splitn(2, |&byte| byte == b'=').map(OsStr::from_bytes);
    (parts.next().unwrap_or_default(), parts.next())
}

fn variable(name: &OsStr, value: &OsStr) -> Result<(OsString, OsString)> {
    ensure!(!name.is_empty() && !name.as_bytes().contains(&b'='), Arg, "{name:?} is not the name of a variable");
    Ok((name.to_owned(), value.to_owned()))
}

fn number<T: std::str::FromStr>(word: &OsStr) -> Option<T> {
    word.to_str()?.trim().parse().ok()
}

fn count(word: &OsStr) -> Result<u32> {
    let count = number::<i32>(word).filter(|&count| count > 0);
    count.map(i32::cast_unsigned).ok_or_else(|| error!(Arg, "{word:?} is not a whole number from 1 to {}", i32::MAX))
}

fn seconds(word: &OsStr) -> Result<Duration> {
    let limit = number(word).and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    limit.ok_or_else(|| error!(Arg, "{word:?} is not a number of seconds"))
}

fn input_rank(word: &OsStr) -> Result<Option<u32>> {
    ensure!(word.eq_ignore_ascii_case("none") || number::<u32>(word).is_some(), Arg, "{word:?} is not a rank or none");
    Ok(number(word))
}

fn usage() -> String {
    let describe = |flag: &Flag| {
        let names = flag.names.iter().map(|name| format!("{}{name}", if name.len() > 2 { "--" } else { "-" }));
        let form = [&[Vec::from_iter(names).join(", ").as_str()], flag.values].concat().join(" ");
        format!("  {form}\n      {}\n", flag.help)
    };
    let head = "Usage: mpiexec [OPTION...] PROGRAM [ARGUMENT...] [: [OPTION...] PROGRAM [ARGUMENT...]]...";
    format!(
        "{head}\n\n{}\nEvery option may start with one dash or two.\n",
        String::from_iter(FLAGS.iter().map(describe))
    )
}
