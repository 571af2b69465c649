//! Subnet management Get requests by directed route, through a libibumad that is loaded when first needed.

use std::ffi::{CString, c_char, c_int, c_long, c_void};
use std::io;
use std::ptr;

use libloading::Library;
use muster_base::{Result, ensure, error};

use super::Card;

const MAD_SIZE: usize = 256;
const DIRECTED_ROUTE_CLASS: u8 = 0x81;
const GET: u8 = 1;
const PERMISSIVE_LID: u16 = 0xffff;
const TIMEOUT_MS: c_int = 500;
const RETRIES: c_int = 3;
pub const MOST_HOPS: usize = 63;

/// An attribute's content.
pub type Data = [u8; 64];

/// The signatures are those of <infiniband/umad.h>.
struct Calls {
    init: unsafe extern "C" fn() -> c_int,
    open_port: unsafe extern "C" fn(*const c_char, c_int) -> c_int,
    close_port: unsafe extern "C" fn(c_int) -> c_int,
    register: unsafe extern "C" fn(c_int, c_int, c_int, u8, *mut c_long) -> c_int,
    size: unsafe extern "C" fn() -> usize,
    set_addr: unsafe extern "C" fn(*mut c_void, c_int, c_int, c_int, c_int) -> c_int,
    send: unsafe extern "C" fn(c_int, c_int, *mut c_void, c_int, c_int, c_int) -> c_int,
    recv: unsafe extern "C" fn(c_int, *mut c_void, *mut c_int, c_int) -> c_int,
    status: unsafe extern "C" fn(*mut c_void) -> c_int,
}

impl Calls {
    fn load() -> Result<Self, libloading::Error> {
        // SAFETY: libibumad's initialisers have no preconditions, each field has its function's type, and the library
        // is never unloaded.
        unsafe {
            let library = &*Box::leak(Box::new(Library::new("libibumad.so.3")?));
            Ok(Self {
                init: *library.get(b"umad_init")?,
                open_port: *library.get(b"umad_open_port")?,
                close_port: *library.get(b"umad_close_port")?,
                register: *library.get(b"umad_register")?,
                size: *library.get(b"umad_size")?,
                set_addr: *library.get(b"umad_set_addr")?,
                send: *library.get(b"umad_send")?,
                recv: *library.get(b"umad_recv")?,
                status: *library.get(b"umad_status")?,
            })
        }
    }
}

/// A MAD behind the library's header, whose size is at most 64 bytes.
#[repr(C, align(8))]
struct Packet([u8; 64 + MAD_SIZE]);

pub struct Agent {
    calls: Calls,
    port: c_int,
    agent: c_int,
    header: usize,
    transaction: u32,
}

impl Agent {
    pub fn open(card: &Card) -> Result<Self> {
        let calls = Calls::load().map_err(|cause| error!(Io, "discovery needs libibumad, from rdma-core: {cause}"))?;
        let name =
            card.name.as_deref().map(CString::new).transpose().map_err(|cause| error!(Arg, "{card}: {cause}"))?;
        let refusal = |code: c_int| {
            let cause = io::Error::from_raw_os_error(-code);
            error!(Io, "cannot open {card}: {cause}. It takes an InfiniBand card, the ib_umad module, and usually root")
        };
        // SAFETY: the name is null or a C string that outlives the call.
        let port = unsafe {
            (calls.init)();
            (calls.open_port)(name.as_ref().map_or(ptr::null(), |name| name.as_ptr()), card.port.into())
        };
        if port < 0 {
            return Err(refusal(port));
        }
        // SAFETY: the port is open, and a null method mask asks for replies only. Opening it fixed the header's size.
        let (agent, header) =
            unsafe { ((calls.register)(port, DIRECTED_ROUTE_CLASS.into(), 1, 0, ptr::null_mut()), (calls.size)()) };
        let this = Self { calls, port, agent, header, transaction: 0 };
        ensure!(
            header + MAD_SIZE <= size_of::<Packet>(),
            Io,
            "this libibumad has a header of {header} bytes, which is new to us"
        );
        if agent < 0 { Err(refusal(agent)) } else { Ok(this) }
    }

    /// Reads an attribute of the node at the end of `path`, a list of exit ports.
    pub fn get(&mut self, path: &[u8], attribute: u16, modifier: u8) -> io::Result<Data> {
        let outcome = |code: c_int| if code < 0 { Err(io::Error::from_raw_os_error(-code)) } else { Ok(()) };
        self.transaction += 1;
        let mut packet = Packet([0; _]);
        let mad = &mut packet.0[self.header..];
        mad[..4].copy_from_slice(&[1, DIRECTED_ROUTE_CLASS, 1, GET]);
        mad[7] = path.len() as u8;
        // The kernel owns the upper half of the transaction id.
        mad[12..16].copy_from_slice(&self.transaction.to_be_bytes());
        mad[16..18].copy_from_slice(&attribute.to_be_bytes());
        mad[23] = modifier;
        mad[32..36].copy_from_slice([PERMISSIVE_LID.to_be_bytes(); 2].as_flattened());
        mad[129..192][..path.len()].copy_from_slice(path);
        // SAFETY: the packet is aligned, and holds the header and one MAD.
        outcome(unsafe {
            let umad = (&raw mut packet).cast();
            (self.calls.set_addr)(umad, PERMISSIVE_LID.into(), 0, 0, 0);
            (self.calls.send)(self.port, self.agent, umad, MAD_SIZE as c_int, TIMEOUT_MS, RETRIES)
        })?;
        loop {
            // SAFETY: as above; `length` tells the library how much room there is after the header.
            let status = unsafe {
                let (umad, mut length) = ((&raw mut packet).cast(), MAD_SIZE as c_int);
                outcome((self.calls.recv)(self.port, umad, &mut length, TIMEOUT_MS * (RETRIES + 2)))?;
                (self.calls.status)(umad)
            };
            let mad = &packet.0[self.header..];
            if mad[12..16] == self.transaction.to_be_bytes() {
                // A request that times out comes back with an errno. The MAD's top status bit is only its direction.
                outcome(-status)?;
                return match u16::from_be_bytes([mad[4] & 0x7f, mad[5]]) {
                    0 => Ok(std::array::from_fn(|byte| mad[64 + byte])),
                    status => Err(io::Error::other(format!("the node answers with status {status:#x}"))),
                };
            }
        }
    }
}

impl Drop for Agent {
    fn drop(&mut self) {
        // SAFETY: the port is open, and closing it also ends the registration.
        unsafe { (self.calls.close_port)(self.port) };
    }
}
