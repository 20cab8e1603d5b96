//! The engine around the loop: its files, its store, undo, jobs, scripts and other agents.

mod children;
mod jobs;
mod old_files;
mod other_agents;
mod outside_runs;
mod scripts;
mod spaces;
mod storage;
mod undo;
mod user_files;
