//! The operating system's handles, on their way to and from a driver.

#[cfg(unix)]
mod os {
    use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd};

    use crate::{Device, Error, ErrorKind, OsHandle, Result};

    /// The number of a file descriptor.
    #[inline]
    pub fn descriptor(handle: &OsHandle) -> Result<i32> {
        Ok(handle.as_raw_fd())
    }

    /// The file descriptor that `export` gives on `device`, or a copy of it if it is only `lent`.
    ///
    /// # Safety
    ///
    /// It must be open, and unless it is `lent` have no other owner.
    #[track_caller]
    pub unsafe fn own_descriptor(
        device: &Device,
        lent: bool,
        export: impl FnOnce() -> Result<i32>,
    ) -> Result<OsHandle> {
        let _current = device.enter()?;
        let copy = match export()? {
            // The result starts as 0, so that is what a driver that wrote nothing leaves.
            ..=0 => return Err(Error::new(ErrorKind::Unsupported, "the driver gave no file descriptor")),
            // SAFETY: the caller vouches that it is open.
            raw if lent => unsafe { BorrowedFd::borrow_raw(raw) }.try_clone_to_owned(),
            // SAFETY: the caller vouches that it is open, and has no other owner.
            raw => return Ok(unsafe { OsHandle::from_raw_fd(raw) }),
        };
        crate::base::here(
            copy.map_err(|error| Error::new(ErrorKind::Other, format!("cannot copy a descriptor: {error}"))),
        )
    }

    /// Gives `import` a handle as a file descriptor or an NT handle. After a success, a descriptor is the driver's.
    pub fn hand_over<R>(handle: OsHandle, import: impl FnOnce(Option<i32>, Option<usize>) -> Result<R>) -> Result<R> {
        let imported = import(Some(handle.as_raw_fd()), None)?;
        std::mem::forget(handle);
        Ok(imported)
    }
}

#[cfg(windows)]
mod os {
    use std::os::windows::io::AsRawHandle;

    use crate::{Device, Error, ErrorKind, OsHandle, Result};

    #[track_caller]
    fn unsupported<T>() -> Result<T> {
        Err(Error::new(ErrorKind::Unsupported, "this is shared as a file descriptor, which Windows lacks"))
    }

    /// Fails, since there are no file descriptors.
    #[inline]
    #[track_caller]
    pub fn descriptor(_: &OsHandle) -> Result<i32> {
        unsupported()
    }

    /// Fails, since there are no file descriptors.
    ///
    /// # Safety
    ///
    /// Nothing is owed here.
    #[track_caller]
    pub unsafe fn own_descriptor(_: &Device, _: bool, _: impl FnOnce() -> Result<i32>) -> Result<OsHandle> {
        unsupported()
    }

    /// Gives `import` a handle as a file descriptor or an NT handle. The driver does not keep the latter.
    pub fn hand_over<R>(handle: OsHandle, import: impl FnOnce(Option<i32>, Option<usize>) -> Result<R>) -> Result<R> {
        import(None, Some(handle.as_raw_handle().addr()))
    }
}

pub use os::{descriptor, hand_over, own_descriptor};
