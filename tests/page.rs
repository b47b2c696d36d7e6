//! `report.html`, in headless Chromium.

use crate::examples::example;
use crate::support::{Project, Run, has_tool};
use serde_json::{Value, json};

const HELPERS: &str = r##"
    const seen = { errors: [] };
    addEventListener("error", (event) => seen.errors.push(event.message));
    const settle = () => new Promise((done) => setTimeout(done, 20));
    const visit = async (hash) => { location.hash = hash; await settle(); };
    const press = async (key) => { document.activeElement.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true })); await settle(); };
    const type = async (text) => { search.value = text; search.dispatchEvent(new Event("input")); await settle(); };
    const openAll = async () => { main.querySelectorAll("details").forEach((card) => (card.open = true)); await settle(); };
    const count = (selector) => main.querySelectorAll(selector).length;"##;

/// Runs a script in the project's page, and gives what it put in `seen`.
fn browse(project: &Project, script: &str) -> Value {
    let finish = "document.body.textContent = 'SEEN' + [...new TextEncoder().encode(JSON.stringify(seen))] + 'SEEN'";
    let page = project.read("target/invmine/report.html");
    project.write(
        "../outside/page.html",
        format!("{page}<script>(async () => {{ {HELPERS} {script}; {finish} }})()</script>"),
    );
    let mut command = project.command("chromium");
    command.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync", "--dump-dom"]);
    command.args(["--disable-background-networking", "--disable-component-update", "--virtual-time-budget=20000"]);
    #[cfg(unix)]
    command.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
    command.args(["--enable-logging=stderr", "--user-data-dir=../outside/profile", "../outside/page.html"]);
    let run = Run::of(command.output().unwrap()).exits(0);
    let bytes =
        run.stdout.split("SEEN").nth(1).and_then(|list| serde_json::from_str::<Vec<u8>>(&format!("[{list}]")).ok());
    let seen: Value = serde_json::from_slice(&bytes.unwrap_or_else(|| panic!("{}", run.stderr))).unwrap();
    assert_eq!(seen["errors"], json!([]));
    seen
}

#[track_caller]
fn assert_shows(text: &Value, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.as_str().unwrap().contains(part), "no `{part}` in {text}"));
}

#[test]
fn every_view_shows_the_run_and_the_keys_move_through_it() {
    if !has_tool("chromium") {
        return;
    }
    let project = example("queue");
    let run = project.invmine([]).exits(0);
    project.text(["suggest", run.mutant("self.pushed += 1;", "")["id"].as_str().unwrap()]).exits(0);
    project.text(["study", "-k", "3", "--runs", "2", "--sample", "5", "--controls", "0"]).exits(0);

    let seen = browse(
        &project,
        r##"for (const [index, { name }] of views.entries()) {
            await press(String(index + 1));
            await openAll();
            seen[name] = main.textContent;
            seen[name + " marks"] = count("svg path");
        }
        await visit("#source");
        await press("j");
        document.activeElement.click();
        seen.inline = main.querySelector(".inline").textContent;
        await visit("#mutants/statistical");
        await press("/");
        seen.isSearching = document.activeElement === search;
        await type("PUSHED deleted");
        seen.found = count("details");
        await press("Escape");
        const light = getComputedStyle(document.body).backgroundColor;
        await press("t");
        seen.changesTheme = light !== getComputedStyle(document.body).backgroundColor"##,
    );

    let rate = format!("{:.1}%", run.json()["summary"]["kill_rate"].as_f64().unwrap());
    assert_shows(&seen["overview"], &[&rate, "What to do first"]);
    assert_shows(
        &seen["findings"],
        &["42 -         self.pushed += 1;", "This call shows it:", "assert_eq!(queue.pushed(), 1);"],
    );
    assert_shows(&seen["source"], &["pub fn pop", "if old(self.len) == 0:"]);
    assert_shows(&seen["functions"], &["self.len <= self.capacity", "different calls"]);
    assert!(["functions", "protocols", "study"].iter().all(|view| seen[format!("{view} marks")].as_u64() > Some(5)));
    assert_shows(&seen["inline"], &["To do:"]);
    assert_eq!([&seen["isSearching"], &seen["found"], &seen["changesTheme"]], [&json!(true), &json!(1), &json!(true)]);
}

#[test]
fn source_and_traced_strings_stay_text_and_suspects_are_a_heat_map() {
    if !has_tool("chromium") {
        return;
    }
    let markup = "</script><!--<img src=x onerror=alert(1)>";
    let project = Project::with_lib(&format!(
        "\u{feff}pub fn tag(n: u8) -> String {{ \"🦀{markup}\".repeat(usize::from(n + 1)) }}\r
        pub fn spare() {{}}\r
        #[test] fn tags() {{ assert!(!tag(2).is_empty()); }}"
    ));
    let script = r##"seen.text = ""; seen.images = 0;
        for (const { name } of VIEWS) { await visit(name); await openAll(); seen.text += main.textContent; seen.images += count("img"); }
        await visit("#source");
        seen.hot = [...main.querySelectorAll(".row[style] > a")].map((link) => link.textContent)"##;

    project.text([]).exits(0);
    let passing = browse(&project, script);
    project.edit("src/lib.rs", "!tag", "tag");
    project.text(["locate", "--budget", "0"]).exits(0);
    let failing = browse(&project, script);

    assert_shows(&passing["text"], &[&format!("{markup}\".repeat(usize::from(n - 1))"), "is now \"🦀</script>"]);
    assert_eq!([&passing["images"], &passing["hot"], &failing["hot"]], [&json!(0), &json!([]), &json!(["1"])]);
    assert_shows(&failing["text"], &["run by tags"]);
}

#[test]
fn with_twenty_thousand_mutants_only_a_page_of_them_is_drawn() {
    if !has_tool("chromium") {
        return;
    }
    let project = Project::with_lib("pub fn next(a: u8) -> u8 { a + 1 }\n#[test] fn runs() { next(1); }");
    let mut shard = project.invmine(["--shard", "0/1"]).exits(0).json();
    let copy = |n: usize| {
        let mut mutant = shard["mutants"][0].clone();
        (mutant["id"], mutant["function"]) = (format!("{n:016}").into(), format!("f{n}_").into());
        mutant
    };
    (shard["mutants"], shard["shard"]["mutants"]) = ((0..20_000).map(copy).collect(), 20_000.into());
    project.write("../outside/shard.json", shard.to_string());
    project.text(["merge", "../outside/shard.json"]).exits(0);

    let seen = browse(
        &project,
        r##"seen.most = 0;
        for (const { name } of VIEWS) { await visit(name); seen.most = Math.max(seen.most, count("*")); }
        await visit("#mutants");
        await type("f19999_");
        seen.found = count("details")"##,
    );

    assert!(seen["most"].as_u64() < Some(3000) && seen["found"] == 1, "{seen}");
}
