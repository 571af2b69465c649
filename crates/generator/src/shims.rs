//! The exported functions. The names of one call (`MPI_`, `PMPI_`, `_c`) share a shim, which decodes the arguments,
//! runs the body, stores its results and hands an error to the right handler.

use crate::calls::{Argument, Call, Parameter};

/// The types whose objects have an error handler.
const SUBJECTS: [&str; 4] = ["MPI_Comm", "MPI_Win", "MPI_File", "MPI_Session"];

pub fn rust(calls: &[Call]) -> String {
    let chapter = |calls: &[Call]| {
        let name = &calls[0].chapter;
        let functions = calls.iter().map(|call| shim(call) + &exports(call)).collect::<String>();
        let test = |call: &Call| {
            format!("if function == shim_{0} as *const () as usize {{ return Some({0:?}); }}\n", call.name)
        };
        let tests = calls.iter().map(test).collect::<String>();
        let functions =
            format!("{functions}pub fn name_of(function: usize) -> Option<&'static str> {{\n{tests}None\n}}\n");
        format!(
            "mod {name} {{\nuse super::{{args, constants, native, RawHandle}};\nuse crate::{name}::*;\n{functions}}}\n"
        )
    };
    let chapters = || calls.chunk_by(|a, b| a.chapter == b.chapter);
    let lookups =
        chapters().map(|calls| format!(".or_else(|| {}::name_of(function))", calls[0].chapter)).collect::<String>();
    let name_of = format!(
        "/// The call whose shim this is.\npub fn name_of(function: usize) -> Option<&'static str> {{ None{lookups} }}\n"
    );
    chapters().map(chapter).chain([name_of]).collect()
}

fn rust_type(c_type: &str) -> &'static str {
    match c_type {
        "int" | "MPI_Fint" | "MPI_T_cb_safety" => "i32",
        "MPI_Aint" | "MPI_Count" | "MPI_Offset" => "i64",
        "double" => "f64",
        tool if tool.starts_with("MPI_T_") => "usize",
        _ => "RawHandle",
    }
}

fn parameter_list(call: &Call, large: bool) -> String {
    let declare = |parameter: &Parameter| {
        let rust = if parameter.is_pointer() { "*mut u8" } else { rust_type(&parameter.c_type(large)) };
        format!("{}: {rust}, ", parameter.name)
    };
    call.parameters().map(declare).collect()
}

fn return_type(call: &Call) -> &'static str {
    rust_type(call.returns.as_deref().unwrap_or("int"))
}

/// Whether the shim must know which form was called. Most need not, which saves the fast path an argument.
fn needs_width(call: &Call) -> bool {
    call.arguments.iter().any(|argument| argument.decode.contains("$w") || argument.encode.contains("$w"))
}

fn exports(call: &Call) -> String {
    let mut text = String::new();
    for (name, large) in call.forms() {
        let wide = large || call.has("wide");
        let pass = |parameter: &Parameter| {
            let widened = !parameter.is_pointer() && parameter.c_type(wide) != parameter.c_type(true);
            format!("{}{}, ", parameter.name, if widened { " as i64" } else { "" })
        };
        let mut arguments = call.parameters().map(pass).collect::<String>();
        if needs_width(call) {
            arguments += &large.to_string();
        }
        let (parameters, returns, shim) = (parameter_list(call, wide), return_type(call), &call.name);
        // Open MPI 4 had the persistent collectives before the standard did.
        let early = (call.has("collective") && name.ends_with("_init")).then(|| name.replace("MPI_", "MPIX_"));
        for name in [name].into_iter().chain(early).flat_map(|name| [format!("P{name}"), name]) {
            text += &format!(
                "#[unsafe(no_mangle)]\nunsafe extern \"C\" fn {name}({parameters}) -> {returns} {{ \
                 shim_{shim}({arguments}) }}\n"
            );
        }
    }
    text
}

fn shim(call: &Call) -> String {
    // The subject is decoded first: ranks are checked against it, and its handler gets the errors.
    let subject = call.arguments.iter().position(|argument| {
        let is_subject = |parameter: &Parameter| SUBJECTS.contains(&parameter.c_type(false).as_str());
        !argument.decode.is_empty() && argument.parameters.first().is_some_and(is_subject)
    });
    let (mut before, mut passed, mut results, mut after) = (String::new(), String::new(), Vec::new(), String::new());
    for (at, Argument { parameters, decode, encode }) in call.arguments.iter().enumerate() {
        if Some(at) == subject {
            before.insert_str(0, &format!("let subject = {decode};\n"));
            passed += "subject, ";
        } else if !decode.is_empty() {
            before += &format!("let in{at} = {decode};\n");
            passed += &format!("in{at}, ");
        }
        if encode.contains("$v") {
            results.push(format!("out{at}"));
            // A tool passes null for what it does not want to know.
            for Parameter { name, .. } in parameters.iter().filter(|_| !call.has("nullable")) {
                before += &format!("args::present({name}, {name:?})?;\n");
            }
        }
        if !encode.is_empty() {
            after += &(encode.replace("$v", &format!("out{at}")) + ";\n");
        }
    }
    let (name, body, results) = (&call.name, &call.body, results.join(", "));
    let block = if call.returns.is_some() {
        format!("{before}{body}{passed})")
    } else {
        format!(
            "let outcome = (|| {{\n{before}let ({results}) = {body}{passed})?;\n{after}Ok(())\n}})();\n\
             match outcome {{ Ok(()) => 0, Err(error) => {} }}",
            failure(call, subject.map(|at| &call.arguments[at].parameters[0]))
        )
    };
    let width = if needs_width(call) { "$w: bool" } else { "" };
    let (parameters, returns) = (parameter_list(call, true), return_type(call));
    format!("#[inline(never)]\nunsafe extern \"C\" fn shim_{name}({parameters}{width}) -> {returns} {{\n{block}\n}}\n")
        .replace("$w", "is_large")
}

fn failure(call: &Call, subject: Option<&Parameter>) -> String {
    if call.name.starts_with("MPI_T_") {
        return "crate::tool::code(error)".into();
    }
    let chosen = call.options.iter().find_map(|option| option.strip_prefix('@'));
    let handle = match (chosen, subject) {
        (Some(constant), _) if constant.starts_with("MPI_") => format!("constants::{constant}"),
        (Some(parameter), _) => format!("{parameter}.decode()"),
        (None, Some(subject)) if subject.is_pointer() => format!("args::handle_at({})", subject.name),
        (None, Some(subject)) => format!("{}.decode()", subject.name),
        (None, None) => "crate::handle::Handle::INVALID".into(),
    };
    // Errors on a file that does not exist go to the handler of MPI_FILE_NULL.
    let on_file = subject.is_some_and(|subject| subject.c_type(false) == "MPI_File");
    format!("crate::errors::{}({:?}, {handle}, error)", if on_file { "raise_on_file" } else { "raise" }, call.name)
}
