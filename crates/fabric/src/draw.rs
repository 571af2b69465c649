//! Draws a fabric as SVG: a tree in tiers, anything else on a ring. Hosts are dots beside their switch.

use std::collections::BTreeMap;
use std::f32::consts::TAU;

use muster_base::Result;
use svg::Node as _;
use svg::node::element::{Circle, Group, Path, Rectangle, Text, Title};

use crate::check::{Report, Verdict};
use crate::graph::Graph;
use crate::model::{End, Fabric};
use crate::subnet::{Role, Subnet};

/// Four cool steps up to the bound, and four warm ones above it.
const COLOURS: [&str; 8] = ["#d9e2ea", "#bcd3e6", "#9ac1de", "#74abd2", "#e8c25a", "#ec8f2e", "#d8432a", "#8a0c3c"];
const MARGIN: f32 = 30.0;
const HEADING: f32 = 90.0;
const DOT: f32 = 7.0;
const LETTER: f32 = 6.8;
const LONGEST_LABEL: usize = 28;

/// A switch's centre, and the angle in degrees at which its hosts and its name point away from the cables.
#[derive(Clone, Copy, Default)]
struct Place {
    x: f32,
    y: f32,
    outward: f32,
}

struct Layout {
    places: Vec<Place>,
    width: f32,
    height: f32,
    /// Where cables bend towards.
    centre: Option<(f32, f32)>,
}

/// Each link is coloured by the load of its busier direction.
pub fn draw(fabric: &Fabric, report: &Report) -> Result<String> {
    let mut picture = Group::new();
    let (mut width, mut height) = (760.0f32, 0.0);
    for (subnet, verdict) in fabric.subnets()?.iter().zip(&report.subnets) {
        let drawing = Drawing::new(fabric, subnet);
        let layout = drawing.layout();
        let hosts = subnet.ports(&[Role::Host]).count();
        let (switches, cables) = (subnet.switches.len(), subnet.graph.channels.len() / 2);
        let title = format!("{hosts} host ports, {switches} switches, {cables} cables between switches");
        let heading = Group::new().add(Text::new(title).set("font-size", 16)).add(legend(verdict));
        picture.append(heading.set("transform", format!("translate({MARGIN} {})", height + MARGIN)));
        let body = Group::new().add(drawing.cables(&layout, verdict)).add(drawing.switches(&layout));
        picture.append(body.set("transform", format!("translate({MARGIN} {})", height + HEADING)));
        (width, height) = (width.max(layout.width + 2.0 * MARGIN), height + HEADING + layout.height + MARGIN);
    }
    let (width, height) = (width as u32, height as u32);
    let document = svg::Document::new().set("viewBox", (0, 0, width, height)).set("width", width).set("height", height);
    let paper = Rectangle::new().set("width", width).set("height", height).set("fill", "white");
    Ok(format!("{}\n", document.set("font-family", "sans-serif").set("font-size", 11).add(paper).add(picture)))
}

/// The load at which a step of colour starts. The warm steps reach the busiest link, unless that is near the bound.
fn threshold(step: usize, verdict: &Verdict) -> u64 {
    let (step, excess) = (step as u64, verdict.busiest.saturating_sub(verdict.bound).max(verdict.bound / 4));
    (verdict.bound * step.min(4) + excess * step.saturating_sub(4)) / 4
}

fn legend(verdict: &Verdict) -> Group {
    let mut legend = Group::new();
    for (step, colour) in COLOURS.iter().enumerate() {
        legend.append(
            Rectangle::new().set("x", 40 * step).set("y", 14).set("width", 40).set("height", 10).set("fill", *colour),
        );
    }
    for step in (0..=COLOURS.len()).step_by(2) {
        let load = threshold(step, verdict);
        legend.append(Text::new(load.to_string()).set("x", 40 * step).set("y", 38).set("text-anchor", "middle"));
    }
    let caption = format!("host pairs on a link: {} at most, and the bound is {}", verdict.busiest, verdict.bound);
    legend.add(Text::new(caption).set("x", 40 * COLOURS.len() + 16).set("y", 23))
}

