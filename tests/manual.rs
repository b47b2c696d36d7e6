//! Every command in the manual and in `--help` works as it is written.

use crate::examples::{example, quick_queue};
use crate::support::{BINARY, Project, Run, repository};
use std::path::Path;

/// `.ci/run` and `.ci/release` run these, which build or measure invmine itself.
const OF_THE_REPOSITORY: [&str; 5] = ["cargo run ", "cargo test  ", "cargo install ", "benches/", ".ci/"];
/// Grid Engine's part: one run of the script for each task of `-t 1-N`.
const QSUB: &str = r#"qsub() {
    script=$(cat); tasks=$(echo "$*" | sed 's/.*-t 1-\([0-9]*\).*/\1/')
    for task in $(seq "$tasks"); do SGE_TASK_ID=$task sh -ec "$script"; done
}"#;

/// The lines of a page's `sh` blocks.
pub fn commands(page: &str) -> Vec<String> {
    let text = std::fs::read_to_string(repository().join(page)).unwrap();
    let blocks = text.split("```").skip(1).step_by(2).filter_map(|block| block.strip_prefix("sh"));
    let lines = blocks.flat_map(str::lines).filter(|line| !OF_THE_REPOSITORY.iter().any(|own| line.starts_with(own)));
    lines.filter(|line| !line.is_empty()).map(String::from).collect()
}

/// Runs them in order, in one shell.
fn run(project: &Project, commands: &[String]) {
    let inherited = std::env::var_os("PATH").unwrap();
    let path = [Path::new(BINARY).parent().unwrap().to_owned()].into_iter().chain(std::env::split_paths(&inherited));
    let mut shell = project.command("sh");
    shell.arg("-exc").arg(format!("{QSUB}\n{}", commands.join("\n"))).env("BROWSER", "true");
    Run::of(shell.env("PATH", std::env::join_paths(path).unwrap()).output().unwrap()).exits(0);
}

/// Each page's commands, on the example that the page names. tests/slurm.rs runs those for Slurm.
fn follow(pages: &[&str], name: &str) {
    let mut all: Vec<String> = pages.iter().flat_map(|page| commands(page)).collect();
    all.retain(|command| !command.contains("--on slurm"));
    assert!(!all.is_empty());
    let project = if name == "queue" { quick_queue() } else { example(name) };
    run(&project.committed(), &all);
}

const PAGES: [(&[&str], &str); 4] = [
    (&["README.md"], "queue"),
    (&["docs/first-run.md", "docs/survivors.md", "docs/suggest.md", "docs/invariants.md", "docs/daikon.md"], "queue"),
    (&["docs/review.md", "docs/ci.md", "docs/protocols.md", "docs/locating.md", "docs/many-machines.md"], "journal"),
    (&["docs/tracing.md", "docs/large-projects.md", "docs/bugs.md"], "stack"),
];

#[test]
fn the_readme_leads_to_a_gate_that_passes() {
    follow(PAGES[0].0, PAGES[0].1);
}

#[test]
fn the_pages_on_the_queue_work() {
    follow(PAGES[1].0, PAGES[1].1);
}

#[test]
fn the_pages_on_the_journal_work() {
    follow(PAGES[2].0, PAGES[2].1);
}

#[test]
fn the_pages_on_the_stack_work() {
    follow(PAGES[3].0, PAGES[3].1);
}

#[test]
fn no_page_is_left_untried_and_every_link_leads_somewhere() {
    let docs = std::fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().file_name());
    let docs = docs.map(|name| format!("docs/{}", name.display())).filter(|name| name.ends_with(".md"));
    for page in docs.chain(["README.md", "ARCHITECTURE.md", "CHANGELOG.md"].map(String::from)) {
        assert!(commands(&page).is_empty() || PAGES.iter().any(|(tried, _)| tried.contains(&&*page)), "{page}");
        let path = repository().join(&page);
        let text = std::fs::read_to_string(&path).unwrap();
        for link in text.split("](").skip(1).filter_map(|rest| rest.split(')').next()).filter(|it| !it.contains("://"))
        {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let headings = std::fs::read_to_string(&target)
                .unwrap_or_default()
                .to_lowercase()
                .replace(['\'', '`'], "")
                .replace(' ', "-");
            assert!(
                target.exists() && (anchor.is_empty() || headings.contains(&format!("#-{anchor}\n"))),
                "{link} in {page}"
            );
        }
    }
}

#[test]
fn the_examples_in_help_work() {
    let project = quick_queue().committed();
    let overview = project.text(["--help"]).stdout;
    let listed = overview.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let mut names: Vec<&str> =
        listed.filter_map(|line| line.split_whitespace().next()).filter(|it| *it != "help").collect();
    // These replace the last run, or make it stale.
    names.sort_by_key(|name| ["accept", "check", "suggest", "review"].iter().position(|late| late == name));
    let examples = names.into_iter().flat_map(|name| {
        let help = project.text([name, "--help"]).stdout;
        let own: Vec<String> =
            help.lines().filter(|line| line.starts_with("  cargo invmine")).map(String::from).collect();
        assert!(!own.is_empty(), "`{name}` has no example");
        own
    });

    run(&project, &examples.collect::<Vec<_>>());

    assert!(project.read("_cargo-invmine").contains("--deny-new-survivors"));
}

#[test]
fn bash_completes_both_names() {
    let project = Project::empty();
    let complete = "eval \"$(\"$0\" completions bash)\"; COMP_WORDS=(cargo-invmine sug); COMP_CWORD=1
            $(complete -p cargo-invmine | grep -o '_cargo[^ ]*') cargo-invmine sug cargo-invmine; echo ${COMPREPLY[*]}";
    let after_cargo = "_own() { COMPREPLY=(own); }; complete -F _own cargo; eval \"$(\"$0\" completions bash)\"
            for COMP_CWORD in 3 1; do
                COMP_WORDS=(cargo invmine accept --rea)
                $(complete -p cargo | grep -o '_cargo[^ ]*') cargo --rea accept; echo ${COMPREPLY[*]}
            done";
    for (script, expected) in [(complete, "suggest"), (after_cargo, "--reason\nown")] {
        Run::of(project.command("bash").args(["-c", script, BINARY]).output().unwrap()).prints(expected);
    }
}
