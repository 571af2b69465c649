//! `libmpi.so.40`: Muster under the ABI of Open MPI.

mod cxx;

include!(concat!(env!("OUT_DIR"), "/abi.rs"));

/// The predefined attribute callbacks: null copy, duplicate and null delete.
macro_rules! attribute_callbacks {
    ($($null_copy:ident $duplicate:ident $null_delete:ident;)+) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $null_copy(_: usize, _key: i32, _extra: usize, _value: usize, _copy: usize, flag: &mut i32) -> i32 {
            *flag = 0;
            0
        }

        #[unsafe(no_mangle)]
        extern "C" fn $duplicate(_: usize, _key: i32, _extra: usize, value: usize, copy: &mut usize, flag: &mut i32) -> i32 {
            (*copy, *flag) = (value, 1);
            0
        }

        #[unsafe(no_mangle)]
        extern "C" fn $null_delete(_: usize, _key: i32, _value: usize, _extra: usize) -> i32 {
            0
        }
    )+};
}

attribute_callbacks! {
    OMPI_C_MPI_NULL_COPY_FN OMPI_C_MPI_DUP_FN OMPI_C_MPI_NULL_DELETE_FN;
    OMPI_C_MPI_COMM_NULL_COPY_FN OMPI_C_MPI_COMM_DUP_FN OMPI_C_MPI_COMM_NULL_DELETE_FN;
    OMPI_C_MPI_TYPE_NULL_COPY_FN OMPI_C_MPI_TYPE_DUP_FN OMPI_C_MPI_TYPE_NULL_DELETE_FN;
    OMPI_C_MPI_WIN_NULL_COPY_FN OMPI_C_MPI_WIN_DUP_FN OMPI_C_MPI_WIN_NULL_DELETE_FN;
}
