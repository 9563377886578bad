//! Buffers, pools and dtypes.

use gpubind::ErrorKind;
use gpubind::occa::{Buffer, Device, Dtype, Element, Json};
use gpubind_tests::needs::Outcome;

use crate::{invalid, refused};

scenarios! {
    slices_copies_and_clones_count_elements
    a_copy_or_slice_out_of_bounds_is_refused
    new_memory_is_zero_and_may_be_empty
    a_size_that_no_memory_holds_is_an_error
    wrapped_memory_is_the_callers_own
    a_pool_keeps_its_buffers_as_it_grows_and_shrinks
    a_pool_never_hands_out_bytes_twice
    dtypes_are_built_compared_and_described
    dtypes_that_occa_would_miscount_are_refused
}

fn slices_copies_and_clones_count_elements(device: &Device) -> Outcome {
    let data = [0.0f64, 1.0, 2.0, 3.0, 4.0, 5.0];
    for (buffer, other) in
        [(device.upload(&data)?, device.zeros_untyped(2)?), (device.upload_untyped(&data)?, device.zeros(2)?)]
    {
        let inner = buffer.slice(1..)?.slice(1..=2)?;
        assert_eq!((inner.len(), inner.device_ptr()? - buffer.device_ptr()?), (2, 16));
        other.copy_from(&inner)?;
        buffer.slice(..2)?.copy_from(&other)?;
        let clone = inner.try_clone()?;
        inner.upload(&[8.0, 9.0])?;
        // For this one, 1.6 would give the buffer's own handle.
        drop(buffer.slice(..)?);
        assert_eq!(buffer.download()?, [2.0, 3.0, 8.0, 9.0, 4.0, 5.0]);
        assert!(clone.dtype().is_same(buffer.dtype())?);
        drop((buffer, inner, other));
        assert_eq!(clone.download()?, [2.0, 3.0]);
    }
    assert_eq!(device.allocated_memory()?, 0);
    Ok(())
}

fn a_copy_or_slice_out_of_bounds_is_refused(device: &Device) -> Outcome {
    let buffer = device.upload(&[1u32, 2, 3, 4])?;
    invalid(buffer.upload(&[0; 3]), "has 4 elements");
    invalid(buffer.download_into(&mut [0; 3]), "has 4 elements");
    invalid(buffer.copy_from(&device.zeros(5)?), "has 4 elements");
    invalid(buffer.copy_from(&Device::host()?.zeros(4)?), "another device");
    invalid(buffer.slice(..2)?.copy_from(&buffer.slice(1..3)?), "overlap");
    for (start, end) in [(0, 5), (3, 2), (1 << 62, (1 << 62) + 1), (1, usize::MAX)] {
        invalid(buffer.slice(start..end), "not inside 4 elements");
    }
    invalid(buffer.slice(..=usize::MAX), "not inside 4 elements");
    buffer.slice(..2)?.copy_from(&buffer.slice(2..)?)?;
    assert_eq!(buffer.download()?, [3, 4, 3, 4]);
    Ok(())
}

fn new_memory_is_zero_and_may_be_empty(device: &Device) -> Outcome {
    let pool = device.memory_pool()?;
    drop((device.upload(&[u64::MAX; 100])?, pool.upload(&[u64::MAX; 100])?));
    for buffer in [device.zeros::<u64>(100)?, pool.zeros(100)?, pool.zeros_untyped(100)?] {
        assert_eq!(buffer.download()?, [0; 100]);
    }
    let large = device.zeros_with::<u64>((1 << 19) + 3, &Json::parse("{note: 1}")?)?;
    assert_eq!(device.allocated_memory()?, pool.size()? + 8 * large.len());
    assert!(large.slice(large.len() - 9..)?.download()? == [0; 9] && large.properties()?.contains("note")?);

    for empty in [device.zeros(0)?, device.upload(&[])?, pool.zeros(0)?, large.slice(2..2)?, device.wrap(&mut [])?] {
        empty.upload(&[])?;
        empty.copy_from(&empty.try_clone()?.slice(..)?)?;
        assert!(empty.is_empty() && empty.download()?.is_empty() && empty.device() == device);
        assert!(empty.properties()?.is_object()?);
    }
    Ok(())
}

fn a_size_that_no_memory_holds_is_an_error(device: &Device) -> Outcome {
    let pool = device.memory_pool()?;
    for len in [1 << 50, 1 << 62, usize::MAX] {
        refused(device.zeros::<u32>(len), ErrorKind::OutOfMemory, "");
        refused(pool.zeros::<u32>(len), ErrorKind::OutOfMemory, "");
        refused(pool.resize(len), ErrorKind::OutOfMemory, "");
    }
    invalid(device.zeros_untyped::<()>(1), "size 0");
    assert_eq!((device.allocated_memory()?, pool.size()?), (0, 0));
    Ok(())
}

fn wrapped_memory_is_the_callers_own(device: &Device) -> Outcome {
    let mut data = vec![1i16, 2, 3];
    device.wrap(&mut data)?.slice(1..)?.upload(&[5, 6])?;
    let clone = device.wrap_untyped(&mut data)?.try_clone()?;
    // SAFETY: the elements outlive the view, and nothing else touches them meanwhile.
    unsafe { device.wrap_raw(data.as_mut_ptr(), 1) }?.upload(&[4])?;
    assert_eq!(data, [4, 5, 6]);
    drop(data);
    assert_eq!(clone.download()?, [1, 5, 6]);
    Ok(())
}

