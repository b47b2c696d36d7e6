//! Small projects in temporary folders, and what the binary says of them.

use serde_json::Value;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::Mutex;

type Files = BTreeMap<PathBuf, Vec<u8>>;

pub const BINARY: &str = env!("CARGO_BIN_EXE_cargo-invmine");

/// A test that reaches no mutant, and makes invmine optimise the build.
pub const HEAVY_TEST: &str = "pub fn idle() {} #[test] fn heavy() { for _ in 0..200_000_000 { idle() } }";

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

pub fn manifest(edition: &str, rest: &str) -> String {
    format!("[package]\nname = \"subject\"\nversion = \"0.1.0\"\nedition = \"{edition}\"\n{rest}\n[workspace]\n")
}

pub struct Project {
    folder: tempfile::TempDir,
    /// Where commands run.
    pub root: PathBuf,
}

const NAME: &str = "my project";
const RUNTIME: &str = "target/invmine/runtime";

/// Compiling the runtime is a third of a small run, and it is compiled for one path. So a new project
/// takes over the path of one that has ended, and those files.
static VACATED: Mutex<Vec<(OsString, Files)>> = Mutex::new(Vec::new());

impl Drop for Project {
    fn drop(&mut self) {
        self.folder.disable_cleanup(true);
        let (path, runtime) = (self.folder.path(), self.folder.path().join(NAME).join(RUNTIME));
        let kept = runtime.exists().then(|| files(&runtime));
        if let (Ok(()), Some(kept)) = (fs::remove_dir_all(path), kept) {
            VACATED.lock().unwrap().push((path.file_name().unwrap().into(), kept));
        }
    }
}

impl Project {
    pub fn empty() -> Self {
        let Some((name, runtime)) = VACATED.lock().unwrap().pop() else {
            return Self::inside(tempfile::tempdir().unwrap());
        };
        let project = Self::inside(tempfile::Builder::new().prefix(&name).rand_bytes(0).tempdir().unwrap());
        runtime.into_iter().fold(project, |project, (path, bytes)| project.file(Path::new(RUNTIME).join(path), bytes))
    }

    fn inside(folder: tempfile::TempDir) -> Self {
        let root = folder.path().join(NAME);
        fs::create_dir(&root).unwrap();
        Self { folder, root }
    }

    /// With no `target` folder.
    pub fn cleaned(self) -> Self {
        _ = fs::remove_dir_all(self.root.join("target"));
        self
    }

    /// A package of one file. Unless that has an example, its manifest turns doctests off, which spares two compilers.
    pub fn with_lib(source: &str) -> Self {
        let rest = if source.contains("```") { "" } else { "[lib]\ndoctest = false" };
        Self::empty().file("Cargo.toml", manifest("2024", rest)).file("src/lib.rs", source)
    }

    /// A copy of a folder of this repository.
    pub fn copy_of(folder: &str) -> Self {
        let source = repository().join(folder);
        files(&source).into_iter().fold(Self::empty(), |project, (path, bytes)| project.file(path, bytes))
    }

    pub fn file(self, path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> Self {
        self.write(path, contents);
        self
    }

    pub fn write(&self, path: impl AsRef<Path>, contents: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    #[track_caller]
    pub fn edit(&self, path: &str, from: &str, to: &str) {
        assert!(self.read(path).contains(from), "no `{from}` in {path}");
        self.write(path, self.read(path).replace(from, to));
    }

    pub fn git(&self, arguments: &[&str]) -> String {
        let identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"];
        Run::of(self.command("git").args(identity).args(arguments).output().unwrap()).exits(0).stdout
    }

    /// Makes a repository of the project as it stands.
    pub fn committed(self) -> Self {
        self.write(".gitignore", "target\n");
        for command in [&["init", "-q"][..], &["add", "."], &["commit", "-qm", "Start"]] {
            self.git(command);
        }
        self
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    /// A path beside the project, which its tests find in `$OUTSIDE`.
    pub fn outside(&self) -> PathBuf {
        let path = self.folder.path().join("outside");
        fs::create_dir_all(&path).unwrap();
        path
    }

    /// Lets every run change what is in `$OUTSIDE`, for good.
    pub fn allowing_outside(self) -> Self {
        self.file(".cargo/invmine.toml", "allow-write = ['../outside']")
    }

    /// Puts a shell script beside the project.
    #[cfg(unix)]
    pub fn script(&self, name: &str, body: &str) -> PathBuf {
        let path = self.outside().join(name);
        // A file that we wrote ourselves could still be open in another test's child, and refuse to run.
        let write = r#"printf '#!/bin/sh\n%s\n' "$1" >"$0" && chmod +x "$0""#;
        assert!(Command::new("sh").args(["-c", write]).arg(&path).arg(body).status().unwrap().success());
        path
    }

    /// Every file but those that cargo builds.
    pub fn snapshot(&self) -> Files {
        files(&self.root)
    }

    /// A command that sees none of the settings of the build that runs these tests.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        for name in [
            "CARGO_TARGET_DIR",
            "CARGO_BUILD_BUILD_DIR",
            "RUSTFLAGS",
            "RUSTDOCFLAGS",
            "RUST_BACKTRACE",
            "RUST_TEST_THREADS",
            "CLICOLOR_FORCE",
            "CARGO_TERM_COLOR",
            "CARGO_TERM_QUIET",
            "NO_COLOR",
            "GITHUB_ACTIONS",
        ] {
            command.env_remove(name);
        }
        for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("NEXTEST")) {
            command.env_remove(name);
        }
        // For crates this small, the compiler's cache costs more than it saves.
        command.env("CARGO_INCREMENTAL", "0");
        command.current_dir(&self.root).env("OUTSIDE", self.outside());
        command
    }

