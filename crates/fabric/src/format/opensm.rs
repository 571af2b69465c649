//! OpenSM's forwarding tables, which dump_fts and ibroute also print, and its guid2lid cache.
//!
//! ```text
//! Unicast lids [0x0-0x2] of switch Lid 2 guid 0x0000000000000020 :
//! 0x0001 001 # portguid 0x0000000000000011
//! 2 lids dumped
//! ```

use std::collections::HashMap;
use std::io::{self, Write};

use muster_base::{Error, Result};

use crate::file::{Text, hex, strip_word, word_after};
use crate::model::Fabric;
use crate::subnet::{NO_PORT, Role, Subnet, Tables};

pub fn write_tables(subnet: &Subnet, tables: &Tables, out: &mut dyn Write) -> io::Result<()> {
    const PORT: std::ops::Range<usize> = 7..10;
    // Every switch's table has the same lines but for the ports, so they are formatted once.
    let line = |lid: u16, guid: u64| format!("{lid:#06x} 000 # portguid {guid:#018x}\n").into_bytes();
    let mut lines: Vec<u8> = subnet.addresses.iter().flat_map(|address| line(address.lid, address.guid)).collect();
    let (width, highest) = (line(0, 0).len(), subnet.addresses.last().map_or(0, |last| last.lid));
    for own in subnet.ports(&[Role::Switch]) {
        for (line, ports) in lines.chunks_mut(width).zip(tables) {
            line[PORT].copy_from_slice(&[100, 10, 1].map(|unit| b'0' + ports[own.switch] / unit % 10));
        }
        writeln!(
            out,
            "Unicast lids [0x0-{highest:#x}] of switch Lid {} guid {:#018x} :",
            own.lid, subnet.guids[own.switch]
        )?;
        out.write_all(&lines)?;
        writeln!(out, "{} lids dumped", tables.len())?;
    }
    Ok(())
}

pub fn write_guid2lid(subnet: &Subnet, out: &mut dyn Write) -> io::Result<()> {
    for lids in subnet.addresses.chunk_by(|a, b| a.guid == b.guid) {
        writeln!(out, "{:#018x} {:#06x} {:#06x}\n", lids[0].guid, lids[0].lid, lids[lids.len() - 1].lid)?;
    }
    Ok(())
}

/// As OpenSM does, this trusts an entry's `portguid` over its LID, and skips other lines, switches and ports.
/// Tables need no closing line, so a cut between lines cannot be proved. It comes back as a suspicion.
pub fn read_tables(text: &Text, fabric: &Fabric, subnets: &[Subnet]) -> Result<(Vec<Tables>, Option<Error>)> {
    let (mut switches, mut by_guid, mut by_lid) = (HashMap::new(), HashMap::new(), HashMap::new());
    for (index, subnet) in subnets.iter().enumerate() {
        switches.extend(subnet.guids.iter().enumerate().map(|(switch, &guid)| (guid, (index, switch))));
        for (row, address) in subnet.addresses.iter().enumerate().filter(|(_, address)| address.alias == 0) {
            let port = fabric.port(address.end);
            by_guid.insert((index, address.guid), (row, 1u64 << port.lmc));
            if port.lid == address.lid {
                by_lid.extend(
                    (0..1 << port.lmc).map(|alias| ((index, u64::from(port.lid) + alias), row + alias as usize)),
                );
            }
        }
    }

    let empty = |subnet: &Subnet| vec![vec![NO_PORT; subnet.switches.len()]; subnet.addresses.len()];
    let mut tables: Vec<_> = subnets.iter().map(empty).collect();
    // The line of the present table's heading, and its switch if the map has it.
    let mut table = None;
    let (mut known, mut closed, mut last) = (0, 0, 0);
    let (mut entries, mut entries_before) = (0, 0);
    for (number, line) in text.lines() {
        last = number;
        if strip_word(line, "0x").is_some() {
            let (lid, port, guid) =
                entry(line).ok_or_else(|| text.expected(number, "a LID and a port, as 0x0001 001"))?;
            let (_, switch) = table.ok_or_else(|| text.expected(number, "a line \"Unicast lids ...\" first"))?;
            entries += 1;
            let Some((subnet, switch)) = switch else { continue };
            let row = match guid {
                Some(guid) => by_guid.get(&(subnet, guid)).map(|(row, lids)| row + (lid % lids) as usize),
                None if by_lid.is_empty() => {
                    let message = format_args!("the entry has no portguid, and {} has no LIDs", fabric.source);
                    return Err(text.error(number, message));
                }
                None => by_lid.get(&(subnet, lid)).copied(),
            };
            if let Some(row) = row {
                tables[subnet][row][switch] = port;
            }
        } else if strip_word(line, "Unicast").is_some() {
            let guid = word_after(line, "guid").and_then(|guid| hex(guid.trim_end_matches(':')));
            let switch = switches.get(&guid.ok_or_else(|| text.expected(number, "the switch's guid"))?).copied();
            known += usize::from(switch.is_some());
            table = Some((number, switch));
            (entries, entries_before) = (0, entries);
        } else if word_after(line, "lids").is_some_and(|word| word.eq_ignore_ascii_case("dumped")) {
            closed = number;
        }
    }
    match table {
        None => Err(text.error(0, "no line starts with \"Unicast lids\", so these are not forwarding tables")),
        Some(_) if known == 0 => Err(text.error(0, format_args!("none of these switches is in {}", fabric.source))),
        Some((heading, _)) if (1..heading).contains(&closed) => {
            Err(text
                .error(last, format_args!("the file is cut off: the table from line {heading} has no closing line")))
        }
        Some((heading, _)) => {
            let all = switches.len();
            let doubt = format_args!("the file ends after tables for {known} of {all} switches; is it cut off?");
            let is_short = known < all || (closed < heading && entries < entries_before);
            Ok((tables, is_short.then(|| text.error(last, doubt))))
        }
    }
}

/// The LID, the port, and the port GUID if there is one.
fn entry(line: &str) -> Option<(u64, u8, Option<u64>)> {
    let mut words = line.split([' ', '\t', '#', ':', '(', ')']).filter(|word| !word.is_empty());
    let (lid, port) = (hex(words.next()?)?, words.next()?.parse().ok()?);
    match words.find(|word| word.eq_ignore_ascii_case("portguid")) {
        Some(_) => Some((lid, port, Some(hex(words.next()?)?).filter(|&guid| guid != 0))),
        None => Some((lid, port, None)),
    }
}
