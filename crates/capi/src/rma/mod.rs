//! One-sided communication: making windows, and asking about them.

mod access;
mod epoch;
mod hints;

use muster_base::{Class, Result, ensure};
use muster_engine::rma::{Part, Placement, Window};

pub use access::*;
pub use epoch::*;
pub use hints::*;

use crate::args::natural;
use crate::attribute::Builtin;
use crate::constants::*;
use crate::handle::{Handle, Kind};
use crate::info::Hints;
use crate::object::{Data, Object};
use crate::objects::CommObject;

pub type WinObject = Object<WinData>;

pub struct WinData {
    pub window: Window,
}

impl Data for WinData {
    const KIND: Kind = Kind::Win;
}

impl WinData {
    #[inline(always)]
    pub fn peers(&self) -> u32 {
        self.window.size()
    }
}

fn adopt(window: Window, comm: &CommObject, hints: &Hints) -> Result<Handle> {
    let Part { base, size, unit } = window.own_part();
    let number = |group: &crate::abi::Enumeration, value| Builtin::Int(group.encode(value).unwrap_or(value));
    let builtin = [
        (MPI_WIN_BASE, Builtin::Address(base.addr())),
        (MPI_WIN_SIZE, Builtin::Aint(size as isize)),
        (MPI_WIN_DISP_UNIT, Builtin::Int(unit.try_into().unwrap_or(MPI_UNDEFINED))),
        (MPI_WIN_CREATE_FLAVOR, number(&WINDOW_FLAVOR, window.flavor() as i32)),
        (MPI_WIN_MODEL, number(&WINDOW_MODEL, MPI_WIN_UNIFIED)),
    ];
    let win = WinObject::new(WinData { window })?;
    win.common.descend_from(&comm.common);
    win.labels().attributes.builtin = builtin.into();
    win.take_first_hints(hints);
    Ok(win.handle())
}

fn size_and_unit(size: i64, unit: i64) -> Result<(usize, usize)> {
    let size = natural(size, Class::Size, "size")?;
    ensure!(unit > 0, Disp, "disp_unit is {unit}, but must be positive");
    Ok((size, unit as usize))
}

fn check_base(base: *mut u8, size: usize) -> Result<()> {
    ensure!(!base.is_null() || size == 0, Base, "base is a null pointer, but is to hold {size} bytes");
    Ok(())
}

pub(crate) fn win_create(base: *mut u8, size: i64, unit: i64, hints: Hints, comm: &CommObject) -> Result<Handle> {
    let (size, unit) = size_and_unit(size, unit)?;
    check_base(base, size)?;
    // SAFETY: the standard has the program keep the memory until it frees the window.
    adopt(unsafe { Window::create(&comm.comm, Part { base, size, unit }) }?, comm, &hints)
}

pub fn allocate(shared: bool, size: i64, unit: i64, hints: Hints, comm: &CommObject) -> Result<(*mut u8, Handle)> {
    let (size, unit) = size_and_unit(size, unit)?;
    let placement = Placement { shared, gaps: hints.flag(NONCONTIGUOUS) == Some(true), alignment: alignment(&hints) };
    let window = Window::allocate(&comm.comm, size, unit, placement)?;
    Ok((window.own_part().base, adopt(window, comm, &hints)?))
}

pub fn win_create_dynamic(hints: Hints, comm: &CommObject) -> Result<Handle> {
    adopt(Window::dynamic(&comm.comm)?, comm, &hints)
}

pub(crate) fn win_attach(win: &WinObject, base: *mut u8, size: i64) -> Result<()> {
    let size = natural(size, Class::Size, "size")?;
    check_base(base, size)?;
    // SAFETY: the standard has the program keep the memory until it detaches it.
    unsafe { win.window.attach(base, size) }
}

pub fn win_detach(win: &WinObject, base: *mut u8) -> Result<()> {
    win.window.detach(base)
}

pub fn win_shared_query(win: &WinObject, rank: i32) -> Result<(usize, usize, *mut u8)> {
    win.window.shared_part(rank.try_into().ok()).map(|part| (part.size, part.unit, part.base))
}

pub fn win_get_group(win: &WinObject) -> Result<Handle> {
    win.derive_group(win.window.comm().group().clone())
}

pub fn win_free(win: &WinObject) -> Result<()> {
    win.window.check_idle()?;
    win.take()?.window.close()
}
