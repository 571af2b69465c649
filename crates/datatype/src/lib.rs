//! Datatypes, buffers and reduction operations. Nothing here communicates.
//!
//! A [`Datatype`] is immutable. It keeps its [`Constructor`], for decoding and for its type signature, and a layout of
//! nested strided loops, which is all that packing reads. Names, attributes and the committed flag belong to handles,
//! and so are left out.

mod bounds;
mod buffer;
mod category;
mod construct;
mod datatype;
mod decode;
mod external;
mod fortran;
mod layout;
mod map;
mod named;
mod op;
mod signature;
mod simd;

pub use buffer::{Buffer, Element};
pub use construct::{Constructor, Dimension, Distribution, MAX_NESTING, Order, Slice};
pub use datatype::Datatype;
pub use decode::{Argument, Combiner};
pub use fortran::TypeClass;
pub use layout::Stripe;
pub use named::types::*;
pub use op::{Kernel, Op, Reducer, ops::*};
