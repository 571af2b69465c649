//! One mapper. Each time it wakes it maps the network, unless it meets a mapper that outranks it, and then routes and
//! configures what has changed.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Display;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use muster_base::{Result, ensure, error};

use super::configure::configure;
use super::explore::{Explorer, Found, Setback, Survey};
use super::messenger::{Answer, Counters, Messenger};
use super::network::Network;
use super::options::Options;
use crate::check::Report;
use crate::file::{self, MAP_LIMIT, ROUTES_LIMIT, Text};
use crate::format::gm::{self, Ids, SourceRoutes};
use crate::model::Fabric;
use crate::route::{Engine, route};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// It has not run yet.
    Waiting,
    Active,
    Passive,
    Finished,
    /// Its host went off.
    Dead,
}

pub struct Mapper {
    pub host: String,
    pub state: State,
    /// Its latest map.
    pub map: Option<Fabric>,
    pub(super) wake: Duration,
    /// Why the latest cycle left the network unconfigured.
    pub(super) trouble: Option<String>,
    /// What it has to say, until that is printed.
    pub(super) log: Vec<String>,
    options: Options,
    messenger: Messenger,
    host_file: Option<PathBuf>,
    /// The board of the mapper that it has given way to.
    rival: Option<u64>,
    ids: Ids,
    survey: Option<Survey>,
    /// Each host that ever answered: its name, and the route to where it last did.
    seen: BTreeMap<u64, (String, Vec<i16>)>,
    routes: Option<SourceRoutes>,
    /// The maps in a row that were as the one before, and the changes that have not been configured.
    unchanged: u32,
    changes: u32,
}

impl Mapper {
    pub(super) fn new(options: Options, network: &Network, start: Duration) -> Result<Self> {
        let source = &network.fabric.source;
        let first = network.boards.values().next().map(|board| board.host.clone());
        let name =
            options.mapper_name.clone().or(first).ok_or_else(|| error!(Arg, "{source} has no host to map from"))?;
        let boards = network.boards_of(&name);
        ensure!(!boards.is_empty(), Arg, "-mapper-name is {name}, but {source} has no such host");
        let (unit, last) = (options.unit, boards.len() - 1);
        let board =
            *boards.get(unit).ok_or_else(|| error!(Arg, "-unit is {unit}, but {name}'s last board is unit {last}"))?;
        let host = network.boards[&board].host.clone();
        let host_file = options.unique_host_file.then(|| format!("{host}.hosts").into()).or(options.host_file.clone());
        let files =
            [&options.map_file, &options.routes_file, &options.counters_file, &host_file, &options.simulation.scenario];
        let network_file = options.simulation.network.iter().filter(|_| !options.file_mapper);
        file::ensure_distinct(files.into_iter().flatten().chain(network_file).map(PathBuf::as_path))?;
        Ok(Self {
            state: State::Waiting,
            map: None,
            wake: start,
            trouble: None,
            log: options.notes.clone(),
            messenger: Messenger::new(board, options.timing.clone(), options.very_verbose),
            rival: None,
            ids: Ids::new(),
            survey: None,
            seen: BTreeMap::new(),
            routes: None,
            unchanged: 0,
            changes: 0,
            host,
            host_file,
            options,
        })
    }

    pub fn counters(&self) -> &Counters {
        &self.messenger.counters
    }

    pub(super) fn is_running(&self) -> bool {
        !matches!(self.state, State::Finished | State::Dead)
    }

    /// Whether it was told to stop at some point.
    pub(super) fn has_goal(&self) -> bool {
        let Options { map_once, unchanged_maps, file_mapper, never_end, .. } = self.options;
        (map_once || unchanged_maps.is_some() || file_mapper) && !never_end
    }

    /// From now on its board tells scouts that a mapper runs there.
    pub(super) fn start(&mut self, network: &mut Network) -> Result<()> {
        let board = network.board_mut(self.messenger.board);
        ensure!(board.mapper.is_none(), Arg, "two mappers run on the same board of {}", self.host);
        board.mapper = (!board.off).then_some(self.options.level);
        self.state = State::Passive;
        Ok(())
    }

