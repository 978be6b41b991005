//! End-to-end tests of the real binary. They share one executable, since each costs a long link.

mod servers;
mod support;

mod diagnosis;
mod exports;
mod coverage;
mod figures;
mod filters;
mod identify;
mod inputs;
mod output;
mod parsing;
mod proxies;
mod real_logs;
mod rules;
mod rules_loaded;
mod robots;
mod sample;
mod traps;
mod update;
mod verification;