    /// Runs `cargo invmine`, and checks that it leaves the checkout alone.
    pub fn text<const N: usize>(&self, arguments: [&str; N]) -> Run {
        self.run(&arguments)
    }

    /// As [`text`](Self::text), with `--format json`.
    pub fn invmine<const N: usize>(&self, arguments: [&str; N]) -> Run {
        self.run(&[&arguments[..], &["--format", "json"]].concat())
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        let before = self.snapshot();
        let run = self.writing(arguments);
        assert!(before == self.snapshot(), "the checkout changed");
        run
    }

    /// Runs a command that may write to the checkout.
    pub fn writing(&self, arguments: &[&str]) -> Run {
        let run = Run::of(self.command(BINARY).arg("invmine").args(arguments).output().unwrap());
        assert!(!run.stderr.contains("thread 'main' panicked") && run.exit_code != Some(101), "{}", run.stderr);
        run
    }
}

pub fn files(root: &Path) -> Files {
    let (mut found, mut pending) = (BTreeMap::new(), vec![root.to_owned()]);
    while let Some(folder) = pending.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_file() {
                found.insert(path.strip_prefix(root).unwrap().to_owned(), fs::read(&path).unwrap());
            } else if !path.is_symlink()
                && !path.ends_with("target")
                && !path.ends_with(".git")
                && !path.join("invmine").exists()
            {
                pending.push(path);
            }
        }
    }
    found
}

pub struct Run {
    pub exit_code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(output: Output) -> Self {
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Self { exit_code: output.status.code(), stdout, stderr }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.exit_code, Some(code), "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "no `{text}` in:\n{}{}", self.stdout, self.stderr);
        self
    }

    /// Checks stderr.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no `{text}` in:\n{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("no JSON in:\n{}{}", self.stdout, self.stderr))
    }

    #[track_caller]
    pub fn list(&self, key: &str) -> Vec<Value> {
        self.json()[key].as_array().unwrap_or_else(|| panic!("no `{key}`:\n{}", self.stderr)).clone()
    }

    /// The only mutant that makes this edit.
    #[track_caller]
    pub fn mutant(&self, from: &str, to: &str) -> Value {
        let mut found = self.list("mutants");
        found.retain(|mutant| mutant["from"] == from && mutant["to"] == to);
        assert_eq!(found.len(), 1, "`{from}` to `{to}` in {}", self.stdout);
        found.remove(0)
    }

    #[track_caller]
    pub fn outcome(&self, from: &str, to: &str) -> String {
        text(&self.mutant(from, to)["outcome"])
    }

    #[track_caller]
    pub fn function(&self, name: &str) -> Value {
        let found = self.list("functions").into_iter().find(|function| function["name"] == name);
        found.unwrap_or_else(|| panic!("no `{name}` in {}", self.stdout))
    }

    #[track_caller]
    pub fn invariants(&self, name: &str) -> Vec<String> {
        self.function(name)["invariants"].as_array().unwrap().iter().map(|each| text(&each["text"])).collect()
    }

    #[track_caller]
    pub fn finds(&self, name: &str, expected: &[&str]) {
        let found = self.invariants(name);
        assert!(expected.iter().all(|text| found.iter().any(|each| each == text)), "{expected:?} in {found:#?}");
    }
}

#[track_caller]
pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is not a string")).to_owned()
}

#[cfg(unix)]
pub fn wait_for<T>(what: &str, mut found: impl FnMut() -> Option<T>) -> T {
    use std::time::{Duration, Instant};
    let started = Instant::now();
    loop {
        assert!(started.elapsed() < Duration::from_secs(180), "{what} never happened");
        match found() {
            Some(value) => return value,
            None => std::thread::sleep(Duration::from_millis(10)),
        }
    }
}
