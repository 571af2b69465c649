//! Myrinet GM's mapper, on a simulated network of anonymous source-routed crossbars. No hardware is driven.
//!
//! There is one simulated clock, and mappers take turns on it: a cycle that is under way delays the others' next.
//! Cables and hosts change at their own time, in the middle of a cycle too.

mod agent;
mod configure;
mod explore;
mod messenger;
mod network;
mod options;
mod scenario;
mod sketch;

use std::collections::BTreeMap;
use std::time::Duration;

use muster_base::Result;

pub use agent::{Mapper, State};
pub use messenger::Counters;
pub use network::Board;

use crate::format::Map;
use network::Network;
use options::{Options, Word};

/// How long the simulation goes on after the last thing that its scenario does.
const AFTERMATH: Duration = Duration::from_secs(600);

pub struct Outcome {
    /// The one of the command line first, then the scenario's.
    pub mappers: Vec<Mapper>,
    /// By board id.
    pub boards: BTreeMap<u64, Board>,
    /// What was left undone at the end.
    pub failures: Vec<String>,
}

/// Runs the mapper with these options and args files, until every mapper has ended or the simulated time is up.
pub fn run(arguments: &[String], print: &mut dyn FnMut(&str)) -> Result<Outcome> {
    let options = Options::parse(Word::all(arguments, "the command line"))?;
    let simulation = options.simulation.clone();
    let fabric = match &simulation.network {
        Some(path) => Map::read(path)?.into_fabric()?,
        None if options.file_mapper => agent::static_map(&options)?,
        None => {
            print("no --network is given, so the simulated one is a sample with 8 hosts");
            Map::parse("the sample network", include_str!("sample.map"))?.into_fabric()?
        }
    };
    let mut network = Network::new(fabric, &simulation)?;
    let others = simulation.scenario.as_ref().map_or(Ok(Vec::new()), |path| scenario::read(path, &mut network))?;
    let last_event = network.changes.iter().map(|change| change.0).chain(others.iter().map(|other| other.0)).max();
    let end = simulation.duration.unwrap_or(last_event.unwrap_or_default() + AFTERMATH);
    let all = [(Duration::ZERO, options)].into_iter().chain(others);
    let mut mappers = all.map(|(start, options)| Mapper::new(options, &network, start)).collect::<Result<Vec<_>>>()?;

    while let Some(next) = mappers.iter().filter(|mapper| mapper.is_running()).map(|mapper| mapper.wake).min() {
        if next > end {
            break;
        }
        network.wait(next.saturating_sub(network.now));
        mappers.iter_mut().for_each(|mapper| _ = mapper.notice_death(&network));
        let now = network.now;
        for mapper in mappers.iter_mut().filter(|mapper| mapper.state == State::Waiting && mapper.wake <= now) {
            mapper.start(&mut network)?;
        }
        let due = mappers.iter_mut().find(|mapper| mapper.is_running() && mapper.wake == next);
        let outcome = due.map_or(Ok(()), |mapper| mapper.cycle(&mut network));
        for mapper in &mut mappers {
            for line in mapper.log.drain(..) {
                print(&format!("{:9.3}s {}: {line}", network.now.as_secs_f64(), mapper.host));
            }
        }
        outcome?;
    }

    let failure = |mapper: &Mapper| match (&mapper.trouble, mapper.state) {
        (_, State::Dead) => None,
        (Some(trouble), _) => Some(format!("the mapper on {}: {trouble}", mapper.host)),
        (None, State::Active) if mapper.has_goal() => {
            Some(format!("the map of {} never stayed unchanged", mapper.host))
        }
        _ => None,
    };
    Ok(Outcome { failures: mappers.iter().filter_map(failure).collect(), boards: network.boards, mappers })
}
