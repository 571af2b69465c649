//! The output of `ibnetdiscover -p`: a line for each port. It gives port GUIDs only, so each port of an adapter
//! becomes a node of its own.
//!
//! ```text
//! SW  19  4 0x0000000000000020 4x QDR - CA  195  1 0x0000000000000011 ( 'leaf' - 'ant HCA-1' )
//! SW  19  5 0x0000000000000020 4x SDR                                   'leaf'
//! ```

use std::collections::HashMap;

use muster_base::Result;

use super::{port_number, significant_lines};
use crate::file::{Text, hex};
use crate::model::{End, Fabric, Kind, Node, Rate};

#[derive(Clone, Copy)]
struct Side<'a> {
    kind: Kind,
    lid: u16,
    port: u8,
    guid: u64,
    name: &'a str,
}

pub fn recognises(line: &str) -> bool {
    side(&line.split_whitespace().collect::<Vec<_>>(), "").is_some()
}

pub fn read(text: &Text) -> Result<Fabric> {
    let mut fabric = Fabric::new(&text.name);
    let (mut by_guid, mut lines) = (HashMap::new(), HashMap::new());
    for (number, line) in significant_lines(text) {
        let (near, far, rate) = port_line(line).ok_or_else(|| text.expected(number, "a line of `ibnetdiscover -p`"))?;
        let mut end_of = |side: Side| {
            let new = Node::new(side.kind, side.guid, side.name, side.port, number);
            let node = *by_guid.entry(side.guid).or_insert_with(|| fabric.add(new.clone()));
            let known = &mut fabric.nodes[node];
            if (known.kind, &known.description) != (new.kind, &new.description) {
                return Err(fabric.duplicate(number, "port", side.guid, node));
            }
            known.grow_to(side.port);
            let address = &mut known.ports[if side.kind == Kind::Switch { 0 } else { usize::from(side.port) }];
            (address.guid, address.lid) = (side.guid, side.lid);
            Ok(End { node, port: side.port })
        };
        let (end, peer) = (end_of(near)?, far.map(end_of).transpose()?);
        if let Some(first) = lines.insert(end, number) {
            let name = fabric.end_name(end);
            return Err(text.error(number, format_args!("{name} is on line {first} too: a duplicate GUID or line")));
        }
        let port = fabric.port_mut(end);
        (port.peer, port.rate) = (peer, rate);
    }
    fabric.ensure_two_ended(&lines)?;
    Ok(fabric)
}

fn port_line(line: &str) -> Option<(Side<'_>, Option<Side<'_>>, Option<Rate>)> {
    let (fields, names) = line.split_once('\'')?;
    let (names, _) = names.rsplit_once('\'')?;
    let words: Vec<_> = fields.split_whitespace().collect();
    let Some(dash) = words.iter().position(|&word| word == "-") else {
        return Some((side(&words, names)?, None, None));
    };
    let (near_name, far_name) = names.split_once("' - '")?;
    let rate = Rate::parse(&words.get(4..dash)?.concat());
    Some((side(&words, near_name)?, Some(side(&words[dash + 1..], far_name)?), rate))
}

fn side<'a>(words: &[&str], name: &'a str) -> Option<Side<'a>> {
    let [kind, lid, port, guid, ..] = words else { return None };
    let kind = match kind.to_ascii_uppercase().as_str() {
        "SW" => Kind::Switch,
        "CA" => Kind::Adapter,
        "RT" => Kind::Router,
        _ => return None,
    };
    Some(Side { kind, lid: lid.parse().ok()?, port: port_number(port)?, guid: hex(guid)?, name })
}
