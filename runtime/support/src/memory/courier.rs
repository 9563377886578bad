//! Brings the pages of an exported buffer to another process.
//!
//! Drivers share pages only as file descriptors, which bytes cannot carry. So an [`IpcHandle`](crate::IpcHandle) names a
//! local socket and a secret, and the thread `gpubind-share` answers the secret with the descriptors.

use std::ffi::{c_int, c_void};
use std::io::{self, Read, Write};
use std::ops::Range;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::sync::Mutex;
use std::time::Duration;

use super::Place;
use crate::base::invalid;
use crate::process::{self, lock};
use crate::{Context, Error, ErrorKind, Pager, Resource, Result};

/// A stuck importer keeps the others waiting for this long.
const TIMEOUT: Duration = Duration::from_secs(10);

type Secret = [u8; 16];

/// The 64 bytes of a handle, as words: two for the socket, two for the secret, the size of a page, the number of pages.
type Ticket = [u64; 8];

struct Offer {
    address: usize,
    secret: Secret,
    context: Context,
    pages: Range<usize>,
    page: usize,
}

/// The name of this process's socket once it has one, and the buffers that it offers.
static OFFERS: Mutex<(Option<Secret>, Vec<Offer>)> = Mutex::new((None, Vec::new()));

/// Offers the pages of a buffer until it is released. It gives the handle's bytes, and where the buffer starts in them.
#[inline]
pub(super) fn offer(context: &Context, place: &Place, page: usize) -> Result<([u8; 64], usize)> {
    let (address, base) = (place.piece.start, place.segment);
    let pages = base + (address - base) / page * page..base + (place.piece.end - base).next_multiple_of(page);
    let (name, offers) = &mut *lock(&OFFERS);
    let name = *match name {
        Some(name) => name,
        None => name.insert(listen().map_err(failed)?),
    };
    let secret = match offers.iter().find(|offer| offer.address == address) {
        Some(offer) => offer.secret,
        None => {
            let secret = random().map_err(failed)?;
            offers.push(Offer { address, secret, context: context.clone(), pages: pages.clone(), page });
            secret
        }
    };
    let ([a, b], [c, d]) = (bytemuck::cast(name), bytemuck::cast(secret));
    let ticket: Ticket = [a, b, c, d, page as u64, (pages.len() / page) as u64, 0, 0];
    Ok((bytemuck::cast(ticket), address - pages.start))
}

/// Ends the offer of the buffer at `address`, if there is one. The caller holds its device.
#[inline]
pub(super) fn withdraw(address: usize) {
    lock(&OFFERS).1.retain(|offer| offer.address != address);
}

#[inline]
fn listen() -> io::Result<Secret> {
    let name = random()?;
    let listener = UnixListener::bind_addr(&socket(name)?)?;
    // The importer learns of a failure when its connection ends.
    let serve = move || listener.incoming().flatten().for_each(|importer| drop(answer(&importer)));
    process::spawn("gpubind-share", Box::new(serve)).map(|()| name)
}

#[inline]
fn answer(mut importer: &UnixStream) -> io::Result<()> {
    let mut secret = Secret::default();
    importer.set_read_timeout(Some(TIMEOUT))?;
    importer.set_write_timeout(Some(TIMEOUT))?;
    importer.read_exact(&mut secret)?;
    for index in 0.. {
        // The lock keeps the buffer from being released, and the page from becoming another's.
        let offers = lock(&OFFERS);
        let Some(Offer { context, pages, page, .. }) = offers.1.iter().find(|offer| offer.secret == secret) else {
            break;
        };
        let Some((start, pager)) = pages.clone().step_by(*page).nth(index).zip(context.driver().pager()) else { break };
        // SAFETY: the page is mapped, and the descriptor is new.
        let exported = context.enter().and_then(|_current| unsafe { Ok(OwnedFd::from_raw_fd(pager.export(start)?)) });
        drop(offers);
        send(importer, &exported.map_err(io::Error::other)?)?;
    }
    Ok(())
}

/// Maps the pages that a handle names, and gives them with their size. The device is current.
#[inline]
pub(super) fn fetch(context: &Context, handle: [u8; 64]) -> Result<(Resource, usize)> {
    let [a, b, c, d, page, count, ..] = bytemuck::cast::<_, Ticket>(handle);
    let (Some(pager), Some(bytes @ 1..)) = (context.driver().pager(), page.checked_mul(count)) else {
        return Err(invalid("the handle is damaged"));
    };
    let gone = |error| invalid(format!("the exporter has freed the buffer, or cannot be reached: {error}"));
    let mut exporter = socket(bytemuck::cast([a, b])).and_then(|name| UnixStream::connect_addr(&name)).map_err(gone)?;
    exporter.write_all(bytemuck::bytes_of(&[c, d])).map_err(gone)?;
    let (start, bytes, page) = (pager.reserve(bytes as usize)?, bytes as usize, page as usize);
    let mut import = Import { context: context.clone(), pager, start, bytes, mapped: 0 };
    // SAFETY: each page is mapped once, within the reservation, which `import` ends.
    unsafe {
        while import.mapped < bytes {
            pager.map_shared(receive(&exporter).map_err(gone)?.as_raw_fd(), start + import.mapped, page)?;
            import.mapped += page;
        }
        pager.grant(context.info(), start, bytes)?;
        Ok((Resource::new(context, start, None, import), bytes))
    }
}

