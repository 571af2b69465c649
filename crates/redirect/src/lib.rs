//! Makes the dynamic loader take Muster's libraries in place of another MPI's.
//!
//! The launcher names this module in `LD_AUDIT`, so the loader shows it every library name before searching (see
//! rtld-audit(7)). That outranks `DT_RPATH`, covers `dlopen` and programs behind scripts, and unlike `LD_PRELOAD` puts
//! no MPI into a process that asks for none. It is loaded into every process of a job, so the installer builds it with
//! the feature `module` and without the C library; other crates use only the names below.

#![cfg_attr(feature = "module", no_std)]
#![no_builtins]

#[cfg(feature = "module")]
mod audit;

/// The module's place under the library directory.
pub const MODULE: &str = "muster/redirect.so";
/// Tells the module where the libraries are.
pub const DIRECTORY_VARIABLE: &str = "MUSTER_LIBDIR";

/// One of the engine's libraries.
#[derive(Debug)]
pub struct Abi {
    pub name: &'static str,
    /// The file's name, then the other names that programs ask for.
    pub libraries: &'static [&'static str],
}

pub static ABIS: [Abi; 3] = [
    Abi { name: "std", libraries: &["libmpi_abi.so.1", "libmpi_abi.so"] },
    Abi { name: "mpich", libraries: &["libmpi.so.12", "libmpich.so.12"] },
    Abi { name: "ompi", libraries: &["libmpi.so.40", "libmpi_cxx.so.40"] },
];
