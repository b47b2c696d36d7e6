//! The items that written tests may need beside them.

use super::Code;
use crate::code;

/// It runs a future: on a new runtime if the project has `tokio` by some name, and else on the test's thread.
pub fn block_on(tokio: Option<&str>) -> Code {
    Code::helper("block_on", tokio.map_or(BLOCK_ON.into(), |name| BLOCK_ON_TOKIO.replace("tokio", name)))
}

pub fn temporary_file() -> Code {
    Code::helper("TemporaryFile", TEMPORARY_FILE)
}

/// It runs one of the package's programs, perhaps beside a file of its own.
pub fn program_output(program: &str, with_file: bool) -> Code {
    let stem = program.replace('-', "_").to_lowercase();
    let command = format!("let mut command = std::process::Command::new(env!(\"CARGO_BIN_EXE_{program}\"));\n    ");
    let output_of = Code::helper("output_of", OUTPUT_OF);
    let result = "-> std::result::Result<String, String> {\n    ";
    if !with_file {
        let name = format!("{stem}_output");
        let signature = format!("fn {name}(arguments: &[&str], input: &[u8]) {result}");
        return Code::helper(&name, code![signature, command, output_of, "(command.args(arguments), input)\n}"]);
    }
    let name = format!("{stem}_output_with");
    let purpose = "/// Runs it beside a file. If it changes that file, the new text follows its output.\n";
    let signature = format!("fn {name}((name, text): (&str, &[u8]), arguments: &[&str], input: &[u8]) {result}");
    let file = code!["let file = ", temporary_file(), "::new(name, text);\n    "];
    let run = code!["let output = ", output_of, "(command.args(arguments), input)?;\n    "];
    Code::helper(&name, code![purpose, signature, file, command, IN_ITS_FOLDER, run, WITH_NEW_TEXT])
}

const IN_ITS_FOLDER: &str = "command.current_dir(file.path().parent().unwrap());\n    ";

const WITH_NEW_TEXT: &str = "let mut new_text = std::fs::read(file.path()).unwrap_or_default();
    if new_text == text {
        new_text.clear();
    }
    Ok(output + &String::from_utf8_lossy(&new_text))
}";

const OUTPUT_OF: &str = "/// The program's stdout if it succeeds, and else its stderr.
fn output_of(command: &mut std::process::Command, input: &[u8]) -> std::result::Result<String, String> {
    use std::io::Write;
    use std::process::Stdio;

    command.env_clear().stdin(Stdio::piped());
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    // It may end without reading.
    let _ = child.stdin.take().unwrap().write_all(input);
    let output = child.wait_with_output().unwrap();
    if output.status.success() {
        Ok(String::from_utf8_lossy(&output.stdout).into())
    } else {
        Err(String::from_utf8_lossy(&output.stderr).into())
    }
}";

const TEMPORARY_FILE: &str = "/// A file in a new folder. Both are removed when it is dropped.
struct TemporaryFile(std::path::PathBuf);

impl TemporaryFile {
    fn new(name: &str, contents: &[u8]) -> Self {
        use std::sync::atomic::{AtomicUsize, Ordering};

        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let number = COUNT.fetch_add(1, Ordering::Relaxed).to_string();
        let own = [module_path!(), &std::process::id().to_string(), &number].join(\"-\");
        let folder = std::env::temp_dir().join(own.replace(':', \"\"));
        std::fs::create_dir_all(&folder).unwrap();
        std::fs::write(folder.join(name), contents).unwrap();
        TemporaryFile(folder.join(name))
    }

    fn path(&self) -> &std::path::Path {
        &self.0
    }
}

impl Drop for TemporaryFile {
    fn drop(&mut self) {
        let _ = std::fs::remove_dir_all(self.0.parent().unwrap());
    }
}";

const BLOCK_ON_TOKIO: &str = "fn block_on<F: std::future::Future>(future: F) -> F::Output {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    builder.enable_all().build().unwrap().block_on(future)
}";

const BLOCK_ON: &str = "fn block_on<F: std::future::Future>(future: F) -> F::Output {
    struct Unpark(std::thread::Thread);
    impl std::task::Wake for Unpark {
        fn wake(self: std::sync::Arc<Self>) {
            self.0.unpark();
        }
    }
    let waker = std::sync::Arc::new(Unpark(std::thread::current())).into();
    let mut context = std::task::Context::from_waker(&waker);
    let mut future = std::pin::pin!(future);
    loop {
        match future.as_mut().poll(&mut context) {
            std::task::Poll::Ready(output) => return output,
            std::task::Poll::Pending => std::thread::park(),
        }
    }
}";
