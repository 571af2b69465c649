//! `libmpi.so.12`: Muster under the ABI of MPICH and Intel MPI.

include!(concat!(env!("OUT_DIR"), "/abi.rs"));

/// `MPI_COMM_DUP_FN` and its like.
#[unsafe(export_name = "MPIR_Dup_fn")]
extern "C" fn duplicate(_: i32, _key: i32, _extra: usize, value: usize, copy: &mut usize, flag: &mut i32) -> i32 {
    (*copy, *flag) = (value, 1);
    0
}
