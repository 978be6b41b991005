//! The report's sections, one file each.

pub(super) mod ai;
pub(super) mod ai_access;
pub(super) mod bots;
pub(super) mod budget;
pub(super) mod bursts;
pub(super) mod coverage;
pub(super) mod errors;
pub(super) mod group_evidence;
pub(super) mod groups;
pub(super) mod incidents;
pub(super) mod input;
pub(super) mod pages;
pub(super) mod response_time;
pub(super) mod robots;
pub(super) mod timeline;
pub(super) mod traffic;
pub(super) mod verification;
