//! `muster tune`: times every candidate algorithm on a [`Bench`], and turns the clear winners into rules and a picture.

mod bench;
mod picture;
mod survey;
mod verdict;

pub use bench::{Bench, Ranks};
pub use picture::picture;
pub use survey::{Curves, Plan, survey};
pub use verdict::{rules, table};
