//! The engine around the loop: its files, its store, undo, jobs and sub-agents.

mod children;
mod jobs;
mod storage;
mod undo;
mod user_files;
