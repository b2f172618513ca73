//! Debian's headless Chromium, driven through the DevTools protocol on a pipe.

use crate::sandbox::Sandbox;
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

/// It takes commands on descriptor 3 and answers on 4. Its sandbox does not start for root, as in CI.
const START: &str = "exec timeout 600 chromium-headless-shell --no-sandbox --disable-gpu --disable-dev-shm-usage \
                     --disable-background-networking --user-data-dir=browser --window-size=1400,900 \
                     --remote-debugging-pipe 3<&0 4>&1 </dev/null >browser.log 2>&1";

pub struct Browser<'a> {
    sandbox: &'a Sandbox,
    process: Child,
    answers: BufReader<ChildStdout>,
    session: Value,
    sent: u64,
    has_loaded: bool,
    /// Console messages, exceptions, dialogs, and requests that leave the machine.
    pub complaints: Vec<Value>,
}

impl Browser<'_> {
    pub fn new(sandbox: &Sandbox) -> Browser<'_> {
        let mut shell = sandbox.command("sh");
        let mut process = shell.args(["-c", START]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let answers = BufReader::new(process.stdout.take().unwrap());
        let mut browser = Browser {
            sandbox,
            process,
            answers,
            session: Value::Null,
            sent: 0,
            has_loaded: false,
            complaints: Vec::new(),
        };
        let target = browser.send("Target.createTarget", json!({ "url": "about:blank" }))["targetId"].take();
        browser.session =
            browser.send("Target.attachToTarget", json!({ "targetId": target, "flatten": true }))["sessionId"].take();
        for domain in ["Page", "Runtime", "Log", "Network"] {
            browser.send(&format!("{domain}.enable"), json!({}));
        }
        browser
    }

    fn receive(&mut self) -> Value {
        let mut bytes = Vec::new();
        self.answers.read_until(0, &mut bytes).unwrap();
        let log = || std::fs::read_to_string(self.sandbox.path("browser.log")).unwrap_or_default();
        assert!(bytes.pop() == Some(0), "chromium-headless-shell has ended, or is not installed: {}", log());
        let message: Value = serde_json::from_slice(&bytes).unwrap();
        let is_local = |url: &str| ["file:", "data:", "blob:"].iter().any(|scheme| url.starts_with(scheme));
        match message["method"].as_str().unwrap_or_default() {
            "Page.loadEventFired" => self.has_loaded = true,
            "Page.javascriptDialogOpening" => panic!("a trace's text has run as a script: {message}"),
            "Network.requestWillBeSent" if is_local(message["params"]["request"]["url"].as_str().unwrap()) => {}
            "Runtime.exceptionThrown" | "Runtime.consoleAPICalled" | "Log.entryAdded" | "Network.requestWillBeSent" => {
                self.complaints.push(message.clone())
            }
            _ => {}
        }
        message
    }

    fn send(&mut self, method: &str, params: Value) -> Value {
        self.sent += 1;
        let mut command = json!({ "id": self.sent, "method": method, "params": params });
        if !self.session.is_null() {
            command["sessionId"] = self.session.clone();
        }
        // If it has ended, that shows when its answer is read.
        _ = self.process.stdin.as_ref().unwrap().write_all(format!("{command}\0").as_bytes());
        loop {
            let mut message = self.receive();
            if message["id"] == self.sent {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].take();
            }
        }
    }

    /// Does something that leads to another document, and waits for that.
    fn load(&mut self, method: &str, params: Value) {
        self.run("0");
        self.has_loaded = false;
        self.send(method, params);
        while !self.has_loaded {
            self.receive();
        }
    }

    pub fn open(&mut self, page: &str) {
        self.load("Page.navigate", json!({ "url": format!("file://{}", self.sandbox.path(page).display()) }));
    }

    /// Clicks a link to another page.
    pub fn follow(&mut self, selector: &str) {
        self.load("Runtime.evaluate", json!({ "expression": format!("document.querySelector({selector:?}).click()") }));
    }

    #[track_caller]
    pub fn run(&mut self, script: &str) -> Value {
        let mut answer =
            self.send("Runtime.evaluate", json!({ "expression": script, "returnByValue": true, "awaitPromise": true }));
        assert!(answer["exceptionDetails"].is_null(), "{script}: {answer}");
        answer["result"]["value"].take()
    }

    /// Waits until an element shows `text`.
    #[track_caller]
    pub fn shows(&mut self, selector: &str, text: &str) {
        let shown = self.run(&format!(
            "(async () => {{
                const shown = () => document.querySelector({selector:?})?.innerText ?? '';
                for (let tries = 0; tries < 3000 && !shown().includes({text:?}); tries++) await new Promise((go) => setTimeout(go, 20));
                return shown();
            }})()"
        ));
        assert!(shown.as_str().unwrap().contains(text), "no {text:?} in {selector}: {shown}\n{:?}", self.complaints);
    }

    /// With the mouse, in the element's middle.
    pub fn click(&mut self, selector: &str) {
        let middle = self.run(&format!(
            "{{
                const element = document.querySelector({selector:?});
                element.scrollIntoView({{ block: 'nearest' }});
                const box = element.getBoundingClientRect();
                [box.x + box.width / 2, box.y + box.height / 2]
            }}"
        ));
        for kind in ["mousePressed", "mouseReleased"] {
            let event = json!({ "type": kind, "x": middle[0], "y": middle[1], "button": "left", "clickCount": 1 });
            self.send("Input.dispatchMouseEvent", event);
        }
    }

    pub fn press(&mut self, key: &str) {
        self.send("Input.dispatchKeyEvent", json!({ "type": "keyDown", "key": key }));
    }
}

/// It ends when its pipe is closed.
impl Drop for Browser<'_> {
    fn drop(&mut self) {
        drop(self.process.stdin.take());
        _ = self.process.wait();
    }
}
