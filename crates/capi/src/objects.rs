//! What communicators, groups, datatypes and operations hold.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use muster_base::{Error, Result, error};
use muster_datatype::{Buffer, Datatype, Op};
use muster_engine::{Comm, Group};

use crate::abi::{Family, family};
use crate::args::Callback;
use crate::constants::{MPI_BYTE, MPI_GROUP_EMPTY};
use crate::handle::{Handle, Kind, RawHandle};
use crate::object::{Data, Object};

pub type CommObject = Object<CommData>;
pub type GroupObject = Object<GroupData>;
pub type TypeObject = Object<TypeData>;
pub type OpObject = Object<OpData>;

pub struct CommData {
    pub comm: Arc<Comm>,
}

impl Data for CommData {
    const KIND: Kind = Kind::Comm;
}

impl CommData {
    pub fn new(comm: Arc<Comm>) -> Self {
        Self { comm }
    }

    /// How many ranks a message can go to or come from.
    #[inline(always)]
    pub fn peers(&self) -> u32 {
        self.comm.target_count()
    }

    #[inline(always)]
    pub fn is_inter(&self) -> bool {
        self.comm.remote().is_some()
    }
}

impl CommObject {
    /// Makes a communicator that inherits this one's error handler.
    pub fn child(&self, data: CommData) -> Result<&'static Self> {
        let (child, handler) = (Self::new(data)?, self.labels().handler.clone());
        child.labels().handler = handler;
        child.common.descend_from(&self.common);
        Ok(child)
    }
}

pub struct GroupData {
    pub group: Group,
}

impl Data for GroupData {
    const KIND: Kind = Kind::Group;

    fn predefined(handle: Handle) -> Option<Self> {
        (handle == MPI_GROUP_EMPTY).then(|| Self { group: Group::range(0, 0) })
    }
}

impl GroupObject {
    /// A handle for the user, which is `MPI_GROUP_EMPTY` if the group has no members.
    pub fn of(group: Group) -> Result<Handle> {
        if group.size() == 0 { Ok(MPI_GROUP_EMPTY) } else { Self::create(GroupData { group }) }
    }
}

impl<T: Data> Object<T> {
    /// [`GroupObject::of`], for a group that descends from the same session as this object.
    pub fn derive_group(&self, group: Group) -> Result<Handle> {
        let handle = GroupObject::of(group)?;
        if handle != MPI_GROUP_EMPTY {
            handle.object::<GroupData>("group")?.common.descend_from(&self.common);
        }
        Ok(handle)
    }
}

pub struct TypeData {
    pub datatype: Datatype,
    pub committed: AtomicBool,
}

impl Data for TypeData {
    const KIND: Kind = Kind::Datatype;

    fn predefined(handle: Handle) -> Option<Self> {
        Datatype::predefined(handle.0).map(|datatype| Self { datatype: datatype.clone(), committed: true.into() })
    }
}

impl Handle {
    /// The datatype, if it is fit to communicate with.
    #[inline(always)]
    pub fn committed(self, name: &str) -> Result<&'static TypeObject> {
        #[cold]
        fn uncommitted(name: &str) -> Error {
            error!(Type, "{name} has not been committed; call MPI_Type_commit first")
        }
        let object: &TypeObject = self.object(name)?;
        if object.committed.load(Relaxed) { Ok(object) } else { Err(uncommitted(name)) }
    }
}

pub enum OpData {
    Predefined(&'static Op),
    /// `large` if the function takes its length as an `MPI_Count`.
    User {
        function: Callback,
        large: bool,
        commutative: bool,
    },
}

impl Data for OpData {
    const KIND: Kind = Kind::Op;

    fn predefined(handle: Handle) -> Option<Self> {
        Op::predefined(handle.0).map(Self::Predefined)
    }
}

impl OpData {
    /// The operation for one call. A user's function is told the datatype's handle, which stays valid meanwhile.
    #[inline(always)]
    pub fn on(&self, datatype: &TypeObject) -> Cow<'static, Op> {
        match *self {
            // Programs built with Open MPI rely on its doing arithmetic on bytes, which the standard forbids.
            Self::Predefined(op) if family() == Family::OpenMpi && datatype.handle() == MPI_BYTE => {
                Cow::Owned(op.clone().with_bytes_as_numbers())
            }
            Self::Predefined(op) => Cow::Borrowed(op),
            Self::User { function, large, commutative } => Cow::Owned(user_op(function, large, commutative, datatype)),
        }
    }
}

fn user_op(function: Callback, large: bool, commutative: bool, datatype: &TypeObject) -> Op {
    type Function = unsafe extern "C" fn(*mut u8, *mut u8, *mut i64, *mut RawHandle);
    // SAFETY: the standard gives it this type. An `int` is the first half of an `i64`, as of a handle.
    let function: Function = unsafe { function.get() }.expect("MPI_Op_create refuses a null function");
    let (datatype, most) = (datatype.share(), if large { usize::MAX } else { i32::MAX as usize });
    Op::user(commutative, move |left: Buffer, right: Buffer| {
        for first in (0..right.count()).step_by(most) {
            let count = most.min(right.count() - first);
            let (left, right) = (left.slice(first, count).base(), right.slice(first, count).base());
            // SAFETY: both buffers hold `count` elements of the datatype.
            unsafe { function(left, right, &mut (count as i64), &mut datatype.handle().encode()) }
        }
    })
}
