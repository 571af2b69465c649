//! `mpi.h` and `mpi-ext.h`: the templates in `crates/capi/include`, filled from the tables.

use crate::calls::Call;
use crate::constants::{Constant, Group, Role};
use crate::{capi, read};

pub fn main(groups: &[Group], calls: &[Call]) -> String {
    let groups = groups.iter().filter(|group| !matches!(group.role, Role::Handles { foreign: true, .. }));
    let standard = calls.iter().filter(|call| !call.has("removed") && !call.has("extension"));
    read(&capi("include/mpi.h.in"))
        .replace("@VERSION@", env!("CARGO_PKG_VERSION"))
        .replace("@CONSTANTS@", &groups.map(definitions).collect::<Vec<_>>().join("\n"))
        .replace("@CALLS@", &standard.map(prototypes).collect::<String>())
}

pub fn extensions(calls: &[Call]) -> String {
    let extensions = calls.iter().filter(|call| call.has("extension"));
    read(&capi("include/mpi-ext.h.in")).replace("@CALLS@", &extensions.map(prototypes).collect::<String>())
}

fn definitions(group: &Group) -> String {
    let define = |Constant { name, values }: &Constant| match &group.role {
        Role::Handles { c_type, .. } | Role::Values { c_type } if c_type != "int" => {
            format!("#define {name} (({c_type}){})\n", values[0])
        }
        _ if values[0].starts_with('-') => format!("#define {name} ({})\n", values[0]),
        _ => format!("#define {name} {}\n", values[0]),
    };
    group.constants.iter().filter(|constant| !constant.name.starts_with("MPIX_")).map(define).collect()
}

fn prototypes(call: &Call) -> String {
    let mut text = String::new();
    for (name, large) in call.forms() {
        let mut list: Vec<_> = call.parameters().map(|parameter| parameter.declaration(large)).collect();
        list.extend(call.has("variadic").then(|| "...".into()));
        let list = if list.is_empty() { "void".into() } else { list.join(", ") };
        let returns = call.returns.as_deref().unwrap_or("int");
        text += &format!("{returns} {name}({list});\n{returns} P{name}({list});\n");
    }
    text
}
