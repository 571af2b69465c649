//! The files that GM's mapper keeps: the map, the source routes and the hosts' ids. The syntax is ours. Each starts
//! with its kind and version, and closes with `end`, which shows that it is whole.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};

use muster_base::Result;

use super::port_number;
use crate::file::{Text, hex, strip_word};
use crate::model::{End, Fabric, Kind, Node};

const VERSION: &str = "1";
const COMMENTS: &[char] = &['#', ';'];

/// One host's routes, by the board they lead to. A route has a turn for each switch: exit port minus entry port.
pub type RouteTable = BTreeMap<u64, Vec<i16>>;
pub type SourceRoutes = BTreeMap<u64, RouteTable>;
/// Each board's id and host name.
pub type Ids = BTreeMap<u64, (u16, String)>;

pub fn is_ours(text: &Text) -> bool {
    text.words(COMMENTS).next().is_some_and(|(_, words)| strip_word(words[0], "muster-").is_some())
}

/// The lines of a file of ours after its first, each with its keyword in small letters and its other words.
pub fn statements<'a>(
    text: &'a Text,
    kind: &str,
) -> Result<impl Iterator<Item = (usize, String, Vec<&'a str>)> + use<'a>> {
    let mut lines = text.words(COMMENTS).map(|(line, mut words)| (line, words.remove(0).to_ascii_lowercase(), words));
    let (line, keyword, words) = lines.next().unwrap_or_default();
    match words[..] {
        [VERSION] if keyword == kind => Ok(lines),
        [version] if keyword == kind => {
            Err(text.error(line, format_args!("this is version {version}; we read {VERSION}")))
        }
        _ => Err(text.expected(line, &format!("\"{kind} {VERSION}\""))),
    }
}

/// Hands each statement up to `end` to `read`, which returns None for one that is not `expected`.
fn read_whole(
    text: &Text,
    kind: &str,
    expected: &str,
    mut read: impl FnMut(usize, &str, &[&str]) -> Option<Result<(), String>>,
) -> Result<()> {
    let (mut lines, mut last) = (statements(text, kind)?, 1);
    while let Some((line, keyword, words)) = lines.next() {
        if keyword == "end" {
            return lines.next().map_or(Ok(()), |(line, ..)| Err(text.expected(line, "nothing after \"end\"")));
        }
        read(line, &keyword, &words)
            .ok_or_else(|| text.expected(line, expected))?
            .map_err(|why| text.error(line, why))?;
        last = line;
    }
    Err(text.error(last, "the file is cut off: it does not close with \"end\""))
}

/// Hosts are nodes whose GUID is the board id, with one port.
pub fn read_map(text: &Text) -> Result<Fabric> {
    let mut fabric = Fabric::new(&text.name);
    let mut switches = HashMap::new();
    read_whole(
        text,
        "muster-map",
        "switch NAME, host BOARD NAME SWITCH:PORT, or cable SWITCH:PORT SWITCH:PORT",
        |line, keyword, words| {
            let end = |word: &str| {
                let (name, port) = word.rsplit_once(':')?;
                let port = port_number(port)?;
                let node = switches.get(name).ok_or_else(|| format!("no earlier line declares the switch {name}"));
                Some(node.map(|&node| End { node, port }))
            };
            let ends = match (keyword, words) {
                ("switch", &[name]) => {
                    let node = fabric.add(Node::new(Kind::Switch, switch_guid(switches.len()), name, 1, line));
                    let twice =
                        switches.insert(name.to_owned(), node).map(|_| format!("the switch {name} is declared twice"));
                    return Some(twice.map_or(Ok(()), Err));
                }
                ("host", &[board, name, at]) => [
                    end(at)?,
                    Ok(End { node: fabric.add(Node::new(Kind::Adapter, hex(board)?, name, 1, line)), port: 1 }),
                ],
                ("cable", &[a, b]) => [end(a)?, end(b)?],
                _ => return None,
            };
            let taken = |end: &End| fabric.nodes[end.node].cables().any(|cable| cable.0 == end.port);
            Some(match ends {
                [Err(why), _] | [_, Err(why)] => Err(why),
                [Ok(a), Ok(b)] if a == b || taken(&a) || taken(&b) => Err("that port has a cable already".to_owned()),
                [Ok(a), Ok(b)] => {
                    fabric.connect(a, b);
                    Ok(())
                }
            })
        },
    )?;
    Ok(fabric)
}

/// Crossbars have no identity. This stands in for one, above the 48 bits of a board id.
pub fn switch_guid(number: usize) -> u64 {
    (0x02 << 56) + number as u64
}

pub fn write_map(fabric: &Fabric, out: &mut dyn Write) -> io::Result<()> {
    let name = |end: End| format!("{}:{}", fabric.nodes[end.node].description, end.port);
    writeln!(out, "muster-map {VERSION}")?;
    for node in fabric.nodes.iter().filter(|node| node.is_switch()) {
        writeln!(out, "switch {}", node.description)?;
    }
    for (here, there) in fabric.ends().filter(|(_, there)| fabric.nodes[there.node].is_switch()) {
        match &fabric.nodes[here.node] {
            node if !node.is_switch() => writeln!(out, "host {:012x} {} {}", node.guid, node.description, name(there))?,
            _ if here < there => writeln!(out, "cable {} {}", name(here), name(there))?,
            _ => {}
        }
    }
    writeln!(out, "end")
}

pub fn read_routes(text: &Text) -> Result<SourceRoutes> {
    let mut routes = SourceRoutes::new();
    let mut from = None;
    read_whole(text, "muster-routes", "from BOARD, and after it to BOARD TURN...", |_, keyword, words| {
        match (keyword, words) {
            ("from", [board]) => from = Some(hex(board)?),
            ("to", [board, turns @ ..]) => {
                let turns = turns.iter().map(|turn| turn.parse().ok()).collect::<Option<_>>()?;
                if routes.entry(from?).or_default().insert(hex(board)?, turns).is_some() {
                    return Some(Err(format!("there is a route to {board} already")));
                }
            }
            _ => return None,
        }
        Some(Ok(()))
    })?;
    Ok(routes)
}

pub fn write_routes(routes: impl IntoIterator<Item = (u64, RouteTable)>, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "muster-routes {VERSION}")?;
    for (from, table) in routes {
        writeln!(out, "from {from:012x}")?;
        for (to, turns) in table {
            write!(out, "to {to:012x}")?;
            turns.iter().try_for_each(|turn| write!(out, " {turn:+}"))?;
            writeln!(out)?;
        }
    }
    writeln!(out, "end")
}

pub fn read_ids(text: &Text) -> Result<Ids> {
    let (mut ids, mut lines) = (Ids::new(), HashMap::new());
    read_whole(text, "muster-hosts", "host BOARD NAME ID, with an id from 1 to 65535", |line, keyword, words| {
        let ("host", &[board, name, id]) = (keyword, words) else { return None };
        let id = id.parse().ok().filter(|&id| id > 0)?;
        Some(match (lines.insert(id, line), ids.insert(hex(board)?, (id, name.to_owned()))) {
            (Some(first), _) => Err(format!("the id {id} is given on line {first} too")),
            (_, Some((first, _))) => Err(format!("the board {board} has the id {first} already")),
            _ => Ok(()),
        })
    })?;
    Ok(ids)
}

pub fn write_ids(ids: &Ids, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "muster-hosts {VERSION}")?;
    ids.iter().try_for_each(|(board, (id, name))| writeln!(out, "host {board:012x} {name} {id}"))?;
    writeln!(out, "end")
}
