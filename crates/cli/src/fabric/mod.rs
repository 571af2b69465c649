//! `muster fabric`.

mod job;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

pub use job::switch_variable;
use lexopt::{Arg, Parser, ValueExt};
use muster_base::{Result, ensure, error};
use muster_fabric::{Card, Engine, Map, file, hostlist, mapper};

use crate::{print, warn};

const MOST_EFFORT: u32 = 100;

#[derive(Default)]
struct Arguments {
    files: Vec<PathBuf>,
    output: Option<PathBuf>,
    source_routes: Option<PathBuf>,
    guid2lid: Option<PathBuf>,
    cards: Vec<Card>,
    hosts: Vec<(String, u32)>,
    by_switch: bool,
    slurm: bool,
    engine: Option<Engine>,
    effort: Option<u32>,
}

pub fn main(mut words: Vec<OsString>) -> Result<ExitCode> {
    if words.first().is_none_or(|word| word == "help") || words.iter().any(|word| word == "--help" || word == "-h") {
        let of_mapper = words.first().is_some_and(|word| word == "mapper");
        return print(if of_mapper { include_str!("mapper.txt") } else { include_str!("usage.txt") });
    }
    let command = words.remove(0).to_string_lossy().into_owned();
    let (options, files): (&[&str], _) = match command.as_str() {
        "discover" => (&["card", "format", "output"], "no file"),
        "convert" => (&["format", "output"], "a map"),
        "route" => (&["output", "engine", "effort", "source-routes", "guid2lid"], "a map"),
        "check" => (&[], "a map and routes"),
        "diff" => (&[], "two maps"),
        "draw" => (&["output"], "a map, and perhaps routes"),
        "place" => (&["host", "map-by"], "a map"),
        "mapper" => return run_mapper(&words),
        _ => return Err(error!(Arg, "there is no command `fabric {command}`; see `muster fabric --help`")),
    };
    let misuse = |cause: &dyn std::fmt::Display| error!(Arg, "fabric {command}: {cause}; see `muster fabric --help`");
    let arguments = Arguments::parse(words, options).map_err(|cause| misuse(&cause))?;
    if arguments.output.is_some() {
        let outputs = [&arguments.output, &arguments.source_routes, &arguments.guid2lid].into_iter().flatten();
        file::ensure_distinct(arguments.files.iter().chain(outputs).map(PathBuf::as_path))?;
    }
    match (command.as_str(), &arguments.files[..]) {
        ("discover", []) => discover(&arguments),
        ("convert", [map]) => convert(map, &arguments),
        ("route", [map]) => route(map, &arguments),
        ("check", [map, routes]) => {
            let report = muster_fabric::check(&Map::read(map)?.into_fabric()?, routes)?;
            print(report.to_string()).map(|_| status(report.passed()))
        }
        ("diff", [old, new]) => {
            let changes = muster_fabric::diff(&Map::read(old)?, &Map::read(new)?)?;
            print(changes.iter().map(|change| format!("{change}\n")).collect::<String>())
                .map(|_| status(changes.is_empty()))
        }
        ("place", [map]) => place(map, &arguments),
        ("draw", [map]) => draw(map, None, &arguments),
        ("draw", [map, routes]) => draw(map, Some(routes), &arguments),
        _ => Err(misuse(&format_args!("it takes {files}"))),
    }
}

impl Arguments {
    fn parse(words: Vec<OsString>, options: &[&str]) -> Result<Self, lexopt::Error> {
        let (mut parser, mut this) = (Parser::from_args(words), Self::default());
        while let Some(argument) = parser.next()? {
            let argument = match argument {
                Arg::Short('o') => Arg::Long("output"),
                Arg::Short('H') => Arg::Long("host"),
                other => other,
            };
            match argument {
                Arg::Value(file) => this.files.push(file.into()),
                Arg::Long(name) if !options.contains(&name) => return Err(Arg::Long(name).unexpected()),
                Arg::Long("output") => this.output = Some(parser.value()?.into()),
                Arg::Long("source-routes") => this.source_routes = Some(parser.value()?.into()),
                Arg::Long("guid2lid") => this.guid2lid = Some(parser.value()?.into()),
                Arg::Long("card") => this.cards.push(parser.value()?.parse()?),
                Arg::Long("host") => this.hosts.extend(parser.value()?.parse_with(hostlist::expand_with_slots)?),
                Arg::Long("map-by") => this.by_switch = choice(&mut parser, &[("slot", false), ("switch", true)])?,
                Arg::Long("effort") => this.effort = Some(parser.value()?.parse()?),
                Arg::Long("format") => this.slurm = choice(&mut parser, &[("ibnetdiscover", false), ("slurm", true)])?,
                Arg::Long("engine") => {
                    let engines =
                        [("balanced", Engine::Balanced), ("updown", Engine::UpDown), ("shortest", Engine::Shortest)];
                    this.engine = Some(choice(&mut parser, &engines)?);
                }
                other => return Err(other.unexpected()),
            }
        }
        Ok(this)
    }

