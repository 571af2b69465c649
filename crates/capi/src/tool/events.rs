//! Events. A callback runs at once, inside the MPI call that caused the event.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use muster_base::Result;

use super::{STATE, SizedText, State, count, failure, nth, position, state};
use crate::args::{self, Callback, HandleArray, Numbers};
use crate::constants::*;
use crate::handle::{Handle, Kind};
use crate::info::Hints;
use crate::object::Common;
use crate::{convert, environment};

type EventFunction = unsafe extern "C" fn(usize, usize, i32, usize);
type FreeFunction = unsafe extern "C" fn(usize, i32, usize);
type DroppedFunction = unsafe extern "C" fn(i64, usize, i32, i32, usize);

/// Indexes [`EVENTS`].
#[derive(Clone, Copy)]
pub enum Event {
    ObjectCreated,
    ObjectFreed,
    ErrorRaised,
}

/// The name and description of each event. Every event has two elements, both `int`.
pub(super) static EVENTS: [(&str, &str); 3] = [
    ("object_created", "An object was made. The elements are its MPI_T_BIND_ kind and its handle as from toint."),
    ("object_freed", "An object was freed. The elements are its MPI_T_BIND_ kind and its handle as from toint."),
    ("error_raised", "A call failed. The elements are the error code and, as from toint, the handle that it is about."),
];
type Elements = [i32; 2];

static SOURCES: [(&str, &str); 1] = [("calls", "The MPI calls of all threads, timed by the clock of MPI_Wtime.")];
const TICKS_PER_SECOND: i64 = 1_000_000_000;

static HAS_LISTENERS: AtomicBool = AtomicBool::new(false);

pub(super) struct Registration {
    event: usize,
    /// By safety level, each with the user's data.
    callbacks: BTreeMap<i32, (EventFunction, usize)>,
    dropped: Option<DroppedFunction>,
    farewell: Arc<Farewell>,
}

/// Calls the user's free callback once the registration has gone and its last callback has returned.
struct Farewell {
    handle: usize,
    callback: std::sync::OnceLock<(FreeFunction, usize)>,
}

impl Drop for Farewell {
    fn drop(&mut self) {
        if let Some(&(free, data)) = self.callback.get() {
            // SAFETY: these are the arguments that the standard promises it.
            unsafe { free(self.handle, native_safety(), data) }
        }
    }
}

#[derive(Clone, Copy)]
struct Instance {
    elements: Elements,
    time: i64,
}

/// The one handle of an event instance, which means [`CURRENT`].
const INSTANCE: usize = 1;

thread_local! {
    static CURRENT: Cell<Option<Instance>> = const { Cell::new(None) };
}

pub(super) fn note_listeners(state: &State) {
    HAS_LISTENERS.store(!state.registrations.is_empty(), Relaxed);
}

/// What a callback must be able to stand.
fn safety() -> i32 {
    match environment::query_thread() {
        Ok(level) if level < MPI_THREAD_MULTIPLE => MPI_T_CB_REQUIRE_MPI_RESTRICTED,
        _ => MPI_T_CB_REQUIRE_THREAD_SAFE,
    }
}

fn native_safety() -> i32 {
    CALLBACK_SAFETY.encode(safety()).unwrap_or_default()
}

#[inline]
pub fn emit(event: Event, elements: impl FnOnce() -> Elements) {
    if HAS_LISTENERS.load(Relaxed) {
        deliver(event, Instance { elements: elements(), time: environment::nanoseconds() });
    }
}

pub fn emit_about(event: Event, object: &Common) {
    let binding = match object.kind() {
        Kind::Comm => MPI_T_BIND_MPI_COMM,
        Kind::Group => MPI_T_BIND_MPI_GROUP,
        Kind::Datatype => MPI_T_BIND_MPI_DATATYPE,
        Kind::File => MPI_T_BIND_MPI_FILE,
        Kind::Errhandler => MPI_T_BIND_MPI_ERRHANDLER,
        Kind::Op => MPI_T_BIND_MPI_OP,
        Kind::Info => MPI_T_BIND_MPI_INFO,
        Kind::Win => MPI_T_BIND_MPI_WIN,
        Kind::Session => MPI_T_BIND_MPI_SESSION,
        _ => return,
    };
    emit(event, || [BINDING.encode(binding).unwrap_or(MPI_UNDEFINED), convert::to_int(object.handle())]);
}

#[cold]
fn deliver(event: Event, instance: Instance) {
    let listener = |registration: &Registration| {
        let fit = registration.callbacks.range(safety()..).next().map(|(_, callback)| *callback);
        let any_data = registration.callbacks.values().next().map_or(0, |(_, data)| *data);
        (fit, registration.dropped, any_data, registration.farewell.clone())
    };
    let state = STATE.lock().unwrap();
    let listeners: Vec<_> =
        state.registrations.values().filter(|own| own.event == event as usize).map(listener).collect();
    drop(state);
    let outer = CURRENT.replace(Some(instance));
    for (fit, dropped, any_data, farewell) in listeners {
        // SAFETY: these are the arguments that the standard promises each.
        unsafe {
            match (fit, dropped) {
                (Some((callback, data)), _) => callback(INSTANCE, farewell.handle, native_safety(), data),
                (None, Some(dropped)) => dropped(1, farewell.handle, 0, native_safety(), any_data),
                (None, None) => {}
            }
        }
    }
    CURRENT.set(outer);
}

