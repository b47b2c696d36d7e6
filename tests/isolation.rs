//! What a run may change, and what it finds when it starts.

use crate::kinds::check;
use crate::support::Project;
#[cfg(unix)]
use crate::support::{BINARY, Run};

#[test]
fn with_no_sandbox_the_checkout_and_its_history_are_still_safe() {
    let project = Project::with_lib(
        r#"pub fn sweep(keeps_history: bool) { if !keeps_history { drop(std::fs::remove_file(".git/HEAD")); } }
        pub fn golden(n: u8) { std::fs::write(env!("GOLDEN"), (n + 1).to_string()).unwrap() }
        #[test] fn runs() { sweep(true); golden(1); assert!(std::fs::exists(".git/HEAD").unwrap()); }"#,
    )
    .file(".cargo/config.toml", "[env]\nGOLDEN = { value = 'golden.txt', relative = true }")
    .file("golden.txt", "as it was")
    .committed();

    for flags in [&[][..], &["--no-sandbox"]] {
        let run = project.run(&[&["--fresh", "--format", "json"], flags].concat()).exits(0);

        assert_eq!([run.outcome("!", ""), run.outcome("+", "-")], ["killed", "survived"]);
        assert_eq!(project.git(&["status", "--porcelain"]), "");
    }
}

#[test]
fn no_verdict_depends_on_what_an_earlier_mutant_left() {
    let project = Project::with_lib(
        r#"pub const CHECKED: u32 = 9 + 4; //~ + - killed
        pub const UNUSED: u32 = 8 + 3; //~ + - missed
        pub fn tidy(is_on: bool) { if !is_on { return } drop(std::fs::remove_file("state")); } //~ ! _ missed
        pub fn save(is_on: bool) { if !is_on { return } drop(std::fs::write("state", "saved")); } //~ ! _ killed
        #[test] fn round_trip() { save(true); assert_eq!(std::fs::read_to_string("state").unwrap(), "saved"); tidy(true); }"#,
    )
    .file(
        "tests/it.rs",
        r#"#[test] fn scratch() {
            let folder = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("saves");
            std::fs::create_dir(&folder).unwrap();
            assert_eq!(subject::CHECKED, 13);
            std::fs::remove_dir(&folder).unwrap();
        }"#,
    );

    check(&project, &["-j", "1", "--no-doctests"]);
    check(&project, &["--fresh", "--no-sandbox", "--no-doctests"]);
}

#[test]
#[cfg(unix)]
fn the_copy_follows_modes_and_tagged_folders_and_outlives_a_locked_one() {
    use std::os::unix::fs::PermissionsExt;
    let project = Project::with_lib(
        r#"pub fn double(n: u32) -> u32 { n * 2 } //~ * + killed
        #[test] fn script() {
            use std::os::unix::fs::PermissionsExt;
            assert!(std::process::Command::new("./fixtures/check.sh").status().unwrap().success());
            std::fs::create_dir_all("locked/inner").unwrap();
            std::fs::set_permissions("locked", PermissionsExt::from_mode(0o555)).unwrap();
            assert_eq!(double(3), 6);
        }"#,
    )
    .file("fixtures/CACHEDIR.TAG", "Signature: 8a477f597d28d172789f06886806bc55")
    .file("fixtures/check.sh", "#!/bin/sh\n");
    project.text([]).exits(4);

    std::fs::set_permissions(project.root.join("fixtures/check.sh"), PermissionsExt::from_mode(0o755)).unwrap();

    check(&project, &[]);
}

#[test]
#[cfg(unix)]
fn a_compiler_that_dies_gives_no_verdict() {
    let project = Project::with_lib(
        "pub const SIZES: [u32; 2] = [9 + 4, 1];\n#[test] fn sizes() { assert_eq!(SIZES.len(), 2); }",
    );
    let rustc = project.script(
        "rustc",
        r#"for word; do case $word in *src/lib.rs) grep -q '9 *- *4' "$word" && [ -n "$DEATH" ] && kill -$DEATH $$;; esac; done
        exec rustc "$@""#,
    );
    let run = |death| {
        Run::of(
            project
                .command(BINARY)
                .args(["--format", "json"])
                .env("RUSTC", &rustc)
                .env("DEATH", death)
                .output()
                .unwrap(),
        )
    };

    run("KILL").exits(1).says("the compiler was killed");
    run("ABRT").exits(1).says("a mutant's build failed with no error in its code");

    assert_eq!(run("").exits(0).outcome("+", "-"), "survived");
}

#[test]
#[cfg(unix)]
fn a_patch_that_cannot_be_written_whole_changes_nothing() {
    let project =
        Project::with_lib("pub mod z;\npub fn g(x: i64) -> i64 { x * 3 }\n#[test] fn t() { g(5); z::h(9); }\n")
            .file("src/z/mod.rs", "pub fn h(x: i64) -> i64 { x - 2 }\n");
    project.text([]).exits(0);
    let mut apply = project.command(BINARY);
    if cfg!(target_os = "linux") && rustix::process::geteuid().is_root() {
        // Root ignores modes unless it gives that right up.
        apply = project.command("setpriv");
        apply.args(["--bounding-set=-dac_override", "--inh-caps=-dac_override", BINARY]);
    }
    let (folder, before) = (project.root.join("src/z"), project.snapshot());
    let writable = folder.metadata().unwrap().permissions();
    let mut locked = writable.clone();
    locked.set_readonly(true);
    std::fs::set_permissions(&folder, locked).unwrap();

    let run = Run::of(apply.args(["suggest", "--apply", "--no-explore"]).output().unwrap());

    std::fs::set_permissions(&folder, writable).unwrap();
    run.exits(1).says("mod.rs, so no file was changed");
    assert!(before == project.snapshot());
}

#[test]
fn a_repository_is_copied_unless_it_ignores_the_workspace() {
    for (folder, is_copied) in [("crates/one", true), ("target/one", false)] {
        let test = format!(
            r#"#[test] fn sees() {{ assert_eq!(std::fs::symlink_metadata("../../top.txt").is_ok_and(|it| it.is_file()), {is_copied}); }}"#
        );
        let mut project = Project::empty()
            .file("top.txt", "")
            .file(format!("{folder}/Cargo.toml"), crate::support::manifest("2024", ""))
            .file(format!("{folder}/src/lib.rs"), test)
            .committed();
        project.root.push(folder);

        project.text(["mine", "--no-explore", "--no-doctests"]).exits(0);
    }
}
