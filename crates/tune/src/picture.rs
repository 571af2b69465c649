//! The curves as an SVG page: a panel for each collective, with time against size on logarithmic axes.

use muster_coll::select::file::BYTES;
use svg::Document;
use svg::node::element::{Circle, Group, Line, Polyline, Rectangle, Text};

use crate::Curves;

const PANEL: (f64, f64) = (640.0, 340.0);
const PLOT: (f64, f64) = (400.0, 240.0);
const COLUMNS: usize = 2;
const COLORS: [&str; 8] = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#8c6d31", "#7f7f7f"];

fn label(text: impl Into<String>, x: f64, y: f64, anchor: &str) -> Text {
    Text::new(text).set("x", x).set("y", y).set("text-anchor", anchor)
}

fn panel(curves: &Curves) -> Group {
    // An algorithm's curve shows its best knobs at each size.
    let best = |algorithm: Option<usize>| {
        let own =
            Vec::from_iter((0..curves.candidates.len()).filter(|&at| curves.candidates[at].algorithm == algorithm));
        Vec::from_iter(curves.points.iter().filter_map(|point| own.iter().map(|&at| point.median(at)).reduce(f64::min)))
    };
    let members = curves.family.algorithms.iter().enumerate().map(|(at, it)| (it.name, COLORS[at], best(Some(at))));
    let lines = Vec::from_iter(members.filter(|line| !line.2.is_empty()).chain([("built in", "black", best(None))]));
    let powers = || lines.iter().flat_map(|line| &line.2).map(|time| libm::log10(time.max(1.0)) as i32);
    let (low, high) = (powers().min().unwrap_or(0), powers().max().unwrap_or(0) + 1);
    let x = |place: usize| PLOT.0 * (place as f64 + 0.5) / curves.points.len() as f64;
    let y = |power: f64| PLOT.1 * (f64::from(high) - power) / f64::from(high - low);

    let title = format!("{}, {} ranks, {}", curves.family.name, curves.ranks, curves.medium.name());
    let mut panel = Group::new().add(label(title, 0.0, -14.0, "start").set("font-weight", "bold"));
    for power in low..=high {
        let (at, unit) = (y(power.into()), ["ns", "µs", "ms", "s"][(power as usize / 3).min(3)]);
        let rule = Line::new().set("x1", 0).set("x2", PLOT.0).set("y1", at).set("y2", at).set("stroke", "#ddd");
        panel = panel.add(rule).add(label(
            format!("{} {unit}", 10u64.pow((power - 3 * (power / 3).min(3)) as u32)),
            -6.0,
            at + 4.0,
            "end",
        ));
    }
    for (place, point) in curves.points.iter().enumerate().step_by(2).filter(|_| curves.family.has_sizes()) {
        panel = panel.add(label(BYTES.print(point.bytes as u64), x(place), PLOT.1 + 18.0, "middle"));
    }
    for (row, (name, color, times)) in lines.iter().enumerate() {
        let spots =
            Vec::from_iter(times.iter().enumerate().map(|(place, time)| (x(place), y(libm::log10(time.max(1.0))))));
        let dashes = if *color == "black" { "4 4" } else { "none" };
        let line = Polyline::new().set("points", spots.clone()).set("fill", "none").set("stroke", *color);
        panel = panel.add(line.set("stroke-width", 1.5).set("stroke-dasharray", dashes));
        for (x, y) in spots {
            panel = panel.add(Circle::new().set("cx", x).set("cy", y).set("r", 2).set("fill", *color));
        }
        panel = panel.add(label(*name, PLOT.0 + 12.0, 12.0 + 18.0 * row as f64, "start").set("fill", *color));
    }
    panel
}

pub fn picture(all: &[Curves]) -> String {
    let measured = Vec::from_iter(all.iter().filter(|curves| !curves.points.is_empty()));
    let (width, height) =
        (PANEL.0 * measured.len().min(COLUMNS) as f64, PANEL.1 * measured.len().div_ceil(COLUMNS) as f64);
    let page =
        Document::new().set("viewBox", (0, 0, width, height)).set("font-family", "sans-serif").set("font-size", 12);
    let mut page = page.add(Rectangle::new().set("width", width).set("height", height).set("fill", "white"));
    for (at, curves) in measured.into_iter().enumerate() {
        let (x, y) = (PANEL.0 * (at % COLUMNS) as f64 + 70.0, PANEL.1 * (at / COLUMNS) as f64 + 50.0);
        page = page.add(panel(curves).set("transform", format!("translate({x} {y})")));
    }
    page.to_string()
}
