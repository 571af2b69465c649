//! The C calls, compiled once for all three ABIs. Each library links this crate to one constant [`Abi`], so no body
//! is generic, and link-time optimisation leaves only that ABI's branches.
//!
//! # Adding a call
//!
//! A call is one row in `table/calls/<chapter>.txt` and one function that `crate::<chapter>::*` brings into scope.
//! The generator makes the prototype and the `MPI_`, `PMPI_` and `_c` exports from the row.
//!
//! ```text
//! Comm_size(comm, size: out_int)          fn comm_size(comm: &CommObject) -> Result<u32>
//! Ssend(buf count datatype: send, dest, tag, comm) = send(Mode::Synchronous)
//!                                         fn send(mode: Mode, data: Buffer, dest: i32, tag: i32, comm: &CommObject)
//! Barrier(comm) collective                fn barrier(comm: &CommObject, form: Form) -> Result<()>
//! ```
//!
//! An argument is `names: kind`, or a kind that is also its name. `table/kinds.txt` says what the body is given for
//! each kind; for the `out` kinds it returns the values instead, as a tuple if there are several. The body is named
//! after the call, in lower case, unless `= body` or `= body(first, arguments)` follows. Before that may stand:
//!
//! | Option | Meaning |
//! |---|---|
//! | `collective` | Also declares the nonblocking and persistent calls. The body's last argument is an `args::Form`. |
//! | `@parameter`, `@MPI_CONSTANT` | The handle whose error handler applies. |
//! | `nullable` | Results may be null pointers, and are then not stored. |
//! | `removed`, `extension` | Exported but not in `mpi.h`; named `MPIX_` and in `mpi-ext.h`. |
//! | `wide` | Both forms take the large form's parameters, whatever the prototype says. |
//! | `variadic` | The prototype ends in `...`. |
//! | `-> type` | The call returns the body's value and cannot fail. |
//!
//! A body sees only the standard ABI's values (`constants`). Its `Err` goes to the handler of the first communicator,
//! window, file or session among the arguments, else of `MPI_COMM_SELF`, unless it calls `errors::blame`. The message
//! gains the call, the rank and the host, so the body names only the argument and the cause.
//!
//! `Object::create` makes an object and returns the user's handle, and `release` frees that handle. `share` keeps an
//! object alive beyond the call.

pub mod abi;
pub mod abi_queries;
pub mod args;
pub mod attribute;
pub mod coll;
pub mod comm;
pub mod convert;
pub mod datatype;
pub mod dynamic;
pub mod environment;
pub mod errors;
pub mod handle;
pub mod info;
pub mod io;
pub mod object;
pub mod objects;
pub mod op;
pub mod p2p;
pub mod request;
pub mod rma;
pub mod session;
pub mod tool;
pub mod topology;
mod whereabouts;

pub use abi::{Abi, Family};
pub use errors::abort;
pub use handle::RawHandle;

/// The constants of `table/constants.txt`, with the standard ABI's values.
pub mod constants {
    use muster_base::Class;

    use crate::abi::{ABSENT, Enumeration, PerAbi};
    use crate::handle::{Handle, Kind, Predefined};

    include!(concat!(env!("OUT_DIR"), "/constants.rs"));
}

/// Generated code. The standard puts its safety on the caller: pointers are valid for what the call does with them.
#[allow(non_snake_case, unsafe_op_in_unsafe_fn, unused_imports, unused_parens, clippy::all)]
mod shims {
    use crate::constants::native;
    use crate::{RawHandle, args, constants};

    include!(concat!(env!("OUT_DIR"), "/shims.rs"));
}
