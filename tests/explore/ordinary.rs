//! Tests for code that takes other crates' types, files and sockets, and for projects whose tests have a style.

use super::{cargo, column, still_missed};
use crate::support::{Project, manifest, text};

/// Gives the patch, once the patched project passes its tests and misses no mutant.
fn fixed(project: &Project, operators: &str) -> String {
    project.invmine(["--operators", operators]).exits(0);
    let run = project.writing(&["suggest", "--apply", "--format=json"]).exits(0);
    let patch = text(&run.json()["patch"]);
    let missed = still_missed(&project.invmine(["--operators", operators]).exits(0));
    assert_eq!(missed, [].into(), "{patch}{}", run.stderr);
    patch
}

const UNITS: &str = "
pub struct Grams(u16);
impl Grams {
    pub fn new(count: u16) -> Self { Self(count) }
    pub fn count(&self) -> u16 { self.0 }
}
pub struct Packet(Vec<u8>);
impl From<&[u8]> for Packet { fn from(bytes: &[u8]) -> Self { Self(bytes.into()) } }
impl From<u8> for Packet { fn from(byte: u8) -> Self { Self(vec![byte]) } }
impl Packet { pub fn size(&self) -> usize { self.0.len() } }
";

const ON_UNITS: &str = r#"
pub struct Option(pub u8);
impl std::ops::Shl<u8> for Option { type Output = bool; fn shl(self, by: u8) -> bool { self.0 > by } }

pub fn is_heavy(weight: &units::Grams) -> bool { weight.count() > 900 }
pub fn is_long(packet: units::Packet) -> bool { packet.size() > 3 }

pub trait Scale { fn reading(&self) -> u8; }
pub fn is_loaded(scale: &dyn Scale) -> bool { scale.reading() > 40 }

pub fn is_more(input: &mut impl std::io::BufRead) -> bool { input.fill_buf().is_ok_and(|bytes| bytes.len() > 2) }
pub fn is_full(path: &std::path::Path) -> bool { std::fs::read(path).is_ok_and(|bytes| bytes.len() > 5) }
pub fn is_bare(triple: &str) -> bool { triple.split('-').nth(2).is_some_and(|system| system == "freestanding") }

#[test]
fn runs() {}
"#;

#[test]
fn other_crates_types_traits_and_files_get_tests() {
    let project = Project::empty()
        .file("Cargo.toml", manifest("2021", "[dependencies]\nunits = { path = 'units' }"))
        .file("src/lib.rs", ON_UNITS)
        .file("units/Cargo.toml", "[package]\nname = 'units'\nversion = '0.1.0'\nedition = '2021'")
        .file("units/src/lib.rs", UNITS);

    let patch = fixed(&project, "ROR,BODY");

    for part in [
        "Grams::new(900)",
        "Packet::from(&b\"aaa\"[..])",
        "impl Scale for FixedScale",
        "TemporaryFile::new(",
        "--freestanding",
    ] {
        assert!(patch.contains(part), "{part}: {patch}");
    }
}

const SERVICE: &str = r#"
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

pub async fn serve(listener: TcpListener) {
    let (mut socket, _) = listener.accept().await.unwrap();
    while let Ok(byte) = socket.read_u8().await {
        socket.write_u8(u8::from(byte > 77)).await.unwrap();
    }
}

pub async fn ask(address: std::net::SocketAddr, byte: u8) -> std::io::Result<u8> {
    let mut socket = TcpStream::connect(address).await?;
    socket.write_u8(byte).await?;
    socket.read_u8().await
}
"#;

const OF_SERVICE: &str = r#"
async fn start() -> std::net::SocketAddr {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(subject::serve(listener));
    address
}

#[tokio::test]
async fn answers() {
    let address = start().await;
    assert!(subject::ask(address, 1).await.is_ok());
}
"#;

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only there may generated calls listen")]
fn an_async_test_starts_its_server_as_the_others_do() {
    let tokio = "[dependencies]\ntokio = { version = '1', features = ['rt', 'net', 'io-util', 'macros'] }";
    let project = Project::empty()
        .file("Cargo.toml", manifest("2021", tokio))
        .file("src/lib.rs", SERVICE)
        .file("tests/service.rs", OF_SERVICE);

    let patch = fixed(&project, "ROR");

    for part in ["#[tokio::test]", "let address = start().await;", "ask(address, 77).await"] {
        assert!(patch.contains(part), "{part}: {patch}");
    }
}

const COUNTER: &str = r#"
fn is_long(text: &str, limit: usize) -> bool { text.len() > limit }

fn main() {
    let words: Vec<String> = std::env::args().skip(1).collect();
    let Some(Ok(text)) = words.first().map(std::fs::read_to_string) else { return println!("Options:\n  --lines\n  --words") };
    match words.get(1).map(String::as_str) {
        Some("--lines") => println!("{}", text.lines().count() + 10),
        _ => println!("{}", is_long(&text, 1 << 20)),
    }
}

