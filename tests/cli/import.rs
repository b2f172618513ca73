//! `glreel import`
