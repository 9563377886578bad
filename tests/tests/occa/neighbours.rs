//! Other threads, and other code's context. `switching.c` makes a GPU's mode of the `Serial` one.

use std::collections::BTreeSet;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::mem::transmute;
use std::sync::atomic::{AtomicI32, Ordering};
use std::sync::{Mutex, mpsc};
use std::thread;
use std::time::Duration;

use gpubind::ErrorKind;
use gpubind::occa::{CompileOptions, Device, Json};
use gpubind_tests::needs::Outcome;

use crate::order::symbol;
use crate::{kernels, refused};

/// Whether another thread gets through a call that needs its turn.
fn others_can_call() -> bool {
    let (sender, receiver) = mpsc::channel();
    let other = thread::spawn(move || sender.send(Json::null().is_ok()));
    receiver.recv_timeout(Duration::from_secs(60)) == Ok(true) && other.join().is_ok()
}

pub fn contexts_and_turns() -> Outcome {
    static SEEN: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    extern "C" fn meanwhile(call: *const c_char) {
        // SAFETY: the stand-in passes a literal.
        let call = unsafe { CStr::from_ptr(call) }.to_string_lossy().into_owned();
        assert!(others_can_call(), "{call} keeps other threads out");
        SEEN.lock().unwrap().insert(call);
    }
    // SAFETY: those are the symbols' types.
    let (get, set) = unsafe {
        symbol("meanwhile")?.cast::<extern "C" fn(*const c_char)>().write(meanwhile);
        let get = transmute::<*mut c_void, extern "C" fn(&mut c_int) -> c_int>(symbol("hipGetDevice")?);
        (get, transmute::<*mut c_void, extern "C" fn(c_int) -> c_int>(symbol("hipSetDevice")?))
    };
    for (mode, foreign) in [("CUDA", 7), ("HIP", 0)] {
        set(foreign);
        let device = Device::parse(&format!("{{mode: '{mode}', device_id: 2}}"))?;
        let (add, pool, start) = (kernels::kernel(&device, "add")?, device.memory_pool()?, device.tag()?);
        device.stream()?.make_current()?;
        let (a, sum) = (device.upload(&[1.5f32])?, pool.zeros::<f32>(1)?);
        pool.resize(4096)?;
        // SAFETY: the count is an `int`, and that of each buffer.
        unsafe { add.launch((1i32, &a, &a, &sum)) }?;
        start.synchronize()?;
        start.elapsed(&device.tag()?)?;
        device.synchronize()?;
        assert_eq!(sum.download()?, [3.0]);
        let source = format!("#ifdef OCCA_USING_GPU\n#if 1/0\n#endif\n#endif\n{}", kernels::STORE);
        refused(kernels::compile(&device, &source, "store"), ErrorKind::Compilation, "does not compile");
        drop((add, pool, start, a, sum, device));
        let mut current = -1;
        assert_eq!((get(&mut current), current), (0, foreign), "{mode}");
        assert_eq!(std::mem::take(&mut *SEEN.lock()?).len(), 10, "a call that blocks was not reached");
    }
    Ok(())
}

pub fn a_kernel_waits_for_another_thread() -> Outcome {
    static FLAG: AtomicI32 = AtomicI32::new(0);
    let other = thread::spawn(|| {
        while FLAG.load(Ordering::SeqCst) == 0 {
            thread::sleep(Duration::from_millis(1));
        }
        let called = others_can_call();
        FLAG.store(2, Ordering::SeqCst);
        called
    });
    let source = "extern \"C\" void spin(int *f) { __atomic_store_n(f, 1, 5); while (__atomic_load_n(f, 5) != 2); }";
    let (device, native) = (Device::host()?, Json::parse("{okl: {enabled: false}}")?);
    let spin = kernels::compile_with(&device, source, "spin", &CompileOptions::new().with_properties(&native))?;
    // SAFETY: the flag lives on, and each access to it is atomic.
    unsafe { spin.launch((device.wrap_raw(FLAG.as_ptr(), 1)?,)) }?;
    assert!(other.join().is_ok_and(|called| called));
    Ok(())
}

/// A build forks while the other threads are anywhere in OCCA, and each launch of the wrong kind throws.
pub fn threads_work_at_once() -> Outcome {
    let work = || -> gpubind::Result<()> {
        let device = Device::parse("{mode: 'Serial'}")?;
        let add = kernels::kernel(&device, "add")?;
        for round in 0..300 {
            let (a, wrong) = (device.upload(&[round as f32])?, device.zeros::<i32>(1)?);
            // SAFETY: the count is an `int`, and that of each buffer.
            unsafe {
                add.launch((1i32, &a, &a, &a))?;
                crate::invalid(add.launch((1i32, &a, &a, &wrong)), "wrong runtime type");
            }
            assert_eq!(a.download()?, [2.0 * round as f32]);
            if round % 50 == 0 {
                refused(kernels::compile(&device, "#if 1/0\n#endif\n", "add"), ErrorKind::Compilation, "");
            }
        }
        Ok(())
    };
    for thread in [(); 4].map(|()| thread::spawn(work)) {
        thread.join().map_err(|_| "a thread panicked")??;
    }
    Ok(())
}
