//! The objects behind handles: one table for every kind, which any thread reads without a lock.
//!
//! An object lives while the user holds a handle to it or Muster holds an `Arc`, and its slot points to it for as
//! long. A lookup takes no reference, so a thread must not free a handle that another's running call was given.

use std::ops::Deref;
use std::ptr::null_mut;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicUsize};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use muster_base::{Error, Result, ensure};

use crate::attribute::Attributes;
use crate::errors::Handler;
use crate::handle::{Handle, INDEX_BITS, Kind, PREDEFINED_LIMIT};
use crate::info::Hints;
use crate::tool::{self, Event};

const CHUNK: usize = 1 << 13;
type Chunk = [AtomicPtr<Common>; CHUNK];

/// A predefined object's index is its handle.
static FIRST: Chunk = [const { AtomicPtr::new(null_mut()) }; CHUNK];
static LATER: [OnceLock<Box<[AtomicPtr<Common>]>>; (1 << INDEX_BITS) / CHUNK] = [const { OnceLock::new() }; _];
static INDICES: Mutex<Indices> = Mutex::new(Indices { freed: Vec::new(), next: PREDEFINED_LIMIT as u32 });

struct Indices {
    freed: Vec<u32>,
    next: u32,
}

fn index_of(handle: Handle) -> usize {
    handle.0 as usize % (1 << INDEX_BITS)
}

fn slot(handle: Handle) -> Option<&'static AtomicPtr<Common>> {
    let index = index_of(handle);
    FIRST.get(index).or_else(|| LATER[index / CHUNK].get()?.get(index % CHUNK))
}

fn allocate(kind: Kind) -> Result<Handle> {
    let mut indices = INDICES.lock().unwrap();
    if let Some(index) = indices.freed.pop() {
        return Ok(Handle::dynamic(kind, index));
    }
    let index = indices.next;
    ensure!(index >> INDEX_BITS == 0, NoMem, "{index} MPI objects are live, which is the limit; free those not in use");
    if index as usize >= CHUNK {
        LATER[index as usize / CHUNK].get_or_init(|| (0..CHUNK).map(|_| AtomicPtr::default()).collect());
    }
    indices.next += 1;
    Ok(Handle::dynamic(kind, index))
}

/// What one kind of object holds.
pub trait Data: Send + Sync + Sized + 'static {
    const KIND: Kind;

    /// Makes a predefined object when its handle is first used.
    fn predefined(_: Handle) -> Option<Self> {
        None
    }
}

/// What the user can attach to an object.
#[derive(Default)]
pub struct Labels {
    pub name: Option<Box<[u8]>>,
    pub attributes: Attributes,
    /// `None` stands for the default of the object's kind.
    pub handler: Option<Arc<Object<Handler>>>,
    pub hints: Hints,
    /// The session that a group or communicator descends from.
    pub session: Option<Arc<crate::session::SessionObject>>,
    pub send_buffer: Option<crate::p2p::Attached>,
}

/// The part of an object that is the same for every kind.
pub struct Common {
    handle: Handle,
    kind: Kind,
    user_handles: AtomicUsize,
    labels: Mutex<Labels>,
}

impl Common {
    pub fn find(handle: Handle) -> Option<&'static Self> {
        // SAFETY: a slot is null or points to a live object; see the module's text.
        unsafe { slot(handle)?.load(Acquire).as_ref() }.filter(|common| common.handle == handle)
    }

    #[inline(always)]
    pub fn handle(&self) -> Handle {
        self.handle
    }

    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// Must not be held while a user's callback runs.
    pub fn labels(&self) -> MutexGuard<'_, Labels> {
        self.labels.lock().unwrap()
    }

    /// Makes this object descend from the session that `parent` descends from.
    pub fn descend_from(&self, parent: &Self) {
        let session = parent.labels().session.clone();
        self.labels().session = session;
    }

    /// Fails unless the user may free this handle.
    pub fn check_freeable(&self) -> Result<()> {
        let (class, noun) = self.kind.describe();
        match self.handle.is_predefined().then(|| self.handle.predefined()).flatten() {
            Some(entry) => Err(Error::new(class, format_args!("{} is predefined and cannot be freed", entry.name))),
            None if self.is_freed() => Err(Error::new(class, format_args!("the {noun} has been freed already"))),
            None => Ok(()),
        }
    }

    /// Whether only Muster's own references keep the object alive.
    pub fn is_freed(&self) -> bool {
        self.user_handles.load(Relaxed) == 0
    }
}

impl Drop for Common {
    fn drop(&mut self) {
        if !self.handle.is_predefined() {
            slot(self.handle).inspect(|slot| slot.store(null_mut(), Release));
            INDICES.lock().unwrap().freed.push(index_of(self.handle) as u32);
        }
    }
}

/// Exists only inside an `Arc`.
#[repr(C)]
pub struct Object<T> {
    pub common: Common,
    data: T,
}

