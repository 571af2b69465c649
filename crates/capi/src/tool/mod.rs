//! The tool information interface, MPI_T. It works before MPI_Init and after MPI_Finalize, and its errors are
//! returned without going to a handler.

mod categories;
mod control;
mod events;
mod performance;

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard};

pub use categories::*;
pub use control::*;
pub use events::*;
use muster_base::{Error, Result, param};
pub use performance::*;

use crate::args::{self, Numbers};
use crate::constants::*;

/// Lower numbers are the null handles and `MPI_T_PVAR_ALL_HANDLES`.
const FIRST_HANDLE: usize = 16;

static STATE: Mutex<State> = Mutex::new(State::EMPTY);

/// A handle is a serial number, so a freed one is never taken for a live one.
struct State {
    users: usize,
    handles_made: usize,
    controls: BTreeMap<usize, usize>,
    sessions: BTreeMap<usize, BTreeMap<usize, performance::Reading>>,
    registrations: BTreeMap<usize, events::Registration>,
}

impl State {
    const EMPTY: Self = Self {
        users: 0,
        handles_made: 0,
        controls: BTreeMap::new(),
        sessions: BTreeMap::new(),
        registrations: BTreeMap::new(),
    };

    fn new_handle(&mut self) -> usize {
        self.handles_made += 1;
        FIRST_HANDLE + self.handles_made
    }
}

fn failure(code: i32) -> Error {
    Error::from_callback("MPI_T", code)
}

/// The program's code for an error of a tool call. The shims' own checks all count as `MPI_T_ERR_INVALID`.
pub fn code(error: Error) -> i32 {
    error.callback_code().and_then(|code| ERROR_CLASS.encode(code)).unwrap_or(native::MPI_T_ERR_INVALID.get())
}

fn state() -> Result<MutexGuard<'static, State>> {
    Some(STATE.lock().unwrap()).filter(|state| state.users > 0).ok_or_else(|| failure(MPI_T_ERR_NOT_INITIALIZED))
}

/// An entry of one of the fixed lists.
fn nth<T>(list: &[T], index: i32) -> Result<&T> {
    drop(state()?);
    list.get(index as usize).ok_or_else(|| failure(MPI_T_ERR_INVALID_INDEX))
}

fn count<T>(list: &[T]) -> Result<usize> {
    state().map(|_| list.len())
}

fn position<T>(list: &[T], has_name: impl Fn(&T) -> bool) -> Result<usize> {
    drop(state()?);
    list.iter().position(has_name).ok_or_else(|| failure(MPI_T_ERR_INVALID_NAME))
}

/// A string result, whose length is the room on the way in and the room needed on the way out. Either may be null.
pub struct SizedText(pub *mut u8, pub Numbers);

impl SizedText {
    fn set(self, text: &str) -> Result<()> {
        if self.1.is_null() { Ok(()) } else { args::put_sized(self.0, self.1, text.as_bytes()) }
    }
}

pub fn t_init_thread(required: i32) -> Result<i32> {
    param::load_environment().map_err(|_| failure(MPI_T_ERR_CANNOT_INIT))?;
    STATE.lock().unwrap().users += 1;
    Ok(required)
}

pub fn t_finalize() -> Result<()> {
    let mut state = state()?;
    state.users -= 1;
    if state.users == 0 {
        *state = State { handles_made: state.handles_made, ..State::EMPTY };
        events::note_listeners(&state);
    }
    Ok(())
}
