//! Parameters of the launcher.

use std::time::Duration;

use super::{Kind, Value, params};

/// What each rank is bound to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BindTo {
    Share,
    None,
    Thread,
    Core,
    Package,
}

const BIND_TO_NAMES: &[&str] = &["share", "none", "hwthread", "core", "package", "socket"];

impl Value for BindTo {
    fn from_stored(stored: u64) -> Self {
        [Self::Share, Self::None, Self::Thread, Self::Core, Self::Package, Self::Package][stored as usize]
    }
}

params! {
    /// What each rank is bound to. With share, each gets an equal share of the allowed cores, unless there are more
    /// ranks than hardware threads.
    BIND_TO: BindTo = "bind_to", Kind::Choice(BIND_TO_NAMES), 0, at Launch;
    /// How long ranks may take to exit after mpiexec has passed on SIGINT, SIGTERM, SIGHUP or SIGQUIT, before it kills
    /// them.
    SIGNAL_GRACE: Duration = "signal_grace", Kind::Time, 2_000_000_000, at Launch;
}