    /// To the output file, or else to standard output.
    fn emit(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<ExitCode> {
        let Some(path) = &self.output else {
            let mut text = Vec::new();
            write(&mut text).map_err(|cause| error!(Io, "cannot write: {cause}"))?;
            return print(text);
        };
        file::replace(path, write).map(|()| ExitCode::SUCCESS)
    }

    fn emit_map(&self, map: Map) -> Result<ExitCode> {
        if self.slurm {
            let hierarchy = map.into_hierarchy()?;
            if hierarchy.unnamed > 0 {
                warn(format_args!(
                    "{} adapters are left out, since their description names no host",
                    hierarchy.unnamed
                ));
            }
            self.emit(|out| hierarchy.write_topology_conf(out))
        } else {
            let fabric = map.into_fabric()?;
            self.emit(|out| fabric.write_ibnetdiscover(out))
        }
    }
}

fn choice<T: Copy>(parser: &mut Parser, choices: &[(&str, T)]) -> Result<T, lexopt::Error> {
    parser.value()?.parse_with(|word| {
        let names: Vec<_> = choices.iter().map(|choice| choice.0).collect();
        let found = choices.iter().find(|choice| choice.0.eq_ignore_ascii_case(word));
        found.map(|choice| choice.1).ok_or(format!("it must be one of {}", names.join(", ")))
    })
}

fn status(good: bool) -> ExitCode {
    ExitCode::from(u8::from(!good))
}

fn discover(arguments: &Arguments) -> Result<ExitCode> {
    let default = [Card::default()];
    let found = muster_fabric::discover(if arguments.cards.is_empty() { &default } else { &arguments.cards })?;
    found.gaps.iter().for_each(warn);
    arguments.emit_map(Map::Cables(found.fabric)).map(|_| status(found.gaps.is_empty()))
}

fn convert(path: &Path, arguments: &Arguments) -> Result<ExitCode> {
    let map = Map::read(path)?;
    if let Map::Cables(fabric) = &map {
        fabric.ensure_connected()?;
    }
    arguments.emit_map(map)
}

fn route(path: &Path, arguments: &Arguments) -> Result<ExitCode> {
    let effort = arguments.effort.unwrap_or(1);
    ensure!(arguments.output.is_some(), Arg, "fabric route: name the file for the tables with -o FILE");
    ensure!(effort <= MOST_EFFORT, Arg, "fabric route: --effort is {effort}, but may be {MOST_EFFORT} at most");
    let map = Map::read(path)?;
    if matches!(map, Map::Hierarchy(_)) {
        warn("a topology.conf has no ports and no GUIDs, so these tables fit only the map that `convert` makes of it");
    }
    let routes = muster_fabric::route(&map.into_fabric()?, arguments.engine.unwrap_or(Engine::Balanced), effort)?;
    arguments.emit(|out| routes.write_tables(out))?;
    if let Some(path) = &arguments.source_routes {
        file::replace(path, |out| routes.write_source_routes(out))?;
    }
    // Each subnet has a manager and LIDs of its own.
    for (path, subnet) in arguments.guid2lid.iter().flat_map(|path| std::iter::repeat(path).zip(0..routes.subnets())) {
        let numbered =
            if routes.subnets() > 1 { path.with_added_extension((subnet + 1).to_string()) } else { path.clone() };
        file::replace(&numbered, |out| routes.write_guid2lid(subnet, out))?;
    }
    print(routes.report.to_string())
}

fn draw(map: &Path, routes: Option<&Path>, arguments: &Arguments) -> Result<ExitCode> {
    let fabric = Map::read(map)?.into_fabric()?;
    let report = match routes {
        Some(routes) => muster_fabric::check(&fabric, routes)?,
        None => muster_fabric::route(&fabric, Engine::Balanced, 1)?.report,
    };
    let picture = muster_fabric::draw(&fabric, &report)?;
    arguments.emit(|out| out.write_all(picture.as_bytes()))
}

fn place(map: &Path, arguments: &Arguments) -> Result<ExitCode> {
    let (hierarchy, hosts) = (Map::read(map)?.into_hierarchy()?, &arguments.hosts);
    ensure!(!hosts.is_empty(), Arg, "fabric place: name the hosts with -H HOST[:SLOTS],...");
    for (host, _) in hosts.iter().filter(|(host, _)| hierarchy.switch_of(host).is_none()) {
        warn(format_args!("{} has no host {host}", hierarchy.source));
    }
    arguments.emit(|out| {
        hierarchy.place(hosts, arguments.by_switch).map(|host| &hosts[host].0).enumerate().try_for_each(
            |(rank, host)| {
                writeln!(out, "{host} # rank {rank}, switch {}", hierarchy.switch_of(host).unwrap_or("unknown"))
            },
        )
    })
}

fn run_mapper(words: &[OsString]) -> Result<ExitCode> {
    let words =
        words.iter().map(|word| word.clone().into_string().map_err(|word| error!(Arg, "{word:?} is not UTF-8")));
    let outcome = mapper::run(&words.collect::<Result<Vec<_>>>()?, &mut |line| _ = print(format!("{line}\n")))?;
    outcome.failures.iter().for_each(warn);
    Ok(status(outcome.failures.is_empty()))
}
