//! Colour, quiet, closed pipes and the browser.

use crate::shards::LIBRARY;
use crate::support::{BINARY, Project, Run};

#[test]
fn colour_and_quiet_behave_as_in_cargo() {
    let project = Project::with_lib(LIBRARY);
    let is_coloured = |arguments: &[&str], variables: &[(&str, &str)]| {
        let run = Run::of(project.command(BINARY).args(arguments).envs(variables.iter().copied()).output().unwrap());
        [run.stdout, run.stderr].map(|text| text.contains('\u{1b}'))
    };

    assert_eq!(is_coloured(&[], &[]), [false; 2]);
    assert_eq!(is_coloured(&[], &[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]), [false; 2]);
    assert_eq!(is_coloured(&["--color=always"], &[("NO_COLOR", "1")]), [true; 2]);
    assert_eq!(is_coloured(&["--format=json"], &[("CARGO_TERM_COLOR", "always")]), [false, true]);
    assert_eq!(is_coloured(&["--color=never"], &[("CARGO_TERM_COLOR", "always")]), [false; 2]);
    assert_eq!(project.text(["-q"]).prints("Kill rate").stderr, "");
    project.text(["-q", "--min-kill-rate", "100"]).exits(2).says("error: the kill rate");
    project.text(["-q", "list"]).exits(0).prints("replace * with +");
    project.text(["--fresh", "list"]).exits(1).says("after the command");
}

#[test]
fn a_closed_pipe_changes_no_exit_status() {
    let project = Project::with_lib(LIBRARY);
    for (arguments, status) in
        [(&["--min-kill-rate", "100"][..], 2), (&["list"], 0), (&["completions", "fish"], 0), (&["-h"], 0)]
    {
        let (_, closed) = std::io::pipe().unwrap();
        let mut command = project.command(BINARY);
        command.args(arguments).stdout(closed.try_clone().unwrap()).stderr(closed);

        assert_eq!(command.status().unwrap().code(), Some(status), "{arguments:?}");
    }
}

#[cfg(unix)]
#[test]
fn open_hands_the_page_to_the_browser() {
    use std::os::unix::fs::PermissionsExt;
    let project = Project::with_lib(LIBRARY).file("../outside/browser", "#!/bin/sh\ncp \"$1\" \"$OUTSIDE/opened\"");
    let browser = project.outside().join("browser");
    std::fs::set_permissions(&browser, PermissionsExt::from_mode(0o755)).unwrap();
    let open = |browser| Run::of(project.command(BINARY).arg("--open").env("BROWSER", browser).output().unwrap());

    open(browser).exits(0);

    let page = project.read("target/invmine/report.html");
    crate::support::wait_for("the page", || {
        std::fs::read_to_string(project.outside().join("opened")).ok().filter(|it| *it == page)
    });
    open("no-such-browser".into()).exits(0).says("open it yourself");
}
