//! `libmpi_abi.so.1`: Muster under the MPI 5 standard ABI.

include!(concat!(env!("OUT_DIR"), "/abi.rs"));
