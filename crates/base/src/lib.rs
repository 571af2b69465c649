//! What every layer of Muster shares: errors and the parameter registry. Nothing here communicates.

mod error;
pub mod param;

pub use error::{Class, Error, Result};
