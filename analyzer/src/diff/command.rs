//! The `diff` command that explains a failed gate.

use std::path::Path;

use crate::text::printable;

/// As one word of a shell's, which is no option.
fn word(path: &Path) -> String {
    let text = printable(&path.display().to_string());
    let text = if text.starts_with('-') { format!("./{text}") } else { text };
    let is_plain = text.chars().all(|c| c.is_alphanumeric() || "/._-+,:@".contains(c));
    if is_plain { text } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

pub fn command(old: &Path, new: &Path, [first, last]: [u64; 2]) -> String {
    format!("glreel diff {} {} --frames {first}-{last} -o diff", word(old), word(new))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_name_cannot_become_a_command_or_an_option() {
        let command = command("-a.reel".as_ref(), "it's $(b).reel".as_ref(), [1, 2]);
        assert_eq!(command, r"glreel diff ./-a.reel 'it'\''s $(b).reel' --frames 1-2 -o diff");
    }
}
