//! Error handlers: which one an error goes to, and what it does.

mod codes;

use std::cell::Cell;
use std::io::Write;
use std::sync::{Arc, Mutex};

pub use codes::*;
use muster_base::{Error, Result, ensure, hardware};
use muster_engine::{Context, runtime};

use crate::args::Callback;
use crate::constants::*;
use crate::convert;
pub use crate::handle::Kind;
use crate::handle::{Handle, RawHandle};
use crate::io::FileObject;
use crate::object::{self, Common, Data, Object};
use crate::objects::CommObject;
use crate::tool::{self, Event};

pub type HandlerObject = Object<Handler>;
type Function = unsafe extern "C" fn(*mut RawHandle, *mut i32, ...);

pub enum Handler {
    Abort,
    Return,
    /// For objects of one kind.
    User(Kind, Function),
}

impl Data for Handler {
    const KIND: Kind = Kind::Errhandler;

    fn predefined(handle: Handle) -> Option<Self> {
        match handle {
            MPI_ERRORS_ARE_FATAL | MPI_ERRORS_ABORT => Some(Self::Abort),
            MPI_ERRORS_RETURN => Some(Self::Return),
            _ => None,
        }
    }
}

impl HandlerObject {
    /// A reference for an object of that kind to hold in its labels.
    pub fn for_kind(&self, kind: Kind) -> Result<Arc<Self>> {
        if let Handler::User(own, _) = **self {
            let (own_noun, noun) = (own.describe().1, kind.describe().1);
            ensure!(own == kind, Arg, "errhandler was made for a {own_noun}, so a {noun} cannot use it");
        }
        Ok(self.share())
    }
}

/// The handler of `MPI_FILE_NULL`.
static FILE_DEFAULT: Mutex<Option<Arc<HandlerObject>>> = Mutex::new(None);

thread_local! {
    static BLAMED: Cell<Option<Handle>> = const { Cell::new(None) };
}

/// Sends the error that the body is about to return to this object's handler.
#[cold]
pub fn blame(handle: Handle) {
    BLAMED.set(Some(handle));
}

/// [`blame`] for the communicator or file of a request.
#[cold]
pub fn blame_context(context: Context) {
    let file = || object::search(|file: &FileObject| file.file.comm().context() == context).pop();
    if let Some(handle) = object::search(|comm: &CommObject| comm.comm.context() == context).pop().or_else(file) {
        blame(handle);
    }
}

fn predefined(handle: Handle) -> Arc<HandlerObject> {
    HandlerObject::find(handle).expect("predefined handlers are made on use").share()
}

/// The handler that a new file starts with.
pub fn file_default() -> Arc<HandlerObject> {
    FILE_DEFAULT.lock().unwrap().clone().unwrap_or_else(|| predefined(MPI_ERRORS_RETURN))
}

fn handler_of(object: &Common) -> Arc<HandlerObject> {
    let default = if object.kind() == Kind::File { MPI_ERRORS_RETURN } else { MPI_ERRORS_ARE_FATAL };
    object.labels().handler.clone().unwrap_or_else(|| predefined(default))
}

/// The handler for an error on `subject`, and the handle that it is to be given.
fn route(subject: Handle) -> (Arc<HandlerObject>, Handle) {
    if subject == MPI_FILE_NULL {
        return (file_default(), subject);
    }
    if let Some(handler) = HandlerObject::find(subject) {
        let for_session = matches!(**handler, Handler::User(Kind::Session, _));
        return (handler.share(), if for_session { MPI_SESSION_NULL } else { MPI_COMM_NULL });
    }
    let has_handler = |object: &&Common| matches!(object.kind(), Kind::Comm | Kind::Win | Kind::File | Kind::Session);
    // Before MPI 4, errors without an object went to MPI_COMM_WORLD. They still do if MPI_COMM_SELF has no handler set.
    let object = Common::find(subject).filter(has_handler);
    let alone = || Common::find(MPI_COMM_SELF).filter(|alone| alone.labels().handler.is_some());
    match object.or_else(alone).or_else(|| Common::find(MPI_COMM_WORLD)) {
        Some(object) => (handler_of(object), object.handle()),
        None => (predefined(MPI_ERRORS_ARE_FATAL), MPI_COMM_NULL),
    }
}

