//! What `mpiexec` takes from a map.

use std::ffi::OsString;
use std::path::Path;

use muster_base::param::fabric::{FABRIC_MAP, SWITCH};
use muster_base::{Result, hardware};
use muster_fabric::Map;

use crate::warn;

/// The variable that tells ranks their switch, if a map is given and has this host.
pub fn switch_variable() -> Result<Option<(OsString, OsString)>> {
    let path = FABRIC_MAP.get();
    if path.is_empty() || !SWITCH.get().is_empty() {
        return Ok(None);
    }
    let (hierarchy, host) = (Map::read(Path::new(&path))?.into_hierarchy()?, hardware::host_name());
    let switch = hierarchy.switch_of(&host);
    if switch.is_none() {
        warn(format_args!("{path} has no host {host}, so the ranks here have no switch"));
    }
    Ok(switch.map(|name| (SWITCH.entry.variable().into(), name.into())))
}
