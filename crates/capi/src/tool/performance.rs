//! Performance variables. Muster always counts; a handle remembers what the count was when it was started.

use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;

use muster_base::Result;
use muster_engine::runtime;
use muster_engine::statistics::{Statistics, Traffic};

use super::{COLLECTIVES, SizedText, State, count, failure, nth, position, state};
use crate::abi::{Family, family};
use crate::args::Numbers;
use crate::constants::*;
use crate::handle::Handle;

pub(super) struct Variable {
    pub category: &'static str,
    name: String,
    help: String,
    /// A counter, or a level, which cannot be stopped or written.
    class: i32,
    read: Box<dyn Fn() -> u64 + Send + Sync>,
}

pub(super) static VARIABLES: LazyLock<Vec<Variable>> = LazyLock::new(|| {
    let mut variables = Vec::new();
    for family in muster_coll::select::families() {
        variables.extend(family.algorithms.into_iter().map(|algorithm| Variable {
            category: COLLECTIVES,
            name: format!("coll_{}_{}_calls", family.name, algorithm.name),
            help: format!("How often the {} algorithm of {} has run.", algorithm.name, family.name),
            class: MPI_T_PVAR_CLASS_COUNTER,
            read: Box::new(move || algorithm.calls.load(Relaxed)),
        }));
    }
    for (at, transport) in ["shm", "network"].into_iter().enumerate() {
        for (direction, traffic) in
            [("sent", (|all| all.sent) as fn(Statistics) -> _), ("received", |all| all.received)]
        {
            for (unit, part) in [("messages", (|of| of.messages) as fn(Traffic) -> _), ("bytes", |of| of.bytes)] {
                let name = format!("{transport}_{unit}_{direction}");
                let help = format!("The {unit} {direction} through {transport}, those of collectives included.");
                variables.push(of_engine(name, help, MPI_T_PVAR_CLASS_COUNTER, move |all| part(traffic(all)[at])));
            }
        }
    }
    let level = |name: &str, help: &str, read: fn(Statistics) -> u64| {
        of_engine(name.into(), help.into(), MPI_T_PVAR_CLASS_LEVEL, read)
    };
    variables.push(level("posted_receives", "The receives that wait for a message.", |all| all.posted_receives));
    variables
        .push(level("unexpected_messages", "The messages that wait for a receive.", |all| all.unexpected_messages));
    variables
});

fn of_engine(
    name: String,
    help: String,
    class: i32,
    read: impl Fn(Statistics) -> u64 + Send + Sync + 'static,
) -> Variable {
    let read = Box::new(move || runtime::try_get().map_or(0, |runtime| read(runtime.statistics())));
    Variable { category: "transport", name, help, class, read }
}

/// Programs built with MPICH read this constant from a variable.
#[unsafe(export_name = "MPI_T_PVAR_ALL_HANDLES")]
static MPICH_ALL_HANDLES: usize = MPI_T_PVAR_ALL_HANDLES as usize;

/// One handle's view of a variable.
pub(super) struct Reading {
    variable: &'static Variable,
    /// The value up to the last start, stop or write.
    settled: u64,
    /// Muster's count at that time, if the handle is running.
    since: Option<u64>,
}

impl Reading {
    /// Returns the value, and makes the handle count on from here.
    fn settle(&mut self) -> u64 {
        if let Some(since) = &mut self.since {
            let now = (self.variable.read)();
            self.settled = self.settled.wrapping_add(now.wrapping_sub(std::mem::replace(since, now)));
        }
        self.settled
    }

    fn is_level(&self) -> bool {
        self.variable.class == MPI_T_PVAR_CLASS_LEVEL
    }

    fn replace(&mut self, value: u64) -> u64 {
        self.settle();
        std::mem::replace(&mut self.settled, value)
    }
}

pub fn t_pvar_get_num() -> Result<usize> {
    count(&VARIABLES)
}

pub fn t_pvar_get_index(name: &[u8], class: i32) -> Result<usize> {
    position(&VARIABLES, |variable| variable.name.as_bytes() == name && variable.class == class)
}

/// Verbosity, class, datatype, enumeration and binding; then whether it is read-only, continuous and atomic.
type Description = (i32, i32, Handle, usize, i32, bool, bool, bool);

