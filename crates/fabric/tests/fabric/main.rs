//! One test program, so that it is linked once. The command line and the simulated InfiniBand subnet are tested
//! through the installed tree, in the harness.

mod fabrics;
mod formats;
mod mapper;
mod routing;
