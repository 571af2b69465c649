//! Data representations that the user registers.

use std::sync::{Arc, Mutex};

use muster_base::{Error, Result, ensure, error};
use muster_datatype::{Buffer, Datatype};
use muster_engine::file::{Conversion, Representation};

use crate::args::Callback;
use crate::constants::MPI_MAX_DATAREP_STRING;
use crate::handle::{Handle, RawHandle};
use crate::objects::{TypeData, TypeObject};

static REGISTERED: Mutex<Vec<Representation>> = Mutex::new(Vec::new());

/// An `int` count is passed as the low half of the same register.
type Convert = unsafe extern "C" fn(*mut u8, RawHandle, i64, *const u8, i64, usize) -> i32;
type Extent = unsafe extern "C" fn(RawHandle, *mut isize, usize) -> i32;

struct Callbacks {
    read: Option<Convert>,
    write: Option<Convert>,
    extent: Extent,
    extra_state: usize,
    /// The most elements that one call can be told of.
    most: usize,
}

pub fn find(name: &str) -> Result<Representation> {
    let registered = || REGISTERED.lock().unwrap().iter().find(|known| *known.name == *name).cloned();
    Representation::predefined(name).or_else(registered).ok_or_else(|| {
        error!(UnsupportedDatarep, "datarep is {name:?}, but must be native, internal, external32 or a registered name")
    })
}

pub fn register_datarep(
    name: impl AsRef<str>,
    read: Callback,
    write: Callback,
    extent: Callback,
    extra_state: *mut u8,
    large: bool,
) -> Result<()> {
    let (name, longest) = (name.as_ref(), MPI_MAX_DATAREP_STRING as usize - 1);
    ensure!(
        (1..=longest).contains(&name.len()),
        Arg,
        "datarep has {} characters, but must have 1 to {longest}",
        name.len()
    );
    // SAFETY: the standard gives them these types.
    let (read, write, extent) = unsafe { (read.get(), write.get(), extent.required("dtype_file_extent_fn")?) };
    let most = if large { usize::MAX } else { i32::MAX as usize };
    let callbacks = Callbacks { read, write, extent, extra_state: extra_state.expose_provenance(), most };
    let mut registered = REGISTERED.lock().unwrap();
    let new = Representation::predefined(name).is_none() && registered.iter().all(|known| *known.name != *name);
    ensure!(new, DupDatarep, "the data representation {name:?} exists already");
    registered.push(Representation { name: name.into(), conversion: Some(Arc::new(callbacks)) });
    Ok(())
}

fn returned(callback: &str, code: i32) -> Result<()> {
    ensure!(code == 0, Conversion, "the data representation's {callback} returned the error code {code}");
    Ok(())
}

impl Callbacks {
    /// Converts the first `bytes` packed bytes of `memory`, to or from `file`.
    fn convert(&self, function: Convert, name: &str, memory: Buffer, bytes: usize, file: *const u8) -> Result<()> {
        let datatype = memory.datatype();
        let elements = datatype.elements_in(bytes).expect("whole items or whole elements");
        ensure!(
            elements <= self.most,
            Conversion,
            "{elements} elements are too many for an int; use MPI_Register_datarep_c"
        );
        let lent = TypeObject::new(TypeData { datatype: datatype.clone(), committed: true.into() })?;
        let handle = datatype.value().map_or(lent.handle(), Handle).encode();
        // SAFETY: both sides hold that many elements.
        let code = unsafe { function(memory.base(), handle, elements as i64, file, 0, self.extra_state) };
        lent.release().and(returned(name, code))
    }
}

fn unconverted() -> Error {
    error!(Conversion, "the data representation changes the size of the data, but has no conversion function")
}

impl Conversion for Callbacks {
    fn size_of(&self, predefined: &'static Datatype) -> Result<usize> {
        if let Some([value, index]) = predefined.pair_members() {
            return Ok(self.size_of(value)? + self.size_of(index)?);
        }
        let (handle, mut extent) = (crate::datatype::export(predefined)?, 0);
        // SAFETY: it stores one `MPI_Aint`.
        returned("dtype_file_extent_fn", unsafe { (self.extent)(handle.encode(), &mut extent, self.extra_state) })?;
        ensure!(extent > 0, Conversion, "the data representation gives {predefined} the extent {extent}");
        Ok(extent as usize)
    }

    fn write(&self, data: Buffer, file: &mut [u8]) -> Result<()> {
        match self.write {
            Some(function) => self.convert(function, "write_conversion_fn", data, data.len(), file.as_mut_ptr()),
            None => (file.len() == data.len()).then(|| data.pack(0, file)).ok_or_else(unconverted),
        }
    }

    fn read(&self, file: &[u8], into: Buffer, count: usize, unit: &Datatype) -> Result<()> {
        let bytes = count * unit.size();
        match self.read {
            Some(function) => self.convert(function, "read_conversion_fn", into, bytes, file.as_ptr()),
            None => (file.len() == into.len()).then(|| into.unpack(0, &file[..bytes])).ok_or_else(unconverted),
        }
    }
}