pub fn t_source_get_num() -> Result<usize> {
    count(&SOURCES)
}

/// A new, empty info object, if the program wants one.
fn no_hints(out: *mut u8) -> Result<()> {
    if !out.is_null() {
        // SAFETY: the program passes the address of an info handle.
        unsafe { args::put_handle(out, Hints::default().export()?) }
    }
    Ok(())
}

pub(crate) fn t_source_get_info(
    index: i32,
    name: SizedText,
    help: SizedText,
    info: *mut u8,
) -> Result<(i32, i64, i64)> {
    let source = nth(&SOURCES, index)?;
    name.set(source.0)?;
    help.set(source.1)?;
    no_hints(info).map(|()| (MPI_T_SOURCE_UNORDERED, TICKS_PER_SECOND, i64::MAX))
}

pub fn t_source_get_timestamp(index: i32) -> Result<i64> {
    nth(&SOURCES, index).map(|_| environment::nanoseconds())
}

pub fn t_event_get_num() -> Result<usize> {
    count(&EVENTS)
}

pub fn t_event_get_index(name: &[u8]) -> Result<usize> {
    position(&EVENTS, |event| event.0.as_bytes() == name)
}

pub(crate) fn t_event_get_info(
    index: i32,
    name: SizedText,
    datatypes: HandleArray,
    displacements: Numbers,
    len: Numbers,
    info: *mut u8,
    help: SizedText,
) -> Result<(i32, usize, i32)> {
    let event = nth(&EVENTS, index)?;
    name.set(event.0)?;
    help.set(event.1)?;
    if let Ok(room) = len.get() {
        let elements = Elements::default().len();
        let room = elements.min(room.max(0) as usize);
        datatypes.slots(room).into_iter().flatten().for_each(|slot| slot.set(MPI_INT));
        if !displacements.is_null() {
            displacements.write((0..room).map(|at| at * size_of::<i32>()))?;
        }
        len.set(0, elements)?;
    }
    no_hints(info).map(|()| (MPI_T_VERBOSITY_USER_BASIC, 0, MPI_T_BIND_NO_OBJECT))
}

pub fn t_event_handle_alloc(index: i32, _object: *mut u8, _hints: Hints) -> Result<usize> {
    nth(&EVENTS, index)?;
    let mut state = state()?;
    let handle = state.new_handle();
    let farewell = Arc::new(Farewell { handle, callback: Default::default() });
    let registration = Registration { event: index as usize, callbacks: BTreeMap::new(), dropped: None, farewell };
    state.registrations.insert(handle, registration);
    note_listeners(&state);
    Ok(handle)
}

fn with_registration<T>(handle: usize, action: impl FnOnce(&mut Registration) -> T) -> Result<T> {
    state()?.registrations.get_mut(&handle).map(action).ok_or_else(|| failure(MPI_T_ERR_INVALID_HANDLE))
}

pub fn t_event_handle_free(handle: usize, data: *mut u8, free: Callback) -> Result<()> {
    let mut state = state()?;
    let registration = state.registrations.remove(&handle).ok_or_else(|| failure(MPI_T_ERR_INVALID_HANDLE))?;
    note_listeners(&state);
    drop(state);
    // SAFETY: the standard gives it this type.
    if let Some(free) = unsafe { free.get() } {
        registration.farewell.callback.get_or_init(|| (free, data as usize));
    }
    Ok(())
}

pub fn t_event_register_callback(
    handle: usize,
    safety: i32,
    _: Hints,
    data: *mut u8,
    callback: Callback,
) -> Result<()> {
    // SAFETY: the standard gives it this type.
    with_registration(handle, |registration| match unsafe { callback.get() } {
        Some(callback) => _ = registration.callbacks.insert(safety, (callback, data as usize)),
        None => _ = registration.callbacks.remove(&safety),
    })
}

pub fn t_event_set_dropped_handler(handle: usize, dropped: Callback) -> Result<()> {
    // SAFETY: the standard gives it this type.
    with_registration(handle, |registration| registration.dropped = unsafe { dropped.get() })
}

/// Events take no hints, so none is kept and none is reported.
pub fn t_event_handle_set_info(handle: usize, _: Hints) -> Result<()> {
    with_registration(handle, |_| ())
}

pub fn t_event_handle_get_info(handle: usize) -> Result<Handle> {
    with_registration(handle, |_| Hints::default())?.export()
}

pub fn t_event_callback_set_info(handle: usize, _safety: i32, hints: Hints) -> Result<()> {
    t_event_handle_set_info(handle, hints)
}

pub fn t_event_callback_get_info(handle: usize, _safety: i32) -> Result<Handle> {
    t_event_handle_get_info(handle)
}

fn instance(handle: usize) -> Result<Instance> {
    CURRENT.get().filter(|_| handle == INSTANCE).ok_or_else(|| failure(MPI_T_ERR_INVALID_HANDLE))
}

pub fn t_event_read(handle: usize, index: i32, buffer: Numbers) -> Result<()> {
    buffer.set(0, *nth(&instance(handle)?.elements, index)?)
}

pub fn t_event_copy(handle: usize, buffer: Numbers) -> Result<()> {
    buffer.write(instance(handle)?.elements)
}

pub fn t_event_get_timestamp(handle: usize) -> Result<i64> {
    Ok(instance(handle)?.time)
}

pub fn t_event_get_source(handle: usize) -> Result<i32> {
    instance(handle).map(|_| 0)
}
