//! Headless Chromium, driven over its DevTools pipe, so that keys, clicks and reloads are the browser's own.

use crate::support::{Project, text, wait_for};
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

const HELPERS: &str = r#"
    const settle = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done, 20)));
    const visit = async (hash) => { location.hash = hash; await settle(); };
    const openAll = async () => { main.querySelectorAll("details").forEach((card) => (card.open = true)); await settle(); };
    const count = (selector) => main.querySelectorAll(selector).length;
    const texts = (selector) => [...main.querySelectorAll(selector)].map((it) => it.textContent);"#;

pub struct Browser {
    child: Child,
    messages: Receiver<Value>,
    sent: u64,
    session: Option<String>,
    page: String,
}

impl Browser {
    /// Shows the project's report.
    pub fn open(project: &Project) -> Self {
        let mut command = project.command("sh");
        command.args(["-c", r#"exec chromium "$@" 3<&0 4>&1 >/dev/null 2>&1"#, "sh", "--remote-debugging-pipe"]);
        command.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]);
        command.args(["--disable-background-networking", "--disable-component-update"]);
        command.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        command.args(["--user-data-dir=../outside/profile", "about:blank"]);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (pipe, (sender, messages)) = (BufReader::new(child.stdout.take().unwrap()), channel());
        std::thread::spawn(move || {
            for message in pipe.split(0).map_while(Result::ok) {
                _ = sender.send(serde_json::from_slice(&message).unwrap());
            }
        });
        let page = format!("file://{}", project.root.join("target/invmine/report.html").display());
        let mut browser = Self { child, messages, sent: 0, session: None, page };

        let permissions = ["clipboardReadWrite", "clipboardSanitizedWrite"];
        browser.send("Browser.grantPermissions", json!({ "permissions": permissions }));
        let target = browser.send("Target.createTarget", json!({ "url": "about:blank" }))["targetId"].take();
        let attached = browser.send("Target.attachToTarget", json!({ "targetId": target, "flatten": true }));
        browser.session = Some(text(&attached["sessionId"]));
        browser.send("Runtime.enable", json!({}));
        browser.send("Emulation.setFocusEmulationEnabled", json!({ "enabled": true }));
        browser.resize(1200, 500);
        browser.load("");
        browser
    }

    /// Gives the whole answer. Fails if the page has thrown an error.
    fn exchange(&mut self, method: &str, params: Value) -> Value {
        self.sent += 1;
        let mut request = json!({ "id": self.sent, "method": method, "params": params });
        if let Some(session) = &self.session {
            request["sessionId"] = session.as_str().into();
        }
        write!(self.child.stdin.as_ref().unwrap(), "{request}\0").unwrap();
        loop {
            let message = self.messages.recv_timeout(Duration::from_secs(120)).expect("the browser answers");
            assert_ne!(message["method"], "Runtime.exceptionThrown", "{message:#}");
            if message["id"] == self.sent {
                return message;
            }
        }
    }

    #[track_caller]
    fn send(&mut self, method: &str, params: Value) -> Value {
        let mut answer = self.exchange(method, params);
        assert!(answer["error"].is_null() && answer["result"]["exceptionDetails"].is_null(), "{answer:#}");
        answer["result"].take()
    }

    /// The value of an expression, once the page has come to rest. It may use `await` and the `HELPERS`.
    #[track_caller]
    pub fn value(&mut self, expression: &str) -> Value {
        self.run(&format!("return {expression}"))
    }

    /// What some statements return.
    #[track_caller]
    pub fn run(&mut self, statements: &str) -> Value {
        let expression = format!("(async () => {{ {HELPERS} await settle(); {statements} }})()");
        let params = json!({ "expression": expression, "awaitPromise": true, "returnByValue": true });
        self.send("Runtime.evaluate", params)["result"]["value"].take()
    }

    fn replace_document(&mut self, method: &str, params: Value) {
        self.run("window.isOld = true");
        self.send(method, params);
        let is_loaded = json!({ "expression": "!window.isOld && document.readyState === 'complete'" });
        wait_for("the page's load", || {
            self.exchange("Runtime.evaluate", is_loaded.clone())["result"]["result"]["value"].as_bool()?.then_some(())
        });
    }

    /// Opens the page anew, as from a link that someone shared.
    pub fn load(&mut self, hash: &str) {
        let url = format!("{}?{}{hash}", self.page, self.sent);
        self.replace_document("Page.navigate", json!({ "url": url }));
    }

    pub fn reload(&mut self) {
        self.replace_document("Page.reload", json!({}));
    }

    pub fn back(&mut self) {
        self.run("await new Promise((done) => { addEventListener('hashchange', done); history.back(); })");
    }

    pub fn resize(&mut self, width: u32, height: u32) {
        let metrics = json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": false });
        self.send("Emulation.setDeviceMetricsOverride", metrics);
    }

    /// A character, `Enter` or `Escape`.
    pub fn press(&mut self, key: &str) {
        let (typed, code) = match key {
            "Enter" => ("\r", 13),
            "Escape" => ("", 27),
            _ => (key, 0),
        };
        let down = json!({ "type": "keyDown", "key": key, "text": typed, "windowsVirtualKeyCode": code });
        self.send("Input.dispatchKeyEvent", down);
        self.send("Input.dispatchKeyEvent", json!({ "type": "keyUp", "key": key }));
        self.run("");
    }

    pub fn type_in(&mut self, keys: &str) {
        for key in keys.chars() {
            self.press(&key.to_string());
        }
    }

    /// Clicks on the first element that fits, with the mouse.
    #[track_caller]
    pub fn click(&mut self, selector: &str) {
        let place = self.run(&format!(
            "const it = document.querySelector({});
             it.scrollIntoView({{ block: 'center' }});
             await settle();
             const {{ x, y, width, height }} = it.getClientRects()[0];
             return [x + width / 2, y + height / 2]",
            Value::from(selector)
        ));
        for kind in ["mousePressed", "mouseReleased"] {
            let event = json!({ "type": kind, "x": place[0], "y": place[1], "button": "left", "clickCount": 1 });
            self.send("Input.dispatchMouseEvent", event);
        }
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // This closes the pipe, on which the browser ends with all its processes.
        _ = self.child.wait();
    }
}
