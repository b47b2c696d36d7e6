//! Compiles the runtime beforehand, for the projects that use the same compiler as this build.

use invmine_runtime::source;
use std::{env, error::Error, fs, path::PathBuf, process::Command};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    for (path, text) in source::FILES {
        let path = out.join("src").join(path);
        fs::create_dir_all(path.parent().unwrap_or(&out))?;
        fs::write(path, text)?;
    }
    let mut compilers = Vec::new();
    for (name, drives) in [("idle", false), ("driving", true)] {
        let mut rustc = Command::new(env::var("RUSTC")?);
        rustc.args(source::flags(drives)).arg(out.join("src/lib.rs")).arg(format!("-Cmetadata={name}"));
        rustc.arg(format!("--remap-path-prefix={}=invmine/runtime", out.display()));
        compilers.push(rustc.arg("-o").arg(out.join(format!("{name}.rlib"))).spawn()?);
    }
    for mut compiler in compilers {
        compiler.wait()?.success().then_some(()).ok_or("cannot compile the runtime")?;
    }
    Ok(())
}
