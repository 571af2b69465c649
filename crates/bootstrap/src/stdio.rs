//! The C program's standard output, which under a launcher is a pipe.

unsafe extern "C" {
    static mut stdout: *mut libc::FILE;
    fn __fbufsize(stream: *mut libc::FILE) -> usize;
}

/// Makes each line reach the launcher whole and at once, as it would reach a terminal. A stream that the program made
/// unbuffered (its buffer is one byte) stays so.
pub fn buffer_by_line() {
    // SAFETY: `stdout` is the C library's open stream, and both calls take its lock or only read.
    unsafe {
        if __fbufsize(stdout) != 1 {
            libc::setvbuf(stdout, std::ptr::null_mut(), libc::_IOLBF, 0);
        }
    }
}

/// Only this stream: flushing all would wait for a thread that is blocked reading one.
pub fn flush() {
    // SAFETY: `stdout` is the C library's open stream.
    unsafe { libc::fflush(stdout) };
}
