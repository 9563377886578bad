//! Moving data on a stream.

use gpubind_support::{AsView, AsViewMut, Buffer, Managed, Pod, Queue, Result};

use super::Stream;

impl Stream {
    /// Allocates a buffer of `len` zeroed elements.
    #[track_caller]
    pub fn zeros<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        self.0.zeros(len)
    }

    /// Allocates a buffer that holds a copy of `data`; see [`upload_into`](Self::upload_into).
    #[track_caller]
    pub fn upload<T: Pod>(&self, data: &[T]) -> Result<Buffer<T>> {
        self.0.upload(data)
    }

    /// Queues a copy of `data`, as it is now, into memory of the same length.
    ///
    /// The data passes through memory that the stream keeps, and the call blocks only when that is full. Several
    /// threads share a large copy. [`Tunable`](gpubind_support::Tunable) bounds both.
    #[track_caller]
    pub fn upload_into<T: Pod>(&self, data: &[T], destination: &mut impl AsViewMut<T>) -> Result<()> {
        self.0.upload_into(data, destination.as_view_mut())
    }

    /// Blocks until the earlier work of this stream, and all work that writes `source`, has ended, and returns a copy.
    #[track_caller]
    pub fn download<T: Pod>(&self, source: &impl AsView<T>) -> Result<Vec<T>> {
        self.0.download(source.as_view())
    }

    /// As [`download`](Self::download), into a slice of the same length. After an error it may be partly written.
    #[track_caller]
    pub fn download_into<T: Pod>(&self, source: &impl AsView<T>, data: &mut [T]) -> Result<()> {
        self.0.download_into(source.as_view(), data)
    }

    /// Queues a copy between buffers or views of one length, and of any kinds. One may be another device's.
    #[track_caller]
    pub fn copy<T: Pod>(&self, source: &impl AsView<T>, destination: &mut impl AsViewMut<T>) -> Result<()> {
        self.0.copy(source.as_view(), destination.as_view_mut())
    }

    /// Queues the writing of `value` to every element.
    ///
    /// That is one driver call if the bytes of `value` repeat every 1, 2 or 4. Otherwise the first element is written
    /// and then doubled, in a number of calls that grows with the logarithm of the length.
    #[track_caller]
    pub fn fill<T: Pod>(&self, destination: &mut impl AsViewMut<T>, value: T) -> Result<()> {
        self.0.fill(destination.as_view_mut(), value)
    }

    /// Queues the migration of managed memory to this stream's device.
    #[track_caller]
    pub fn prefetch<T: Pod>(&self, memory: &impl AsView<T, Kind = Managed>) -> Result<()> {
        self.0.prefetch(memory.as_view(), false)
    }

    /// Queues the migration of managed memory to the host.
    #[track_caller]
    pub fn prefetch_to_host<T: Pod>(&self, memory: &impl AsView<T, Kind = Managed>) -> Result<()> {
        self.0.prefetch(memory.as_view(), true)
    }
}
