//! `bench --baseline`
