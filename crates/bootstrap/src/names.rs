//! Published names, for the processes of one user on one host.
//!
//! The publisher listens on abstract sockets named after the service, and a thread answers with the port's name. So no
//! server is needed, and a name goes when its publisher does. One socket is for the processes under the same launcher,
//! which therefore never meet another job's name by accident; the other, if it is free, is for everyone else.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::thread::JoinHandle;

use muster_base::system;

use crate::Job;
use crate::wire::Line;

/// The name is known until this is dropped.
pub struct Publication(Vec<(UnixListener, JoinHandle<()>)>);

impl Job {
    /// Nearest first.
    fn addresses(&self, service: &str) -> io::Result<[SocketAddr; 2]> {
        let user = rustix::process::geteuid().as_raw();
        let service = BuildHasherDefault::<DefaultHasher>::new().hash_one(service);
        let address = |scope: u64| SocketAddr::from_abstract_name(format!("muster/name/{user}/{scope:x}/{service:x}"));
        Ok([address(self.family)?, address(0)?])
    }

    /// `AddrInUse` if a process under the same launcher has published the service.
    pub fn publish(&self, service: &str, port: &str) -> io::Result<Publication> {
        let [near, far] = self.addresses(service)?;
        let mut publication = Publication(Vec::new());
        for listener in [UnixListener::bind_addr(&near)?].into_iter().chain(UnixListener::bind_addr(&far)) {
            let (handle, port) = (listener.try_clone()?, port.to_owned());
            let answer = move || {
                for line in listener.incoming().map_while(Result::ok).flat_map(Line::new) {
                    let _ = line.send(&port, None);
                }
            };
            publication.0.push((handle, system::spawn_helper("muster-name", answer)?));
        }
        Ok(publication)
    }

    pub fn look_up(&self, service: &str) -> io::Result<String> {
        let ask = |address| Line::new(UnixStream::connect_addr(address)?)?.receive();
        let [near, far] = &self.addresses(service)?;
        ask(near).or_else(|_| ask(far))
    }
}

impl Drop for Publication {
    fn drop(&mut self) {
        for (listener, thread) in self.0.drain(..) {
            // This ends the thread's `accept`.
            let _ = rustix::net::shutdown(&listener, rustix::net::Shutdown::Both);
            let _ = thread.join();
        }
    }
}
