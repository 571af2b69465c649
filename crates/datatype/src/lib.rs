//! Datatypes, buffers and reduction operations. Nothing here communicates.
//!
//! A [`Datatype`] is immutable. It keeps its [`Constructor`], for decoding and for its type signature, and a layout of
//! nested strided loops, which is all that packing reads. Names, attributes and the committed flag belong to handles,
//! and so are left out.

mod bounds;
mod buffer;
mod construct;
mod datatype;
mod layout;
mod named;
mod op;
mod simd;

pub use buffer::{Buffer, Element};
pub use construct::{Constructor, Dimension, Distribution, MAX_NESTING, Order, Slice};
pub use datatype::Datatype;
pub use named::types::*;
pub use op::{Kernel, Op, Reducer, ops::*};