fn a_pool_keeps_its_buffers_as_it_grows_and_shrinks(device: &Device) -> Outcome {
    let pool = device.memory_pool_with(&Json::parse("{note: 1}")?)?;
    invalid(pool.set_alignment(48), "power of two");
    pool.set_alignment(64)?;
    pool.resize(128)?;
    let (first, second) = (pool.upload(&[1u8; 10])?, pool.upload(&[2u16; 10])?);
    assert_eq!([pool.size()?, pool.reserved()?, pool.reservations()?, pool.alignment()?], [128, 128, 2, 64]);
    refused(pool.set_alignment(256), ErrorKind::InvalidState, "has buffers");
    invalid(pool.resize(64), "below current usage");

    let (part, before) = (second.slice(8..)?, second.device_ptr()?);
    drop((first, second));
    pool.resize(4096)?;
    assert_ne!(part.device_ptr()?, before + 16);
    pool.shrink_to_fit()?;
    assert_eq!((pool.size()?, device.allocated_memory()?, pool.device()), (64, 64, device));
    assert!(pool.properties()?.contains("note")?);
    drop(pool);
    assert_eq!(part.download()?, [2, 2]);
    Ok(())
}

fn a_pool_never_hands_out_bytes_twice(device: &Device) -> Outcome {
    // The free bytes are just enough, but lie on both sides of a live buffer.
    let pool = device.memory_pool()?;
    let [first, middle, last] = [1u8, 2, 3].map(|value| pool.upload(&[value; 128]));
    drop((first?, last?));
    let _large = pool.zeros::<u8>(256)?;
    assert_eq!(middle?.download()?, [2; 128]);

    let (pool, mut random) = (device.memory_pool()?, fastrand::Rng::with_seed(9));
    let mut live: Vec<(u32, Buffer<u32>)> = Vec::new();
    for step in 0..150 {
        match random.u8(..8) {
            0 => pool.shrink_to_fit()?,
            1..=3 if !live.is_empty() => drop(live.swap_remove(random.usize(..live.len()))),
            _ => live.push((step, pool.upload(&vec![step; random.usize(2..90)])?.slice(random.usize(..2)..)?)),
        }
        for (value, buffer) in &live {
            assert_eq!(buffer.download()?, vec![*value; buffer.len()], "step {step}");
        }
    }
    Ok(())
}

fn dtypes_are_built_compared_and_described(_: &Device) -> Outcome {
    Dtype::builtin("float4")?.close()?;
    let (float4, int) = (Dtype::builtin("float4")?, Dtype::builtin("uint32")?);
    assert_eq!((float4.name()?.as_str(), float4.size()?, float4.is_registered()?), ("float4", 16, true));
    assert!(int.is_same(&i32::dtype()?)? && !int.matches(&float4)?);
    refused(Dtype::builtin("float5"), ErrorKind::NotFound, "float5");

    let pair = || Dtype::structure("Pair", &[("position", &float4), ("ids", &int.tuple(3)?)]);
    let (one, other) = (pair()?, pair()?);
    assert!(one.size()? == 28 && one.matches(&other)? && !one.is_same(&other)?);
    assert!(Dtype::from_json(&one.to_json()?)?.matches(&other)?);
    one.register()?;
    assert!(one.is_registered()? && !one.matches(&other)?);

    // A registered dtype is pointed to, and not copied.
    let outer = Dtype::structure("Outer", &[("pairs", &one.tuple(2)?), ("rest", &Dtype::opaque("Rest", 8)?)])?;
    drop(one);
    assert!(outer.size()? == 64 && outer.to_json()?.dump(0)?.contains("position"));
    assert_eq!(Dtype::parse("{type: 'custom', name: 'Blob', bytes: 12}")?.size()?, 12);
    invalid(Dtype::parse("{type: 'other'}"), "Incorrect dtype");
    Ok(())
}

fn dtypes_that_occa_would_miscount_are_refused(device: &Device) -> Outcome {
    let float = f32::dtype()?;
    for result in [Dtype::opaque("None", 0), float.tuple(0), float.tuple(1 << 30), Dtype::structure("None", &[])] {
        invalid(result, "from 1 to 65536 bytes");
    }
    invalid(Dtype::structure("Twice", &[("x", &float), ("x", &float)]), "already in");
    invalid(Dtype::from_json(&float.to_json()?)?.tuple(2), "read from JSON");
    invalid((0..100).try_fold(float, |dtype, _| dtype.tuple(1)), "nested so deeply");

    #[derive(Clone, Copy, Debug)]
    #[repr(transparent)]
    struct Wide(u64);
    // SAFETY: it is a `u64`.
    unsafe impl bytemuck::Zeroable for Wide {}
    // SAFETY: likewise.
    unsafe impl bytemuck::Pod for Wide {}
    impl Element for Wide {
        fn dtype() -> gpubind::Result<Dtype> {
            f32::dtype()
        }
    }
    invalid(device.zeros::<Wide>(1), "has 8 bytes, but its dtype has 4");
    Ok(())
}
