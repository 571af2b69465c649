//! Turns the tables in `crates/capi/table` into `mpi.h`, the exported functions and each library's constants.
//! The head of each table describes its format. A malformed table panics, which fails the build.

mod calls;
mod constants;
mod header;
mod shims;

use std::path::{Path, PathBuf};
use std::{env, fs, io};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Standard,
    Mpich,
    OpenMpi,
}

/// Writes `mpi.h` and `mpi-ext.h` into `directory`.
pub fn write_headers(directory: &Path) -> io::Result<()> {
    let calls = calls::load();
    fs::write(directory.join("mpi.h"), header::main(&constants::load(), &calls))?;
    fs::write(directory.join("mpi-ext.h"), header::extensions(&calls))
}

/// The build script of `muster-capi`.
pub fn build_calls() {
    println!("cargo::rerun-if-changed={}", capi("table").display());
    emit("constants.rs", &constants::rust(&constants::load()));
    emit("shims.rs", &shims::rust(&calls::load()));
}

/// The build script of one of the three libraries.
pub fn build_library(family: Family, soname: &str) {
    println!("cargo::rerun-if-changed={}", capi("table/constants.txt").display());
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,{soname}");
    // Its threads outlive a `dlclose`.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    emit("abi.rs", &constants::library(&constants::load(), family));
}

fn capi(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../capi").join(path)
}

fn read(path: &Path) -> String {
    fs::read_to_string(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

fn emit(name: &str, text: &str) {
    let directory = PathBuf::from(env::var_os("OUT_DIR").expect("cargo runs build scripts with OUT_DIR"));
    fs::write(directory.join(name), text).expect("OUT_DIR is writable");
}

/// The rows of a table, without comments. An indented line continues the row before it.
fn rows(path: &Path) -> Vec<String> {
    let mut rows: Vec<String> = Vec::new();
    for line in read(path).lines().filter(|line| !line.trim().is_empty() && !line.starts_with('#')) {
        match rows.last_mut() {
            Some(row) if line.starts_with(' ') => *row += line.trim_end(),
            _ => rows.push(line.trim_end().to_owned()),
        }
    }
    rows
}
