//! The kinds of memory, as types.

/// The kind of a [`Buffer`](crate::Buffer) in a device's own memory.
#[derive(Debug)]
pub enum OnDevice {}

/// The kind of a [`PinnedBuffer`](crate::PinnedBuffer).
#[derive(Debug)]
pub enum Pinned {}

/// The kind of a [`ManagedBuffer`](crate::ManagedBuffer).
#[derive(Debug)]
pub enum Managed {}

/// The kind of a [`RegisteredBuffer`](crate::RegisteredBuffer).
#[derive(Debug)]
pub enum Registered {}

/// The kinds of memory that the host can `read` and `write` in place.
pub trait HostVisible: crate::Sealed {}

/// The kinds of memory that stay in one place, so that a stream can write a word of them or wait for one.
pub trait Resident: crate::Sealed {}

impl HostVisible for Pinned {}
impl HostVisible for Managed {}
impl HostVisible for Registered {}

impl Resident for OnDevice {}
impl Resident for Pinned {}
impl Resident for Registered {}

impl crate::Sealed for OnDevice {}
impl crate::Sealed for Pinned {}
impl crate::Sealed for Managed {}
impl crate::Sealed for Registered {}
