//! Two services of the kernel that several layers need.

use std::{io, mem, ptr, thread};

use rustix::rand::{GetRandomFlags, getrandom};

/// Unguessable bytes, up to 256.
pub fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    rustix::io::retry_on_intr(|| getrandom(&mut bytes[..], GetRandomFlags::empty())).expect("the kernel has getrandom");
    bytes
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
