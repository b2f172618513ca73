//! The pieces of a self-contained page. Text enters it only through [`escape`] or [`data`].

use serde_json::Value;

use crate::report::{self, Align, Grid};
use crate::results::Results;
use crate::text;

pub fn escape(text: &str) -> String {
    text::printable(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

pub fn element(tag: &str, text: &str) -> String {
    format!("<{tag}>{}</{tag}>\n", escape(text))
}

pub fn warning(text: &str) -> String {
    format!("<p class=\"warning\">Warning: {}</p>\n", escape(text))
}

/// What a page starts with. The first sentence matters most.
pub fn verdict(sentences: &[String], warnings: &[String]) -> String {
    let paragraph = |(no, text): (usize, &String)| {
        format!("<p{}>{}</p>\n", if no == 0 { " class=\"lead\"" } else { "" }, escape(text))
    };
    let paragraphs = sentences.iter().enumerate().map(paragraph).chain(warnings.iter().map(|text| warning(text)));
    format!("<section class=\"verdict\">\n{}</section>\n", String::from_iter(paragraphs))
}

/// JSON for a page's script, in the element `data`. No string in it can end that element, or reorder a line.
pub fn data(mut value: Value) -> String {
    fn clean(value: &mut Value) {
        match value {
            Value::String(text) if !text.bytes().all(|byte| byte == b' ' || byte.is_ascii_graphic()) => {
                let line = |line: &str| Vec::from_iter(line.split('\t').map(text::printable)).join("\t");
                *text = Vec::from_iter(text.replace("\r\n", "\n").split('\n').map(line)).join("\n");
            }
            Value::Array(values) => values.iter_mut().for_each(clean),
            Value::Object(values) => values.values_mut().for_each(clean),
            _ => {}
        }
    }
    clean(&mut value);
    format!("<script type=\"application/json\" id=\"data\">{}</script>\n", value.to_string().replace('<', "\\u003c"))
}

pub fn chart(title: &str, svg: &str) -> String {
    format!("<figure aria-label=\"{}\">\n{svg}</figure>\n", escape(title))
}

pub fn table(grid: &Grid) -> String {
    format!("<table>\n{}</table>\n", rows(grid, &[]))
}

/// A table that a click on a heading sorts. `pictures` is empty, or has a cell's HTML to go before each row.
pub fn sortable(grid: &Grid, pictures: &[String]) -> String {
    format!("<table class=\"sortable\">\n{}</table>\n", rows(grid, pictures))
}

fn rows(grid: &Grid, pictures: &[String]) -> String {
    let row = |tag: &str, picture: Option<&str>, cells: &[String]| {
        let cell = |(cell, (_, align)): (&String, &(String, Align))| {
            let class = if *align == Align::Right { " class=\"number\"" } else { "" };
            format!("<{tag}{class}>{}</{tag}>", escape(cell))
        };
        let picture = picture.map_or(String::new(), |picture| format!("<td class=\"thumbnail\">{picture}</td>"));
        format!("<tr>{picture}{}</tr>\n", cells.iter().zip(&grid.columns).map(cell).collect::<String>())
    };
    let header: Vec<_> = grid.columns.iter().map(|(name, _)| name.clone()).collect();
    let body = grid.rows.iter().enumerate().map(|(no, cells)| row("td", pictures.get(no).map(|html| &**html), cells));
    let head = row("th", pictures.first().map(|_| ""), &header);
    format!("<thead>{head}</thead><tbody>\n{}</tbody>", String::from_iter(body))
}

pub fn setting(results: &Results) -> String {
    let setting = report::setting(results).into_iter().chain([("glreel", results.glreel.clone())]);
    format!(
        "<dl>\n{}</dl>\n",
        String::from_iter(setting.map(|(name, value)| element("dt", name) + &element("dd", &value)))
    )
}

pub fn document(title: &str, body: &str) -> String {
    format!(
        "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n{}<style>\n{}</style>\n{}{body}\
         <script>\n{}</script>\n</html>\n",
        element("title", title),
        include_str!("page.css"),
        element("h1", title),
        include_str!("page.js"),
    )
}