struct Drawing<'a> {
    fabric: &'a Fabric,
    subnet: &'a Subnet,
    /// By switch.
    hosts: Vec<Vec<End>>,
    labels: Vec<String>,
    /// How many dots stand side by side.
    columns: usize,
}

impl<'a> Drawing<'a> {
    fn new(fabric: &'a Fabric, subnet: &'a Subnet) -> Self {
        let mut hosts = vec![Vec::new(); subnet.switches.len()];
        subnet.ports(&[Role::Host]).for_each(|port| hosts[port.switch].push(port.end));
        // Where names differ at all, it is at their end.
        let label = |&node: &usize| {
            let name: Vec<_> = fabric.nodes[node].short_name().chars().collect();
            match name.len().checked_sub(LONGEST_LABEL) {
                Some(1..) => ['…'].iter().chain(&name[name.len() + 1 - LONGEST_LABEL..]).collect(),
                _ => name.into_iter().collect(),
            }
        };
        let columns = hosts.iter().map(Vec::len).max().unwrap_or(0).div_ceil(8).clamp(1, 8);
        Self { fabric, subnet, labels: subnet.switches.iter().map(label).collect(), hosts, columns }
    }

    /// Where a switch's name starts, from its centre.
    fn label_start(&self, switch: usize) -> f32 {
        14.0 + DOT * self.hosts[switch].len().div_ceil(self.columns) as f32
    }

    /// The room that these switches need for their hosts and names.
    fn reach(&self, switches: &[usize]) -> f32 {
        let reach = |&switch: &usize| self.label_start(switch) + LETTER * self.labels[switch].chars().count() as f32;
        switches.iter().map(reach).fold(0.0, f32::max)
    }

    fn layout(&self) -> Layout {
        let graph = &self.subnet.graph;
        let pitch = (DOT * self.columns as f32 + 10.0).max(17.0);
        let mut places = vec![Place::default(); graph.switches()];
        let Some(tiers) = tiers(graph, &self.subnet.count(&[Role::Host])) else {
            let ring = graph.tour(0..graph.switches());
            let radius = (pitch * ring.len() as f32 / TAU).max(300.0);
            let centre = radius + self.reach(&ring);
            for (number, &switch) in ring.iter().enumerate() {
                let angle = TAU * number as f32 / ring.len() as f32;
                let (x, y) = (centre + radius * libm::cosf(angle), centre + radius * libm::sinf(angle));
                places[switch] = Place { x, y, outward: angle.to_degrees() };
            }
            return Layout { places, width: 2.0 * centre, height: 2.0 * centre, centre: Some((centre, centre)) };
        };
        let width = (pitch * tiers.iter().map(Vec::len).max().unwrap_or(0) as f32).max(700.0);
        let (top, gap) = (self.reach(&tiers[tiers.len() - 1]), (width / 3.5).clamp(220.0, 900.0));
        let bottom = top + gap * (tiers.len() - 1) as f32;
        for (level, tier) in tiers.iter().enumerate() {
            for (number, &switch) in tier.iter().enumerate() {
                let (x, y) = (width * (number as f32 + 0.5) / tier.len() as f32, bottom - gap * level as f32);
                places[switch] = Place { x, y, outward: if level == 0 { 90.0 } else { 270.0 } };
            }
        }
        Layout { places, width, height: bottom + self.reach(&tiers[0]), centre: None }
    }

