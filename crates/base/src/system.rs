//! Services of the kernel that several layers need.

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{io, mem, ptr, thread};

use rustix::rand::{GetRandomFlags, getrandom};

/// Unguessable bytes, up to 256.
pub fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    rustix::io::retry_on_intr(|| getrandom(&mut bytes[..], GetRandomFlags::empty())).expect("the kernel has getrandom");
    bytes
}

/// The root of the installation that this library or program belongs to, wherever that has been moved.
pub fn installation() -> PathBuf {
    // SAFETY: zeroes are a valid `Dl_info`, and for an address inside a loaded file `dladdr` stores that file's name.
    let name = unsafe {
        let mut place: libc::Dl_info = mem::zeroed();
        libc::dladdr(installation as *const libc::c_void, &mut place);
        OsStr::from_bytes(CStr::from_ptr(place.dli_fname).to_bytes())
    };
    // For a program, the loader knows only the word that the user typed.
    let is_library = Path::new(name).file_name().is_some_and(|file| file.as_bytes().starts_with(b"lib"));
    let file = if is_library { Path::new(name).canonicalize() } else { std::env::current_exe() };
    file.unwrap_or_default().ancestors().nth(2).unwrap_or(Path::new("/")).to_owned()
}

/// Starts a thread that takes no signals, so that they reach the program's own threads.
pub fn spawn_helper<T: Send + 'static>(
    name: &str,
    work: impl FnOnce() -> T + Send + 'static,
) -> io::Result<thread::JoinHandle<T>> {
    // SAFETY: zeroes are a valid signal set, and the caller's mask is put back.
    unsafe {
        let (mut all, mut before) = (mem::zeroed(), mem::zeroed());
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
        let helper = thread::Builder::new().name(name.to_owned()).spawn(work);
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, ptr::null_mut());
        helper
    }
}
