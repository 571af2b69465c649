//! MPI-IO, on any POSIX file system.
//!
//! A view turns an access into a range of the filetype's packed bytes. `independent` moves such a range by itself;
//! `two_phase` pools the ranges of all ranks when their pieces are small. Nothing is cached, and no byte outside a
//! rank's range is ever written, so ranks need no locks unless they ask for atomic mode.

mod access;
pub(crate) mod agree;
mod independent;
mod representation;
mod shared;
mod storage;
mod two_phase;
mod view;

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};

use muster_base::param::io::{AGGREGATORS, BUFFER};
use muster_base::{Result, ensure, error};

pub use access::{Direction, Place};
pub use representation::{Conversion, Representation};
pub use storage::delete;
pub use view::View;

use crate::Comm;
use shared::SharedPointer;
use storage::Storage;

/// The `MPI_MODE_*` flags, with the standard ABI's values.
#[derive(Clone, Copy, Debug)]
pub struct Mode(pub i32);

impl Mode {
    const APPEND: i32 = 1;
    const CREATE: i32 = 2;
    const DELETE_ON_CLOSE: i32 = 4;
    const EXCLUSIVE: i32 = 8;
    const READ_ONLY: i32 = 16;
    const READ_WRITE: i32 = 32;
    const SEQUENTIAL: i32 = 64;
    const WRITE_ONLY: i32 = 256;

    fn has(self, flags: i32) -> bool {
        self.0 & flags != 0
    }

    fn check(self) -> Result<()> {
        let directions = self.0 & (Self::READ_ONLY | Self::READ_WRITE | Self::WRITE_ONLY);
        ensure!(
            directions.count_ones() == 1,
            Amode,
            "amode needs exactly one of MPI_MODE_RDONLY, MPI_MODE_RDWR and MPI_MODE_WRONLY"
        );
        let creates = self.has(Self::CREATE | Self::EXCLUSIVE);
        ensure!(
            !(self.has(Self::READ_ONLY) && creates),
            Amode,
            "MPI_MODE_RDONLY excludes MPI_MODE_CREATE and MPI_MODE_EXCL"
        );
        ensure!(
            !(self.has(Self::READ_WRITE) && self.has(Self::SEQUENTIAL)),
            Amode,
            "MPI_MODE_RDWR excludes MPI_MODE_SEQUENTIAL"
        );
        Ok(())
    }
}

/// What hints can change. In a collective call, rank 0's values count.
#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    pub collective_buffering: bool,
    /// At least 1, as is `buffer`.
    pub aggregators: usize,
    pub buffer: usize,
}

