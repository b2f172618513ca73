//! GL and GLES versions.

use crate::Command;

#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub struct Version {
    pub es: bool,
    /// `10 * major + minor`.
    pub number: u8,
}

impl Version {
    /// Reads a `GL_VERSION` string, such as `4.5 (Core Profile) Mesa` or `OpenGL ES-CM 1.1`.
    pub fn parse(text: &str) -> Version {
        let mut digits = text.bytes().filter(u8::is_ascii_digit).map(|digit| digit - b'0');
        let (major, minor) = (digits.next().unwrap_or(1), digits.next().unwrap_or(0));
        Version { es: text.starts_with("OpenGL ES"), number: 10 * major + minor }
    }

    /// Whether this is at least GL `gl` or GLES `es`, where 0 means no version of that API.
    pub fn at_least(self, gl: u8, es: u8) -> bool {
        let needed = if self.es { es } else { gl };
        needed != 0 && self.number >= needed
    }

    /// Whether a context of this version, with these extensions, has the command.
    pub fn provides(self, command: &Command, has_extension: impl Fn(&str) -> bool) -> bool {
        self.at_least(command.since_gl, command.since_es) || command.extensions.iter().any(|name| has_extension(name))
    }
}

impl std::fmt::Display for Version {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "OpenGL{} {}.{}", if self.es { " ES" } else { "" }, self.number / 10, self.number % 10)
    }
}
