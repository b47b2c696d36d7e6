//! `cargo invmine completions`.

use anyhow::Result;
use clap_complete::Shell;
use invmine_model::Status;
use invmine_report::text::print;

/// Cargo's own completion has no way to add a subcommand, so this stands before it.
const AFTER_CARGO_IN_BASH: &str = r#"
_cargo_invmine_completer() { complete -p "$1" 2>/dev/null | sed -n 's/.* -F \([^ ]*\) .*/\1/p'; }
complete -p cargo &>/dev/null || ! declare -F _completion_loader >/dev/null || _completion_loader cargo || true
[[ $(_cargo_invmine_completer cargo) == _cargo_invmine_or_other ]] || _cargo_invmine_other=$(_cargo_invmine_completer cargo)
_cargo_invmine_or_other() {
    local at=1
    [[ ${COMP_WORDS[1]} == +* ]] && at=2
    if [[ ${COMP_WORDS[at]} == invmine && $COMP_CWORD -gt $at ]]; then
        local COMP_WORDS=(cargo-invmine "${COMP_WORDS[@]:at+1}") COMP_CWORD=$((COMP_CWORD - at))
        "$(_cargo_invmine_completer cargo-invmine)" cargo-invmine "$2" "$3"
    elif [[ -n $_cargo_invmine_other ]]; then
        "$_cargo_invmine_other" "$@"
    fi
}
complete -F _cargo_invmine_or_other -o bashdefault -o default cargo
"#;

const AFTER_CARGO_IN_FISH: &str = r#"
function __fish_cargo_invmine_after_cargo
    complete -C (commandline -cp | string replace -r '^.*?\sinvmine\s' 'cargo-invmine ')
end
complete -c cargo -n '__fish_seen_subcommand_from invmine' -f -a '(__fish_cargo_invmine_after_cargo)'
"#;

/// In zsh, cargo's completion calls ours by its name. The other shells allow one completer for `cargo`.
pub fn completions(shell: Shell) -> Result<Status> {
    let mut script = Vec::new();
    // With a hyphen in the name, the script for bash completes no flag of a subcommand.
    let name = if shell == Shell::Bash { "cargo_invmine" } else { "cargo-invmine" };
    clap_complete::generate(shell, &mut crate::command(), name, &mut script);
    let script = String::from_utf8(script)?.replace("default cargo_invmine\n", "default cargo-invmine\n");
    let after_cargo = match shell {
        Shell::Bash => AFTER_CARGO_IN_BASH,
        Shell::Fish => AFTER_CARGO_IN_FISH,
        _ => "",
    };
    print(&(script + after_cargo)).map(|()| Status::Done)
}
