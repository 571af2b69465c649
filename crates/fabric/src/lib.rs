//! The fabric mapper: finds a network's switches and cables, routes it without credit loops, judges anyone's routes
//! and draws them.
//!
//! A [`Fabric`] holds the cables, as [`discover`] finds them or a [`Map`] file lists them. [`route`] and [`check`] work
//! on each of its subnets. A [`Hierarchy`] says only which hosts are near each other, which is all that placing ranks
//! needs. [`mapper`] is Myrinet GM's mapper on a simulated network.
//!
//! Left out: multicast, virtual lanes, adaptive routing, and writing to switches, which is the subnet manager's job.

mod check;
mod diff;
mod discover;
mod draw;
pub mod file;
mod format;
mod graph;
mod hierarchy;
pub mod mapper;
mod model;
mod route;
mod subnet;
mod tree;

pub use check::{Report, Traffic, Verdict, check};
pub use diff::diff;
pub use discover::{Card, Discovery, discover};
pub use draw::draw;
pub use format::{Map, hostlist};
pub use hierarchy::Hierarchy;
pub use model::{End, Fabric, Kind, Node, Port, Rate};
pub use route::{Engine, Routes, route};
