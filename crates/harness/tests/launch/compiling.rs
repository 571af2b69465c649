//! The compiler wrappers, with the build tools that question them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use muster_harness::{mpiexec, prefix, run, scratch, source, tool};

/// A folder with the example in it, as C and as C++.
fn project(name: &str) -> PathBuf {
    let folder = scratch(name);
    for file in ["pi.c", "pi.cc"] {
        fs::copy(source("examples/pi.c"), folder.join(file)).unwrap();
    }
    folder
}

/// Runs a script in `folder`, with the installation at `prefix` first in `PATH`.
fn build(folder: &Path, prefix: &Path, script: &str) {
    let mut shell = Command::new("sh");
    shell.args(["-ec", &format!("PATH=$0/bin:$PATH; {script}")]).arg(prefix).env_remove("LD_LIBRARY_PATH");
    run(shell.current_dir(folder)).ok();
}

/// Without `mpiexec`, so that only the program's own run path finds the library.
#[track_caller]
fn computes_pi(program: PathBuf) {
    let outcome = run(Command::new(&program).env_remove("LD_LIBRARY_PATH").env("LD_DEBUG", "libs"));
    assert!(outcome.ok().says("libmpi_abi.so.1").stdout.ends_with("pi is about 3.1415926536\n"));
}

#[test]
fn the_example_prints_pi_last() {
    let folder = project("example");
    build(&folder, prefix(), "mpicc -Werror -c pi.c; mpicc pi.o -lmpi -o pi; mpicxx -Wall -Werror pi.cc -o pi++");
    for program in ["pi", "pi++"] {
        assert!(run(mpiexec(4).arg(folder.join(program))).ok().stdout.ends_with("pi is about 3.1415926536\n"));
    }
}

#[test]
fn the_compiler_gets_link_flags_only_to_link() {
    let passed = |words: &[&str]| run(tool("mpicc").args(words).env("OMPI_CC", "echo cc")).ok().stdout;
    assert!(passed(&["a.c"]).ends_with("-lmpi_abi\n"));
    for words in [&["-c", "a.c"][..], &["-E", "a.c"], &["--version"], &["-v"]] {
        assert_eq!(passed(words), format!("cc -I{}/include {}\n", prefix().display(), words.join(" ")));
    }
    run(tool("mpicc").arg("a.c").env("MUSTER_CC", "no-such-cc")).exits(2).says("no-such-cc");
}

#[test]
fn a_moved_tree_works_with_pkg_config_and_show() {
    let folder = project("moved");
    build(&folder, prefix(), "cp -a \"$0\" 'new place'; ln -s \"$0\" tree");
    build(&folder, &folder.join("new place"), "eval \"$(mpicc -show pi.c -o shown)\"; mpiexec -n 2 ./shown");
    build(
        &folder,
        prefix(),
        "cc pi.c $(PKG_CONFIG_PATH=$PWD/tree/lib/pkgconfig pkg-config --cflags --libs ompi-c) -o pc",
    );
    computes_pi(folder.join("shown"));
    computes_pi(folder.join("pc"));
}

#[test]
fn cmake_finds_us() {
    let folder = project("cmake");
    let lists = "cmake_minimum_required(VERSION 3.10)
        project(pi C CXX)
        find_package(MPI 5.0 REQUIRED)
        add_executable(pi pi.c)
        target_link_libraries(pi MPI::MPI_C)
        add_executable(pixx pi.cc)
        target_link_libraries(pixx MPI::MPI_CXX)";
    fs::write(folder.join("CMakeLists.txt"), lists).unwrap();
    build(&folder, prefix(), "cmake -S . -B build; cmake --build build");
    computes_pi(folder.join("build/pi"));
    computes_pi(folder.join("build/pixx"));
}

#[test]
fn meson_finds_us() {
    let folder = project("meson");
    let description = "project('pi', 'c')\nexecutable('pi', 'pi.c', dependencies: dependency('mpi', method: method))";
    for method in ["auto", "config-tool"] {
        fs::write(folder.join("meson.build"), description.replace(": method", &format!(": '{method}'"))).unwrap();
        let path = if method == "auto" { "PKG_CONFIG_PATH=$0/lib/pkgconfig" } else { "" };
        build(&folder, prefix(), &format!("{path} meson setup {method}; ninja -C {method}"));
        computes_pi(folder.join(method).join("pi"));
    }
}
