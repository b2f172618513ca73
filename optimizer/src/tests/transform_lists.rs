//! The list that `-t` takes.

use crate::Pipeline;

fn parsed(text: &str) -> Result<String, String> {
    text.parse::<Pipeline>().map(|pipeline| pipeline.to_string())
}

#[test]
fn passes_run_once_in_their_fixed_order_after_dedup() {
    assert_eq!(parsed(" Merge, coalesce,,merge").unwrap(), "dedup,coalesce,merge");
    assert_eq!(parsed("none").unwrap(), "none");
}

#[test]
fn a_wrong_list_is_refused_with_the_way_out() {
    assert!(parsed("dedup,coalese").unwrap_err().contains("did you mean coalesce?"));
    assert!(parsed("merge:threads=2").unwrap_err().contains("write just merge"));
    assert!(parsed(" , ").unwrap_err().contains("name a transform"));
}
