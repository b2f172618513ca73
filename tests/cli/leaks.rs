//! What traces, results and reports must not tell a stranger.
