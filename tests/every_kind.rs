//! Every command works on every kind of package.

use crate::support::{Project, manifest};

const CODE: &str =
    "pub fn double(n: u8) -> u16 { u16::from(n) * 2 }\n#[test] fn doubles() { assert_eq!(double(3), 6); }\n";
const MAIN: &str = "fn main() { println!(\"{}\", double(std::env::args().count() as u8)); }\n";

fn package(rest: &str, file: &str, source: &str) -> Project {
    Project::empty().file("Cargo.toml", manifest("2024", rest)).file(file, source)
}

fn with_member(project: Project) -> Project {
    project.file("core/Cargo.toml", "[package]\nname = 'inner'\nedition = '2024'").file("core/src/lib.rs", CODE)
}

/// `file` holds [`CODE`].
fn try_every_command(project: Project, file: &str) {
    let project = project.committed();
    let lines = [
        "list --workspace",
        "mine --no-explore --workspace",
        "protocols --workspace",
        "temporal --workspace",
        "export --workspace",
        "locate --workspace",
        "study --no-explore --workspace --runs=2 --sample=1 --controls=1 -k3",
        "run --workspace --shard=0/1",
        "merge target/invmine/report.json",
        "show double",
        "verify --sample=1",
        "suggest --budget=0",
        "accept --no-explore --workspace",
        "check --workspace",
        "completions bash",
    ];
    for line in lines {
        project.writing(&Vec::from_iter(line.split(' '))).exits(0);
    }
    project.text(["bugs", "--workspace", "--budget=0"]).exits(if has_generated_calls(&project) { 0 } else { 1 });
    project.edit(file, "* 2", "<< 1");
    project.text(["review", "HEAD", "--budget=0"]).exits(0).prints("`double` is the same");
    project.edit(file, "<< 1", "+ 3");
    project.text(["check", "--against=HEAD", "--budget=0"]).exits(if has_generated_calls(&project) { 2 } else { 0 });

    let help = project.text(["--help"]).stdout;
    let commands =
        help.lines().skip_while(|line| *line != "Commands:").skip(1).map_while(|line| line.split_whitespace().next());
    for command in commands.filter(|command| !["bugs", "review", "help"].contains(command)) {
        assert!(lines.iter().any(|line| line.starts_with(command)), "`{command}` is not tried");
    }
}

/// No other crate can call a procedural macro's functions, or those of a library only for C.
fn has_generated_calls(project: &Project) -> bool {
    !["proc-macro", "['cdylib']"].iter().any(|kind| project.read("Cargo.toml").contains(kind))
}

#[test]
fn a_library() {
    try_every_command(package("", "src/lib.rs", CODE), "src/lib.rs");
}

#[test]
fn a_binary() {
    try_every_command(package("", "src/main.rs", &format!("{CODE}{MAIN}")), "src/main.rs");
}

#[test]
fn a_library_with_a_binary() {
    try_every_command(
        package("", "src/lib.rs", CODE).file("src/main.rs", format!("use subject::double;\n{MAIN}")),
        "src/lib.rs",
    );
}

#[test]
fn a_workspace_with_a_root_package() {
    let root = package("[dependencies]\ninner = { path = 'core' }", "src/lib.rs", "pub use inner::double;");
    try_every_command(with_member(root), "core/src/lib.rs");
}

#[test]
fn a_virtual_workspace() {
    let root = Project::empty().file("Cargo.toml", "[workspace]\nresolver = '3'\nmembers = ['core']");
    try_every_command(with_member(root), "core/src/lib.rs");
}

#[test]
fn a_service_on_tokio() {
    let service = "pub async fn answer(n: u8) -> u16 { tokio::spawn(async move { double(n) }).await.unwrap() }
        #[test] fn answers() {
            assert_eq!(tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(answer(3)), 6);
        }";
    let tokio = "[dependencies]\ntokio = { version = '1', features = ['rt'] }";
    try_every_command(package(tokio, "src/lib.rs", &format!("{CODE}{service}")), "src/lib.rs");
}

#[test]
fn a_cdylib() {
    try_every_command(package("[lib]\ncrate-type = ['cdylib', 'rlib']", "src/lib.rs", CODE), "src/lib.rs");
}

#[test]
fn a_proc_macro() {
    let source = CODE.replace("pub fn", "fn")
        + "#[proc_macro] pub fn six(_: proc_macro::TokenStream) -> proc_macro::TokenStream { double(3).to_string().parse().unwrap() }";
    let project = package("[lib]\nproc-macro = true", "src/lib.rs", &source);
    try_every_command(
        project.file("tests/six.rs", "#[test] fn is_six() { assert_eq!(subject::six!(), 6); }"),
        "src/lib.rs",
    );
}
