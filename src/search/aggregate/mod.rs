//! Aggregations with their cursors, hybrid search and spelling. This is the part `aggregate`.
//!
//! `clauses` reads a pipeline, `plan` gives it columns, and `pipeline` runs it on the rows of a query.

mod allowance;
mod clauses;
mod command;
mod cursors;
mod documents;
mod grouping;
mod hybrid;
mod pipeline;
mod plan;
mod reducers;
mod replies;
mod row;
mod sorting;
mod spelling;

pub use command::{ft_aggregate, ft_cursor_del, ft_cursor_read};
pub use hybrid::ft_hybrid;
pub use spelling::{ft_dictadd, ft_dictdel, ft_dictdump, ft_spellcheck};
