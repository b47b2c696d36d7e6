//! Reads from a test binary's symbols whether one of its tests could leave state for the next.

use invmine_runtime::source::CORE;
use invmine_source::{Project, RUNTIME_CRATE};
use object::{Object, ObjectSection, ObjectSymbol, SectionKind};
use std::{collections::HashSet, path::Path};

/// The crates that are in every test binary.
const EVERYWHERE: [&str; 10] =
    ["std", "core", "alloc", "test", "std_detect", "memchr", "panic_unwind", "__rustc", RUNTIME_CRATE, CORE];
/// How the names of the probes' own statics start.
const PROBES_PREFIX: &str = "__INVMINE_";
/// The functions of `std` that change the whole process. The linker keeps only those that are called.
const PROCESS_WIDE: [&str; 4] = ["set_var", "setenv", "set_current_dir", "chdir"];

/// Who has a static that can change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Statics {
    Nobody,
    Dependencies,
    Project,
    /// It sets variables or its folder, which its children inherit. Or the binary does not tell.
    #[default]
    Process,
}

impl Statics {
    pub(super) fn of(binary: &Path, project: &Project) -> Self {
        let own = project.members.iter().flat_map(|package| &package.targets).map(|it| it.name.replace('-', "_"));
        std::fs::read(binary).ok().and_then(|bytes| Self::read(&bytes, &own.collect())).unwrap_or_default()
    }

    fn read(bytes: &[u8], own: &HashSet<String>) -> Option<Self> {
        let (file, mut found) = (object::File::parse(bytes).ok()?, None);
        // Some data is written once by the loader, and constant from then on.
        let can_change = |section: &object::Section| {
            let is_relocated = section.name().is_ok_and(|name| name.contains("rel.ro") || name == "__const");
            matches!(section.kind(), SectionKind::Data | SectionKind::UninitializedData) && !is_relocated
        };
        let changeable = Vec::from_iter(file.sections().filter(can_change).map(|section| section.index()));
        for symbol in file.symbols() {
            let (name, is_static) =
                (symbol.name().unwrap_or_default(), symbol.section_index().is_some_and(|it| changeable.contains(&it)));
            if !is_static && !symbol.is_undefined() && !PROCESS_WIDE.iter().any(|function| name.contains(function)) {
                continue;
            }
            let Ok(path) = rustc_demangle::try_demangle(name).map(|path| format!("{path:#}")) else { continue };
            let owner = path.trim_start_matches(['<', '&']).split("::").next().unwrap_or_default();
            let changes_process = owner == "std" && path.split("::").any(|name| PROCESS_WIDE.contains(&name));
            let is_ours = path.contains(PROBES_PREFIX);
            found = found.max(match is_static {
                _ if changes_process => return Some(Self::Process),
                // An undefined symbol of the project's lies in a `dylib`, which may hold statics too.
                _ if own.contains(owner) && (is_static || symbol.is_undefined()) && !is_ours => Some(Self::Project),
                true if !is_ours && !EVERYWHERE.contains(&owner) => Some(Self::Dependencies),
                true => Some(Self::Nobody),
                false => None,
            });
        }
        found
    }
}
