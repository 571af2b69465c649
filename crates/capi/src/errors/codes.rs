//! Error codes, classes and strings. Codes here are the program's: in its ABI's numbering.
//!
//! The code of one of Muster's errors is its class, since programs compare the two. `MPI_Error_string` therefore
//! gives the details of the latest error of that class.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

use muster_base::{Class, Error, Result, ensure, error};

use crate::constants::{ERROR_CLASS, MPI_MAX_ERROR_STRING, MPI_SUCCESS, native};

static LATEST: Mutex<BTreeMap<i32, String>> = Mutex::new(BTreeMap::new());
static ADDED: Mutex<BTreeMap<i32, Added>> = Mutex::new(BTreeMap::new());

/// A class or code of the user's. A class is its own class.
struct Added {
    class: i32,
    text: Option<String>,
}

/// The program's code for `error`.
#[cold]
pub fn code(error: &Error) -> i32 {
    let class = || ERROR_CLASS.encode(error.class() as i32).unwrap_or(native::MPI_ERR_ARG.get());
    let code = error.callback_code().unwrap_or_else(class);
    remember(code, error.to_string());
    code
}

pub(super) fn remember(code: i32, details: String) {
    if ERROR_CLASS.find(code).is_some() {
        LATEST.lock().unwrap().insert(code, details);
    }
}

/// The value of the attribute `MPI_LASTUSEDCODE`, brought up to date.
pub fn last_used_code() -> &'static AtomicI32 {
    static LAST: AtomicI32 = AtomicI32::new(0);
    let last = ADDED.lock().unwrap().iter().rfind(|(code, added)| **code == added.class).map(|(code, _)| *code);
    LAST.store(last.unwrap_or(native::MPI_ERR_LASTCODE.get()), Relaxed);
    &LAST
}

fn is_predefined(code: i32) -> bool {
    ERROR_CLASS.find(code).is_some() || code == native::MPI_ERR_LASTCODE.get()
}

fn unknown(code: i32) -> Error {
    error!(Arg, "{code} is not an error code")
}

fn not_added(code: i32) -> Error {
    error!(Arg, "{code} did not come from MPI_Add_error_class or MPI_Add_error_code")
}

pub fn error_class(code: i32) -> Result<i32> {
    if is_predefined(code) {
        return Ok(code);
    }
    ADDED.lock().unwrap().get(&code).map(|added| added.class).ok_or_else(|| unknown(code))
}

pub fn describe(code: i32) -> Result<String> {
    let Some(standard) = ERROR_CLASS.find(code) else {
        return match ADDED.lock().unwrap().get(&code) {
            Some(added) => Ok(added.text.clone().unwrap_or_default()),
            None if is_predefined(code) => Ok("MPI_ERR_LASTCODE: the last predefined error code".into()),
            None => Err(unknown(code)),
        };
    };
    let summary = match Class::from_value(standard) {
        Some(class) => format!("{}: {}", class.name(), class.description()),
        None if standard == MPI_SUCCESS => "MPI_SUCCESS: no error".into(),
        None => ERROR_CLASS.name(standard).into(),
    };
    Ok(LATEST.lock().unwrap().get(&code).map_or(summary.clone(), |details| format!("{summary}. {details}")))
}

fn add(class: Option<i32>) -> Result<i32> {
    let mut added = ADDED.lock().unwrap();
    let last = added.last_key_value().map_or(native::MPI_ERR_LASTCODE.get(), |(code, _)| *code);
    let code = last.checked_add(1).ok_or_else(|| error!(Other, "no error code is left"))?;
    added.insert(code, Added { class: class.unwrap_or(code), text: None });
    Ok(code)
}

pub fn add_error_class() -> Result<i32> {
    add(None).inspect(|_| _ = last_used_code())
}

pub fn add_error_code(class: i32) -> Result<i32> {
    ensure!(error_class(class)? == class, Arg, "errorclass is {class}, which is a code and not a class");
    add(Some(class))
}

pub fn add_error_string(code: i32, text: std::borrow::Cow<str>) -> Result<()> {
    let (len, most) = (text.len(), MPI_MAX_ERROR_STRING as usize);
    ensure!(len <= most, Arg, "string has {len} characters, but the limit is {most}");
    ADDED.lock().unwrap().get_mut(&code).ok_or_else(|| not_added(code))?.text = Some(text.into_owned());
    Ok(())
}

pub fn remove_error_string(code: i32) -> Result<()> {
    let text = ADDED.lock().unwrap().get_mut(&code).ok_or_else(|| not_added(code))?.text.take();
    text.map(drop).ok_or_else(|| error!(Arg, "the code {code} has no string"))
}

pub fn remove_error_code(code: i32) -> Result<()> {
    remove(code, false)
}

pub fn remove_error_class(class: i32) -> Result<()> {
    remove(class, true).inspect(|()| _ = last_used_code())
}

fn remove(code: i32, is_class: bool) -> Result<()> {
    let mut added = ADDED.lock().unwrap();
    let entry = added.get(&code).ok_or_else(|| not_added(code))?;
    ensure!((entry.class == code) == is_class, Arg, "{code} is {} error class", if is_class { "not an" } else { "an" });
    ensure!(entry.text.is_none(), Arg, "{code} still has a string; call MPI_Remove_error_string first");
    let has_codes = is_class && added.iter().any(|(other, entry)| entry.class == code && *other != code);
    ensure!(!has_codes, Arg, "the class {code} still has codes; call MPI_Remove_error_code first");
    added.remove(&code);
    Ok(())
}
