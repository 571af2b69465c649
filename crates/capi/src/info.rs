//! Info objects, and the hints that are read from them.

use std::borrow::Cow;
use std::os::unix::ffi::OsStringExt;
use std::sync::{Mutex, MutexGuard};

use muster_base::{Class, Result, ensure, error, hardware};
use muster_engine::runtime;

use crate::args::{self, Numbers};
use crate::constants::{MPI_INFO_ENV, MPI_MAX_INFO_KEY, MPI_MAX_INFO_VAL};
use crate::handle::{Handle, Kind};
use crate::object::{Data, Object};

/// Keys and values, in the order in which the keys were first set.
#[derive(Clone, Default)]
pub struct Hints(Vec<(Vec<u8>, Vec<u8>)>);

impl Hints {
    /// What sessions, communicators, windows and files all report: the kinds of memory that buffers may be in.
    pub fn with_memory_kinds() -> Self {
        Self(vec![("mpi_memory_alloc_kinds".into(), "mpi,system".into())])
    }

    pub fn bytes(&self, key: impl AsRef<[u8]>) -> Option<&[u8]> {
        self.0.iter().find(|(own, _)| own == key.as_ref()).map(|(_, value)| &value[..])
    }

    /// Without the spaces around it.
    pub fn get(&self, key: &str) -> Option<Cow<'_, str>> {
        self.bytes(key).map(|value| String::from_utf8_lossy(value.trim_ascii()))
    }

    /// `None` also for a value that is neither true nor false.
    pub fn flag(&self, key: &str) -> Option<bool> {
        self.get(key)?.to_ascii_lowercase().parse().ok()
    }

    pub fn set(&mut self, key: impl AsRef<[u8]>, value: impl Into<Vec<u8>>) {
        match self.0.iter_mut().find(|(own, _)| own == key.as_ref()) {
            Some(entry) => entry.1 = value.into(),
            None => self.0.push((key.as_ref().into(), value.into())),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&[u8], &[u8])> {
        self.0.iter().map(|(key, value)| (&key[..], &value[..]))
    }

    /// A new info object, for the user to free.
    pub fn export(self) -> Result<Handle> {
        Object::create(InfoData(Mutex::new(self)))
    }
}

pub type InfoObject = Object<InfoData>;

pub struct InfoData(Mutex<Hints>);

impl Data for InfoData {
    const KIND: Kind = Kind::Info;

    fn predefined(handle: Handle) -> Option<Self> {
        (handle == MPI_INFO_ENV).then(|| Self(Mutex::new(environment())))
    }
}

impl InfoData {
    pub fn hints(&self) -> MutexGuard<'_, Hints> {
        self.0.lock().unwrap()
    }
}

/// What is known so far of how this process was started.
pub fn environment() -> Hints {
    let mut hints = Hints::default();
    let mut words = std::env::args_os().map(OsStringExt::into_vec);
    hints.set("command", words.next().unwrap_or_default());
    if words.len() > 0 {
        hints.set("argv", words.collect::<Vec<_>>().join(&b' '));
    }
    let announced = || std::env::var("OMPI_COMM_WORLD_SIZE").unwrap_or_else(|_| "1".into());
    hints.set("maxprocs", runtime::try_get().map_or_else(announced, |runtime| runtime.job().size.to_string()));
    hints.set("host", hardware::host_name());
    hints.set("arch", std::env::consts::ARCH);
    if let Ok(directory) = std::env::current_dir() {
        hints.set("wdir", directory.into_os_string().into_vec());
    }
    hints.0.iter_mut().for_each(|(_, value)| value.truncate(MPI_MAX_INFO_VAL as usize - 1));
    hints
}

/// The limits are the widest of the three ABIs'.
fn check_key(key: &[u8]) -> Result<&[u8]> {
    let (len, most) = (key.len(), MPI_MAX_INFO_KEY as usize - 1);
    ensure!((1..=most).contains(&len), InfoKey, "key has {len} characters, but must have 1 to {most}");
    Ok(key)
}

pub fn info_create() -> Result<Handle> {
    Hints::default().export()
}

pub fn info_create_env(_argc: i32, _argv: *mut u8) -> Result<Handle> {
    args::hints(MPI_INFO_ENV, "info")?.export()
}

pub fn info_dup(info: &InfoObject) -> Result<Handle> {
    let hints = info.hints().clone();
    hints.export()
}

pub fn info_set(info: &InfoObject, key: &[u8], value: &[u8]) -> Result<()> {
    let (len, most) = (value.len(), MPI_MAX_INFO_VAL as usize);
    ensure!(len <= most, InfoValue, "value has {len} characters, but the limit is {most}");
    info.hints().set(check_key(key)?, value);
    Ok(())
}

pub fn info_delete(info: &InfoObject, key: &[u8]) -> Result<()> {
    check_key(key)?;
    let mut hints = info.hints();
    let at = hints.iter().position(|(own, _)| own == key);
    hints.0.remove(at.ok_or_else(|| error!(InfoNokey, "info has no key \"{}\"", key.escape_ascii()))?);
    Ok(())
}

/// Stores the key's value in `room` bytes, and returns its whole length.
fn read(info: &InfoObject, key: &[u8], room: usize, out: *mut u8) -> Result<Option<usize>> {
    if room > 0 {
        args::present(out, "value")?;
    }
    // SAFETY: the program says that `out` has that much room.
    let store = |value: &&[u8]| _ = unsafe { args::put_string(out, room, value) };
    Ok(info.hints().bytes(check_key(key)?).inspect(store).map(<[u8]>::len))
}

pub(crate) fn info_get(info: &InfoObject, key: &[u8], valuelen: usize, value: *mut u8) -> Result<bool> {
    Ok(read(info, key, valuelen + 1, value)?.is_some())
}

pub(crate) fn info_get_string(info: &InfoObject, key: &[u8], buflen: Numbers, value: *mut u8) -> Result<bool> {
    let len = read(info, key, args::natural(buflen.get()?, Class::Arg, "buflen")?, value)?;
    buflen.set(0, len.map(|len| len + 1))?;
    Ok(len.is_some())
}

pub fn info_get_valuelen(info: &InfoObject, key: &[u8]) -> Result<(Option<usize>, bool)> {
    read(info, key, 0, std::ptr::null_mut()).map(|len| (len, len.is_some()))
}

pub fn info_get_nkeys(info: &InfoObject) -> Result<usize> {
    Ok(info.hints().0.len())
}

pub fn info_get_nthkey(info: &InfoObject, n: usize) -> Result<Vec<u8>> {
    let hints = &info.hints().0;
    hints.get(n).map(|(key, _)| key.clone()).ok_or_else(|| error!(Arg, "n is {n}, but info has {} keys", hints.len()))
}
