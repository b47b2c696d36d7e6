//! `report.html`, in headless Chromium.

use crate::browser::Browser;
use crate::examples::example;
use crate::support::{Project, Run, text};
use serde_json::{Value, json};

#[track_caller]
fn assert_shows(text: &Value, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.as_str().unwrap().contains(part), "no `{part}` in {text}"));
}

#[test]
#[ignore = "needs Chromium"]
fn the_page_of_the_queue() {
    let project = example("queue");
    let run = project.invmine([]).exits(0);
    project.text(["suggest", run.mutant("self.pushed += 1;", "")["id"].as_str().unwrap()]).exits(0);
    project.text(["study", "--no-explore", "-k", "3", "--runs", "2", "--sample", "5", "--controls", "0"]).exits(0);
    let browser = &mut Browser::open(&project);

    every_view_shows_the_run(browser, &run);
    the_keys_move_through_it(browser);
    back_and_a_reload_keep_the_place(browser);
    filters_are_exact_and_any_address_shows_something(browser, &run);
    each_cluster_has_a_picture_of_its_own(browser);
    a_filter_is_typed_and_shows_wherever_it_acts(browser);
    a_long_listing_keeps_its_line(browser);
    tags_can_be_read(browser);
    tables_sort(browser);
    a_fix_compiles_as_copied(browser, &project);
    nothing_is_cut_off_on_a_phone(browser);
}

fn every_view_shows_the_run(browser: &mut Browser, run: &Run) {
    let mut seen = json!({});
    for (index, name) in browser.value("views.map((it) => it.name)").as_array().unwrap().iter().enumerate() {
        browser.press(&(index + 1).to_string());
        seen[text(name)] = browser.run("await openAll(); return [main.textContent, count('svg path')]");
    }

    let rate = format!("{:.1}%", run.json()["summary"]["kill_rate"].as_f64().unwrap());
    assert_shows(&seen["overview"][0], &[&rate, "What to do first"]);
    assert_shows(&seen["findings"][0], &["42 -         self.pushed += 1;", "This call shows it:"]);
    assert_shows(&seen["source"][0], &["pub fn pop", "if old(self.len) == 0:"]);
    assert_shows(&seen["functions"][0], &["self.len <= self.capacity", "Each axis is one traced value"]);
    assert!(["functions", "protocols", "study"].iter().all(|view| seen[view][1].as_u64() > Some(5)));
}

fn the_keys_move_through_it(browser: &mut Browser) {
    browser.load("#source");
    browser.press("j");
    browser.press("Enter");
    assert_shows(&browser.value("texts('.inline:not([hidden])').join()"), &["To do:"]);

    browser.load("#mutants/statistical");
    browser.type_in("/PUSHED deleted");
    assert_eq!(browser.value("[search.value, count('details')]"), json!(["PUSHED deleted", 1]));
    browser.type_in(" x9");
    assert_shows(&browser.value("main.textContent"), &["Nothing matches the search “PUSHED deleted x9”"]);

    browser.load("#mutants");
    browser.type_in("jjjk");
    browser.press("Enter");
    assert_eq!(browser.value("[...main.querySelectorAll('details')].findIndex((it) => it.open)"), 1);
}

fn back_and_a_reload_keep_the_place(browser: &mut Browser) {
    let place = "({ search: search.value, open: texts('details[open] > summary'), cards: count('details'), scrollY,
                    focus: document.activeElement.textContent, colour: getComputedStyle(document.body).backgroundColor })";
    browser.load("#mutants");
    let light = browser.value(place)["colour"].take();
    browser.click("#kind-killed");
    browser.type_in("/Queue");
    browser.press("Escape");
    browser.press("t");
    browser.click("details:nth-of-type(15) > summary");
    let link = "details[open] a[href^='#source']";
    browser
        .run(&format!("const it = main.querySelector({link:?}); it.scrollIntoView({{ block: 'center' }}); it.focus()"));
    let before = browser.value(place);
    assert!(before["scrollY"].as_f64() > Some(100.0) && before["colour"] != light, "{before}");
    assert_eq!((&before["search"], before["open"].as_array().unwrap().len()), (&"Queue".into(), 1));

    browser.click(link);
    assert_eq!(browser.value("document.activeElement.className"), "row target");
    assert_eq!(browser.value(place)["colour"], before["colour"]);
    browser.back();
    assert_eq!(browser.value(place), before);
    browser.reload();
    assert_eq!(browser.value(place), before);
}

