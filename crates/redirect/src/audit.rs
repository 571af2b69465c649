//! The loader's entry points. Nothing here may panic or call the C library, hence the byte-wise loops.

use core::cell::Cell;
use core::ffi::c_uint;

use crate::{ABIS, Abi, DIRECTORY_VARIABLE};

/// `LA_SER_ORIG`: the name as the program gave it.
const ORIGINAL_NAME: c_uint = 1;
/// Says nothing of an ABI. Programs such as mpi4py open it, then look at what they got.
const ANY_ABI: &str = "libmpi.so";
/// The loader reports a missing file by its name, which is this module's only way to speak.
const SECOND_ABI: &[u8] =
    b"muster: this process mixes code built for two kinds of MPI, which cannot work; build all with one/\0";

struct State {
    path: [Cell<u8>; 4096],
    directory_length: Cell<usize>,
    chosen: Cell<Option<&'static Abi>>,
}

// SAFETY: the loader calls in with its own lock held.
unsafe impl Sync for State {}

static STATE: State =
    State { path: [const { Cell::new(0) }; 4096], directory_length: Cell::new(0), chosen: Cell::new(None) };

/// # Safety
/// `text` is a C string that outlives the iterator.
unsafe fn bytes(text: *const u8) -> impl Iterator<Item = u8> + Clone {
    // SAFETY: the reads stop at the terminator. They are volatile so that they do not become a call of strlen.
    (0..usize::MAX).map(move |at| unsafe { text.add(at).read_volatile() }).take_while(|&byte| byte != 0)
}

/// Writes into the path from `start` on, and returns how many bytes fitted.
fn write_path(start: usize, text: impl Iterator<Item = u8>) -> usize {
    STATE.path.iter().skip(start).zip(text).map(|(cell, byte)| cell.set(byte)).count()
}

#[used]
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: unsafe extern "C" fn(i32, *const *const u8, *const *const u8) = read_environment;

unsafe extern "C" fn read_environment(_: i32, _: *const *const u8, mut variables: *const *const u8) {
    // SAFETY: glibc hands constructors the environment, a list of C strings that ends with null.
    unsafe {
        while !(*variables).is_null() {
            let mut text = bytes(*variables);
            if DIRECTORY_VARIABLE.bytes().chain([b'=']).all(|byte| text.next() == Some(byte)) {
                STATE.directory_length.set(write_path(0, text));
            }
            variables = variables.add(1);
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn la_version(loader_version: c_uint) -> c_uint {
    loader_version
}

#[unsafe(no_mangle)]
unsafe extern "C" fn la_objsearch(name: *const u8, _cookie: *mut usize, stage: c_uint) -> *const u8 {
    if stage != ORIGINAL_NAME || STATE.directory_length.get() == 0 {
        return name;
    }
    // SAFETY: the loader passes a C string.
    let whole = unsafe { bytes(name) };
    let start = whole.clone().zip(1..usize::MAX).filter(|&(byte, _)| byte == b'/').last().map_or(0, |(_, at)| at);
    let asks_for = |library: &str| whole.clone().skip(start).eq(library.bytes());
    let abi = if asks_for(ANY_ABI) {
        STATE.chosen.get().unwrap_or(&ABIS[1])
    } else if let Some(abi) = ABIS.iter().find(|abi| abi.libraries.iter().any(|library| asks_for(library))) {
        abi
    } else {
        return name;
    };
    if STATE.chosen.get().is_some_and(|chosen| !core::ptr::eq(chosen, abi)) {
        return SECOND_ABI.as_ptr();
    }
    STATE.chosen.set(Some(abi));
    let file = abi.libraries.iter().take(1).flat_map(|library| library.bytes());
    write_path(STATE.directory_length.get(), [b'/'].into_iter().chain(file).chain([0]));
    STATE.path.as_ptr().cast()
}

#[panic_handler]
fn never(_: &core::panic::PanicInfo) -> ! {
    loop {}
}
