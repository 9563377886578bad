//! A process ends with its own status, whatever another thread is doing in a library.

use std::path::Path;
use std::sync::Barrier;
use std::time::Duration;
use std::{process, thread};

use gpubind_tests::cc::Cc;
use gpubind_tests::needs::Outcome;

use crate::child::{Child, source};

/// Tells the child how to end.
pub const ENDING: &str = "GPUBIND_TEST_ENDING";

/// The child's side. The thread that ends the process has never called gpubind.
pub fn end(how: &str) {
    extern "C" fn own_handler() {
        // SAFETY: the text ends in a NUL. It stays in C's buffer until that is flushed.
        unsafe { libc::printf(c"program".as_ptr()) };
    }
    // SAFETY: the handler is a plain function.
    assert_eq!(unsafe { libc::atexit(own_handler) }, 0);
    let wait = || {
        while !Path::new("inside").exists() {
            thread::sleep(Duration::from_millis(1));
        }
    };
    if how == "exit" {
        // No thread can start while a library is being loaded.
        static STARTED: Barrier = Barrier::new(2);
        thread::spawn(move || {
            STARTED.wait();
            wait();
            process::exit(3)
        });
        STARTED.wait();
    }
    thread::spawn(|| {
        // SAFETY: the library ignores the argument.
        while gpubind::hip::library().is_available() && unsafe { gpubind::hip::sys::hipInit(0) }.is_ok() {}
        process::abort()
    });
    wait();
    match how {
        "return" => {}
        "panic" => panic!("in main"),
        _ => thread::sleep(Duration::from_secs(20)),
    }
}

/// The exit status, and what the exit handlers printed.
fn ending(place: &str, how: &str) -> Outcome<(Option<i32>, String)> {
    let child = Child::new()?.file_of("hip", Cc::new(source("busy.c")).shared("libbusy.so")?);
    let output = child.env("BUSY_IN", place).env(ENDING, how).output()?;
    Ok((output.status.code(), String::from_utf8(output.stdout)?))
}

/// Each way to end keeps its status, and runs the handlers that print `printed`.
fn ends_each_way(place: &str, printed: fn(&str) -> bool) -> Outcome {
    let check = |how, status| {
        let (code, text) = ending(place, how).unwrap();
        assert!(code == Some(status) && printed(&text), "{how}: {code:?}, {text:?}");
    };
    thread::scope(|scope| {
        for (how, status) in [("return", 0), ("panic", 101), ("exit", 3)] {
            scope.spawn(move || check(how, status));
        }
    });
    Ok(())
}

pub fn a_short_call_ends_first_and_every_handler_runs() -> Outcome {
    ends_each_way("short call", |text| text.starts_with("library ") && text.ends_with("program"))
}

pub fn under_an_endless_call_only_the_programs_handlers_run() -> Outcome {
    ends_each_way("endless call", |text| text == "program")
}

pub fn under_an_endless_load_only_the_programs_handlers_run() -> Outcome {
    ends_each_way("loading", |text| text == "program")
}

pub fn a_library_that_exits_inside_a_call_gives_its_status() -> Outcome {
    assert_eq!(ending("exit", "never")?, (Some(3), "program".to_owned()));
    Ok(())
}