    /// One line for all the cables between two switches. The busiest are drawn last, on top.
    fn cables(&self, layout: &Layout, verdict: &Verdict) -> Group {
        let mut bundles = BTreeMap::new();
        for (id, channel) in self.subnet.graph.channels.iter().enumerate() {
            let (load, ends) =
                bundles.entry([channel.from.min(channel.to), channel.from.max(channel.to)]).or_insert((0, 0));
            *load = verdict.load[id].max(*load);
            *ends += 1;
        }
        let mut bundles: Vec<_> = bundles.into_iter().collect();
        bundles.sort_by_key(|(_, (load, _))| *load);

        let mut group = Group::new().set("fill", "none");
        let thin = (300.0 / bundles.len() as f32).sqrt().clamp(0.6, 1.6);
        for (switches, (load, ends)) in bundles {
            let [a, b] = switches.map(|switch| layout.places[switch]);
            let middle = ((a.x + b.x) / 2.0, (a.y + b.y) / 2.0);
            let (x, y) = match layout.centre {
                Some((x, y)) => {
                    let pull = (1.2 * libm::hypotf(a.x - b.x, a.y - b.y) / x).min(0.45);
                    (middle.0 + (x - middle.0) * pull, middle.1 + (y - middle.1) * pull)
                }
                None if a.y == b.y => (middle.0, middle.1 - 60.0),
                None => middle,
            };
            let names = switches.map(|switch| &self.labels[switch]);
            let step = (1..COLOURS.len()).filter(|&step| load > threshold(step, verdict)).count();
            let weight = thin * ((ends / 2) as f32).sqrt() * if step < 6 { 1.0 } else { 1.5 };
            let line = Path::new()
                .set("d", format!("M{:.1} {:.1}Q{x:.1} {y:.1} {:.1} {:.1}", a.x, a.y, b.x, b.y))
                .set("stroke", COLOURS[step])
                .set("stroke-width", format!("{weight:.1}"));
            group.append(line.add(Title::new(format!(
                "{} to {}, cables: {}, pairs on the busiest: {load}",
                names[0],
                names[1],
                ends / 2
            ))));
        }
        group
    }

    fn switches(&self, layout: &Layout) -> Group {
        let mut all = Group::new();
        for (switch, &Place { x, y, outward }) in layout.places.iter().enumerate() {
            let body =
                Rectangle::new().set("x", -6).set("y", -6).set("width", 12).set("height", 12).set("fill", "#22313f");
            let mut group = Group::new().set("transform", format!("translate({x:.1} {y:.1}) rotate({outward:.1})"));
            group.append(body.add(Title::new(self.fabric.node_name(self.subnet.switches[switch]))));
            for (number, &host) in self.hosts[switch].iter().enumerate() {
                let along = 13.0 + DOT * (number / self.columns) as f32;
                let across = DOT * ((number % self.columns) as f32 - (self.columns - 1) as f32 / 2.0);
                let dot = Circle::new().set("cx", along).set("cy", across).set("r", 2.6).set("fill", "#3b76af");
                group.append(dot.add(Title::new(self.fabric.end_name(host))));
            }
            let (start, label) = (self.label_start(switch), Text::new(&self.labels[switch]).set("y", 4));
            let label = match outward > 89.0 && outward < 269.0 {
                true => label.set("x", -start).set("text-anchor", "end").set("transform", "rotate(180)"),
                false => label.set("x", start),
            };
            // A white outline keeps a name legible where it crosses cables.
            all.append(group.add(label.clone().set("stroke", "white").set("stroke-width", 3)).add(label));
        }
        all
    }
}

/// The switches of a tree, from the leaves up, each tier ordered to keep its cables short. None if it is no tree.
fn tiers(graph: &Graph, hosts: &[u64]) -> Option<Vec<Vec<usize>>> {
    // A leaf may be nearly empty, and a spine may have a few management hosts. But a spine has fuller neighbours.
    let is_leaf =
        |&switch: &usize| hosts[switch] > 0 && graph.neighbours(switch).all(|other| hosts[other] <= 2 * hosts[switch]);
    let leaves = graph.tour((0..graph.switches()).filter(is_leaf));
    let level = graph.search(leaves.iter().copied()).distance;
    let sideways = graph.channels.iter().filter(|channel| level[channel.from] == level[channel.to]).count();
    if leaves.is_empty() || 10 * sideways > graph.channels.len() {
        return None;
    }
    let mut tiers = vec![leaves];
    let mut position = vec![0; graph.switches()];
    loop {
        tiers[tiers.len() - 1].iter().enumerate().for_each(|(number, &switch)| position[switch] = number);
        let mut tier: Vec<_> = (0..graph.switches()).filter(|&switch| level[switch] == tiers.len()).collect();
        tier.sort_by_key(|&switch| {
            graph.neighbours(switch).filter(|&n| level[n] < level[switch]).map(|n| position[n]).min()
        });
        if tier.is_empty() {
            return Some(tiers);
        }
        tiers.push(tier);
    }
}
