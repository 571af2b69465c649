//! Made-up fabrics.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use fastrand::Rng;
use muster_fabric::{End, Fabric, Kind, Node};
use tempfile::TempDir;

/// Each switch's hosts, and the cables between switches.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub hosts: Vec<usize>,
    pub cables: Vec<(usize, usize)>,
}

impl Plan {
    pub fn two_level_tree(leaves: usize, spines: usize, hosts: usize) -> Self {
        let cables = (0..leaves).flat_map(|leaf| (0..spines).map(move |spine| (leaf, leaves + spine)));
        Self { hosts: [vec![hosts; leaves], vec![0; spines]].concat(), cables: cables.collect() }
    }

    pub fn three_level_tree(radix: usize) -> Self {
        let (half, tier) = (radix / 2, radix * radix / 2);
        let mut plan = Self { hosts: [vec![half; tier], vec![0; tier + half * half]].concat(), cables: Vec::new() };
        for (switch, up) in (0..tier).flat_map(|switch| (0..half).map(move |up| (switch, up))) {
            plan.cables.push((switch, tier + switch / half * half + up));
            plan.cables.push((tier + switch, 2 * tier + switch % half * half + up));
        }
        plan
    }

    pub fn torus(sizes: &[usize], hosts: usize) -> Self {
        let mut plan = Self { hosts: vec![hosts; sizes.iter().product()], cables: Vec::new() };
        let mut stride = 1;
        for size in sizes {
            let next = |switch: usize| switch - switch / stride % size * stride + (switch / stride + 1) % size * stride;
            plan.cables.extend((0..plan.hosts.len()).map(|switch| (switch, next(switch))));
            stride *= size;
        }
        plan
    }

    /// A tree with further cables, among them parallel ones and loops. Some switches have no hosts.
    pub fn random(random: &mut Rng) -> Self {
        let switches = random.usize(1..12);
        let mut hosts: Vec<_> = (0..switches).map(|_| random.usize(..5).saturating_sub(2)).collect();
        hosts[random.usize(..switches)] += 1;
        let mut cables: Vec<_> = (1..switches).map(|switch| (random.usize(..switch), switch)).collect();
        cables.extend((0..random.usize(..2 * switches)).map(|_| (random.usize(..switches), random.usize(..switches))));
        Self { hosts, cables }
    }

    pub fn without(mut self, cables: usize, random: &mut Rng) -> Self {
        (0..cables).for_each(|_| _ = self.cables.swap_remove(random.usize(..self.cables.len())));
        self
    }

    /// Switches `s0`... and hosts `n0`..., with the ports taken in order, so that every symmetry of the plan remains.
    pub fn fabric(&self) -> Fabric {
        self.build(&Vec::from_iter(0..self.hosts.len()), || 1)
    }

    /// The same with the switches and cables in any order, and gaps between the ports.
    pub fn shuffled(&self, random: &mut Rng) -> Fabric {
        let (mut plan, mut order) = (self.clone(), Vec::from_iter(0..self.hosts.len()));
        random.shuffle(&mut plan.cables);
        random.shuffle(&mut order);
        plan.build(&order, || random.u8(1..3))
    }

    fn build(&self, order: &[usize], mut step: impl FnMut() -> u8) -> Fabric {
        let mut fabric = Fabric::new("made-up");
        let mut last_port = vec![0; order.len()];
        let mut free = |switch: usize| {
            last_port[switch] += step();
            End { node: order[switch], port: last_port[switch] }
        };
        for number in 0..order.len() {
            fabric.add(Node::new(Kind::Switch, 0x20_0000 + number as u64, &format!("s{number}"), 1, 0));
        }
        let homes = self.hosts.iter().enumerate().flat_map(|(switch, &hosts)| vec![switch; hosts]);
        for (number, switch) in homes.enumerate() {
            let node = fabric.add(Node::new(Kind::Adapter, 0x100 + number as u64, &format!("n{number} HCA-1"), 1, 0));
            fabric.connect(End { node, port: 1 }, free(switch));
        }
        self.cables.iter().for_each(|&(a, b)| fabric.connect(free(a), free(b)));
        fabric
    }
}

pub fn printed(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> String {
    let mut text = Vec::new();
    write(&mut text).unwrap();
    String::from_utf8(text).unwrap()
}

pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) -> PathBuf {
        fs::write(self.path(name), text).unwrap();
        self.path(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }
}

#[track_caller]
pub fn assert_has(text: &str, wanted: &str) {
    assert!(text.contains(wanted), "wanted {wanted:?} in:\n{text}");
}

#[track_caller]
pub fn assert_fails<T>(outcome: muster_base::Result<T>, wanted: &str) {
    assert_has(&outcome.err().map_or("no error".to_owned(), |error| error.to_string()), wanted);
}
