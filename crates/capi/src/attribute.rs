//! Attributes and names of communicators, datatypes and windows. A key is the number of its handle under every ABI.

use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

use muster_base::{Error, Result, ensure, error};
use muster_engine::runtime;

use crate::args::{Callback, Numbers};
use crate::constants::*;
pub use crate::handle::Kind;
use crate::handle::{Handle, RawHandle};
use crate::object::{Common, Data, Object};

type CopyFunction = unsafe extern "C" fn(RawHandle, i32, usize, usize, *mut usize, *mut i32) -> i32;
type DeleteFunction = unsafe extern "C" fn(RawHandle, i32, usize, usize) -> i32;

/// The standard ABI's `MPI_COMM_DUP_FN` and its like.
const DUPLICATE: usize = 1;

pub struct Key {
    kind: Kind,
    copy: Callback,
    delete: Callback,
    extra_state: usize,
}

impl Data for Key {
    const KIND: Kind = Kind::Keyval;
}

/// The value of a predefined attribute. The program is given a pointer to a number, and an address as it is.
pub enum Builtin {
    Address(usize),
    Int(i32),
    Aint(isize),
}

#[derive(Default)]
pub struct Attributes {
    /// In the order in which they were set.
    values: Vec<(Arc<Object<Key>>, usize)>,
    /// A window's predefined attributes, by their keys in the standard ABI. Set once.
    pub builtin: Box<[(i32, Builtin)]>,
}

impl Attributes {
    fn get(&self, key: &Object<Key>) -> Option<usize> {
        self.values.iter().find(|(own, _)| own.handle() == key.handle()).map(|(_, value)| *value)
    }
}

fn key(kind: Kind, keyval: i32) -> Result<&'static Object<Key>> {
    if let Some(builtin) = BUILTIN_KEY.find(keyval) {
        return Err(error!(Keyval, "{} is predefined and cannot be changed", BUILTIN_KEY.name(builtin)));
    }
    ensure!(keyval != native::MPI_KEYVAL_INVALID.get(), Keyval, "keyval is MPI_KEYVAL_INVALID");
    let key =
        Object::<Key>::find(Handle(keyval)).ok_or_else(|| error!(Keyval, "keyval is {keyval}, which is no key"))?;
    ensure!(key.kind == kind, Keyval, "keyval was made for a {}, not a {}", key.kind.describe().1, kind.describe().1);
    Ok(key)
}

fn outcome(callback: &str, code: i32) -> Result<()> {
    if code == MPI_SUCCESS { Ok(()) } else { Err(Error::from_callback(callback, code)) }
}

/// Deletes one attribute, if the object has it. It stays if its callback fails.
fn delete(object: &Common, key: &Object<Key>) -> Result<()> {
    let Some(value) = object.labels().attributes.get(key) else { return Ok(()) };
    // The callback may free the key, or delete this attribute itself.
    let key = key.share();
    // SAFETY: the standard gives it this type.
    if let Some(delete) = unsafe { key.delete.get::<DeleteFunction>() } {
        // SAFETY: these are the arguments that the standard promises it.
        let code = unsafe { delete(object.handle().encode(), key.handle().0, value, key.extra_state) };
        outcome("an attribute's delete callback", code)?;
    }
    object.labels().attributes.values.retain(|(own, _)| own.handle() != key.handle());
    Ok(())
}

/// Deletes an object's attributes, the last set first.
pub fn delete_all(object: &Common) -> Result<()> {
    let last = || object.labels().attributes.values.last().map(|(key, _)| key.clone());
    std::iter::from_fn(last).try_for_each(|key| delete(object, &key))
}

/// Gives a duplicate the attributes that their callbacks want it to have. After an error, release the duplicate.
pub fn copy_all(original: &Common, duplicate: &Common) -> Result<()> {
    let values = original.labels().attributes.values.clone();
    for (key, value) in values {
        let (mut copied, mut wanted) = (value, i32::from(key.copy.0 == DUPLICATE));
        if key.copy.0 > DUPLICATE {
            let handle = original.handle().encode();
            // SAFETY: the standard gives it this type and these arguments.
            let code = unsafe {
                let copy: CopyFunction = key.copy.required("the copy callback")?;
                copy(handle, key.handle().0, key.extra_state, value, &mut copied, &mut wanted)
            };
            outcome("an attribute's copy callback", code)?;
        }
        if wanted != 0 {
            duplicate.labels().attributes.values.push((key, copied));
        }
    }
    Ok(())
}

