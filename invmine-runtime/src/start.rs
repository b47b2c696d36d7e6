//! Runs before `main`, so that no probe has to ask whether the runtime is ready.

use crate::switch::{self, slot::Slot};
use crate::system::{self, Text};
use crate::trace::writer::{self, Settings};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed, Ordering::SeqCst};

const SLOT_VARIABLE: &std::ffi::CStr = c"INVMINE_SLOT";
/// For a process that makes generated calls, in case its allocator is not ours. It sets the limit itself, since
/// whoever sets it for a child must start that child by a slow `fork`.
#[cfg(unix)]
const GENERATED_MEMORY: u32 = 768 << 20;

#[used]
#[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func"))]
#[cfg_attr(windows, unsafe(link_section = ".CRT$XCU"))]
#[cfg_attr(not(any(windows, target_vendor = "apple")), unsafe(link_section = ".init_array"))]
static START: extern "C" fn() = start;

/// The evaluation of a constant may come first, and then calls it.
pub(crate) extern "C" fn start() {
    static HAS_STARTED: AtomicBool = AtomicBool::new(false);
    if HAS_STARTED.swap(true, SeqCst) {
        return;
    }
    if cfg!(invmine_injected) {
        system::variable(SLOT_VARIABLE).and_then(join_run)
    } else {
        trace_plain_tests()
    };
}

/// For a child whose environment was cleared.
///
/// # Safety
///
/// It must be called before `main`.
pub unsafe fn join_by_group(slots: &str) {
    if system::variable(SLOT_VARIABLE).is_none() {
        slot_of_process_group(slots).and_then(join_run);
    }
}

fn trace_plain_tests() -> Option<()> {
    let folder = system::variable(c"INVMINE_TRACE").filter(|folder| !folder.is_empty())?;
    let test = system::variable(c"NEXTEST_TEST_NAME");
    let settings = Settings { eager: true, name_threads: true, unthinned_line: 0 };
    let opened = std::fs::create_dir_all(&*folder)
        .and_then(|()| writer::open(&folder, std::process::id().into(), test.as_deref(), settings));
    if let Err(error) = opened {
        eprintln!("invmine: cannot write a trace in {}: {error}; set INVMINE_TRACE to a writable folder", &*folder);
    }
    Some(())
}

fn join_run(path: Text) -> Option<()> {
    if path.is_empty() {
        // Generated calls belong to no run, and may open no file for writing.
        #[cfg(unix)]
        system::limit_memory(GENERATED_MEMORY);
        // SAFETY: this runs before `main`.
        return unsafe { crate::driver::alone::join() };
    }
    let slot = Slot::open(&path)?;
    let header = slot.header();
    let is_direct = system::is_child_of(header.supervisor.load(Relaxed));
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    if is_direct && header.serves.load(Relaxed) != 0 {
        system::die_with_parent();
        // SAFETY: this runs before `main`, and the order comes with a socket.
        unsafe { system::forks::serve(&header.group, header.is_read.load(Relaxed) != 0) };
    }
    let ordinal = header.processes.fetch_add(1, Relaxed);
    let is_started_by_test = if cfg!(unix) { !is_direct } else { ordinal > 0 };
    if header.trace.load(Relaxed) != 0 {
        let settings = Settings {
            // A test may kill a child that it has started, which then has no chance to write.
            eager: header.eager.load(Relaxed) != 0 || is_started_by_test,
            name_threads: false,
            unthinned_line: header.unthinned_line.load(Relaxed) as u32,
        };
        let folder = Text::format(format_args!("{}.traces", &*path))?;
        if writer::open(&folder, ordinal, None, settings).is_err() {
            header.trace_failed.store(1, Relaxed);
        }
        if is_started_by_test {
            let _ = crate::command::open(&folder, ordinal);
        }
    }
    if let circle @ 1.. = header.describes.load(Relaxed) {
        if crate::describe::open(&format!("{}.traces", &*path), ordinal, circle).is_err() {
            header.trace_failed.store(1, Relaxed);
        }
        #[cfg(all(invmine_injected, target_os = "linux", target_env = "gnu"))]
        #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
        system::writes::watch();
    }
    system::raise_stack_limit(header.stack_bytes.load(Relaxed));
    if is_direct {
        system::die_with_parent();
        #[cfg(unix)]
        system::limit_cpu(header.cpu_seconds.load(Relaxed));
        if header.forbids_io.load(Relaxed) != 0 && system::forbid_new_descriptors() {
            header.had_no_io.store(1, Relaxed);
        }
    }
    // SAFETY: this runs before `main`.
    unsafe { switch::connect(slot) };
    header.found.extend(&switch::FOUND_EARLY);
    if cfg!(target_os = "linux") {
        // It is unset, so nothing is allocated.
        std::hint::black_box(std::env::var_os(switch::slot::PROOF));
    }
    Some(())
}

fn slot_of_process_group(slots: &str) -> Option<Text> {
    for index in 0.. {
        let path = Text::format(format_args!("{slots}/{index}"))?;
        let group = &Slot::open(&path)?.header().group;
        // The supervisor learns the group only once its spawn call has returned.
        for _ in 0..2000 {
            if group.load(SeqCst) != Slot::STARTING {
                break;
            }
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        if system::is_in_group(group.load(SeqCst)) {
            return Some(path);
        }
    }
    None
}
