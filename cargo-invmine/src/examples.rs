//! The examples that end each command's `--help`.

use clap::Command;

/// The command, its arguments, and what they are for.
const EXAMPLES: [(&str, &str, &str); 32] = [
    ("run", "--open", "What the tests miss, and why, in a browser too"),
    ("run", "-f src/lib.rs --no-doctests", "One file, quickly"),
    ("run", "--tests -- --skip slow", "No doctests, and no test with `slow` in its name"),
    ("run", "--explore", "With a call that exposes each survivor"),
    ("run", "--min-kill-rate 50", "A gate on the kill rate"),
    ("run", "--since HEAD", "Only what uncommitted changes put in question"),
    ("run", "--shard 0/1 --format json > shard.json", "One part of the mutants"),
    ("review", "HEAD", "What uncommitted changes do and leave untested"),
    ("review", "HEAD --format markdown", "The same, as a comment for a pull request"),
    ("bugs", "", "Panics and broken laws, each with a test that fails"),
    ("bugs", "--budget 2 --format sarif", "A search of two seconds, for code scanning"),
    ("merge", "shard.json --min-kill-rate 50", "Join the shards, and apply a gate"),
    ("show", "Queue::push", "A function's invariants and survivors"),
    ("show", "--all --format sarif", "The last run, for code scanning"),
    ("list", "--operators ROR -F Queue::trim", "The changed comparisons in one function"),
    ("mine", "--all", "Every invariant that the tests show"),
    ("mine", "--format daikon", "The same, in Daikon's text"),
    ("suggest", "--invariants Queue::pop", "A function's invariants as assertions"),
    ("suggest", "--apply", "Write the missing tests"),
    ("accept", "--reason 'from before invmine'", "Write invmine.lock, with today's survivors"),
    ("check", "", "Fail if behaviour has left the baseline"),
    ("check", "--against HEAD", "What uncommitted changes do that no test shows"),
    ("locate", "--top 3 --budget 60", "Three suspects, with more time to find them"),
    ("protocols", "--type Queue --format mermaid", "One type's call order, as a diagram"),
    ("temporal", "", "The best rules of the built-in templates"),
    ("temporal", "--formula 'G(x -> XF y)'", "Each x that some y always follows"),
    ("verify", "--sample 2", "Check two verdicts with plain edits"),
    ("study", "-k 3 --runs 3 --sample 5", "A small study of three clusters against one"),
    ("export", "-o tests.dtrace.gz", "The tests' traces, for Daikon"),
    ("export", "--format texada", "The objects' histories, for Texada"),
    ("completions", "zsh > _cargo-invmine", "A file to put on zsh's fpath"),
    ("completions", "bash", "For `source` in .bashrc"),
];

fn text(command: &str, shown: &str) -> String {
    let own = EXAMPLES.iter().filter(|(name, ..)| *name == command);
    let lines = own.map(|(_, arguments, purpose)| {
        format!("\n  # {purpose}\n  cargo invmine {shown}{arguments}").trim_end().to_owned()
    });
    format!("Examples:{}", lines.collect::<String>())
}

pub fn add(root: Command) -> Command {
    root.after_help(text("run", "")).mut_subcommands(|command| {
        let examples = text(command.get_name(), &format!("{} ", command.get_name()));
        command.after_help(examples)
    })
}