fn filters_are_exact_and_any_address_shows_something(browser: &mut Browser, run: &Run) {
    browser.load("#mutants?function=Queue::push");
    let functions = Vec::from_iter(run.list("mutants").iter().map(|it| text(&it["function"])));
    assert!(functions.iter().any(|name| name == "Queue::pushed"));
    assert_eq!(browser.value("count('details')"), functions.iter().filter(|name| *name == "Queue::push").count());

    for (hash, shown) in [("#100%", "Kill rate"), ("#source/%E0%", "does not hold"), ("#mutants?search=%zz", "“%zz”")]
    {
        browser.load(hash);
        assert_shows(&browser.value("main.textContent"), &[shown]);
    }
}

/// The queue's tests are randomised, and so are its clusters.
fn each_cluster_has_a_picture_of_its_own(browser: &mut Browser) {
    browser.load("#functions");
    let cards = browser.run(
        "const conditions = ['n > 0', 'n == 0', 'n > 0'].map((text) => ({ text, is_exact: true }));
         const picture = { clusters: '0120', conditions, axes: [{ term: 'n', low: '0', high: '9', places: 'z0hk' }] };
         const invariants = [{ text: 'n == 0 => result.is_none()' }];
         main.replaceChildren(html('div', {}, clusterCards({ calls: 4, invariants, picture })));
         return [...main.querySelectorAll('.card')].map((card) => [card.querySelectorAll('circle').length, card.textContent])",
    );
    assert_eq!([&cards[0][0], &cards[1][0], &cards[2]], [&json!(3), &json!(1), &Value::Null]);
    assert_shows(&cards[0][1], &["where n > 0", "No invariant came of it"]);
    assert_shows(&cards[1][1], &["where n == 0", "result.is_none()"]);
}

fn a_filter_is_typed_and_shows_wherever_it_acts(browser: &mut Browser) {
    browser.load("#mutants?search=survived");
    assert!(browser.value("count('details')").as_u64() > Some(0));
    browser.load("#mutants");
    browser.click("#filter-function");
    browser.type_in("Queue::pushed");
    browser.press("Enter");
    let state = "[settings().get('function'), document.activeElement.id]";
    assert_eq!(browser.value(state), json!(["Queue::pushed", "filter-function"]));
    browser.click("nav a[href^='#functions']");
    assert_shows(&browser.value("main.textContent"), &["Filtered by the function “Queue::pushed”. Show all"]);
    browser.back();
    browser.click("#filter-file");
    browser.type_in("src/lib.rs");
    browser.press("Enter");
    assert_eq!(browser.value(state), json!([null, "filter-file"]));
}

fn a_long_listing_keeps_its_line(browser: &mut Browser) {
    browser.load("");
    let distance = browser.run(
        "const frames = async () => { for (let n = 0; n < 6; n++) await new Promise(requestAnimationFrame); };
         lines.set('long.rs', Array.from({ length: 3000 }, (_, n) => 'word '.repeat(n % 70)));
         const row = () => main.querySelector('[data-line=\"2500\"]');
         await visit('#source/long.rs');
         for (let y = 0; y < 20000; y += 2000) { scrollTo(0, y); await frames(); }
         row().scrollIntoView({ block: 'center' });
         await frames();
         const top = row().getBoundingClientRect().top;
         savePosition();
         await visit('#overview');
         await new Promise((done) => { addEventListener('hashchange', done, { once: true }); history.back(); });
         await frames();
         return Math.abs(row().getBoundingClientRect().top - top)",
    );
    assert!(distance.as_f64() < Some(2.0), "{distance}");
}

fn tags_can_be_read(browser: &mut Browser) {
    browser.load("#overview?theme=light");
    let least = browser.run(
        "const canvas = new OffscreenCanvas(1, 1).getContext('2d');
         const light = (...layers) => {
           for (const layer of ['#fff', ...layers]) { canvas.fillStyle = layer; canvas.fillRect(0, 0, 1, 1); }
           const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((it) => ((it / 255 + 0.055) / 1.055) ** 2.4);
           return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
         };
         const tags = [...OUTCOMES, 'link'].map((tone) => getComputedStyle(main.appendChild(tag(tone, tone))));
         return Math.min(...tags.map((it) => light(it.backgroundColor) / light(it.color)))",
    );
    assert!(least.as_f64() >= Some(4.5), "{least}");
}

fn tables_sort(browser: &mut Browser) {
    browser.load("#study");
    let column = "texts('td:nth-child(2)')";
    let unsorted = browser.value(column);
    browser.click("th:nth-child(2) button");
    browser.click("th:nth-child(2) button");
    browser.reload();

    let sorted = browser.value(column);
    assert_eq!([&unsorted[0], &sorted[0], &sorted[1]], ["1", "auto", "3"]);
}

