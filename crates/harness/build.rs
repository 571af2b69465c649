//! Makes a test of each C file under `tests/`, for each ABI that it names.

#[path = "src/header.rs"]
mod header;

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let root = Path::new("../../tests");
    println!("cargo::rerun-if-changed={}", root.display());
    let mut code = String::new();
    for file in c_files(root)? {
        let source = fs::read_to_string(&file)?;
        let file = file.strip_prefix(root).unwrap().to_str().unwrap();
        let name = file.trim_end_matches(".c").replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        for abi in header::field(&source, "abis").unwrap_or("std").split_whitespace() {
            code += &format!("#[test]\nfn {name}_on_{abi}() {{ muster_harness::run_c_test({file:?}, {abi:?}) }}\n");
        }
    }
    fs::write(Path::new(&env::var_os("OUT_DIR").unwrap()).join("c_tests.rs"), code)
}

fn c_files(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() && !path.ends_with("programs") {
            files.extend(c_files(&path)?);
        } else if path.extension().is_some_and(|extension| extension == "c") {
            files.push(path);
        }
    }
    Ok(files)
}