    /// Notices that its host went off, even if it has come back on since.
    pub(super) fn notice_death(&mut self, network: &Network) -> bool {
        let died = matches!(self.state, State::Active | State::Passive)
            && network.boards[&self.messenger.board].mapper.is_none();
        if died {
            self.state = State::Dead;
            self.say("died with its host");
        }
        died
    }

    pub(super) fn cycle(&mut self, network: &mut Network) -> Result<()> {
        let outcome = if self.options.file_mapper { self.configure_from_files(network) } else { self.remap(network) };
        match outcome {
            Err(error) if self.options.never_end => self.fail(error),
            outcome => outcome?,
        }
        match self.messenger.adapt() {
            0 => {}
            late => self.warn(format_args!("{late} answers came too late; raise the timeouts")),
        }
        if self.state == State::Finished {
            network.board_mut(self.messenger.board).mapper = None;
        }
        let pause = if self.state == State::Active { self.options.active_time } else { self.options.passive_time };
        self.wake = network.now + pause;
        save(&self.options.counters_file, |out| write_counters(self.counters(), out))
    }

    fn remap(&mut self, network: &mut Network) -> Result<()> {
        let mut explorer = Explorer { network, messenger: &mut self.messenger, options: &self.options };
        let verified =
            self.survey.as_ref().filter(|_| self.options.verify).and_then(|last| explorer.verify(last).transpose());
        let survey = verified.unwrap_or_else(|| explorer.explore(self.survey.as_ref()));
        self.log.extend(self.messenger.trace.iter_mut().flat_map(std::mem::take));
        if self.notice_death(network) {
            return Ok(());
        }
        let survey = match survey {
            Ok(survey) => survey,
            Err(setback) => return self.give_way(setback),
        };
        if std::mem::replace(&mut self.state, State::Active) != State::Active {
            self.rival = None;
            self.say("is the active mapper");
        }

        let map = self.chart(&survey);
        let (hosts, nodes) = (survey.answers.len(), map.nodes.len());
        self.messenger.counters.maps += 1;
        if self.map.as_ref().is_some_and(|last| printed(last) == printed(&map)) {
            self.unchanged += 1;
            self.tell("the map has not changed");
        } else {
            (self.unchanged, self.changes) = (0, self.changes + 1);
            self.messenger.counters.changed_maps += 1;
            let switches = map.nodes.iter().filter(|node| node.is_switch()).count();
            self.say(format_args!("mapped {hosts} hosts, {switches} switches and {} cables", map.cables().count()));
            save(&self.options.map_file, |out| gm::write_map(&map, out))?;
        }
        self.map = Some(map.clone());
        self.survey = Some(survey.clone());

        self.update_ids(&map, &survey.answers)?;
        let reroute = self.routes.is_none() || self.options.thrash || self.changes >= self.options.changed_maps.max(1);
        if reroute {
            self.routes = None;
            let routes: SourceRoutes = route(&map, self.engine(), 1)?.source_routes().collect();
            save(&self.options.routes_file, |out| gm::write_routes(routes.clone(), out))?;
            (self.routes, self.changes) = (Some(routes), 0);
        }
        let mut boards = self.boards_to_configure(&map);
        boards.retain(|board| self.options.configure_missing_hosts || survey.answers.contains_key(board));
        // A host that has restarted has lost its id, though the map is as before.
        let forgetful = |board| survey.answers.get(board).is_some_and(|answer| answer.id != Some(self.ids[board].0));
        if self.trouble.take().is_some() || reroute || (self.changes == 0 && boards.iter().any(forgetful)) {
            self.configure(network, &boards);
        }

        let Options { expected_hosts, expected_nodes, unchanged_maps, .. } = self.options;
        if self.has_goal() && (hosts < expected_hosts || nodes < expected_nodes) {
            self.fail(format_args!("{hosts} hosts and {nodes} nodes are fewer than expected"));
        } else if self.has_goal() && self.trouble.is_none() && self.unchanged >= unchanged_maps.unwrap_or(0) {
            self.state = State::Finished;
        }
        Ok(())
    }