pub fn create_keyval(kind: Kind, copy: Callback, delete: Callback, extra_state: *mut u8) -> Result<i32> {
    Object::create(Key { kind, copy, delete, extra_state: extra_state as usize }).map(|handle| handle.0)
}

pub fn free_keyval(kind: Kind, keyval: Numbers) -> Result<()> {
    let key = key(kind, keyval.get()? as i32)?;
    // Libraries free copies of one key several times, which is harmless while an attribute keeps the key alive.
    if !key.common.is_freed() {
        key.release()?;
    }
    keyval.set(0, native::MPI_KEYVAL_INVALID.get())
}

pub fn set_attr(object: &Common, keyval: i32, value: *mut u8) -> Result<()> {
    let key = key(object.kind(), keyval)?.share();
    delete(object, &key)?;
    object.labels().attributes.values.push((key, value as usize));
    Ok(())
}

pub fn delete_attr(object: &Common, keyval: i32) -> Result<()> {
    delete(object, key(object.kind(), keyval)?)
}

pub fn get_attr(object: &Common, keyval: i32) -> Result<(Option<*mut u8>, bool)> {
    let value = match BUILTIN_KEY.find(keyval) {
        Some(builtin) => Some(get_builtin(object, builtin)?),
        None => key(object.kind(), keyval).map(|key| object.labels().attributes.get(key))?,
    };
    Ok((value.map(|value| value as *mut u8), value.is_some()))
}

fn get_builtin(object: &Common, key: i32) -> Result<usize> {
    let value = match object.labels().attributes.builtin.iter().find(|(own, _)| *own == key) {
        Some((_, Builtin::Address(address))) => Some(*address),
        Some((_, Builtin::Int(number))) => Some(std::ptr::from_ref(number) as usize),
        Some((_, Builtin::Aint(number))) => Some(std::ptr::from_ref(number) as usize),
        None if object.kind() == Kind::Comm => job_attribute(key).map(|number| number.as_ptr() as usize),
        None => None,
    };
    value.ok_or_else(|| error!(Keyval, "a {} has no attribute {}", object.kind().describe().1, BUILTIN_KEY.name(key)))
}

/// Every communicator has the attributes that the standard gives `MPI_COMM_WORLD`.
fn job_attribute(key: i32) -> Option<&'static AtomicI32> {
    static VALUES: [AtomicI32; (MPI_UNIVERSE_SIZE - MPI_TAG_UB + 1) as usize] = [const { AtomicI32::new(0) }; _];
    let job = runtime::get().job();
    let value = match key {
        MPI_TAG_UB => i32::MAX,
        MPI_IO => native::MPI_ANY_SOURCE.get(),
        MPI_HOST => native::MPI_PROC_NULL.get(),
        MPI_WTIME_IS_GLOBAL => 0,
        MPI_APPNUM => job.app_number as i32,
        MPI_UNIVERSE_SIZE => job.universe_size as i32,
        MPI_LASTUSEDCODE => return Some(crate::errors::last_used_code()),
        _ => return None,
    };
    VALUES.get((key - MPI_TAG_UB) as usize).inspect(|slot| slot.store(value, Relaxed))
}

pub fn set_name(object: &Common, name: &[u8]) -> Result<()> {
    let name = &name[..name.len().min(native::MPI_MAX_OBJECT_NAME.get() as usize - 1)];
    object.labels().name = Some(name.trim_ascii_end().into());
    Ok(())
}

/// A null handle has a name too.
pub fn get_name(kind: Kind, handle: Handle) -> Result<Box<[u8]>> {
    let predefined = handle.predefined().filter(|entry| entry.kind == kind).map(|entry| entry.name);
    let given = match predefined {
        Some(name) if name.ends_with("_NULL") => None,
        _ => crate::args::common(handle, kind, "the first argument")?.labels().name.clone(),
    };
    Ok(given.unwrap_or_else(|| predefined.unwrap_or_default().as_bytes().into()))
}
