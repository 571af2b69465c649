//! The hints that files take. One that cannot be used is left out of what `MPI_File_get_info` reports.

use muster_base::Result;
use muster_base::param::Entry;
use muster_base::param::io::{AGGREGATORS, BUFFER};

use super::FileObject;
use crate::handle::Handle;
use crate::info::Hints;

pub fn permissions(hints: &Hints) -> u32 {
    hints.get("file_perm").and_then(|octal| u32::from_str_radix(&octal, 8).ok()).unwrap_or(0o666)
}

pub fn file_set_info(fh: &FileObject, hints: Hints) -> Result<()> {
    let number = |key, like: &Entry| Some(like.kind.parse(&hints.get(key)?)? as usize);
    let mut tuning = fh.file.tuning();
    tuning.collective_buffering = hints.flag("collective_buffering").unwrap_or(tuning.collective_buffering);
    tuning.aggregators = number("cb_nodes", &AGGREGATORS.entry).unwrap_or(tuning.aggregators);
    tuning.buffer = number("cb_buffer_size", &BUFFER.entry).unwrap_or(tuning.buffer);
    fh.file.set_tuning(tuning);
    Ok(())
}

pub fn file_get_info(fh: &FileObject) -> Result<Handle> {
    let (mut hints, tuning) = (fh.labels().hints.clone(), fh.file.tuning());
    hints.set("collective_buffering", tuning.collective_buffering.to_string());
    hints.set("cb_nodes", tuning.aggregators.to_string());
    hints.set("cb_buffer_size", tuning.buffer.to_string());
    hints.export()
}
