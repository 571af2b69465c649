//! A window's hints. Muster keeps every guarantee that they let it drop, so most are only reported back.

use muster_base::Result;
use muster_engine::rma::Flavor;

use super::WinObject;
use crate::handle::Handle;
use crate::info::Hints;

pub(super) const NONCONTIGUOUS: &str = "alloc_shared_noncontig";
const ALIGNMENT: &str = "mpi_minimum_memory_alignment";

type IsValid = fn(&str) -> bool;

/// The hints that can change, with their defaults.
const CHANGEABLE: [(&str, &str, IsValid); 6] = [
    ("no_locks", "false", is_flag),
    ("accumulate_ordering", "rar,raw,war,waw", is_ordering),
    ("accumulate_ops", "same_op_no_op", |value| matches!(value, "same_op" | "same_op_no_op")),
    ("mpi_accumulate_granularity", "0", |value| value.parse::<usize>().is_ok()),
    ("same_size", "false", is_flag),
    ("same_disp_unit", "false", is_flag),
];

fn is_flag(value: &str) -> bool {
    value.parse::<bool>().is_ok()
}

fn is_ordering(value: &str) -> bool {
    value == "none" || value.split(',').all(|order| matches!(order.trim(), "rar" | "raw" | "war" | "waw"))
}

/// The alignment that the hints ask of allocated memory, or 0.
pub fn alignment(hints: &Hints) -> usize {
    hints.get(ALIGNMENT).and_then(|text| text.parse().ok()).filter(|bytes: &usize| bytes.is_power_of_two()).unwrap_or(0)
}

impl WinObject {
    pub(super) fn take_first_hints(&self, given: &Hints) {
        let mut used = Hints::with_memory_kinds();
        CHANGEABLE.iter().for_each(|&(key, default, _)| used.set(key, default));
        if self.window.flavor().allocates() {
            let has_gaps = self.window.flavor() == Flavor::Allocate || given.flag(NONCONTIGUOUS) == Some(true);
            used.set(NONCONTIGUOUS, has_gaps.to_string());
            if alignment(given) > 0 {
                used.set(ALIGNMENT, alignment(given).to_string());
            }
        }
        self.labels().hints = used;
        self.take_hints(given);
    }

    fn take_hints(&self, given: &Hints) {
        for (key, _, is_valid) in CHANGEABLE {
            if let Some(value) = given.get(key).map(|value| value.to_ascii_lowercase()).filter(|value| is_valid(value))
            {
                self.labels().hints.set(key, value);
            }
        }
    }
}

pub fn win_set_info(win: &WinObject, hints: Hints) -> Result<()> {
    win.take_hints(&hints);
    Ok(())
}

pub fn win_get_info(win: &WinObject) -> Result<Handle> {
    let hints = win.labels().hints.clone();
    hints.export()
}
