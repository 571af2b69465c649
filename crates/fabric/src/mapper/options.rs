//! GM's options, from a command line or an args file. Those with two dashes are ours, and set up the simulation.

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use muster_base::{Error, Result, error};

use crate::file::{MAP_LIMIT, Text, hex};

/// How often one kind of message is sent, and how long each try waits.
#[derive(Clone, Copy)]
pub struct Patience {
    pub tries: u32,
    pub time: Duration,
}

#[derive(Clone, Default)]
pub struct Options {
    pub map_file: Option<PathBuf>,
    pub counters_file: Option<PathBuf>,
    pub host_file: Option<PathBuf>,
    pub routes_file: Option<PathBuf>,
    pub unique_host_file: bool,
    pub file_mapper: bool,
    pub mapper_name: Option<String>,
    pub unit: usize,
    pub level: u32,
    pub sore_loser: bool,
    pub make_hosts: bool,
    pub short_host_names: bool,

    pub map_once: bool,
    pub unchanged_maps: Option<u32>,
    pub changed_maps: u32,
    pub expected_nodes: usize,
    pub expected_hosts: usize,
    pub never_end: bool,
    pub thrash: bool,
    pub active_time: Duration,
    pub passive_time: Duration,

    pub verify: bool,
    pub remember_nodes: bool,
    pub add_missing_hosts: bool,
    pub compare_switches: bool,
    pub find_loops: bool,
    pub max_depth: Option<usize>,
    pub shortest_path: bool,

    pub never_configure: bool,
    pub never_configure_others: bool,
    pub configure_missing_hosts: bool,
    pub boot_host: Option<u64>,
    pub clear_routes: bool,
    pub interleave_configures: bool,
    pub resend_configures_in_order: bool,
    pub max_configure_routes: usize,
    pub max_configure_bytes: usize,

    pub timing: Timing,
    pub warnings: bool,
    pub verbose: bool,
    pub very_verbose: bool,
    pub simulation: Simulation,
    /// What to tell the user about options that have no effect here.
    pub notes: Vec<String>,
}

#[derive(Clone)]
pub struct Timing {
    pub scout: Patience,
    pub probe: Patience,
    pub configure: Patience,
    pub verify_scout: Patience,
    pub verify_probe: Patience,
    pub decrease_percent: u8,
    pub increase_percent: u16,
    pub measure_latency: bool,
    pub measure_configure_latency: bool,
    pub grow_configure_timeouts: bool,
    pub many_at_once: bool,
    pub many_compares: bool,
    pub many_configures: bool,
    pub receive_buffers: usize,
}

impl Default for Timing {
    fn default() -> Self {
        let patience = |tries, micros| Patience { tries, time: Duration::from_micros(micros) };
        Self {
            scout: patience(13, 5000),
            probe: patience(3, 1000),
            configure: patience(10, 100_000),
            verify_scout: patience(10, 1000),
            verify_probe: patience(10, 200),
            decrease_percent: 0,
            increase_percent: 0,
            measure_latency: false,
            measure_configure_latency: false,
            grow_configure_timeouts: false,
            many_at_once: false,
            many_compares: false,
            many_configures: false,
            receive_buffers: 100,
        }
    }
}

#[derive(Clone, Default)]
pub struct Simulation {
    pub network: Option<PathBuf>,
    pub scenario: Option<PathBuf>,
    pub loss: f64,
    pub latency: Option<Duration>,
    pub duration: Option<Duration>,
    pub seed: u64,
}

/// A word, and where it stands.
#[derive(Clone)]
pub struct Word {
    pub text: String,
    pub place: String,
}

const NOT_APPLICABLE: [(&str, &str); 6] = [
    ("-fish-guts", "it works around one model of board"),
    ("-just-set-hostname", "simulated boards have their names from the start"),
    ("-never-set-hostname", "simulated boards have their names from the start"),
    ("-verify-hosts", "every scout's answer is checked anyway"),
    ("-test-deadlock", "the deadlock test always runs"),
    ("-save-routes", "routes always stay in memory"),
];

/// Where an option's value goes.
enum Slot<'a> {
    Flag(&'a mut bool),
    /// What the value must be, and what stores it.
    Value(&'static str, Store<'a>),
}

type Store<'a> = Box<dyn FnOnce(&str) -> Option<()> + 'a>;

fn value<'a, T>(field: &'a mut T, what: &'static str, parse: impl Fn(&str) -> Option<T> + 'a) -> Slot<'a> {
    Slot::Value(what, Box::new(move |text| parse(text).map(|value| *field = value)))
}

