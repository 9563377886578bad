//! Memory that a kernel reaches through a descriptor, which it takes by value.

use bytemuck::Pod;

use super::args::{Arg, Value};
use crate::order::Held;
use crate::{Context, Object, View};

/// The range of a buffer that a descriptor refers to. It keeps the memory alive, and borrows nothing.
#[derive(Debug)]
pub struct Described {
    read: Held,
    written: Held,
}

impl Described {
    /// Holds `memory`, which the host cannot have borrowed since it is the device's own.
    pub fn new<T: Pod>(memory: View<'_, T>) -> Self {
        let [read, written] = [false, true].map(|write| memory.span().addressed(write).hold());
        Self { read, written }
    }

    /// The argument that passes `descriptor`, of the type `D`, to a kernel that reads the memory and may `write` it.
    #[inline]
    pub fn arg<'a, D>(&'a self, descriptor: &'a [u8], write: bool) -> Arg<'a> {
        let used = if write { &self.written } else { &self.read }.as_use();
        Arg { value: Value::Bytes(descriptor), uses: [Some(used), None], type_name: std::any::type_name::<D>() }
    }
}

impl Object for Described {
    #[inline]
    fn raw(&self) -> usize {
        self.read.as_use().resource.raw()
    }

    #[inline]
    fn context(&self) -> &Context {
        self.read.as_use().resource.context()
    }
}
