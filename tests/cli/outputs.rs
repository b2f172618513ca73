//! No command loses a file.
