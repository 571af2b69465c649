//! The names that this process has published.

use std::collections::BTreeMap;
use std::io;
use std::sync::Mutex;

use muster_base::{Result, ensure, error};
use muster_bootstrap::Publication;

use crate::runtime;

/// By service, with the port's name.
static PUBLISHED: Mutex<BTreeMap<String, (String, Publication)>> = Mutex::new(BTreeMap::new());

pub fn publish(service: &str, port: &str) -> Result<()> {
    let publication = runtime::get().job().publish(service, port).map_err(|cause| match cause.kind() {
        io::ErrorKind::AddrInUse => error!(Service, "service_name {service:?} is already published"),
        _ => error!(Other, "cannot publish {service:?}: {cause}"),
    })?;
    PUBLISHED.lock().unwrap().insert(service.to_owned(), (port.to_owned(), publication));
    Ok(())
}

pub fn unpublish(service: &str, port: &str) -> Result<()> {
    let mut published = PUBLISHED.lock().unwrap();
    let is_ours = published.get(service).is_some_and(|(published_port, _)| published_port == port);
    ensure!(is_ours, Service, "this process has not published service_name {service:?} with that port_name");
    published.remove(service);
    Ok(())
}

pub fn look_up(service: &str) -> Result<String> {
    let found = runtime::get().job().look_up(service);
    found.map_err(|_| error!(Name, "no live process of this user on this host has published service_name {service:?}"))
}
