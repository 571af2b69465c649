//! What a C++ program needs from `libmpi_cxx.so.40` because it included Open MPI 4's `mpi.h`. The C++ bindings
//! themselves, which MPI 3 removed, are left out.

use muster_capi::constants::{MPI_COMM_NULL, native};
use muster_capi::{RawHandle, abort};

/// An object of one of the bindings' classes.
#[repr(C)]
struct Wrapper {
    virtual_table: usize,
    handle: RawHandle,
}

// SAFETY: this library exports both. The bindings call them by these names, so that a profiler sees the calls.
unsafe extern "C" {
    safe fn MPI_Type_free(datatype: &mut RawHandle) -> i32;
    safe fn MPI_Win_free(win: &mut RawHandle) -> i32;
}

#[unsafe(export_name = "_ZN3MPI4CommC2Ev")]
extern "C" fn construct_comm(comm: &mut Wrapper) {
    comm.handle = MPI_COMM_NULL.encode();
}

#[unsafe(export_name = "_ZN3MPI8Datatype4FreeEv")]
extern "C" fn free_datatype(datatype: &mut Wrapper) {
    MPI_Type_free(&mut datatype.handle);
}

#[unsafe(export_name = "_ZN3MPI3Win4FreeEv")]
extern "C" fn free_window(window: &mut Wrapper) {
    MPI_Win_free(&mut window.handle);
}

/// `MPI::Op::Init` refers to this and the next, and is compiled into every such program.
#[unsafe(no_mangle)]
extern "C" fn ompi_op_set_cxx_callback() -> ! {
    let reason = "called MPI::Op::Init, but Muster lacks the C++ bindings, which MPI 3 removed; use MPI_Op_create";
    abort(native::MPI_ERR_UNSUPPORTED_OPERATION.get(), reason)
}

#[unsafe(no_mangle)]
extern "C" fn ompi_mpi_cxx_op_intercept() -> ! {
    ompi_op_set_cxx_callback()
}
