//! Helpers that know nothing about logs.

pub(crate) mod atomic_file;
pub(crate) mod counting;
pub(crate) mod file_identity;
pub(crate) mod find;
pub(crate) mod hash_sample;
pub(crate) mod intern;
pub(crate) mod parquet;
pub(crate) mod spill;
#[cfg(test)]
#[path = "../../tests/it/support/shared.rs"]
pub(crate) mod test_data;
pub(crate) mod threads;
pub(crate) mod wildcards;
pub(crate) mod word_list;
pub(crate) mod words;
