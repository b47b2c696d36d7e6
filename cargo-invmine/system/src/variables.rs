//! Tells the user's own variables from those that every shell, cargo or invmine sets.

use std::ffi::OsStr;

/// What cargo and invmine tell a program of itself. They are the same for every user.
const OF_THE_BUILD: [&str; 7] =
    ["CARGO_PKG_*", "CARGO_MANIFEST_*", "CARGO_BIN_*", "CARGO_CRATE_NAME", "OUT_DIR", "INVMINE_*", "RUST_MIN_STACK"];
/// Settings of the system, the terminal and the tools, none of which holds a secret.
#[rustfmt::skip]
const SETTINGS: &[&str] = &[
    "PATH", "HOME", "PWD", "SHELL", "TMPDIR", "TMP", "TEMP", "XDG_*", "LD_*", "DYLD_*", "MALLOC_*", "GLIBC_TUNABLES",
    "LANG", "LANGUAGE", "LC_*", "TZ", "TZDIR", "CI", "GITHUB_ACTIONS", "SSL_CERT_FILE", "SSL_CERT_DIR",
    "TERM", "TERM_PROGRAM", "TERMINFO*", "COLORTERM", "COLUMNS", "LINES", "NO_COLOR", "CLICOLOR*", "FORCE_COLOR",
    "CARGO", "CARGO_HOME", "CARGO_TARGET_*", "CARGO_TERM_*", "CARGO_INCREMENTAL", "CARGO_ENCODED_RUSTFLAGS",
    "RUSTC", "RUSTC_*", "RUSTDOC", "RUSTDOC_*", "RUSTFLAGS", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN", "NEXTEST*",
    "RUST_BACKTRACE", "RUST_LIB_BACKTRACE", "RUST_LOG", "RUST_LOG_STYLE", "RUST_TEST_*",
    "CC", "CXX", "AR", "CFLAGS", "CXXFLAGS", "LDFLAGS", "PKG_CONFIG*", "SOURCE_DATE_EPOCH",
];

fn is_among(name: &OsStr, patterns: &[&str]) -> bool {
    let matches = |pattern: &&str| match pattern.strip_suffix('*') {
        Some(start) => name.as_encoded_bytes().starts_with(start.as_bytes()),
        None => name == *pattern,
    };
    patterns.iter().any(matches)
}

pub fn describes_the_build(name: &OsStr) -> bool {
    is_among(name, &OF_THE_BUILD) || name == super::LIBRARY_PATH
}

pub fn may_hold_secret(name: &OsStr, value: &OsStr) -> bool {
    !value.is_empty() && !describes_the_build(name) && !is_among(name, SETTINGS)
}

#[test]
fn a_token_is_the_users_even_if_it_is_named_for_a_tool() {
    let is_users = |name: &str| may_hold_secret(name.as_ref(), "value".as_ref());
    assert!(
        ["API_TOKEN", "CARGO_REGISTRY_TOKEN", "RUST_API_KEY", "GITHUB_TOKEN", "PATH_SECRET"].into_iter().all(is_users)
    );
    assert!(!["PATH", "LC_ALL", "CARGO_MANIFEST_DIR", "RUST_BACKTRACE"].into_iter().any(is_users));
}
