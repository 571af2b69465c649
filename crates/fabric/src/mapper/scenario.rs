//! A scenario file: what happens to the simulated network, and which other mappers run on it.
//!
//! ```text
//! muster-scenario 1
//! at 0s mapper bee -level 1 -compare-switches
//! at 40s cut s0:5
//! at 2m join s0:5 s1:7
//! at 3m off bee
//! ```

use std::path::Path;
use std::time::Duration;

use muster_base::Result;

use super::network::{Change, Network};
use super::options::{Options, Word, span};
use crate::file::{MAP_LIMIT, Text};
use crate::format::gm;
use crate::hierarchy::plain;
use crate::model::End;

const SYNTAX: &str = "at TIME, then cut PORT, join PORT PORT, off HOST, on HOST or mapper HOST OPTION...";

/// Schedules the changes. Returns the further mappers, each with the time at which it starts.
pub fn read(path: &Path, network: &mut Network) -> Result<Vec<(Duration, Options)>> {
    let text = Text::read(path, MAP_LIMIT)?;
    let (mut changes, mut mappers) = (Vec::new(), Vec::new());
    for (line, keyword, words) in gm::statements(&text, "muster-scenario")? {
        let ("at", [time, verb, rest @ ..]) = (keyword.as_str(), &words[..]) else {
            return Err(text.expected(line, SYNTAX));
        };
        let time = span(time).ok_or_else(|| text.expected(line, "a time up to a day, such as 500ms, 90s or 2m"))?;
        let host = |name: &str| match network.boards_of(name) {
            boards if boards.is_empty() => Err(text.error(line, format_args!("the network has no host {name}"))),
            boards => Ok(boards),
        };
        // A switch's port is NAME:NUMBER, and a host's is its name or its board id.
        let port = |word: &str| {
            let Some((name, port)) = word.rsplit_once(':') else { return Ok(network.end_of(host(word)?[0])) };
            let mut nodes = network.fabric.nodes.iter().enumerate();
            let switch =
                nodes.find(|(_, node)| node.is_switch() && plain(&node.short_name()).eq_ignore_ascii_case(name));
            let end = switch
                .zip(port.parse().ok())
                .filter(|&((_, node), port)| (1..node.ports.len()).contains(&usize::from(port)));
            end.map(|((node, _), port)| End { node, port })
                .ok_or_else(|| text.error(line, format_args!("the network has no port {word}")))
        };
        let change = match (verb.to_ascii_lowercase().as_str(), rest) {
            ("cut", [end]) => Change::Cut(port(end)?),
            ("join", [a, b]) if port(a)? != port(b)? => Change::Join(port(a)?, port(b)?),
            ("off", [name]) => Change::Off(host(name)?),
            ("on", [name]) => Change::On(host(name)?),
            ("mapper", [name, options @ ..]) => {
                host(name)?;
                let words = options.iter().copied().chain(["-mapper-name", name]);
                mappers.push((time, Options::parse(Word::all(words, &format!("{}:{line}", text.name)))?));
                continue;
            }
            _ => return Err(text.expected(line, SYNTAX)),
        };
        changes.push((time, change));
    }
    changes.sort_by_key(|change| change.0);
    network.changes = changes.into();
    Ok(mappers)
}
