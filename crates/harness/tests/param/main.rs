//! The parameter system.

mod effects;
mod sources;
