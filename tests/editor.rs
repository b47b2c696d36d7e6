//! Findings as the compiler's messages.

use crate::support::{Project, text};
use cargo_metadata::{Message, diagnostic::Diagnostic};

fn messages(stdout: &str) -> Vec<Diagnostic> {
    let mut all = Vec::from_iter(Message::parse_stream(stdout.as_bytes()).map(Result::unwrap));
    assert!(matches!(all.pop(), Some(Message::BuildFinished(_))), "{stdout}");
    let diagnostic = |it| if let Message::CompilerMessage(it) = it { it.message } else { panic!("{it:?}") };
    all.into_iter().map(diagnostic).collect()
}

#[test]
fn each_quick_fix_adds_a_test_that_catches_its_finding() {
    let source = "// Größe\r\npub fn is_full(len: u32) -> bool { len >= 8 }\r\npub fn area(side: u8) -> u32 { u32::from(side).pow(2) }\r\n\
        #[test] fn far_from_the_limit() { assert!(is_full(20) && !is_full(1)); }\r\n";
    let project = Project::with_lib(source);

    let found = messages(&project.text(["--message-format", "json"]).exits(0).stdout);

    let boundary = found.iter().find(|it| it.message.contains("`is_full`")).unwrap();
    assert_eq!(&source[boundary.spans[0].byte_start as usize..boundary.spans[0].byte_end as usize], ">=");
    assert_eq!((boundary.spans[0].line_start, boundary.spans[0].column_start, found.len()), (2, 40, 2));
    let mut fixes = Vec::from_iter(found.iter().flat_map(|it| &it.children).flat_map(|it| &it.spans));
    fixes.sort_by_key(|span| std::cmp::Reverse(span.byte_start));
    for span in fixes {
        let mut text = project.read(&span.file_name);
        text.replace_range(
            span.byte_start as usize..span.byte_end as usize,
            span.suggested_replacement.as_ref().unwrap(),
        );
        project.write(&span.file_name, text);
    }
    assert!(project.invmine([]).exits(0).list("mutants").iter().all(|mutant| text(&mutant["outcome"]) == "killed"));
    project.text(["list", "--message-format=json"]).exits(1).says("this command has no `--message-format`");
}