fn number<T: FromStr>(field: &mut T) -> Slot<'_> {
    value(field, "a whole number", |text| text.parse().ok())
}

fn optional<'a, T: FromStr>(field: &'a mut Option<T>, what: &'static str) -> Slot<'a> {
    value(field, what, |text| text.parse().ok().map(Some))
}

fn count<T: From<u16>>(field: &mut T) -> Slot<'_> {
    value(field, "a number from 1 to 65535", |text| text.parse::<u16>().ok().filter(|&count| count > 0).map(T::from))
}

fn time<'a>(field: &'a mut Duration, what: &'static str, unit: Duration) -> Slot<'a> {
    value(field, what, move |text| text.parse().ok().filter(|&units| units > 0).map(|units: u32| unit * units))
}

pub fn span(text: &str) -> Option<Duration> {
    humantime::parse_duration(text).ok().filter(|span| span.as_secs() <= 24 * 3600)
}

impl Options {
    /// A word that is neither an option nor its value names an args file.
    pub fn parse(words: Vec<Word>) -> Result<Self> {
        let (active_time, passive_time) = (Duration::from_secs(30), Duration::from_secs(90));
        let mut options =
            Self { active_time, passive_time, max_configure_routes: 48, max_configure_bytes: 300, ..Self::default() };
        options.apply(words, true)?;
        Ok(options)
    }

    fn apply(&mut self, words: Vec<Word>, may_name_files: bool) -> Result<()> {
        let mut words = words.into_iter();
        let mut in_route_section = false;
        while let Some(word) = words.next() {
            let name = word.text.to_ascii_lowercase();
            if name == "-mapper-args" || name == "-route-args" {
                in_route_section = name == "-route-args";
            } else if let Some((_, why)) = NOT_APPLICABLE.iter().find(|known| known.0 == name) {
                self.notes.push(format!("{name} is not applicable: {why}"));
            } else if may_name_files && !name.starts_with('-') {
                self.apply(args_file(Path::new(&word.text))?, false)?;
            } else {
                // Among the route calculator's options, the routes file is an input.
                self.file_mapper |= in_route_section && name == "-routes-file";
                let slots = self.slots();
                let Some(found) = slots.iter().position(|slot| slot.0 == name) else {
                    return Err(unknown(&word, slots.iter().map(|slot| slot.0)));
                };
                match { slots }.swap_remove(found).1 {
                    Slot::Flag(flag) => *flag = true,
                    Slot::Value(what, store) => {
                        let text = words.next().map(|value| value.text).unwrap_or_default();
                        if text.is_empty() || text.starts_with('-') || store(&text).is_none() {
                            return Err(error!(Arg, "{}: {name} takes {what}, not {text:?}", word.place));
                        }
                    }
                }
            }
        }
        Ok(())
    }

