//! Sessions and their process sets. All sessions and the world model share one engine.

use std::borrow::Cow;

use muster_base::{Result, ensure, error};
use muster_engine::{Group, runtime};

use crate::args::{self, Numbers};
use crate::constants::{MPI_THREAD_MULTIPLE, THREAD_LEVEL};
use crate::environment;
use crate::errors::HandlerObject;
use crate::handle::{Handle, Kind};
use crate::info::Hints;
use crate::object::{Data, Object};
use crate::objects::{GroupData, GroupObject};

pub type SessionObject = Object<SessionData>;

pub struct SessionData {
    thread_level: i32,
}

impl Data for SessionData {
    const KIND: Kind = Kind::Session;
}

type Members = fn() -> Group;

const PROCESS_SETS: [(&str, Members); 2] = [
    ("mpi://WORLD", || Group::range(0, runtime::get().job().size)),
    ("mpi://SELF", || Group::range(runtime::get().job().rank, 1)),
];

fn process_set(name: &str) -> Result<Group> {
    let found = PROCESS_SETS.iter().find(|(own, _)| own.eq_ignore_ascii_case(name));
    let names = || PROCESS_SETS.map(|(own, _)| own).join(", ");
    found
        .map(|(_, members)| members())
        .ok_or_else(|| error!(Arg, "pset_name is {name:?}, but the sets are {}", names()))
}

pub fn session_init(hints: Hints, handler: &HandlerObject) -> Result<Handle> {
    let handler = handler.for_kind(Kind::Session)?;
    let thread_level = match hints.get("thread_level") {
        Some(name) => THREAD_LEVEL.named(&name).ok_or_else(|| {
            error!(InfoValue, "thread_level is {name:?}, but must be one of {}", THREAD_LEVEL.2.replace(' ', ", "))
        })?,
        None => MPI_THREAD_MULTIPLE,
    };
    environment::start(thread_level)?;
    let session = SessionObject::new(SessionData { thread_level })?;
    session.labels().handler = Some(handler);
    Ok(session.handle())
}

pub fn session_finalize(session: &SessionObject) -> Result<()> {
    session.release()?;
    runtime::finish();
    Ok(())
}

pub fn session_get_info(session: &SessionObject) -> Result<Handle> {
    let mut hints = Hints::with_memory_kinds();
    hints.set("thread_level", THREAD_LEVEL.name(session.thread_level));
    hints.export()
}

/// Only Open MPI has this call. No hint of a session can change once it has started.
pub fn session_set_info(_: &SessionObject, _: Hints) -> Result<()> {
    Ok(())
}

pub fn session_get_num_psets(_: &SessionObject, _: Hints) -> Result<usize> {
    Ok(PROCESS_SETS.len())
}

pub(crate) fn session_get_nth_pset(_: &SessionObject, _: Hints, n: usize, len: Numbers, name: *mut u8) -> Result<()> {
    ensure!(n < PROCESS_SETS.len(), Arg, "n is {n}, but there are {} process sets", PROCESS_SETS.len());
    if len.get()? != 0 {
        args::present(name, "pset_name")?;
    }
    args::put_sized(name, len, PROCESS_SETS[n].0.as_bytes())
}

pub fn session_get_pset_info(_: &SessionObject, name: Cow<str>) -> Result<Handle> {
    let mut hints = Hints::default();
    hints.set("mpi_size", process_set(&name)?.size().to_string());
    hints.export()
}

pub fn group_from_session_pset(session: &SessionObject, name: Cow<str>) -> Result<Handle> {
    let group = GroupObject::new(GroupData { group: process_set(&name)? })?;
    group.labels().session = Some(session.share());
    Ok(group.handle())
}
