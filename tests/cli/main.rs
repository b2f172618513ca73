//! glreel as users run it, on real programs and a real driver. One binary, so that it is linked once.

mod advise;
mod bench;
mod cases;
mod contexts;
mod faults;
mod files;
mod gate;
mod import;
mod leaks;
mod lens;
mod loading;
mod loops;
mod memory;
mod names;
mod outputs;
mod overdraw;
mod parallel;
mod passes;
mod plans;
mod processes;
mod replay;
mod sandbox;
mod scenes;
mod smooth;
mod trim;
mod worlds;
