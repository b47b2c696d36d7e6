use super::unjudged;
use crate::support::{Project, manifest, text};

/// Negating the guard, as a mutant does, destroys the user's file.
const CLEANER: &str = r#"pub fn clean(is_dry_run: bool) {
    let precious = std::path::Path::new(&std::env::var("OUTSIDE").unwrap()).join("precious");
    if !is_dry_run { drop((std::fs::write(precious.with_extension("new"), ""), std::fs::remove_file(&precious))); }
}
#[test] fn dry_run() { clean(true) }"#;

fn outside_files(project: &Project) -> Vec<String> {
    crate::support::files(&project.outside()).into_keys().map(|path| path.display().to_string()).collect()
}

#[test]
fn no_command_lets_a_mutant_change_a_file_outside_unless_the_user_does() {
    let project = Project::with_lib(CLEANER).file("../outside/precious", "mine");

    let mutant = project.invmine([]).exits(0).mutant("!", "");
    project.text(["verify", &text(&mutant["id"])]).exits(0);
    project.text(["--train", "--fresh"]).exits(0);

    assert_eq!(outside_files(&project), ["precious"]);
    assert_eq!(mutant["outcome"], "survived");
    assert!(!cfg!(target_os = "linux") || mutant["notes"].to_string().contains("which the sandbox refused"));
    for opening in [&["--no-sandbox"][..], &["--allow-write", "../outside"]] {
        project.write("../outside/precious", "mine");
        project.run(&[&["--fresh"], opening].concat()).exits(0);
        assert_eq!(outside_files(&project), ["precious.new"]);
    }
    project.text(["--allow-write", "absent"]).exits(1).says("cannot allow writes to absent");
}

#[test]
fn a_mutant_that_runs_inside_the_compiler_is_confined_too() {
    let source = r#"use proc_macro::TokenStream;
        fn precious() -> String { std::env::var("OUTSIDE").unwrap() + "/precious" }
        #[proc_macro] pub fn quiet(input: TokenStream) -> TokenStream {
            if !input.is_empty() { drop(std::fs::remove_file(precious())); }
            if input.to_string().len() > 5 { std::fs::remove_file(precious()).unwrap(); }
            "()".parse().unwrap()
        }"#;
    let project = Project::with_lib(source)
        .file("Cargo.toml", manifest("2024", "[lib]\nproc-macro = true\ndoctest = false"))
        .file("tests/it.rs", "#[test] fn expands() { subject::quiet!() }")
        .file("../outside/precious", "mine");

    let run = project.invmine(["--operators", "UOD,ROR", "-F", "delete !|with <= in"]).exits(0);

    assert_eq!(run.outcome("!", ""), "survived");
    assert!(unjudged(&run, ">", "<=").contains("--allow-write"));
    assert_eq!(outside_files(&project), ["precious"]);
}

#[test]
fn a_file_that_was_there_is_changed_only_by_a_test_with_no_mutant() {
    let project = Project::with_lib(
        r#"use std::io::Write;
        pub fn log(n: u8) -> u8 {
            let path = format!("{}/log", std::env::var("OUTSIDE").unwrap());
            write!(std::fs::File::options().append(true).open(path).unwrap(), "{}", n + 2).unwrap();
            n
        }
        #[test] fn logs() { log(5); }"#,
    )
    .file("../outside/log", "7");

    let run = project.invmine([]).exits(0);

    assert!(project.read("../outside/log").bytes().all(|digit| digit == b'7'));
    assert!(unjudged(&run, "+", "-").contains("--allow-write"));
    let allowed = project.invmine(["--allow-write", "../outside/log"]).exits(0);
    assert_eq!(allowed.outcome("+", "-"), "survived");
    assert!(project.read("../outside/log").contains('3'));
}

