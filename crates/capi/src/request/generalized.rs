//! Requests for operations that the program carries out itself.

use std::sync::Arc;

use muster_base::{Error, Result, error};
use muster_engine::request::Generalized;
use muster_engine::{Request, runtime};

use crate::args::{Callback, Status};
use crate::handle::Handle;

struct Callbacks {
    query: Option<unsafe extern "C" fn(usize, *mut u8) -> i32>,
    free: Option<unsafe extern "C" fn(usize) -> i32>,
    cancel: Option<unsafe extern "C" fn(usize, i32) -> i32>,
    /// The program's pointer.
    state: usize,
}

fn outcome(callback: &str, code: Option<i32>) -> Result<()> {
    code.filter(|&code| code != 0).map_or(Ok(()), |code| Err(Error::from_callback(callback, code)))
}

impl Generalized for Callbacks {
    fn query(&self, status: &mut muster_engine::Status) -> Result<()> {
        Status::temporary(|theirs| {
            theirs.report(*status);
            // SAFETY: the program's function, called as the standard says.
            let code = self.query.map(|query| unsafe { query(self.state, theirs.pointer()) });
            let (source, tag, bytes) = (theirs.source(), theirs.tag(), theirs.bytes() as usize);
            *status = muster_engine::Status { source, tag, bytes, cancelled: theirs.cancelled() };
            outcome("the request's query function", code)
        })
    }

    fn free(&self) -> Result<()> {
        // SAFETY: as in `query`.
        outcome("the request's free function", self.free.map(|free| unsafe { free(self.state) }))
    }

    fn cancel(&self, complete: bool) -> Result<()> {
        // SAFETY: as in `query`.
        outcome(
            "the request's cancel function",
            self.cancel.map(|cancel| unsafe { cancel(self.state, complete.into()) }),
        )
    }
}

pub fn grequest_start(query: Callback, free: Callback, cancel: Callback, state: *mut u8) -> Result<Request> {
    let runtime = runtime::try_get().ok_or_else(|| error!(Other, "MPI_Init has not been called"))?;
    // SAFETY: the standard gives them these types.
    let callbacks =
        unsafe { Callbacks { query: query.get(), free: free.get(), cancel: cancel.get(), state: state as usize } };
    Ok(runtime.alone().generalized(Arc::new(callbacks)))
}

pub fn grequest_complete(request: Handle) -> Result<()> {
    request.request()?.complete_generalized()
}