    fn give_way(&mut self, setback: Setback) -> Result<()> {
        match setback {
            Setback::Outranked(rival) => {
                let exits = self.options.sore_loser && !self.options.never_end;
                if self.rival.replace(rival.board) != Some(rival.board) {
                    self.say(format_args!(
                        "is outranked by {}, and {}",
                        rival.host,
                        if exits { "exits" } else { "stays passive" }
                    ));
                }
                self.state = if exits { State::Finished } else { State::Passive };
                // The other mapper's routes replace ours, so a later takeover must configure afresh.
                (self.routes, self.trouble) = (None, None);
            }
            Setback::Unplugged => self.fail("no switch answers a probe"),
            Setback::Contradiction => {
                self.messenger.counters.abandoned_maps += 1;
                self.fail("the network changed while it was being mapped");
            }
            Setback::Endless => {
                let why = "the ghost switches have no end; use -compare-switches or -max-depth";
                // Hosts that answered too late may be heard next time, and then the ghosts merge.
                ensure!(self.counters().late > 0, Other, "{why}");
                self.fail(why);
            }
        }
        Ok(())
    }

    /// The map of a survey, with the hosts that have fallen silent if those are wanted.
    fn chart(&mut self, survey: &Survey) -> Fabric {
        for (route, found) in &survey.found {
            if let Found::Host(board) = found {
                self.seen.insert(*board, (survey.answers[board].host.clone(), route.clone()));
            }
        }
        let mut sketch = survey.sketch.clone();
        for (board, (host, route)) in self.seen.iter().filter(|(board, _)| !survey.answers.contains_key(board)) {
            if self.options.add_missing_hosts && sketch.restore_host(*board, route).is_some() && self.options.warnings {
                self.log.push(format!("warning: {host} does not answer, and is kept in the map"));
            }
        }
        let name = |board| {
            let name = self.seen.get(&board).map_or(&self.host, |seen| &seen.0);
            name.split('.').next().filter(|_| self.options.short_host_names).unwrap_or(name).to_owned()
        };
        sketch.fabric(name, self.options.find_loops)
    }

    /// An id, once given, stays with its board and is never given again. The host file has the first word, then what
    /// this mapper remembers, then what the boards say.
    fn update_ids(&mut self, map: &Fabric, answers: &BTreeMap<u64, Answer>) -> Result<()> {
        let on_file = match &self.host_file {
            Some(path) if path.exists() || self.options.file_mapper => {
                Some(gm::read_ids(&Text::read(path, MAP_LIMIT)?)?)
            }
            _ => None,
        };
        let mut ids = on_file.clone().unwrap_or_default();
        let mut taken: HashSet<_> = ids.values().map(|entry| entry.0).collect();
        let claimed = answers.values().filter_map(|answer| Some((answer.board, (answer.id?, answer.host.clone()))));
        for (board, entry) in self.ids.clone().into_iter().chain(claimed) {
            if !ids.contains_key(&board) && taken.insert(entry.0) {
                ids.insert(board, entry);
            }
        }
        let mut highest = taken.into_iter().max().unwrap_or(0);
        for host in map.nodes.iter().filter(|node| node.is_host()) {
            if let Some(entry) = ids.get_mut(&host.guid) {
                entry.1.clone_from(&host.description);
            } else if self.options.make_hosts {
                highest =
                    highest.checked_add(1).ok_or_else(|| error!(Other, "all 65535 host ids have been given out"))?;
                ids.insert(host.guid, (highest, host.description.clone()));
            }
        }
        if self.options.make_hosts && on_file.as_ref() != Some(&ids) {
            save(&self.host_file, |out| gm::write_ids(&ids, out))?;
        }
        self.ids = ids;
        Ok(())
    }

    fn boards_to_configure(&mut self, map: &Fabric) -> Vec<u64> {
        let hosts = map.nodes.iter().filter(|node| node.is_host()).map(|node| node.guid);
        let (mut boards, nameless): (Vec<_>, Vec<_>) = hosts.partition(|board| self.ids.contains_key(board));
        if !nameless.is_empty() && self.unchanged == 0 {
            self.say(format_args!("{} hosts have no id and stay unconfigured; -make-hosts gives ids", nameless.len()));
        }
        let Options { never_configure, never_configure_others, boot_host, .. } = self.options;
        let only = boot_host.filter(|_| self.counters().maps <= 1);
        boards.retain(|&board| {
            !never_configure
                && (!never_configure_others || board == self.messenger.board)
                && only.is_none_or(|only| only == board)
        });
        boards
    }

