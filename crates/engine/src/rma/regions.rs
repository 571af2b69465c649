//! The memory that is attached to a dynamic window.

use std::collections::BTreeMap;
use std::sync::Mutex;

use muster_base::{Result, ensure, error};
use muster_datatype::Buffer;

#[derive(Default)]
pub struct Regions(Mutex<Attached>);

#[derive(Default)]
struct Attached {
    /// The end of each region, by its start.
    ends: BTreeMap<usize, usize>,
    /// The starts of empty regions, which overlap nothing.
    empty: Vec<usize>,
}

impl Attached {
    /// Whether every byte is in some region.
    fn covers(&self, mut start: usize, len: usize) -> bool {
        let Some(wanted) = start.checked_add(len) else { return false };
        while start < wanted {
            match self.ends.range(..=start).next_back() {
                Some((_, &end)) if end > start => start = end,
                _ => return false,
            }
        }
        true
    }
}

impl Regions {
    pub fn attach(&self, start: usize, len: usize) -> Result<()> {
        let (mut attached, end) = (self.0.lock().unwrap(), start.saturating_add(len));
        if len == 0 {
            attached.empty.push(start);
            return Ok(());
        }
        if let Some((other, _)) = attached.ends.range(..end).next_back().filter(|(_, other_end)| **other_end > start) {
            return Err(error!(RmaAttach, "the {len} bytes at {start:#x} overlap the memory attached at {other:#x}"));
        }
        attached.ends.insert(start, end);
        Ok(())
    }

    pub fn detach(&self, start: usize) -> Result<()> {
        let mut attached = self.0.lock().unwrap();
        match attached.empty.iter().rposition(|&empty| empty == start) {
            Some(at) => _ = attached.empty.swap_remove(at),
            None => ensure!(attached.ends.remove(&start).is_some(), Base, "no memory is attached at {start:#x}"),
        }
        Ok(())
    }

    /// Fails unless all of the buffer's data is attached. Its gaps need not be.
    pub fn check(&self, target: Buffer, owner: u32) -> Result<()> {
        let (attached, base, datatype) = (self.0.lock().unwrap(), target.base().addr(), target.datatype());
        let covers = |offset, len| attached.covers(base.wrapping_add_signed(offset), len);
        let mut is_attached = match target.contiguous() {
            Some(_) => covers(datatype.true_lower_bound(), target.len()),
            None => datatype.span(target.count()).is_some_and(|(lowest, len)| covers(lowest, len)),
        };
        if !is_attached {
            is_attached = true;
            datatype.for_each_run(0..target.len(), |offset, len| is_attached &= covers(offset, len));
        }
        ensure!(is_attached, RmaRange, "rank {owner} has not attached all of the {} bytes at {base:#x}", target.len());
        Ok(())
    }
}
