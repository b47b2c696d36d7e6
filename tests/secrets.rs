//! What a test reads of the user's is written down nowhere, however the code encodes it.

use crate::support::{BINARY, Project, Run, files, manifest};

const TOKEN: &str = "tokQx91LmZ";
const PIN: &str = "482913";
const PASSWORD: &str = "pwZk38PwRt";

/// Each function has a survivor that changes its result, and so is shown with a call.
const CLIENT: &str = r#"
    pub fn header(token: &str) -> String { format!("Bearer {}", token.chars().rev().collect::<String>()) }
    pub fn key(token: &str) -> Vec<u8> { token.bytes().collect() }
    pub fn pin(digits: &str) -> u64 { digits.parse().unwrap_or_default() }
    pub fn is_weak(pin: u64) -> bool { pin < 5 }
    pub fn password() -> String { std::fs::read_to_string(".env").unwrap_or_default() }
    pub fn tries(retries: u32) -> u32 { retries + 1 }
    pub fn greet(name: &str) -> String { format!("Hello {name}") }
    #[cfg(test)] mod tests {
        use {super::*, std::env::var};
        #[test] fn variable() {
            let token = var("API_TOKEN").unwrap();
            for _ in 0..9 { header(&token); }
            key(&token);
            is_weak(pin(&var("PIN").unwrap()));
            tries(3);
        }
        #[test] fn ignored_file() { password(); }
        #[test] fn child() {
            let printed = std::process::Command::new("sh").args(["-c", "echo $API_TOKEN"]).output();
            header(&String::from_utf8(printed.map(|it| it.stdout).unwrap_or_default()).unwrap());
        }
        #[test] fn tracked_file() {
            assert!(var("NOT_SET").is_err());
            greet(&std::fs::read_to_string("name.txt").unwrap());
        }
    }"#;

fn project(source: &str) -> Project {
    let project = Project::with_lib(source).file("name.txt", "Ada").committed();
    project.file(".gitignore", "target\n.env\n").file(".env", PASSWORD)
}

fn run(project: &Project, arguments: &[&str]) -> Run {
    Run::of(project.command(BINARY).args(arguments).envs([("API_TOKEN", TOKEN), ("PIN", PIN)]).output().unwrap())
}

#[track_caller]
fn assert_clean(place: &str, bytes: &[u8]) {
    let (text, reversed) = (String::from_utf8_lossy(bytes), String::from_iter(TOKEN.chars().rev()));
    for secret in [TOKEN, &reversed, "116, 111, 107", PIN, PASSWORD] {
        assert!(!text.contains(secret), "`{secret}` is in {place}");
    }
}

/// All that is printed, committed or uploaded.
#[track_caller]
fn assert_nothing_leaks(project: &Project, runs: &[&Run]) {
    for run in runs {
        assert_clean("the output", format!("{}{}", run.stdout, run.stderr).as_bytes());
    }
    let output = project.root.join("target/invmine");
    let mut kept = Vec::from_iter(project.snapshot().into_iter().filter(|(path, _)| *path != *".env"));
    kept.extend(["cache", "traces"].iter().flat_map(|folder| files(&output.join(folder))));
    kept.extend(["report.json", "report.html"].map(|name| (name.into(), std::fs::read(output.join(name)).unwrap())));
    for (path, bytes) in kept {
        assert_clean(&path.to_string_lossy(), &bytes);
    }
}

