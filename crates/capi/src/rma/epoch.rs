//! The synchronisation calls.

use muster_base::Result;
use muster_engine::rma::Lock;

use super::WinObject;
use crate::constants::{MPI_LOCK_EXCLUSIVE, MPI_MODE_NOCHECK, MPI_MODE_NOSUCCEED};
use crate::objects::GroupObject;

#[inline(always)]
fn is_unchecked(assertions: i32) -> bool {
    assertions & MPI_MODE_NOCHECK != 0
}

pub fn win_fence(assertions: i32, win: &WinObject) -> Result<()> {
    win.window.fence(assertions & MPI_MODE_NOSUCCEED != 0)
}

pub fn win_post(group: &GroupObject, assertions: i32, win: &WinObject) -> Result<()> {
    win.window.post(&group.group, is_unchecked(assertions))
}

pub fn win_start(group: &GroupObject, assertions: i32, win: &WinObject) -> Result<()> {
    win.window.start(&group.group, is_unchecked(assertions))
}

pub fn win_complete(win: &WinObject) -> Result<()> {
    win.window.complete()
}

pub fn win_wait(win: &WinObject) -> Result<()> {
    win.window.wait()
}

pub fn win_test(win: &WinObject) -> Result<bool> {
    win.window.test()
}

#[inline(always)]
pub fn win_lock(lock_type: i32, rank: i32, assertions: i32, win: &WinObject) -> Result<()> {
    let lock = if lock_type == MPI_LOCK_EXCLUSIVE { Lock::Exclusive } else { Lock::Shared };
    win.window.lock(rank, lock, is_unchecked(assertions))
}

#[inline(always)]
pub fn win_unlock(rank: i32, win: &WinObject) -> Result<()> {
    win.window.unlock(rank)
}

pub fn win_lock_all(assertions: i32, win: &WinObject) -> Result<()> {
    win.window.lock_all(is_unchecked(assertions))
}

pub fn win_unlock_all(win: &WinObject) -> Result<()> {
    win.window.unlock_all()
}

#[inline(always)]
pub fn flush(at_target: bool, rank: i32, win: &WinObject) -> Result<()> {
    win.window.flush(rank, at_target)
}

#[inline(always)]
pub fn flush_all(at_target: bool, win: &WinObject) -> Result<()> {
    win.window.flush_all(at_target)
}

pub fn win_sync(win: &WinObject) -> Result<()> {
    win.window.sync();
    Ok(())
}