#[test]
#[cfg(target_os = "linux")]
fn a_test_that_adds_files_outside_is_judged_and_its_mutants_get_no_more() {
    let project = Project::with_lib(
        r#"use std::fs;
        pub fn save(n: u8, is_tidy: bool, slot: u8) -> String {
            let folder = std::path::PathBuf::from(std::env::var("OUTSIDE").unwrap());
            fs::create_dir(folder.join("draft")).unwrap();
            fs::write(folder.join("draft/log"), (n + 2).to_string()).unwrap();
            fs::rename(folder.join("draft"), folder.join("saved")).unwrap();
            fs::write(std::env::temp_dir().join("fixed name"), "").unwrap();
            if !is_tidy { fs::remove_file(folder.join("precious")).unwrap(); }
            if slot == 9 { fs::remove_file(folder.join("absent")).unwrap(); }
            fs::read_to_string(folder.join("saved/log")).unwrap()
        }
        #[test] fn saves() { assert_eq!(save(5, true, 0), "7") }"#,
    )
    .file("../outside/precious", "mine");

    let run = project.invmine([]).exits(0);
    project.text(["verify", &text(&run.mutant("+", "-")["id"])]).exits(0);

    assert_eq!([run.outcome("+", "-"), run.outcome("==", "!=")], ["killed", "killed"]);
    assert!(unjudged(&run, "!", "").contains("outside/precious` lets mutants do that"));
    assert_eq!(outside_files(&project), ["precious"]);
    assert!(!project.outside().join("saved").exists());
}

#[test]
#[cfg(target_os = "linux")]
fn no_other_way_to_a_file_is_open() {
    let project = Project::with_lib(
        r#"use std::{fs, os::fd::AsRawFd, os::unix::fs::{PermissionsExt, symlink}};
        unsafe extern "C" { fn prctl(option: i32, ...) -> i32; fn syscall(number: i64, ...) -> i64; }
        pub fn damage(is_safe: bool) -> bool {
            let (precious, temp) = (std::env::var("OUTSIDE").unwrap() + "/precious", std::env::temp_dir());
            if !is_safe {
                let opened = fs::File::open(&precious).unwrap();
                _ = fs::hard_link(&precious, temp.join("hard")).and_then(|()| fs::write(temp.join("hard"), ""));
                _ = symlink(&precious, temp.join("soft")).and_then(|()| fs::write(temp.join("soft"), ""));
                _ = fs::write(format!("/proc/self/fd/{}", opened.as_raw_fd()), "");
                _ = opened.set_modified(std::time::UNIX_EPOCH);
                _ = fs::rename(&precious, temp.join("moved"));
                _ = fs::remove_file(std::env::current_exe().unwrap());
                // PR_SET_DUMPABLE, and then io_uring_setup.
                unsafe { prctl(4, 0usize) };
                _ = fs::set_permissions(&precious, fs::Permissions::from_mode(0o400));
                return unsafe { syscall(425, 1usize, &mut [0u8; 120]) } >= 0;
            }
            false
        }
        #[test] fn safe() { assert!(!damage(true)) }"#,
    )
    .file("../outside/precious", "mine");
    let facts =
        || project.outside().join("precious").metadata().map(|it| (it.permissions(), it.modified().unwrap())).unwrap();
    let before = facts();

    let run = project.invmine(["--operators", "UOD"]).exits(0);

    assert_eq!(run.outcome("!", ""), "survived");
    assert_eq!((project.read("../outside/precious"), facts()), ("mine".into(), before));
}

#[test]
#[cfg(target_os = "linux")]
fn a_write_beside_the_workspace_goes_to_the_copy() {
    let project = Project::with_lib(
        r#"pub fn export(n: u8) { std::fs::write("../outside/limit", (n + 2).to_string()).unwrap() }
        #[test] fn exports() {
            assert_eq!(std::fs::read_to_string("../outside/limit").unwrap(), "mine");
            export(5);
            assert_eq!(std::fs::read_to_string("../outside/limit").unwrap(), "7");
        }"#,
    )
    .file("../outside/limit", "mine");

    assert_eq!(project.invmine([]).exits(0).outcome("+", "-"), "killed");

    assert_eq!(project.read("../outside/limit"), "mine");
}
