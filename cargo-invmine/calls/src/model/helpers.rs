//! The functions that written tests may need beside them.

use super::Code;

/// It runs a future that needs no runtime.
pub fn block_on() -> Code {
    Code::Helper("block_on".into(), BLOCK_ON.into())
}

/// It runs one of the package's programs.
pub fn program_output(program: &str) -> Code {
    let name = format!("{}_output", program.replace('-', "_").to_lowercase());
    let source = PROGRAM_OUTPUT.replace("@PROGRAM", program).replace("@NAME", &name);
    Code::Helper(name, source)
}

const PROGRAM_OUTPUT: &str = "/// The program's stdout if it succeeds, and else its stderr.
fn @NAME(arguments: &[&str], input: &[u8]) -> std::result::Result<String, String> {
    use std::io::Write;
    use std::process::{Command, Stdio};

    let mut command = Command::new(env!(\"CARGO_BIN_EXE_@PROGRAM\"));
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

const BLOCK_ON: &str = "fn block_on<F: std::future::Future>(future: F) -> F::Output {
    let mut future = std::pin::pin!(future);
    let mut context = std::task::Context::from_waker(std::task::Waker::noop());
    for _ in 0..1000 {
        if let std::task::Poll::Ready(output) = future.as_mut().poll(&mut context) {
            return output;
        }
    }
    panic!(\"the future is never ready\")
}";
