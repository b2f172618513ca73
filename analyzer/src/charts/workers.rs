//! For each parallel variant, the time of each worker and a map of the tiles' cost.

use plotters::style::WHITE;
use plotters::style::colors::colormaps::ViridisRGB;

use super::Subject;
use super::figure::{Anchor, Figure, GRID, LABEL, MARGIN, NOTE, PALETTE, WIDTH};
use crate::parallel::Parallel;
use crate::results::Mode;
use crate::text;

const COLUMNS: usize = 3;
const GAP: f64 = 22.0;
const HEIGHT: f64 = 104.0;

/// Each bar is as high as the frame, and filled for as long as its worker is busy.
fn panel(figure: &mut Figure, (x, y): (f64, f64), half: f64, parallel: &Parallel) {
    let most = parallel.tiles.iter().map(|tile| tile.ms).fold(f64::MIN_POSITIVE, f64::max);
    for tile in &parallel.tiles {
        let [left, bottom, right, top] = tile.borders.map(|border| f64::from(border).clamp(0.0, 1.0));
        let [a, b] = [(left, top), (right, bottom)].map(|(across, up)| (x + across * half, y + (1.0 - up) * HEIGHT));
        figure.rectangle(a, b, ViridisRGB::get_color((tile.ms / most).clamp(0.0, 1.0)));
        figure.line([a, (b.0, a.1), b, (a.0, b.1), a], WHITE, 1.0);
    }
    let pitch = (half - 8.0) / parallel.worker_ms.len() as f64;
    for (ms, no) in parallel.worker_ms.iter().zip(0..) {
        let left = x + half + 8.0 + f64::from(no) * pitch;
        let busy = (ms / parallel.frame_ms.max(f64::MIN_POSITIVE)).clamp(0.0, 1.0);
        figure.rectangle((left, y), (left + 0.85 * pitch, y + HEIGHT), GRID);
        figure.rectangle((left, y + (1.0 - busy) * HEIGHT), (left + 0.85 * pitch, y + HEIGHT), PALETTE[0]);
    }
}

/// `None` without parallel variants.
pub fn figure(subject: &Subject, mode: Mode) -> Option<Figure> {
    let variants = Some(subject.trace.parallel_variants(mode)).filter(|variants| !variants.is_empty())?;
    let mut figure = subject.figure(&format!("Tiles and workers, {}", mode.name()));
    figure.paragraph(
        "Left: the middle frame's tiles, from no cost (dark) to that of the costliest (yellow). Right: the part of the \
         frame for which each worker is busy.",
        NOTE,
    );
    figure.bottom += 12.0;
    let room = (WIDTH - 2.0 * MARGIN + GAP) / COLUMNS as f64 - GAP;
    for row in variants.chunks(COLUMNS) {
        let (y, mut bottom) = (figure.bottom, figure.bottom);
        for ((_, parallel), column) in row.iter().zip(0..) {
            let (x, mut below) = (MARGIN + f64::from(column) * (room + GAP), y + HEIGHT + 6.0);
            panel(&mut figure, (x, y), room / 2.0, parallel);
            let label = format!("{}, {}", text::short_list(&parallel.sweep), parallel.workers_in_words());
            let costliest = parallel.tiles.iter().map(|tile| tile.ms).fold(0.0, f64::max);
            let caption = format!("tile {} ms, frame {} ms", text::ms(costliest), text::ms(parallel.frame_ms));
            below += figure.lines((x, below), &LABEL.wrap(&label, room), LABEL, Anchor::Start);
            bottom = bottom.max(below + figure.lines((x, below), &NOTE.wrap(&caption, room), NOTE, Anchor::Start));
        }
        figure.bottom = bottom + GAP;
    }
    Some(figure)
}
