//! Control variables: one for each parameter of the registry that is not text.

use std::sync::LazyLock;

use muster_base::Result;
use muster_base::param::{self, Entry, Kind, Source};

use super::{SizedText, count, failure, nth, position, state};
use crate::args::Numbers;
use crate::constants::*;
use crate::handle::Handle;

/// Each with the name of its layer.
pub(super) static CONTROLS: LazyLock<Vec<(&str, &Entry)>> = LazyLock::new(|| {
    let all = param::LAYERS.iter().flat_map(|&(layer, entries)| entries.iter().map(move |&entry| (layer, entry)));
    all.filter(|(_, entry)| !matches!(entry.kind, Kind::Text)).collect()
});

/// The names of the values of a parameter that is an `int` with an enumeration. The others are 64-bit numbers.
fn words(entry: &Entry) -> Option<&'static [&'static str]> {
    match entry.kind {
        Kind::Flag => Some(&["false", "true"]),
        Kind::Choice(words) => Some(words),
        Kind::Count(..) | Kind::Size(..) | Kind::Time | Kind::Set(_) | Kind::Text => None,
    }
}

fn scope(layer: &str) -> i32 {
    match layer {
        super::COLLECTIVES => MPI_T_SCOPE_ALL_EQ,
        // The launcher has read them before a rank starts.
        "launch" => MPI_T_SCOPE_READONLY,
        _ => MPI_T_SCOPE_LOCAL,
    }
}

pub fn t_cvar_get_num() -> Result<usize> {
    count(&CONTROLS)
}

pub fn t_cvar_get_index(name: &[u8]) -> Result<usize> {
    position(&CONTROLS, |(_, entry)| entry.name.as_bytes() == name)
}

/// An enumeration's handle is one more than the index of its variable.
pub fn t_cvar_get_info(index: i32, name: SizedText, help: SizedText) -> Result<(i32, Handle, usize, i32, i32)> {
    let &(layer, entry) = nth(&CONTROLS, index)?;
    name.set(entry.name)?;
    help.set(&match entry.kind {
        Kind::Time => format!("{} In nanoseconds.", entry.help),
        Kind::Size(..) => format!("{} In bytes.", entry.help),
        _ => entry.help.to_owned(),
    })?;
    let (datatype, enumeration) = words(entry).map_or((MPI_UNSIGNED_LONG_LONG, 0), |_| (MPI_INT, index as usize + 1));
    Ok((MPI_T_VERBOSITY_TUNER_BASIC, datatype, enumeration, MPI_T_BIND_NO_OBJECT, scope(layer)))
}

fn enumeration(handle: usize) -> Result<(&'static str, &'static [&'static str])> {
    drop(state()?);
    let found = CONTROLS.get(handle.wrapping_sub(1)).and_then(|(_, entry)| Some((entry.name, words(entry)?)));
    found.ok_or_else(|| failure(MPI_T_ERR_INVALID_HANDLE))
}

pub fn t_enum_get_info(handle: usize, name: SizedText) -> Result<usize> {
    let (own_name, words) = enumeration(handle)?;
    name.set(own_name).map(|()| words.len())
}

pub fn t_enum_get_item(handle: usize, index: i32, name: SizedText) -> Result<i32> {
    name.set(nth(enumeration(handle)?.1, index)?).map(|()| index)
}

pub fn t_cvar_handle_alloc(index: i32, _object: *mut u8) -> Result<(usize, i32)> {
    nth(&CONTROLS, index)?;
    let mut state = state()?;
    let handle = state.new_handle();
    state.controls.insert(handle, index as usize);
    Ok((handle, 1))
}

pub fn t_cvar_handle_free(handle: Numbers) -> Result<()> {
    state()?.controls.remove(&(handle.get()? as usize)).ok_or_else(|| failure(MPI_T_ERR_INVALID_HANDLE))?;
    handle.set(0, 0)
}

/// The parameter's scope, the parameter, and `buffer` as a number of its type.
fn access(handle: usize, buffer: *mut u8) -> Result<(i32, &'static Entry, Numbers)> {
    let index = *state()?.controls.get(&handle).ok_or_else(|| failure(MPI_T_ERR_INVALID_HANDLE))?;
    let (layer, entry) = CONTROLS[index];
    // SAFETY: the program passes one value of the type that `t_cvar_get_info` gave.
    Ok((scope(layer), entry, unsafe { Numbers::new(buffer, words(entry).is_none(), "buf") }))
}

pub(crate) fn t_cvar_read(handle: usize, buffer: *mut u8) -> Result<()> {
    let (_, entry, number) = access(handle, buffer)?;
    number.set(0, entry.kind.parse(&entry.text()))
}

pub(crate) fn t_cvar_write(handle: usize, buffer: *mut u8) -> Result<()> {
    let (scope, entry, number) = access(handle, buffer)?;
    if scope == MPI_T_SCOPE_READONLY {
        return Err(failure(MPI_T_ERR_CVAR_SET_NEVER));
    }
    let value = number.get()? as u64;
    if words(entry).is_some_and(|words| value >= words.len() as u64) {
        return Err(failure(MPI_T_ERR_INVALID));
    }
    entry.set(&entry.kind.print(value), Source::Tool)
}
