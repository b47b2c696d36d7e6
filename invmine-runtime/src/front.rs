//! A crate of its own, which instrumented code names. It holds the little that differs between projects, so that
//! all the rest can be compiled beforehand.

pub use __invmine_core::*;

#[used]
#[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func"))]
#[cfg_attr(windows, unsafe(link_section = ".CRT$XCU"))]
#[cfg_attr(not(any(windows, target_vendor = "apple")), unsafe(link_section = ".init_array"))]
static JOIN: extern "C" fn() = join;

extern "C" fn join() {
    let _ = capture::foreign::CRATES.set(include_str!("dependencies"));
    // SAFETY: only the loader calls this, before `main`.
    unsafe { start::join_by_group(env!("INVMINE_SLOTS")) }
}