impl Default for Tuning {
    fn default() -> Self {
        Self { collective_buffering: true, aggregators: AGGREGATORS.get(), buffer: BUFFER.get() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Whence {
    Start,
    Current,
    End,
}

pub struct File {
    comm: Comm,
    mode: Mode,
    storage: Storage,
    shared: SharedPointer,
    state: Mutex<State>,
}

struct State {
    view: Arc<View>,
    /// The individual file pointer, in etypes.
    position: u64,
    atomic: bool,
    tuning: Tuning,
}

impl File {
    /// Collective. A new file gets `permissions`, less the umask.
    pub fn open(parent: &Comm, path: &Path, mode: Mode, permissions: u32) -> Result<Self> {
        let comm = parent.renewed()?;
        agree::same(&comm, "amode", mode.0)?;
        mode.check()?;
        // One rank creates the file, or MPI_MODE_EXCL would fail on the others.
        let first = agree::on_first(&comm, || Storage::open(path, mode, permissions))?;
        let existing = Mode(mode.0 & !(Mode::CREATE | Mode::EXCLUSIVE));
        let opened = first.map_or_else(|| Storage::open(path, existing, permissions), Ok).and_then(|storage| {
            let position = if mode.has(Mode::APPEND) { storage.size()? } else { 0 };
            Ok((storage, position))
        });
        let (storage, position) = agree::outcome(&comm, opened)?;
        let state = State { view: Arc::default(), position, atomic: false, tuning: Tuning::default() };
        Ok(Self { shared: SharedPointer::new(&comm, position)?, comm, mode, storage, state: Mutex::new(state) })
    }

    /// Collective. If it fails, the file stays open.
    pub fn close(&self) -> Result<()> {
        agree::outcome(&self.comm, self.storage.flush())?;
        if self.mode.has(Mode::DELETE_ON_CLOSE) {
            agree::on_first(&self.comm, || self.storage.delete())?;
        }
        self.shared.close()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// The file's own communicator, with the members of the one that it was opened on.
    pub fn comm(&self) -> &Comm {
        &self.comm
    }

    pub fn mode(&self) -> Mode {
        self.mode
    }

    pub fn size(&self) -> Result<u64> {
        self.storage.size()
    }

    /// Collective.
    pub fn set_size(&self, size: u64) -> Result<()> {
        self.resize(size, Storage::set_size)
    }

    /// Collective.
    pub fn preallocate(&self, size: u64) -> Result<()> {
        self.resize(size, Storage::preallocate)
    }

    fn resize(&self, size: u64, change: fn(&Storage, u64) -> Result<()>) -> Result<()> {
        self.check_seekable()?;
        self.check_allowed(Direction::Write)?;
        agree::same(&self.comm, "size", size)?;
        agree::on_first(&self.comm, || change(&self.storage, size)).map(drop)
    }

    /// Collective.
    pub fn sync(&self) -> Result<()> {
        agree::outcome(&self.comm, if self.mode.has(Mode::READ_ONLY) { Ok(()) } else { self.storage.sync() })
    }

    pub fn is_atomic(&self) -> bool {
        self.state().atomic
    }

    /// Collective.
    pub fn set_atomic(&self, atomic: bool) -> Result<()> {
        agree::same(&self.comm, "flag", atomic)?;
        self.state().atomic = atomic;
        Ok(())
    }

    pub fn tuning(&self) -> Tuning {
        self.state().tuning
    }

    pub fn set_tuning(&self, tuning: Tuning) {
        self.state().tuning = Tuning { aggregators: tuning.aggregators.min(self.comm.size() as usize), ..tuning };
    }

    pub fn view(&self) -> Arc<View> {
        self.state().view.clone()
    }

    /// Collective, and resets the file pointers. `make` is told the byte offset of the shared pointer, if the file is
    /// sequential. If it fails on any rank, nothing changes.
    pub fn set_view(&self, make: impl FnOnce(Option<u64>) -> Result<View>) -> Result<()> {
        let current = self.mode.has(Mode::SEQUENTIAL).then(|| {
            self.comm.barrier()?;
            self.view().byte_offset(self.shared_position()?)
        });
        let view = agree::outcome(&self.comm, current.transpose().and_then(make))?;
        self.shared.update(|_| Ok(0))?;
        let mut state = self.state();
        (state.view, state.position) = (Arc::new(view), 0);
        Ok(())
    }

    pub fn position(&self) -> Result<u64> {
        self.check_seekable().map(|()| self.state().position)
    }

    pub fn seek(&self, offset: i64, whence: Whence) -> Result<()> {
        let position = self.sought(self.position()?, offset, whence)?;
        self.state().position = position;
        Ok(())
    }

    pub fn shared_position(&self) -> Result<u64> {
        self.shared.advance(0)
    }

    /// Collective.
    pub fn seek_shared(&self, offset: i64, whence: Whence) -> Result<()> {
        self.check_seekable()?;
        agree::same(&self.comm, "offset or whence", (offset, whence as u8))?;
        self.shared.update(|current| self.sought(current, offset, whence))
    }

    fn sought(&self, current: u64, offset: i64, whence: Whence) -> Result<u64> {
        let origin = match whence {
            Whence::Start => 0,
            Whence::Current => current,
            Whence::End => self.view().end_position(self.size()?),
        };
        let position = origin.checked_add_signed(offset).filter(|&position| i64::try_from(position).is_ok());
        position.ok_or_else(|| error!(Arg, "an offset of {offset} from position {origin} lies outside the view"))
    }

    fn check_seekable(&self) -> Result<()> {
        let sequential = self.mode.has(Mode::SEQUENTIAL);
        ensure!(
            !sequential,
            UnsupportedOperation,
            "the file was opened with MPI_MODE_SEQUENTIAL, which allows only shared and ordered access"
        );
        Ok(())
    }

    fn check_allowed(&self, direction: Direction) -> Result<()> {
        match direction {
            Direction::Read => {
                ensure!(!self.mode.has(Mode::WRITE_ONLY), Access, "the file was opened with MPI_MODE_WRONLY")
            }
            Direction::Write => {
                ensure!(!self.mode.has(Mode::READ_ONLY), ReadOnly, "the file was opened with MPI_MODE_RDONLY")
            }
        }
        Ok(())
    }
}
