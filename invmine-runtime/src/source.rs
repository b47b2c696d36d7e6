//! This crate's own source, which the subcommand compiles with the project's toolchain.

macro_rules! files {
    ($($path:literal),* $(,)?) => { &[$(($path, include_str!($path))),*] };
}

/// Each file that builds under `--cfg invmine_injected`, by its path below `src/`.
pub const FILES: &[(&str, &str)] = files![
    "lib.rs",
    "constants.rs",
    "start.rs",
    "capture/mod.rs",
    "capture/containers.rs",
    "capture/primitive.rs",
    "capture/scalars.rs",
    "driver/mod.rs",
    "driver/alone.rs",
    "driver/feedback.rs",
    "driver/heap.rs",
    "driver/idle.rs",
    "driver/machine.rs",
    "driver/show.rs",
    "driver/wire.rs",
    "switch/mod.rs",
    "switch/operator.rs",
    "switch/slot.rs",
    "system/forks.rs",
    "system/observed.rs",
    "system/mod.rs",
    "system/text.rs",
    "system/unix.rs",
    "system/windows.rs",
    "trace/mod.rs",
    "trace/call.rs",
    "trace/format.rs",
    "trace/places.rs",
    "trace/sink.rs",
    "trace/writer.rs",
];
