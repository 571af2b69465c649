//! The three libraries against the standard's list of calls, and against Debian's headers and compilers.

use std::collections::HashSet;
use std::fs;
use std::process::Command;

use muster_harness::{compile, mpiexec, prefix, run, scratch, source};

fn words(text: &str) -> HashSet<&str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').collect()
}

#[test]
fn every_standard_call_is_declared_and_exported_with_its_twin() {
    let standard = fs::read_to_string(source("tests/abi/standard-functions.txt")).unwrap();
    let wanted: Vec<_> = standard.lines().flat_map(|name| [name.to_owned(), format!("P{name}")]).collect();
    assert_eq!(wanted.len(), 2 * 664);
    let check = |place: &str, text: &str| {
        let present = words(text);
        let missing: Vec<_> = wanted.iter().filter(|name| !present.contains(name.as_str())).collect();
        assert!(missing.is_empty(), "{place} lacks {missing:?}");
    };
    check("mpi.h", &fs::read_to_string(prefix().join("include/mpi.h")).unwrap());
    for library in ["libmpi_abi.so.1", "libmpi.so.12", "libmpi.so.40"] {
        let symbols =
            run(Command::new("nm").args(["-D", "--defined-only"]).arg(prefix().join("lib").join(library))).ok();
        check(library, &symbols.stdout);
        // mpi4py tells the two older ABIs apart by this symbol.
        assert_eq!(symbols.stdout.contains("ompi_mpi_comm_self"), library == "libmpi.so.40");
    }
}

/// Checks one column of the table of constants in a program that is built with that MPI's own header.
fn check_constants(compiler: &str, column: usize) {
    let folder = scratch(&format!("constants-{column}"));
    let file = folder.join("constants.c");
    fs::write(&file, "#include <mpi.h>\n").unwrap();
    let header = run(Command::new(compiler).args(["-E", "-dD"]).arg(&file)).ok().stdout;
    let mut known = words(&header);
    // The table has later releases' versions. Open MPI defines the other two only to refuse them.
    known.retain(|&name| !name.ends_with("VERSION") && (column == 2 || !["MPI_LB", "MPI_UB"].contains(&name)));

    let table = fs::read_to_string(source("crates/capi/table/constants.txt")).unwrap();
    let rows = table.lines().map(|row| Vec::from_iter(row.split_whitespace()));
    let rows = rows.filter(|row| row.len() > column && row[0].starts_with("MPI") && known.contains(row[0]));
    let checks = Vec::from_iter(rows.filter(|row| row[column] != "-").map(|row| {
        let (name, value) = (row[0], row[column]);
        let (cast, address) = if value.starts_with("ompi") { ("intptr_t", "&") } else { ("int", "") };
        // An optional datatype that this build lacks is null.
        let lacking = format!("({cast})(intptr_t){name} == ({cast})(intptr_t)MPI_DATATYPE_NULL");
        format!("CHECK(({cast})(intptr_t){name} == ({cast}){address}{value} || {lacking});\n")
    }));
    assert!(checks.len() > 270, "only {} constants were found", checks.len());
    fs::write(&file, format!("#include \"check.h\"\nint main(void) {{\n{}}}\n", checks.concat())).unwrap();
    let program = folder.join("constants");
    run(Command::new(compiler).args(["-w", "-I"]).arg(source("tests")).arg(&file).arg("-o").arg(&program)).ok();
    run(mpiexec(1).arg(program)).ok();
}

#[test]
fn constants_agree_with_mpich() {
    check_constants("mpicc.mpich", 2);
}

#[test]
fn constants_agree_with_ompi() {
    check_constants("mpicc.openmpi", 3);
}

#[test]
fn profilers_intercept_calls_and_copied_objects_work() {
    for (abi, flags) in [("std", &[][..]), ("mpich", &[]), ("ompi", &["-fPIC"]), ("ompi", &["-no-pie", "-fno-pic"])] {
        let program = compile("abi/programs/profiled.c", abi, flags, &scratch("profiled"));
        if flags.contains(&"-no-pie") {
            let relocations = run(Command::new("readelf").arg("-rW").arg(&program)).ok().stdout;
            assert!(relocations.lines().any(|line| line.contains("_COPY") && line.contains("ompi_mpi_comm_world")));
        }
        // The loader warns if an object's size differs from the copy's.
        let outcome = run(mpiexec(2).arg(program)).ok();
        assert_eq!(outcome.prints(&["sum 5, 1 sends, 1 barriers", "sum 5, 0 sends, 1 barriers"]).stderr, "");
    }
}

#[test]
fn cxx_programs_built_with_ompi_load() {
    let program = scratch("bindings").join("bindings");
    let file = source("tests/abi/programs/bindings.cpp");
    run(Command::new("mpicxx.openmpi").args(["-w", "-Wl,-z,now", "-o"]).arg(&program).arg(file)).ok();
    run(mpiexec(2).arg(program)).ok().prints(&["2", "2"]);
}
