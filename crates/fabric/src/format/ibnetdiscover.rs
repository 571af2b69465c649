//! ibnetdiscover's topology file, which is also ibsim's input: a block for each node, and a line for each cabled port.
//!
//! ```text
//! switchguid=0x20(20)
//! Switch  8 "S-0000000000000020"        # "leaf" base port 0 lid 2 lmc 0
//! [1]     "H-0000000000000010"[1](11)   # "ant HCA-1" lid 1 4xQDR
//! ```

use std::collections::HashMap;
use std::io::{self, Write};

use muster_base::Result;

use super::{port_number, significant_lines};
use crate::file::{Text, hex, word_after};
use crate::model::{End, Fabric, Kind, Node, Port, Rate};

/// A port's line. The node at the far end may come later in the file.
struct PortLine<'a> {
    port: u8,
    guid: Option<u64>,
    far_id: &'a str,
    far_port: u8,
    far_guid: Option<u64>,
    comment: &'a str,
}

pub fn read(text: &Text) -> Result<Fabric> {
    let mut fabric = Fabric::new(&text.name);
    let mut by_id = HashMap::new();
    let mut keys = HashMap::new();
    let (mut cables, mut lines) = (Vec::new(), HashMap::new());
    let mut current = None;
    // The GUIDs that ibsim gives to switches and to adapters that the file leaves without.
    let mut spare_guids = [0x20_0000, 0x10_0000];
    for (number, line) in significant_lines(text) {
        if line.starts_with('[') {
            let cable = port_line(line).ok_or_else(|| text.expected(number, "a port, as [1] \"ID\"[2]"))?;
            let node = current.ok_or_else(|| text.expected(number, "a Switch or Ca line before the first port"))?;
            let end = End { node, port: cable.port };
            if usize::from(end.port) >= fabric.nodes[node].ports.len() {
                let ports = fabric.nodes[node].ports.len() - 1;
                return Err(text.error(number, format_args!("there is no port {} on a node with {ports}", end.port)));
            }
            if let Some(first) = lines.insert(end, number) {
                let name = fabric.end_name(end);
                return Err(text.error(number, format_args!("{name} is on line {first} too: a duplicate GUID or line")));
            }
            cables.push((end, cable));
        } else if let Some((key, values)) = key_line(line) {
            keys.insert(key, values);
            current = None;
        } else {
            let (id, mut node) = node_line(line, number, &std::mem::take(&mut keys))
                .ok_or_else(|| text.expected(number, "a line of ibnetdiscover's output or of topology.conf"))?;
            let spare = &mut spare_guids[usize::from(!node.is_switch())];
            if node.guid == 0 {
                node.guid = *spare;
            }
            *spare = node.guid.wrapping_add(if node.is_switch() { 1 } else { node.ports.len() as u64 });
            if node.is_switch() && node.ports[0].guid == 0 {
                node.ports[0].guid = node.guid;
            }
            let index = *by_id.entry(id.to_lowercase()).or_insert(fabric.nodes.len());
            match fabric.nodes.get(index) {
                None => _ = fabric.add(node),
                // The maps of two subnets, joined, list a card that is on both twice.
                Some(first) if !first.is_switch() && first.description == node.description => {}
                Some(_) => return Err(fabric.duplicate(number, "node", node.guid, index)),
            }
            current = Some(index);
        }
    }

    let mut far_guids = HashMap::new();
    for (end, cable) in &cables {
        let Some(&node) = by_id.get(&cable.far_id.to_lowercase()) else {
            let message =
                format_args!("one-ended cable: {:?} has no block of its own (is the file cut off?)", cable.far_id);
            return Err(text.error(lines[end], message));
        };
        let far = End { node, port: cable.far_port };
        far_guids.insert(far, cable.far_guid);
        let tail = cable.comment.rsplit('"').next().unwrap_or_default();
        let port = fabric.port_mut(*end);
        (port.peer, port.rate) = (Some(far), tail.split_whitespace().find_map(Rate::parse));
    }
    fabric.ensure_two_ended(&lines)?;
    for (end, cable) in cables {
        if !fabric.nodes[end.node].is_switch() {
            let usual = fabric.nodes[end.node].guid.wrapping_add(end.port.into());
            let port = fabric.port_mut(end);
            port.guid = cable.guid.or(far_guids[&end]).unwrap_or(usual);
            read_lid(port, cable.comment.split('"').next().unwrap_or_default());
        }
    }
    Ok(fabric)
}

/// `switchguid=0x20(21)`: the key, its value, and the port GUID.
fn key_line(line: &str) -> Option<(String, (u64, Option<u64>))> {
    let (key, mut value) = line.split('#').next()?.split_once('=')?;
    let key = key.trim().to_ascii_lowercase();
    let (head, _) = value.split_once('(').unwrap_or((value, ""));
    value = &value[head.len()..];
    key.chars()
        .all(char::is_alphabetic)
        .then_some((key, (hex(head.trim())?, enclosed(&mut value, '(', ')').and_then(hex))))
}