#[test]
fn no_command_shows_or_stores_a_secret() {
    let project = project(CLIENT);
    let listing = "#[test] fn lists() { std::env::vars().for_each(|(_, value)| drop(subject::header(&value))); }";
    project.write("tests/listing.rs", listing);
    // As an earlier release left it.
    project.write("target/invmine/cache/0123456789abcdef/verdicts.jsonl", TOKEN);

    let text = run(&project, &["--all"]).exits(0).says("which may be secrets");
    assert_nothing_leaks(&project, &[&text]);
    let commands = [&["--format", "sarif"][..], &["export"], &["--no-sandbox"], &["accept"], &["suggest", "--apply"]];
    for command in commands {
        assert_nothing_leaks(&project, &[&run(&project, command).exits(0)]);
    }

    let text = text.prints(r#"key("".. (10 bytes))"#).prints("`tries(3)`");
    if cfg!(target_os = "linux") {
        text.prints(r#"greet("Ada")"#);
    }
}

#[test]
fn a_secret_that_only_a_mutant_reads_or_that_a_failure_prints_is_hidden() {
    let project = project(
        r#"pub fn token(is_offline: bool) -> String {
            if !is_offline { return std::env::var("API_TOKEN").unwrap() }
            if is_offline == false { return std::fs::read_to_string(".env").unwrap() }
            "none".into()
        }
        #[test] fn offline() { token(true); }"#,
    );

    let mutated = run(&project, &["--format", "json"]).exits(0).prints("(10 bytes)");
    assert_nothing_leaks(&project, &[&mutated]);

    project.edit("src/lib.rs", "token(true);", r#"assert_eq!(token(false), "");"#);
    let failed = run(&project, &[]).exits(4).says("test offline ... FAILED");
    assert_nothing_leaks(&project, &[&failed, &run(&project, &["locate", "--budget", "0"]).exits(0)]);
}

#[test]
fn a_secret_that_the_build_reads_is_hidden_and_rules_out_generated_calls() {
    let script = r#"fn main() { println!("cargo::rustc-env=BAKED={}", std::fs::read_to_string(".env").unwrap()); }"#;
    for (value, script) in [(r#"env!("API_TOKEN")"#, "fn main() {}"), (r#"env!("BAKED")"#, script)] {
        let project = project(&format!("pub fn token() -> &'static str {{ {value} }}\n#[test] fn t() {{ token(); }}"))
            .file("Cargo.toml", manifest("2024", "[lib]\ndoctest = false"))
            .file("build.rs", script);

        let runs = [&[][..], &["--fresh"]].map(|flags| run(&project, flags).exits(0));
        let suggested = run(&project, &["suggest", "--apply"]).exits(0).says("so no call is generated");

        assert_nothing_leaks(&project, &[&runs[0], &runs[1], &suggested]);
        assert!(project.root.join("target/invmine/build/holds-a-secret").exists());
    }
}

#[test]
fn accept_drops_what_an_earlier_lock_holds() {
    let project = project(CLIENT);
    run(&project, &["accept", "--no-explore"]).exits(0);
    let clean = project.read("invmine.lock");
    let leak = format!("[functions.password]\nobserved = ['result == \"{PASSWORD}\"']\n");
    let unasserted = format!(
        "\n[[functions.key.unasserted]]\ntest = 't'\ncall = 'key(\"{TOKEN}\")'\ngives = 'result.len() == 10'\n"
    );
    project.edit("invmine.lock", "[functions.password]\n", &leak);
    project.write("invmine.lock", project.read("invmine.lock") + &unasserted);

    let checked = run(&project, &["check", "--all"]);
    let accepted = run(&project, &["accept", "--no-explore"]).exits(0).says("dropped 2 values from invmine.lock");

    assert_nothing_leaks(&project, &[&checked, &accepted]);
    assert_eq!(project.read("invmine.lock"), clean);
}

#[test]
#[cfg(any(target_os = "linux", target_os = "macos"))]
fn generated_calls_get_none_of_the_users_variables() {
    let project = project(
        r#"pub fn everything(extra: u8) -> String {
            let variables = std::env::vars().filter(|(name, _)| name.starts_with("API"));
            format!("{:?} {}", Vec::from_iter(variables), extra / 2)
        }"#,
    );
    run(&project, &[]).exits(0);

    let suggested = run(&project, &["suggest", "--apply", "-v"]).exits(0).says("Explored");

    assert_nothing_leaks(&project, &[&suggested]);
}