/// Hands `error` to its handler, and returns the code for the program.
#[cold]
#[inline(never)]
pub fn raise(call: &str, subject: Handle, error: Error) -> i32 {
    let code = code(&error);
    let rank = runtime::try_get().map_or_else(String::new, |runtime| format!(" on rank {}", runtime.job().rank));
    remember(code, format!("{call}{rank} ({}): {error}", hardware::host_name()));
    let subject = BLAMED.take().unwrap_or(subject);
    tool::emit(Event::ErrorRaised, || [code, convert::to_int(subject)]);
    invoke(subject, code, &format!("{call} failed with {}: {error}", error.class().name()))
}

#[cold]
pub fn raise_on_file(call: &str, file: Handle, error: Error) -> i32 {
    let exists = Common::find(file).is_some_and(|file| file.kind() == Kind::File);
    raise(call, if exists { file } else { MPI_FILE_NULL }, error)
}

/// Returns the code as the handler left it.
fn invoke(subject: Handle, mut code: i32, reason: &str) -> i32 {
    let (handler, subject) = route(subject);
    match **handler {
        Handler::Abort => abort(code, reason),
        Handler::Return => {}
        // SAFETY: the standard gives it this type. MPICH's `int` handle is the first half of ours.
        Handler::User(_, function) => unsafe { function(&mut subject.encode(), &mut code, 0usize, 0usize) },
    }
    code
}

/// Ends the job, or this process if it has joined none.
pub fn abort(code: i32, reason: &str) -> ! {
    if let Some(runtime) = runtime::try_get() {
        runtime.job().abort(code, reason);
    }
    let _ = writeln!(std::io::stderr(), "muster: on {}: {reason}", hardware::host_name());
    std::process::exit(muster_bootstrap::abort_status(code).into())
}

pub fn create_errhandler(kind: Kind, function: Callback) -> Result<Handle> {
    // SAFETY: every kind of handler has this type.
    Object::create(Handler::User(kind, unsafe { function.required("the handler function") }?))
}

pub fn set_errhandler(object: &Common, handler: &HandlerObject) -> Result<()> {
    object.labels().handler = Some(handler.for_kind(object.kind())?);
    Ok(())
}

pub fn get_errhandler(object: &Common) -> Result<Handle> {
    Ok(handler_of(object).export())
}

pub fn call_errhandler(object: &Common, code: i32) -> Result<()> {
    call_on(object.handle(), code)
}

fn call_on(subject: Handle, code: i32) -> Result<()> {
    let text = describe(code).map_or_else(|_| String::new(), |text| format!(" ({text})"));
    invoke(subject, code, &format!("called its error handler with the code {code}{text}"));
    Ok(())
}

/// `None` for `MPI_FILE_NULL`, which has a handler too.
fn file(handle: Handle) -> Result<Option<&'static Common>> {
    (handle != MPI_FILE_NULL).then(|| crate::args::common(handle, Kind::File, "file")).transpose()
}

pub fn file_set_errhandler(handle: Handle, handler: &HandlerObject) -> Result<()> {
    match file(handle)? {
        Some(file) => set_errhandler(file, handler),
        None => handler.for_kind(Kind::File).map(|handler| *FILE_DEFAULT.lock().unwrap() = Some(handler)),
    }
}

pub fn file_get_errhandler(handle: Handle) -> Result<Handle> {
    Ok(file(handle)?.map_or_else(file_default, handler_of).export())
}

pub fn file_call_errhandler(handle: Handle, code: i32) -> Result<()> {
    file(handle).and_then(|_| call_on(handle, code))
}

pub fn errhandler_free(handler: &HandlerObject) -> Result<()> {
    // A predefined handler that came from MPI_Comm_get_errhandler is freed like any other.
    if handler.handle().is_predefined() { Ok(()) } else { handler.release() }
}
