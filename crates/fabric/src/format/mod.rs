//! The file formats. A map's format is told from its content.

pub(crate) mod gm;
pub mod hostlist;
mod ibnetdiscover;
pub(crate) mod opensm;
mod port_list;
mod slurm;

use std::io::{self, Write};
use std::path::Path;

use muster_base::Result;

use crate::file::{MAP_LIMIT, Text, strip_word};
use crate::hierarchy::Hierarchy;
use crate::model::{Fabric, MOST_PORTS};

/// A map, with as much as its format can say.
pub enum Map {
    Cables(Fabric),
    /// From Slurm's topology.conf, which has no ports and no GUIDs.
    Hierarchy(Hierarchy),
}

impl Map {
    pub fn read(path: &Path) -> Result<Self> {
        Self::of_text(&Text::read(path, MAP_LIMIT)?)
    }

    /// `name` stands for the text in messages.
    pub fn parse(name: &str, content: &str) -> Result<Self> {
        Self::of_text(&Text::new(name, content.to_owned()))
    }

    fn of_text(text: &Text) -> Result<Self> {
        let Some((_, first)) = significant_lines(text).next() else {
            return Err(text.error(0, "the file holds no map"));
        };
        let starts = |words: &[&str]| words.iter().any(|word| strip_word(first, word).is_some());
        let fabric = if gm::is_ours(text) {
            gm::read_map(text)?
        } else if starts(&["SwitchName", "BlockName", "BlockSizes", "RingName", "Nodes", "Switches", "LinkSpeed"]) {
            return slurm::read(text).map(Self::Hierarchy);
        } else if port_list::recognises(first) {
            port_list::read(text)?
        } else {
            ibnetdiscover::read(text)?
        };
        match fabric.cables().count() == 0 {
            true => {
                Err(text
                    .error(text.lines().last().map_or(0, |last| last.0), "no cable is listed; is the file cut off?"))
            }
            false => fabric.validated().map(Self::Cables),
        }
    }

    /// A hierarchy gets one cable for each child, with made-up ports and GUIDs.
    pub fn into_fabric(self) -> Result<Fabric> {
        match self {
            Self::Cables(fabric) => Ok(fabric),
            Self::Hierarchy(hierarchy) => hierarchy.to_fabric(),
        }
    }

    pub fn into_hierarchy(self) -> Result<Hierarchy> {
        match self {
            Self::Cables(fabric) => Hierarchy::of(&fabric),
            Self::Hierarchy(hierarchy) => Ok(hierarchy),
        }
    }
}

impl Fabric {
    /// Refuses a fabric in which some hosts cannot reach each other.
    pub fn ensure_connected(&self) -> Result<()> {
        self.subnets().map(drop)
    }

    pub fn write_ibnetdiscover(&self, out: &mut dyn Write) -> io::Result<()> {
        ibnetdiscover::write(self, out)
    }
}

impl Hierarchy {
    pub fn write_topology_conf(&self, out: &mut dyn Write) -> io::Result<()> {
        slurm::write(self, out)
    }
}

/// Without comments, and without the progress, warnings and headings that ibnetdiscover mixes into its output.
fn significant_lines(text: &Text) -> impl Iterator<Item = (usize, &str)> {
    const NOISE: [&str; 7] = ["#", "DR path", "ibwarn:", "src/", "Chassis", "Non-Chassis", "Hostname:"];
    text.lines().filter(|(_, line)| NOISE.iter().all(|noise| strip_word(line, noise).is_none()))
}

fn port_number(text: &str) -> Option<u8> {
    text.trim().parse().ok().filter(|port| (1..=MOST_PORTS).contains(port))
}
