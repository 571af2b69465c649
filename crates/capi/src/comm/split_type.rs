//! Splitting a communicator by the hardware that its ranks run on.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::path::Path;

use muster_base::param::fabric::SWITCH;
use muster_base::{Result, hardware};
use muster_engine::{Comm, runtime};
use rustix::thread::{CpuSet, sched_getaffinity};

use crate::args;
use crate::constants::*;
use crate::handle::Handle;
use crate::info::{Hints, InfoObject};
use crate::objects::CommObject;

const RESOURCE_KEY: &str = "mpi_hw_resource_type";

#[derive(Clone, Copy)]
enum Resource {
    Switch,
    Host,
    Package,
    Core,
    Thread,
}

/// Largest first. Within a host, by the names that other MPIs take from hwloc.
const RESOURCES: [(&str, Resource); 5] = [
    ("muster://Switch", Resource::Switch),
    ("hwloc://Machine", Resource::Host),
    ("hwloc://Package", Resource::Package),
    ("hwloc://Core", Resource::Core),
    ("hwloc://PU", Resource::Thread),
];

fn color(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
}

impl Resource {
    fn named(name: &str) -> Option<Self> {
        match name.to_ascii_lowercase().trim_start_matches("hwloc://") {
            "mpi_shared_memory" | "machine" => Some(Self::Host),
            "muster://switch" | "switch" => Some(Self::Switch),
            "package" | "socket" => Some(Self::Package),
            "core" => Some(Self::Core),
            "pu" | "hwthread" => Some(Self::Thread),
            _ => None,
        }
    }

    /// The one instance that this process is bound within, if there is one.
    fn instance(self) -> Option<u64> {
        let threads = || {
            let mask = sched_getaffinity(None).unwrap_or_default();
            Vec::from_iter((0..CpuSet::MAX_CPU).filter(|&thread| mask.is_set(thread)))
        };
        // A core is known by its first thread, which this process may not be allowed to use.
        let cores = || {
            let allowed = threads();
            let all = hardware::cores(Path::new("/sys"), 0..allowed.last().map_or(0, |last| last + 1));
            all.into_iter().filter(move |core| core.threads.iter().any(|thread| allowed.contains(thread)))
        };
        let instances: Vec<i64> = match self {
            Self::Switch => return Some(SWITCH.get()).filter(|name| !name.is_empty()).map(color),
            Self::Host => vec![0],
            Self::Package => cores().map(|core| core.package).collect(),
            Self::Core => cores().map(|core| core.threads[0] as i64).collect(),
            Self::Thread => threads().into_iter().map(|thread| thread as i64).collect(),
        };
        let first = instances.first().filter(|&first| instances.iter().all(|other| other == first))?;
        Some(color((hardware::host_name(), self as u8, first)))
    }
}

pub fn get_hw_resource_info() -> Result<Handle> {
    let mut hints = Hints::default();
    RESOURCES.iter().for_each(|(name, resource)| hints.set(name, resource.instance().is_some().to_string()));
    hints.export()
}

/// Splits by the largest resource that sets some ranks apart from others.
fn split_unguided(comm: &Comm, key: i32) -> Result<Option<(Comm, &'static str)>> {
    // Ranks that passed `MPI_UNDEFINED` take part in one split, so that must come first.
    let willing = comm.split(Some(0), key)?.expect("a color was given");
    for (name, resource) in RESOURCES {
        let own = resource.instance();
        let all = willing.allgather(&[own.unwrap_or(0)])?;
        // A host that the map lacks must not lose its ranks, so then the switches are passed over.
        if matches!(resource, Resource::Switch) && all.contains(&0) {
            continue;
        }
        let is_subset = matches!(resource, Resource::Host) && willing.size() < comm.size();
        if is_subset || all.iter().any(|&other| other != own.unwrap_or(0)) {
            return Ok(willing.split(own, key)?.map(|part| (part, name)));
        }
    }
    Ok(None)
}

fn process_set(name: &str) -> Option<u64> {
    let job = runtime::get().job();
    match name.to_ascii_lowercase().as_str() {
        "mpi://world" => Some(color(job.id)),
        "mpi://self" => Some(color((job.id, job.rank))),
        _ => None,
    }
}

pub fn comm_split_type(comm: &CommObject, split_type: i32, key: i32, info: Handle) -> Result<Handle> {
    let hints = args::hints(info, "info")?;
    let guided = || Resource::named(&hints.get(RESOURCE_KEY)?)?.instance();
    let color = match split_type {
        MPI_COMM_TYPE_SHARED => Resource::Host.instance(),
        MPI_COMM_TYPE_HW_GUIDED => guided(),
        MPI_COMM_TYPE_RESOURCE_GUIDED => guided().or_else(|| process_set(&hints.get("mpi_pset_name")?)),
        MPI_COMM_TYPE_HW_UNGUIDED if !comm.is_inter() => {
            let Some((part, resource)) = split_unguided(&comm.comm, key)? else { return Ok(MPI_COMM_NULL) };
            // Programs look for the resource in the new communicator's hints, or in the info that they passed.
            let part = comm.adopt(part, &hints)?;
            CommObject::find(part).inspect(|part| part.labels().hints.set(RESOURCE_KEY, resource));
            InfoObject::find(info).inspect(|info| info.hints().set(RESOURCE_KEY, resource));
            return Ok(part);
        }
        _ => None,
    };
    comm.adopt(comm.comm.split(color, key)?, &hints)
}