impl<T: Data> Object<T> {
    fn boxed(handle: Handle, data: T) -> &'static Self {
        let common = Common { handle, kind: T::KIND, user_handles: AtomicUsize::new(1), labels: Mutex::default() };
        // SAFETY: the reference that is leaked here is the user's, until `release`.
        unsafe { &*Arc::into_raw(Arc::new(Self { common, data })) }
    }

    /// Makes an object, with one handle that the user is to free.
    pub fn new(data: T) -> Result<&'static Self> {
        let object = Self::boxed(allocate(T::KIND)?, data);
        slot(object.handle()).inspect(|slot| slot.store((&raw const *object).cast_mut().cast(), Release));
        tool::emit_about(Event::ObjectCreated, &object.common);
        Ok(object)
    }

    /// [`Object::new`], for a caller that needs only the handle.
    pub fn create(data: T) -> Result<Handle> {
        Self::new(data).map(Self::handle)
    }

    /// Gives a predefined handle its object, unless it has one. The object is never dropped.
    pub fn predefine(handle: Handle, data: T) -> &'static Self {
        let object = (&raw const *Self::boxed(handle, data)).cast_mut();
        let earlier = FIRST[index_of(handle)].compare_exchange(null_mut(), object.cast(), AcqRel, Acquire);
        // SAFETY: either object is leaked, and a predefined handle has one kind.
        unsafe { &*earlier.map_or_else(|earlier| earlier.cast(), |_| object) }
    }

    /// Makes a predefined handle invalid.
    pub fn undefine(&self) {
        FIRST[index_of(self.handle())].store(null_mut(), Release);
    }

    #[inline(always)]
    pub fn find(handle: Handle) -> Option<&'static Self> {
        // A later index wraps round to a slot whose object has another handle.
        Self::in_slot(&FIRST[handle.0 as usize % CHUNK], handle).or_else(|| Self::find_slowly(handle))
    }

    #[inline(always)]
    fn in_slot(slot: &AtomicPtr<Common>, handle: Handle) -> Option<&'static Self> {
        let object = slot.load(Acquire);
        // SAFETY: as in `Common::find`. `common` is the first field, and each kind has one type of data.
        unsafe { object.as_ref().filter(|own| own.handle == handle && own.kind == T::KIND).map(|_| &*object.cast()) }
    }

    #[cold]
    #[inline(never)]
    fn find_slowly(handle: Handle) -> Option<&'static Self> {
        if handle.is_predefined() {
            T::predefined(handle).map(|data| Self::predefine(handle, data))
        } else {
            Self::in_slot(slot(handle)?, handle)
        }
    }

    #[inline(always)]
    pub fn handle(&self) -> Handle {
        self.common.handle
    }

    pub fn labels(&self) -> MutexGuard<'_, Labels> {
        self.common.labels()
    }

    /// Keeps the object and its handle valid, whether or not the user frees it.
    pub fn share(&self) -> Arc<Self> {
        // SAFETY: every object is in an `Arc`.
        unsafe {
            Arc::increment_strong_count(self);
            Arc::from_raw(self)
        }
    }

    /// Gives the user the same handle once more, to be freed once more.
    pub fn export(&self) -> Handle {
        self.common.user_handles.fetch_add(1, Relaxed);
        std::mem::forget(self.share());
        self.handle()
    }

    /// Frees one of the user's handles; with the last, the attributes are deleted. `self` may dangle afterwards.
    pub fn release(&self) -> Result<()> {
        self.take().map(drop)
    }

    /// [`Object::release`], for a caller that has more to do with the object.
    pub fn take(&self) -> Result<Arc<Self>> {
        self.common.check_freeable()?;
        if self.common.user_handles.load(Relaxed) == 1 {
            crate::attribute::delete_all(&self.common)?;
            tool::emit_about(Event::ObjectFreed, &self.common);
        }
        self.common.user_handles.fetch_sub(1, Relaxed);
        // SAFETY: each of the user's handles stands for one leaked reference.
        Ok(unsafe { Arc::from_raw(self) })
    }
}

impl<T> Deref for Object<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.data
    }
}

impl Handle {
    /// The object, or the standard's error for the argument called `name`.
    #[inline(always)]
    pub fn object<T: Data>(self, name: &str) -> Result<&'static Object<T>> {
        Object::find(self).ok_or_else(|| self.invalid(T::KIND, name))
    }

    /// The error for an argument that is not a live handle of that kind.
    #[cold]
    pub fn invalid(self, kind: Kind, name: &str) -> Error {
        let (class, noun) = kind.describe();
        let cause = match self.predefined() {
            Some(entry) if entry.kind != kind => format!("{}, which is no {noun}", entry.name),
            Some(entry) if kind == Kind::Comm && !entry.name.ends_with("NULL") => {
                format!("{}, which exists only between MPI_Init and MPI_Finalize", entry.name)
            }
            Some(entry) => entry.name.to_owned(),
            None if self.index(kind).is_some() => format!("the handle of a freed {noun}"),
            None => format!("not a valid {noun} handle"),
        };
        Error::new(class, format_args!("{name} is {cause}"))
    }
}

/// The live objects of one kind that pass `test`, which must not make or drop an object. Takes time in proportion to
/// the number of objects of all kinds.
pub fn search<T: Data>(test: impl Fn(&Object<T>) -> bool) -> Vec<Handle> {
    // An object that is being dropped waits for this lock before any of it goes.
    let indices = INDICES.lock().unwrap();
    let predefined = (0..PREDEFINED_LIMIT as i32).map(Handle).filter(|&handle| Common::find(handle).is_some());
    let made = (PREDEFINED_LIMIT as u32..indices.next).map(|index| Handle::dynamic(T::KIND, index));
    predefined.chain(made).filter(|&handle| Object::find(handle).is_some_and(&test)).collect()
}