#[cfg(test)]
mod tests;
"#;

const WITH_HELPER: &str = r#"
fn check(text: &str, limit: usize, expected: bool) {
    assert_eq!(crate::is_long(text, limit), expected);
}

#[test]
fn long() {
    check("abcdef", 2, true);
}
"#;

const WITH_MACRO: &str = r#"
macro_rules! counts {
    ($name:ident, $words:expr, $expected:expr) => {
        #[test]
        fn $name() {
            let file = std::env::temp_dir().join(format!("{}-{}.txt", stringify!($name), std::process::id()));
            std::fs::write(&file, "one\ntwo\n").unwrap();
            let output = std::process::Command::new(env!("CARGO_BIN_EXE_subject")).arg(&file).args($words).output();
            std::fs::remove_file(file).unwrap();
            assert_eq!(String::from_utf8(output.unwrap().stdout).unwrap(), $expected);
        }
    };
}

counts!(short, ["--words"], "false\n");
"#;

#[test]
#[cfg_attr(not(all(target_os = "linux", target_env = "gnu")), ignore = "only there are a program's runs seen")]
fn a_program_that_requires_a_feature_gets_tests_with_the_helpers_and_macros_of_the_old() {
    let features = "[features]\ndefault = ['full']\nfull = ['cli']\ncli = []";
    let target = "[[bin]]\nname = 'subject'\npath = 'src/main.rs'\nrequired-features = ['cli']";
    let project = Project::empty()
        .file("Cargo.toml", manifest("2021", &format!("{features}\n{target}")))
        .file("src/main.rs", COUNTER)
        .file("src/tests/mod.rs", "mod lengths;")
        .file("src/tests/lengths.rs", WITH_HELPER)
        .file("tests/cli.rs", WITH_MACRO);

    let patch = fixed(&project, "AOR,ROR");

    assert!(project.read("src/tests/lengths.rs").contains("check(\"\", 0, false);"), "{patch}");
    assert!(project.read("tests/cli.rs").contains(r#"counts!(output_with_lines, ["--lines"], "12\n");"#), "{patch}");
}

const SHARED: &str = r#"
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
static LEVEL: AtomicU8 = AtomicU8::new(0);
static HOME: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| std::env::var("HOME").is_ok());

pub fn raise(by: u8) -> bool { LEVEL.fetch_add(by, Relaxed) > 9 }
pub fn at_home(n: u8) -> bool { *HOME != (n > 3) }
pub fn read(n: usize) -> bool { std::io::stdin().read_line(&mut String::new()).unwrap_or(0) < n }
pub fn is_warm(n: u8) -> bool { if n % 8 == 7 { std::env::var("HOME").is_ok() } else { n > 20 } }

pub struct Home(String);
impl Home {
    pub fn find() -> Self { Self(std::env::var("HOME").unwrap_or_default()) }
    pub fn is_deep(&self) -> bool { self.0.len() > 30 }
}

#[cfg(feature = "wide")]
mod wide { pub fn is_wide(n: u8) -> bool { n > 80 } }
#[cfg(feature = "wide")]
pub use wide::is_wide;

#[test]
fn runs() {}
"#;

#[test]
#[cfg_attr(not(all(target_os = "linux", target_env = "gnu")), ignore = "only there is it seen what a call reads")]
fn a_test_passes_with_default_features_and_depends_on_no_static_variable_or_input() {
    let features = "[features]\nwide = []\n[[bin]]\nname = 'tool'\npath = 'src/main.rs'\nrequired-features = ['wide']";
    let project = Project::empty()
        .file("Cargo.toml", manifest("2021", features))
        .file("src/lib.rs", SHARED)
        .file("src/main.rs", "fn main() { println!(\"{}\", std::env::args().count() > 1) }");
    project.invmine(["--operators=ROR", "--features=wide"]).exits(0);

    let run = project.writing(&["suggest", "--apply", "--format=json"]).exits(0);

    let tested = ["is_warm", "is_wide", "tool"].map(String::from);
    assert_eq!(column(&run.list("suggestions"), "function"), tested.into(), "{}", run.stdout);
    let uncalled = ["Home::find", "Home::is_deep", "at_home", "raise", "read"];
    assert_eq!(column(&run.list("uncalled"), "function"), uncalled.map(String::from).into());
    let reasons = column(&run.list("uncalled"), "reason");
    assert!(reasons.contains("its `Home` would come from `Home::find`, which cannot be called"), "{reasons:?}");
    let plain = cargo(&project, &["test"]).exits(0);
    assert!(!plain.stderr.contains("warning"), "{}", plain.stderr);
}