/// `Switch 8 "ID" # "description" base port 0 lid 2 lmc 0`, with the keys that came before. An unknown GUID is 0.
fn node_line<'a>(line: &'a str, number: usize, keys: &HashMap<String, (u64, Option<u64>)>) -> Option<(&'a str, Node)> {
    let mut rest = &line[line.find('"')?..];
    let mut words = line[..line.len() - rest.len()].split_whitespace();
    let (kind, guid_key) = match words.next()?.to_ascii_lowercase().as_str() {
        "switch" => (Kind::Switch, "switchguid"),
        "ca" | "hca" => (Kind::Adapter, "caguid"),
        "rt" => (Kind::Router, "rtguid"),
        _ => return None,
    };
    let (ports, id) = (port_number(words.next()?)?, enclosed(&mut rest, '"', '"')?);
    let guid_in_id =
        id.split_once('-').filter(|(letter, digits)| letter.len() == 1 && digits.len() == 16).and_then(|id| hex(id.1));
    let described = rest.split_once('"').and_then(|(_, rest)| rest.rsplit_once('"'));
    let (description, tail) = described.unwrap_or((if guid_in_id.is_some() { "" } else { id }, rest));
    let value = |key| keys.get(key).map(|values| values.0);

    let mut node = Node::new(kind, value(guid_key).or(guid_in_id).unwrap_or(0), description, ports, number);
    [node.vendor, node.device, node.system_guid] = ["vendid", "devid", "sysimgguid"].map(|key| value(key).unwrap_or(0));
    if kind == Kind::Switch {
        node.ports[0].guid = keys.get(guid_key).and_then(|values| values.1).unwrap_or(node.guid);
        node.enhanced_port_0 = word_after(tail, "enhanced").is_some();
        read_lid(&mut node.ports[0], tail);
    }
    Some((id, node))
}

/// `[1](11) "ID"[2](21) # comment`
fn port_line(mut line: &str) -> Option<PortLine<'_>> {
    fn end(text: &mut &str) -> Option<(u8, Option<u64>)> {
        let port = port_number(enclosed(text, '[', ']')?)?;
        // The number printed on a chassis, as [ext 6].
        enclosed(text, '[', ']');
        match text.trim_start().starts_with('(') {
            true => Some((port, Some(hex(enclosed(text, '(', ')')?)?))),
            false => Some((port, None)),
        }
    }
    let (port, guid) = end(&mut line)?;
    let far_id = enclosed(&mut line, '"', '"')?;
    let (far_port, far_guid) = end(&mut line)?;
    Some(PortLine { port, guid, far_id, far_port, far_guid, comment: line })
}

/// Takes a bracketed piece off the front of `text`.
fn enclosed<'a>(text: &mut &'a str, open: char, close: char) -> Option<&'a str> {
    let (inside, rest) = text.trim_start().strip_prefix(open)?.split_once(close)?;
    *text = rest;
    Some(inside)
}

fn read_lid(port: &mut Port, comment: &str) {
    port.lid = word_after(comment, "lid").and_then(|lid| lid.parse().ok()).unwrap_or(0);
    port.lmc = word_after(comment, "lmc").and_then(|lmc| lmc.parse().ok()).filter(|&lmc| lmc < 8).unwrap_or(0);
}

pub fn write(fabric: &Fabric, out: &mut dyn Write) -> io::Result<()> {
    let words = |node: &Node| match node.kind {
        Kind::Switch => ("Switch", 'S', "switchguid"),
        Kind::Adapter => ("Ca", 'H', "caguid"),
        Kind::Router => ("Rt", 'R', "rtguid"),
    };
    let id = |node: &Node| format!("\"{}-{:016x}\"", words(node).1, node.guid);
    let port_text = |end: End| match fabric.nodes[end.node].is_switch() {
        true => format!("[{}]", end.port),
        false => format!("[{}]({:x}) ", end.port, fabric.port(end).guid),
    };
    writeln!(out, "#\n# Topology file: generated by muster fabric\n#")?;
    for (index, node) in fabric.nodes.iter().enumerate() {
        let (keyword, _, guid_key) = words(node);
        writeln!(out, "\nvendid={:#x}\ndevid={:#x}", node.vendor, node.device)?;
        if node.system_guid != 0 {
            writeln!(out, "sysimgguid={:#x}", node.system_guid)?;
        }
        let header = format!("{keyword}\t{} {}\t\t# \"{}\"", node.ports.len() - 1, id(node), node.description);
        if node.is_switch() {
            let Port { guid, lid, lmc, .. } = node.ports[0];
            let port_0 = if node.enhanced_port_0 { "enhanced" } else { "base" };
            writeln!(out, "{guid_key}={:#x}({guid:x})\n{header} {port_0} port 0 lid {lid} lmc {lmc}", node.guid)?;
        } else {
            writeln!(out, "{guid_key}={:#x}\n{header}", node.guid)?;
        }
        for (port, far) in node.cables() {
            let (here, peer) = (End { node: index, port }, &fabric.nodes[far.node]);
            let Port { lid, lmc, rate, .. } = fabric.port(here);
            let own_lid = if node.is_switch() { String::new() } else { format!("lid {lid} lmc {lmc} ") };
            let rate = rate.map_or(String::new(), |rate| format!(" {rate}"));
            write!(out, "{}\t{}{}\t\t", port_text(here), id(peer), port_text(far))?;
            writeln!(out, "# {own_lid}\"{}\" lid {}{rate}", peer.description, fabric.address(far).lid)?;
        }
    }
    Ok(())
}
