//! What ranks report of their waits, and how a user reads it.
//!
//! A deadlock is proven in two waves. Each rank announces that it is blocked, with an epoch that changes whenever
//! anything moves. When all have, the launcher asks again, and each polls everything once more before it answers. If
//! no epoch has changed, there was a moment at which all were blocked, and whatever had been put into shared memory by
//! then has been seen. Frames on the network are counted. So nothing can ever wake any of them.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::fmt::Write;
use std::path::Path;
use std::process::Command;

use serde::{Deserialize, Serialize};

/// Of a job that deadlocked.
pub const EXIT_STATUS: u8 = 125;
/// How many kinds of rank, and how many runs of ranks or steps of a cycle, are shown.
const KINDS: usize = 8;
const SHOWN: usize = 8;

#[derive(Debug, Serialize, Deserialize)]
pub enum Question {
    /// With the number that the answer is to carry, from 1.
    Report(u64),
    /// Only the limit on unexpected messages holds the job up.
    GrowAllowance,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Report {
    /// The number of the question, or 0 if the rank spoke first.
    pub answers: u64,
    /// The epoch, if only a message can bring the rank to act again.
    pub blocked: Option<u64>,
    /// Whether some sender waits because of this rank's limit on unexpected messages.
    pub holds_back: bool,
    /// Frames sent to the network less those received from it, modulo 2^64.
    pub frames_in_flight: u64,
    /// One for each thread that has waited for long.
    pub calls: Vec<Call>,
    pub operations: Vec<Operation>,
    pub unreceived: Vec<Operation>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Call {
    pub name: String,
    /// The program or library that made the call, and the address in its file.
    pub object: OsString,
    pub address: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Operation {
    pub is_send: bool,
    /// In `MPI_COMM_WORLD`; `None` for any.
    pub peer: Option<u32>,
    pub subject: Subject,
    pub comm: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Subject {
    /// `None` for any.
    Tag(Option<i32>),
    Collective {
        which: String,
        call: String,
    },
}

/// `ranks` are in order, and among `size`.
pub fn deadlock(ranks: &[(u32, &Report)], size: u32) -> String {
    let mut text = format!("deadlock: every rank waits in MPI, and no message is on its way\n{}", view(ranks, size));
    if let Some(cycle) = cycle(ranks) {
        let steps = abridged(cycle.iter().chain(&cycle[..1]).map(u32::to_string).collect());
        let _ = write!(text, "\n  the cycle of waits: rank {}", steps.join(" -> "));
    }
    text
}

/// A few lines for each kind of rank. Ranks are alike if their peers are the same, or equally far from them.
pub fn view(ranks: &[(u32, &Report)], size: u32) -> String {
    let mut sites = HashMap::new();
    let mut accounts = |rank: u32, report: &Report| {
        let calls = report.calls.iter().map(|call| sites.entry(call.clone()).or_insert_with(|| site(call)).clone());
        let calls = calls.collect::<Vec<_>>().join(" and ");
        let relative = |peer: u32| match (peer + size - rank) % size {
            0 => "itself".to_owned(),
            ahead if ahead <= size / 2 => format!("its own rank + {ahead}"),
            ahead => format!("its own rank - {}", size - ahead),
        };
        [account(&calls, report, &|peer| format!("rank {peer}")), account(&calls, report, &relative)]
    };
    let accounts: Vec<_> = ranks.iter().map(|&(rank, report)| (rank, accounts(rank, report))).collect();
    let mut counts = HashMap::<_, usize>::new();
    accounts.iter().flat_map(|(_, both)| both).for_each(|account| *counts.entry(account).or_default() += 1);
    let mut kinds = HashMap::<_, Vec<u32>>::new();
    for (rank, [absolute, relative]) in &accounts {
        let is_pattern = counts[relative] > counts[absolute].max(2);
        kinds.entry(if is_pattern { relative } else { absolute }).or_default().push(*rank);
    }
    let kinds: BTreeMap<_, _> = kinds.into_iter().map(|(account, ranks)| (ranks, account)).collect();
    let mut lines: Vec<_> =
        kinds.iter().take(KINDS).map(|(ranks, account)| format!("  {}: {account}", list(ranks))).collect();
    let rest: usize = kinds.keys().skip(KINDS).map(Vec::len).sum();
    lines.extend((rest > 0).then(|| format!("  and {rest} more ranks")));
    lines.join("\n")
}

fn account(calls: &str, report: &Report, name: &dyn Fn(u32) -> String) -> String {
    let mut lines = vec![if calls.is_empty() { "running".to_owned() } else { format!("in {calls}") }];
    let peer = |operation: &Operation| operation.peer.map_or("any rank".to_owned(), name);
    let tag = |tag: &Option<i32>| tag.map_or("any tag".to_owned(), |tag| format!("tag {tag}"));
    for operation @ Operation { is_send, subject, comm, .. } in &report.operations {
        lines.push(match subject {
            Subject::Tag(it) if *is_send => format!("sends to {} with {} on {comm}", peer(operation), tag(it)),
            Subject::Tag(it) => format!("receives from {} with {} on {comm}", peer(operation), tag(it)),
            Subject::Collective { which, call } => format!("{which} on {comm} is {call}"),
        });
    }
    for message @ Operation { subject, comm, .. } in &report.unreceived {
        lines.push(match subject {
            Subject::Tag(it) => format!("has not received a message from {} with {} on {comm}", peer(message), tag(it)),
            Subject::Collective { which, call } => format!("for others, {which} on {comm} is {call}"),
        });
    }
    lines.dedup();
    lines.join("\n      ")
}

/// The call's name, with its source line if the program has debug information and binutils is installed.
fn site(call: &Call) -> String {
    let name = if call.name.is_empty() { "MPI" } else { &call.name };
    let asked = Command::new("addr2line").arg("-e").arg(&call.object).arg(format!("{:#x}", call.address)).output();
    let place = asked.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default();
    let place = place.split(" (discriminator").next().unwrap_or_default().trim();
    match Path::new(place).file_name().filter(|_| !place.contains('?')) {
        Some(line) => format!("{name} at {}", line.display()),
        None => name.to_owned(),
    }
}

/// Follows each rank's first peer.
fn cycle(ranks: &[(u32, &Report)]) -> Option<Vec<u32>> {
    let next = |&(rank, report): &(u32, &Report)| Some((rank, report.operations.iter().find_map(|it| it.peer)?));
    let mut unvisited: BTreeMap<u32, u32> = ranks.iter().filter_map(next).collect();
    while let Some((&(mut rank), _)) = unvisited.first_key_value() {
        let mut path = Vec::new();
        while let Some(next) = unvisited.remove(&rank) {
            path.push(std::mem::replace(&mut rank, next));
        }
        if let Some(start) = path.iter().position(|&earlier| earlier == rank) {
            return Some(path.split_off(start));
        }
    }
    None
}

fn list(ranks: &[u32]) -> String {
    let run = |run: &[u32]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    let runs = abridged(ranks.chunk_by(|a, b| a + 1 == *b).map(run).collect());
    format!("{} {}", if ranks.len() == 1 { "rank" } else { "ranks" }, runs.join(", "))
}

fn abridged(mut items: Vec<String>) -> Vec<String> {
    if items.len() > SHOWN {
        items.splice(SHOWN - 3..items.len() - 2, ["...".to_owned()]);
    }
    items
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ring_of_a_thousand_fits_a_few_lines() {
        let report = |peer| Report {
            calls: vec![Call { name: "MPI_Recv".into(), ..Call::default() }],
            operations: vec![Operation {
                is_send: false,
                peer: Some(peer),
                subject: Subject::Tag(Some(7)),
                comm: "c".into(),
            }],
            ..Report::default()
        };
        let reports: Vec<_> = (0..1000).map(|rank| report((rank + 999) % 1000)).collect();
        assert_eq!(
            deadlock(&(0..).zip(&reports).collect::<Vec<_>>(), 1000),
            "deadlock: every rank waits in MPI, and no message is on its way\n  \
             ranks 0-999: in MPI_Recv\n      \
             receives from its own rank - 1 with tag 7 on c\n  \
             the cycle of waits: rank 0 -> 999 -> 998 -> 997 -> 996 -> ... -> 1 -> 0"
        );
    }
}