fn a_fix_compiles_as_copied(browser: &mut Browser, project: &Project) {
    browser.load("#mutants/statistical?search=pushed+deleted");
    browser.click(".copyable button");
    let copied = text(&browser.value("await navigator.clipboard.readText()"));
    assert!(copied.contains("assert_eq!(queue.pushed(), 1);"), "{copied}");

    let file = text(&browser.value("suggestions[0].file"));
    assert_shows(&browser.value("main.textContent"), &[&format!("Paste it among the tests of {file}")]);
    project.write(&file, project.read(&file) + &copied);
    let test = || Run::of(project.command("cargo").arg("test").output().unwrap());
    test().exits(0);
    project.edit("src/lib.rs", "self.pushed += 1;", "");
    test().exits(101).prints("1 failed");
}

fn nothing_is_cut_off_on_a_phone(browser: &mut Browser) {
    browser.resize(480, 800);
    browser.load("");
    let cut = browser.run(
        "const cut = [];
         const scrolls = (it) => it && (getComputedStyle(it).overflowX === 'auto' || scrolls(it.parentElement));
         for (const { name } of views) {
             await visit(name);
             await openAll();
             const outside = [...document.body.querySelectorAll('*')].filter((it) => it.getBoundingClientRect().right > 481);
             cut.push(...outside.filter((it) => !scrolls(it.parentElement)).map((it) => `${name}: ${it.outerHTML.slice(0, 80)}`));
         }
         return cut",
    );
    assert_eq!(cut, json!([]));
}

#[test]
#[ignore = "needs Chromium"]
fn source_and_traced_strings_stay_text_and_suspects_are_a_heat_map() {
    let markup = "</script><!--<img src=x onerror=alert(1)>";
    let project = Project::with_lib(&format!(
        "\u{feff}pub fn tag(n: u8) -> String {{ \"🦀{markup}\".repeat(usize::from(n + 1)) }}\r
        pub fn spare() {{}}\r
        #[test] fn tags() {{ assert!(!tag(2).is_empty()); }}"
    ));
    let script = r##"const seen = { text: "", images: 0 };
        for (const { name } of views) { await visit(name); await openAll(); seen.text += main.textContent; seen.images += count("img"); }
        await visit("#source");
        return { ...seen, hot: texts(".row[style] > a") }"##;

    project.text([]).exits(0);
    let passing = Browser::open(&project).run(script);
    project.edit("src/lib.rs", "!tag", "tag");
    project.text(["locate", "--budget", "0"]).exits(0);
    let failing = Browser::open(&project).run(script);

    assert_shows(&passing["text"], &[&format!("{markup}\".repeat(usize::from(n - 1))"), "is now \"🦀</script>"]);
    assert_eq!([&passing["images"], &passing["hot"], &failing["hot"]], [&json!(0), &json!([]), &json!(["1"])]);
    assert_shows(&failing["text"], &["run by tags", "Failstags", "assert!(tag(2).is_empty());", "The likeliest line"]);
    assert_shows(&failing["text"], &["No invariant: only failing tests call it"]);
}

#[test]
#[ignore = "needs Chromium"]
fn a_review_shows_its_differences_its_bugs_and_what_it_could_not_compare() {
    let project = Project::with_lib(
        "pub fn fee(n: u8) -> u8 { n / 2 }
        #[allow(dead_code)] fn idle(n: u8) -> u8 { n / 3 }
        #[test] fn runs() { fee(8); }",
    );
    let project = project.committed();
    project.edit("src/lib.rs", "n / 2 }", "n / 4 } pub fn initial(name: &str) -> &str { &name[..1] }");
    project.edit("src/lib.rs", "n / 3", "n / 5");
    project.text(["review", "HEAD"]).exits(2);

    let script = "const seen = {};
        for (const { name } of views) { await visit(name); await openAll(); seen[name] = main.textContent; }
        return seen";
    let seen = Browser::open(&project).run(script);

    assert_shows(&seen["changes"], &["No test shows itfee", "Not compared:idle: no test and no generated call"]);
    assert_shows(&seen["bugs"], &["initial panics", "fn initial_does_not_panic", "cargo invmine accept "]);
}

#[test]
#[ignore = "needs Chromium"]
fn with_twenty_thousand_mutants_only_a_page_of_them_is_drawn() {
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

    let mut browser = Browser::open(&project);

    let most = browser.run(
        "let most = 0;
         for (const { name } of views) { await visit(name); most = Math.max(most, count('*')); }
         await visit('#mutants');
         return most",
    );
    browser.type_in("/f19999_");

    assert!(most.as_u64().unwrap() < 3000, "{most}");
    assert_eq!(browser.value("count('details')"), 1);
}