/// Pages of another process, which are unmapped when this is dropped.
struct Import {
    context: Context,
    pager: &'static dyn Pager,
    start: usize,
    bytes: usize,
    mapped: usize,
}

impl Drop for Import {
    #[inline]
    fn drop(&mut self) {
        let Ok(_current) = self.context.current() else { return };
        // SAFETY: its resource has waited for all work, and so much of the reservation is mapped.
        unsafe {
            let unmapped = if self.mapped == 0 { Ok(()) } else { self.pager.unmap(self.start, self.mapped) };
            let _ = unmapped.and_then(|()| self.pager.unreserve(self.start, self.bytes));
        }
    }
}

#[inline]
fn socket(name: Secret) -> io::Result<SocketAddr> {
    SocketAddr::from_abstract_name(format!("gpubind-{:032x}", u128::from_le_bytes(name)))
}

#[inline]
fn random() -> io::Result<Secret> {
    let mut secret = Secret::default();
    std::fs::File::open("/dev/urandom")?.read_exact(&mut secret).map(|()| secret)
}

#[inline]
fn failed(error: io::Error) -> Error {
    Error::new(ErrorKind::Other, format!("cannot offer the buffer to other processes: {error}"))
}

/// `struct msghdr`, for one byte and one descriptor. The standard library has no stable form of it.
#[repr(C)]
struct Message {
    name: [usize; 2],
    vectors: *mut [usize; 2],
    count: usize,
    control: *mut Rights,
    len: usize,
    flags: c_int,
}

/// `struct cmsghdr` with `SOL_SOCKET` and `SCM_RIGHTS`, and its descriptor.
#[repr(C)]
struct Rights {
    len: usize,
    kind: [c_int; 2],
    /// The second is padding.
    descriptors: [c_int; 2],
}

const RIGHTS_LEN: usize = size_of::<usize>() + 3 * size_of::<c_int>();
const MSG_NOSIGNAL: c_int = 0x4000;
const MSG_CMSG_CLOEXEC: c_int = 0x4000_0000;

unsafe extern "C" {
    fn sendmsg(socket: c_int, message: *mut c_void, flags: c_int) -> isize;
    fn recvmsg(socket: c_int, message: *mut c_void, flags: c_int) -> isize;
}

#[inline]
fn exchange(rights: &mut Rights, call: &dyn Fn(*mut c_void) -> isize) -> io::Result<()> {
    let mut byte = 0u8;
    let mut vector = [(&raw mut byte).expose_provenance(), 1];
    loop {
        let mut message = Message {
            name: [0; 2],
            vectors: &raw mut vector,
            count: 1,
            control: rights,
            len: size_of::<Rights>(),
            flags: 0,
        };
        match call((&raw mut message).cast()) {
            1 => return Ok(()),
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            _ if io::Error::last_os_error().kind() == io::ErrorKind::Interrupted => {}
            _ => return Err(io::Error::last_os_error()),
        }
    }
}

#[inline]
fn send(socket: &UnixStream, page: &OwnedFd) -> io::Result<()> {
    let mut rights = Rights { len: RIGHTS_LEN, kind: [1, 1], descriptors: [page.as_raw_fd(), 0] };
    // SAFETY: the message points only at what outlives the call.
    exchange(&mut rights, &|message| unsafe { sendmsg(socket.as_raw_fd(), message, MSG_NOSIGNAL) })
}

#[inline]
fn receive(socket: &UnixStream) -> io::Result<OwnedFd> {
    let mut rights = Rights { len: 0, kind: [0; 2], descriptors: [0; 2] };
    // SAFETY: likewise, and it has room for what it says.
    exchange(&mut rights, &|message| unsafe { recvmsg(socket.as_raw_fd(), message, MSG_CMSG_CLOEXEC) })?;
    if (rights.len, rights.kind) != (RIGHTS_LEN, [1, 1]) {
        return Err(io::Error::other("no descriptor came, perhaps since too many files are open"));
    }
    // SAFETY: the kernel has just given it to this process.
    Ok(unsafe { OwnedFd::from_raw_fd(rights.descriptors[0]) })
}
