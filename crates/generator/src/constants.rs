//! The table of constants, and the Rust made from it.

use crate::{Family, capi, rows};

pub enum Role {
    Handles { c_type: String, object_size: String, foreign: bool },
    Enumeration { name: String, class: String },
    Values { c_type: String },
}

pub struct Group {
    pub role: Role,
    pub constants: Vec<Constant>,
}

pub struct Constant {
    pub name: String,
    /// Indexed by [`Family`]; a handle has its Fortran value under Open MPI last.
    pub values: Vec<String>,
}

impl Constant {
    fn number(&self, column: usize) -> &str {
        if self.values[column] == "-" { "ABSENT" } else { &self.values[column] }
    }

    fn per_abi(&self) -> String {
        format!("PerAbi([{}, {}, {}])", self.number(0), self.number(1), self.number(2))
    }
}

pub fn load() -> Vec<Group> {
    let mut groups = Vec::new();
    for row in rows(&capi("table/constants.txt")) {
        let words: Vec<_> = row.trim_matches(['[', ']']).split_whitespace().collect();
        let role = match words[..] {
            ["handles", c_type, size, ..] => {
                Role::Handles { c_type: c_type.into(), object_size: size.into(), foreign: words.contains(&"foreign") }
            }
            ["enum", name, class] => Role::Enumeration { name: name.into(), class: class.into() },
            ["values", c_type] => Role::Values { c_type: c_type.into() },
            _ => {
                let group: &mut Group = groups.last_mut().expect("constants.txt starts with a group");
                let values = words[1..].iter().map(|&word| word.into()).collect();
                group.constants.push(Constant { name: words[0].into(), values });
                continue;
            }
        };
        groups.push(Group { role, constants: Vec::new() });
    }
    groups
}

/// The body of `muster_capi::constants`.
pub fn rust(groups: &[Group]) -> String {
    let (mut text, mut per_abi, mut predefined) = (String::new(), String::new(), String::new());
    for Group { role, constants } in groups {
        for constant @ Constant { name, values } in constants {
            let standard = &values[0];
            if let Role::Handles { c_type, .. } = role {
                text += &format!("pub const {name}: Handle = Handle({standard});\n");
                let (kind, fortran) = (&c_type[4..], constant.number(3));
                predefined += &format!(
                    "Predefined {{ handle: {name}, name: {name:?}, kind: Kind::{kind}, open_mpi_fortran: {fortran} }},\n"
                );
            } else {
                text += &format!("pub const {name}: i32 = {standard};\n");
                per_abi += &format!("pub const {name}: PerAbi = {};\n", constant.per_abi());
            }
        }
        if let Role::Enumeration { name, class } = role {
            let values = constants.iter().map(|constant| constant.per_abi() + ",").collect::<String>();
            let names = constants.iter().map(|constant| &*constant.name).collect::<Vec<_>>().join(" ");
            text += &format!("pub static {name}: Enumeration = Enumeration(Class::{class}, &[{values}], {names:?});\n");
        }
    }
    text += &format!("pub static PREDEFINED: &[Predefined] = &[{predefined}];\n");
    text + &format!("/// The same constants as the program sees them.\npub mod native {{ use super::*;\n{per_abi}}}\n")
}

/// What makes a library one ABI's: the description that `muster-capi` links to, and Open MPI's objects.
pub fn library(groups: &[Group], family: Family) -> String {
    let (mut objects, mut handles) = (String::new(), String::new());
    for group in groups {
        let Role::Handles { object_size, .. } = &group.role else { continue };
        for Constant { values, .. } in group.constants.iter().filter(|constant| constant.values[family as usize] != "-")
        {
            let value = &values[family as usize];
            let raw = if family == Family::OpenMpi {
                objects += &format!("muster_capi::export_objects!({object_size}: {value});\n");
                format!("address((&raw const {value}).cast())")
            } else {
                format!("number({value})")
            };
            handles += &format!("({}, muster_capi::RawHandle::{raw}),\n", values[0]);
        }
    }
    format!(
        "{objects}#[unsafe(no_mangle)]\n\
         static MUSTER_ABI: muster_capi::Abi = muster_capi::Abi::new(muster_capi::Family::{family:?}, &[{handles}]);\n"
    )
}
