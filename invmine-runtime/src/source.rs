//! This crate's own source, which the subcommand compiles with the project's toolchain.

macro_rules! files {
    ($($path:literal),* $(,)?) => { &[$(($path, include_str!($path))),*] };
}

/// The name of its injected build. Instrumented code reaches that through `front.rs`.
pub const CORE: &str = "__invmine_core";

/// What rustc is given for the injected build. Unless it `drives`, it takes no generated calls.
pub fn flags(drives: bool) -> Vec<&'static str> {
    let mut flags = vec!["--crate-name", CORE, "--crate-type=rlib", "--edition=2024"];
    flags.extend(["--cap-lints=allow", "-Copt-level=2", "-Ccodegen-units=1", "-Cembed-bitcode=yes"]);
    flags.extend(["--cfg=invmine_injected", "--cfg=feature=\"record\""]);
    flags.extend((!drives).then_some("--cfg=invmine_idle"));
    flags
}

/// Each file that builds under `--cfg invmine_injected`, by its path below `src/`.
pub const FILES: &[(&str, &str)] = files![
    "lib.rs",
    "front.rs",
    "command.rs",
    "constants.rs",
    "start.rs",
    "capture/mod.rs",
    "capture/cells.rs",
    "capture/containers.rs",
    "capture/foreign.rs",
    "capture/primitive.rs",
    "capture/scalars.rs",
    "describe/mod.rs",
    "describe/text.rs",
    "driver/mod.rs",
    "driver/alone.rs",
    "driver/feedback.rs",
    "driver/heap.rs",
    "driver/idle.rs",
    "driver/machine.rs",
    "driver/show.rs",
    "driver/waiting.rs",
    "driver/wire.rs",
    "switch/mod.rs",
    "switch/inlined.rs",
    "switch/operator.rs",
    "switch/order.rs",
    "switch/slot.rs",
    "system/forks.rs",
    "system/observed.rs",
    "system/program_forks.rs",
    "system/mod.rs",
    "system/text.rs",
    "system/writes.rs",
    "system/unix.rs",
    "system/windows.rs",
    "trace/mod.rs",
    "trace/call.rs",
    "trace/format.rs",
    "trace/places.rs",
    "trace/sink.rs",
    "trace/task.rs",
    "trace/writer.rs",
];