pub fn t_pvar_get_info(index: i32, name: SizedText, help: SizedText) -> Result<Description> {
    let variable = nth(&VARIABLES, index)?;
    name.set(&variable.name)?;
    help.set(&variable.help)?;
    let (class, level) = (variable.class, variable.class == MPI_T_PVAR_CLASS_LEVEL);
    Ok((MPI_T_VERBOSITY_USER_BASIC, class, MPI_UNSIGNED_LONG_LONG, 0, MPI_T_BIND_NO_OBJECT, level, level, !level))
}

pub fn t_pvar_session_create() -> Result<usize> {
    let mut state = state()?;
    let session = state.new_handle();
    state.sessions.insert(session, BTreeMap::new());
    Ok(session)
}

pub fn t_pvar_session_free(session: Numbers) -> Result<()> {
    state()?.sessions.remove(&(session.get()? as usize)).ok_or_else(|| failure(MPI_T_ERR_INVALID_SESSION))?;
    session.set(0, 0)
}

impl State {
    fn readings(&mut self, session: usize) -> Result<&mut BTreeMap<usize, Reading>> {
        self.sessions.get_mut(&session).ok_or_else(|| failure(MPI_T_ERR_INVALID_SESSION))
    }

    fn reading(&mut self, session: usize, handle: usize) -> Result<&mut Reading> {
        self.readings(session)?.get_mut(&handle).ok_or_else(|| failure(MPI_T_ERR_INVALID_HANDLE))
    }

    /// `refusal` is the error for a level.
    fn counter(&mut self, session: usize, handle: usize, refusal: i32) -> Result<&mut Reading> {
        Some(self.reading(session, handle)?).filter(|reading| !reading.is_level()).ok_or_else(|| failure(refusal))
    }
}

pub fn t_pvar_handle_alloc(session: usize, index: i32, _object: *mut u8) -> Result<(usize, i32)> {
    let mut reading = Reading { variable: nth(&VARIABLES, index)?, settled: 0, since: None };
    reading.since = reading.is_level().then_some(0);
    let mut state = state()?;
    let handle = state.new_handle();
    state.readings(session)?.insert(handle, reading);
    Ok((handle, 1))
}

pub fn t_pvar_handle_free(session: usize, handle: Numbers) -> Result<()> {
    state()?.readings(session)?.remove(&(handle.get()? as usize)).ok_or_else(|| failure(MPI_T_ERR_INVALID_HANDLE))?;
    handle.set(0, 0)
}

/// Changes one counter, or each of the session's for `MPI_T_PVAR_ALL_HANDLES`.
fn change(session: usize, handle: usize, refusal: i32, change: fn(&mut Reading)) -> Result<()> {
    let all = if family() == Family::Mpich { MPICH_ALL_HANDLES } else { native::MPI_T_PVAR_ALL_HANDLES.get() as usize };
    if handle != all {
        return state()?.counter(session, handle, refusal).map(change);
    }
    state()?.readings(session)?.values_mut().filter(|reading| !reading.is_level()).for_each(change);
    Ok(())
}

pub fn t_pvar_start(session: usize, handle: usize) -> Result<()> {
    change(session, handle, MPI_T_ERR_PVAR_NO_STARTSTOP, |reading| {
        reading.since.get_or_insert_with(&reading.variable.read);
    })
}

pub fn t_pvar_stop(session: usize, handle: usize) -> Result<()> {
    change(session, handle, MPI_T_ERR_PVAR_NO_STARTSTOP, |reading| {
        reading.settle();
        reading.since = None;
    })
}

pub fn t_pvar_reset(session: usize, handle: usize) -> Result<()> {
    change(session, handle, MPI_T_ERR_PVAR_NO_WRITE, |reading| _ = reading.replace(0))
}

pub fn t_pvar_read(session: usize, handle: usize) -> Result<u64> {
    Ok(state()?.reading(session, handle)?.settle())
}

pub fn t_pvar_readreset(session: usize, handle: usize) -> Result<u64> {
    Ok(state()?.counter(session, handle, MPI_T_ERR_PVAR_NO_WRITE)?.replace(0))
}

pub fn t_pvar_write(session: usize, handle: usize, value: Numbers) -> Result<()> {
    state()?.counter(session, handle, MPI_T_ERR_PVAR_NO_WRITE)?.replace(value.get()? as u64);
    Ok(())
}
