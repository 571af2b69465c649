//! Files: opening them, their views and pointers.

mod access;
mod hints;
mod representation;

use std::path::Path;
use std::sync::{Arc, Mutex};

pub use access::*;
pub use hints::{file_get_info, file_set_info};
use muster_base::{Class, Result, ensure, error};
use muster_datatype::Datatype;
use muster_engine::file::{self, File, Mode, View, Whence};
pub use representation::register_datarep;

use crate::abi::{Family, family};
use crate::args::natural;
use crate::constants::*;
use crate::handle::{Handle, Kind};
use crate::info::Hints;
use crate::object::{Data, Object};
use crate::objects::{CommObject, GroupObject, TypeObject};
use crate::{datatype, errors};

pub type FileObject = Object<FileData>;

pub struct FileData {
    pub file: Arc<File>,
    split: Mutex<Option<Split>>,
}

impl Data for FileData {
    const KIND: Kind = Kind::File;
}

pub fn file_open(comm: &CommObject, name: &Path, mode: i32, hints: Hints) -> Result<Handle> {
    ensure!(!comm.is_inter(), Comm, "comm is an intercommunicator, but must be an intracommunicator");
    let file = Arc::new(File::open(&comm.comm, name, Mode(mode), hints::permissions(&hints))?);
    let object = FileObject::new(FileData { file, split: Mutex::default() })?;
    object.labels().handler = Some(errors::file_default());
    object.labels().hints = Hints::with_memory_kinds();
    object.labels().hints.set("filename", name.as_os_str().as_encoded_bytes());
    file_set_info(object, hints).map(|()| object.handle())
}

pub fn file_close(fh: &FileObject) -> Result<()> {
    fh.file.close()?;
    fh.release()
}

pub fn file_delete(name: &Path, _: Hints) -> Result<()> {
    file::delete(name)
}

pub fn file_get_amode(fh: &FileObject) -> Result<i32> {
    Ok(fh.file.mode().0)
}

pub fn file_get_group(fh: &FileObject) -> Result<Handle> {
    GroupObject::of(fh.file.comm().group().clone())
}

pub fn file_get_size(fh: &FileObject) -> Result<u64> {
    fh.file.size()
}

pub fn file_set_size(fh: &FileObject, size: usize) -> Result<()> {
    fh.file.set_size(size as u64)
}

pub fn file_preallocate(fh: &FileObject, size: usize) -> Result<()> {
    fh.file.preallocate(size as u64)
}

pub fn file_sync(fh: &FileObject) -> Result<()> {
    fh.file.sync()
}

pub fn file_get_atomicity(fh: &FileObject) -> Result<bool> {
    Ok(fh.file.is_atomic())
}

pub fn file_set_atomicity(fh: &FileObject, atomic: bool) -> Result<()> {
    fh.file.set_atomic(atomic)
}

/// Open MPI does not check this, so programs built for it may break the rule.
fn check_order(datatype: &Datatype, name: &str, mode: Mode) -> Result<()> {
    if datatype.is_ascending(1) || family() == Family::OpenMpi {
        return Ok(());
    }
    ensure!(mode.0 & MPI_MODE_RDONLY != 0, Io, "the blocks of {name} descend or overlap, and the file is writable");
    let (mut last, mut descends) = (isize::MIN, false);
    datatype.for_each_run(0..datatype.size(), |at, _| descends |= at < std::mem::replace(&mut last, at));
    ensure!(!descends, Io, "the blocks of {name} descend");
    Ok(())
}

pub fn file_set_view(
    fh: &FileObject,
    displacement: i64,
    etype: &TypeObject,
    filetype: &TypeObject,
    representation: impl AsRef<str>,
    hints: Hints,
) -> Result<()> {
    fh.file.set_view(|current| {
        let displacement = match displacement == native::MPI_DISPLACEMENT_CURRENT.get().into() {
            true => current
                .ok_or_else(|| error!(Arg, "MPI_DISPLACEMENT_CURRENT needs a file opened with MPI_MODE_SEQUENTIAL"))?,
            false => natural(displacement, Class::Arg, "disp")? as u64,
        };
        let (etype, filetype) = (etype.handle().committed("etype")?, filetype.handle().committed("filetype")?);
        check_order(&etype.datatype, "etype", fh.file.mode())?;
        check_order(&filetype.datatype, "filetype", fh.file.mode())?;
        View::new(
            displacement,
            etype.datatype.clone(),
            filetype.datatype.clone(),
            representation::find(representation.as_ref())?,
        )
    })?;
    file_set_info(fh, hints)
}

pub fn file_get_view(fh: &FileObject) -> Result<(u64, Handle, Handle, String)> {
    let view = fh.file.view();
    let (etype, filetype) = (datatype::export(&view.etype)?, datatype::export(&view.filetype)?);
    Ok((view.displacement, etype, filetype, view.representation.name.to_string()))
}

pub fn file_get_type_extent(fh: &FileObject, datatype: &TypeObject) -> Result<isize> {
    Ok(fh.file.view().representation.in_file(&datatype.datatype)?.extent())
}

pub fn file_get_byte_offset(fh: &FileObject, position: usize) -> Result<u64> {
    fh.file.view().byte_offset(position as u64)
}

pub fn file_get_position(fh: &FileObject) -> Result<u64> {
    fh.file.position()
}

pub fn file_get_position_shared(fh: &FileObject) -> Result<u64> {
    fh.file.shared_position()
}

fn whence_of(whence: i32) -> Whence {
    match whence {
        MPI_SEEK_SET => Whence::Start,
        MPI_SEEK_CUR => Whence::Current,
        _ => Whence::End,
    }
}

pub fn file_seek(fh: &FileObject, offset: i64, whence: i32) -> Result<()> {
    fh.file.seek(offset, whence_of(whence))
}

pub fn file_seek_shared(fh: &FileObject, offset: i64, whence: i32) -> Result<()> {
    fh.file.seek_shared(offset, whence_of(whence))
}
