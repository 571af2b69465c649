//! Requests and statuses.

mod complete;
mod generalized;

pub use complete::*;
pub use generalized::*;
use muster_base::Result;
use muster_engine::{Request, runtime};

use crate::abi::PerAbi;
use crate::args::{HandleSlot, Requests, Status};
use crate::constants::{MPI_REQUEST_NULL, native};
use crate::errors;
use crate::handle::{Handle, Kind};

impl From<Request> for Handle {
    #[inline(always)]
    fn from(request: Request) -> Self {
        Self::dynamic(Kind::Request, request.index())
    }
}

impl Handle {
    #[inline(always)]
    fn try_request(self) -> Option<Request> {
        runtime::try_get().and(self.index(Kind::Request)).map(Request::from_index)
    }

    #[inline(always)]
    pub fn request(self) -> Result<Request> {
        self.try_request().ok_or_else(|| self.invalid(Kind::Request, "request"))
    }
}

impl Status {
    #[inline(always)]
    pub fn report(self, status: muster_engine::Status) {
        self.set(status.source, status.tag, status.bytes as u64, status.cancelled);
    }
}

/// Sends an error to the handler of the request's communicator.
#[inline]
pub fn blamed<T>(request: Request, outcome: Result<T>) -> Result<T> {
    outcome.inspect_err(|_| request.context().into_iter().for_each(errors::blame_context))
}

#[inline]
pub fn start(slot: HandleSlot) -> Result<()> {
    let request = slot.get().request()?;
    blamed(request, request.start())
}

pub fn startall(requests: Requests) -> Result<()> {
    requests.iter().try_for_each(start)
}

pub fn cancel(slot: HandleSlot) -> Result<()> {
    let request = slot.get().request()?;
    blamed(request, request.cancel())
}

pub fn request_free(slot: HandleSlot) -> Result<()> {
    let request = slot.get().request()?;
    slot.set(MPI_REQUEST_NULL);
    request.free()
}

/// One of the public fields of a status.
pub struct Field(PerAbi);

impl Field {
    pub const SOURCE: Self = Self(native::MPI_F_SOURCE);
    pub const TAG: Self = Self(native::MPI_F_TAG);
    pub const ERROR: Self = Self(native::MPI_F_ERROR);
}

pub fn status_field(field: Field, status: Status) -> Result<i32> {
    Ok(status.field(field.0))
}

pub fn set_status_field(field: Field, status: Status, value: i32) -> Result<()> {
    status.set_field(field.0, value);
    Ok(())
}

pub fn status_set_cancelled(status: Status, cancelled: bool) -> Result<()> {
    status.set_hidden(status.bytes(), cancelled);
    Ok(())
}

pub fn test_cancelled(status: Status) -> Result<bool> {
    Ok(status.cancelled())
}