    fn configure(&mut self, network: &mut Network, boards: &[u64]) {
        let Some(routes) = self.routes.as_ref().filter(|_| !boards.is_empty()) else { return };
        let silent = configure(network, &mut self.messenger, &self.options, boards, &self.ids, routes);
        self.log.extend(self.messenger.trace.iter_mut().flat_map(std::mem::take));
        self.messenger.counters.configurations += 1;
        self.say(format!("configured {} of {} hosts", boards.len() - silent.len(), routes.len()));
        if let Some(first) = silent.first() {
            let first = self.ids[first].1.clone();
            self.fail(format_args!(
                "{} hosts did not acknowledge their configuration, {first} among them",
                silent.len()
            ));
        }
    }

    /// The file mapper: no scout and no probe. Without a routes file it computes the routes.
    fn configure_from_files(&mut self, network: &mut Network) -> Result<()> {
        self.state = State::Active;
        let map = static_map(&self.options)?;
        let own = self.messenger.board;
        ensure!(
            map.nodes.iter().any(|node| node.guid == own),
            Arg,
            "{} lacks {}'s board, {own:012x}",
            map.source,
            self.host
        );
        let routes = match &self.options.routes_file {
            Some(path) => checked_routes(&map, path)?,
            None => route(&map, self.engine(), 1)?.source_routes().collect(),
        };
        self.update_ids(&map, &BTreeMap::new())?;
        self.messenger.counters.maps += 1;
        let boards = self.boards_to_configure(&map);
        (self.routes, self.map, self.trouble) = (Some(routes), Some(map), None);
        self.configure(network, &boards);
        if self.has_goal() {
            self.state = State::Finished;
        }
        Ok(())
    }

    fn engine(&self) -> Engine {
        if self.options.shortest_path { Engine::Shortest } else { Engine::UpDown }
    }

    fn fail(&mut self, why: impl Display) {
        self.warn(&why);
        self.trouble = Some(why.to_string());
    }

    fn say(&mut self, what: impl Display) {
        self.log.push(what.to_string());
    }

    fn warn(&mut self, what: impl Display) {
        if self.options.warnings || self.options.verbose {
            self.say(format_args!("warning: {what}"));
        }
    }

    fn tell(&mut self, what: impl Display) {
        if self.options.verbose || self.options.very_verbose {
            self.say(what);
        }
    }
}

pub(super) fn static_map(options: &Options) -> Result<Fabric> {
    let path = options.map_file.as_ref().ok_or_else(|| error!(Arg, "the file mapper needs a -map-file to read"))?;
    gm::read_map(&Text::read(path, MAP_LIMIT)?)?.validated()
}

fn checked_routes(map: &Fabric, path: &Path) -> Result<SourceRoutes> {
    let routes = gm::read_routes(&Text::read(path, ROUTES_LIMIT)?)?;
    let report = Report::of_source_routes(map, &routes)?;
    ensure!(
        report.passed(),
        Arg,
        "{} is refused, since its routes can deadlock or lose packets:\n{report}",
        path.display()
    );
    Ok(routes)
}

fn save(path: &Option<PathBuf>, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    path.as_ref().map_or(Ok(()), |path| file::replace(path, write))
}

fn printed(map: &Fabric) -> Option<Vec<u8>> {
    let mut text = Vec::new();
    gm::write_map(map, &mut text).ok().map(|()| text)
}

fn write_counters(counters: &Counters, out: &mut dyn Write) -> io::Result<()> {
    let &Counters {
        scouts,
        probes,
        compares,
        configures,
        late,
        maps,
        changed_maps,
        abandoned_maps,
        configurations,
        time,
    } = counters;
    writeln!(out, "muster-counters 1\nscouts {scouts}\nprobes {probes}\ncompares {compares}\nconfigures {configures}")?;
    writeln!(out, "late-answers {late}\nmaps {maps}\nchanged-maps {changed_maps}\nabandoned-maps {abandoned_maps}")?;
    writeln!(out, "configurations {configurations}\nmicroseconds {}\nend", time.as_micros())
}