    fn slots(&mut self) -> Vec<(&'static str, Slot<'_>)> {
        use Slot::Flag;
        const FILE: &str = "a file's name";
        const SPAN: &str = "a time up to a day, such as 200us or 90s";
        let micros = |field| time(field, "a number of microseconds", Duration::from_micros(1));
        let millis = |field| time(field, "a number of milliseconds", Duration::from_millis(1));
        let Self { timing, simulation, .. } = self;
        vec![
            ("-map-file", optional(&mut self.map_file, FILE)),
            ("-counters-file", optional(&mut self.counters_file, FILE)),
            ("-host-file", optional(&mut self.host_file, FILE)),
            ("-routes-file", optional(&mut self.routes_file, FILE)),
            ("-unique-host-file", Flag(&mut self.unique_host_file)),
            ("-mapper-name", optional(&mut self.mapper_name, "a host's name")),
            ("-unit", number(&mut self.unit)),
            ("-level", number(&mut self.level)),
            ("-sore-loser", Flag(&mut self.sore_loser)),
            ("-make-hosts", Flag(&mut self.make_hosts)),
            ("-short-host-names", Flag(&mut self.short_host_names)),
            ("-map-once", Flag(&mut self.map_once)),
            ("-unchanged-maps", optional(&mut self.unchanged_maps, "a whole number")),
            ("-changed-maps", number(&mut self.changed_maps)),
            ("-expected-nodes", number(&mut self.expected_nodes)),
            ("-expected-hosts", number(&mut self.expected_hosts)),
            ("-never-end", Flag(&mut self.never_end)),
            ("-thrash", Flag(&mut self.thrash)),
            ("-active-time", millis(&mut self.active_time)),
            ("-passive-time", millis(&mut self.passive_time)),
            ("-verify", Flag(&mut self.verify)),
            ("-remember-nodes", Flag(&mut self.remember_nodes)),
            ("-add-missing-hosts", Flag(&mut self.add_missing_hosts)),
            ("-compare-switches", Flag(&mut self.compare_switches)),
            ("-find-loops", Flag(&mut self.find_loops)),
            ("-max-depth", optional(&mut self.max_depth, "a whole number")),
            ("-shortest-path", Flag(&mut self.shortest_path)),
            ("-never-configure", Flag(&mut self.never_configure)),
            ("-never-configure-others", Flag(&mut self.never_configure_others)),
            ("-configure-missing-hosts", Flag(&mut self.configure_missing_hosts)),
            ("-boot-host", value(&mut self.boot_host, "a board id in hexadecimal", |text| hex(text).map(Some))),
            ("-clear-routes", Flag(&mut self.clear_routes)),
            ("-interleave-configures", Flag(&mut self.interleave_configures)),
            ("-resend-configures-in-order", Flag(&mut self.resend_configures_in_order)),
            ("-max-configure-routes", count(&mut self.max_configure_routes)),
            ("-max-configure-byte-stream", count(&mut self.max_configure_bytes)),
            ("-scout-tries", count(&mut timing.scout.tries)),
            ("-scout-time", micros(&mut timing.scout.time)),
            ("-probe-tries", count(&mut timing.probe.tries)),
            ("-probe-time", micros(&mut timing.probe.time)),
            ("-configure-tries", count(&mut timing.configure.tries)),
            ("-configure-time", micros(&mut timing.configure.time)),
            ("-verify-scout-tries", count(&mut timing.verify_scout.tries)),
            ("-verify-scout-time", micros(&mut timing.verify_scout.time)),
            ("-verify-probe-tries", count(&mut timing.verify_probe.tries)),
            ("-verify-probe-time", micros(&mut timing.verify_probe.time)),
            (
                "-timeout-decrease",
                value(&mut timing.decrease_percent, "a percentage below 100", |text| {
                    text.parse().ok().filter(|&percent| percent < 100)
                }),
            ),
            ("-timeout-increase", number(&mut timing.increase_percent)),
            ("-measure-latency", Flag(&mut timing.measure_latency)),
            ("-measure-configure-latency", Flag(&mut timing.measure_configure_latency)),
            ("-grow-configure-timeouts", Flag(&mut timing.grow_configure_timeouts)),
            ("-send-many-at-once", Flag(&mut timing.many_at_once)),
            ("-send-many-compares", Flag(&mut timing.many_compares)),
            ("-send-many-configures", Flag(&mut timing.many_configures)),
            ("-receive-buffers", count(&mut timing.receive_buffers)),
            ("-warnings", Flag(&mut self.warnings)),
            ("-verbose", Flag(&mut self.verbose)),
            ("-very-verbose", Flag(&mut self.very_verbose)),
            ("--file-mapper", Flag(&mut self.file_mapper)),
            ("--network", optional(&mut simulation.network, FILE)),
            ("--scenario", optional(&mut simulation.scenario, FILE)),
            (
                "--loss",
                value(&mut simulation.loss, "a share from 0 to 1", |text| {
                    text.parse().ok().filter(|share| (0.0..=1.0).contains(share))
                }),
            ),
            ("--latency", value(&mut simulation.latency, SPAN, |text| span(text).map(Some))),
            ("--duration", value(&mut simulation.duration, SPAN, |text| span(text).map(Some))),
            ("--seed", number(&mut simulation.seed)),
        ]
    }
}

fn args_file(path: &Path) -> Result<Vec<Word>> {
    let text = Text::read(path, MAP_LIMIT)?;
    let words = text.words(&[';', '#']).flat_map(|(line, words)| Word::all(words, &format!("{}:{line}", text.name)));
    let words: Vec<_> = words.collect();
    if words.is_empty() { Err(text.error(0, "the file holds no option")) } else { Ok(words) }
}

impl Word {
    pub fn all(words: impl IntoIterator<Item = impl Into<String>>, place: &str) -> Vec<Self> {
        words.into_iter().map(|text| Self { text: text.into(), place: place.to_owned() }).collect()
    }
}

fn unknown<'a>(word: &Word, names: impl Iterator<Item = &'a str>) -> Error {
    let text: String = word.text.chars().take(80).collect();
    let nearest = names.map(|name| (strsim::osa_distance(name, &text), name)).min().filter(|nearest| nearest.0 <= 3);
    let hint = nearest.map_or(String::new(), |(_, name)| format!("; did you mean {name}?"));
    error!(Arg, "{}: {text:?} is not an option of the mapper{hint}", word.place)
}
