//! What the engine cannot know when it explains a wait: the call, where it was made, and communicators' names.
//!
//! The call is found by unwinding the stack, so that calls which do not wait for long pay nothing for it.

use std::cell::Cell;
use std::ffi::{CStr, OsStr, c_void};
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;

use muster_bootstrap::stall::Call;
use muster_engine::watch::Binding;
use muster_engine::{Comm, Context};

use crate::object;
use crate::objects::CommObject;

pub const BINDING: Binding = Binding { current_call, communicator };

unsafe extern "C" {
    fn _Unwind_FindEnclosingFunction(address: *mut c_void) -> *mut c_void;
}

fn current_call() -> Call {
    let mut frames = [std::ptr::null_mut(); 64];
    // SAFETY: the array has room for that many frames.
    let depth = unsafe { libc::backtrace(frames.as_mut_ptr(), frames.len() as i32) };
    let call = frames[..depth as usize].windows(2).find_map(|pair| {
        // SAFETY: it only looks the address up.
        let name = crate::shims::name_of(unsafe { _Unwind_FindEnclosingFunction(pair[0]) }.addr())?;
        Some(caller(pair[1], name))
    });
    call.unwrap_or_default()
}

fn caller(return_address: *mut c_void, name: &str) -> Call {
    const RTLD_DL_LINKMAP: i32 = 2;
    /// The start of glibc's `link_map`.
    #[repr(C)]
    struct Loaded {
        shift: usize,
        path: *const libc::c_char,
    }
    let mut call = Call { name: name.to_owned(), ..Call::default() };
    // SAFETY: zeroes are a valid `Dl_info`, and on success `dladdr1` points `loaded` at the object's entry.
    unsafe {
        let (mut info, mut loaded) = (std::mem::zeroed(), std::ptr::null_mut());
        if libc::dladdr1(return_address, &mut info, &mut loaded, RTLD_DL_LINKMAP) != 0 {
            let Loaded { shift, path } = *loaded.cast();
            // The program itself has an empty path.
            let path =
                Some(CStr::from_ptr(path).to_bytes()).filter(|path| !path.is_empty()).unwrap_or(b"/proc/self/exe");
            call.object = std::fs::canonicalize(OsStr::from_bytes(path)).unwrap_or_default().into();
            call.address = (return_address.addr() - 1 - shift) as u64;
        }
    }
    call
}

fn communicator(context: Context) -> Option<(Arc<Comm>, String)> {
    // The program may free the communicator as soon as the search is over.
    let found = Cell::new(None);
    object::search(|object: &CommObject| {
        if object.comm.context() == context {
            let given = object.labels().name.as_deref().map(|name| String::from_utf8_lossy(name).into_owned());
            let name = given.or_else(|| Some(object.handle().predefined()?.name.to_owned()));
            let name = name.unwrap_or_else(|| format!("an unnamed communicator of {} ranks", object.comm.size()));
            found.set(Some((object.comm.clone(), name)));
        }
        false
    });
    found.take()
}
