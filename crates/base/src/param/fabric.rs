//! Parameters that tie a job to the map of its network.

use super::{Kind, params};

params! {
    /// A map of the network, in any format that `muster fabric` reads. mpiexec looks up each host's switch in it.
    FABRIC_MAP: String = "fabric_map", Kind::Text, 0, at Launch;
    /// The name of the switch that this host hangs on, for MPI_Comm_split_type. mpiexec sets it from fabric_map.
    SWITCH: String = "switch", Kind::Text, 0;
}
