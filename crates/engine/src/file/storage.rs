//! The system calls. Each completes, or fails with the standard's class for the cause.

use std::ffi::OsStr;
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::os::fd::{AsRawFd, IntoRawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{fs, ptr};

use muster_base::{Class, Error, Result};
use rustix::mm::{self, Advice, MapFlags, ProtFlags};

use super::{Direction, Mode};

/// Programs written for ROMIO put one of these before a name to pick its driver.
const DRIVER_PREFIXES: [&[u8]; 6] = [b"ufs:", b"nfs:", b"lustre:", b"gpfs:", b"xfs:", b"panfs:"];
/// File systems on which all processes share one copy of each page, and a page that has its block keeps it.
const MAPPABLE: [libc::c_long; 3] = [libc::EXT4_SUPER_MAGIC, libc::XFS_SUPER_MAGIC, libc::TMPFS_MAGIC];
/// A mapping costs about as much as this many writes, and one more for each `MAPPED_BYTES_PER_WRITE`.
const MAPPING_COST: usize = 8;
const MAPPED_BYTES_PER_WRITE: usize = 4096;

pub struct Storage {
    file: fs::File,
    /// Absolute, since the program may change its directory before the file is deleted.
    path: PathBuf,
    mappable: bool,
    /// A byte-range lock does not keep apart the threads that share its descriptor.
    atomic_turn: Mutex<()>,
}

fn failure(action: &str, path: &Path, cause: io::Error) -> Error {
    let class = match cause.kind() {
        ErrorKind::NotFound => Class::NoSuchFile,
        ErrorKind::AlreadyExists => Class::FileExists,
        ErrorKind::PermissionDenied => Class::Access,
        ErrorKind::ReadOnlyFilesystem => Class::ReadOnly,
        ErrorKind::StorageFull | ErrorKind::FileTooLarge => Class::NoSpace,
        ErrorKind::QuotaExceeded => Class::Quota,
        ErrorKind::InvalidFilename | ErrorKind::NotADirectory | ErrorKind::IsADirectory => Class::BadFile,
        ErrorKind::ResourceBusy | ErrorKind::ExecutableFileBusy => Class::FileInUse,
        _ => Class::Io,
    };
    Error::new(class, format_args!("cannot {action} {}: {cause}", path.display()))
}

fn locate(name: &Path) -> Result<PathBuf> {
    let bytes = name.as_os_str().as_bytes();
    let bare = DRIVER_PREFIXES.iter().find_map(|prefix| bytes.strip_prefix(*prefix)).unwrap_or(bytes);
    std::path::absolute(OsStr::from_bytes(bare))
        .map_err(|cause| Error::new(Class::BadFile, format_args!("filename is {name:?}: {cause}")))
}

pub fn delete(name: &Path) -> Result<()> {
    fs::remove_file(locate(name)?).map_err(|cause| failure("delete", name, cause))
}

fn checked(status: libc::c_int) -> io::Result<()> {
    if status < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

impl Storage {
    pub fn open(name: &Path, mode: Mode, permissions: u32) -> Result<Self> {
        let path = locate(name)?;
        let mut options = fs::OpenOptions::new();
        options.write(!mode.has(Mode::READ_ONLY)).mode(permissions).create(mode.has(Mode::CREATE));
        options.create_new(mode.has(Mode::CREATE) && mode.has(Mode::EXCLUSIVE));
        // A mapping needs the right to read, even to write.
        let file = options.read(true).open(&path).or_else(|cause| match cause.kind() {
            ErrorKind::PermissionDenied if mode.has(Mode::WRITE_ONLY) => options.read(false).open(&path),
            _ => Err(cause),
        });
        let file = file
            .and_then(|file| if file.metadata()?.is_dir() { Err(ErrorKind::IsADirectory.into()) } else { Ok(file) });
        let file = file.map_err(|cause| failure("open", name, cause))?;
        let mappable = rustix::fs::fstatfs(&file).is_ok_and(|system| MAPPABLE.contains(&system.f_type));
        Ok(Self { file, path, mappable, atomic_turn: Mutex::new(()) })
    }

    fn report<T>(&self, action: &str, result: io::Result<T>) -> Result<T> {
        result.map_err(|cause| failure(action, &self.path, cause))
    }

    /// Another handle of the same file may have done so already.
    pub fn delete(&self) -> Result<()> {
        delete(&self.path).or_else(|error| if error.class() == Class::NoSuchFile { Ok(()) } else { Err(error) })
    }

    /// Seeks, because a block device reports its size in no other way.
    pub fn size(&self) -> Result<u64> {
        self.report("find the size of", io::Seek::seek(&mut &self.file, io::SeekFrom::End(0)))
    }

    pub fn set_size(&self, size: u64) -> Result<()> {
        self.report("resize", self.file.set_len(size))
    }

    pub fn preallocate(&self, size: u64) -> Result<()> {
        // SAFETY: takes no pointer.
        let errno = if size == 0 { 0 } else { unsafe { libc::posix_fallocate(self.file.as_raw_fd(), 0, size as i64) } };
        self.report("allocate space for", if errno == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(errno)) })
    }

    pub fn sync(&self) -> Result<()> {
        // A device such as /dev/null has nothing to store, and says so with EINVAL.
        let synced = self.file.sync_data();
        self.report(
            "sync",
            synced.or_else(|cause| if cause.kind() == ErrorKind::InvalidInput { Ok(()) } else { Err(cause) }),
        )
    }

    /// Network file systems send what they hold, and report a full disk, when any copy of a descriptor is closed.
    pub fn flush(&self) -> Result<()> {
        // SAFETY: closes the copy, which nothing else owns.
        self.report("close", self.file.try_clone().and_then(|copy| checked(unsafe { libc::close(copy.into_raw_fd()) })))
    }

    /// Returns fewer bytes than `into` holds only at the end of the file.
    pub fn read(&self, offset: u64, into: &mut [u8]) -> Result<usize> {
        let mut done = 0;
        while done < into.len() {
            match self.file.read_at(&mut into[done..], offset + done as u64) {
                Ok(0) => break,
                Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
                result => done += self.report("read", result)?,
            }
        }
        Ok(done)
    }

    pub fn write(&self, offset: u64, data: &[u8]) -> Result<()> {
        self.report("write", self.file.write_all_at(data, offset))
    }

    /// Writes `count` pieces, each with its offset, that lie in `span` and reach its end. Nothing between them is
    /// touched: reading it and writing it back could undo another process's write.
    pub fn write_pieces<'a>(
        &self,
        span: Range<u64>,
        count: usize,
        mut pieces: impl Iterator<Item = (u64, &'a [u8])> + Clone,
    ) -> Result<()> {
        if self.mappable && count > MAPPING_COST + (span.end - span.start) as usize / MAPPED_BYTES_PER_WRITE {
            // A mapping cannot extend a file.
            if self.size()? < span.end {
                let mut last = pieces.clone().filter(|(offset, data)| offset + data.len() as u64 == span.end);
                last.try_for_each(|(offset, data)| self.write(offset, data))?;
            }
            // If the disk is full, the plain writes say so.
            if self.write_mapped(span, pieces.clone()).is_ok() {
                return Ok(());
            }
        }
        pieces.try_for_each(|(offset, data)| self.write(offset, data))
    }

    fn write_mapped<'a>(
        &self,
        span: Range<u64>,
        pieces: impl Iterator<Item = (u64, &'a [u8])>,
    ) -> rustix::io::Result<()> {
        let start = span.start - span.start % rustix::param::page_size() as u64;
        let (len, protection) = ((span.end - start) as usize, ProtFlags::READ | ProtFlags::WRITE);
        // SAFETY: the mapping is new, and each piece is checked to lie in it. Populating it gives every page its
        // block, or fails where a store would raise SIGBUS.
        unsafe {
            let mapping = mm::mmap(ptr::null_mut(), len, protection, MapFlags::SHARED, &self.file, start)?;
            let written = mm::madvise(mapping, len, Advice::LinuxPopulateWrite).map(|()| {
                pieces.for_each(|(offset, data)| {
                    assert!(start <= offset && offset + data.len() as u64 <= span.end);
                    mapping
                        .cast::<u8>()
                        .add((offset - start) as usize)
                        .copy_from_nonoverlapping(data.as_ptr(), data.len());
                });
            });
            mm::munmap(mapping, len).and(written)
        }
    }

    /// Runs `work` while no other process in atomic mode has a conflicting access to `span`, which is not empty.
    pub fn locked<T>(&self, direction: Direction, span: Range<u64>, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let set = |kind: libc::c_int| loop {
            let (l_start, l_len) = (span.start as i64, (span.end - span.start) as i64);
            let lock = libc::flock { l_type: kind as _, l_whence: libc::SEEK_SET as _, l_start, l_len, l_pid: 0 };
            // SAFETY: the command takes a pointer to this struct.
            match checked(unsafe { libc::fcntl(self.file.as_raw_fd(), libc::F_OFD_SETLKW, &lock) }) {
                Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
                result => return self.report("lock, as atomic mode must,", result),
            }
        };
        let _turn = self.atomic_turn.lock().unwrap();
        set(if direction == Direction::Read { libc::F_RDLCK } else { libc::F_WRLCK })?;
        let result = work();
        set(libc::F_UNLCK).and(result)
    }
}
