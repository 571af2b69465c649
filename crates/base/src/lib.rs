//! What every layer of Muster shares: errors, the parameter registry and the hardware model. Nothing here communicates.

pub mod bytes;
mod error;
pub mod hardware;
pub mod memory;
pub mod param;
pub mod system;

pub use error::{Class, Error, Result};
