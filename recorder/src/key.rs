//! Sets a mark when a key is pressed while the program's window has the keyboard.
//!
//! It listens to the X server's raw key events. A grab would take the key from the program, disturb its focus, and fail
//! while a full-screen game has grabbed the keyboard itself. Events of other keys are dropped as they arrive.

use anyhow::{Context, Result, ensure};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Once, Weak};
use std::time::Duration;
use x11rb::connection::Connection;
use x11rb::protocol::Event;
use x11rb::protocol::xinput::{ConnectionExt as _, Device, EventMask, KeyEventFlags, XIEventMask};
use x11rb::protocol::xproto::{ConnectionExt as _, InputFocus, Window};
use x11rb::rust_connection::RustConnection;

const LOOK_EVERY: Duration = Duration::from_millis(10);
const F1: u32 = 0xffbe;
const NAMED: [(&str, u32); 7] = [
    ("Pause", 0xff13),
    ("Scroll_Lock", 0xff14),
    ("Home", 0xff50),
    ("End", 0xff57),
    ("Print", 0xff61),
    ("Insert", 0xff63),
    ("Menu", 0xff67),
];

#[derive(Clone, PartialEq, Debug)]
pub struct Key {
    name: String,
    /// 0 for no key.
    keysym: u32,
}

impl std::str::FromStr for Key {
    type Err = String;

    fn from_str(name: &str) -> Result<Key, String> {
        let lower = name.to_ascii_lowercase();
        let function = lower.strip_prefix('f').and_then(|number| number.parse::<u32>().ok());
        let keysym = match (lower.as_bytes(), function) {
            (b"none", _) => Some(0),
            (_, Some(number @ 1..=24)) => Some(F1 + number - 1),
            (&[letter], _) if letter.is_ascii_alphanumeric() => Some(letter.into()),
            _ => NAMED.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|&(_, keysym)| keysym),
        };
        let names = NAMED.map(|(name, _)| name).join(", ");
        let keysym = keysym.ok_or_else(|| format!("it is F1 to F24, a letter, a digit, {names}, or `none`"))?;
        Ok(Key { name: name.to_owned(), keysym })
    }
}

impl Key {
    pub fn is_none(&self) -> bool {
        self.keysym == 0
    }
}

impl Default for Key {
    fn default() -> Key {
        Key { name: "F12".to_owned(), keysym: F1 + 11 }
    }
}

/// Listens for as long as it exists.
pub struct KeyListener(Arc<AtomicBool>);

struct Server {
    connection: RustConnection,
    root: Window,
    keycodes: Vec<u32>,
}

impl Server {
    fn open(display: Option<&str>, drawable: u32, key: &Key) -> Result<Server> {
        let (connection, _) = RustConnection::connect(display).context("the X server cannot be reached")?;
        let root = connection.get_geometry(drawable)?.reply().context("the program has no X window")?.root;
        let (first, last) = (connection.setup().min_keycode, connection.setup().max_keycode);
        let mapping = connection.get_keyboard_mapping(first, last.saturating_sub(first).saturating_add(1))?.reply()?;
        let keys = (u32::from(first)..).zip(mapping.keysyms.chunks(mapping.keysyms_per_keycode.max(1).into()));
        let keycodes = Vec::from_iter(keys.filter(|(_, keysyms)| keysyms.contains(&key.keysym)).map(|(code, _)| code));
        ensure!(!keycodes.is_empty(), "the keyboard has no such key");
        // From 2.1 on, raw events also arrive during a grab.
        let version = connection.xinput_xi_query_version(2, 1).context("the X server lacks XInput 2.1")?.reply()?;
        ensure!((version.major_version, version.minor_version) >= (2, 1), "the X server lacks XInput 2.1");
        let mask = EventMask { deviceid: Device::ALL_MASTER.into(), mask: vec![XIEventMask::RAW_KEY_PRESS] };
        connection.xinput_xi_select_events(root, &[mask])?.check()?;
        Ok(Server { connection, root, keycodes })
    }

    /// Whether keys go to a window of the client that made `drawable`. A client's resources share their high bits.
    fn has_focus(&self, drawable: u32) -> Result<bool> {
        let is_its = |window: Window| (window ^ drawable) & !self.connection.setup().resource_id_mask == 0;
        let focus = self.connection.get_input_focus()?.reply()?.focus;
        if focus != u32::from(InputFocus::POINTER_ROOT) && focus != self.root {
            return Ok(is_its(focus));
        }
        let mut window = self.root;
        while window != x11rb::NONE && !is_its(window) {
            // The window may have gone meanwhile.
            window = self.connection.query_pointer(window)?.reply().map_or(x11rb::NONE, |pointer| pointer.child);
        }
        Ok(window != x11rb::NONE)
    }

    fn listen(&self, drawable: u32, pressed: &Weak<AtomicBool>) -> Result<()> {
        while let Some(pressed) = pressed.upgrade() {
            match self.connection.poll_for_event()? {
                Some(Event::XinputRawKeyPress(event))
                    if self.keycodes.contains(&event.detail) && !event.flags.contains(KeyEventFlags::KEY_REPEAT) =>
                {
                    pressed.fetch_or(self.has_focus(drawable)?, Ordering::Relaxed);
                }
                Some(_) => {}
                None => std::thread::sleep(LOOK_EVERY),
            }
        }
        Ok(())
    }
}

fn connect(key: &Key, drawable: u32, display: &str) -> Result<Server> {
    ensure!(drawable != 0, "the program has no X window");
    // A sandbox may know our display by another number.
    Server::open(Some(display), drawable, key).or_else(|cause| Server::open(None, drawable, key).or(Err(cause)))
}

impl KeyListener {
    /// `drawable` is the program's on its X `display`, or 0. `tell` gets the first reason why a key cannot work.
    pub fn start(key: Key, drawable: u32, display: String, tell: Option<fn(String)>) -> KeyListener {
        static TOLD: Once = Once::new();
        let pressed = Arc::new(AtomicBool::new(false));
        let ours = Arc::downgrade(&pressed);
        let listen = move || match (connect(&key, drawable, &display), tell) {
            // The server may end before we do.
            (Ok(server), _) => _ = server.listen(drawable, &ours),
            (Err(cause), Some(tell)) => TOLD.call_once(|| {
                let (name, pid) = (&key.name, std::process::id());
                tell(format!("{name} cannot set a mark, since {cause}; use `kill -USR1 {pid}`"));
            }),
            (Err(_), None) => {}
        };
        // A server that does not answer must not hold up the recording.
        if drawable == 0 {
            listen()
        } else {
            _ = std::thread::spawn(listen)
        }
        KeyListener(pressed)
    }

    /// Whether the key has been pressed since the last time.
    pub fn was_pressed(&self) -> bool {
        self.0.swap(false, Ordering::Relaxed)
    }
}
