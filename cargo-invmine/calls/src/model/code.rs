//! Generated code with gaps, which a driver and a written test each fill in their own way.
//!
//! `‹a::B›` is a path, which a test may import. It starts with `crate` if it is the project's.
//! `§0` is the first argument. `¶` stands before a closure, which only a driver must mark `move`.

/// The helper that runs a future which needs no runtime. It is a path, so that a test file gets it once.
pub const BLOCK_ON: &str = "block_on";

pub fn path(path: &str) -> String {
    format!("‹{path}›")
}

pub fn paths(code: &str) -> impl Iterator<Item = &str> {
    code.split('‹').skip(1).filter_map(|rest| rest.split('›').next())
}

pub fn with_paths(code: &str, mut spell: impl FnMut(&str) -> String) -> String {
    let mut parts = code.split('‹');
    let mut text = parts.next().unwrap_or_default().to_owned();
    for (path, rest) in parts.filter_map(|part| part.split_once('›')) {
        text += &(spell(path) + rest);
    }
    text
}

pub fn with_arguments(code: &str, mut spell: impl FnMut(usize) -> String) -> String {
    let mut parts = code.split('§');
    let mut text = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (digits, rest) = part.split_at(part.bytes().take_while(u8::is_ascii_digit).count());
        text += &(spell(digits.parse().unwrap_or(0)) + rest);
    }
    text
}

pub fn last_name(path: &str) -> &str {
    path.rsplit("::").next().unwrap_or(path)
}

/// As a reader is shown it, with each path cut to its last name.
pub fn readable(code: &str) -> String {
    with_paths(code, |path| last_name(path).to_owned())
}

/// The path of the helper that runs one of the package's programs.
pub fn program_helper(program: &str) -> String {
    format!("{PROGRAM_VARIABLE}{program}::{}_output", program.replace('-', "_").to_lowercase())
}

/// The source of the function, if the path is that of a helper.
pub fn helper(path: &str) -> Option<String> {
    if path == BLOCK_ON {
        return Some(BLOCK_ON_SOURCE.into());
    }
    let (variable, name) = path.split_once("::").filter(|_| path.starts_with(PROGRAM_VARIABLE))?;
    Some(PROGRAM_SOURCE.replace("@VARIABLE", variable).replace("@NAME", name))
}

/// Cargo tells integration tests where each program is, in a variable that starts so.
const PROGRAM_VARIABLE: &str = "CARGO_BIN_EXE_";

const PROGRAM_SOURCE: &str = "/// The program's stdout if it succeeds, and else its stderr.
fn @NAME(arguments: &[&str], input: &[u8]) -> std::result::Result<String, String> {
    use std::io::Write;
    use std::process::{Command, Stdio};

    let mut command = Command::new(env!(\"@VARIABLE\"));
    command.args(arguments).env_clear().stdin(Stdio::piped());
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    // It may end without reading.
    let _ = child.stdin.take().unwrap().write_all(input);
    let output = child.wait_with_output().unwrap();
    match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).into()),
        false => Err(String::from_utf8_lossy(&output.stderr).into()),
    }
}";

pub const BLOCK_ON_SOURCE: &str = "fn block_on<F: std::future::Future>(future: F) -> F::Output {
    let mut future = std::pin::pin!(future);
    let mut context = std::task::Context::from_waker(std::task::Waker::noop());
    for _ in 0..1000 {
        if let std::task::Poll::Ready(output) = future.as_mut().poll(&mut context) {
            return output;
        }
    }
    panic!(\"the future is never ready\")
}";
